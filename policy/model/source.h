/* A Secret or a ConfigMap that a pod takes files or variables from. */
#pragma once

#include "policy/model/meta.h"

enum source_kind {
    SOURCE_SECRET,
    SOURCE_CONFIG_MAP
};

struct source {
    struct pairs data; /* decoded */
    const char *error; /* why it could not be read, or NULL */
    bool passing;      /* the error is the API server's, and says nothing of the object */
    bool not_given;    /* it is not among the manifests that are checked, and may well exist */
};

const char *source_kind_name(enum source_kind kind);
size_t source_size(const struct source *source); /* the bytes of its keys and values */

/* From `data` and `binaryData`, and from a manifest's `stringData`. Copies all that it keeps into the arena.
 */
void source_decode(struct arena *arena, enum source_kind kind, json_object *object, struct source *source);
