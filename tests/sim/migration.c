/* Keys on their way to another primary: by an atomic job, which takes several ticks, or by MIGRATE. */
#include "tests/sim/oracle.h"

/* Keys arrive faster than a replica can apply them. */
static void send_in_bulk(struct world *world, struct process *target)
{
    EACH_PROCESS (replica, world)
        if (replica->run && replica->linked_run == target->run && world->unreliable &&
            world_chance(world, 40))
            replica->wire_due_ms = world->now_ms + TICK_MS * (1 + world_random(world, 3));
    target->data.offset++;
    replication_send(world, target);
}

void migration_send_keys(struct world *world, struct process *source, struct process *target, int slot,
                         uint64_t keys)
{
    if (!keys)
        return;
    oracle_see_import(world, target, slot, keys);
    target->data.keys.in[slot] |= keys;
    source->data.keys.in[slot] &= ~keys;
    source->data.offset++;
    send_in_bulk(world, target);
    replication_send(world, source);
}

static void copy_slots(struct world *world, const struct process *source, struct process *target)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (source->job_slots >> slot & 1)
            target->data.keys.in[slot] = source->data.keys.in[slot];
    send_in_bulk(world, target);
}

static void hand_over(struct world *world, struct process *source, struct process *target)
{
    world_tell(world, "%s has imported slots %#x from %s", world_pod_name(target->ordinal), source->job_slots,
               world_pod_name(source->ordinal));
    target->data.unfinished &= ~source->job_slots;
    copy_slots(world, source, target);
    for (int slot = 0; slot < SLOTS; slot++) {
        if (source->job_slots >> slot & 1) {
            target->config.owners[slot] = target->config.id;
            oracle_see_import(world, target, slot, target->data.keys.in[slot]);
        }
    }
    source->job_slots = 0;
    if (source->config.current_epoch > target->config.current_epoch)
        target->config.current_epoch = source->config.current_epoch;
    gossip_bump_epoch(target);
    gossip_meet(world, source, target->address);
    gossip_broadcast(world, target);
}

static void run_job(struct world *world, struct process *source)
{
    struct process *target = world_process_of(world, source->job_target);
    if (!target || target->config.parent ||
        world->hosts[source->host].cut != world->hosts[target->host].cut ||
        source->job_slots & ~gossip_slots_of(&source->config, source->config.id)) {
        source->job_slots = 0;
        return;
    }
    if (source->frozen || target->frozen)
        return;
    if (source->job_slots & ~target->data.unfinished) {
        target->data.unfinished |= source->job_slots;
        copy_slots(world, source, target);
    }
    if (world_chance(world, 60))
        hand_over(world, source, target);
}

static void drop_abandoned_imports(struct world *world, struct process *target)
{
    unsigned abandoned = target->data.unfinished;
    EACH_PROCESS (source, world)
        if (source->run && source->job_target == target->run)
            abandoned &= ~source->job_slots;
    copy_drop_slots(&target->data, abandoned);
    replication_send(world, target);
}

void migration_step(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (process->run && process->job_slots)
            run_job(world, process);
        if (process->run && process->data.unfinished && !process->config.parent && !process->frozen)
            drop_abandoned_imports(world, process);
    }
}
