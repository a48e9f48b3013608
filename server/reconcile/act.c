#include "server/reconcile/act.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "policy/planner/gate.h"
#include "policy/planner/step.h"
#include "server/reconcile/command.h"
#include "server/reconcile/move_keys.h"

enum {
    COMMAND_TIMEOUT_MS = 2500,
    SETBACK_LASTS_MS = 15000,
    MOVE_AGAIN_MS = 1000,
    BIG_KEY_AGAIN_MS = 10000,
    JOB_AGAIN_MS = 600000, /* after a refusal */
    PREPARED_FOR_MS = 10000,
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
    bool sending_keys;
};

static void note_setback(struct setback *setback, const struct node *node, const char *failure,
                         int64_t lasts_ms)
{
    error_set(&setback->error, "%s answered %s", node->name, failure);
    setback->until_ms = clock_steady_ms() + lasts_ms;
}

static bool moves_slots(enum command_kind kind)
{
    return kind == COMMAND_MIGRATE_SLOTS || kind == COMMAND_SEND_KEYS || kind == COMMAND_SLOTS_IMPORTING ||
           kind == COMMAND_SLOTS_MIGRATING || kind == COMMAND_SLOTS_NODE || kind == COMMAND_SLOTS_STABLE ||
           kind == COMMAND_COPY_FUNCTIONS;
}

static bool is_errand(enum command_kind kind)
{
    return kind == COMMAND_SEND_KEYS || kind == COMMAND_WEIGH_KEYS;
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
    if (strstr(failure, "NOPERM") || strstr(failure, "unknown command"))
        note_setback(&worker->denial, command->node, failure, SETBACK_LASTS_MS);
    if (command->kind == COMMAND_MIGRATE_SLOTS && step_is_refusal(failure))
        note_setback(&worker->job_refusal, command->node, failure, JOB_AGAIN_MS);
    else if (moves_slots(command->kind))
        note_setback(&worker->move_failure, command->node, failure,
                     strstr(failure, "OOM") ? SETBACK_LASTS_MS : MOVE_AGAIN_MS);
}

/* Adds the next commands that go in one write. */
static void add_write(struct cluster_worker *worker, struct batch *batch, struct progress *progress)
{
    progress->first_call = batch->count;
    for (; progress->sent < progress->commands.count; progress->sent++) {
        const struct command *command = &progress->commands.items[progress->sent];
        if (is_errand(command->kind) || command_is_copy(command->kind) ||
            (command->waits && progress->sent > progress->checked))
            break;
        batch_add(batch, worker->pool, command);
        progress->ends[progress->sent] = batch->count;
    }
}

static void check_write(struct cluster_worker *worker, const struct batch *batch, struct progress *progress)
{
    for (size_t call = progress->first_call; progress->checked < progress->sent; progress->checked++) {
        const struct command *command = &progress->commands.items[progress->checked];
        for (; call < progress->ends[progress->checked]; call++)
            note_failure(worker, progress, command, batch_failure(batch, call));
        if (command->kind == COMMAND_PAUSE_WRITES || command->kind == COMMAND_RESUME_WRITES) {
            text_copy(worker->pause_run_id, sizeof worker->pause_run_id,
                      span_of(progress->failure ? "" : command->node->id));
            worker->is_paused = !progress->failure && command->kind == COMMAND_PAUSE_WRITES;
        }
    }
}

static bool may_send(const struct cluster_worker *worker, const struct execution *execution)
{
    if (execution->urgent)
        return cluster_may_fail_over(worker, execution->plan->topology->snapshot->objects->record);
    return !execution->overtaken && !pool_is_alarmed(worker->pool) && cluster_may_act(worker);
}

static bool has_expired(const struct cluster_worker *worker, struct plan *plan, const struct action *action)
{
    if (!gate_has_expired(plan->topology->snapshot, action, clock_steady_ms()))
        return false;
    log_debug(worker->subject, "%s: dropped, as its snapshot has aged", action->rule->id);
    plan->again_ms = 0;
    return true;
}

/* If preparing takes so long that the snapshot ages, the next pass must not start over. */
static const char *preparation_of(struct arena *arena, const struct progress *progress)
{
    const struct action *action = progress->action;
    return arena_printf(arena, "%s %s", action->other->report->run_id, slots_format(arena, action->slots));
}

static void note_big_key(struct cluster_worker *worker, struct progress *progress, const char *key,
                         bool lacks_room)
{
    worker->big_key_lacks_room = lacks_room;
    progress->failure = key;
    error_set(&worker->move_failure.error, "%s", key);
    worker->move_failure.until_ms = clock_steady_ms() + BIG_KEY_AGAIN_MS;
    /* The Warning lasts through the next try. */
    worker->big_key = worker->move_failure;
    worker->big_key.until_ms += BIG_KEY_AGAIN_MS;
}

/* False while they are on their way. */
static bool collect_keys(struct cluster_worker *worker, struct execution *execution,
                         struct progress *progress)
{
    struct delivery delivery = key_mover_collect(worker->mover);
    if (delivery.outcome == SENDING_UNDER_WAY)
        return false;
    const char *failure = arena_strdup(execution->arena, delivery.error.text);
    progress->sending_keys = false;
    progress->unfinished = delivery.outcome == SENDING_UNFINISHED;
    if (delivery.outcome == SENDING_DONE)
        worker->big_key.until_ms = 0;
    if (delivery.outcome == SENDING_TOO_BIG)
        note_big_key(worker, progress, failure, delivery.lacks_room);
    if (delivery.outcome == SENDING_FAILED)
        note_failure(worker, progress, &progress->commands.items[progress->sent], failure);
    if (delivery.rest_ms)
        worker->move_failure.until_ms = clock_steady_ms() + delivery.rest_ms;
    progress->checked = ++progress->sent;
    return true;
}

static void copy(struct cluster_worker *worker, struct execution *execution, struct progress *progress)
{
    struct command command = progress->commands.items[progress->sent];
    const struct node *culprit;
    const char *failure =
        command_copy(worker->pool, execution->arena, &command, COMMAND_TIMEOUT_MS, &culprit);
    command.node = culprit;
    note_failure(worker, progress, &command, failure);
    progress->checked = ++progress->sent;
}

/* False while keys are on their way. */
static bool send_the_rest(struct cluster_worker *worker, struct execution *execution,
                          struct progress *progress)
{
    while (progress->sent < progress->commands.count) {
        const struct command *command = &progress->commands.items[progress->sent];
        ++*worker->pulse;
        if (progress->sending_keys) {
            if (!collect_keys(worker, execution, progress))
                return false;
            continue;
        }
        if (command->waits && (progress->failure || progress->unfinished))
            break;
        if (progress->sent && progress->sent == progress->commands.preparations)
            history_stamp(&worker->history, "prepared", preparation_of(execution->arena, progress));
        if (!may_send(worker, execution) || (is_errand(command->kind) && execution->urgent) ||
            (progress->sent == progress->commands.preparations &&
             has_expired(worker, execution->plan, progress->action)))
            break;
        if (is_errand(command->kind)) {
            progress->sending_keys = true;
            cluster_renew_patience(worker);
            cluster_await_or_return(worker, key_mover_start(worker->mover, command));
        } else if (command_is_copy(command->kind)) {
            copy(worker, execution, progress);
        } else {
            struct batch batch = {.arena = execution->arena};
            add_write(worker, &batch, progress);
            pool_call(worker->pool, batch.arena, batch.calls, batch.count, COMMAND_TIMEOUT_MS);
            check_write(worker, &batch, progress);
        }
    }
    return true;
}

static bool is_selected(const struct action *action, bool urgent)
{
    return ((action->rule->flags & RULE_URGENT) != 0) == urgent;
}

/* The first writes of all actions go out together. */
static void start(struct cluster_worker *worker, struct execution *execution)
{
    struct plan *plan = execution->plan;
    struct batch batch = {.arena = execution->arena};
    execution->started = ARENA_NEW(batch.arena, struct progress, plan->action_count + 1);
    for (size_t i = 0; i < plan->action_count; i++) {
        const struct action *action = &plan->actions[i];
        struct progress *progress = &execution->started[execution->count];
        *progress = (struct progress){.action = action, .commands = commands_of(action)};
        if (progress->commands.preparations &&
            history_age(&worker->history, "prepared", preparation_of(batch.arena, progress)) <
                PREPARED_FOR_MS)
            progress->sent = progress->checked = progress->commands.preparations;
        if (is_selected(action, execution->urgent) &&
            !(progress->commands.count && has_expired(worker, plan, action))) {
            add_write(worker, &batch, progress);
            execution->count++;
        }
    }
    if (batch.count)
        pool_call(worker->pool, batch.arena, batch.calls, batch.count, COMMAND_TIMEOUT_MS);
    for (size_t i = 0; i < execution->count; i++)
        check_write(worker, &batch, &execution->started[i]);
}

bool cluster_act(struct cluster_worker *worker, struct execution *execution)
{
    if (!execution->started && may_send(worker, execution))
        start(worker, execution);
    for (; execution->finished < execution->count; execution->finished++) {
        struct progress *progress = &execution->started[execution->finished];
        if (!send_the_rest(worker, execution, progress))
            return false;
        if (progress->failure || progress->sent > progress->commands.preparations ||
            progress->commands.count == 0)
            cluster_tell_action(worker, progress->action, progress->failure);
    }
    return true;
}
