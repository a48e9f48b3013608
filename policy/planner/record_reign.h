#pragma once

#include "policy/planner/plan.h"

/* The record's vote, reign and identities, without cluster mode. */
void record_reign(struct arena *arena, const struct plan *plan, struct record *next);
