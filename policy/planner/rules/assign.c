/* Giving slots an owner. ADDSLOTS always succeeds, and an old owner that then returns deletes its keys, so a
 * slot is assigned only where no surviving data can hold it. */
#include "policy/planner/rules.h"

enum {
    RETRY_MS = 1000,
    FORMING_STALLED_MS = 30000,
    UNOWNED_IS_REAL_MS = 3000
};

static bool is_known_empty(const struct node *node)
{
    return node->up ? node_is_empty(node) : GUARD(INVARIANT_SILENCE_IS_NOT_EMPTY, false);
}

static bool is_shard_empty(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (!is_known_empty(shard->members[i]) || shard->members[i]->pod->meta.deleting)
            return false;
    return shard->member_count > 0 && GUARD(INVARIANT_SILENCE_IS_NOT_EMPTY, shard->podless_count == 0);
}

/* Whatever held or copied this shard's slots is back and empty, or is gone with its data. */
static bool is_data_gone(const struct topology *topology, const struct shard *shard)
{
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        const struct record_identity *identity = missing->identity;
        bool owns = shard->owner && shard->owner->missing == missing;
        if ((owns || (identity && identity->shard == shard->index && identity->holds_slots)) &&
            !GUARD(INVARIANT_ASSIGN_LOST_SLOTS_ONLY, missing->data_lost))
            return false;
    }
    return true;
}

/* What keeps the unowned slots from being handed out, or NULL. */
static const char *obstacle_to_assigning(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct desired_members *desired = topology->snapshot->desired;
    const char *silent = NULL;
    EACH_NODE (node, topology)
        if (!GUARD(INVARIANT_SILENCE_IS_NOT_EMPTY, node->up && node->shard) || node->pod->meta.deleting)
            silent = arena_join(plan->arena, silent, ", ", node->name);
    if (silent)
        return arena_printf(plan->arena, "these pods must answer first: %s", silent);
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
        if (!shard->owner && !is_shard_empty(shard))
            return arena_printf(plan->arena, "a member of shard %d has keys but no slots", shard->index);
        if (!shard->owner && !is_data_gone(topology, shard))
            return arena_printf(
                plan->arena,
                "there is no proof that the old primary of shard %d is gone; if it is, delete "
                "the record",
                shard->index);
    }
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct record_identity *identity = topology->missing[i].identity;
        if (identity && identity->holds_slots && !topology_shard(topology, identity->shard) &&
            !GUARD(INVARIANT_ASSIGN_LOST_SLOTS_ONLY, topology->missing[i].data_lost))
            return arena_printf(
                plan->arena,
                "%s was scaled away with its slots, and may have their keys; scale back, or delete "
                "the record to give them up",
                identity->member);
    }
    return NULL;
}

static struct slots seen_as_assigned(struct plan *plan, const struct node *node, struct slots slots)
{
    struct slots free = slots;
    for (size_t i = 0; i < node->report->peer_count; i++)
        free = slots_subtract(plan->arena, free, node->report->peers[i].slots);
    return slots_subtract(plan->arena, slots, free);
}

/* The new epoch must beat the old owner's, and a node learns the latest epoch only from its peers. */
static bool knows_everyone(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (node_is_meshed(other) && (!node->sees[other - topology->nodes] ||
                                      node->report->current_epoch < other->report->current_epoch))
            return false;
    return true;
}

static void seize(struct plan *plan, const struct node *heir, struct slots slots)
{
    const char *message = plan_announce(plan, "%s takes slots %s for shard %d", heir->name,
                                        slots_format(plan->arena, slots), heir->shard->index);
    struct action action = {.kind = ACTION_SEIZE_SLOTS, .node = heir, .slots = slots};
    action.stale_slots = seen_as_assigned(plan, heir, slots);
    heir->shard->busy = true;
    if (knows_everyone(plan->topology, heir))
        plan_add_paced(plan, action, message, RETRY_MS);
}

/* The shards that have no slots; or all, if a scale-in during forming took the last of those. */
static bool is_heir(const struct topology *topology, const struct shard *shard)
{
    bool any_lacks_slots = false;
    EACH_SHARD (other, topology)
        any_lacks_slots |= !other->owner && !other->draining;
    return !shard->draining && (!shard->owner || !any_lacks_slots);
}

/* Shares the unowned slots evenly. Whichever commands get through, the next pass shares out the rest to the
 * same effect. */
static void share_out_unowned(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    struct node **heads = choice_of_new_heads(plan);
    int heirs = 0;
    EACH_SHARD (shard, topology) {
        if (!is_heir(topology, shard))
            continue;
        if (!heads[shard - topology->shards])
            return;
        heirs++;
    }
    struct slots left = topology->unowned;
    EACH_SHARD (shard, topology) {
        struct node *head = heads[shard - topology->shards];
        if (!is_heir(topology, shard) || heirs == 0)
            continue;
        int size = slots_size(left);
        struct slots rest = slots_tail(plan->arena, left, size - (size + heirs - 1) / heirs);
        struct action add = {
            .kind = ACTION_ADD_SLOTS, .node = head, .slots = slots_subtract(plan->arena, left, rest)};
        left = rest;
        heirs--;
        shard->busy = true;
        if (add.slots.count == 0)
            continue;
        if (topology->formed && topology->owner_count) {
            seize(plan, head, add.slots);
            continue;
        }
        /* Valkey accepts an epoch only from a node that is alone. Distinct ones save it settling collisions.
         */
        add.epoch = head->report->peer_count == 1 && head->report->self->epoch == 0 ? shard->index + 1 : 0;
        plan_add_paced(plan, add,
                       plan_announce(plan, "%s takes slots %s for shard %d", head->name,
                                     slots_format(plan->arena, add.slots), shard->index),
                       RETRY_MS);
    }
}

void rule_form(struct plan *plan)
{
    if (plan->topology->formed || plan->topology->standalone || plan->topology->snapshot->desired->count == 0)
        return;
    const char *obstacle = obstacle_to_assigning(plan);
    if (!obstacle) {
        share_out_unowned(plan);
        return;
    }
    bool stalled = plan_has_lasted(plan, "forming", obstacle, FORMING_STALLED_MS);
    plan_problem(plan, stalled ? PROBLEM_FORMING_STALLED : PROBLEM_AWAITING_MEMBERS, NULL,
                 "The cluster is not formed yet: %s", obstacle);
}

/* The other nodes still list the lost shard's primary. */
static void revive(struct plan *plan, struct shard *shard)
{
    struct node *heir = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        if (node->up && !node->report->replica && (!heir || !choice_is_eligible(plan, heir)))
            heir = node;
    }
    if (heir) {
        seize(plan, heir, shard->owner->slots);
    } else if (shard->members[0]->up) {
        shard->busy = true;
        plan_add_paced(
            plan, (struct action){.kind = ACTION_RESET, .node = shard->members[0]},
            plan_announce(plan, "%s, an empty replica, is reset to take them", shard->members[0]->name),
            RETRY_MS);
    }
}

/* The pods of a shard were scaled away and then died before it was empty, so the slots go to a shard that
 * stays. */
static void absorb(struct plan *plan, const struct shard *lost)
{
    EACH_SHARD (shard, plan->topology) {
        if (shard->draining || shard->busy || !shard->owner || !shard_is_serving(shard))
            continue;
        seize(plan, shard->head, lost->owner->slots);
        return;
    }
}

static bool once_held_slots(const struct record *record, const struct shard *shard)
{
    for (size_t i = 0; i < record->identity_count; i++)
        if (record->identities[i].shard == shard->index && record->identities[i].holds_slots)
            return true;
    return false;
}

/* A shard that is merely new does not explain why slots have no owner. */
static bool has_emptied_shard(const struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (!shard->owner && !shard->draining &&
            (topology->owner_count == 0 || once_held_slots(topology->record, shard)))
            return true;
    return false;
}

/* Slots on record as moving whose source has let go of them: it does so only once the target has their keys.
 */
static struct slots dropped_in_move(struct plan *plan, const struct shard *target)
{
    struct slots moving = {0};
    /* With no owner at all, the move ended with the cluster that it was part of. */
    for (size_t i = 0; i < plan->move_count && plan->topology->owner_count; i++) {
        const struct shard *source = topology_shard(plan->topology, plan->moves[i].from);
        if (plan->moves[i].to == target->index && source && shard_is_serving(source))
            slots_add(plan->arena, &moving, plan->moves[i].first, plan->moves[i].last);
    }
    return slots_subtract(plan->arena, moving, slots_subtract(plan->arena, moving, plan->topology->unowned));
}

void rule_revive_shard(struct plan *plan)
{
    struct topology *topology = plan->topology;
    if (!topology->formed)
        return;
    EACH_SHARD (shard, topology) {
        if (!shard->owner || shard->head || shard->busy || !is_data_gone(topology, shard))
            continue;
        if (is_shard_empty(shard))
            revive(plan, shard);
        else if (shard->member_count + shard->desired_count == 0 && !topology->stopped &&
                 topology->settings->manage == MANAGE_FULL)
            absorb(plan, shard);
    }

    /* Reports are not taken at one instant, so a slot that is changing hands can look unowned for a pass. */
    if (topology->unowned.count == 0 ||
        (topology->owner_count && !plan_has_lasted(plan, "unowned", "", UNOWNED_IS_REAL_MS)))
        return;
    EACH_SHARD (shard, topology)
        if (shard_is_serving(shard) && dropped_in_move(plan, shard).count)
            return;
    const char *obstacle =
        has_emptied_shard(topology)
            ? obstacle_to_assigning(plan)
            : "no shard was lost, so one may have their keys; valkey-cli --cluster fix finds it";
    if (obstacle && topology->owner_count)
        plan_problem(plan, PROBLEM_SLOTS_UNOWNED, NULL, "Slots %s have no owner: %s",
                     slots_format(plan->arena, topology->unowned), obstacle);
    else if (obstacle && topology->snapshot->desired->count && !topology_is_shut_out(topology))
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL, "No member that is up has the cluster's data: %s",
                     obstacle);
    if (obstacle)
        return;
    plan->unformed = topology->owner_count == 0;
    if (plan->unformed)
        plan_problem(plan, PROBLEM_DATA_LOST, NULL,
                     "Every member came back empty, so all keys are lost. The cluster is formed anew");
    else
        share_out_unowned(plan);
}

void rule_reclaim_slots(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    EACH_SHARD (shard, topology) {
        if (!shard_is_serving(shard) || shard->busy)
            continue;
        struct slots dropped = topology->unowned.count ? dropped_in_move(plan, shard) : (struct slots){0};
        if (dropped.count && !plan_has_lasted(plan, "dropped slots", shard->head->id, UNOWNED_IS_REAL_MS))
            dropped = (struct slots){0};
        /* The head has their keys, though it had not heard that its old primary took them. If that one came
         * back first, the shard would split in two. */
        for (size_t i = 0; i < topology->owner_count; i++) {
            const struct owner *owner = &topology->owners[i];
            if (owner != shard->owner && owner->shard == shard->index && owner->missing->proof &&
                owner->epoch <= shard->owner->epoch)
                dropped = slots_union(plan->arena, dropped, owner->slots);
        }
        if (dropped.count)
            seize(plan, shard->head, dropped);
    }
}
