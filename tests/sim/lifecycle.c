/* What a process in cluster mode reads from its disk, and leaves there. */
#include "tests/sim/oracle.h"

/* A primary claims a free slot that it has keys in. Those in another's slot Valkey deletes, and Redis 7.0
 * takes for an import. */
static void reconcile_keys_with_slots(const struct world *world, struct process *process)
{
    struct config *config = &process->config;
    for (int slot = 0; slot < SLOTS && !config->parent; slot++) {
        if (!process->data.keys.in[slot] || config->owners[slot] == config->id ||
            config->importing_from[slot])
            continue;
        if (!config->owners[slot])
            config->owners[slot] = config->id;
        else if (world->atomic_moves)
            process->data.keys.in[slot] = 0;
        else
            config->importing_from[slot] = config->owners[slot];
    }
}

void lifecycle_start(struct world *world, struct process *process)
{
    const struct disk *disk = &world->disks[process->ordinal];
    process->config = disk->config.id ? disk->config : (struct config){.id = ++world->last_id};
    process->data.keys = disk->keys;
    reconcile_keys_with_slots(world, process);
    for (int id = 1; id <= world->last_id; id++) {
        process->config.contacts[id].heard_ms = world->now_ms;
        process->config.contacts[id].banned_until_ms = 0;
    }
    process->primary_address = process->config.contacts[process->config.parent].address;
    process->link_lost_ms = -1;
    kube_load(world, process);
    world_tell(world, "%s starts as i%d at a%d on h%d", world_pod_name(process->ordinal), process->config.id,
               process->address, process->host + 1);
    gossip_greet(world, process);
}

/* Every stop counts as a crash. */
void lifecycle_stop(struct world *world, struct process *process, struct disk *disk, bool is_clean)
{
    (void)is_clean;
    if (disk) {
        disk->config = process->config;
        copy_drop_slots(&process->data, process->data.unfinished);
        disk->keys = world->aof ? process->data.keys : (struct keys){0};
    }
    oracle_see_crash(world, process);
    replication_lose_primary(world, process);
}
