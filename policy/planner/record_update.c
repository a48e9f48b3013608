#include "policy/planner/record_update.h"

#include <stdlib.h>
#include <string.h>

#include "policy/model/orphans.h"
#include "policy/planner/election.h"
#include "policy/planner/record_identity.h"
#include "policy/planner/record_regrouping.h"
#include "policy/planner/record_reign.h"
#include "policy/status/losses.h"

/* A node that is silent now may still list a ghost, or have a slot open to it. */
static bool is_worth_remembering(const struct topology *topology, const struct missing_node *missing,
                                 const struct record *next)
{
    const struct record_member *member = record_find_member(next, missing->identity->member);
    if (missing->listed || missing->holder || (member && text_equal(member->node_id, missing->id)) ||
        record_holds_slots(topology, missing->id, missing->identity->holds_slots))
        return true;
    const struct shard *shard = topology_shard(topology, missing->identity->shard);
    if (shard && !shard_is_serving(shard) && !missing->proof && !missing->given_up)
        return true;
    bool all_seen = !topology_is_any_member_away(topology) && !topology_is_moving_slots(topology);
    return !all_seen && topology->record->identity_count <=
                            3 * (topology->node_count + topology->snapshot->desired->count);
}

/* Proof must now be about the process in this pod. */
static void follow_volume(struct record_identity *identity, const struct node *holder)
{
    const struct container *container = node_container(holder);
    identity->pod_uid = holder->pod->meta.uid;
    identity->host = holder->pod->spec.node_name;
    identity->container_id = container ? container->id : "";
    identity->run_id = "";
    identity->gone = false;
}

static void record_identities(struct arena *arena, const struct plan *plan, struct record *next)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->record->identity_count; i++) {
        struct record_identity identity = topology->record->identities[i];
        const struct node *node = topology_node(topology, identity.id);
        const struct missing_node *missing = topology_missing(topology, identity.id);
        if (node) {
            identity = record_identity_of(topology, node);
            record_former_shard(next, &topology->record->identities[i], &identity);
        } else if (!plan->unformed && is_worth_remembering(topology, missing, next)) {
            identity.gone = missing->gone;
            identity.may_lead |= election_is_unrecorded(plan, &identity);
            identity.voted_out_ms = election_last_lost(topology, &identity);
            identity.holds_slots = record_holds_slots(topology, identity.id, identity.holds_slots);
            if (missing->has_moved)
                follow_volume(&identity, missing->holder);
        } else {
            continue;
        }
        *ARENA_PUSH(arena, next->identities, next->identity_count) = identity;
    }
    EACH_NODE (node, topology)
        if (node->up && !node->identity)
            *ARENA_PUSH(arena, next->identities, next->identity_count) = record_identity_of(topology, node);
}

/* The rule must stay preferred on both: a required one on either keeps the other off the node. */
static bool is_tied_to_shard_mate(const struct topology *topology, const struct node *node, bool was)
{
    const bool *tied = topology->snapshot->tied_to_host;
    bool all_placed = node->shard->podless_count == 0;
    for (size_t i = 0; i < node->shard->member_count; i++) {
        const struct node *mate = node->shard->members[i];
        all_placed &= *mate->pod->spec.node_name != '\0';
        if (mate != node && tied[node - topology->nodes] && tied[mate - topology->nodes] &&
            text_equal(mate->pod->spec.node_name, node->pod->spec.node_name))
            return true;
    }
    return was && !all_placed;
}

/* It has wandered into a shard that was full, and Rehome will bring it back. Were its old place called free,
 * a new pod would take that. */
static bool is_visiting(const struct topology *topology, const struct node *node,
                        const struct record_member *before)
{
    const struct shard *home = topology_shard(topology, before->shard);
    size_t members = (size_t)topology->settings->replicas_per_shard + 1;
    bool is_missed = home ? home->member_count + home->podless_count < members
                          : !node->desired || node_is_missed_by_empty_shard(topology, node);
    return topology->settings->manage != MANAGE_OBSERVE && node->slots.count == 0 && is_missed &&
           node->shard->member_count + node->shard->podless_count > members;
}

static struct record_member member_of(const struct topology *topology, const struct node *node)
{
    const struct record_member *before = record_find_member(topology->record, node->pod->member);
    const char *id = *node->id || !before ? node->id : before->node_id;
    /* One that a scale-out brings back on its old volume is not on record yet. */
    const struct record_member by_label = {.shard = node->pod->shard, .node_index = node->pod->node_index};
    const struct record_member *place =
        !before && topology->record->formed && node_is_missed_by_empty_shard(topology, node) ? &by_label
                                                                                             : before;
    bool keeps_place = place && is_visiting(topology, node, place);
    return (struct record_member){
        .name = node->pod->member,
        .shard = keeps_place ? place->shard : node->shard->index,
        .node_index = keeps_place ? place->node_index : node->node_index,
        .node_id = id,
        .holds_slots = record_holds_slots(topology, id, before && before->holds_slots),
        .node_rule_preferred = is_tied_to_shard_mate(topology, node, before && before->node_rule_preferred),
    };
}

/* A member without a pod keeps its place while it is desired or has slots, or its workload is only stopped.
 */
static bool keeps_its_place(const struct topology *topology, const struct record_member *member)
{
    const struct snapshot *snapshot = topology->snapshot;
    for (size_t i = 0; i < snapshot->desired->count; i++)
        if (text_equal(snapshot->desired->members[i].member, member->name))
            return true;
    for (size_t i = 0; i < snapshot->objects->workload_count; i++) {
        const struct workload *workload = snapshot->objects->workloads[i];
        if (workload->replicas == 0 && text_starts_with(member->name, workload->meta.name))
            return true;
    }
    const struct shard *shard = topology_shard(topology, member->shard);
    return member->holds_slots || (shard && shard->owner && !shard->head);
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct record_member *)a)->name, ((const struct record_member *)b)->name);
}

static void record_members(struct arena *arena, const struct topology *topology, struct record *next)
{
    /* Of two pods of one Deployment, the one with the slots speaks for the member. */
    for (int with_slots = 1; with_slots >= 0; with_slots--)
        EACH_NODE (node, topology)
            if (node->shard && *node->pod->member && (node->slots.count > 0) == with_slots &&
                !record_find_member(next, node->pod->member))
                *ARENA_PUSH(arena, next->members, next->member_count) = member_of(topology, node);
    for (size_t i = 0; i < topology->record->member_count; i++) {
        struct record_member member = topology->record->members[i];
        member.holds_slots = record_holds_slots(topology, member.node_id, member.holds_slots);
        if (!record_find_member(next, member.name) && keeps_its_place(topology, &member))
            *ARENA_PUSH(arena, next->members, next->member_count) = member;
    }
    if (next->member_count)
        qsort(next->members, next->member_count, sizeof *next->members, compare_members);
}

static void record_moves(struct arena *arena, const struct plan *plan, struct record *next)
{
    for (size_t i = 0; i < plan->move_count; i++) {
        struct record_move move = plan->moves[i];
        const struct shard *to = topology_shard(plan->topology, move.to);
        move.keys_sent = to && to->operation.by_key;
        *ARENA_PUSH(arena, next->moves, next->move_count) = move;
    }
    EACH_SHARD (shard, plan->topology)
        if (shard->operation.phase != PHASE_IDLE)
            *ARENA_PUSH(arena, next->operations, next->operation_count) = shard->operation;
}

static void add_holding(struct arena *arena, struct record *next, struct record_holding holding,
                        struct slots *held)
{
    holding.slots = slots_subtract(arena, holding.slots, *held);
    if (holding.slots.count == 0 || holding.shard == NO_INDEX)
        return;
    *ARENA_PUSH(arena, next->holdings, next->holding_count) = holding;
    *held = slots_union(arena, *held, holding.slots);
}

static int compare_holdings(const void *a, const void *b)
{
    return ((const struct record_holding *)a)->slots.ranges[0].first -
           ((const struct record_holding *)b)->slots.ranges[0].first;
}

static struct record_holding holding_of(const struct owner *owner, const char *run_id)
{
    return (struct record_holding){
        .shard = owner->shard, .id = owner->id, .run_id = run_id, .slots = owner->slots};
}

/* Slots stay with the process that last served them until another does, so that what it lacks can be told. */
static void record_holdings(struct arena *arena, const struct topology *topology, struct record *next)
{
    struct slots held = {0};
    const struct owner *owners = topology->owners, *end = owners + topology->owner_count;
    for (const struct owner *owner = owners; owner != end; owner++)
        if (losses_is_keeper(owner))
            add_holding(arena, next, holding_of(owner, owner->node->report->run_id), &held);
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        struct record_holding holding = topology->record->holdings[i];
        const struct node *holder = topology_node(topology, holding.id);
        holding.was_replaced |=
            holder && !slots_overlap(slots_subtract(arena, holding.slots, held), holder->report->self->slots);
        /* The identity that shows it is about to be overwritten. */
        holding.served_again |= holder && losses_has_served_again(topology, &holding, holder);
        add_holding(arena, next, holding, &held);
    }
    for (const struct owner *owner = owners; owner != end; owner++) {
        const struct record_identity *identity =
            owner->node ? owner->node->identity : owner->missing->identity;
        /* The shard of an owner that we have never seen is a guess. */
        if (identity)
            add_holding(arena, next, holding_of(owner, identity->run_id), &held);
    }
    if (next->holding_count)
        qsort(next->holdings, next->holding_count, sizeof *next->holdings, compare_holdings);
}

struct record *record_update(struct arena *arena, const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct cluster_objects *objects = topology->snapshot->objects;
    struct record *next = ARENA_NEW(arena, struct record, 1);
    *next = (struct record){
        .namespace = objects->namespace,
        .cluster = objects->name,
        .unreadable = "",
        .layout = settings_layout_name(topology->settings->layout),
        .manage = settings_manage_shown(topology->settings),
        .mode = topology->settings->mode == MODE_CLUSTER ? "" : settings_mode_name(topology->settings->mode),
        .replicas_per_shard = topology->settings->replicas_per_shard,
        .formed = topology->formed && !plan->unformed,
        .leaving = plan->leaving,
        .leaving_count = plan->leaving_count,
        .repair = plan->repair,
        .lost = plan->lost,
        .lost_count = plan->lost_count,
        .tenures = plan->tenures,
        .tenure_count = plan->tenure_count,
    };
    if (next->formed) {
        record_moves(arena, plan, next);
        if (topology_is_in(topology, IN_CLUSTER))
            record_holdings(arena, topology, next);
    }
    for (size_t i = 0; i < objects->workload_count; i++)
        if (!objects->workloads[i]->meta.deleting)
            next->workload_uids =
                arena_join(arena, next->workload_uids, ",", objects->workloads[i]->meta.uid);
    orphans_record(arena, objects, next);
    /* Until there is data, positions follow the layout, so that a mistake in it can still be mended. */
    if (topology->owner_count || topology->formed || topology->record->member_count)
        record_members(arena, topology, next);
    record_regrouping(arena, topology, next);
    (topology_is_in(topology, IN_CLUSTER) ? record_identities : record_reign)(arena, plan, next);
    return next;
}
