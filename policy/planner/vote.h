/* Without cluster mode, the record is the vote. A change of primary takes three passes: the vote is written;
 * the member is promoted; and once it is seen to lead, its reign is written and the Service moves. Until then
 * it has no clients, so a vote can be changed at no cost. */
#pragma once

#include "policy/planner/plan.h"

/* Of two members that are up, whether the first has the keys to keep. */
bool vote_has_better_copy(const struct node *node, const struct node *other);

/* Copies are not all compared by the same evidence, so three can each be better than the next. This ranks
 * them. */
size_t vote_count_better_copies(const struct node *node);

/* The member that would fill the vacancy, were the gate to allow it; or NULL. */
const struct node *vote_favourite(const struct plan *plan, const struct shard *shard);

/* Whether a member is to follow nobody before `successor`, which may be NULL, fills the vacancy. */
bool vote_must_park(const struct node *node, const struct node *successor);

/* Conditions of operations.c. */
bool vote_must_wait(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool vote_can_be_cast(struct plan *plan, const struct shard *shard, struct record_operation *next);

/* After the rules: sets the plan's vote, where its Service is to lead, and what a change of primary has lost.
 */
void vote_conclude(struct plan *plan);
