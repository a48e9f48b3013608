/* Planned changes of primary without cluster mode. The primary's writes are paused until its successor has
 * them all, and stay so until its clients have been sent on, so that none is lost and none is answered with
 * READONLY. */
#pragma once

#include "policy/planner/plan.h"

/* Or will not, as it is not ours. */
bool switchover_has_moved_service(const struct topology *topology, const struct node *head);

/* It has handed over, and is still a primary, with its writes paused. */
bool switchover_is_stepping_down(const struct plan *plan, const struct node *node);

/* Conditions of operations.c. */
bool switchover_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool switchover_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool switchover_return_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool switchover_return_is_off(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool switchover_return_can_begin(struct plan *plan, const struct shard *shard, struct record_operation *next);
