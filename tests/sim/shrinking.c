#include "tests/sim/shrinking.h"

#include "tests/sim/oracle.h"

enum {
    PATIENCE_MS = 600000
};

static void begin(struct world *world, enum weather weather, int shards, int members_per_shard)
{
    world->weather = weather;
    world->follows_positions = true;
    world->starts_in_order = world_chance(world, 50);
    if (world->host_count < members_per_shard)
        world->host_count = members_per_shard;
    form_with(world, shards, members_per_shard);
    world->unreliable = true;
}

/* One `helm upgrade`. The template's revision is its value, so that a rollback returns to an old one. */
static void reshape(struct world *world, int shards, int members_per_shard)
{
    world_tell(world, "the cluster is to have %d shards of %d", shards, members_per_shard);
    oracle_see_scaling(world);
    world->revision += members_per_shard - world->members_per_shard;
    world->members_per_shard = members_per_shard;
    world->replicas = world->most_replicas = shards * members_per_shard;
}

/* After a handover each replica dials again, and goes on where it was. */
static int count_copies(struct world *world, const struct process *primary)
{
    int copies = 1;
    EACH_PROCESS (replica, world)
        copies += replica->run && replica != primary && replica->config.parent &&
                  !world->pods[replica->ordinal].terminating &&
                  (replica->stream == primary->stream || replica->stream == primary->previous_stream);
    return copies;
}

static void check_copies(struct world *world)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct process *primary = clients_primary_of(world, slot);
        if (!primary || count_copies(world, primary) < (world->members_per_shard > 1 ? 2 : 1))
            world_violate(world, "slot %d has no synced copy", slot);
    }
}

static void check_apart(struct world *world, int pods)
{
    for (const struct sim_pod *pod = world->pods; pod != world->pods + pods; pod++)
        for (const struct sim_pod *other = world->pods; other != pod; other++)
            if (pod->uid && other->uid && pod->host >= 0 && pod->host == other->host &&
                pod->shard == other->shard)
                world_violate(world, "two members of shard %d share a node", pod->shard);
}

/* `apart` is how many of the first pods may share no node with a shard-mate meanwhile. */
static void watch_to_the_end(struct world *world, int apart)
{
    int64_t deadline_ms = world->now_ms + PATIENCE_MS;
    do {
        if (world_chance(world, 1))
            reconciler_restart(world);
        schedule_step(world);
        check_copies(world);
        check_apart(world, apart);
    } while (!*world->violation && !invariants_is_converged(world) && world->now_ms < deadline_ms);
    if (!invariants_is_converged(world))
        world_violate(world, "the shrink does not end");
}

/* A bit for each slot that has another primary than the one before it. */
static int shard_layout(struct world *world)
{
    int borders = 0;
    for (int slot = 1; slot < SLOTS; slot++)
        borders |= (clients_primary_of(world, slot) != clients_primary_of(world, slot - 1)) << slot;
    return borders;
}

static void shrink(struct world *world, int shards, int members_per_shard)
{
    bool keeps_shards = shards == world->replicas / world->members_per_shard;
    int layout = shard_layout(world);
    reshape(world, shards, members_per_shard);
    watch_to_the_end(world, MAX_PODS);
    if (keeps_shards && shard_layout(world) != layout)
        world_violate(world, "slots move, though the shards are the same");
}

void replicas_are_lowered(struct world *world)
{
    int shards = 2 + world_random(world, 2), members = 3 + world_random(world, 2);
    begin(world, WEATHER_PLANNED, shards, members);
    shrink(world, shards, 1 + world_random(world, members - 1));
}

void replicas_and_shards_are_lowered_together(struct world *world)
{
    begin(world, WEATHER_PLANNED, 3 + world_random(world, 2), 3);
    shrink(world, 2, 2);
}

void shard_is_removed_after_replicas_were_lowered(struct world *world)
{
    begin(world, WEATHER_PLANNED, 3, 3);
    shrink(world, 3, 2);
    world->replaces_when_told = world->host_count > 3;
    reshape(world, 2, 2);
    watch_to_the_end(world, 0);
    check_apart(world, world->replicas);
}

void lower_replicas_are_rolled_back(struct world *world)
{
    begin(world, WEATHER_PLANNED, 3, 3);
    /* With more nodes, two volumes that come back may have no shard left that is free of their nodes. */
    world->replaces_when_told = world->host_count > 3;
    reshape(world, 3, 2);
    schedule_run_for(world, TICK_MS * world_random(world, 400));
    reshape(world, 3, 3);
}

/* A member that went early lists one that moved later with the slots of the shard that it moved from. */
void old_volume_missed_that_a_primary_changed_shards(struct world *world)
{
    world->volumes = world->aof = true;
    world->atomic_moves = false;
    world->host_count = 3;
    begin(world, WEATHER_PLANNED, 3, 3);
    shrink(world, 3, 2);
    schedule_run_for(world, 70000);
    reshape(world, 3, 3);
}

void member_crashes_while_replicas_are_lowered(struct world *world)
{
    begin(world, WEATHER_SHOWERS, 3, 3);
    reshape(world, 3, 2);
    schedule_run_for(world, TICK_MS * world_random(world, 200));
    /* One of the faults is a person who attaches a replica to a shard that is on its node. */
    world->replaces_when_told = true;
    faults_inject(world);
}

void drain_meets_a_lowering_of_replicas(struct world *world)
{
    begin(world, WEATHER_PLANNED, 3, 3);
    reshape(world, 3, 2);
    schedule_run_for(world, TICK_MS * world_random(world, 200));
    faults_toggle_drain(world);
    faults_hinder_replica(world);
    schedule_run_for(world, TICK_MS * world_random(world, 200));
}
