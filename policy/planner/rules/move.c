/* Carries out the steps of moves. Everything resumes from the record and from live state. */
#include <inttypes.h>
#include <string.h>

#include "policy/planner/rules.h"
#include "policy/planner/stale_view.h"
#include "policy/planner/step.h"

static void wait_for(struct plan *plan, const struct shard *shard, const char *obstacle)
{
    plan_problem(plan, PROBLEM_MOVE_WAITING, NULL, "Slots for shard %d wait, as %s", shard->index, obstacle);
    plan_watch(plan, "move", obstacle, LOOK_CLOSELY_MS);
}

static const char *announce(struct plan *plan, const struct action *action)
{
    const struct shard *from = action->node->shard, *to = action->other->shard;
    const char *refusal = action->kind == ACTION_MOVE_KEYS
                              ? step_refusal_of_jobs(plan->topology, action->node, action->other)
                              : NULL;
    if (refusal)
        return plan_announce(
            plan, "from shard %d to shard %d, by the slower MIGRATE, as CLUSTER MIGRATESLOTS is refused: %s",
            from->index, to->index, refusal);
    return from == to ? plan_announce(plan, "from %s to %s in shard %d", action->node->name,
                                      action->other->name, to->index)
                      : plan_announce(plan, "from shard %d to shard %d", from->index, to->index);
}

static bool has_working_replica(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->linked && !shard->members[i]->stalled)
            return true;
    return false;
}

/* Until its end, an atomic import can be called off with no key lost. */
static void watch_job(struct plan *plan, const struct shard *shard, const struct step *step)
{
    announce(plan, &step->action);
    plan_look_again(plan, LOOK_AFTER_ACTION_MS);
    if (!step->obstacle || has_working_replica(shard) ||
        !plan_has_lasted(plan, "unprotected", step->action.node->id, STALL_IS_REAL_MS))
        return;
    wait_for(plan, shard, step->obstacle);
    gate_admit_paced(plan, (struct action){.kind = ACTION_CANCEL_MIGRATION, .node = step->action.node}, NULL,
                     COMMAND_AGAIN_MS);
}

/* A failover loses the markers, without which clients do not find the keys that were sent. */
static void keep_open(struct plan *plan, struct action action)
{
    action.kind = ACTION_OPEN_SLOTS;
    if (action.closed_on_source.count || action.closed_on_target.count)
        gate_admit_paced(plan, action, NULL, COMMAND_AGAIN_MS);
}

static bool sends_keys(const struct plan *plan)
{
    for (size_t i = 0; i < plan->action_count; i++)
        if (plan->actions[i].kind == ACTION_MOVE_KEYS || plan->actions[i].kind == ACTION_MIGRATE_SLOTS)
            return true;
    return false;
}

static void import(struct plan *plan, struct shard *shard)
{
    struct step step = step_of_import(plan, shard);
    const struct node *source = step.action.node;
    if (step.action.slots.count == 0 || shard->busy || sends_keys(plan))
        return;
    if (*plan->topology->snapshot->move_failure) {
        if (shard->operation.by_key && step.are_acquainted)
            keep_open(plan, step.action);
    } else if (source && shard->head && !shard->operation.by_key &&
               (node_runs_job(source) || node_runs_job(shard->head))) {
        watch_job(plan, shard, &step);
    } else if (step.obstacle) {
        wait_for(plan, shard, step.obstacle);
        if (shard->operation.by_key && step.are_acquainted)
            keep_open(plan, step.action);
    } else if (source && !source->shard->busy) {
        shard->busy = source->shard->busy = true;
        gate_admit(plan, step.action, announce(plan, &step.action));
    }
}

static void carry_on(struct plan *plan, struct shard *shard)
{
    if (shard->operation.phase != PHASE_COPYING) {
        import(plan, shard);
        return;
    }
    const char *obstacle = step_obstacle_to_ending(plan, shard);
    plan_watch(plan, "copying", shard->operation.target_run, LOOK_AFTER_ACTION_MS);
    if (obstacle && plan_has_lasted(plan, "copying", shard->operation.target_run, STALL_IS_REAL_MS))
        wait_for(plan, shard, obstacle);
}

static bool is_planned(const struct plan *plan, const struct shard *shard)
{
    for (size_t i = 0; i < plan->move_count; i++)
        if (plan->moves[i].to == shard->index)
            return true;
    return false;
}

static bool is_in_step(const struct shard *shard)
{
    return shard->operation.phase == PHASE_IMPORTING || shard->operation.phase == PHASE_COPYING;
}

/* Redis 7.0 takes the keys that it starts with in another's slot for an import. Within a shard, no step takes
 * up one that leads away from the head. */
static bool imports_from_its_head(const struct topology *topology, const struct node *node, int slot)
{
    const struct node *head = node->shard->head;
    return shard_is_serving(node->shard) && slots_contain(head->slots, slot) &&
           head->report->open_slot_count == 0 && !step_importer_of(topology, slot);
}

/* Without its marker, a source that has not heard that the target took a slot would take writes again. */
static bool is_finished(const struct topology *topology, const struct node *node,
                        const struct open_slot *open)
{
    const struct owner *owner = topology_owner_of(topology, open->slot);
    if (!owner || open->importing)
        return owner && (owner->node == node || imports_from_its_head(topology, node, open->slot));
    if (!slots_contain(node->report->self->slots, open->slot))
        return true;
    if (owner->node != node || step_importer_of(topology, open->slot))
        return false;
    const struct shard *target = step_target_of(topology, node, open);
    if (target && (target->head || target->owner))
        return target->head == node;
    return !target ||
           (target->draining && shard_has_lost_its_data(topology, target) && shard_is_empty(target));
}

static void close_finished_slots(struct plan *plan, const struct node *node)
{
    struct action close = {.kind = ACTION_CLOSE_SLOTS, .node = node};
    for (size_t i = 0; i < node->report->open_slot_count; i++) {
        const struct open_slot *open = &node->report->open_slots[i];
        if (is_finished(plan->topology, node, open))
            slots_add(plan->arena, &close.slots, open->slot, open->slot);
    }
    int first = node->report->open_slots[0].slot;
    /* The end of our own steps is no news. */
    bool is_ours = plan->move_count || node->shard->rival || step_importer_of(plan->topology, first);
    bool is_due =
        is_ours || plan_has_lasted(plan, "open slot", arena_printf(plan->arena, "%s %d", node->id, first),
                                   AWAIT_RESHARD_MS);
    if (is_due && close.slots.count)
        gate_admit(plan, close, is_ours ? NULL : plan_announce(plan, "on %s", node->name));
}

static void explain_big_key(struct plan *plan)
{
    const struct snapshot *snapshot = plan->topology->snapshot;
    plan_problem(plan, PROBLEM_KEY_TOO_BIG, NULL, "Moving slots waits for you, with no key lost: %s. %s",
                 snapshot->big_key,
                 snapshot->big_key_lacks_room
                     ? "Sending it takes up to three times that in free memory. Split or UNLINK the key; or "
                       "scale back, raise the containers' memory limit, and scale again"
                     : "Sending it would freeze two primaries for longer than the node timeout. Split or "
                       "UNLINK the key; or accept the freeze, and "
                       "raise cluster-node-timeout on every member with CONFIG SET, to a second for each 32 "
                       "MiB. Above 512 MiB, first raise "
                       "proto-max-bulk-len and client-query-buffer-limit past its size");
}

/* That closes its slots, and it then refuses SETSLOT. */
static bool is_about_to_follow(const struct plan *plan, const struct node *node)
{
    for (size_t i = 0; i < plan->action_count; i++)
        if (plan->actions[i].kind == ACTION_REPLICATE && plan->actions[i].node == node)
            return true;
    return false;
}

void rule_finish_slots(struct plan *plan)
{
    const char *failure = plan->topology->snapshot->move_failure;
    if (!text_is_empty(plan->topology->snapshot->big_key))
        explain_big_key(plan);
    else if (*failure)
        plan_problem(
            plan, PROBLEM_MOVE_FAILED, NULL,
            "Moving slots stopped, with no key lost, and is tried again: %s%s", failure,
            strstr(failure, "OOM")
                ? " Raise the target's maxmemory with CONFIG SET: it cannot restart while a slot is open"
                : "");
    EACH_NODE (node, plan->topology)
        if (node->up && node->shard && !node->shard->busy && !node->report->replica &&
            node->report->open_slot_count && !is_about_to_follow(plan, node))
            close_finished_slots(plan, node);
    EACH_SHARD (shard, plan->topology)
        if (is_in_step(shard) && !is_planned(plan, shard))
            carry_on(plan, shard);
}

void rule_reunite(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (shard->operation.phase == PHASE_REUNITING) {
            import(plan, shard);
        } else if (shard->rival && shard->rival->node && shard->operation.phase == PHASE_IDLE) {
            const char *obstacle = step_of_rival(plan, shard).obstacle;
            plan_announce(plan, "shard %d%s%s", shard->index, obstacle ? ", though " : "",
                          span_of(obstacle).at);
        }
    }
}

static void explain_shortage(struct plan *plan, const struct shard *to, struct shortage shortage)
{
    plan_problem(
        plan, PROBLEM_MOVE_FAILED, shortage.member,
        "%s would run out of memory with the slots meant for shard %d, so they stay where they are, with no "
        "key lost. "
        "It needs about %" PRId64 " MiB. %s",
        shortage.member->name, to->index, shortage.needed_bytes >> 20,
        shortage.of_container
            ? "Scale back, as a rollout may be held until they have moved; raise the container's memory "
              "limit; and scale again"
            : "Raise maxmemory on each member of that shard with CONFIG SET, as a "
              "rollout may be held until they have moved, and then in Valkey's configuration; or scale back");
}

/* Says why an idle shard takes no step. Returns whether there was anything to say. */
static bool explain_rest(struct plan *plan, const struct shard *to)
{
    struct step step = step_of_move(plan, to);
    const struct node *source = step.action.node, *target = step.action.other;
    const char *failure = source && target ? step_failure_of_last_job(source, target) : NULL;
    if (failure && target)
        plan_problem(plan, PROBLEM_MOVE_FAILED, NULL,
                     "Moving slots from %s to %s stopped, with no key lost, and is tried again: %s",
                     source->name, target->name, failure);
    if (step.shortage.member)
        explain_shortage(plan, to, step.shortage);
    else if (step.obstacle)
        wait_for(plan, to, step.obstacle);
    return failure || step.shortage.member || step.obstacle;
}

static void give_sources_an_epoch(struct plan *plan)
{
    if (!plan->topology->settled || topology_is_in_step(plan->topology) ||
        stale_view_lingers(plan->topology, plan->history))
        return;
    for (size_t i = 0; i < plan->move_count; i++) {
        const struct shard *from = topology_shard(plan->topology, plan->moves[i].from);
        if (from && !from->busy && shard_is_serving(from) && step_wants_epoch_for(plan, from->head)) {
            gate_admit_paced(plan, (struct action){.kind = ACTION_RAISE_EPOCH, .node = from->head}, NULL,
                             COMMAND_AGAIN_MS);
            return;
        }
    }
}

void rule_move_slots(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const char *obstacle = topology->formed ? step_obstacle_to_planning(topology) : NULL;
    if (obstacle && (plan->move_count || (step_is_resharding_asked(topology) &&
                                          plan_has_lasted(plan, "cannot plan", "", OBSTACLE_IS_NEWS_MS))))
        plan_problem(plan, PROBLEM_MOVE_WAITING, NULL, "Moving slots waits for %s", obstacle);
    bool is_explained = obstacle || *topology->snapshot->move_failure;
    EACH_SHARD (shard, topology) {
        if (is_in_step(shard) && is_planned(plan, shard))
            carry_on(plan, shard);
        is_explained |= is_in_step(shard);
    }
    if (is_explained || plan->move_count == 0)
        return;
    give_sources_an_epoch(plan);
    EACH_SHARD (shard, topology)
        is_explained |= explain_rest(plan, shard);
    if (!is_explained) {
        plan_announce(plan, "under way");
        plan_watch(plan, "between steps", "", LOOK_AFTER_ACTION_MS);
    }
}
