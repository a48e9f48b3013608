/* The gate's checks. Each returns why it refuses, or NULL. gate.c says which actions each is for. */
#pragma once

#include "policy/planner/plan.h"

typedef const char *invariant_check(struct plan *plan, const struct action *action);

/* members.c */
invariant_check check_our_own, check_no_twin, check_views_depose_nobody, check_ghost;

/* promotion.c */
invariant_check check_proof, check_current_copy, check_link, check_votes, check_inherited_claim;

/* replication.c */
invariant_check check_primary_has_stopped, check_newest_copy, check_caught_up, check_vote_on_record,
    check_may_demote;

/* slots.c */
invariant_check check_own_claim, check_successor_comes_first, check_slots_are_lost, check_target_has_replica;

/* copies.c */
invariant_check check_may_follow, check_may_reset, check_files_are_known;

/* leaving.c */
invariant_check check_may_leave, check_may_shrink;
