/* Who knows whom. Gossip alone takes many seconds, and never finds a peer whose address has changed. */
#include "policy/planner/rules.h"

enum {
    MEET_AGAIN_MS = 300,
    BUS_IS_BLOCKED_MS = 15000,
    MEET_AGAIN_SLOWLY_MS = 5000,
    STALE_IS_REAL_MS = 150,
    IGNORED_IS_REAL_MS = 2000,
    FORGET_AGAIN_MS = 1000,
    ELECTION_MS = 5000,
};

static bool may_meet(const struct topology *topology, const struct node *node)
{
    /* The pod of a node that is not ready may have lost its address without the API knowing. */
    bool address_is_current = node->identity || node->host->presence != HOST_PRESENT || node->host->ready;
    return topology->owner_count > 0 && node_is_meshed(node) &&
           GUARD(INVARIANT_MEET_OUR_OWN, !node->sees_strangers && address_is_current);
}

/* A node that restarts on a new IP goes on giving clients the old one, until it receives a MEET. One that
 * announces an address is known to its peers by that; and behind a proxy it sees only loopback. */
static bool misstates_its_address(const struct peer *seen, const struct node *node)
{
    const char *own = node->report->self->ip;
    return *own && !text_equal(own, node->pod->ip) && text_equal(seen->ip, node->pod->ip) &&
           !text_starts_with(own, "127.") && !text_equal(own, "::1");
}

static bool lacks_address(const struct topology *topology, const struct node *viewer,
                          const struct node *subject)
{
    return !topology_knows_address(topology, viewer, subject) ||
           misstates_its_address(viewer->sees[subject - topology->nodes], subject);
}

static bool is_stale_on(const struct topology *topology, const struct node *subject,
                        const struct node *viewer)
{
    return viewer->sees[subject - topology->nodes] && subject->sees[viewer - topology->nodes] &&
           !topology_view_is_current(topology, viewer, subject);
}

/* Sends a MEET from each node to every other for which `needed` holds. */
static void meet_where(struct plan *plan, int64_t after_ms,
                       bool (*needed)(const struct topology *, const struct node *from,
                                      const struct node *to))
{
    const struct topology *topology = plan->topology;
    const char *message = NULL;
    EACH_NODE (from, topology) {
        bool first = true, due = false;
        EACH_NODE (to, topology) {
            if (to == from || !from->up || !to->up || !needed(topology, from, to) ||
                !may_meet(topology, from) || !may_meet(topology, to))
                continue;
            if (first) {
                first = false;
                if (!plan_has_lasted(plan, plan->rule->sentence, from->id, after_ms))
                    break;
                bool blocked =
                    history_lasting(plan->history, plan->rule->sentence, from->id) >= BUS_IS_BLOCKED_MS;
                if (blocked && !from->sees[to - topology->nodes])
                    plan_problem(
                        plan, PROBLEM_BUS_BLOCKED, from,
                        "%s cannot reach %s on the cluster bus. Check that no NetworkPolicy blocks port %d",
                        from->name, to->name, to->report->bus_port);
                message = message ? message : plan_announce(plan, "by CLUSTER MEET");
                due = history_due(plan->history, plan->rule->id, from->id,
                                  blocked ? MEET_AGAIN_SLOWLY_MS : MEET_AGAIN_MS);
            }
            if (due)
                plan_add(plan, (struct action){.kind = ACTION_MEET, .node = from, .other = to}, message);
        }
    }
}

void rule_meet(struct plan *plan)
{
    meet_where(plan, 0, lacks_address);
}

/* A MEET to a node that is already known forces a packet, which carries the sender's role and slots. */
void rule_refresh(struct plan *plan)
{
    if (!plan->topology->settled)
        meet_where(plan, STALE_IS_REAL_MS, is_stale_on);
}

/* An old primary that returns may take a new epoch, to settle a collision, just before it steps down. As a
 * replica it then speaks with its primary's lower epoch, and from Valkey 8 on its peers drop all of that as
 * stale. */
static bool is_ignored(const struct topology *topology, const struct node *replica, const struct node *head)
{
    EACH_NODE (viewer, topology) {
        const struct peer *seen = node_is_meshed(viewer) ? viewer->sees[replica - topology->nodes] : NULL;
        if (seen && !(seen->flags & PEER_REPLICA) && seen->epoch > head->report->self->epoch)
            return true;
    }
    return false;
}

/* With a new epoch the head wins every slot that it claims, so no other claim may be unseen or under way. */
static bool is_claim_undisputed(const struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->owner_count; i++)
        if (!topology->owners[i].node)
            return false;
    return shard->owner && shard_is_serving(shard) && !shard->busy && shard_is_all_up(shard) &&
           slots_equal(shard->head->slots, shard->head->report->self->slots) &&
           !topology_is_moving_slots(topology) && !election_is_running(plan, ELECTION_MS);
}

void rule_raise_epoch(struct plan *plan)
{
    if (plan->topology->settled)
        return;
    EACH_NODE (node, plan->topology) {
        struct shard *shard = node->shard;
        if (!shard || !is_claim_undisputed(plan, shard) || !node_follows(node, shard->head->id) ||
            !is_ignored(plan->topology, node, shard->head) ||
            !plan_has_lasted(plan, "ignored", node->id, IGNORED_IS_REAL_MS))
            continue;
        const char *message = plan_announce(plan, "%s, for %s", shard->head->name, node->name);
        shard->busy = plan_add_paced(plan, (struct action){.kind = ACTION_RAISE_EPOCH, .node = shard->head},
                                     message, IGNORED_IS_REAL_MS);
        return;
    }
}

/* A pod that was never identified may have any id. */
static bool has_unidentified_process(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (!node->up && !*node->id && *node->pod->ip && node->report->reach != REACH_REFUSED)
            return true;
    return false;
}

/* Its member is wanted, or just stopped, and has a volume that has not been seen without this id. */
static bool may_return(const struct topology *topology, const struct missing_node *missing)
{
    const struct record_identity *identity = missing->identity;
    if (missing->holder && !(missing->gone && missing->holder->pod->meta.deleting && !identity->has_volume))
        return true;
    if (!identity)
        return has_unidentified_process(topology);
    const struct record_member *member = record_find_member(topology->record, identity->member);
    return identity->has_volume && !missing->data_lost && member && text_equal(member->node_id, identity->id);
}

static bool is_ghost(const struct topology *topology, const struct missing_node *missing)
{
    /* Without its old primary, a replica can win no election, not even by FORCE. */
    EACH_NODE (node, topology)
        if (node_follows(node, missing->id))
            return false;
    return !missing->claims_slots && !missing->outranks_head && !may_return(topology, missing) &&
           (missing->gone || !missing->seems_alive);
}

/* Promptly, because whoever gets a ghost's address is sent its cluster's packets. Before Valkey 7.2 a FORGET
 * does not spread by gossip, so every node gets one. */
void rule_forget(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        if (!missing->listed || !GUARD(INVARIANT_FORGET_GHOSTS_ONLY, is_ghost(topology, missing)))
            continue;
        const char *message = plan_announce(plan, "%s, once %s", missing->id,
                                            missing->identity ? missing->identity->member : "a member");
        if (election_is_running(plan, ELECTION_MS) ||
            !history_due(plan->history, plan->rule->id, missing->id, FORGET_AGAIN_MS))
            continue;
        EACH_NODE (node, topology)
            if (node->up && report_find_peer(node->report, missing->id))
                plan_add(plan, (struct action){.kind = ACTION_FORGET, .node = node, .id = missing->id},
                         message);
    }
}
