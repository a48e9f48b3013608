/* Carries out the moves and the restarts of regroup.h. */
#include "policy/planner/regroup.h"
#include "policy/model/keys.h"
#include "policy/planner/rules.h"

static bool is_at_rest(const struct shard *shard)
{
    return !shard->busy && shard->operation.phase == PHASE_IDLE;
}

static void move(struct plan *plan, const struct node *node)
{
    const struct topology *topology = plan->topology;
    struct shard *from = node->shard, *to = topology_shard(topology, node->bound_for->index);
    const char *message =
        plan_announce(plan, "%s leaves shard %d for shard %d", node->name, from->index, to->index);
    /* A member that has been reset is moved by the record, and then joins as a new one does. */
    if (from->draining || !node_follows(node, from->head->id) || !is_at_rest(from) || !is_at_rest(to) ||
        !topology->settled || to->head->leaving || !topology_knows_address(topology, node, to->head) ||
        !regroup_may_move(plan, node))
        return;
    if (gate_admit_paced(plan, (struct action){.kind = ACTION_REPLICATE, .node = node, .other = to->head},
                         message, JOIN_AGAIN_MS))
        from->busy = to->busy = true;
}

void rule_regroup(struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (node->bound_for)
            move(plan, node);
}

static void tell_refusal(struct plan *plan, const struct node *node, const char *why, const char *cure)
{
    plan_problem(
        plan, PROBLEM_RESTART_REFUSED, node,
        "%s has to restart before shard %d can go on, and is not evicted: %s. Run `kubectl delete pod "
        "%s`, or %s",
        node->name, node->shard->index, why, node->name, cure);
}

void rule_restart(struct plan *plan)
{
    static const char *const purposes[] = {
        [RESTART_FOR_TEMPLATE] = "gets the new template",
        [RESTART_FOR_RULE] = "gets the anti-affinity of its new shard",
        [RESTART_FOR_ROOM] = "drops an anti-affinity that keeps a member Pending",
    };
    const struct topology *topology = plan->topology;
    const struct node *node = plan->restartee;
    if (!node)
        return;
    if (topology->settings->repair == REPAIR_OFF) {
        tell_refusal(plan, node, KEY_PREFIX "repair is off", "set that to pods");
        return;
    }
    const char *message = plan_announce(plan, "%s %s", node->name, purposes[node->restart_cause]);
    if (!plan_is_granted(plan, node))
        return;
    if (plan_has_lasted(plan, "not evicted", node->pod->meta.uid, OBSTACLE_IS_NEWS_MS) &&
        !text_is_empty(topology->snapshot->eviction_failure))
        tell_refusal(plan, node, topology->snapshot->eviction_failure,
                     topology->settings->replicas_per_shard && node->restart_cause != RESTART_FOR_ROOM
                         ? "set " KEY_PREFIX "repair to off, which leaves the restarts to the rollout"
                         : "allow the eviction");
    (void)gate_admit_paced(plan, (struct action){.kind = ACTION_EVICT, .node = node, .leave = LEAVE_EVICTION},
                           message, EVICT_AGAIN_MS);
}
