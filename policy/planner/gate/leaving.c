/* Whether a shard keeps its keys without one of its pods. */
#include "policy/planner/election.h"
#include "policy/planner/gate/invariants.h"
#include "policy/planner/regroup.h"

static const char *why_silent(struct plan *plan, const struct node *node)
{
    const char *why =
        arena_printf(plan->arena, "it may hold the only copy of some keys, and cannot be asked (%s)",
                     node->foreign ? node->foreign : node->report->reason);
    /* The rollout may be the very one that lets us in. */
    return plan->topology->formed || node->leave_request.kind != LEAVE_ROLLOUT
               ? why
               : arena_printf(plan->arena, "%s; if it has no keys yet, `kubectl delete pod %s` lets it go",
                              why, node->name);
}

static bool all_agree_on_head(const struct topology *topology, const struct node *head)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (topology->owners[i].node && !topology_view_is_current(topology, topology->owners[i].node, head))
            return false;
    return true;
}

/* It kept some that its successor had not heard of, or was elected out of our sight. */
static bool may_have_slots(const struct topology *topology, const struct node *node)
{
    return topology_owner(topology, node->id) || (node->identity && node->identity->may_lead) ||
           election_count_voters(topology, "").silent >= topology_majority(topology);
}

/* Only where waiting helps: with no replica to spare, writes stop whichever goes, and a warning says so. */
static bool is_needed_for_writes(const struct node *node)
{
    const struct shard *shard = node->shard;
    int64_t wanted = (int64_t)shard->podless_count, in_sync = 0, needed = shard->head->report->min_replicas;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *mate = shard->members[i];
        wanted += mate != node && mate != shard->head && mate->wanted;
        in_sync += mate != node && mate->streaming && !mate->leaving;
    }
    return node->linked && in_sync < needed && wanted >= needed;
}

static const char *obstacle_for_replica(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    if (!shard || !shard_is_serving(shard) || shard->head == node)
        return node->up ? "it has keys, and its shard's primary is down" : why_silent(plan, node);
    if (node->report->reach == REACH_LOADING && plan->topology->is_apart)
        return why_silent(plan, node);
    if (node->report->reach == REACH_UNKNOWN && may_have_slots(plan->topology, node))
        return why_silent(plan, node);
    /* Its primary came back without the keys, and we have not seen the replica drop them. */
    if (node->report->reach == REACH_UNKNOWN && node->identity && shard->head->restarted &&
        !shard->head->report->aof)
        return why_silent(plan, node);
    if (node->up && shard->head_may_lack_keys && !node->linked)
        return arena_printf(plan->arena, "it has keys that %s may have lost in its restart",
                            shard->head->name);
    if (shard->head->leaving)
        return arena_printf(plan->arena, "its primary %s is leaving", shard->head->name);
    if (node->up && !node_follows(node, shard->head->id))
        return arena_printf(plan->arena, "it has keys, and does not follow %s yet", shard->head->name);
    if (node->up && election_may_be_won_by(plan, node))
        return "it may be about to take over from its primary";
    if (is_needed_for_writes(node))
        return "min-replicas-to-write needs it, until another replica is in sync";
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

/* After a reinstall, nothing tells which volume an absent primary is on. */
static bool may_be_unknown_owner(const struct topology *topology, const struct node *node)
{
    for (size_t i = 0; !*node->id && i < topology->owner_count; i++)
        if (topology->owners[i].missing && !topology->owners[i].missing->identity)
            return true;
    return false;
}

static const char *obstacle_for_removed_shard(struct plan *plan, const struct node *node)
{
    const struct topology *topology = plan->topology;
    const struct shard *shard = node->shard;
    if (shard && shard->owner)
        return arena_printf(plan->arena, "shard %d still has slots%s", shard->index,
                            topology->settings->paused ? ", and none move while shardwarden is paused"
                            : topology->settings->manage == MANAGE_FULL
                                ? ", which must move to the other shards first"
                                : ", and under manage: heal it is for you to move them");
    if (node->up && !node_is_empty(node))
        return "it still has keys, or a slot that is half migrated";
    if (node->up)
        return !topology->formed || is_forgotten(topology, node) ? NULL : "the cluster has yet to forget it";
    const struct container *container = node_container(node);
    bool runs = node->report->reach != REACH_REFUSED && *node->pod->ip && !(container && !container->running);
    if (!runs && shard && !topology_is_moving_slots(topology) && !may_be_unknown_owner(topology, node) &&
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
           plan_has_lasted(plan, "refuses", node->pod->meta.uid, AWAIT_LISTENING_MS) &&
           (has_ended || is_dead_to_its_peers(plan->topology, node));
}

const char *check_may_leave(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    enum leave_kind kind = action->leave;
    const struct shard *shard = node->shard;
    if (node->report->reach == REACH_UP && !node->report->cluster_enabled &&
        topology_is_in(plan->topology, IN_CLUSTER))
        return NULL;
    /* The rollout may be the one that turns cluster mode off. */
    if (node->report->reach == REACH_UP && node->report->cluster_enabled &&
        topology_is_in(plan->topology, IN_REPLICATION))
        return node->report->keys ? "it runs with cluster mode, and may hold the only copy of its keys"
                                  : NULL;
    if (shard && shard->operation.incoming.count && (node == shard->head || (node->linked && !node->stalled)))
        return node->hold ? node->hold : "its shard is taking over slots, and needs it for their keys";
    if (kind == LEAVE_SCALE_IN && (!shard || shard->draining))
        return obstacle_for_removed_shard(plan, node);
    if (node_is_empty(node))
        return NULL;
    /* Where waiting cannot help. */
    bool alone_by_design = plan->topology->settings->replicas_per_shard == 0 && shard &&
                           shard->member_count == 1 && shard->podless_count == 0;
    if (kind != LEAVE_SCALE_IN && never_listens(plan, node))
        return NULL;
    if (plan->topology->settings->paused)
        return "shardwarden is paused, so nothing would hand over for it, or rejoin its next pod";
    if (kind != LEAVE_SCALE_IN && alone_by_design)
        return NULL;
    if (node->up && !node->report->replica)
        return node->hold                      ? node->hold
               : node->report->cluster_enabled ? "it is a primary with slots or keys"
                                               : "it is a primary";

    return node->foreign ? why_silent(plan, node) : obstacle_for_replica(plan, node);
}

const char *check_may_shrink(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    const struct shard *shard = node->shard;
    if (!plan->topology->replicas_were_lowered || !node->up || !shard || !shard->owner || shard->draining)
        return NULL;
    if (action->leave == LEAVE_SCALE_IN)
        return regroup_obstacle_to_parting(plan, node);
    /* Another workload's rollout does not wait for this one's scale-in. */
    return action->leave == LEAVE_ROLLOUT && node->linked && shard_has_spare_pods(plan->topology, shard) &&
                   !regroup_can_spare(node)
               ? "its shard is shrinking, and needs its copy until the others are in sync"
               : NULL;
}
