/* Going down to fewer replicas while every shard keeps a synced copy.
 *
 * A StatefulSet rolls its pods only once the scale-in is over, when a shard has no copy to spare. So the pods
 * that stay are restarted first, while those that go are held. And where the pods that go leave one shard
 * short and another with too many, members move over. */
#pragma once

#include "policy/planner/plan.h"

/* Before the operations: sets `bound_for` on the members that move next, and has the pod that restarts next
 * ask to leave. */
void regroup_prepare(struct plan *plan);

/* Why its shard cannot do without this member yet, for good; or NULL. */
const char *regroup_obstacle_to_parting(struct plan *plan, const struct node *node);

/* Whether its shard can do without a member that is bound for another. */
bool regroup_may_move(struct plan *plan, const struct node *node);

/* Whether its shard has a primary and a synced replica while this pod restarts, as far as its pods allow. */
bool regroup_can_spare(const struct node *node);

/* Whether this pod, though it is scaled away, may take over from a head that has to leave before it. */
bool regroup_may_stand_in(const struct plan *plan, const struct node *node);
