/* The safety gate. Every action passes it. It holds the invariants of docs/failures.md, and knows no rule. */
#pragma once

#include "policy/planner/plan.h"

enum invariant {
    INVARIANT_NONE,
    INVARIANT_OUR_OWN,
    INVARIANT_PROOF,
    INVARIANT_CURRENT_COPY,
    INVARIANT_CURRENT_CLAIM,
    INVARIANT_HANDOVER_NEEDS_LINK,
    INVARIANT_ASSIGN_LOST_SLOTS_ONLY,
    INVARIANT_KEEP_A_COPY,
    INVARIANT_FORGET_GHOSTS_ONLY,
    INVARIANT_STEP_NEEDS_REPLICA,
    INVARIANT_FRESH_SNAPSHOT,
    INVARIANT_VOTE_FIRST,
    INVARIANT_COUNT,
};

/* The simulator is built so that it can take one out, to show that it then fails. */
#ifdef SHARDWARDEN_REMOVABLE_INVARIANTS
extern enum invariant removed_invariant;
#else
#define removed_invariant INVARIANT_NONE
#endif

/* Why the action is not safe now, as a clause for the status; or NULL. */
const char *gate_refusal(struct plan *plan, const struct action *action);

/* Adds the action to the plan, unless it is refused. Returns whether it did. */
bool gate_admit(struct plan *plan, struct action action, const char *message);

/* Nor if the current rule gave that node one within `interval_ms`. */
bool gate_admit_paced(struct plan *plan, struct action action, const char *message, int interval_ms);

/* For the executor, just before it sends an action's first command: whether the action can destroy data, and
 * rests on a snapshot that has aged. It is then dropped, and the next pass decides again. */
bool gate_has_expired(const struct snapshot *snapshot, const struct action *action, int64_t steady_ms);
