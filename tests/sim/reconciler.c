/* One pass, in the order of server/reconcile/pass.c, with what can go wrong in between. */
#include <string.h>

#include "policy/planner/gate.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "tests/sim/oracle.h"

static void *copy_of(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

static void keep_slots(struct arena *arena, struct slots *slots)
{
    slots->ranges = copy_of(arena, slots->ranges, slots->count, sizeof *slots->ranges);
}

/* But for messages, every text in the record is one of the model's stable names, and needs no copy. */
void reconciler_save_record(struct world *world, const struct record *next)
{
    world->record_turn = !world->record_turn;
    struct arena *arena = &world->record_arenas[world->record_turn];
    arena_free(arena);
    struct record *record = copy_of(arena, next, 1, sizeof *next);
    record->workloads = copy_of(arena, next->workloads, next->workload_count, sizeof *next->workloads);
    record->members = copy_of(arena, next->members, next->member_count, sizeof *next->members);
    record->departures = copy_of(arena, next->departures, next->departure_count, sizeof *next->departures);
    record->identities = copy_of(arena, next->identities, next->identity_count, sizeof *next->identities);
    record->moves = copy_of(arena, next->moves, next->move_count, sizeof *next->moves);
    record->leaving = copy_of(arena, next->leaving, next->leaving_count, sizeof *next->leaving);
    record->holdings = copy_of(arena, next->holdings, next->holding_count, sizeof *next->holdings);
    record->operations = copy_of(arena, next->operations, next->operation_count, sizeof *next->operations);
    record->lost = copy_of(arena, next->lost, next->lost_count, sizeof *next->lost);
    record->tenures = copy_of(arena, next->tenures, next->tenure_count, sizeof *next->tenures);
    for (struct record_tenure *one = record->tenures; one != record->tenures + record->tenure_count; one++) {
        one->heir_detail = arena_strdup(arena, one->heir_detail);
        if (one->kept_until_ms && !world->has_persons_choice)
            world_violate(world, "%s is kept as a person's choice, and no person chose it", one->member);
    }
    for (size_t i = 0; i < record->holding_count; i++)
        keep_slots(arena, &record->holdings[i].slots);
    for (size_t i = 0; i < record->operation_count; i++)
        keep_slots(arena, &record->operations[i].incoming);
    for (size_t i = 0; i < record->lost_count; i++)
        record->lost[i].message = arena_strdup(arena, record->lost[i].message);
    struct streams *streams = &record->reign.streams, *strays = &record->reign.strays;
    streams->items = copy_of(arena, streams->items, streams->count, sizeof *streams->items);
    strays->items = copy_of(arena, strays->items, strays->count, sizeof *strays->items);
    struct record_repair *repair = &record->repair;
    repair->failure = arena_strdup(arena, repair->failure);
    repair->targets = copy_of(arena, repair->targets, repair->target_count, sizeof *repair->targets);
    for (size_t i = 0; i < repair->target_count; i++)
        repair->targets[i] = world_name('h', world_number(repair->targets[i]));
    world->record = record;
}

static bool happens(struct world *world, int percent)
{
    return world->unreliable && world_chance(world, percent);
}

/* Gossip makes the same exchange within seconds. */
static bool only_hastens_gossip(struct world *world, const struct action *action)
{
    const struct process *from =
        action->kind == ACTION_MEET ? world_process_with(world, world_number(action->node->id)) : NULL;
    if (!from)
        return false;
    const struct contact *to = &from->config.contacts[world_number(action->other->id)];
    return to->known && !to->no_address && to->address == world_number(action->other->pod->ip);
}

/* It may stop between any two writes, as if shardwarden had been killed. */
static void carry_out(struct world *world, const struct action *action)
{
    struct commands commands = commands_of(action);
    enum author author = only_hastens_gossip(world, action) ? BY_VALKEY : BY_US;
    bool succeeded = true;
    if (action->kind == ACTION_EVICT)
        kube_evict(world, world_number(action->node->pod->meta.uid));
    for (size_t i = 0; i < commands.count; i++) {
        const struct command *command = &commands.items[i];
        if (i && command->waits) {
            oracle_review(world, BY_US);
            if (!succeeded || happens(world, 15))
                return;
        }
        succeeded &= commands_apply(world, command);
    }
    oracle_review(world, author);
}

/* A primary that is back empty wipes its replica in 5 s, so only a storm loses failover after failover. */
static bool is_lost(struct world *world, bool urgent)
{
    bool lost =
        happens(world, 10) && !(urgent && world->lost_last_failover && world->weather != WEATHER_STORM);
    if (urgent)
        world->lost_last_failover = lost;
    return lost;
}

static void act(struct world *world, const struct plan *plan, bool urgent)
{
    const char *told = NULL;
    for (size_t i = 0; i < plan->action_count && !*world->violation; i++) {
        const struct action *action = &plan->actions[i];
        if (((action->rule->flags & RULE_URGENT) != 0) != urgent)
            continue;
        bool lost =
            is_lost(world, urgent) || gate_has_expired(plan->topology->snapshot, action, world->now_ms);
        if (action->message && (lost || action->message != told))
            world_tell(world, "%s%s", lost ? "(lost) " : "", action->message);
        told = action->message;
        if (!lost)
            carry_out(world, action);
    }
}

bool reconciler_post(struct world *world, const struct status_note *note)
{
    if (text_equal(note->kind, "doing") || history_lasting(&world->told, note->id, note->message))
        return false;
    world_tell(world, "  [%s] %s", note->id, note->message);
    return true;
}

static void relabel(struct world *world, const struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        struct sim_pod *pod = &world->pods[world_number(node->name)];
        if (node->shard && pod->uid == world_number(node->pod->meta.uid) && !pod->terminating) {
            pod->shard = node->shard->index;
            pod->node_index = node->node_index;
        }
    }
}

/* The survey of the model does not say where the volume of a Pending pod is. */
static void replace_if_told(struct world *world, const struct note *note)
{
    const char *command = strstr(note->shown.message, "`shardwarden replace ");
    struct span rest = span_of(command ? strchr(strchr(command, ' ') + 1, ' ') + 1 : "");
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++) {
        struct span name = rest;
        bool is_stuck = text_equal(note->shown.id, "MemberPending") && world->volumes &&
                        text_equal(note->about->name, world_pod_name(ordinal));
        if (is_stuck || span_is(span_cut(&name, '`'), world_pod_name(ordinal)))
            faults_follow_advice_to_replace(world, ordinal);
    }
}

static void post_events(struct world *world, const struct plan *plan)
{
    for (size_t i = 0; world->story && i < plan->topology->shard_count; i++) {
        const struct record_operation *now = &plan->topology->shards[i].operation;
        if (plan->topology->formed &&
            now->phase != record_operation_of(plan->arena, plan->topology->record, now->shard).phase)
            world_tell(world, "  shard %d: %s %s", now->shard, phase_name(now->phase),
                       slots_format(plan->arena, now->incoming));
    }
    history_advance(&world->told, world->now_ms);
    for (size_t i = 0; i < plan->note_count; i++) {
        const struct status_note *note = &plan->notes[i].shown;
        if (!reconciler_post(world, note))
            continue;
        if (text_equal(note->kind, "warning"))
            oracle_see_event(world, note->id, note->message);
        if (strstr(note->message, "did not come from this cluster"))
            faults_follow_advice_to_delete(world, world_number(plan->notes[i].about->name));
        if (strstr(note->message, "only a copy"))
            faults_follow_advice_to_replace(world, world_number(plan->notes[i].about->name));
        if (world->replaces_when_told && !text_equal(note->id, "Exposed"))
            replace_if_told(world, &plan->notes[i]);
        if (strstr(note->message, "FLUSHALL"))
            faults_follow_advice_to_flush(world, world_number(plan->notes[i].about->name));
    }
}

static void check_decisions(struct world *world, const struct plan *plan)
{
    for (size_t i = 0; i < plan->action_count; i++) {
        struct commands commands = commands_of(&plan->actions[i]);
        for (size_t j = 0; j < commands.count; j++)
            invariants_check_command(world, &commands.items[j]);
        if (plan->actions[i].kind == ACTION_EVICT && !plan->actions[i].node->report->replica)
            world_violate(world, "%s is evicted, and is no replica", plan->actions[i].node->name);
        if (*world->violation) {
            world_tell(world, "(it was for: %s)", span_of(plan->actions[i].message).at);
            return;
        }
    }
    EACH_NODE (node, plan->topology)
        if (node->release)
            invariants_check_release(world, world_number(node->name));
    if (plan->healthy)
        invariants_check_healthy(world);
}

static void pause_for(struct world *world, int pause_ms)
{
    world_tell(world, "FAULT: shardwarden pauses for %d ms before it acts", pause_ms);
    world->next_pause_ms = 0;
    world->reconciler_back_ms = world->now_ms + pause_ms;
    world->paused_ms = world->now_ms;
    schedule_wait(world, pause_ms);
    world->paused_ms = 0;
}

/* The world does not wait for us between observing and acting. */
static void dawdle(struct world *world, const struct plan *plan)
{
    if (plan->action_count && world->next_pause_ms)
        pause_for(world, world->next_pause_ms);
    if (!plan->action_count || !world->unreliable || world->weather != WEATHER_STORM)
        return;
    if (world_chance(world, 2))
        faults_interrupt(world);
    if (world_chance(world, plan->actions[0].rule->flags & RULE_URGENT ? 15 : 4))
        pause_for(world, TICK_MS * (world_chance(world, 60) ? 1 : world_random(world, 40)));
}

int reconciler_pass(struct world *world)
{
    struct arena arena = {0};
    glance_step(world);
    const struct plan *plan = planner_plan(&arena, observe_snapshot(world, &arena), &world->history);
    check_decisions(world, plan);
    if (world->now_ms % 10000 == 0)
        (void)status_describe(&arena, plan);
    world->healthy = plan->healthy;
    world->wants_survey = plan->wants_survey;
    world->is_reinstalling &= !plan->healthy;

    dawdle(world, plan);
    act(world, plan, true);
    if (!happens(world, 5)) {
        reconciler_save_record(world, record_update(&arena, plan));
        oracle_see_record(world, plan->topology->snapshot->steady_ms);
        post_events(world, plan);
        act(world, plan, false);
        if (world->follows_positions)
            relabel(world, plan);
    }
    int again_ms = plan->again_ms;
    arena_free(&arena);
    return again_ms;
}

void reconciler_restart(struct world *world)
{
    oracle_see_restart(world);
    reconciler_forget(world);
}

void reconciler_forget(struct world *world)
{
    history_free(&world->history);
    memset(world->last_words, 0, sizeof world->last_words);
    EACH_POD (pod, world) {
        pod->connected_run = pod->ended_run = 0;
        pod->is_claim_read = false;
    }
}
