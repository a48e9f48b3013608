#include "policy/planner/commands.h"

#include "base/memory.h"
#include "policy/model/timing.h"

static struct command *add(struct commands *commands, enum command_kind kind, const struct action *action)
{
    struct command *command = &commands->items[commands->count++];
    *command = (struct command){kind,
                                action->node,
                                action->other,
                                action->id,
                                action->slots,
                                action->epoch,
                                .longest_freeze_ms = action->longest_freeze_ms,
                                .room_for_key = action->room_for_key};
    return command;
}

static void copy_functions(struct commands *commands, const struct node *to, const struct node *from)
{
    commands->items[commands->count++] = (struct command){COMMAND_COPY_FUNCTIONS, to, from, .waits = true};
}

/* A slot that is open holds both primaries, so a key that is too big had better be found before. */
static void prepare_move(struct commands *commands, const struct action *action)
{
    const struct report *source = action->node->report;
    if (action->kind == ACTION_MOVE_KEYS && source->open_slot_count == 0 &&
        (timing_freeze_ms(source->used_memory) > action->longest_freeze_ms ||
         source->used_memory > action->room_for_key))
        add(commands, COMMAND_WEIGH_KEYS, action);
    if (action->functions_from)
        copy_functions(commands, action->other, action->functions_from);
    commands->preparations = commands->count;
}

/* A replica that takes over is given its slots first: once promoted, it drops the keys of any others. */
static void add_slots(struct commands *commands, const struct action *action)
{
    if (action->epoch)
        add(commands, COMMAND_SET_EPOCH, action);
    if (action->stale_slots.count)
        add(commands, COMMAND_DELETE_SLOTS, action)->slots = action->stale_slots;
    if (action->slots.count)
        add(commands, COMMAND_ADD_SLOTS, action);
    if (action->kind == ACTION_SEIZE_SLOTS)
        add(commands, COMMAND_BUMP_EPOCH, action);
    if (action->kind == ACTION_FAILOVER_TAKEOVER)
        add(commands, COMMAND_FAILOVER_TAKEOVER, action);
    if (action->functions_from)
        copy_functions(commands, action->node, action->functions_from);
}

static void move_keys(struct commands *commands, const struct action *action)
{
    const struct node *source = action->node, *target = action->other;
    const struct command steps[] = {
        /* When the source fails over, Redis 7.0 leaves the slots that the target is importing without an
         * owner in its view. The target then calls the cluster down, and refuses the keys. */
        {COMMAND_SLOTS_NODE, target, source, .slots = action->stale_slots, .waits = true},
        {COMMAND_SLOTS_IMPORTING, target, source, .slots = action->closed_on_target, .waits = true},
        {COMMAND_SLOTS_MIGRATING, source, target, .slots = action->closed_on_source, .waits = true},
        {COMMAND_SEND_KEYS, source, target, .slots = action->slots, .waits = true,
         .longest_freeze_ms = action->longest_freeze_ms, .room_for_key = action->room_for_key},
        /* This destroys any key left on the source. Only the target is told: the source then hears it by
         * gossip together with the target's replicas. */
        {COMMAND_SLOTS_NODE, target, target, .slots = action->slots, .waits = true},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i].kind == COMMAND_SEND_KEYS && action->kind == ACTION_OPEN_SLOTS)
            break;
        if (steps[i].slots.count)
            commands->items[commands->count++] = steps[i];
    }
}

/* All in one write, so that no client gets between them: a paused write must end with its connection, and not
 * with READONLY. A full sync that it had promised would go on, and wipe the replica. */
static void demote(struct commands *commands, const struct action *action)
{
    add(commands, action->kind == ACTION_FENCE ? COMMAND_FOLLOW_NOBODY : COMMAND_FOLLOW, action);
    if (action->node->report->replica)
        return;
    add(commands, COMMAND_DROP_REPLICAS, action);
    add(commands, COMMAND_DROP_CLIENTS, action);
    if (action->node->identity && action->node->identity->may_be_paused)
        add(commands, COMMAND_RESUME_WRITES, action)->waits = true;
}

static const enum command_kind only_command[] = {
    [ACTION_MEET] = COMMAND_MEET,
    [ACTION_FORGET] = COMMAND_FORGET,
    [ACTION_REPLICATE] = COMMAND_REPLICATE,
    [ACTION_FAILOVER] = COMMAND_FAILOVER,
    [ACTION_FAILOVER_FORCE] = COMMAND_FAILOVER_FORCE,
    [ACTION_RESET] = COMMAND_RESET,
    [ACTION_RAISE_EPOCH] = COMMAND_BUMP_EPOCH,
    [ACTION_MIGRATE_SLOTS] = COMMAND_MIGRATE_SLOTS,
    [ACTION_CANCEL_MIGRATION] = COMMAND_CANCEL_MIGRATIONS,
    [ACTION_CLOSE_SLOTS] = COMMAND_SLOTS_STABLE,
    [ACTION_STOP_REPLICA_MIGRATION] = COMMAND_STOP_REPLICA_MIGRATION,
    [ACTION_SET_ZONE] = COMMAND_SET_ZONE,
    [ACTION_SET_PRIMARY_AUTH] = COMMAND_SET_PRIMARY_AUTH,
    [ACTION_PROMOTE] = COMMAND_LEAD,
    [ACTION_SWITCH] = COMMAND_LEAD,
    [ACTION_PAUSE] = COMMAND_PAUSE_WRITES,
    [ACTION_RESUME] = COMMAND_RESUME_WRITES,
    [ACTION_DISCONNECT] = COMMAND_DROP_CLIENTS,
    [ACTION_SET_PING_PERIOD] = COMMAND_SET_PING_PERIOD,
    [ACTION_SET_TLS_REPLICATION] = COMMAND_SET_TLS_REPLICATION,
    [ACTION_COPY_LOGIN] = COMMAND_COPY_LOGIN,
};

struct commands commands_of(const struct action *action)
{
    struct commands commands = {.count = 0};
    if (action->kind == ACTION_MOVE_KEYS || action->kind == ACTION_MIGRATE_SLOTS)
        prepare_move(&commands, action);
    /* This does nothing but show that we may end a pause, before we begin one. */
    if (action->kind == ACTION_PAUSE)
        add(&commands, COMMAND_RESUME_WRITES, action)->node = action->other;
    if (action->kind == ACTION_ADD_SLOTS || action->kind == ACTION_SEIZE_SLOTS ||
        action->kind == ACTION_FAILOVER_TAKEOVER)
        add_slots(&commands, action);
    else if (action->kind == ACTION_MOVE_KEYS || action->kind == ACTION_OPEN_SLOTS)
        move_keys(&commands, action);
    else if (action->kind == ACTION_FENCE || action->kind == ACTION_FOLLOW)
        demote(&commands, action);
    else if (action->kind != ACTION_RELEASE && action->kind != ACTION_EVICT && action->kind != ACTION_ELECT)
        add(&commands, only_command[action->kind], action)->waits = true;
    return commands;
}
