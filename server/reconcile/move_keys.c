/* Sending the keys of open slots by MIGRATE, where CLUSTER MIGRATESLOTS is missing or a slot was left open.
 * Stopping at any point is safe: an open slot is served through redirections, and shows where to resume. */
#include "base/clock.h"
#include "server/reconcile/cluster_worker.h"
#include "server/reconcile/command.h"

enum {
    TIME_SLICE_MS = 250, /* the cluster is not watched meanwhile */
    SLOTS_AT_ONCE = 32,
    KEYS_AT_ONCE = 100, /* MIGRATE blocks the source */
    MIGRATE_TIMEOUT_MS = 3000,
    CALL_TIMEOUT_MS = 2 * MIGRATE_TIMEOUT_MS,
};

struct transfer {
    struct cluster_worker *worker;
    const struct node *source, *target;
    struct error *error;
    int slots[SLOTS_AT_ONCE];
    size_t slot_count;
};

static bool run(const struct transfer *transfer, struct batch *batch)
{
    if (!cluster_may_act(transfer->worker))
        return error_set(transfer->error, "nothing: this reconciler has stopped");
    pool_call(transfer->worker->pool, batch->arena, batch->calls, batch->count, CALL_TIMEOUT_MS);
    for (size_t i = 0; i < batch->count; i++) {
        const char *failure = batch_failure(batch, i);
        if (failure)
            return error_set(transfer->error, "%s", failure);
    }
    return true;
}

/* From Valkey 9 a cluster has several databases, and the slot commands see only the selected one. A SELECT is
 * always undone in the same batch, so no failure leaves the connection on another. */
static void select_database(struct batch *batch, const struct node *node, int64_t database, int64_t next)
{
    if (database != 0)
        batch_command(batch, node, "SELECT %d", (int)next);
}

/* Never pipelined: if the target hangs, each MIGRATE in turn would block the source for its whole timeout. */
static bool migrate(const struct transfer *transfer, struct arena *arena, int64_t database,
                    const struct reply *keys)
{
    struct batch *batch = &(struct batch){.arena = arena};
    const struct node *target = transfer->target;
    struct pool_login login = pool_login(transfer->worker->pool, target->pod->meta.uid);
    select_database(batch, transfer->source, database, database);
    batch_command(batch, transfer->source, "MIGRATE %s %d", target->pod->ip, target->report->port);
    batch_word(batch, span_of(""));
    batch_word(batch, span_of(arena_printf(batch->arena, "%d", (int)database)));
    batch_word(batch, span_of(arena_printf(batch->arena, "%d", MIGRATE_TIMEOUT_MS)));
    /* While the source has a key, its copy is the one that clients write to. */
    batch_word(batch, span_of("REPLACE"));
    if (login.password.length) {
        batch_word(batch, span_of(*login.user ? "AUTH2" : "AUTH"));
        if (*login.user)
            batch_word(batch, span_of(login.user));
        batch_word(batch, login.password);
    }
    batch_word(batch, span_of("KEYS"));
    for (size_t i = 0; i < keys->item_count; i++)
        batch_word(batch, keys->items[i].text);
    select_database(batch, transfer->source, database, 0);
    return run(transfer, batch);
}

/* Moves some keys of each slot. `*found` is set unless the source plainly said that it has none. */
static bool move_some(const struct transfer *transfer, struct arena *arena, int64_t database, bool *found)
{
    struct batch lists = {.arena = arena};
    select_database(&lists, transfer->source, database, database);
    size_t first = lists.count;
    for (size_t i = 0; i < transfer->slot_count; i++)
        batch_command(&lists, transfer->source, "CLUSTER GETKEYSINSLOT %d %d", transfer->slots[i],
                      KEYS_AT_ONCE);
    select_database(&lists, transfer->source, database, 0);
    if (!run(transfer, &lists))
        return false;

    for (size_t i = 0; i < transfer->slot_count; i++) {
        const struct reply *keys = &lists.calls[first + i].reply;
        if (keys->kind != REPLY_ARRAY)
            return error_set(transfer->error, "CLUSTER GETKEYSINSLOT with something other than a list");
        if (keys->item_count && !migrate(transfer, arena, database, keys))
            return false;
        *found |= keys->item_count > 0;
    }
    return true;
}

static bool move_round(const struct transfer *transfer, struct arena *arena, bool *found)
{
    struct batch info = {.arena = arena};
    batch_command(&info, transfer->source, "INFO keyspace");
    if (!run(transfer, &info) || !move_some(transfer, arena, 0, found))
        return false;
    for (struct span text = info.calls[0].reply.text; text.length;) {
        struct span line = span_cut(&text, '\n');
        int64_t database;
        if (span_skip(&line, "db") && span_to_int(span_cut(&line, ':'), 1, INT32_MAX, &database) &&
            !move_some(transfer, arena, database, found))
            return false;
    }
    return true;
}

static enum sending empty_slots(const struct transfer *transfer, int64_t deadline_ms)
{
    for (;;) {
        struct arena arena = {0};
        bool found = false, ok = move_round(transfer, &arena, &found);
        arena_free(&arena);
        if (!ok || !found)
            return ok ? SENDING_DONE : SENDING_FAILED;
        if (clock_steady_ms() >= deadline_ms)
            return SENDING_UNFINISHED;
    }
}

enum sending cluster_send_keys(struct cluster_worker *worker, const struct command *command,
                               struct error *error)
{
    struct transfer transfer = {
        .worker = worker, .source = command->node, .target = command->other, .error = error};
    int64_t deadline_ms = clock_steady_ms() + TIME_SLICE_MS;
    for (size_t i = 0; i < command->slots.count; i++) {
        for (int slot = command->slots.ranges[i].first; slot <= command->slots.ranges[i].last; slot++) {
            transfer.slots[transfer.slot_count++] = slot;
            if (transfer.slot_count < SLOTS_AT_ONCE)
                continue;
            enum sending sending = empty_slots(&transfer, deadline_ms);
            if (sending != SENDING_DONE)
                return sending;
            transfer.slot_count = 0;
        }
    }
    return transfer.slot_count ? empty_slots(&transfer, deadline_ms) : SENDING_DONE;
}
