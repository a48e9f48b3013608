/* What a patch must know of the pod or the Binding that it changes. Every new pod and every binding comes
 * this way, so it is read straight from the text: a json-c tree of it would cost more than the decision. */
#pragma once

#include "policy/model/meta.h"

#define ZONE_ENV "INSTANCE_AVAILABILITY_ZONE"
#define ZONE_WAITER "shardwarden-wait-for-zone" /* names the init container and its volume */

/* A `type` is json_type_null if the field is absent. */
struct original_container {
    json_type type, env_type;
    bool is_waiter, has_zone_env;
};

struct original_containers {
    json_type type;
    struct original_container *items;
    size_t count;
    struct span first_resources; /* as written, or empty */
};

struct original_spec {
    json_type type, volumes_type;
    json_object *affinity, *spread_constraints;
    struct original_containers containers, init_containers;
    bool has_waiter_volume, runs_as_root;
};

struct original_metadata {
    json_type type;
    json_object *labels, *annotations; /* only those that shardwarden reads */
    struct meta meta;
};

struct original {
    struct original_metadata metadata;
    struct original_spec spec;
    const char *target; /* the node of a Binding, or "" */
};

void original_read(struct json_reader *reader, struct arena *arena, struct original *original);
