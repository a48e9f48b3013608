/* Keeps the record's list of changes, which `shardwarden history` shows, and its count of them by cause. */
#pragma once

#include "policy/planner/plan.h"

enum {
    MOST_CHANGES = 50
};

/* `next` must have its status. It gets the changes on record, and those that this pass has seen. */
void changes_record(struct arena *arena, const struct plan *plan, struct record *next);
