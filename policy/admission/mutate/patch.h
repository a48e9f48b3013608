/* The JSON Patches for a new pod and for its binding. A patch only adds, and a second pass adds nothing. */
#pragma once

#include "policy/admission/mutate/original.h"
#include "policy/model/position.h"
#include "policy/model/scheduling.h"

struct placement {
    const struct settings *settings;
    struct position position;
    bool required;                       /* the rule by node */
    const struct scheduling *scheduling; /* what the pod has already */
    const char *image;                   /* shardwarden's own, for wait-for-zone */
    const struct record_repair *repair;  /* NULL unless it is about this member */
};

/* `*patch` is NULL if there is nothing to add. False if a field on the way has the wrong type. */
bool patch_pod(struct arena *arena, const struct original *pod, const struct placement *placement,
               const char **patch, struct error *error);
bool patch_binding(struct arena *arena, const struct original *binding, const char *zone, const char **patch,
                   struct error *error);
