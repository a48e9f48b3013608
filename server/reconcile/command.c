#include "server/reconcile/command.h"

#include "base/memory.h"
#include "policy/model/timing.h"

void batch_word(struct batch *batch, struct span word)
{
    struct pool_call *call = &batch->calls[batch->count - 1];
    *ARENA_PUSH(batch->arena, batch->words, call->word_count) = word;
    call->words = batch->words;
}

void batch_command(struct batch *batch, const struct node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct span text = span_of(arena_vprintf(batch->arena, format, arguments));
    va_end(arguments);
    ARENA_PUSH(batch->arena, batch->calls, batch->count)->pod_uid = node->pod->meta.uid;
    while (text.length)
        batch_word(batch, span_cut(&text, ' '));
}

static void add_ranges(struct batch *batch, struct slots slots)
{
    for (size_t i = 0; i < slots.count; i++) {
        batch_word(batch, span_of(arena_printf(batch->arena, "%d", slots.ranges[i].first)));
        batch_word(batch, span_of(arena_printf(batch->arena, "%d", slots.ranges[i].last)));
    }
}

static void add_for_each_slot(struct batch *batch, const struct command *command, const char *state,
                              const struct node *peer)
{
    for (size_t i = 0; i < command->slots.count; i++) {
        for (int slot = command->slots.ranges[i].first; slot <= command->slots.ranges[i].last; slot++) {
            batch_command(batch, command->node, "CLUSTER SETSLOT %d %s", slot, state);
            if (peer)
                batch_word(batch, span_of(peer->id));
        }
    }
}

static void add_primary_auth(struct batch *batch, const struct node *node, struct pool_login login)
{
    /* The old spellings work on every version. */
    batch_command(batch, node, "CONFIG SET masterauth");
    batch_word(batch, login.password);
    if (!node->report->default_user) {
        batch_word(batch, span_of("masteruser"));
        batch_word(batch, span_of(login.user));
    }
}

void batch_add(struct batch *batch, struct pool *pool, const struct command *command)
{
    const struct node *node = command->node, *other = command->other;
    switch (command->kind) {
    case COMMAND_MEET:
        batch_command(batch, node, "CLUSTER MEET %s %d %d", other->pod->ip, other->report->port,
                      other->report->bus_port);
        break;
    case COMMAND_FORGET:
        batch_command(batch, node, "CLUSTER FORGET");
        batch_word(batch, span_of(command->id));
        break;
    case COMMAND_REPLICATE:
        batch_command(batch, node, "CLUSTER REPLICATE");
        batch_word(batch, span_of(other->id));
        break;
    case COMMAND_FAILOVER:
        batch_command(batch, node, "CLUSTER FAILOVER");
        break;
    case COMMAND_FAILOVER_FORCE:
        batch_command(batch, node, "CLUSTER FAILOVER FORCE");
        break;
    case COMMAND_FAILOVER_TAKEOVER:
        batch_command(batch, node, "CLUSTER FAILOVER TAKEOVER");
        break;
    case COMMAND_RESET:
        batch_command(batch, node, "CLUSTER RESET HARD");
        break;
    case COMMAND_SET_EPOCH:
        batch_command(batch, node, "CLUSTER SET-CONFIG-EPOCH %d", command->epoch);
        break;
    case COMMAND_BUMP_EPOCH:
        batch_command(batch, node, "CLUSTER BUMPEPOCH");
        break;
    case COMMAND_DELETE_SLOTS:
        batch_command(batch, node, "CLUSTER DELSLOTSRANGE");
        add_ranges(batch, command->slots);
        break;
    case COMMAND_ADD_SLOTS:
        batch_command(batch, node, "CLUSTER ADDSLOTSRANGE");
        add_ranges(batch, command->slots);
        break;
    case COMMAND_MIGRATE_SLOTS:
        batch_command(batch, node, "CLUSTER MIGRATESLOTS SLOTSRANGE");
        add_ranges(batch, command->slots);
        batch_word(batch, span_of("NODE"));
        batch_word(batch, span_of(other->id));
        break;
    case COMMAND_CANCEL_MIGRATIONS:
        batch_command(batch, node, "CLUSTER CANCELSLOTMIGRATIONS");
        break;
    case COMMAND_SLOTS_IMPORTING:
        add_for_each_slot(batch, command, "IMPORTING", other);
        break;
    case COMMAND_SLOTS_MIGRATING:
        add_for_each_slot(batch, command, "MIGRATING", other);
        break;
    case COMMAND_SLOTS_NODE:
        add_for_each_slot(batch, command, "NODE", other);
        break;
    case COMMAND_SLOTS_STABLE:
        add_for_each_slot(batch, command, "STABLE", NULL);
        break;
    case COMMAND_STOP_REPLICA_MIGRATION:
        batch_command(batch, node, "CONFIG SET cluster-allow-replica-migration no");
        break;
    case COMMAND_SET_ZONE:
        batch_command(batch, node, "CONFIG SET availability-zone");
        batch_word(batch, span_of(node->zone));
        break;
    case COMMAND_SET_PRIMARY_AUTH:
        add_primary_auth(batch, node, pool_login(pool, other->pod->meta.uid));
        break;
    case COMMAND_LEAD:
        batch_command(batch, node, "REPLICAOF NO ONE");
        break;
    case COMMAND_FOLLOW:
        batch_command(batch, node, "REPLICAOF %s %d", other->pod->ip,
                      report_port_for(other->report, node->report));
        break;
    case COMMAND_FOLLOW_NOBODY:
        batch_command(batch, node, "REPLICAOF " NOBODY_HOST " %d", NOBODY_PORT);
        break;
    case COMMAND_PAUSE_WRITES:
        batch_command(batch, node, "CLIENT PAUSE %d WRITE", LONGEST_PAUSE_MS);
        break;
    case COMMAND_RESUME_WRITES:
        batch_command(batch, node, "CLIENT UNPAUSE");
        break;
    case COMMAND_DROP_CLIENTS:
        batch_command(batch, node, "CLIENT KILL TYPE normal");
        batch_command(batch, node, "CLIENT KILL TYPE pubsub");
        break;
    case COMMAND_DROP_REPLICAS:
        batch_command(batch, node, "CLIENT KILL TYPE replica");
        break;
    case COMMAND_SET_PING_PERIOD:
        batch_command(batch, node, "CONFIG SET repl-ping-replica-period %d", SOLE_PRIMARY_PING_MS / 1000);
        break;
    case COMMAND_SET_TLS_REPLICATION:
        batch_command(batch, node, "CONFIG SET tls-replication yes");
        break;
    case COMMAND_COPY_LOGIN:
    case COMMAND_COPY_FUNCTIONS:
    case COMMAND_WEIGH_KEYS:
    case COMMAND_SEND_KEYS:
        break;
    }
}

const char *batch_failure(const struct batch *batch, size_t index)
{
    const struct pool_call *call = &batch->calls[index];
    if (call->reply.kind != REPLY_ERROR && call->reply.kind != REPLY_NONE)
        return NULL;
    bool has_subcommand = span_is(call->words[0], "CLUSTER") || span_is(call->words[0], "CONFIG") ||
                          span_is(call->words[0], "FUNCTION") || span_is(call->words[0], "CLIENT");
    struct span subcommand = has_subcommand ? call->words[1] : span_of("");
    return arena_printf(batch->arena, "%.*s%s%.*s: %.*s", SPAN_ARGS(call->words[0]),
                        has_subcommand ? " " : "", SPAN_ARGS(subcommand), SPAN_ARGS(call->reply.text));
}

static const char *copy_functions(struct pool *pool, struct arena *arena, const struct command *command,
                                  int timeout_ms, const struct node **culprit)
{
    struct batch dump = {.arena = arena}, restore = {.arena = arena};
    *culprit = command->other;
    batch_command(&dump, command->other, "FUNCTION DUMP");
    pool_call(pool, arena, dump.calls, dump.count, timeout_ms);
    if (batch_failure(&dump, 0))
        return batch_failure(&dump, 0);
    *culprit = command->node;
    batch_command(&restore, command->node, "FUNCTION RESTORE");
    batch_word(&restore, dump.calls[0].reply.text);
    /* A volume that a scale-in left behind brings the libraries of its day, whose functions may clash. */
    batch_word(&restore, span_of("FLUSH"));
    pool_call(pool, arena, restore.calls, restore.count, timeout_ms);
    return batch_failure(&restore, 0);
}

/* The password passes through this call alone, and is in no report. */
static const char *copy_login(struct pool *pool, struct arena *arena, const struct command *command,
                              int timeout_ms, const struct node **culprit)
{
    static const char *const names[] = {"masteruser", "masterauth"};
    struct batch get = {.arena = arena}, set = {.arena = arena};
    *culprit = command->other;
    batch_command(&get, command->other, "CONFIG GET %s %s", names[0], names[1]);
    pool_call(pool, arena, get.calls, get.count, timeout_ms);
    if (batch_failure(&get, 0))
        return batch_failure(&get, 0);
    *culprit = command->node;
    batch_command(&set, command->node, "CONFIG SET");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        batch_word(&set, span_of(names[i]));
        batch_word(&set, span_of(reply_field(&get.calls[0].reply, names[i])));
    }
    pool_call(pool, arena, set.calls, set.count, timeout_ms);
    return batch_failure(&set, 0);
}

bool command_is_copy(enum command_kind kind)
{
    return kind == COMMAND_COPY_FUNCTIONS || kind == COMMAND_COPY_LOGIN;
}

const char *command_copy(struct pool *pool, struct arena *arena, const struct command *command,
                         int timeout_ms, const struct node **culprit)
{
    return (command->kind == COMMAND_COPY_LOGIN ? copy_login : copy_functions)(pool, arena, command,
                                                                               timeout_ms, culprit);
}
