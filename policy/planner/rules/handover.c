/* Planned changes of primary, by plain FAILOVER: the primary pauses until the replica has caught up, so no
 * acknowledged write is lost. If the election cannot be won, that pause stalls writes for 5 s. */
#include "policy/planner/rules.h"

enum {
    CALM_BEFORE_SPREAD_MS = 3000,
    CORDON_PATIENCE_MS = 60000,
    NEWCOMER_MS = 8000, /* by then each node has pinged every other, at the default node timeout */
};

static bool is_known_to_voters(const struct topology *topology, const struct node *replica)
{
    size_t voters = 0;
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct node *voter = topology->owners[i].node;
        voters += voter && voter->report->current_epoch <= replica->report->current_epoch &&
                  topology_view_is_current(topology, voter, replica) &&
                  topology_view_is_current(topology, replica, voter) &&
                  topology_knows_address(topology, replica, voter) &&
                  peer_seems_alive(replica->sees[voter - topology->nodes]);
    }
    return voters >= topology_majority(topology) &&
           topology_view_is_current(topology, replica->shard->head, replica);
}

/* Why this member cannot take over from its shard's head just now, or NULL. */
static const char *obstacle_to_handover(const struct plan *plan, const struct node *node, bool despite_cordon)
{
    const struct node *head = node->shard->head;
    if (!node->up)
        return "is not up";
    if (!choice_is_staying(plan, node))
        return "is leaving too";
    if (node->host->cordoned && !despite_cordon)
        return "is on a cordoned node, and so gets a minute to be drained first";
    if (!node_follows(node, head->id) ||
        !GUARD(INVARIANT_HANDOVER_NEEDS_LINK, node_is_close_behind(node, head)))
        return "is not in sync yet";
    if (node->report->self->flags & PEER_NO_FAILOVER)
        return "has cluster-replica-no-failover set";
    if (!GUARD(INVARIANT_HANDOVER_NEEDS_LINK, is_known_to_voters(plan->topology, node)) ||
        !election_claim_is_current(plan, node))
        return "is not known to a majority of primaries";
    return NULL;
}

/* A third member that does not know the candidate's shard id yet takes it and the old primary for each
 * other's replicas, and Valkey 9.1 then loops for ever. */
static bool has_newcomer(struct plan *plan, const struct node *candidate)
{
    const struct shard *shard = candidate->shard;
    bool any = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        any |= node != candidate && node != shard->head && node_is_meshed(node) &&
               (!node->linked || node->report->uptime_s < NEWCOMER_MS / 1000) &&
               !plan_has_lasted(plan, "newcomer", node->id, NEWCOMER_MS);
    }
    return any;
}

static const char *when(const struct plan *plan, const struct node *candidate)
{
    return election_is_barred(plan, candidate) ? " once Valkey allows another election" : "";
}

static void fail_over(struct plan *plan, const struct node *replica)
{
    struct shard *shard = replica->shard;
    const char *message = plan_announce(plan, "%s takes over from %s in shard %d%s", replica->name,
                                        shard->head->name, shard->index, when(plan, replica));
    /* The shard is not busy yet, so that a newcomer can join it. */
    if (has_newcomer(plan, replica))
        return;
    shard->busy = true;
    /* A review is only a hint, so the handovers that it can cause are spaced out. */
    if (election_is_running(plan, FAILOVER_TIMEOUT_MS) || election_is_barred(plan, replica) ||
        history_age(plan->history, "stood for election", shard->head->report->run_id) <
            FAILOVER_TIMEOUT_MS / 2)
        return;
    if (plan_add_paced(plan, (struct action){.kind = ACTION_FAILOVER, .node = replica}, message,
                       FAILOVER_TIMEOUT_MS))
        election_begin(plan, replica);
}

struct handover {
    const struct plan *plan;
    const struct shard *shard;
    bool despite_cordon;
};

static bool is_successor_option(const struct node *node, const void *context)
{
    const struct handover *handover = context;
    if (node->shard != handover->shard)
        return node == node->shard->head && node->shard->owner;
    return node != node->shard->head && !obstacle_to_handover(handover->plan, node, handover->despite_cordon);
}

/* An upgrade may cordon a whole pool and then drain one node at a time. The replica then never moves, and the
 * drain would end by force; so in the end a cordoned one takes over, and hands over again when its turn
 * comes. */
static const struct node *find_successor(struct plan *plan, struct handover *handover)
{
    size_t index = (size_t)(handover->shard - plan->topology->shards);
    const struct node *successor = choice_make(plan, is_successor_option, handover).heads[index];
    if (successor || !plan_has_lasted(plan, "no successor", handover->shard->head->id, CORDON_PATIENCE_MS))
        return successor;
    handover->despite_cordon = true;
    return choice_make(plan, is_successor_option, handover).heads[index];
}

/* A StatefulSet replaces its pods strictly in turn, so one that its new template would mend may never get it.
 */
static const char *advice_on(struct plan *plan, const struct node *mate)
{
    const struct container *container = node_container(mate);
    bool is_broken = mate->report->reach == REACH_REFUSED && container && !text_is_empty(container->ended_id);
    return is_broken && mate->shard->head->leave_request.kind == LEAVE_ROLLOUT && !mate->pod->meta.deleting
               ? arena_printf(plan->arena,
                              "; if the rollout mends it, `kubectl delete pod %s` lets it go first",
                              mate->name)
               : "";
}

static const char *explain_lack_of_successor(struct plan *plan, const struct handover *handover)
{
    const struct shard *shard = handover->shard;
    const char *reasons = shard->podless_count ? "a member has no pod" : NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node != shard->head)
            reasons = arena_join(plan->arena, reasons, ", ",
                                 arena_printf(plan->arena, "%s %s%s", node->name,
                                              obstacle_to_handover(plan, node, handover->despite_cordon),
                                              advice_on(plan, node)));
    }
    return arena_printf(plan->arena,
                        "it is the primary of shard %d, and waits for a replica that can take over (%s)",
                        shard->index, reasons ? reasons : "it has none");
}

void rule_hand_over(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        struct node *head = shard->head;
        if (!shard->owner || !shard_is_serving(shard) || head->pod->meta.deleting)
            continue;
        bool scaled_away =
            !head->wanted || (plan_asks_to_leave(plan, head) && head->leave_request.kind == LEAVE_SCALE_IN);
        if (scaled_away ? shard->draining : !plan_asks_to_leave(plan, head))
            continue;
        if (shard->busy || node_is_moving_slots(head)) {
            head->hold = "it is a primary, and waits for slots that are moving";
            continue;
        }
        struct handover handover = {plan, shard, false};
        const struct node *successor = find_successor(plan, &handover);
        if (!successor) {
            head->hold = explain_lack_of_successor(plan, &handover);
            continue;
        }
        head->hold = arena_printf(plan->arena, "it is the primary of shard %d, and hands over to %s%s",
                                  shard->index, successor->name, when(plan, successor));
        fail_over(plan, successor);
    }
}

static bool is_spread_option(const struct node *node, const void *plan)
{
    return node->shard->owner && (node == node->shard->head || !obstacle_to_handover(plan, node, false));
}

static bool is_calm(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    EACH_SHARD (shard, topology)
        if (shard->busy || (shard->owner && !shard_is_serving(shard)))
            return false;
    EACH_NODE (node, topology)
        if (plan_asks_to_leave(plan, node) || node_is_moving_slots(node) ||
            (node->up && (node->leaving || (node->report->replica && !node->linked))))
            return false;
    return topology->formed && topology->settled && !topology->stopped && plan->move_count == 0;
}

/* Each step leads towards a choice that survives strictly more, and that has the fewest changes, so primaries
 * never go back and forth. */
void rule_spread(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (topology->owner_count < 3 || !is_calm(plan))
        return;
    struct choice choice = choice_make(plan, is_spread_option, plan);
    EACH_SHARD (shard, topology) {
        const struct node *better = choice.heads[shard - topology->shards];
        if (!choice.improves || !better || better == shard->head)
            continue;
        if (plan_has_lasted(plan, "calm", "", CALM_BEFORE_SPREAD_MS))
            fail_over(plan, better);
        else
            plan_announce(plan, "once the cluster has been calm for a moment");
        return;
    }
}
