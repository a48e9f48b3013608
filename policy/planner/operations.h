/* Whatever takes several passes is an operation: one value for each shard, kept in the record. The rules
 * carry out the phase that it is in. */
#pragma once

#include "policy/planner/plan.h"

struct transition {
    unsigned modes;
    unsigned from; /* a bit for each phase */
    enum phase to;
    /* May fill in the participants of the operation that follows. */
    bool (*holds)(struct plan *plan, const struct shard *shard, struct record_operation *next);
    const char *sentence;
};

/* In order of precedence. No other transition happens. */
extern const struct transition transitions[];
extern const size_t transition_count;

void operations_advance(struct plan *plan);

/* For a pause: changes of primary are called off, and nothing begins. A move of slots stays on record. */
void operations_suspend(struct plan *plan);

/* For a cluster that we may not act on. */
void operations_drop(struct plan *plan);
