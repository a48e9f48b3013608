/* Who may be introduced, and who forgotten. One MEET merges two clusters, whatever their passwords. */
#include "policy/planner/gate/invariants.h"
#include "policy/planner/stale_view.h"

static const char *doubt_about(const struct node *node, enum action_kind kind)
{
    if (!node->up)
        return node->foreign ? node->foreign : "is not up";
    if (kind != ACTION_MEET)
        return NULL;
    if (node->sees_strangers)
        return "is connected to a node that is none of our pods";
    /* The pod of a node that is not ready may have lost its address without the API knowing. */
    if (!node->identity && node->host->presence == HOST_PRESENT && !node->host->ready)
        return "is new, on a node that is not ready";
    return NULL;
}

const char *check_our_own(struct plan *plan, const struct action *action)
{
    const struct node *involved[] = {action->node, action->other};
    for (size_t i = 0; i < 2; i++) {
        const char *doubt = involved[i] ? doubt_about(involved[i], action->kind) : NULL;
        if (doubt)
            return arena_printf(plan->arena, "%s %s", involved[i]->name, doubt);
    }
    return NULL;
}

/* Where a later epoch is not to be had, the owner itself has to be the first to speak. */
static bool may_depose(struct plan *plan, const struct node *viewer, const struct node *other)
{
    const struct node *owner = stale_view_threatens(plan->topology, viewer);
    return owner && !(plan_has_lasted(plan, "stale view", viewer->id, AWAIT_EPOCH_MS) && other == owner &&
                      stale_view_heeds(viewer, owner));
}

const char *check_views_depose_nobody(struct plan *plan, const struct action *action)
{
    return may_depose(plan, action->node, action->other) || may_depose(plan, action->other, action->node)
               ? "one of them has yet to hear that a member has changed shards"
               : NULL;
}

/* A cluster on copies of another's volumes has that one's ids. While the two are in touch, a new claim or a
 * FORGET in either counts in both. Nothing tells which of them we are. */
const char *check_no_twin(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    (void)action;
    /* The addresses go back and forth, so one look can miss it. */
    if (status_find_note(&topology->record->status, problems[PROBLEM_MEMBER_COPIED].id))
        return "a server elsewhere has a member's id";
    return topology->twin.viewer ? arena_printf(plan->arena, "%s takes another address for that of %s",
                                                topology->twin.viewer->name, topology->twin.subject->name)
                                 : NULL;
}

/* A pod that was never identified may have any id: in its process, or on the volume that it will start from.
 */
static bool has_unidentified_member(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (!node->up && !*node->id &&
            (pod_has_lasting_volume(node->pod) || (*node->pod->ip && node->report->reach != REACH_REFUSED)))
            return true;
    EACH_SHARD (shard, topology)
        if (shard->podless_count)
            return true;
    return false;
}

/* It is left over from before the record, with a primary that will have to be brought back. */
static bool follows_absent_owner(const struct topology *topology, const struct missing_node *missing)
{
    for (size_t i = 0; i < topology->node_count; i++) {
        const struct owner *parent =
            missing->lines[i] ? topology_owner(topology, missing->lines[i]->primary_id) : NULL;
        if (parent && parent->missing && !parent->missing->identity)
            return true;
    }
    return false;
}

/* Its member is wanted, or just stopped, and has a volume that has not been seen without this id. */
static bool may_return(const struct topology *topology, const struct missing_node *missing)
{
    const struct record_identity *identity = missing->identity;
    if (missing->holder && !(missing->gone && missing->holder->pod->meta.deleting && !identity->has_volume))
        return true;
    if (!identity)
        return has_unidentified_member(topology) || follows_absent_owner(topology, missing);
    const struct record_member *member = record_find_member(topology->record, identity->member);
    return identity->has_volume && !missing->data_lost && member && text_equal(member->node_id, identity->id);
}

/* It answers, and may yet turn out to be ours. */
static bool is_set_aside_with_claim(const struct node *node, const char *id)
{
    const struct peer *line = node->foreign ? report_find_peer(node->report, id) : NULL;
    return line && (line->slots.count || text_equal(node->report->self->primary_id, id));
}

const char *check_ghost(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct missing_node *missing = topology_missing(topology, action->id);
    if (!missing || missing->answers || missing->claims_slots || missing->outranks_head)
        return "it runs, or may have slots";
    /* Without its old primary, a replica can win no election, not even by FORCE. */
    EACH_NODE (node, topology)
        if (node_follows(node, missing->id) || is_set_aside_with_claim(node, missing->id))
            return "it has a replica, or may have slots";
    if (may_return(topology, missing) || (!missing->gone && missing->seems_alive))
        return "it may come back";
    return NULL;
}
