/* One pass, in the order of server/reconcile/pass.c, with what can go wrong in between. */
#include "policy/planner/gate.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "tests/sim/replication_mode/plain.h"

enum {
    AFTER_FAILURE_MS = 500
};

static bool mishap(struct world *world, int percent)
{
    bool happens = world->unreliable && world_chance(world, percent);
    if (happens)
        world->plain->hindered_ms = world->now_ms;
    return happens;
}

/* It may stop between any two writes, as if shardwarden had been killed. */
static void carry_out(struct world *world, const struct action *action)
{
    struct commands commands = commands_of(action);
    bool succeeded = true;
    if (action->kind == ACTION_EVICT)
        kube_evict(world, world_number(action->node->pod->meta.uid));
    for (size_t i = 0; i < commands.count; i++) {
        const struct command *command = &commands.items[i];
        if (i && command->waits && (!succeeded || mishap(world, 10)))
            return;
        succeeded &= plain_apply(world, command);
    }
}

/* A home that is back empty wipes its replicas in 5 s, so only a storm loses fence after fence. */
static bool is_lost(struct world *world, bool urgent)
{
    bool lost = !(urgent && world->lost_last_failover && world->weather != WEATHER_STORM) && mishap(world, 8);
    if (urgent)
        world->lost_last_failover = lost;
    return lost;
}

static void act(struct world *world, const struct plan *plan, bool urgent)
{
    for (size_t i = 0; i < plan->action_count && !*world->violation; i++) {
        const struct action *action = &plan->actions[i];
        if (((action->rule->flags & RULE_URGENT) != 0) != urgent)
            continue;
        bool lost =
            is_lost(world, urgent) || gate_has_expired(plan->topology->snapshot, action, world->now_ms);
        if (action->message ? lost || action->kind != ACTION_SET_PING_PERIOD : lost)
            world_tell(world, "%s%s", lost ? "(lost) " : "",
                       action->message ? action->message : action->rule->id);
        if (!lost)
            carry_out(world, action);
    }
}

static void post_events(struct world *world, const struct plan *plan)
{
    history_advance(&world->told, world->now_ms);
    for (size_t i = 0; i < plan->note_count; i++) {
        const struct status_note *note = &plan->notes[i].shown;
        if (!reconciler_post(world, note))
            continue;
        if (text_equal(note->id, "DataLost"))
            judge_see_loss_event(world);
        world->plain->warned_of_rivals |= text_equal(note->id, "TwoPrimaries");
    }
}

static void tell_copies(struct world *world, const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->heir)
            world_tell(world, "  (we take %s's %d keys to be of %s, at %d%s%s%s%s%s%s)", node->name,
                       (int)node->report->keys, node->copy.recency ? node->copy.stream : "no known stream",
                       (int)node->copy.position, node->copy.is_primarys ? ", the primary's" : "",
                       node->copy.is_live ? ", live" : "", node->copy.is_behind ? ", behind" : "",
                       node->current ? ", current" : "", node->copy.is_in_doubt ? ", in doubt" : "",
                       node->copy.is_resynced ? ", synced since" : "");
}

static void tell_record(struct world *world, const struct plan *plan, const struct record *next)
{
    const struct record *before = plan->topology->record;
    enum phase phase = record_operation_of(plan->arena, next, 0).phase;
    if (next->vote.term != before->vote.term)
        tell_copies(world, plan->topology);
    if (phase != record_operation_of(plan->arena, before, 0).phase || next->vote.term != before->vote.term ||
        next->reign.term != before->reign.term)
        world_tell(world, "  record: %s, the vote is %s's (%s), the reign %s's (%s)", phase_name(phase),
                   span_of(next->vote.member).at, span_of(next->vote.run_id).at,
                   span_of(next->reign.member).at, span_of(next->reign.run_id).at);
}

/* Some schedules take the slow way through the text, to show that it has all that the planner needs. */
static void save_record(struct world *world, const struct record *next)
{
    if (!world->plain->parses_record) {
        reconciler_save_record(world, next);
        return;
    }
    struct buf text = BUF_INIT(RECORD_MAX_BYTES);
    record_encode(&text, next);
    world->record_turn = !world->record_turn;
    struct arena *arena = &world->record_arenas[world->record_turn];
    arena_free(arena);
    world->record = record_parse(arena, span_of(buf_text(&text)));
    buf_free(&text);
}

static void route(struct world *world, const char *pod_uid)
{
    struct plain *plain = world->plain;
    if (!pod_uid || plain->routed_uid == world_number(pod_uid) || mishap(world, 5))
        return;
    world_tell(world, "  the Service selects %s", *pod_uid ? pod_uid : "no pod");
    /* Clients move from the chart's Service to ours with a new connection. */
    for (int host = 0; !plain->has_service && host < world->host_count; host++)
        plain->clients[host] = (struct plain_client){0};
    plain->has_service = true;
    plain->routed_uid = plain->selected_uid = world_number(pod_uid);
}

void plain_lose_touch(struct world *world, int duration_ms)
{
    if (duration_ms >= LEASE_SHOWS_MS && world->now_ms + duration_ms > world->in_touch_since_ms)
        world->in_touch_since_ms = world->now_ms + duration_ms;
}

static void pause_for(struct world *world, int pause_ms)
{
    world_tell(world, "FAULT: shardwarden pauses for %d ms before it acts", pause_ms);
    world->next_pause_ms = 0;
    world->reconciler_back_ms = world->now_ms + pause_ms;
    plain_lose_touch(world, pause_ms);
    plain_wait(world, pause_ms);
}

/* The world does not wait for us between observing and acting. */
static void dawdle(struct world *world, const struct plan *plan)
{
    if (plan->action_count && world->next_pause_ms)
        pause_for(world, world->next_pause_ms);
    bool decides = plan->action_count || plan->vote.term != plan->topology->record->vote.term;
    if (!decides || !world->unreliable ||
        (world->weather != WEATHER_STORM && world->weather != WEATHER_PLANNED))
        return;
    if (world->weather == WEATHER_STORM && world_chance(world, 3))
        plain_interrupt(world);
    if (!world->plain->is_deleting && world_chance(world, 5))
        pause_for(world, PLAIN_TICK_MS * (1 + world_random(world, world_chance(world, 70) ? 4 : 100)));
}

/* The pass that asks for a claim does not have the answer yet. */
static const char **read_claims(struct world *world, struct arena *arena,
                                const struct cluster_objects *objects)
{
    const char **uids = ARENA_NEW(arena, const char *, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++) {
        int ordinal = world_number(objects->pods[i]->meta.name);
        struct sim_pod *pod = &world->pods[ordinal];
        const char *uid = world_name('k', 1 + ordinal + MAX_PODS * world->deleted_claims[ordinal]);
        uids[i] = !world->volumes ? "" : pod->is_claim_read ? uid : NULL;
        pod->is_claim_read |= pod->host >= 0 && world->now_ms >= world->api_back_ms;
    }
    return uids;
}

static struct snapshot *observe(struct world *world, struct arena *arena)
{
    const struct plain *plain = world->plain;
    struct snapshot *snapshot = observe_snapshot(world, arena);
    snapshot->claim_uids = read_claims(world, arena, snapshot->objects);
    snapshot->pause = (struct pause_receipt){world_name('r', plain->receipt_run), plain->receipt_paused};
    snapshot->routed_pod_uid = plain->routed_uid < 0 ? NULL : world_name('u', plain->routed_uid);
    return snapshot;
}

/* Watch events, connections that break, and a primary that leaves a glance unanswered. */
static uint64_t digest_of_watches(struct world *world)
{
    uint64_t digest = 2 * (uint64_t)(world->replicas + MAX_PODS * world->revision) +
                      world_is_reachable(world, judge_chosen(world));
    for (const struct sim_pod *pod = world->pods; pod != world->pods + world->most_replicas; pod++)
        digest = digest * 1000003 + (uint64_t)(pod->uid + 3 * pod->terminating + 5 * pod->reported.running +
                                               7 * pod->reported.container + 11 * pod->reported.address +
                                               13 * pod->ended_run + pod->leave_request.made_ms);
    return digest;
}

bool plain_is_pass_due(struct world *world)
{
    return world->now_ms >= world->reconciler_back_ms &&
           (world->now_ms >= world->plain->next_pass_ms || digest_of_watches(world) != world->plain->watched);
}

void plain_pass(struct world *world)
{
    struct plain *plain = world->plain;
    struct arena arena = {0};
    plain->watched = digest_of_watches(world);
    plain->planned_ms = world->now_ms;
    glance_step(world);
    const struct plan *plan = planner_plan(&arena, observe(world, &arena), &world->history);
    const struct keys seen = plain->oracle.seen;
    checks_plan(world, plan);
    if (world_chance(world, 2))
        (void)status_describe(&arena, plan);
    world->healthy = plan->healthy;
    world->wants_survey = plan->wants_survey;

    dawdle(world, plan);
    act(world, plan, true);
    bool is_recorded = world->now_ms >= world->api_back_ms && !mishap(world, 5);
    if (is_recorded) {
        const struct record *next = record_update(&arena, plan);
        if (world->story)
            tell_record(world, plan, next);
        save_record(world, next);
        judge_see_record(world, &seen);
        post_events(world, plan);
        route(world, plan->writer_pod_uid);
        act(world, plan, false);
    }
    int again_ms = plan->again_ms <= LOOK_AFTER_ACTION_MS ? LOOK_AFTER_ACTION_MS
                   : plan->again_ms < PLAIN_TICK_MS       ? PLAIN_TICK_MS
                                                          : plan->again_ms;
    plain->next_pass_ms =
        world->now_ms + (!is_recorded && again_ms > AFTER_FAILURE_MS ? AFTER_FAILURE_MS : again_ms);
    arena_free(&arena);
}

void plain_restart_reconciler(struct world *world, int away_ms)
{
    struct plain *plain = world->plain;
    world_tell(world, "FAULT: shardwarden restarts, for %d ms", away_ms);
    reconciler_forget(world);
    judge_see_restart(world);
    world->reconciler_back_ms = world->now_ms + away_ms;
    plain->next_pass_ms = plain->receipt_run = 0;
    plain->routed_uid = -1;
}
