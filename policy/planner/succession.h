/* Who replaces a primary that is gone. */
#pragma once

#include "policy/planner/plan.h"

/* What would promote this replica of a vacant primary: ACTION_FAILOVER_FORCE or ACTION_FAILOVER_TAKEOVER. */
struct action succession_action(struct plan *plan, const struct node *replica, enum action_kind kind);

/* The gate's objection to the best replica; NULL if it has none, or there is no replica. */
const char *succession_obstacle(struct plan *plan, const struct shard *shard);

bool succession_have_votes_failed(struct plan *plan, const struct node *successor);

/* Conditions of operations.c. */
bool succession_must_wait(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool succession_can_vote(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool succession_cannot_vote(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool succession_resumes_step(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool succession_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next);
