/* The status in the record: a plan, told for people. It changes only when the cluster does. */
#pragma once

#include "policy/planner/plan.h"

/* Every phase, and then NULL. */
extern const char *const status_phases[];

struct status status_describe(struct arena *arena, const struct plan *plan);

/* "primary", "replica", or "" for a pod that is neither, or is not known to be. */
const char *status_role(const struct topology *topology, const struct node *node);

/* No primary serves this shard's slots, by the same evidence as the phase Down. */
bool status_lacks_primary(const struct plan *plan, const struct shard *shard);

/* Since when the cluster is paused, or 0. */
int64_t status_paused_ms(const struct topology *topology);
