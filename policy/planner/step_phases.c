/* When a step begins, and when it is over. */
#include "policy/planner/election.h"
#include "policy/planner/stale_view.h"
#include "policy/planner/step.h"
#include "policy/status/losses.h"

const struct shard *step_importer_of(const struct topology *topology, int slot)
{
    EACH_SHARD (shard, topology)
        if (slots_contain(shard->operation.incoming, slot))
            return shard;
    return NULL;
}

/* After a failover a marker names the old primary, or a ghost. */
const struct shard *step_target_of(const struct topology *topology, const struct node *node,
                                   const struct open_slot *open)
{
    if (open->importing)
        return node == node->shard->head ? node->shard : NULL;
    const struct node *peer = topology_node(topology, open->peer_id);
    const struct record_identity *identity = record_find_identity(topology->record, open->peer_id);
    return peer ? peer->shard : identity ? topology_shard(topology, identity->shard) : NULL;
}

/* A target takes a new epoch with its slots, and two could take the same one. */
static bool is_quiet(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    return !topology_is_in_step(topology) && topology->settled && !topology_is_moving_slots(topology) &&
           !*topology->snapshot->move_failure && !election_is_running(plan, STEP_AGAIN_MS) &&
           !stale_view_lingers(topology, plan->history);
}

static bool begin(struct plan *plan, struct step step, struct record_operation *next)
{
    const struct action *action = &step.action;
    if (action->slots.count == 0 || step.obstacle || step.shortage.member ||
        plan->topology->snapshot->only_fails_over)
        return false;
    int interval_ms =
        step_failure_of_last_job(action->node, action->other) ? FAILED_STEP_AGAIN_MS : STEP_AGAIN_MS;
    if (!history_due(plan->history, action->node->report->run_id, slots_format(plan->arena, action->slots),
                     interval_ms))
        return false;
    next->incoming = action->slots;
    next->keys = action->node->report->keys * slots_size(action->slots) / slots_size(action->node->slots);
    next->by_key = action->kind == ACTION_MOVE_KEYS;
    if (!next->by_key)
        history_stamp(plan->history, STEP_BEGAN_JOB, action->node->report->run_id);
    next->source_run = action->node->report->run_id;
    next->target_id = action->other->id;
    next->target_run = action->other->report->run_id;
    return true;
}

bool step_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return plan->move_count && !step_obstacle_to_planning(plan->topology) && is_quiet(plan) &&
           begin(plan, step_of_move(plan, shard), next);
}

bool step_can_reunite(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return shard->rival && is_quiet(plan) && begin(plan, step_of_rival(plan, shard), next);
}

bool step_was_abandoned(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    const struct topology *topology = plan->topology;
    if (!shard_is_serving(shard))
        return false;
    EACH_NODE (node, topology) {
        for (size_t i = 0;
             node->up && node->shard && !node->report->replica && i < node->report->open_slot_count; i++) {
            const struct open_slot *open = &node->report->open_slots[i];
            const struct owner *owner = topology_owner_of(topology, open->slot);
            if (owner && owner->node != shard->head && (open->importing || owner->node == node) &&
                step_target_of(topology, node, open) == shard && !step_importer_of(topology, open->slot))
                slots_add(plan->arena, &next->incoming, open->slot, open->slot);
        }
    }
    next->by_key = true;
    next->target_id = shard->head->id;
    next->target_run = shard->head->report->run_id;
    return next->incoming.count &&
           plan_has_lasted(plan, "open slots", slots_format(plan->arena, next->incoming), AWAIT_RESHARD_MS);
}

/* Each slot has an owner that is up, and no job can change that. */
static bool is_at_rest(const struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (slots_overlap(owner->slots, shard->operation.incoming) &&
            (!owner->node || node_runs_job(owner->node)))
            return false;
    }
    return !slots_overlap(topology->unowned, shard->operation.incoming) &&
           !(shard->head && node_runs_job(shard->head));
}

static bool is_any_open(const struct topology *topology, struct slots slots)
{
    EACH_NODE (node, topology)
        for (size_t i = 0; node->up && i < node->report->open_slot_count; i++)
            if (slots_contain(slots, node->report->open_slots[i].slot))
                return true;
    return false;
}

bool step_has_arrived(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    if (!shard_is_serving(shard) || !is_at_rest(plan, shard))
        return false;
    struct slots arrived = slots_intersect(plan->arena, next->incoming, shard->head->slots);
    if (next->by_key && !slots_equal(arrived, next->incoming))
        return false;
    next->incoming = arrived;
    return arrived.count > 0;
}

/* Markers do not outlive a failover, so their absence shows that no key was sent only between the same two
 * processes. */
static bool has_sent_no_key(const struct plan *plan, const struct shard *shard)
{
    const struct record_operation *step = &shard->operation;
    const struct owner *source = topology_owner_of(plan->topology, step->incoming.ranges[0].first);
    return shard->head && text_equal(shard->head->report->run_id, step->target_run) &&
           text_equal(source->node->report->run_id, step->source_run) &&
           !slots_overlap(step->incoming, shard->head->slots) && !is_any_open(plan->topology, step->incoming);
}

bool step_came_to_nothing(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    if (next->incoming.count == 0)
        return true;
    if (!is_at_rest(plan, shard) || (shard->owner && !shard_is_serving(shard)))
        return false;
    if (shard->head)
        return !next->by_key || has_sent_no_key(plan, shard);
    /* Whatever was sent to a shard that has no primary is gone, once all its members are back empty. */
    bool is_gone =
        shard_has_lost_its_data(plan->topology, shard) && (shard->member_count == 0 || shard_is_empty(shard));
    if (is_gone && next->by_key)
        losses_report_step(plan, shard);
    return is_gone;
}

const char *step_obstacle_to_ending(struct plan *plan, const struct shard *shard)
{
    const struct node *head = shard->head;
    if (!shard_is_serving(shard))
        return "its primary is not up";
    const char *step = arena_printf(plan->arena, "%s %s", head->report->run_id,
                                    slots_format(plan->arena, shard->operation.incoming));
    int64_t offset = history_first_value(plan->history, "imported", step, head->report->offset);
    const char *obstacle = shard->podless_count ? "a member has no pod" : NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node == head || node->slots.count)
            continue;
        if (node_follows(node, head->id) && node->linked && node->report->offset >= offset &&
            topology_view_is_current(plan->topology, node, head))
            return NULL;
        obstacle = arena_printf(plan->arena, "%s has yet to copy the last ones", node->name);
    }
    return obstacle;
}

bool step_is_copied(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    (void)next;
    return !step_obstacle_to_ending(plan, shard);
}

bool step_needs_source(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    (void)next;
    EACH_SHARD (other, plan->topology)
        if (shard->owner && other != shard && slots_overlap(other->operation.incoming, shard->owner->slots))
            return true;
    return false;
}

bool step_needs_no_source(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return !step_needs_source(plan, shard, next);
}

/* Another member leads its shard, and no source sends clients to it. */
static bool is_passed_over(const struct topology *topology, const struct node *node)
{
    EACH_NODE (source, topology)
        for (size_t i = 0; source->up && i < source->report->open_slot_count; i++)
            if (!source->report->open_slots[i].importing &&
                text_equal(source->report->open_slots[i].peer_id, node->id))
                return false;
    return shard_is_serving(node->shard) && node != node->shard->head;
}

bool step_has_left_keys_on(const struct plan *plan, const struct node *node)
{
    const struct topology *topology = plan->topology;
    if (!node->up || node->report->replica || node->report->keys == 0 || node->slots.count ||
        topology->unowned.count || !topology->settled)
        return false;
    /* A step may be waiting for this very node to become a replica, so its end cannot be waited for. */
    return is_passed_over(topology, node) || (node->shard->operation.phase == PHASE_IDLE &&
                                              plan->move_count == 0 && !topology_is_moving_slots(topology));
}

void step_follow_target(struct shard *shard)
{
    struct record_operation *step = &shard->operation;
    if (step->incoming.count == 0 || !shard_is_serving(shard) || shard->head_may_lack_keys ||
        text_equal(step->target_run, shard->head->report->run_id))
        return;
    step->target_id = shard->head->id;
    step->target_run = shard->head->report->run_id;
    step->source_run = "";
}
