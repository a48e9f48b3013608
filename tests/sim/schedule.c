/* One schedule: form a cluster, let faults happen, stop them, and see it converge. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "policy/planner/gate.h"
#include "tests/sim/oracle.h"

enum {
    LONGEST_STEP_MS = 2 * TICK_MS,
    PATIENCE_MS = 400000
};

static void tick(struct world *world, bool is_last)
{
    world->now_ms += TICK_MS;
    if (is_last) {
        kube_step(world);
        oracle_review(world, BY_FAULT);
        gossip_step(world);
    }
    replication_step(world);
    migration_step(world);
    oracle_review(world, BY_VALKEY);
    if (world->now_ms >= world->reconciler_back_ms)
        glance_step(world);
    clients_step(world);
}

void schedule_wait(struct world *world, int duration_ms)
{
    for (int left_ms = duration_ms; left_ms > 0; left_ms -= TICK_MS)
        tick(world, (left_ms - TICK_MS) % LONGEST_STEP_MS == 0);
    oracle_review(world, BY_VALKEY);
}

void schedule_step(struct world *world)
{
    world->healthy = false;
    int again_ms = world->now_ms >= world->reconciler_back_ms ? reconciler_pass(world) : LONGEST_STEP_MS;
    schedule_wait(world, again_ms <= TICK_MS ? TICK_MS : LONGEST_STEP_MS);
}

void schedule_run_for(struct world *world, int duration_ms)
{
    for (int64_t end_ms = world->now_ms + duration_ms; world->now_ms < end_ms && !*world->violation;)
        schedule_step(world);
}

static void tell_state(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (!process->run || !world->story)
            continue;
        char owners[SLOTS * 4 + 1];
        for (int slot = 0; slot < SLOTS; slot++)
            (void)snprintf(&owners[slot * 3], 4, "%3d", process->config.owners[slot] % MAX_IDS);
        world_tell(world, "  %s is i%d at a%d: epoch %d, follows i%d, %s, %d keys, owners%s",
                   world_pod_name(process->ordinal), process->config.id, process->address,
                   process->config.epoch, process->config.parent, process->linked_run ? "linked" : "no link",
                   copy_key_count(&process->data), owners);
    }
}

void schedule_settle(struct world *world)
{
    int64_t deadline_ms = world->now_ms + PATIENCE_MS;
    do
        schedule_step(world);
    while (!*world->violation && !invariants_is_converged(world) && world->now_ms < deadline_ms);
    if (!invariants_is_converged(world))
        world_violate(world, "the cluster does not converge");
}

static void choose_shape(struct world *world)
{
    static const int shard_counts[] = {1, 2, 3, 3, 3, 4};
    static const enum weather weathers[] = {WEATHER_STORM,   WEATHER_STORM,  WEATHER_STORM,
                                            WEATHER_SHOWERS, WEATHER_SQUALL, WEATHER_PLANNED};
    world->weather = weathers[world_random(world, COUNT_OF(weathers))];
    world->volumes = world_chance(world, 50);
    world->aof = world_chance(world, world->volumes ? 85 : 30);
    world->atomic_moves = world_chance(world, 60);
    world->members_per_shard = world_chance(world, 85) ? 2 : 3;
    int shards = shard_counts[world_random(world, COUNT_OF(shard_counts) - (world->members_per_shard == 3))];
    world->replicas = world->most_replicas = shards * world->members_per_shard;
    world->host_count = 3 + world_random(world, MAX_HOSTS - 2);
}

static struct world *new_world(const struct model *model, uint64_t seed, struct buf *story)
{
    struct world *world = memory_alloc(sizeof *world);
    world->model = model;
    world->processes_end = world->processes;
    world->random = seed * 0x2545f4914f6cdd1dU;
    world->story = story;
    world->oracle = model == &cluster_model ? oracle_new() : NULL;
    world->now_ms = TICK_MS;
    for (int i = 0; i < MAX_PODS; i++)
        world->disks[i].host = -1;
    return world;
}

struct world *schedule_new(uint64_t seed, struct buf *story)
{
    return new_world(&cluster_model, seed, story);
}

void schedule_free(struct world *world)
{
    history_free(&world->history);
    history_free(&world->told);
    arena_free(&world->record_arenas[0]);
    arena_free(&world->record_arenas[1]);
    free(world->oracle);
    free(world->plain);
    free(world);
}

static void crash_during_a_move(struct world *world)
{
    schedule_run_for(world, 5000);
    oracle_see_scaling(world);
    schedule_run_for(world, LONGEST_STEP_MS);
    faults_scale(world, world->replicas + (world_chance(world, 50) ? 1 : -1) * world->members_per_shard);
    for (int steps = 0; steps < 40 && !world->record->move_count; steps++)
        schedule_step(world);
    if (world_chance(world, 50))
        faults_hinder_replica(world);
    schedule_run_for(world, TICK_MS * world_random(world, 12));
    schedule_wait(world, TICK_MS * world_random(world, 2));
    faults_inject(world);
    schedule_run_for(world, TICK_MS * world_random(world, 20));
}

static void play_at_random(struct world *world)
{
    world_tell(world, "%d shards of %d on %d nodes, %s volumes, %s AOF, %s moves, weather %d",
               world->replicas / world->members_per_shard, world->members_per_shard, world->host_count,
               world->volumes ? "with" : "without", world->aof ? "with" : "without",
               world->atomic_moves ? "atomic" : "key-by-key", world->weather);
    world->unreliable = world->weather != WEATHER_STORM && world_chance(world, 50);
    /* One storm in ten breaks while the cluster is still forming. */
    if (world->weather != WEATHER_STORM || world_chance(world, 90))
        schedule_settle(world);

    world->unreliable = true;
    if (world->weather == WEATHER_SQUALL) {
        crash_during_a_move(world);
        return;
    }
    if (world->weather != WEATHER_SHOWERS && world_chance(world, 15)) {
        schedule_run_for(world, LONGEST_STEP_MS);
        placement_await_repair(world);
        schedule_run_for(world, TICK_MS * world_random(world, 12));
    }
    for (int count = 1 + world_random(world, 5); count > 0 && !*world->violation; count--) {
        /* A repair leaves a shard with one copy for a while, as a drain does. A crash then is a second fault.
         */
        while (world->weather == WEATHER_SHOWERS && world->record->repair.started_ms && !*world->violation)
            schedule_settle(world);
        faults_inject(world);
        if (world->weather == WEATHER_SHOWERS)
            schedule_settle(world);
        for (int steps = world_random(world, world_chance(world, 80) ? 8 : 40);
             steps > 0 && !*world->violation; steps--)
            schedule_step(world);
    }
}

static void conclude(struct world *world, bool was_random)
{
    if (!*world->violation) {
        faults_lift(world);
        schedule_settle(world);
    }
    if (!*world->violation && was_random && world_chance(world, 10))
        placement_judge(world);
    if (!*world->violation)
        oracle_judge(world);
    tell_state(world);
}

static void see_fault(struct world *world)
{
    oracle_review(world, BY_FAULT);
}

const struct model cluster_model = {
    .mode = MODE_CLUSTER,
    .prepare = choose_shape,
    .at_random = play_at_random,
    .conclude = conclude,
    .scenarios = scenarios,
    .scenario_count = &scenario_count,
    .invariants = ~(1U << INVARIANT_VOTE_FIRST),
    .start = lifecycle_start,
    .stop = lifecycle_stop,
    .describe = observe_cluster_node,
    .see_hang = oracle_see_hang,
    .see_fault = see_fault,
};

bool schedule_run(const struct model *model, script *play, uint64_t seed, struct buf *story,
                  struct error *violation)
{
    struct world *world = new_world(model, seed, story);
    model->prepare(world);
    play(world);
    model->conclude(world, play == model->at_random);
    bool passed = !*world->violation || error_set(violation, "%s", world->violation);
    schedule_free(world);
    return passed;
}
