/* What the record keeps of a lower replicas-per-shard. */
#pragma once

#include "policy/planner/plan.h"

/* After the members are in `next`. */
void record_regrouping(struct arena *arena, const struct topology *topology, struct record *next);

/* Keeps the shard that a member has moved out of, for as long as `next` has departures. */
void record_former_shard(const struct record *next, const struct record_identity *before,
                         struct record_identity *now);
