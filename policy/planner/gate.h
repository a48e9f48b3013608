/* The safety gate. */
#pragma once

#include "policy/planner/plan.h"

/* For the executor, just before it sends an action's first command: whether the action can destroy data, and
 * rests on a snapshot that has aged. It is then dropped, and the next pass decides again. */
bool gate_has_expired(const struct snapshot *snapshot, const struct action *action, int64_t steady_ms);
