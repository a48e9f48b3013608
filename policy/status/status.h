/* The status in the record: a plan, told for people. It changes only when the cluster does. */
#pragma once

#include "policy/planner/plan.h"

struct status status_describe(struct arena *arena, const struct plan *plan);

/* "primary", "replica", or "" for a pod that is neither, or is not known to be. */
const char *status_role(const struct topology *topology, const struct node *node);
