/* Keys: replication, slot jobs, and a client that writes to every slot now and then. */
#include <string.h>

#include "tests/sim/world.h"

enum {
    WRITABLE_AFTER_MS = 2000
};

int data_key_count(const struct process *process)
{
    int keys = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        keys += process->writes[slot];
    return keys;
}

void data_copy_to_replicas(struct world *world, const struct process *primary)
{
    EACH_PROCESS (replica, world) {
        if (replica->run && replica->linked_run == primary->run && world_can_talk(world, replica, primary)) {
            memcpy(replica->writes, primary->writes, sizeof replica->writes);
            replica->offset = primary->offset;
        }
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

/* A replica syncs from whoever has its primary's address. Only a password keeps other clusters out. */
static void replicate(struct world *world, struct process *replica)
{
    struct process *source = world_process_at(world, replica->primary_address);
    bool usable = world_can_talk(world, replica, source) && !source->foreign && !source->config.parent &&
                  world->now_ms >= source->loading_until_ms;
    if (replica->linked_run && (!usable || replica->linked_run != source->run)) {
        replica->linked_run = 0;
        replica->link_lost_ms = world->now_ms;
    }
    if (!usable)
        replica->sync_since_ms = 0;
    /* One that hung catches up. */
    if (usable && replica->linked_run)
        data_copy_to_replicas(world, source);
    if (!usable || replica->linked_run)
        return;
    if (replica->stream != source->stream && replica->stream != source->previous_stream) {
        if (!replica->sync_since_ms)
            replica->sync_since_ms = world->now_ms;
        if (world->now_ms - replica->sync_since_ms < FULL_SYNC_DELAY_MS)
            return;
        world_tell(world, "%s loads the data of %s", world_pod_name(replica->ordinal),
                   world_pod_name(source->ordinal));
    }
    replica->linked_run = source->run;
    replica->stream = source->stream;
    replica->sync_since_ms = 0;
    replica->has_synced = true;
    replica->is_deposed = false;
    data_copy_to_replicas(world, source);
}

static void finish_job(struct world *world, struct process *source)
{
    struct process *target = world_process_with(world, source->job_target);
    unsigned slots = source->job_slots & gossip_slots_of(&source->config, source->config.id);
    source->job_slots = 0;
    if (!world_can_talk(world, source, target) || target->config.parent || !slots)
        return;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (slots >> slot & 1) {
            target->writes[slot] = source->writes[slot];
            target->config.owners[slot] = target->config.id;
        }
    }
    data_copy_to_replicas(world, target);
    if (source->config.current_epoch > target->config.current_epoch)
        target->config.current_epoch = source->config.current_epoch;
    gossip_bump_epoch(target);
    gossip_meet(world, source, target->address);
    gossip_broadcast(world, target);
}

struct process *data_serving(struct world *world, int slot)
{
    struct process *best = NULL;
    EACH_PROCESS (process, world)
        if (process->run && !process->foreign && process->config.owners[slot] == process->config.id &&
            (!best || process->config.epoch > best->config.epoch))
            best = process;
    return best;
}

/* A reboot leaves no proof until the primary is back, so an empty one may take writes before it is replaced.
 * Those never reach a replica, and nothing is promised for them. */
static bool is_back_empty(const struct world *world, const struct process *primary)
{
    for (int slot = 0; slot < SLOTS && world->hosts[primary->host].has_rebooted; slot++)
        if (primary->config.owners[slot] == primary->config.id &&
            primary->writes[slot] < world->acknowledged[slot])
            return true;
    return false;
}

static void write_to(struct world *world, int slot)
{
    struct process *primary = data_serving(world, slot);
    if (primary && primary->config.migrating_to[slot] && primary->writes[slot] == 0) {
        primary = world_process_with(world, primary->config.migrating_to[slot]);
        primary = primary && primary->config.importing_from[slot] ? primary : NULL;
    }
    if (!primary || !world_is_reachable(world, primary) || world->now_ms < primary->loading_until_ms ||
        world->now_ms - primary->started_ms < WRITABLE_AFTER_MS)
        return;
    world->acknowledged[slot] += !is_back_empty(world, primary);
    primary->writes[slot]++;
    primary->offset++;
    data_copy_to_replicas(world, primary);
}

void data_step(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (!process->run || process->frozen)
            continue;
        if (process->config.parent && world->now_ms >= process->loading_until_ms &&
            !stays_half_open(world, process))
            replicate(world, process);
        if (process->job_slots && world_chance(world, 60))
            finish_job(world, process);
    }
    for (int i = 0; i < 2 && world->record && world->record->formed; i++)
        write_to(world, world_random(world, SLOTS));
}
