#include "policy/planner/switchover.h"

#include "policy/planner/gate.h"
#include "policy/planner/handover.h"

#define CALLED_OFF "called off"

bool switchover_has_moved_service(const struct topology *topology, const struct node *head)
{
    return text_equal(topology->snapshot->routed_pod_uid, head->pod->meta.uid) ||
           topology->snapshot->cannot_route;
}

/* Its offset shows that the pause still holds. */
bool switchover_is_stepping_down(const struct plan *plan, const struct node *node)
{
    const struct node *head = node->up ? node->shard->head : NULL;
    if (!head || node == head || node->report->replica || !node->identity || !node->identity->may_be_paused ||
        !report_has_all_writes_of(head->report, node->report))
        return false;
    return switchover_has_moved_service(plan->topology, head) ||
           topology_lasting_in_touch(plan->topology, plan->history, "unrouted", node->id) <
               STEP_DOWN_TAKES_MS;
}

/* One at a time, and not again at once: each stalls the clients. */
static bool may_begin(const struct plan *plan, const struct shard *shard, int64_t rest_ms)
{
    EACH_NODE (node, plan->topology)
        if (node->up && node != shard->head && !node->report->replica && !node->is_contested)
            return false;
    return plan->topology->reigning && shard->head && text_is_empty(plan->topology->snapshot->denial) &&
           history_age(plan->history, CALLED_OFF, shard->head->id) >= rest_ms;
}

bool switchover_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return may_begin(plan, shard, SWITCH_AGAIN_MS) &&
           (handover_is_requested(plan, shard, next) || handover_relief_is_due(plan, shard, next) ||
            handover_is_due(plan, shard, next));
}

/* The time counts from the pause, so that a slow API server alone calls nothing off. */
static bool has_taken_too_long(struct plan *plan, const struct shard *shard, const struct node *successor)
{
    const struct pause_receipt *pause = &plan->topology->snapshot->pause;
    if (!pause->paused || !text_equal(pause->run_id, shard->head->id))
        return topology_lasting_in_touch(plan->topology, plan->history, "unpaused", successor->id) >=
               STEP_DOWN_TAKES_MS;
    bool is_refused = gate_refusal(plan, &(struct action){.kind = ACTION_SWITCH, .node = successor}) != NULL;
    return plan_has_lasted(plan, "paused for", successor->id, AWAIT_CATCH_UP_MS) &&
           (is_refused || (successor->report->replica &&
                           plan_has_lasted(plan, "unpromoted", successor->id, AWAIT_CATCH_UP_MS)));
}

bool switchover_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    if (!shard->head || !text_equal(shard->head->id, next->from))
        return true;
    const struct node *successor = topology_node(plan->topology, next->to);
    if (successor && !successor->pod->meta.deleting && !has_taken_too_long(plan, shard, successor))
        return false;
    history_stamp(plan->history, CALLED_OFF, shard->head->id);
    return true;
}

bool switchover_return_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    const struct node *home = plan->topology->home;
    return plan->topology->settings->failback && home && handover_can_pass_at_leisure(plan, home, next) &&
           may_begin(plan, shard, FAILBACK_AGAIN_MS);
}

bool switchover_return_is_off(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return !switchover_return_is_due(plan, shard, next) || !text_equal(next->to, shard->operation.to);
}

bool switchover_return_can_begin(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    (void)shard;
    return plan_has_lasted(plan, "calm", next->to, CALM_IS_REAL_MS);
}
