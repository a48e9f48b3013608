/* What the record keeps of a lower replicas-per-shard. */
#pragma once

#include "policy/planner/plan.h"

/* After the members are in `next`. */
void record_regrouping(struct arena *arena, const struct topology *topology, struct record *next);
