/* The JSON Patches for a new pod and for its binding. A patch only adds, and a second pass adds nothing. */
#pragma once

#include "policy/model/position.h"
#include "policy/model/scheduling.h"

#define ZONE_ENV "INSTANCE_AVAILABILITY_ZONE"
#define ZONE_WAITER "shardwarden-wait-for-zone" /* names the init container and its volume */

struct placement {
    const struct settings *settings;
    struct position position;
    bool required;                       /* the rule by node */
    const struct scheduling *scheduling; /* what the pod has already */
    const char *image;                   /* shardwarden's own, for wait-for-zone */
    const struct record_repair *repair;  /* NULL unless it is about this member */
};

/* All that patch_pod reads of a container. */
extern const struct json_shape patch_container_shape[];

/* With wait-for-zone: of the containers, the first of which is the waiter's model, and of volumes. */
extern const struct json_shape patch_model_shape[], patch_volume_shape[];

/* `*patch` is NULL if there is nothing to add. False if a field on the way has the wrong type. */
bool patch_pod(struct arena *arena, json_object *pod, const struct placement *placement, const char **patch,
               struct error *error);
bool patch_binding(struct arena *arena, json_object *binding, const char *zone, const char **patch,
                   struct error *error);
