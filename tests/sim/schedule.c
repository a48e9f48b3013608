/* One schedule: form a cluster, let faults happen, stop them, and see it converge. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "tests/sim/world.h"

enum {
    SHORTEST_STEP_MS = 500,
    LONGEST_STEP_MS = 1000,
    PATIENCE_MS = 400000
};

static void *copy_of(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

/* Every text in the record is one of the model's stable names, so a shallow copy will do. */
static void save_record(struct world *world, const struct record *next)
{
    world->record_turn = !world->record_turn;
    struct arena *arena = &world->record_arenas[world->record_turn];
    arena_free(arena);
    struct record *record = copy_of(arena, next, 1, sizeof *next);
    record->members = copy_of(arena, next->members, next->member_count, sizeof *next->members);
    record->identities = copy_of(arena, next->identities, next->identity_count, sizeof *next->identities);
    record->moves = copy_of(arena, next->moves, next->move_count, sizeof *next->moves);
    record->leaving = copy_of(arena, next->leaving, next->leaving_count, sizeof *next->leaving);
    world->record = record;
}

static void act(struct world *world, const struct plan *plan, bool urgent)
{
    const char *told = NULL;
    for (size_t i = 0; i < plan->action_count && !*world->violation; i++) {
        const struct action *action = &plan->actions[i];
        if (((action->rule->flags & RULE_URGENT) != 0) != urgent)
            continue;
        bool lost = world->unreliable && world_chance(world, 10);
        if (action->message && (lost || action->message != told))
            world_tell(world, "%s%s", lost ? "(lost) " : "", action->message);
        told = action->message;
        if (!lost)
            commands_apply(world, action);
    }
}

static void tell_problems(struct world *world, const struct plan *plan, struct history *told)
{
    history_advance(told, world->now_ms);
    for (size_t i = 0; i < plan->note_count; i++) {
        const struct status_note *note = &plan->notes[i].shown;
        if (!text_equal(note->kind, "doing") && history_lasting(told, note->id, note->message) == 0)
            world_tell(world, "  [%s] %s", note->id, note->message);
    }
}

static int reconcile(struct world *world, struct history *told)
{
    struct arena arena = {0};
    const struct plan *plan = plan_make(&arena, observe_snapshot(world, &arena), &world->history);
    for (size_t i = 0; i < plan->action_count; i++)
        invariants_check_action(world, &plan->actions[i]);
    EACH_NODE (node, plan->topology)
        if (node->release)
            invariants_check_release(world, node);
    if (world->story)
        tell_problems(world, plan, told);
    if (world->now_ms % 10000 == 0)
        (void)status_describe(&arena, plan);

    act(world, plan, true);
    if (!(world->unreliable && world_chance(world, 5))) {
        save_record(world, record_update(&arena, plan));
        act(world, plan, false);
    }
    world->healthy = plan->healthy;
    int again_ms = plan->again_ms;
    arena_free(&arena);
    return again_ms;
}

static void step(struct world *world, struct history *told)
{
    world->healthy = false;
    int again_ms = world->now_ms >= world->reconciler_back_ms ? reconcile(world, told) : LONGEST_STEP_MS;
    world->now_ms += again_ms <= SHORTEST_STEP_MS ? SHORTEST_STEP_MS : LONGEST_STEP_MS;
    kube_step(world);
    gossip_step(world);
    data_step(world);
}

static void tell_state(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (!process->run)
            continue;
        char owners[SLOTS * 4 + 1];
        for (int slot = 0; slot < SLOTS; slot++)
            (void)snprintf(&owners[slot * 3], 4, "%3d", process->config.owners[slot] % MAX_IDS);
        world_tell(world, "  %s is i%d at a%d: epoch %d, follows i%d, %s, %d keys, owners%s",
                   world_pod_name(process->ordinal), process->config.id, process->address,
                   process->config.epoch, process->config.parent, process->linked_run ? "linked" : "no link",
                   data_key_count(process), owners);
    }
}

static void converge(struct world *world, struct history *told)
{
    int64_t deadline_ms = world->now_ms + PATIENCE_MS;
    do
        step(world, told);
    while (!*world->violation && !invariants_is_converged(world) && world->now_ms < deadline_ms);
    if (!*world->violation && !invariants_is_converged(world))
        world_violate(world, "the cluster does not converge");
    else if (!*world->violation && world->weather != WEATHER_STORM)
        invariants_check_no_loss(world);
}

static void set_up(struct world *world)
{
    static const int shard_counts[] = {1, 2, 3, 3, 3, 4};
    world->now_ms = SHORTEST_STEP_MS;
    world->weather = world_chance(world, 60)   ? WEATHER_STORM
                     : world_chance(world, 50) ? WEATHER_SHOWERS
                                               : WEATHER_PLANNED;
    world->volumes = world_chance(world, 50);
    world->atomic_moves = world_chance(world, 60);
    world->members_per_shard = world_chance(world, 85) ? 2 : 3;
    int shards = shard_counts[world_random(world, COUNT_OF(shard_counts) - (world->members_per_shard == 3))];
    world->replicas = world->most_replicas = shards * world->members_per_shard;
    world->host_count = 3 + world_random(world, MAX_HOSTS - 2);
    for (int i = 0; i < MAX_PODS; i++)
        world->disks[i].host = -1;
    world_tell(world, "%d shards of %d on %d nodes, %s volumes, %s moves, weather %d", shards,
               world->members_per_shard, world->host_count, world->volumes ? "with" : "without",
               world->atomic_moves ? "atomic" : "key-by-key", world->weather);
}

void schedule_settle(struct world *world)
{
    converge(world, NULL);
}

void schedule_free(struct world *world)
{
    history_free(&world->history);
    arena_free(&world->record_arenas[0]);
    arena_free(&world->record_arenas[1]);
    free(world);
}

bool schedule_run(uint64_t seed, struct buf *story, struct error *violation)
{
    struct world *world = memory_alloc(sizeof *world);
    struct history told = {0};
    world->random = seed * 0x2545f4914f6cdd1dU;
    world->story = story;
    set_up(world);
    world->unreliable = world_chance(world, 50);
    /* One storm in ten breaks while the cluster is still forming. */
    if (world->weather != WEATHER_STORM || world_chance(world, 90))
        converge(world, &told);

    world->unreliable = true;
    for (int count = 1 + world_random(world, 5); count > 0 && !*world->violation; count--) {
        faults_inject(world);
        if (world->weather == WEATHER_SHOWERS)
            converge(world, &told);
        for (int steps = world_random(world, world_chance(world, 80) ? 8 : 40);
             steps > 0 && !*world->violation; steps--)
            step(world, &told);
    }
    if (!*world->violation) {
        faults_lift(world);
        converge(world, &told);
    }
    tell_state(world);
    bool passed = !*world->violation || error_set(violation, "%s", world->violation);
    history_free(&told);
    schedule_free(world);
    return passed;
}
