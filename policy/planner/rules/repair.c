/* Evicts the pod of a repair, once it has been let go. */
#include "policy/planner/repair.h"
#include "policy/planner/rules.h"

void rule_repair(struct plan *plan)
{
    const struct snapshot *snapshot = plan->topology->snapshot;
    const struct node *node = plan->evictee;
    if (!node)
        return;
    if (snapshot->wall_ms - plan->repair.started_ms >=
        AWAIT_EVICTION_MS + plan->topology->settings->client_grace_ms) {
        const char *why = !text_is_empty(snapshot->eviction_failure) ? snapshot->eviction_failure
                          : node->hold                               ? node->hold
                                                                     : "it did not go";
        repair_give_up(plan, arena_printf(plan->arena, "%s could not be evicted (%s)", node->name, why));
        return;
    }
    const char *message = plan_announce(plan, "%s leaves %s", node->name, node->pod->spec.node_name);
    if (plan_is_granted(plan, node))
        (void)gate_admit_paced(plan,
                               (struct action){.kind = ACTION_EVICT, .node = node, .leave = LEAVE_EVICTION},
                               message, EVICT_AGAIN_MS);
}
