/* Moving slots between shards. Everything resumes from live state: ownership, open slots and running jobs. */
#include <string.h>

#include "policy/placement/reshard.h"
#include "policy/planner/rules.h"

enum {
    SLOTS_PER_STEP = 256, /* by SETSLOT and MIGRATE; between steps the cluster is observed again */
    JOB_AGAIN_MS = 2000,
    FAILED_JOB_AGAIN_MS = 15000,
    WATCH_JOB_MS = 30,
    ABANDONED_SLOT_MS = 10000, /* until then, an open slot that is not ours may be a person's reshard */
    OBSTACLE_IS_NEWS_MS = 5000,
};

static struct shard *shard_of_slot(const struct topology *topology, int slot)
{
    EACH_SHARD (shard, topology)
        if (shard->owner && slots_contain(shard->owner->slots, slot))
            return shard;
    return NULL;
}

/* After a failover a marker names the old primary, or a ghost. */
static struct shard *shard_of_id(const struct topology *topology, const char *id)
{
    const struct node *node = topology_node(topology, id);
    const struct record_identity *identity = record_find_identity(topology->record, id);
    return node ? node->shard : identity ? topology_shard(topology, identity->shard) : NULL;
}

static bool is_planned(const struct plan *plan, int slot)
{
    for (size_t i = 0; i < plan->move_count; i++)
        if (slot >= plan->moves[i].first && slot <= plan->moves[i].last)
            return true;
    return false;
}

/* Not its slots: a node ignores gossip about those that it is importing. */
static bool knows_as_primary(const struct topology *topology, const struct node *viewer,
                             const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    return seen && !(seen->flags & PEER_REPLICA);
}

static bool can_exchange_keys(const struct topology *topology, const struct shard *from,
                              const struct shard *to)
{
    return from && to && !from->busy && !to->busy && shard_is_serving(from) && shard_is_serving(to) &&
           knows_as_primary(topology, from->head, to->head) &&
           knows_as_primary(topology, to->head, from->head);
}

/* Finishes the slots that are open on `node` between one pair of shards, and closes those that are done. */
static void finish_open_slots(struct plan *plan, struct node *node)
{
    const struct topology *topology = plan->topology;
    struct shard *from = NULL, *to = NULL;
    struct slots unfinished = {0}, finished = {0};
    bool awaits_gossip = false;
    for (size_t i = 0; i < node->report->open_slot_count; i++) {
        const struct open_slot *open = &node->report->open_slots[i];
        struct shard *source = shard_of_slot(topology, open->slot);
        struct shard *target = open->importing ? node->shard : shard_of_id(topology, open->peer_id);
        bool handed_on = !open->importing && source && !slots_contain(node->report->self->slots, open->slot);
        if (handed_on || (source && source == target && source == node->shard)) {
            slots_add(plan->arena, &finished, open->slot, open->slot);
        } else if (source && source == target) {
            /* It has not heard that the target took the slot. Without its marker it would take writes again.
             */
            awaits_gossip = true;
        } else if ((open->importing || source == node->shard) &&
                   (!from || (source == from && target == to)) &&
                   can_exchange_keys(topology, source, target)) {
            from = source;
            to = target;
            slots_add(plan->arena, &unfinished, open->slot, open->slot);
        }
    }
    int first = node->report->open_slots[0].slot;
    if (!is_planned(plan, first) &&
        !plan_has_lasted(plan, "open slot", arena_printf(plan->arena, "%s %d", node->id, first),
                         ABANDONED_SLOT_MS))
        return;
    if (finished.count) {
        /* The last step of our own moves is no news. */
        const char *message = is_planned(plan, first) ? NULL : plan_announce(plan, "on %s", node->name);
        plan_add(plan, (struct action){.kind = ACTION_CLOSE_SLOTS, .node = node, .slots = finished}, message);
    }
    if (from && to && !*topology->snapshot->move_failure) {
        from->busy = to->busy = true;
        plan_add(plan,
                 (struct action){.kind = ACTION_MOVE_KEYS,
                                 .node = from->head,
                                 .other = to->head,
                                 .slots = unfinished,
                                 .stale_slots =
                                     slots_subtract(plan->arena, unfinished,
                                                    to->head->sees[from->head - topology->nodes]->slots)},
                 plan_announce(plan, "from shard %d to shard %d", from->index, to->index));
    } else if (!finished.count && !awaits_gossip && !*topology->snapshot->move_failure) {
        plan_problem(plan, PROBLEM_MOVE_WAITING, node,
                     "Slot %d is half migrated on %s, and waits for the other shard's primary", first,
                     node->name);
    }
}

void rule_finish_slots(struct plan *plan)
{
    const char *failure = plan->topology->snapshot->move_failure;
    if (*failure)
        plan_problem(
            plan, PROBLEM_MOVE_FAILED, NULL,
            "Moving slots stopped, with no key lost, and is tried again: %s%s", failure,
            strstr(failure, "OOM")
                ? " Raise the target's maxmemory with CONFIG SET: it cannot restart while a slot is open"
                : "");
    EACH_SHARD (shard, plan->topology)
        if (shard_is_serving(shard) && !shard->busy && shard->head->report->open_slot_count)
            finish_open_slots(plan, shard->head);
}

static bool is_new(const struct topology *topology, const struct shard *shard)
{
    return !shard->owner && !shard->draining &&
           (int)shard->desired_count > topology->settings->replicas_per_shard;
}

/* Slots that are merely uneven are the user's business. Only adding or removing a shard starts a move. */
static bool is_resharding_asked(const struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (is_new(topology, shard) || (shard->owner && shard->draining))
            return true;
    return false;
}

static void update_moves(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    struct holding *holdings = ARENA_NEW(plan->arena, struct holding, topology->shard_count);
    size_t count = 0;
    bool asked = plan->move_count > 0 || is_resharding_asked(topology);
    EACH_SHARD (shard, topology) {
        if (!shard->owner && !is_new(topology, shard))
            continue;
        holdings[count++] = (struct holding){
            shard->index, shard->owner ? shard->owner->slots : (struct slots){0}, !shard->draining};
    }
    struct record_move *moves = NULL;
    plan->move_count = asked ? reshard_plan(plan->arena, holdings, count, &moves) : 0;
    plan->moves = moves;
}

static const char *obstacle_to_planning(const struct topology *topology)
{
    if (*topology->snapshot->desired->disagreement)
        return "the workloads to agree";
    if (topology->stopped)
        return "every workload to be running";
    for (size_t i = 0; i < topology->owner_count; i++)
        if (!topology->owners[i].node)
            return "every primary to be up";
    EACH_NODE (node, topology)
        if (!node->shard)
            return "every pod to have its shard";
    return topology->unowned.count ? "every slot to have an owner" : NULL;
}

static bool all_have_slot_jobs(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up && !node->report->has_slot_jobs)
            return false;
    return true;
}

static bool is_any_member_away(const struct topology *topology)
{
    for (size_t i = 0; i < topology->missing_count; i++)
        if (topology->missing[i].listed && !topology->missing[i].data_lost)
            return true;
    return false;
}

/* The source drops a key as soon as the target's primary has it, so a replica must be receiving it too. */
static const char *obstacle_to_moving(const struct plan *plan, const struct shard *from,
                                      const struct shard *to)
{
    bool has_copy = to->desired_count <= 1;
    for (size_t i = 0; i < to->member_count; i++)
        has_copy |= to->members[i]->streaming && !to->members[i]->leaving;
    if (!shard_is_serving(to))
        return "its primary";
    if (!has_copy)
        return "a replica of it to be in sync";
    /* Redis 7.0 lets a node that missed a move hand the slots back to their source, and their keys are
     * then deleted. */
    if (!all_have_slot_jobs(plan->topology) && is_any_member_away(plan->topology))
        return "every member to be up";
    if (!can_exchange_keys(plan->topology, from, to))
        return "both primaries to be up and to know each other";
    if (!from->head->report->state_ok || !to->head->report->state_ok)
        return "both primaries to report the cluster as ok";
    if (to->head->leaving || from->head->leaving || plan_asks_to_leave(plan, to->head))
        return "a leaving primary to be replaced";
    return NULL;
}

/* A target that runs out of memory refuses its own writes too, or evicts keys, so it is not tried. */
static bool fits(struct plan *plan, const struct shard *to)
{
    const struct report *target = to->head->report;
    double needed = (double)target->used_memory;
    for (size_t i = 0; i < plan->move_count; i++) {
        const struct record_move *move = &plan->moves[i];
        const struct shard *from = topology_shard(plan->topology, move->from);
        if (move->to == to->index && from && from->head && from->head->slots.count &&
            from->head->report->keys)
            needed += (double)from->head->report->used_memory * (move->last - move->first + 1) /
                      slots_size(from->head->slots);
    }
    return target->max_memory == 0 || needed <= (double)target->max_memory;
}

/* NULL unless the last job between the two failed. The source only knows that it lost the connection, so the
 * target's word comes first. */
static const char *failure_of_last_job(const struct node *source, const struct node *target)
{
    const struct slot_job *export = NULL, *import = target->report->job_count ? target->report->jobs : NULL;
    for (size_t i = 0; i < source->report->job_count && !export; i++)
        if (!source->report->jobs[i].importing && text_equal(source->report->jobs[i].target_id, target->id))
            export = &source->report->jobs[i];
    if (!export || export->state != JOB_FAILED)
        return NULL;
    return import && import->importing && import->state == JOB_FAILED ? import->message : export->message;
}

/* Returns whether it started anything. */
static bool start_moving(struct plan *plan, const struct shard *from, const struct shard *to,
                         struct slots slots)
{
    struct action move = {
        .kind = ACTION_MIGRATE_SLOTS, .node = from->head, .other = to->head, .slots = slots};
    const char *message = plan_announce(plan, "from shard %d to shard %d", from->index, to->index);
    if (all_have_slot_jobs(plan->topology)) {
        int interval_ms = failure_of_last_job(from->head, to->head) ? FAILED_JOB_AGAIN_MS : JOB_AGAIN_MS;
        if (!history_due(plan->history, from->head->report->run_id, to->head->report->run_id, interval_ms))
            return false;
    } else {
        move.kind = ACTION_MOVE_KEYS;
        move.slots = slots_tail(plan->arena, slots, SLOTS_PER_STEP);
    }
    plan_add(plan, move, message);
    return true;
}

/* One target at a time: it takes a new epoch with its slots, and two targets could take the same one. */
static void move_to(struct plan *plan, struct shard *to)
{
    const char *obstacle = NULL;
    bool started = false;
    EACH_SHARD (from, plan->topology) {
        struct slots slots = {0};
        for (size_t i = 0; i < plan->move_count; i++)
            if (plan->moves[i].from == from->index && plan->moves[i].to == to->index)
                slots_add(plan->arena, &slots, plan->moves[i].first, plan->moves[i].last);
        if (slots.count == 0 || (obstacle = obstacle_to_moving(plan, from, to)))
            continue;
        const char *failure = failure_of_last_job(from->head, to->head);
        if (failure)
            plan_problem(plan, PROBLEM_MOVE_FAILED, NULL,
                         "Moving slots from %s to %s stopped, with no key lost, and is tried again: %s",
                         from->head->name, to->head->name, failure);
        if (!fits(plan, to)) {
            plan_problem(
                plan, PROBLEM_MOVE_FAILED, to->head,
                "%s would run out of memory with the slots meant for shard %d, so they stay where they "
                "are, with no key lost. Raise its maxmemory, or scale back",
                to->head->name, to->index);
            return;
        }
        if (start_moving(plan, from, to, slots)) {
            from->busy = started = true;
            if (!all_have_slot_jobs(plan->topology))
                break;
        }
    }
    to->busy |= started;
    if (obstacle && !started) {
        plan_problem(plan, PROBLEM_MOVE_WAITING, NULL, "Slots for shard %d wait for %s", to->index, obstacle);
        plan_look_again(plan, history_lasting(plan->history, "move", obstacle) < 20000 ? 50 : 1000);
    }
}

void rule_move_slots(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (!topology->formed)
        return;
    const char *obstacle = obstacle_to_planning(topology);
    if (obstacle && (plan->move_count || (is_resharding_asked(topology) &&
                                          plan_has_lasted(plan, "cannot plan", "", OBSTACLE_IS_NEWS_MS))))
        plan_problem(plan, PROBLEM_MOVE_WAITING, NULL, "Moving slots waits for %s", obstacle);
    if (obstacle)
        return;
    /* The plan on record stays until all nodes, replicas too, have seen its last step. */
    if (topology_is_moving_slots(topology) || !topology->settled) {
        if (plan->move_count && !*topology->snapshot->move_failure) {
            plan_announce(plan, "under way");
            plan_look_again(plan, WATCH_JOB_MS);
        }
        return;
    }
    update_moves(plan);
    if (*topology->snapshot->move_failure || election_is_running(plan, JOB_AGAIN_MS))
        return;
    size_t before = plan->action_count;
    EACH_SHARD (to, topology)
        if (plan->move_count && plan->action_count == before)
            move_to(plan, to);
}
