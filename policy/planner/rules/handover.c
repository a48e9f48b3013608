/* Carries handovers out. */
#include "policy/planner/handover.h"
#include "policy/planner/choice.h"
#include "policy/planner/election.h"
#include "policy/planner/rules.h"
#include "policy/planner/tenure.h"

/* A third member that does not know the candidate's shard id yet takes it and the old primary for each
 * other's replicas, and Valkey 9.1 then loops for ever. */
static bool has_newcomer(struct plan *plan, const struct node *candidate)
{
    const struct shard *shard = candidate->shard;
    int64_t newcomer_ms = timing_all_pinged_ms(candidate->report);
    bool any = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        any |= node != candidate && node != shard->head && node_is_meshed(node) &&
               (!node->linked || node->report->uptime_s < newcomer_ms / 1000) &&
               !plan_has_lasted(plan, "newcomer", node->id, newcomer_ms);
    }
    return any;
}

static const char *when(const struct plan *plan, const struct node *candidate)
{
    return election_is_barred(plan, candidate) ? " once Valkey allows another election" : "";
}

static void fail_over(struct plan *plan, const struct node *replica, enum cause cause)
{
    struct shard *shard = replica->shard;
    const char *message = plan_announce(plan, "%s takes over from %s in shard %d%s", replica->name,
                                        shard->head->name, shard->index, when(plan, replica));
    /* The shard is not busy yet, so that a newcomer can join it. */
    if (shard->busy || has_newcomer(plan, replica))
        return;
    shard->busy = true;
    /* A review is only a hint, so the handovers that it can cause are spaced out. */
    if (election_is_running(plan, FAILOVER_TIMEOUT_MS) || election_is_barred(plan, replica) ||
        history_age(plan->history, "stood for election", shard->head->report->run_id) <
            FAILOVER_TIMEOUT_MS / 2)
        return;
    if (gate_admit_paced(plan, (struct action){.kind = ACTION_FAILOVER, .node = replica}, message,
                         FAILOVER_TIMEOUT_MS)) {
        election_begin(plan, replica);
        choice_count_handover(plan, shard);
        tenure_expect(plan, replica, cause, "");
    }
}

void rule_hand_over_on_request(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        const struct node *successor = handover_take_request(plan, shard, PHASE_HANDING_OVER);
        if (successor)
            fail_over(plan, successor, CAUSE_PROMOTE);
    }
}

void rule_hand_over(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        struct node *head = shard->head;
        if (shard->operation.phase == PHASE_HANDING_OVER) {
            const struct node *successor = topology_node(plan->topology, shard->operation.to);
            head->hold = arena_printf(plan->arena, "it is the primary of shard %d, and hands over to %s%s",
                                      shard->index, successor->name, when(plan, successor));
            if (successor != tenure_nominee(plan, shard))
                fail_over(plan, successor, tenure_cause_of_need(head));
        } else if (handover_is_wanted(plan, shard)) {
            head->hold =
                shard->operation.phase != PHASE_IDLE || node_is_moving_slots(head)
                    ? "it is a primary, and waits for slots that are moving"
                    : arena_printf(
                          plan->arena,
                          "it is the primary of shard %d, and waits for a replica that can take over (%s)",
                          shard->index, handover_obstacles(plan, shard));
        }
    }
}

void rule_spread(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (shard->operation.phase != PHASE_SPREADING)
            continue;
        if (plan_has_lasted(plan, "calm", "", CALM_IS_REAL_MS))
            fail_over(plan, topology_node(plan->topology, shard->operation.to), CAUSE_SPREAD);
        else
            plan_announce(plan, "once the cluster has been calm for a moment");
    }
}
