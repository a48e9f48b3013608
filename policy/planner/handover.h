/* Planned changes of primary, by plain FAILOVER: the primary pauses until the replica has caught up, so no
 * acknowledged write is lost. If the election cannot be won, that pause stalls writes for 5 s. */
#pragma once

#include "policy/planner/plan.h"

/* Its head is to leave, and the shard to stay. */
bool handover_is_wanted(const struct plan *plan, const struct shard *shard);

/* Why no member can take over. */
const char *handover_obstacles(struct plan *plan, const struct shard *shard);

/* For a handover that nothing waits for: all is calm, no rollout or drain would undo it, and this member can
 * take over. It then fills in the participants. */
bool handover_can_pass_at_leisure(struct plan *plan, const struct node *node, struct record_operation *next);

/* The member that a person has named, if the shard's operation is a handover to it in this phase. If that
 * has yet to begin, it says why. */
const struct node *handover_take_request(struct plan *plan, const struct shard *shard, enum phase phase);

/* Conditions of operations.c. */
bool handover_is_requested(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool handover_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool handover_relief_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool handover_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool handover_spread_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next);
bool handover_spread_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next);
