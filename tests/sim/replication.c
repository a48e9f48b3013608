/* Links between replicas and primaries, and how far each replica's copy has come. */
#include "tests/sim/world.h"

int copy_key_count(const struct copy *copy)
{
    int count = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        count += copy->unfinished >> slot & 1 ? 0 : __builtin_popcountll(copy->keys.in[slot]);
    return count;
}

void copy_drop_slots(struct copy *copy, unsigned slots)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!(slots >> slot & 1))
            continue;
        copy->offset += copy->keys.in[slot] || copy->unfinished >> slot & 1;
        copy->keys.in[slot] = 0;
    }
    copy->unfinished &= ~slots;
}

static bool receives_from(const struct world *world, const struct process *replica,
                          const struct process *primary)
{
    return primary && replica->run && replica->linked_run == primary->run && !replica->stalled &&
           world_can_talk(world, replica, primary);
}

/* A replica that is still busy with what it has reads no more, so the rest stays in the primary's memory. */
void replication_send(struct world *world, struct process *primary)
{
    EACH_PROCESS (replica, world)
        if (receives_from(world, replica, primary) && replica->wire_due_ms <= world->now_ms)
            replica->wire = primary->data;
}

bool replication_catch_up(struct world *world, struct process *replica)
{
    const struct process *primary = world_process_of(world, replica->linked_run);
    if (!receives_from(world, replica, primary))
        return false;
    replica->data = replica->wire = primary->data;
    return true;
}

/* A replica sees its link close only after it has applied all that came before. */
void replication_lose_primary(struct world *world, const struct process *primary)
{
    EACH_PROCESS (replica, world) {
        if (!replica->run || replica->linked_run != primary->run)
            continue;
        replica->data = replica->wire;
        replica->linked_run = 0;
        replica->half_open_to = world->hosts[primary->host].off ? primary->address : 0;
        replica->link_lost_ms = world->now_ms;
    }
}

/* It ends with the timeout, with a new address for the primary, or when a retransmission meets a reset. */
static bool stays_half_open(struct world *world, struct process *replica)
{
    if (!replica->half_open_to)
        return false;
    if (replica->half_open_to == replica->primary_address &&
        world->now_ms - replica->link_lost_ms < REPL_TIMEOUT_MS &&
        !(world_process_at(world, replica->primary_address) && world_chance(world, 10)))
        return true;
    replica->half_open_to = 0;
    replica->link_lost_ms = world->now_ms;
    return false;
}

static void apply_stream(struct world *world, struct process *replica, const struct process *source)
{
    if (world->now_ms < replica->wire_due_ms)
        return;
    replica->data = replica->wire;
    if (replica->stalled)
        return;
    replica->wire = source->data;
    replica->wire_due_ms = world->now_ms + replica->lag_ms;
    if (!replica->lag_ms)
        replica->data = replica->wire;
}

static bool can_resume(const struct process *replica, const struct process *source)
{
    return replica->stream == source->stream ||
           (replica->stream == source->previous_stream && replica->data.offset <= source->previous_offset);
}

static void link_to(struct world *world, struct process *replica, const struct process *source)
{
    if (!can_resume(replica, source)) {
        if (!replica->sync_since_ms)
            replica->sync_since_ms = world->now_ms;
        if (world->now_ms - replica->sync_since_ms < FULL_SYNC_DELAY_MS || replica->stalled)
            return;
        world_tell(world, "%s loads the data of %s", world_pod_name(replica->ordinal),
                   world_pod_name(source->ordinal));
        replica->data = source->data;
        replica->previous_stream = 0;
    } else if (replica->stream != source->stream) {
        replica->previous_stream = replica->stream;
        replica->previous_offset = replica->data.offset;
    }
    replica->linked_run = source->run;
    replica->linked_ms = world->now_ms;
    replica->stream = source->stream;
    replica->wire = replica->data;
    replica->wire_due_ms = replica->sync_since_ms = 0;
    replica->has_synced = true;
    replica->is_deposed = false;
}

/* A replica syncs from whoever has its primary's address. Only a password keeps other clusters out. */
static void replicate(struct world *world, struct process *replica)
{
    struct process *source = world_process_at(world, replica->primary_address);
    bool usable = world_can_talk(world, replica, source) && !source->foreign && !source->config.parent &&
                  world->now_ms >= source->loading_until_ms;
    if (replica->linked_run && (!usable || replica->linked_run != source->run)) {
        replica->data = replica->wire;
        replica->linked_run = 0;
        replica->link_lost_ms = world->now_ms;
    }
    if (!usable) {
        replica->sync_since_ms = 0;
        return;
    }
    if (!replica->linked_run)
        link_to(world, replica, source);
    if (replica->linked_run)
        apply_stream(world, replica, source);
}

void replication_step(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (!process->run || process->frozen)
            continue;
        process->ran_ms = world->now_ms;
        if (process->config.parent && world->now_ms >= process->loading_until_ms &&
            !stays_half_open(world, process))
            replicate(world, process);
    }
}
