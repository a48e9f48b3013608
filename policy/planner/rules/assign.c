/* Giving slots an owner. */
#include "policy/placement/gaps.h"
#include "policy/planner/choice.h"
#include "policy/planner/rules.h"
#include "policy/status/losses.h"

/* Why the unowned slots cannot be handed out, or NULL. */
static const char *obstacle_to_assigning(struct plan *plan)
{
    return gate_refusal(plan, &(struct action){.kind = ACTION_ADD_SLOTS, .slots = plan->topology->unowned});
}

/* A shard that starts again from nothing has lost its function libraries too. */
static const struct node *functions_for(const struct topology *topology, const struct node *heir)
{
    EACH_SHARD (shard, topology)
        if (!heir->report->function_libraries && !heir->report->keys && shard_is_serving(shard) &&
            shard->owner && shard->head->report->function_libraries)
            return shard->head;
    return NULL;
}

static struct action seizure(struct plan *plan, const struct node *heir, struct slots slots)
{
    slots = slots_subtract(plan->arena, slots, heir->report->self->slots);
    return (struct action){.kind = ACTION_SEIZE_SLOTS,
                           .node = heir,
                           .slots = slots,
                           .stale_slots = node_sees_assigned(plan->arena, heir, slots),
                           .functions_from = functions_for(plan->topology, heir)};
}

/* Returns whether the command goes out in this pass. */
static bool assign(struct plan *plan, struct action action)
{
    if (gate_refusal(plan, &action))
        return false;
    const struct node *heir = action.node;
    struct slots regained = slots_subtract(plan->arena, heir->report->self->slots, heir->slots);
    heir->shard->busy = true;
    return gate_admit_paced(
        plan, action,
        plan_announce(plan, "%s takes slots %s for shard %d", heir->name,
                      slots_abridge(plan->arena, slots_union(plan->arena, action.slots, regained)),
                      heir->shard->index),
        COMMAND_AGAIN_MS);
}

/* Other losses show when the holdings are compared, but the record has none yet for a step that was arriving.
 */
static void seize(struct plan *plan, const struct node *heir, struct slots slots)
{
    struct action action = seizure(plan, heir, slots);
    struct slots imported = slots_intersect(plan->arena, action.slots, heir->shard->operation.incoming);
    if (assign(plan, action) && imported.count)
        losses_report_reclaimed(plan, heir, imported);
}

/* The shards that have no slots; or all, if a scale-in during forming took the last of those. */
static bool is_heir(const struct topology *topology, const struct shard *shard)
{
    bool any_lacks_slots = false;
    EACH_SHARD (other, topology)
        any_lacks_slots |= !other->owner && !other->draining;
    return !shard->draining && (!shard->owner || !any_lacks_slots);
}

/* Those that started with keys, and a new primary for each shard that has none. NULL if one has yet to be
 * found.
 */
static struct node **find_takers(struct plan *plan, size_t *count)
{
    const struct topology *topology = plan->topology;
    struct node **heads = choice_of_new_heads(plan), **takers = NULL;
    EACH_SHARD (shard, topology) {
        struct node *head = heads[shard - topology->shards];
        if (topology->is_apart && shard->owner) {
            for (size_t i = 0; i < shard->member_count; i++)
                if (shard->members[i]->slots.count)
                    *ARENA_PUSH(plan->arena, takers, *count) = shard->members[i];
        } else if (is_heir(topology, shard)) {
            if (!head)
                return NULL;
            *ARENA_PUSH(plan->arena, takers, *count) = head;
        }
    }
    return takers;
}

/* Whichever commands get through, the next pass shares out the rest to the same effect. */
static void share_out_unowned(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    size_t count = 0;
    struct node **takers = find_takers(plan, &count);
    if (!takers)
        return;
    struct slots *claims = ARENA_NEW(plan->arena, struct slots, count);
    for (size_t i = 0; topology->is_apart && i < count; i++)
        claims[i] = takers[i]->slots;
    const struct slots *shares = gaps_share(plan->arena, topology->unowned, claims, count);
    for (size_t i = 0; i < count; i++) {
        const struct node *taker = takers[i];
        taker->shard->busy = true;
        if (shares[i].count == 0)
            continue;
        if (topology->formed && topology->owner_count) {
            seize(plan, taker, shares[i]);
            continue;
        }
        /* Valkey accepts an epoch only from a node that is alone. Distinct ones save it settling collisions.
         */
        bool lacks_epoch = taker->report->peer_count == 1 && taker->report->self->epoch == 0;
        int epoch = topology->is_apart ? (int)i + 1 : taker->shard->index + 1;
        assign(plan, (struct action){.kind = ACTION_ADD_SLOTS,
                                     .node = taker,
                                     .slots = shares[i],
                                     .epoch = lacks_epoch ? epoch : 0});
    }
}

static bool is_any_loading(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->report->reach == REACH_LOADING)
            return true;
    return false;
}

void rule_form(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (topology->formed || topology->standalone || topology->has_overlap ||
        topology->snapshot->desired->count == 0)
        return;
    const char *obstacle = obstacle_to_assigning(plan);
    if (!obstacle && topology->unowned.count) {
        share_out_unowned(plan);
        return;
    }
    obstacle = obstacle ? obstacle : "every member must be up first, as any may start with keys";
    /* A big file takes its time. */
    bool stalled =
        !is_any_loading(topology) && plan_has_lasted(plan, "forming", obstacle, SLOW_FORMING_IS_NEWS_MS);
    plan_problem(plan, stalled ? PROBLEM_FORMING_STALLED : PROBLEM_AWAITING_MEMBERS, NULL,
                 "The cluster is not formed yet: %s", obstacle);
}

static bool raise_another_epoch(struct plan *plan, const struct node *heir)
{
    EACH_SHARD (other, plan->topology) {
        struct action raise = {.kind = ACTION_RAISE_EPOCH, .node = other->head};
        if (!other->owner || !shard_is_serving(other) || other->busy ||
            other->owner->epoch >= heir->report->self->epoch || gate_refusal(plan, &raise))
            continue;
        other->busy = true;
        gate_admit_paced(
            plan, raise,
            plan_announce(plan, "%s takes a new epoch, so that %s can", other->head->name, heir->name),
            COMMAND_AGAIN_MS);
        return true;
    }
    return false;
}

/* No command takes a node past the latest epoch if it has that itself. If the lost primary has it too, there
 * must be a later one, or the views that list that primary must go. */
static void break_tie(struct plan *plan, const struct shard *shard, const struct node *heir)
{
    if (heir->report->self->epoch != shard->owner->epoch || raise_another_epoch(plan, heir))
        return;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        struct action reset = {.kind = ACTION_RESET, .node = node};
        if (node_follows(node, shard->owner->id) && node_is_empty(node) && !gate_refusal(plan, &reset))
            gate_admit_paced(
                plan, reset,
                plan_announce(plan, "%s, an empty replica, is reset to hear of %s", node->name, heir->name),
                COMMAND_AGAIN_MS);
    }
}

/* The other nodes still list the lost shard's primary. */
static void revive(struct plan *plan, struct shard *shard)
{
    struct node *heir = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        if (node->up && !node->report->replica &&
            (!heir || !node_is_empty(node) || (node_is_empty(heir) && !choice_is_eligible(plan, heir))))
            heir = node;
    }
    if (heir) {
        seize(plan, heir, shard->owner->slots);
        if (shard->busy)
            break_tie(plan, shard, heir);
    } else if (shard->members[0]->up && !gate_refusal(plan, &(struct action){.kind = ACTION_ADD_SLOTS,
                                                                             .slots = shard->owner->slots})) {
        shard->busy = true;
        gate_admit_paced(
            plan, (struct action){.kind = ACTION_RESET, .node = shard->members[0]},
            plan_announce(plan, "%s, an empty replica, is reset to take them", shard->members[0]->name),
            COMMAND_AGAIN_MS);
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

/* The unowned slots that are on record as this shard's, or as on their way to it. */
static struct slots dropped_by(struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    struct slots meant = shard->operation.incoming;
    for (size_t i = 0; topology->unowned.count && i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        if (holding->shard == shard->index)
            meant = slots_union(plan->arena, meant, holding->slots);
    }
    EACH_SHARD (other, topology)
        if (other != shard && slots_overlap(meant, other->operation.incoming))
            meant = slots_subtract(plan->arena, meant, other->operation.incoming);
    return slots_intersect(plan->arena, meant, topology->unowned);
}

/* Reports are not taken at one instant, so a slot that is changing hands can look unowned for a pass. */
static bool are_slots_unowned(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    return topology->unowned.count &&
           (!topology->owner_count || plan_has_lasted(plan, "unowned", "", UNOWNED_IS_REAL_MS));
}

static struct action reclamation(struct plan *plan, const struct shard *shard)
{
    struct action action = {0};
    if (shard_is_serving(shard) && plan->topology->owner_count && are_slots_unowned(plan))
        action = seizure(plan, shard->head, dropped_by(plan, shard));
    return action.slots.count && !gate_refusal(plan, &action) ? action : (struct action){0};
}

void rule_revive_shard(struct plan *plan)
{
    struct topology *topology = plan->topology;
    EACH_SHARD (shard, topology) {
        if (!shard->owner || shard->head || shard->busy)
            continue;
        if (shard->member_count)
            revive(plan, shard);
        else if (shard->desired_count == 0 && !topology->stopped && topology->settings->manage == MANAGE_FULL)
            absorb(plan, shard);
    }
    if (!topology->formed || !are_slots_unowned(plan))
        return;
    EACH_SHARD (shard, topology)
        if (reclamation(plan, shard).slots.count)
            return;
    const char *obstacle = obstacle_to_assigning(plan);
    if (obstacle && topology->owner_count)
        plan_problem(plan, PROBLEM_SLOTS_UNOWNED, NULL, "Slots %s have no owner: %s",
                     slots_abridge(plan->arena, topology->unowned), obstacle);
    else if (obstacle && topology->snapshot->desired->count && !topology_is_shut_out(topology) &&
             plan_has_lasted(plan, "all silent", "", OBSTACLE_IS_NEWS_MS))
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL, "No member that is up has the cluster's data: %s",
                     obstacle);
    if (obstacle)
        return;
    plan->unformed = topology->owner_count == 0;
    if (plan->unformed)
        losses_report_everything(plan);
    else
        share_out_unowned(plan);
}

/* The head had not heard that its old primary took these slots. */
static void reclaim_from_rival(struct plan *plan, const struct shard *shard)
{
    struct action action = seizure(plan, shard->head, shard->rival->slots);
    const char *refusal = gate_refusal(plan, &action);
    seize(plan, shard->head, shard->rival->slots);
    if (refusal && !shard->vacancy.id &&
        plan_has_lasted(plan, "vacancy", shard->rival->id, VACANCY_IS_NEWS_MS))
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL, "Slots %s of shard %d are left alone, since %s",
                     slots_abridge(plan->arena, shard->rival->slots), shard->index, refusal);
}

void rule_reclaim_slots(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (!shard_is_serving(shard) || shard->busy)
            continue;
        struct action action = reclamation(plan, shard);
        if (action.slots.count && assign(plan, action))
            losses_report_reclaimed(plan, shard->head, action.slots);
        else if (!shard->busy && shard->rival && shard->rival->missing)
            reclaim_from_rival(plan, shard);
    }
}
