/* What the commands and probes of a template's containers show of Valkey. Each sign is the field of
 * the workload that shows it, or NULL. */
#pragma once

#include "base/json.h"

/* A probe that reads the cluster's state. `strict` is false if it may also pass on a node that is alone. */
const char *commands_find_state_probe(struct arena *arena, json_object *containers, bool *strict);

/* A probe that passes only while the chart's own primary answers, as those of Bitnami's replicas. */
const char *commands_find_home_probe(struct arena *arena, json_object *containers);

struct server_signs {
    const char *cluster_mode_off;  /* only where nothing that the spec hides could turn it on */
    const char *cluster_mode_on;   /* only where nothing in the spec casts doubt on it */
    const char *plain_replication; /* as between servers without cluster mode: a hint, and no proof */
    const char *sentinel;
    bool sentinel_is_certain;
};

struct server_signs commands_read_server(struct arena *arena, json_object *pod_spec);
