/* What Valkey does with each command. Like the real one, it obeys some that destroy data. */
#include "tests/sim/oracle.h"

enum {
    BAN_MS = 60000
};

static bool forget(struct world *world, struct config *config, int id)
{
    if (id == config->id || id == config->parent)
        return false;
    config->contacts[id] = (struct contact){.banned_until_ms = world->now_ms + BAN_MS};
    for (int slot = 0; slot < SLOTS; slot++) {
        config->owners[slot] = config->owners[slot] == id ? 0 : config->owners[slot];
        config->migrating_to[slot] = config->migrating_to[slot] == id ? 0 : config->migrating_to[slot];
        config->importing_from[slot] = config->importing_from[slot] == id ? 0 : config->importing_from[slot];
    }
    return true;
}

static bool replicate(struct world *world, struct process *process, int id)
{
    const struct config *config = &process->config;
    bool is_bound =
        !config->parent && (gossip_slots_of(config, config->id) || copy_key_count(&process->data));
    if (is_bound || !config->contacts[id].known || config->contacts[id].parent || config->parent == id)
        return false;
    gossip_follow(world, process, id);
    gossip_broadcast(world, process);
    return true;
}

static bool reset(struct world *world, struct process *process)
{
    if ((!process->config.parent && copy_key_count(&process->data)) || world->last_id == MAX_IDS - 1)
        return false;
    process->data = (struct copy){.offset = process->data.offset};
    process->config = (struct config){.id = ++world->last_id};
    process->linked_run = process->half_open_to = process->previous_stream = 0;
    process->stream = ++world->last_number;
    return true;
}

/* The old primary pauses its clients until the replica has caught up, and until it hears the result. */
static bool hand_over(struct world *world, struct process *replica)
{
    const struct process *old = world_process_with(world, replica->config.parent);
    if (!old || old->run != replica->linked_run || !replication_catch_up(world, replica) ||
        !gossip_can_win_votes(world, replica))
        return false;
    gossip_promote(world, replica);
    gossip_broadcast(world, replica);
    gossip_meet(world, replica, old->address);
    return true;
}

static bool force(struct world *world, struct process *replica, bool needs_votes)
{
    if (!replica->config.parent || (needs_votes && !gossip_can_win_votes(world, replica)))
        return false;
    gossip_promote(world, replica);
    /* The claim is ours. The packets that tell of it go where gossip would have sent some within seconds. */
    oracle_review(world, BY_US);
    gossip_broadcast(world, replica);
    oracle_review(world, BY_VALKEY);
    return true;
}

static unsigned mask_of(struct slots slots)
{
    unsigned mask = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        mask |= (unsigned)slots_contain(slots, slot) << slot;
    return mask;
}

/* ADDSLOTS and DELSLOTS do all or nothing. */
static bool set_owner(struct config *config, unsigned slots, int id)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots >> slot & 1 && !config->owners[slot] == !id)
            return false;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (slots >> slot & 1) {
            config->owners[slot] = id;
            config->importing_from[slot] = id ? 0 : config->importing_from[slot];
        }
    }
    return true;
}

static bool start_job(struct process *source, const struct command *command)
{
    unsigned slots = mask_of(command->slots);
    if (slots & ~gossip_slots_of(&source->config, source->config.id) || source->job_slots)
        return false;
    source->job_slots = slots;
    source->job_target = world_number(command->other->report->run_id);
    return true;
}

/* It may run out of time with keys left. */
static bool send_keys(struct world *world, struct process *source, struct process *target, int slot)
{
    uint64_t keys = source->data.keys.in[slot];
    if (!keys)
        return true;
    if (!world_can_talk(world, source, target) || target->config.parent ||
        !(target->config.importing_from[slot] || target->config.owners[slot] == target->config.id))
        return false;
    if (world->unreliable && world_chance(world, 25))
        keys &= 0x5555555555555555U;
    migration_send_keys(world, source, target, slot, keys);
    return source->data.keys.in[slot] == 0;
}

static bool give_slot(struct world *world, struct process *process, int slot, int id)
{
    struct config *config = &process->config;
    if (config->owners[slot] == config->id && id != config->id && process->data.keys.in[slot])
        return false;
    if (id == config->id && config->importing_from[slot])
        oracle_see_import(world, process, slot, 0);
    config->owners[slot] = id;
    if (!process->data.keys.in[slot])
        config->migrating_to[slot] = 0;
    if (id == config->id && config->importing_from[slot]) {
        config->importing_from[slot] = 0;
        gossip_bump_epoch(process);
        gossip_broadcast(world, process);
    }
    return true;
}

static bool apply_to_slot(struct world *world, const struct command *command, struct process *process,
                          int slot)
{
    struct config *config = &process->config;
    int other = command->other ? world_number(command->other->id) : config->id;
    bool owns = config->owners[slot] == config->id;
    if (config->parent ||
        (other != config->id && (!config->contacts[other].known || config->contacts[other].parent)))
        return false;
    switch (command->kind) {
    case COMMAND_SLOTS_IMPORTING:
        config->importing_from[slot] = owns ? config->importing_from[slot] : other;
        return !owns;
    case COMMAND_SLOTS_MIGRATING:
        config->migrating_to[slot] = owns ? other : config->migrating_to[slot];
        return owns;
    case COMMAND_SEND_KEYS:
        return send_keys(world, process,
                         world_process_of(world, world_number(command->other->report->run_id)), slot);
    case COMMAND_SLOTS_NODE:
        return give_slot(world, process, slot, other);
    default:
        config->migrating_to[slot] = config->importing_from[slot] = 0;
        return true;
    }
}

static bool apply_to_slots(struct world *world, const struct command *command, struct process *process)
{
    bool succeeded = true;
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots_contain(command->slots, slot))
            succeeded &= apply_to_slot(world, command, process, slot);
    return succeeded;
}

bool commands_apply(struct world *world, const struct command *command)
{
    struct process *process = world_process_of(world, world_number(command->node->report->run_id));
    if (!world_is_reachable(world, process))
        return false;
    struct config *config = &process->config;
    switch (command->kind) {
    case COMMAND_MEET:
        gossip_meet(world, process, world_number(command->other->pod->ip));
        return true;
    case COMMAND_FORGET:
        return forget(world, config, world_number(command->id));
    case COMMAND_REPLICATE:
        return replicate(world, process, world_number(command->other->id));
    case COMMAND_FAILOVER:
        return hand_over(world, process);
    case COMMAND_FAILOVER_FORCE:
    case COMMAND_FAILOVER_TAKEOVER:
        return force(world, process, command->kind == COMMAND_FAILOVER_FORCE);
    case COMMAND_RESET:
        return reset(world, process);
    case COMMAND_SET_EPOCH:
        if (config->epoch == 0)
            config->epoch = config->current_epoch = command->epoch;
        return config->epoch == command->epoch;
    case COMMAND_BUMP_EPOCH:
        gossip_bump_epoch(process);
        return true;
    case COMMAND_DELETE_SLOTS:
    case COMMAND_ADD_SLOTS:
        return set_owner(config, mask_of(command->slots),
                         command->kind == COMMAND_ADD_SLOTS ? config->id : 0);
    case COMMAND_MIGRATE_SLOTS:
        return start_job(process, command);
    case COMMAND_CANCEL_MIGRATIONS:
        process->job_slots = 0;
        return true;
    case COMMAND_SLOTS_IMPORTING:
    case COMMAND_SLOTS_MIGRATING:
    case COMMAND_SLOTS_NODE:
    case COMMAND_SLOTS_STABLE:
    case COMMAND_SEND_KEYS:
        return apply_to_slots(world, command, process);
    case COMMAND_STOP_REPLICA_MIGRATION:
        process->keeps_replicas = true;
        return true;
    case COMMAND_COPY_FUNCTIONS:
    case COMMAND_WEIGH_KEYS:
    case COMMAND_SET_ZONE:
    case COMMAND_SET_PRIMARY_AUTH:
        return true;
    default: /* of the other mode */
        return false;
    }
    return false;
}
