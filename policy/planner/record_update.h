/* The record that a pass leaves behind. */
#pragma once

#include "policy/planner/plan.h"

/* Everything but the status and the owner. Lives in the arena, and points into the plan and its snapshot. */
struct record *record_update(struct arena *arena, const struct plan *plan);
