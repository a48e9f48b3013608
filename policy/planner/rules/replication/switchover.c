/* Carries planned changes of primary out. */
#include "policy/planner/switchover.h"
#include "policy/planner/handover.h"
#include "policy/planner/rules.h"
#include "policy/planner/tenure.h"

/* The others go in the same write. A ping from the old primary would put it, and them, ahead of its
 * successor, and cost a full sync; but it sends none once it has no replicas. */
static void promote(struct plan *plan, const struct node *successor, const char *message)
{
    if (!gate_admit_paced(plan, (struct action){.kind = ACTION_SWITCH, .node = successor}, message,
                          FENCE_AGAIN_MS))
        return;
    EACH_NODE (node, plan->topology)
        if (node != successor && node->linked)
            gate_admit(plan, (struct action){.kind = ACTION_FOLLOW, .node = node, .other = successor}, NULL);
}

static void switch_roles(struct plan *plan, struct shard *shard, enum cause cause)
{
    const struct pause_receipt *pause = &plan->topology->snapshot->pause;
    const struct node *successor = topology_node(plan->topology, shard->operation.to);
    const char *message = plan_announce(plan, "%s takes over from %s", successor->name, shard->head->name);
    shard->busy = true;
    tenure_expect(plan, successor, cause, "");
    shard->head->hold = arena_printf(plan->arena, "it is the primary, and hands over to %s", successor->name);
    if (!pause->paused || !text_equal(pause->run_id, shard->head->id))
        gate_admit_paced(plan, (struct action){.kind = ACTION_PAUSE, .node = shard->head, .other = successor},
                         NULL, JOIN_AGAIN_MS);
    else if (successor->report->replica)
        promote(plan, successor, message);
    else if (!gate_refusal(plan, &(struct action){.kind = ACTION_SWITCH, .node = successor}))
        plan->crowned = successor;
    plan_look_again(plan, LOOK_WHILE_PAUSED_MS);
}

static bool is_needed(const struct plan *plan, const struct shard *shard)
{
    return shard->head && (handover_is_wanted(plan, shard) || shard->head->report->save_failure);
}

void rule_switch_on_request(struct plan *plan)
{
    struct shard *shard = plan->topology->shards;
    if (handover_take_request(plan, shard, PHASE_SWITCHING))
        switch_roles(plan, shard, CAUSE_PROMOTE);
}

void rule_switch_over(struct plan *plan)
{
    struct shard *shard = plan->topology->shards;
    if (shard->busy && shard->operation.phase == PHASE_SWITCHING)
        return;
    if (shard->operation.phase == PHASE_SWITCHING && is_needed(plan, shard))
        switch_roles(plan, shard, tenure_cause_of_need(shard->head));
    else if (handover_is_wanted(plan, shard))
        shard->head->hold =
            arena_printf(plan->arena, "it is the primary, and waits for a replica that can take over (%s)",
                         handover_obstacles(plan, shard));
}

void rule_fail_back(struct plan *plan)
{
    struct shard *shard = plan->topology->shards;
    if (shard->operation.phase == PHASE_SWITCHING && !shard->busy)
        switch_roles(plan, shard, CAUSE_FAILBACK);
    else if (shard->operation.phase == PHASE_RETURNING)
        plan_announce(plan, "%s, once all has been calm for a moment", plan->topology->home->name);
}

/* A paused replica applies nothing of its primary's either. */
void rule_resume(struct plan *plan)
{
    const struct pause_receipt *pause = &plan->topology->snapshot->pause;
    EACH_NODE (node, plan->topology) {
        bool stays_primary = node == node->shard->head && node->shard->operation.phase != PHASE_SWITCHING;
        if (node->up && node->identity && node->identity->may_be_paused &&
            (stays_primary || node->report->replica) &&
            (pause->paused || !text_equal(pause->run_id, node->id)))
            gate_admit_paced(plan, (struct action){.kind = ACTION_RESUME, .node = node},
                             plan_announce(plan, "%s", node->name), FENCE_AGAIN_MS);
    }
}
