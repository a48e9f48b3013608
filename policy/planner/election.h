/* What Valkey's elections allow, and which one is running. */
#pragma once

#include "policy/planner/plan.h"

struct electorate {
    size_t up;
    size_t silent; /* to us, but perhaps not to the candidate */
};

struct electorate election_count_voters(const struct topology *topology, const char *vacant_id);

/* Of two replicas that could stand, whether the first has the copy to keep. */
bool election_has_better_copy(const struct topology *topology, const struct node *node,
                              const struct node *other);

/* When a failover, whoever began it, last made this process a primary, or replaced this id; or 0. The record
 * keeps both, since a drain often changes the reconciler too. */
int64_t election_last_won(const struct topology *topology, const struct node *node);
int64_t election_last_lost(const struct topology *topology, const struct record_identity *identity);

/* Before Valkey 8.1, voters ignore a second election against one primary for twice the node timeout. A
 * candidate stands only once in four times that timeout; sooner, it may even count its old votes, and win
 * with an epoch that the others reject. */
bool election_is_barred(const struct plan *plan, const struct node *replica);

/* Elections share one epoch counter, so two at once spoil each other. */
void election_begin(struct plan *plan, const struct node *candidate);

/* Whether we have just promoted this process, which the record has as a mere replica: a failover does not
 * wait for the record. */
bool election_is_unrecorded(const struct plan *plan, const struct record_identity *identity);
bool election_is_running(const struct plan *plan, int64_t for_at_most_ms);
bool election_may_be_won_by(const struct plan *plan, const struct node *replica);
