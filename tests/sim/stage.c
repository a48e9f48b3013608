#include "tests/sim/stage.h"

#include "tests/sim/oracle.h"

void form_with(struct world *world, int shards, int members_per_shard)
{
    world->members_per_shard = members_per_shard;
    world->replicas = world->most_replicas = shards * members_per_shard;
    schedule_settle(world);
    schedule_run_for(world, 10000);
}

void form(struct world *world, int shards)
{
    form_with(world, shards, 2);
    world->unreliable = true;
}

void form_on_volumes(struct world *world, int shards)
{
    world->volumes = world->aof = true;
    form(world, shards);
}

void give_file(struct world *world, int ordinal, unsigned slots)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots >> slot & 1)
            world->disks[ordinal].keys.in[slot] |= oracle_see_backup(world, slot);
}

struct process *other_replica_of(struct world *world, const struct process *primary,
                                 const struct process *replica)
{
    EACH_PROCESS (other, world)
        if (primary && other->run && other != replica && other->linked_run == primary->run)
            return other;
    return NULL;
}

struct process *replica_of(struct world *world, const struct process *primary)
{
    return other_replica_of(world, primary, NULL);
}

struct process *first_target(struct world *world, int shards,
                             void (*on_import)(struct world *, struct process *))
{
    const struct process *before[SLOTS];
    for (int slot = 0; slot < SLOTS; slot++)
        before[slot] = clients_primary_of(world, slot);
    oracle_see_scaling(world);
    schedule_run_for(world, 1000);
    faults_scale(world, world->members_per_shard * shards);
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

struct process *first_target_by_key(struct world *world, const struct process *source)
{
    struct process *target = NULL;
    faults_scale(world, 2 * world->members_per_shard);
    world->unreliable = true;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !target; ticks++) {
        reconciler_pass(world);
        target = world_process_with(world, source->config.migrating_to[SLOTS - 1]);
        schedule_wait(world, TICK_MS);
    }
    world->unreliable = false;
    return target;
}

struct process *calm_before_storm(struct world *world, int shards, int members_per_shard, bool persistent)
{
    world->weather = WEATHER_STORM;
    world->volumes = world->aof = persistent;
    form_with(world, shards, members_per_shard);
    return clients_primary_of(world, 0);
}

void cut_off(struct world *world, int host)
{
    world_tell(world, "FAULT: h%d is cut off", host + 1);
    world->hosts[host].cut = true;
}

void force_delete(struct world *world, int ordinal)
{
    kube_remove_pod(world, &world->pods[ordinal]);
    oracle_review(world, BY_FAULT);
}

void keep_down(struct world *world, struct process *process, int duration_ms)
{
    faults_kill(world, process);
    world->pods[process->ordinal].restart_ms = world->now_ms + duration_ms;
}

void lose_with_volume(struct world *world, struct process *process)
{
    int ordinal = process->ordinal;
    faults_kill(world, process);
    world->disks[ordinal] = (struct disk){.host = -1};
    force_delete(world, ordinal);
}

void start_unwatched(struct world *world, int ordinal)
{
    for (int ticks = 0; ticks < PATIENCE_TICKS && !world_process_in(world, &world->pods[ordinal]); ticks++)
        schedule_wait(world, TICK_MS);
}
