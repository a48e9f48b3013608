/* Clients write all the time, on both sides of a partition, to whoever claims the slot. */
#include "tests/sim/oracle.h"

enum {
    WRITABLE_AFTER_MS = 2000,
    WRITES_PERCENT = 80 /* of the ticks */
};

static bool claims(const struct process *process, int slot)
{
    return process->run && !process->foreign && process->config.owners[slot] == process->config.id;
}

struct process *clients_primary_of(struct world *world, int slot)
{
    struct process *best = NULL;
    EACH_PROCESS (process, world)
        if (claims(process, slot) && (!best || process->config.epoch > best->config.epoch))
            best = process;
    return best;
}

static unsigned unowned_in(const struct config *config)
{
    unsigned slots = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        slots |= (unsigned)!config->owners[slot] << slot;
    return slots;
}

static bool is_in_minority(const struct world *world, const struct config *config)
{
    uint64_t primaries = 0, heard = 0;
    unsigned own = gossip_slots_of(config, config->id);
    /* One that has met no other primary never calls the cluster up. */
    if (own != (1U << SLOTS) - 1 && (own | unowned_in(config)) == (1U << SLOTS) - 1)
        return true;
    for (int slot = 0; slot < SLOTS; slot++) {
        int owner = config->owners[slot];
        primaries |= (uint64_t)(owner != 0) << owner;
        if (owner == config->id || world->now_ms - config->contacts[owner].heard_ms <= NODE_TIMEOUT_MS)
            heard |= (uint64_t)1 << owner;
    }
    return __builtin_popcountll(primaries & heard) <= __builtin_popcountll(primaries) / 2;
}

bool clients_are_served_by(const struct world *world, const struct process *process)
{
    return !process->frozen && world->now_ms >= process->loading_until_ms &&
           world->now_ms - process->started_ms >= WRITABLE_AFTER_MS &&
           !is_in_minority(world, &process->config);
}

/* A new key in a slot that is migrating is made on the target. */
static void write_to(struct world *world, struct process *primary, int slot)
{
    if (primary->config.migrating_to[slot]) {
        primary = world_process_with(world, primary->config.migrating_to[slot]);
        if (!primary || !clients_are_served_by(world, primary) ||
            !(primary->config.importing_from[slot] || claims(primary, slot)))
            return;
    }
    uint64_t key = oracle_see_write(world, primary, slot);
    if (!key)
        return;
    primary->data.keys.in[slot] |= key;
    primary->data.offset++;
    replication_send(world, primary);
}

void clients_step(struct world *world)
{
    if (!world->record || !world->record->formed || !world_chance(world, WRITES_PERCENT))
        return;
    int slot = world_random(world, SLOTS);
    EACH_PROCESS (process, world)
        if (claims(process, slot) && clients_are_served_by(world, process))
            write_to(world, process, slot);
}
