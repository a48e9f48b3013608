/* Schedules with a name. Each is a fault that was once mishandled, and is played with many seeds. */
#include "base/memory.h"
#include "tests/sim/oracle.h"

enum {
    PATIENCE_TICKS = 200
};

static void form(struct world *world, int shards)
{
    world->members_per_shard = 2;
    world->replicas = world->most_replicas = 2 * shards;
    schedule_settle(world);
    schedule_run_for(world, 10000);
    world->unreliable = true;
}

static void form_on_volumes(struct world *world, int shards)
{
    world->volumes = world->aof = true;
    form(world, shards);
}

static struct process *replica_of(struct world *world, const struct process *primary)
{
    EACH_PROCESS (replica, world)
        if (primary && replica->run && replica->linked_run == primary->run)
            return replica;
    return NULL;
}

/* Scales, and returns at the first moment that a slot has another primary: that one. */
static struct process *first_target(struct world *world, int shards,
                                    void (*on_import)(struct world *, struct process *))
{
    const struct process *before[SLOTS];
    for (int slot = 0; slot < SLOTS; slot++)
        before[slot] = clients_primary_of(world, slot);
    oracle_see_scaling(world);
    schedule_run_for(world, 1000);
    faults_scale(world, 2 * shards);
    for (int ticks = 0; ticks < PATIENCE_TICKS && !*world->violation; ticks++) {
        reconciler_pass(world);
        EACH_PROCESS (source, world) {
            if (source->run && source->job_slots && on_import) {
                on_import(world, world_process_of(world, source->job_target));
                on_import = NULL;
            }
        }
        schedule_wait(world, TICK_MS);
        for (int slot = 0; slot < SLOTS; slot++)
            if (clients_primary_of(world, slot) != before[slot])
                return clients_primary_of(world, slot);
    }
    return NULL;
}

static void primary_of_a_frozen_replica_is_killed(struct world *world)
{
    world->weather = WEATHER_STORM;
    form_on_volumes(world, 3);
    world->unreliable = false;
    struct process *primary = clients_primary_of(world, 0), *replica = replica_of(world, primary);
    faults_freeze(world, replica);
    schedule_run_for(world, 5000);
    faults_kill(world, primary);
    faults_freeze(world, replica);
}

static void freeze_replica_of(struct world *world, struct process *target)
{
    faults_freeze(world, replica_of(world, target));
}

static void target_with_a_frozen_replica_is_killed(struct world *world)
{
    world->weather = WEATHER_SQUALL;
    world->atomic_moves = true;
    form_on_volumes(world, 4);
    faults_kill(world, first_target(world, 3, freeze_replica_of));
}

static void target_is_killed_as_it_gains_its_first_slots(struct world *world)
{
    world->weather = WEATHER_SQUALL;
    world->volumes = true;
    form(world, 3);
    faults_kill(world, first_target(world, 4, NULL));
}

static void chart_is_installed_again_on_its_volumes(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    form_on_volumes(world, 3);
    faults_reinstall(world);
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

const struct scenario scenarios[] = {
    SCENARIO(primary_of_a_frozen_replica_is_killed),
    SCENARIO(target_with_a_frozen_replica_is_killed),
    SCENARIO(target_is_killed_as_it_gains_its_first_slots),
    SCENARIO(chart_is_installed_again_on_its_volumes),
};

const size_t scenario_count = COUNT_OF(scenarios);
