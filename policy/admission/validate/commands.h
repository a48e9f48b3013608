/* What the commands and probes of a template's containers show of Valkey. Each function returns a field of
 * the workload, or NULL. */
#pragma once

#include "base/json.h"

/* A probe that reads the cluster's state. `strict` is false if it may also pass on a node that is alone. */
const char *commands_find_state_probe(struct arena *arena, json_object *containers, bool *strict);

/* Only where nothing that the spec hides could turn it on. */
const char *commands_find_cluster_mode_off(struct arena *arena, json_object *containers);
