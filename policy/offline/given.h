/* What the input of `check` holds beside the object in hand: ConfigMaps and Secrets, and other pods. */
#pragma once

#include "policy/startup/reading.h"

struct given_object {
    const char *kind, *namespace, *name;
    json_object *object;
    struct source *source;       /* of a ConfigMap or a Secret, once it has been asked for */
    const struct doings *doings; /* of one with pods, likewise; see managers.c */
};

/* A zeroed struct is empty. */
struct given {
    struct arena *arena;
    struct given_object *objects; /* the last version of each */
    size_t count;
    json_object *indexes; /* from "kind/namespace/name" into `objects` */
};

/* The pod that an object is, or makes, together with the input that it may refer to. */
struct subject {
    struct given *given;
    const char *namespace;
    json_object *object, *spec; /* the latter is the pod's */
    const char *field;          /* of `spec` within `object` */
    const struct pod *pod;

    /* For one that opted in. */
    const struct settings *settings;
    int pod_count;
    bool speaks_for_cluster; /* findings on the whole cluster are told once, on this object */
};

void given_add(struct given *given, struct arena *arena, const char *kind, const char *namespace,
               json_object *object);

struct subject given_subject(struct given *given, struct arena *arena, const char *namespace,
                             json_object *object);

/* Valid as long as the subject. */
struct sources given_sources(const struct subject *subject);
struct reading given_reading(struct arena *arena, const struct subject *subject);
