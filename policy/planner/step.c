/* Which slots move next, and what keeps them. */
#include "policy/planner/step.h"

#include <string.h>

#include "base/memory.h"
#include "policy/placement/reshard.h"
#include "policy/planner/gate.h"

enum {
    MOST_SLOTS = 1024,
    MOST_SLOTS_BY_KEY = 256, /* each takes several commands */
    MOST_MOVES = 8192,       /* of one range each: they fill half the record, and a later plan has the rest */
    FEWEST_SLOTS = 64,       /* each step forks the source, and writes the record */
};

static bool is_new(const struct topology *topology, const struct shard *shard)
{
    return !shard->owner && !shard->draining &&
           (int)shard->desired_count > topology->settings->replicas_per_shard;
}

/* Slots that are merely uneven are the user's business. Only adding or removing a shard starts a move. */
bool step_is_resharding_asked(const struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (is_new(topology, shard) || (shard->owner && shard->draining))
            return true;
    return false;
}

const char *step_obstacle_to_planning(const struct topology *topology)
{
    if (*topology->snapshot->desired->disagreement)
        return "the workloads to agree";
    if (topology->stopped)
        return "every workload to be running";
    for (size_t i = 0; i < topology->owner_count; i++)
        if (!topology->owners[i].node)
            return "every primary to be up";
    EACH_SHARD (shard, topology)
        if (shard->rival)
            return "every shard to have one primary";
    EACH_NODE (node, topology)
        if (!node->shard)
            return "every pod to have its shard";
    return topology->unowned.count ? "every slot to have an owner" : NULL;
}

/* The plan on record stays until all nodes, replicas too, have seen its last step. */
static bool is_time_to_plan(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    /* Files can leave the shards uneven. That shows only in the pass that ends the forming. */
    if (topology->is_apart)
        return true;
    return !step_obstacle_to_planning(topology) && !topology_is_moving_slots(topology) && topology->settled &&
           (plan->move_count || step_is_resharding_asked(topology));
}

/* Also those of a second primary. */
static struct slots slots_of(struct plan *plan, const struct shard *shard)
{
    struct slots slots = {0};
    for (size_t i = 0; i < shard->member_count; i++)
        slots = slots_union(plan->arena, slots, shard->members[i]->slots);
    return slots;
}

void step_plan_moves(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    plan->moves = topology->record->moves;
    plan->move_count = topology->record->move_count;
    if (!topology->formed || !is_time_to_plan(plan))
        return;
    struct holding *holdings = ARENA_NEW(plan->arena, struct holding, topology->shard_count);
    size_t count = 0;
    EACH_SHARD (shard, topology)
        if (shard->owner || is_new(topology, shard))
            holdings[count++] = (struct holding){shard->index, slots_of(plan, shard), !shard->draining};
    struct record_move *moves = NULL;
    size_t move_count = reshard_plan(plan->arena, holdings, count, &moves);
    plan->move_count = move_count < MOST_MOVES ? move_count : MOST_MOVES;
    plan->moves = moves;
}

/* Not its slots: a node ignores gossip about those that it is importing. */
static bool knows_as_primary(const struct topology *topology, const struct node *viewer,
                             const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    return seen && !(seen->flags & PEER_REPLICA);
}

static bool all_have_slot_jobs(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up && !node->report->has_slot_jobs)
            return false;
    return true;
}

/* The source only knows that it lost the connection, so the target's word comes first. */
static const char *error_of_last_job(const struct node *source, const struct node *target)
{
    const struct slot_job *export = NULL, *import = target->report->job_count ? target->report->jobs : NULL;
    for (size_t i = 0; i < source->report->job_count && !export; i++)
        if (!source->report->jobs[i].importing && text_equal(source->report->jobs[i].target_id, target->id))
            export = &source->report->jobs[i];
    if (!export || export->state != JOB_FAILED)
        return NULL;
    return import && import->importing && import->state == JOB_FAILED ? import->message : export->message;
}

/* A module that has not opted in; or a `primaryuser` that may not log in, open an import, or write. */
bool step_is_refusal(const char *error)
{
    static const char *const words[] = {"does not support atomic", "NOPERM", "NOAUTH", "WRONGPASS",
                                        "Failed to process command"};
    for (size_t i = 0; error && i < COUNT_OF(words); i++)
        if (strstr(error, words[i]))
            return true;
    return false;
}

const char *step_failure_of_last_job(const struct node *source, const struct node *target)
{
    const char *error = error_of_last_job(source, target);
    return step_is_refusal(error) ? NULL : error;
}

const char *step_refusal_of_jobs(const struct topology *topology, const struct node *source,
                                 const struct node *target)
{
    if (!text_is_empty(topology->snapshot->job_refusal))
        return topology->snapshot->job_refusal;
    const char *error = source && target ? error_of_last_job(source, target) : NULL;
    return step_is_refusal(error) ? error : NULL;
}

/* The peer with the least patience calls it failed first. */
static int64_t least_node_timeout_ms(const struct topology *topology)
{
    int64_t least_ms = INT64_MAX;
    EACH_NODE (node, topology)
        if (node->up && timing_node_timeout_ms(node->report) < least_ms)
            least_ms = timing_node_timeout_ms(node->report);
    return least_ms;
}

/* Keys are taken to be spread evenly over the source's slots. */
static int step_size(const struct topology *topology, const struct node *source, bool by_key)
{
    int64_t bytes_per_slot = source->report->used_memory / slots_size(source->slots) + 1;
    int64_t size = STEP_BYTES / bytes_per_slot, most = by_key ? MOST_SLOTS_BY_KEY : MOST_SLOTS;
    /* From Valkey 8, each SETSLOT waits for the replicas. */
    if (by_key && source->report->version.valkey && source->report->version.major >= 8)
        most = FEWEST_SLOTS;
    size = size > most ? most : size < FEWEST_SLOTS ? FEWEST_SLOTS : size;
    return (int)((size * topology->snapshot->slot_count + SLOT_COUNT - 1) / SLOT_COUNT);
}

static struct slots closed_on(struct arena *arena, const struct node *node, const struct node *peer,
                              bool importing, struct slots slots)
{
    struct slots open = {0};
    for (size_t i = 0; i < node->report->open_slot_count; i++) {
        const struct open_slot *marker = &node->report->open_slots[i];
        if (marker->importing == importing && text_equal(marker->peer_id, peer->id))
            slots_add(arena, &open, marker->slot, marker->slot);
    }
    return slots_subtract(arena, slots, open);
}

static struct step step_between(struct plan *plan, const struct node *source, const struct shard *to,
                                struct slots slots, bool by_key)
{
    const struct topology *topology = plan->topology;
    const struct node *target = to->head;
    struct step step = {.action = {.kind = by_key ? ACTION_MOVE_KEYS : ACTION_MIGRATE_SLOTS,
                                   .node = source,
                                   .other = target,
                                   .slots = slots}};
    if (!shard_is_serving(to))
        step.obstacle = "it has no primary that is up";
    else if (!source || !source->shard || source->shard->vacancy.id || source->shard->head_is_deposed)
        step.obstacle = "the primary that has them is not up";
    else if (source->shard->head_may_lack_keys)
        step.obstacle =
            arena_printf(plan->arena, "%s has restarted, and its replica may have more keys", source->name);
    else if (!knows_as_primary(topology, source, target) || !knows_as_primary(topology, target, source))
        step.obstacle =
            arena_printf(plan->arena, "%s and %s have yet to know each other", source->name, target->name);
    if (step.obstacle)
        return step;
    step.are_acquainted = true;
    step.action.slots = slots_tail(plan->arena, slots, step_size(topology, source, by_key));
    if (by_key) {
        step.action.stale_slots =
            slots_subtract(plan->arena, step.action.slots, target->sees[source - topology->nodes]->slots);
        step.action.closed_on_source = closed_on(plan->arena, source, target, false, step.action.slots);
        step.action.closed_on_target =
            slots_union(plan->arena, step.action.stale_slots,
                        closed_on(plan->arena, target, source, true, step.action.slots));
        step.action.room_for_key = room_for_key(source, to);
        step.action.longest_freeze_ms = least_node_timeout_ms(topology);
    }
    if (target->slots.count == 0 && source->report->function_libraries)
        step.action.functions_from = source;
    step.obstacle = gate_refusal(plan, &step.action);
    return step;
}

bool step_wants_epoch_for(struct plan *plan, const struct node *source)
{
    return source->report->self->epoch == 0 &&
           !gate_refusal(plan, &(struct action){.kind = ACTION_RAISE_EPOCH, .node = source});
}

/* What can wait, waits for more than safety needs. */
static const char *obstacle_to_beginning(struct plan *plan, const struct action *action)
{
    const struct node *source = action->node, *target = action->other;
    /* Redis 7.0 lets a node that missed a move hand the slots back to their source, and their keys are then
     * deleted. */
    if (action->kind == ACTION_MOVE_KEYS && topology_is_any_member_away(plan->topology))
        return "not every member is up";
    if (!source->report->state_ok || !target->report->state_ok)
        return "a primary does not report the cluster as ok yet";
    if (source->shard != target->shard && step_wants_epoch_for(plan, source))
        return arena_printf(plan->arena, "%s has yet to take an epoch", source->name);
    if (source->shard->operation.phase != PHASE_IDLE || source->leaving)
        return arena_printf(plan->arena, "%s is leaving, or changing roles", source->name);
    for (size_t i = 0; i < target->shard->member_count; i++) {
        const struct node *node = target->shard->members[i];
        /* The member that is to take its place may be in the shard that these slots leave. */
        bool awaits_move = plan->topology->regroups && !node->wanted;
        if (node != source && (node->leaving || (source->shard != target->shard && !awaits_move &&
                                                 plan_asks_to_leave(plan, node))))
            return arena_printf(plan->arena, "%s is leaving", node->name);
    }
    return NULL;
}

/* A job that was refused is tried again now and then, as a person may have granted the rights. */
static bool are_jobs_refused(const struct plan *plan, const struct node *source, const struct node *target)
{
    return !text_is_empty(plan->topology->snapshot->job_refusal) ||
           (step_refusal_of_jobs(plan->topology, source, target) &&
            history_age(plan->history, STEP_BEGAN_JOB, source->report->run_id) < FAILED_STEP_AGAIN_MS);
}

static struct step first_step(struct plan *plan, const struct node *source, const struct shard *to,
                              struct slots slots)
{
    bool by_key = !all_have_slot_jobs(plan->topology) || are_jobs_refused(plan, source, to->head);
    struct step step = step_between(plan, source, to, slots, by_key);
    step.obstacle = step.obstacle ? step.obstacle : obstacle_to_beginning(plan, &step.action);
    return step;
}

struct step step_of_move(struct plan *plan, const struct shard *to)
{
    struct step step = {0};
    for (size_t i = 0; i < plan->move_count && (step.obstacle || !step.action.slots.count); i++) {
        const struct record_move *move = &plan->moves[i];
        const struct shard *from = move->to == to->index ? topology_shard(plan->topology, move->from) : NULL;
        /* Files that interleave make thousands of moves between one pair of shards. */
        if (i > 0 && move[-1].from == move->from && move[-1].to == move->to)
            continue;
        struct slots slots = {0};
        for (size_t j = i; from && j < plan->move_count; j++)
            if (plan->moves[j].from == move->from && plan->moves[j].to == move->to)
                slots_add(plan->arena, &slots, plan->moves[j].first, plan->moves[j].last);
        if (from && from->owner && slots_overlap(slots, from->owner->slots))
            step = first_step(plan, from->head, to, slots_intersect(plan->arena, slots, from->owner->slots));
    }
    if (step.action.slots.count && to->head)
        step.shortage = room_shortage(plan, to);
    return step;
}

struct step step_of_rival(struct plan *plan, const struct shard *shard)
{
    return first_step(plan, shard->rival->node, shard, shard->rival->slots);
}

struct step step_of_import(struct plan *plan, const struct shard *to)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (owner != to->owner && slots_overlap(owner->slots, to->operation.incoming))
            return step_between(plan, owner->node, to,
                                slots_intersect(plan->arena, owner->slots, to->operation.incoming),
                                to->operation.by_key);
    }
    return (struct step){0};
}
