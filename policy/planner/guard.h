/* Marks the conditions that uphold the safety invariants of docs/failures.md.
 * In the product GUARD is just its condition. The simulator is built so that it can switch one invariant's
 * guards off, to show that it then finds the violation. */
#pragma once

enum invariant {
    INVARIANT_NONE,
    INVARIANT_LIVE_ROLES,
    INVARIANT_SILENCE_IS_NOT_EMPTY,
    INVARIANT_MEET_OUR_OWN,
    INVARIANT_ASSIGN_LOST_SLOTS_ONLY,
    INVARIANT_KEEP_A_COPY,
    INVARIANT_HANDOVER_NEEDS_LINK,
    INVARIANT_FORCE_NEEDS_PROOF,
    INVARIANT_FORGET_GHOSTS_ONLY,
    INVARIANT_RETIRE_EMPTY_ONLY,
    INVARIANT_COUNT,
};

#ifdef SHARDWARDEN_REMOVABLE_GUARDS
extern enum invariant removed_guard;
#define GUARD(invariant, condition) (removed_guard == (invariant) || (condition))
#else
#define GUARD(invariant, condition) (condition)
#endif
