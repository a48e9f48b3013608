/* Letting pods go. The grant in the record is what the webhook obeys, and a shard has one at most. */
#include "policy/planner/rules.h"

enum {
    NEVER_LISTENS_MS = 10000,
    WHILE_HELD_MS = 100,
    CLOSE_WATCH_LASTS_MS = 20000
};

static const char *why_silent(struct plan *plan, const struct node *node)
{
    return arena_printf(plan->arena, "it may hold the only copy of some keys, and cannot be asked (%s)",
                        node->foreign ? node->foreign : node->report->reason);
}

static bool all_agree_on_head(const struct topology *topology, const struct node *head)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (topology->owners[i].node && !topology_view_is_current(topology, topology->owners[i].node, head))
            return false;
    return true;
}

static const char *obstacle_for_replica(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    if (!shard || !shard_is_serving(shard) || shard->head == node)
        return node->up ? "it has keys, and its shard's primary is down" : why_silent(plan, node);
    /* Its primary came back without the keys, and we have not seen the replica drop them. */
    if (node->report->reach == REACH_UNKNOWN && node->identity && shard->head->restarted &&
        !shard->head->report->aof)
        return why_silent(plan, node);
    if (shard->head->leaving)
        return arena_printf(plan->arena, "its primary %s is leaving", shard->head->name);
    if (node->up && !node_follows(node, shard->head->id))
        return arena_printf(plan->arena, "it has keys, and does not follow %s yet", shard->head->name);
    if (node->up && election_may_be_won_by(plan, node))
        return "it may be about to take over from its primary";
    /* The old primary still redirects the clients of those that have not heard of a handover. */
    if (!all_agree_on_head(plan->topology, shard->head))
        return arena_printf(plan->arena, "not all primaries know yet that %s leads its shard",
                            shard->head->name);
    return NULL;
}

static bool is_forgotten(const struct topology *topology, const struct node *node)
{
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        if (missing->listed && missing->identity &&
            text_equal(missing->identity->pod_uid, node->pod->meta.uid))
            return false;
    }
    return node->report->peer_count == 1;
}

static bool has_never_held_slots(const struct topology *topology, const struct node *node)
{
    if (topology->formed || topology->owner_count)
        return false;
    /* A pod that is older than the opt-in, or has a volume, may have been in a cluster that we never saw. */
    if (*node->pod->ip)
        return node->pod->has_node_rule && !pod_has_lasting_volume(node->pod);
    EACH_NODE (other, topology)
        if (other->up)
            return true;
    return !*node->pod->spec.node_name;
}

static const char *obstacle_for_removed_shard(struct plan *plan, const struct node *node)
{
    const struct topology *topology = plan->topology;
    const struct shard *shard = node->shard;
    if (shard && shard->owner)
        return arena_printf(plan->arena, "shard %d still has slots%s", shard->index,
                            topology->settings->manage == MANAGE_FULL
                                ? ", which must move to the other shards first"
                                : ", and under manage: heal it is for you to move them");
    if (node->up && !node_is_empty(node))
        return "it still has keys, or a slot that is half migrated";
    if (node->up)
        return !topology->formed || is_forgotten(topology, node) ? NULL : "the cluster has yet to forget it";
    const struct container *container = node_container(node);
    bool runs = node->report->reach != REACH_REFUSED && *node->pod->ip && !(container && !container->running);
    if (!runs && shard && !topology_is_moving_slots(topology) &&
        (topology->unowned.count == 0 || has_never_held_slots(topology, node)))
        return NULL;
    return why_silent(plan, node);
}

static bool is_dead_to_its_peers(const struct topology *topology, const struct node *node)
{
    bool any_witness = false;
    EACH_NODE (witness, topology) {
        for (size_t i = 0; witness->up && i < witness->report->peer_count; i++) {
            const struct peer *peer = &witness->report->peers[i];
            if (peer_seems_alive(peer) &&
                (text_equal(peer->id, node->id) || text_equal(peer->ip, node->pod->ip)))
                return false;
        }
        any_witness |= witness->up && witness->report->peer_count > 1;
    }
    return any_witness;
}

/* A refusal alone may come from a firewall that rejects us, or from a wrong port. And behind a mesh's proxy a
 * dead server never refuses. */
static bool never_listens(struct plan *plan, const struct node *node)
{
    const struct container *container = node_container(node);
    bool has_ended = container && !container->running;
    enum reach reach = node->report->reach;
    return (reach == REACH_REFUSED || (reach == REACH_UNKNOWN && has_ended)) &&
           plan_has_lasted(plan, "refuses", node->pod->meta.uid, NEVER_LISTENS_MS) &&
           (has_ended || is_dead_to_its_peers(plan->topology, node));
}

/* What keeps the pod from going, or NULL. */
static const char *obstacle_to_leaving(struct plan *plan, const struct node *node, enum leave_kind kind)
{
    const struct shard *shard = node->shard;
    if (node->report->reach == REACH_UP && !node->report->cluster_enabled)
        return NULL;
    if (kind == LEAVE_SCALE_IN && (!shard || shard->draining))
        return obstacle_for_removed_shard(plan, node);
    if (node_is_empty(node))
        return NULL;
    /* Where waiting cannot help. */
    bool alone_by_design = plan->topology->settings->replicas_per_shard == 0 && shard &&
                           shard->member_count == 1 && shard->podless_count == 0;
    if (kind != LEAVE_SCALE_IN && (alone_by_design || never_listens(plan, node)))
        return NULL;
    if (node->up && !node->report->replica)
        return node->hold ? node->hold : "it is a primary with slots or keys";

    return node->foreign ? why_silent(plan, node) : obstacle_for_replica(plan, node);
}

static const struct record_leaving *grant_in_shard(const struct plan *plan, int shard)
{
    for (size_t i = 0; i < plan->leaving_count; i++)
        if (plan->leaving[i].shard == shard)
            return &plan->leaving[i];
    return NULL;
}

static bool has_mate_waiting(const struct plan *plan, const struct node *node)
{
    for (size_t i = 0; node->shard && i < node->shard->member_count; i++)
        if (node->shard->members[i] != node && plan_asks_to_leave(plan, node->shard->members[i]))
            return true;
    return false;
}

static void review_grant(struct plan *plan, struct node *node, struct record_leaving *grant)
{
    int64_t now_ms = plan->topology->snapshot->wall_ms;
    bool asks = plan_asks_to_leave(plan, node);
    if (asks && node->leave_request.kind == LEAVE_SCALE_IN)
        grant->kind = LEAVE_SCALE_IN;
    node->hold = obstacle_to_leaving(plan, node, grant->kind);
    grant->revoked = !GUARD(INVARIANT_KEEP_A_COPY, !node->hold);
    if (node->hold || !asks || now_ms < grant->expires_ms - GRANT_MARGIN_MS)
        return;
    if (has_mate_waiting(plan, node))
        node->hold = "it was let go and did not go, so another member of its shard has its turn first";
    else if (node->leave_request.made_ms > grant->expires_ms - GRANT_LIFETIME_MS)
        grant->expires_ms = now_ms + GRANT_LIFETIME_MS;
}

/* A grant lasts until its pod is gone or it expires: the eviction that we allowed may yet be refused by a
 * disruption budget, and we are not told. */
static void review_grants(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->record->leaving_count; i++) {
        struct record_leaving grant = topology->record->leaving[i];
        EACH_NODE (node, topology) {
            if (!text_equal(node->pod->meta.uid, grant.pod_uid) ||
                grant.expires_ms <= topology->snapshot->wall_ms)
                continue;
            if (!node->pod->meta.deleting)
                review_grant(plan, node, &grant);
            *ARENA_PUSH(plan->arena, plan->leaving, plan->leaving_count) = grant;
            plan_look_again(plan, WHILE_HELD_MS);
        }
    }
}

static void consider_request(struct plan *plan, struct node *node)
{
    int shard = node->shard ? node->shard->index : NO_INDEX;
    const struct record_leaving *taken = grant_in_shard(plan, shard);
    if (taken && text_equal(taken->pod_uid, node->pod->meta.uid))
        return;
    const char *obstacle = obstacle_to_leaving(plan, node, node->leave_request.kind);
    if (GUARD(INVARIANT_KEEP_A_COPY, !obstacle))
        obstacle = taken ? arena_printf(plan->arena, "%s of the same shard is leaving first", taken->pod)
                   : node->shard && node->shard->busy && !node_is_empty(node)
                       ? "its shard is changing roles or slots"
                       : NULL;
    node->hold = obstacle;
    if (obstacle)
        return;
    *ARENA_PUSH(plan->arena, plan->leaving, plan->leaving_count) = (struct record_leaving){
        .shard = shard,
        .pod = node->name,
        .pod_uid = node->pod->meta.uid,
        .kind = node->leave_request.kind,
        .expires_ms = plan->topology->snapshot->wall_ms + GRANT_LIFETIME_MS,
    };
    node->leaving = true;
    node->release =
        plan_announce(plan, "%s, for its %s", node->name, leave_kind_name(node->leave_request.kind));
}

void rule_release(struct plan *plan)
{
    review_grants(plan);
    /* A pod whose grant has just lapsed comes last, so that a disruption budget on it starves no shard-mate.
     */
    for (int late = 0; late <= 1; late++) {
        EACH_NODE (node, plan->topology) {
            bool had_turn = record_find_leaving(plan->topology->record, node->pod->meta.uid) != NULL;
            if (had_turn != late || !plan_asks_to_leave(plan, node))
                continue;
            consider_request(plan, node);
            if (!node->hold)
                continue;
            plan_problem(plan, PROBLEM_HELD, node,
                         "The %s of %s is held: %s. shardwarden.io/manage=observe on its workload lets it go",
                         leave_kind_name(node->leave_request.kind), node->name, node->hold);
            bool fresh = history_lasting(plan->history, "held", node->pod->meta.uid) < CLOSE_WATCH_LASTS_MS;
            plan_look_again(plan, fresh ? WHILE_HELD_MS : 5 * WHILE_HELD_MS);
        }
    }
}
