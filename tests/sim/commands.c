/* What Valkey does with each action. Like the real one, it obeys some that destroy data. */
#include <string.h>

#include "tests/sim/world.h"

enum {
    BAN_MS = 60000
};

static void forget(struct world *world, struct config *config, int id)
{
    if (id == config->id || id == config->parent)
        return;
    config->contacts[id] = (struct contact){.banned_until_ms = world->now_ms + BAN_MS};
    for (int slot = 0; slot < SLOTS; slot++) {
        config->owners[slot] = config->owners[slot] == id ? 0 : config->owners[slot];
        config->migrating_to[slot] = config->migrating_to[slot] == id ? 0 : config->migrating_to[slot];
        config->importing_from[slot] = config->importing_from[slot] == id ? 0 : config->importing_from[slot];
    }
}

static void replicate(struct world *world, struct process *process, int id)
{
    const struct config *config = &process->config;
    bool is_bound = !config->parent && (gossip_slots_of(config, config->id) || data_key_count(process));
    if (is_bound || !config->contacts[id].known || config->contacts[id].parent || config->parent == id)
        return;
    gossip_follow(world, process, id);
    gossip_broadcast(world, process);
}

static void reset(struct world *world, struct process *process)
{
    if ((!process->config.parent && data_key_count(process)) || world->last_id == MAX_IDS - 1)
        return;
    memset(process->writes, 0, sizeof process->writes);
    process->config = (struct config){.id = ++world->last_id};
    process->linked_run = process->half_open_to = 0;
    process->stream = ++world->last_number;
}

static void add_slots(struct process *process, const struct action *action)
{
    struct config *config = &process->config;
    if (action->epoch && config->epoch == 0)
        config->epoch = config->current_epoch = action->epoch;
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots_contain(action->stale_slots, slot))
            config->owners[slot] = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots_contain(action->slots, slot) && config->owners[slot])
            return;
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots_contain(action->slots, slot))
            config->owners[slot] = config->id;
    if (action->kind == ACTION_SEIZE_SLOTS)
        gossip_bump_epoch(process);
}

/* May stop after any of its steps, as if shardwarden had been killed. */
static void move_keys(struct world *world, struct process *source, struct process *target, int slot)
{
    int steps = world->unreliable && world_chance(world, 40) ? 1 + world_random(world, 3) : 4;
    if (target->config.parent || target->config.owners[slot] == target->config.id)
        return;
    target->config.importing_from[slot] = source->config.id;
    if (steps < 2 || source->config.owners[slot] != source->config.id)
        return;
    source->config.migrating_to[slot] = target->config.id;
    if (steps < 3)
        return;
    target->writes[slot] += source->writes[slot];
    source->writes[slot] = 0;
    data_copy_to_replicas(world, target);
    data_copy_to_replicas(world, source);
    if (steps < 4)
        return;
    target->config.importing_from[slot] = 0;
    target->config.owners[slot] = target->config.id;
    gossip_bump_epoch(target);
    gossip_broadcast(world, target);
}

static void apply_to_slot(struct world *world, const struct action *action, struct process *process,
                          struct process *other, int slot)
{
    if (action->kind == ACTION_CLOSE_SLOTS) {
        process->config.migrating_to[slot] = process->config.importing_from[slot] = 0;
    } else if (action->kind == ACTION_MOVE_KEYS) {
        move_keys(world, process, other, slot);
    } else {
        process->job_slots |= 1U << slot;
        process->job_target = other->config.id;
    }
}

void commands_apply(struct world *world, const struct action *action)
{
    struct process *process = world_process_at(world, world_number(action->node->pod->ip));
    struct process *other =
        action->other ? world_process_at(world, world_number(action->other->pod->ip)) : process;
    switch (action->kind) {
    case ACTION_MEET:
        gossip_meet(world, process, other->address);
        break;
    case ACTION_FORGET:
        forget(world, &process->config, world_number(action->id));
        break;
    case ACTION_REPLICATE:
        replicate(world, process, world_number((action->other ? action->other : action->node)->id));
        break;
    case ACTION_FAILOVER:
    case ACTION_FAILOVER_FORCE:
        if ((process->linked_run || action->kind == ACTION_FAILOVER_FORCE) &&
            gossip_can_win_votes(world, process)) {
            struct process *old =
                action->kind == ACTION_FAILOVER ? world_process_with(world, process->config.parent) : NULL;
            gossip_promote(world, process);
            /* The old primary pauses its clients until it hears the result. */
            if (old)
                gossip_meet(world, process, old->address);
        }
        break;
    case ACTION_FAILOVER_TAKEOVER:
        if (process->config.parent)
            gossip_promote(world, process);
        break;
    case ACTION_RESET:
        reset(world, process);
        break;
    case ACTION_RAISE_EPOCH:
        gossip_bump_epoch(process);
        break;
    case ACTION_ADD_SLOTS:
    case ACTION_SEIZE_SLOTS:
        add_slots(process, action);
        break;
    case ACTION_MIGRATE_SLOTS:
    case ACTION_MOVE_KEYS:
    case ACTION_CLOSE_SLOTS:
        for (int slot = 0; slot < SLOTS; slot++)
            if (slots_contain(action->slots, slot))
                apply_to_slot(world, action, process, other, slot);
        break;
    case ACTION_STOP_REPLICA_MIGRATION:
        process->keeps_replicas = true;
        break;
    case ACTION_SET_ZONE:
    case ACTION_SET_PRIMARY_AUTH:
        break;
    }
}
