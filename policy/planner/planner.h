/* The planner: a pure function from a snapshot to what should be done now. An OK from Valkey is not
 * completion; the next pass looks again, so a crash after any step is safe. */
#pragma once

#include "policy/planner/plan.h"

/* Lives in the arena, and points into the snapshot. */
struct plan *planner_plan(struct arena *arena, const struct snapshot *snapshot, struct history *history);
