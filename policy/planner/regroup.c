#include "policy/planner/regroup.h"

#include <string.h>

#include "policy/planner/stale_view.h"

static bool has_lower_ordinal(const struct node *node, const struct node *other)
{
    return strverscmp(node->name, other->name) < 0;
}

static bool is_synced_copy(const struct node *node)
{
    return !node->leaving && (node == node->shard->head || (node->streaming && node_is_in_sync(node)));
}

static bool share_host(const struct node *node, const struct node *other)
{
    return node != other && text_equal(node->pod->spec.node_name, other->pod->spec.node_name);
}

static int count_copies_without(const struct node *node)
{
    int copies = 0;
    for (size_t i = 0; i < node->shard->member_count; i++)
        copies += node->shard->members[i] != node && is_synced_copy(node->shard->members[i]);
    return copies;
}

bool regroup_can_spare(const struct node *node)
{
    /* A member that has no node yet may be waiting for this very restart. */
    bool awaits_all = node->restart_cause != RESTART_FOR_ROOM;
    int others = awaits_all ? (int)node->shard->podless_count : 0;
    for (size_t i = 0; i < node->shard->member_count; i++) {
        const struct node *mate = node->shard->members[i];
        others += mate != node && (mate->up || (mate->wanted && awaits_all));
    }
    return count_copies_without(node) >= (others < 2 ? others : 2);
}

static const char *why_too_few(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *mate = shard->members[i];
        if (mate != node && mate->wanted && !is_synced_copy(mate))
            return arena_printf(plan->arena, "until %s is in sync", mate->name);
    }
    return shard->podless_count ? "until each member has a pod"
           : shard_lacks_members(plan->topology, shard)
               ? "until a member of another shard has taken its place"
               : "until the others are in sync";
}

static bool shares_host_with_mate(const struct node *node)
{
    for (size_t i = 0; i < node->shard->member_count; i++)
        if (node->shard->members[i]->wanted && share_host(node, node->shard->members[i]))
            return true;
    return false;
}

/* A replica that stays, on the node of another member that does; or NULL. */
static const struct node *crowded_member(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i] != shard->head && shard->members[i]->wanted &&
            shares_host_with_mate(shard->members[i]))
            return shard->members[i];
    return NULL;
}

/* No pod restarts while another is down, and the rollout that may mend that one comes after the scale-in. */
static const char *advice_on_stragglers(struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (node->restart_cause == RESTART_FOR_TEMPLATE && !node->up && !node->leaving)
            return arena_printf(plan->arena,
                                "; %s is not up, and has to be first. If the new template mends it, "
                                "`kubectl delete pod %s`; if nothing can, undo the change",
                                node->name, node->name);
    return "";
}

const char *regroup_obstacle_to_parting(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    /* The workloads of a cluster get the new value one after the other. */
    const struct settings *settings = node->workload ? &node->workload->settings : plan->topology->settings;
    if (count_copies_without(node) <= settings->replicas_per_shard)
        return arena_printf(plan->arena, "shard %d needs its copy %s%s", shard->index,
                            why_too_few(plan, node), advice_on_stragglers(plan));
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i] != node && shard->members[i]->restart_cause)
            return arena_printf(plan->arena, "shard %d needs its copy until %s has restarted%s", shard->index,
                                shard->members[i]->name, advice_on_stragglers(plan));
    const struct node *crowded = crowded_member(shard);
    if (crowded && !node->wanted && settings->node_spread == SPREAD_REQUIRED)
        return arena_printf(plan->arena,
                            "shard %d needs its copy while %s shares a node with a shard-mate, which "
                            "`shardwarden replace %s` ends",
                            shard->index, crowded->name, crowded->name);
    return NULL;
}

bool regroup_may_move(struct plan *plan, const struct node *node)
{
    /* One that came back on its old volume, to its old primary, may keep a member of this shard Pending. */
    if (node->pod->rule_shard == node->bound_for->index && count_copies_without(node) >= 2)
        return true;
    return !regroup_obstacle_to_parting(plan, node) &&
           !(stale_view_can_depose(node) && topology_is_any_member_away(plan->topology));
}

bool regroup_may_stand_in(const struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    const struct node *head = shard->head;
    if (!plan->topology->replicas_were_lowered || node->wanted || node->leaving ||
        shard->desired_count > (size_t)head->wanted)
        return false;
    return head->wanted || (plan_asks_to_leave(plan, head) &&
                            (!plan_asks_to_leave(plan, node) || has_lower_ordinal(node, head)));
}

/* The cost of a move. Each outweighs all before it. */
enum {
    RESTARTS_AGAIN = 1 << 0,
    NARROWS_ITS_ZONES = 1 << 1,
    ADDS_NO_ZONE = 1 << 2,
    PARTS_NO_PAIR = 1 << 3, /* of two members on one node */
    HAS_ANOTHER_RULE = 1 << 4,
    MEETS_LEAVER = 1 << 5,
    MEETS_MEMBER = 1 << 6,
};

static bool others_are_in_one_zone(const struct node *node)
{
    const char *zone = NULL;
    for (size_t i = 0; i < node->shard->member_count; i++) {
        const struct node *mate = node->shard->members[i];
        if (mate == node || !mate->wanted)
            continue;
        if (zone && !text_equal(zone, mate->zone))
            return false;
        zone = mate->zone;
    }
    return true;
}

static int cost_of(const struct node *node, const struct shard *target)
{
    int cost = (node->restart_cause ? 0 : RESTARTS_AGAIN) |
               (shares_host_with_mate(node) ? 0 : PARTS_NO_PAIR) |
               (others_are_in_one_zone(node) ? NARROWS_ITS_ZONES : 0) |
               (node->pod->rule_shard == target->index ? 0 : HAS_ANOTHER_RULE);
    for (size_t i = 0; i < target->member_count; i++) {
        const struct node *mate = target->members[i];
        if (share_host(node, mate))
            cost |= mate->wanted ? MEETS_MEMBER : MEETS_LEAVER;
        if (mate->wanted && text_equal(node->zone, mate->zone))
            cost |= ADDS_NO_ZONE;
    }
    return cost;
}

/* One that stays though its shard goes is free once the shard has been emptied and reset. */
static bool is_free_to_move(const struct topology *topology, const struct node *node)
{
    const struct shard *shard = node->shard;
    if (!node->up || !node->desired || node->leaving || node->bound_for || !shard)
        return false;
    if (shard->draining)
        return !shard->owner && node_is_empty(node) && node->report->peer_count == 1;
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->bound_for)
            return false;
    return shard_has_extra_members(topology, shard) && shard_is_serving(shard);
}

/* Of equals the highest ordinal, so that the last shards keep the last pods where the nodes allow it. */
static struct node *cheapest_for(const struct topology *topology, const struct shard *target, int *least)
{
    struct node *best = NULL;
    EACH_NODE (node, topology) {
        if (!is_free_to_move(topology, node))
            continue;
        int cost = cost_of(node, target);
        if (!best || cost < *least || (cost == *least && has_lower_ordinal(best, node))) {
            best = node;
            *least = cost;
        }
    }
    return best;
}

/* Any shard that has room on its node then has a member to give that is on another. */
static const struct shard *detour_for(const struct topology *topology, const struct node *node)
{
    EACH_SHARD (shard, topology)
        if (!shard->draining && shard_is_serving(shard) && shard_is_all_up(shard) &&
            cost_of(node, shard) < MEETS_LEAVER)
            return shard;
    return NULL;
}

static bool has_pod_to_let_go(const struct topology *topology, const struct shard *shard)
{
    bool any_terminates = false;
    for (size_t i = 0; i < shard->member_count; i++)
        any_terminates |= shard->members[i]->leaving && !shard->members[i]->wanted;
    return any_terminates || shard_has_spare_pods(topology, shard);
}

/* A member without a node may be tied to the very one that a mover would take. */
static bool can_take_a_member(const struct topology *topology, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->wanted && !*shard->members[i]->pod->spec.node_name)
            return false;
    return shard_lacks_members(topology, shard) && shard_is_serving(shard) && shard->podless_count == 0;
}

/* A shard that has too many is on more nodes than one that has none to spare. So once a shard has let its
 * spare pods go, some member of the other is on a node that it lacks. */
static void choose_movers(const struct topology *topology)
{
    EACH_SHARD (shard, topology) {
        int cost = 0;
        struct node *mover = can_take_a_member(topology, shard) ? cheapest_for(topology, shard, &cost) : NULL;
        if (!mover || (cost >= MEETS_LEAVER && has_pod_to_let_go(topology, shard)))
            continue;
        const struct shard *detour =
            cost >= MEETS_LEAVER && mover->shard->draining ? detour_for(topology, mover) : NULL;
        mover->bound_for = detour ? detour : shard;
    }
}

/* As in a rollout, one pod is down at a time, so a template that does not start costs one replica. */
static bool are_others_running(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology) {
        bool waits_for_it = node->restart_cause == RESTART_FOR_ROOM && !*other->pod->spec.node_name;
        if (other != node && other->wanted && !waits_for_it && (!other->up || other->leaving))
            return false;
    }
    EACH_SHARD (shard, topology)
        if (shard->podless_count && node->restart_cause != RESTART_FOR_ROOM)
            return false;
    return true;
}

static bool can_restart(const struct topology *topology, const struct node *node)
{
    const struct record_member *recorded = record_find_member(topology->record, node->pod->member);
    /* Admission makes the next pod's rule from the record. */
    return node->restart_cause && !node->bound_for && !node->pod->meta.deleting && recorded &&
           recorded->shard == node->shard->index && node->pod->shard == node->shard->index &&
           shard_is_serving(node->shard) && (node == node->shard->head || *node->parent_id) &&
           are_others_running(topology, node) && regroup_can_spare(node);
}

/* Replicas first, so that a shard changes hands once. */
static int turn_of(const struct node *node)
{
    return node->leaving ? 0 : node != node->shard->head ? 1 : 2;
}

static void choose_restart(struct plan *plan)
{
    struct node *next = NULL;
    EACH_NODE (node, plan->topology)
        if (can_restart(plan->topology, node) && (!next || turn_of(node) < turn_of(next)))
            next = node;
    if (!next)
        return;
    if (!plan_asks_to_leave(plan, next) && plan->topology->settings->repair != REPAIR_OFF)
        next->leave_request = (struct leave_request){LEAVE_EVICTION, plan->topology->snapshot->wall_ms};
    plan->restartee = next;
}

void regroup_prepare(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (topology->stopped || !topology->formed)
        return;
    if (topology->regroups)
        choose_movers(topology);
    choose_restart(plan);
}
