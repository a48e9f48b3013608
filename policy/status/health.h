/* Whether all is well. A cluster that is not always has a note that says why. */
#pragma once

#include "policy/planner/plan.h"

/* Sets `healthy`. It comes last, since it adds a note only where no other gives a cause. */
void health_judge(struct plan *plan);

/* The first note that says why the cluster is not healthy, or NULL. */
const struct status_note *health_reason(const struct plan *plan);
