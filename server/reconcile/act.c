/* Sends the commands of actions, in the order that commands_of gives. It decides nothing. */
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "policy/planner/gate.h"
#include "server/reconcile/cluster_worker.h"
#include "server/reconcile/command.h"

enum {
    COMMAND_TIMEOUT_MS = 2500,
    SETBACK_LASTS_MS = 15000,
    MOVE_AGAIN_MS = 1000
};

/* An action on its way. */
struct progress {
    const struct action *action;
    struct commands commands;
    size_t sent, checked;      /* of the commands */
    size_t ends[MAX_COMMANDS]; /* where the calls of each command end in its batch */
    size_t first_call;
    const char *failure; /* the first */
    bool unfinished;     /* without a failure; the next pass goes on */
};

static void note_setback(struct setback *setback, const struct node *node, const char *failure, int lasts_ms)
{
    error_set(&setback->error, "%s answered %s", node->name, failure);
    setback->until_ms = clock_steady_ms() + lasts_ms;
}

static bool moves_slots(enum command_kind kind)
{
    return kind == COMMAND_MIGRATE_SLOTS || kind == COMMAND_SEND_KEYS || kind == COMMAND_SLOTS_IMPORTING ||
           kind == COMMAND_SLOTS_MIGRATING || kind == COMMAND_SLOTS_NODE || kind == COMMAND_SLOTS_STABLE;
}

/* Gossip, or the end of the job, came first. */
static bool is_done_already(enum command_kind kind, const char *failure)
{
    return (kind == COMMAND_FORGET && strstr(failure, "Unknown node")) ||
           (kind == COMMAND_CANCEL_MIGRATIONS && strstr(failure, "No migrations ongoing"));
}

static void note_failure(struct cluster_worker *worker, struct progress *progress,
                         const struct command *command, const char *failure)
{
    if (!failure || progress->failure || is_done_already(command->kind, failure))
        return;
    progress->failure = failure;
    if (strstr(failure, "NOPERM"))
        note_setback(&worker->denial, command->node, failure, SETBACK_LASTS_MS);
    if (moves_slots(command->kind))
        note_setback(&worker->move_failure, command->node, failure,
                     strstr(failure, "OOM") ? SETBACK_LASTS_MS : MOVE_AGAIN_MS);
}

/* Adds the next commands that go in one write. */
static void add_write(struct cluster_worker *worker, struct batch *batch, struct progress *progress)
{
    progress->first_call = batch->count;
    for (; progress->sent < progress->commands.count; progress->sent++) {
        const struct command *command = &progress->commands.items[progress->sent];
        if (command->kind == COMMAND_SEND_KEYS || (command->waits && progress->sent > progress->checked))
            break;
        batch_add(batch, worker->pool, command);
        progress->ends[progress->sent] = batch->count;
    }
}

static void check_write(struct cluster_worker *worker, const struct batch *batch, struct progress *progress)
{
    for (size_t call = progress->first_call; progress->checked < progress->sent; progress->checked++)
        for (; call < progress->ends[progress->checked]; call++)
            note_failure(worker, progress, &progress->commands.items[progress->checked],
                         batch_failure(batch, call));
}

static void send_the_rest(struct cluster_worker *worker, struct arena *arena, struct progress *progress)
{
    while (progress->sent < progress->commands.count) {
        const struct command *command = &progress->commands.items[progress->sent];
        if ((command->waits && (progress->failure || progress->unfinished)) || !cluster_may_act(worker))
            return;
        if (command->kind == COMMAND_SEND_KEYS) {
            struct error error;
            enum sending sending = cluster_send_keys(worker, command, &error);
            progress->unfinished = sending == SENDING_UNFINISHED;
            note_failure(worker, progress, command,
                         sending == SENDING_FAILED ? arena_strdup(arena, error.text) : NULL);
            progress->checked = ++progress->sent;
        } else {
            struct batch batch = {.arena = arena};
            add_write(worker, &batch, progress);
            pool_call(worker->pool, arena, batch.calls, batch.count, COMMAND_TIMEOUT_MS);
            check_write(worker, &batch, progress);
        }
    }
}

static bool is_selected(const struct action *action, bool urgent)
{
    return ((action->rule->flags & RULE_URGENT) != 0) == urgent;
}

static bool has_expired(const struct cluster_worker *worker, struct plan *plan, const struct action *action)
{
    if (!gate_has_expired(plan->topology->snapshot, action, clock_steady_ms()))
        return false;
    log_debug(worker->subject, "%s: dropped, as its snapshot has aged", action->rule->id);
    plan->again_ms = 0;
    return true;
}

/* The first writes of all actions go out together. */
void cluster_act(struct cluster_worker *worker, struct arena *arena, struct plan *plan, bool urgent)
{
    bool any = false;
    for (size_t i = 0; i < plan->action_count; i++)
        any |= is_selected(&plan->actions[i], urgent);
    if (!any || !cluster_may_act(worker))
        return;

    struct batch batch = {.arena = arena};
    struct progress *started = ARENA_NEW(arena, struct progress, plan->action_count);
    size_t count = 0;
    for (size_t i = 0; i < plan->action_count; i++) {
        const struct action *action = &plan->actions[i];
        started[count] = (struct progress){.action = action, .commands = commands_of(action)};
        if (is_selected(action, urgent) &&
            !(started[count].commands.count && has_expired(worker, plan, action)))
            add_write(worker, &batch, &started[count++]);
    }
    pool_call(worker->pool, arena, batch.calls, batch.count, COMMAND_TIMEOUT_MS);
    for (struct progress *progress = started; progress < started + count; progress++) {
        check_write(worker, &batch, progress);
        if (progress->sent == 0 && progress->commands.count && has_expired(worker, plan, progress->action))
            continue;
        send_the_rest(worker, arena, progress);
        cluster_tell_action(worker, progress->action, progress->failure);
    }
}
