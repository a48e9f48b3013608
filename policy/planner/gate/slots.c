/* Who may be given slots. ADDSLOTS always succeeds, and an old owner that then returns deletes its keys. */
#include "policy/planner/election.h"
#include "policy/planner/gate/invariants.h"

/* A shard that is merely new does not explain why slots have no owner. */
static bool has_emptied_shard(const struct topology *topology)
{
    const struct record *record = topology->record;
    for (size_t i = 0; i < record->holding_count; i++) {
        const struct shard *shard = topology_shard(topology, record->holdings[i].shard);
        if (!shard || !shard->owner)
            return true;
    }
    for (size_t i = 0; i < record->identity_count; i++) {
        const struct shard *shard = topology_shard(topology, record->identities[i].shard);
        if (record->identities[i].holds_slots && shard && !shard->owner)
            return true;
    }
    return topology->owner_count == 0;
}

/* A primary that was replaced without its knowing, and its replicas, have what its successor began with. */
static bool has_no_keys_besides(const struct shard *shard, const struct node *heir)
{
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        bool is_heirs = heir && !heir->report->replica && (node == heir || node_follows(node, heir->id));
        bool yields = heir && heir->report->self->slots.count && heir->report->keys && node->heir &&
                      node->report->never_synced;
        if (!(is_heirs || yields || node_is_empty(node)) || node->pod->meta.deleting)
            return false;
    }
    return shard->podless_count == 0;
}

/* Any member may have the keys of a slot that has no owner. */
static const char *obstacle_to_sharing_out(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct desired_members *desired = topology->snapshot->desired;
    const char *silent = NULL;
    if (topology->formed && !has_emptied_shard(topology))
        return "no shard was lost, so one may have their keys; valkey-cli --cluster fix finds it";
    EACH_NODE (node, topology)
        if (!node->up || !node->shard || node->pod->meta.deleting)
            silent = arena_join(plan->arena, silent, ", ", node->name);
    if (silent)
        return arena_printf(plan->arena, "these pods must answer first: %s", silent);
    if (topology->has_overlap)
        return "two members started with keys in one slot";
    EACH_NODE (node, topology)
        if (topology->is_apart && node->report->keys && node->report->self->slots.count == 0)
            return arena_printf(plan->arena, "%s has keys but no slots", node->name);
    if (*desired->disagreement)
        return "the workloads must agree on their settings first";
    if (topology->stopped)
        return "a workload is at 0 replicas, or is being deleted";
    for (int index = 0; !topology->formed && index < desired->shard_count; index++)
        if (topology->settings->shards > 0 && !topology_shard(topology, index))
            return arena_printf(plan->arena, "no workload has members for shard %d yet", index);
    EACH_SHARD (shard, topology) {
        bool is_short =
            !topology->formed && (int)shard->desired_count <= topology->settings->replicas_per_shard;
        if (!shard->draining && (shard->podless_count || is_short))
            return arena_printf(plan->arena, "shard %d does not have all its pods yet", shard->index);
        if (!shard->owner && !shard_is_empty(shard))
            return arena_printf(plan->arena, "a member of shard %d has keys but no slots", shard->index);
        if (!shard->owner && !shard_has_lost_its_data(topology, shard))
            return arena_printf(
                plan->arena,
                "there is no proof that the old primary of shard %d is gone; if it is, delete "
                "the record",
                shard->index);
    }
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct record_identity *identity = topology->missing[i].identity;
        if (identity && identity->holds_slots && !topology_shard(topology, identity->shard) &&
            !topology->missing[i].data_lost)
            return arena_printf(
                plan->arena,
                "%s was scaled away with its slots, and may have their keys; scale back, or delete "
                "the record to give them up",
                identity->member);
    }
    return NULL;
}

/* The slots are on record as the heir's shard's, and no other process may have more of their keys. */
static bool is_rightful_heir(struct plan *plan, const struct node *heir, struct slots slots)
{
    const struct topology *topology = plan->topology;
    if (!heir || heir != heir->shard->head || topology->owner_count == 0)
        return false;
    const struct record_operation *step = &heir->shard->operation;
    const struct missing_node *importer = topology_missing(topology, step->target_id);
    struct slots meant = importer && !importer->keys_lost ? (struct slots){0} : step->incoming;
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        const struct missing_node *holder = topology_missing(topology, holding->id);
        if (holder && !holder->keys_lost && slots_overlap(holding->slots, slots))
            return false;
        if (holding->shard == heir->shard->index && heir->slots.count)
            meant = slots_union(plan->arena, meant, holding->slots);
    }
    return slots_subtract(plan->arena, slots, meant).count == 0;
}

static const char *obstacle_to_disowning(struct plan *plan, const struct owner *owner,
                                         const struct node *heir)
{
    const struct topology *topology = plan->topology;
    const struct shard *shard = topology_shard(topology, owner->shard);
    const char *name = topology_name_of(topology, owner->id);
    if (owner->node || !shard)
        return arena_printf(plan->arena, "%s serves them", name);
    if (owner == shard->owner) {
        bool is_lost = shard_has_lost_its_data(topology, shard) && has_no_keys_besides(shard, heir);
        return is_lost ? NULL : arena_printf(plan->arena, "%s or a replica may have their keys", name);
    }
    if (!owner->missing->keys_lost || heir != shard->head)
        return arena_printf(plan->arena, "%s may come back with their keys", name);
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *mate = shard->members[i];
        if (mate->up ? node_follows(mate, owner->id) && !node_is_empty(mate) : mate != owner->missing->holder)
            return arena_printf(plan->arena, "%s may have their keys", mate->name);
    }
    return NULL;
}

/* The owner may come from a view that missed a move. Then the shard on record has the keys, or the replica
 * with that view has the last of them. */
static const char *obstacle_from_missed_move(struct plan *plan, const struct owner *owner, struct slots slots)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        const struct shard *shard = topology_shard(topology, holding->shard);
        if (shard && shard->index != owner->shard && shard->owner && !shard->head &&
            slots_overlap(holding->slots, slots) &&
            !(shard_has_lost_its_data(topology, shard) && has_no_keys_besides(shard, NULL)))
            return arena_printf(plan->arena, "they had moved to shard %d, which may have their keys",
                                shard->index);
    }
    EACH_NODE (node, topology) {
        const struct peer *parent = node->heir ? topology_line(topology, node, node->parent_id) : NULL;
        if (parent && node->shard->index != owner->shard && node->report->keys &&
            !node->report->never_synced && !node->wrong_data && slots_overlap(parent->slots, slots))
            return arena_printf(plan->arena, "%s may have their keys", node->name);
    }
    return NULL;
}

/* With no `node`, it asks whether the slots may go to anyone. */
const char *check_slots_are_lost(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *heir = action->node;
    /* A new epoch also wins back whatever the heir still claims. */
    struct slots claimed = heir && action->kind == ACTION_SEIZE_SLOTS
                               ? slots_union(plan->arena, action->slots, heir->report->self->slots)
                               : action->slots;
    const char *obstacle = NULL;
    for (size_t i = 0; i < topology->owner_count && !obstacle; i++) {
        const struct owner *owner = &topology->owners[i];
        if (!slots_overlap(owner->slots, claimed) || (heir && owner->node == heir))
            continue;
        obstacle = obstacle_to_disowning(plan, owner, heir);
        if (!obstacle)
            obstacle =
                obstacle_from_missed_move(plan, owner, slots_intersect(plan->arena, owner->slots, claimed));
    }
    struct slots unowned = slots_intersect(plan->arena, action->slots, topology->unowned);
    if (obstacle || unowned.count == 0 || is_rightful_heir(plan, action->node, unowned))
        return obstacle;
    return obstacle_to_sharing_out(plan);
}

/* A node learns the latest epoch only from its peers. */
static bool knows_everyone(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (node_is_meshed(other) && (!node->sees[other - topology->nodes] ||
                                      node->report->current_epoch < other->report->current_epoch))
            return false;
    return true;
}

static bool is_everything_in_sight(const struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->owner_count; i++)
        if (!topology->owners[i].node && !topology->owners[i].missing->data_lost)
            return false;
    return shard_is_all_up(shard) && !topology_is_moving_slots(topology) &&
           !election_is_running(plan, FAILOVER_TIMEOUT_MS);
}

/* With a new epoch, a primary wins every slot that it claims. */
const char *check_own_claim(struct plan *plan, const struct action *action)
{
    const struct node *claimant = action->other ? action->other : action->node;
    if (action->kind == ACTION_SEIZE_SLOTS ? !knows_everyone(plan->topology, claimant)
                                           : !slots_equal(claimant->slots, claimant->report->self->slots))
        return arena_printf(plan->arena, "%s has yet to hear who owns each slot", claimant->name);
    /* With an epoch that does not beat the source's, it would lose the slots again, and delete their keys. */
    int64_t to_beat = action->node->report->self->epoch;
    if (action->other &&
        (claimant->report->current_epoch < to_beat || claimant->report->self->epoch == to_beat))
        return arena_printf(plan->arena, "%s has yet to hear of the epoch of %s", claimant->name,
                            action->node->name);
    if (action->kind == ACTION_RAISE_EPOCH && !is_everything_in_sight(plan, claimant->shard))
        return "another claim may be unseen, or under way";
    return NULL;
}

/* If the successor turns out to be lost, only its replicas and the primary that it deposed have any keys. */
static bool may_have_last_copy(const struct topology *topology, const struct node *deposed,
                               const struct missing_node *successor)
{
    if (!successor || !successor->identity || successor->keys_lost || successor->given_up ||
        deposed->report->keys == 0)
        return false;
    EACH_NODE (node, topology)
        if (node_follows(node, successor->id) && !node->report->never_synced && !node->wrong_data)
            return false;
    return true;
}

static bool must_meet_another_first(const struct topology *topology, const struct node *node,
                                    const struct node *other)
{
    bool any_up = false, any_silent = false, is_needed = false;
    int successors = 0;
    for (size_t i = 0; node->up && i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (owner->epoch <= node->report->self->epoch ||
            !slots_overlap(owner->slots, node->report->self->slots))
            continue;
        if (owner->node == other)
            return false;
        successors++;
        any_up |= owner->node && node_is_meshed(owner->node);
        any_silent |= owner->missing && !owner->missing->proof && !owner->missing->given_up;
        is_needed |= may_have_last_copy(topology, node, owner->missing);
    }
    return any_up || is_needed || (any_silent && successors > 1);
}

/* A deposed primary must hear it from one that has its slots. Meeting another with its own epoch, it would
 * take a new one. Told of a successor that is away, it would delete keys if it still claims other slots, and
 * otherwise load the data of whoever gets that one's address. */
const char *check_successor_comes_first(struct plan *plan, const struct action *action)
{
    return must_meet_another_first(plan->topology, action->node, action->other) ||
                   must_meet_another_first(plan->topology, action->other, action->node)
               ? "one of them has yet to hear that it was replaced"
               : NULL;
}

const char *check_target_has_replica(struct plan *plan, const struct action *action)
{
    const struct node *source = action->node, *target = action->other;
    const struct shard *shard = target->shard;
    const char *obstacle = shard->podless_count ? "a member has no pod"
                           : shard->draining    ? NULL
                                                : "it has no replica";
    bool source_has_replica = source->shard != shard;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node_follows(node, target->id) && node->streaming && !node->leaving)
            return NULL;
        source_has_replica |= node_follows(node, source->id) && node->linked;
        if (node != target && node != source)
            obstacle = arena_printf(plan->arena, "%s, its replica, is not in sync", node->name);
    }
    return source_has_replica && plan->topology->settings->replicas_per_shard > 0 ? obstacle : NULL;
}
