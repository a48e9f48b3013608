/* Turns actions into commands. It decides nothing. */
#include <string.h>

#include "base/clock.h"
#include "server/reconcile/cluster_worker.h"
#include "server/reconcile/command.h"

enum {
    COMMAND_TIMEOUT_MS = 2500,
    SETBACK_LASTS_MS = 15000,
    MOVE_AGAIN_MS = 1000
};

static void add_primary_auth(struct cluster_worker *worker, struct batch *batch, const struct node *node,
                             const struct node *source)
{
    /* The old spellings work on every version. */
    struct pool_login login = pool_login(worker->pool, source->pod->meta.uid);
    batch_command(batch, node, "CONFIG SET masterauth");
    batch_word(batch, login.password);
    if (!node->report->default_user) {
        batch_word(batch, span_of("masteruser"));
        batch_word(batch, span_of(login.user));
    }
}

static void add_slots(struct batch *batch, const struct action *action)
{
    if (action->epoch)
        batch_command(batch, action->node, "CLUSTER SET-CONFIG-EPOCH %d", action->epoch);
    if (action->stale_slots.count) {
        batch_command(batch, action->node, "CLUSTER DELSLOTSRANGE");
        batch_ranges(batch, action->stale_slots);
    }
    batch_command(batch, action->node, "CLUSTER ADDSLOTSRANGE");
    batch_ranges(batch, action->slots);
    if (action->kind == ACTION_SEIZE_SLOTS)
        batch_command(batch, action->node, "CLUSTER BUMPEPOCH");
}

static void add_commands(struct cluster_worker *worker, struct batch *batch, const struct action *action)
{
    const struct node *node = action->node, *other = action->other;
    switch (action->kind) {
    case ACTION_MEET:
        batch_command(batch, node, "CLUSTER MEET %s %d %d", other->pod->ip, other->report->port,
                      other->report->bus_port);
        break;
    case ACTION_FORGET:
        batch_command(batch, node, "CLUSTER FORGET");
        batch_word(batch, span_of(action->id));
        break;
    case ACTION_REPLICATE:
        batch_command(batch, node, "CLUSTER REPLICATE");
        batch_word(batch, span_of(other->id));
        break;
    case ACTION_FAILOVER:
        batch_command(batch, node, "CLUSTER FAILOVER");
        break;
    case ACTION_FAILOVER_FORCE:
        batch_command(batch, node, "CLUSTER FAILOVER FORCE");
        break;
    case ACTION_FAILOVER_TAKEOVER:
        batch_command(batch, node, "CLUSTER FAILOVER TAKEOVER");
        break;
    case ACTION_RESET:
        batch_command(batch, node, "CLUSTER RESET HARD");
        break;
    case ACTION_RAISE_EPOCH:
        batch_command(batch, node, "CLUSTER BUMPEPOCH");
        break;
    case ACTION_ADD_SLOTS:
    case ACTION_SEIZE_SLOTS:
        add_slots(batch, action);
        break;
    case ACTION_MIGRATE_SLOTS:
        batch_command(batch, node, "CLUSTER MIGRATESLOTS SLOTSRANGE");
        batch_ranges(batch, action->slots);
        batch_word(batch, span_of("NODE"));
        batch_word(batch, span_of(other->id));
        break;
    case ACTION_CLOSE_SLOTS:
        for (size_t i = 0; i < action->slots.count; i++)
            for (int slot = action->slots.ranges[i].first; slot <= action->slots.ranges[i].last; slot++)
                batch_command(batch, node, "CLUSTER SETSLOT %d STABLE", slot);
        break;
    case ACTION_STOP_REPLICA_MIGRATION:
        batch_command(batch, node, "CONFIG SET cluster-allow-replica-migration no");
        break;
    case ACTION_SET_ZONE:
        batch_command(batch, node, "CONFIG SET availability-zone");
        batch_word(batch, span_of(node->zone));
        break;
    case ACTION_SET_PRIMARY_AUTH:
        add_primary_auth(worker, batch, node, other);
        break;
    case ACTION_MOVE_KEYS:
        break;
    }
}

static void note_setback(struct setback *setback, const struct node *node, const char *failure, int lasts_ms)
{
    error_set(&setback->error, "%s answered %s", node->name, failure);
    setback->until_ms = clock_steady_ms() + lasts_ms;
}

static void conclude(struct cluster_worker *worker, const struct action *action, const char *failure)
{
    /* Gossip has told it first. */
    if (failure && action->kind == ACTION_FORGET && strstr(failure, "Unknown node"))
        failure = NULL;
    if (failure && strstr(failure, "NOPERM"))
        note_setback(&worker->denial, action->node, failure, SETBACK_LASTS_MS);
    if (failure && (action->kind == ACTION_MOVE_KEYS || action->kind == ACTION_MIGRATE_SLOTS))
        note_setback(&worker->move_failure, action->node, failure,
                     strstr(failure, "OOM") ? SETBACK_LASTS_MS : MOVE_AGAIN_MS);
    cluster_tell_action(worker, action, failure);
}

static bool is_selected(const struct action *action, bool urgent)
{
    return ((action->rule->flags & RULE_URGENT) != 0) == urgent;
}

void cluster_act(struct cluster_worker *worker, struct arena *arena, const struct plan *plan, bool urgent)
{
    struct batch batch = {.arena = arena};
    size_t *ends = ARENA_NEW(arena, size_t, plan->action_count);
    for (size_t i = 0; i < plan->action_count; i++) {
        if (is_selected(&plan->actions[i], urgent))
            add_commands(worker, &batch, &plan->actions[i]);
        ends[i] = batch.count;
    }
    if (batch.count) {
        if (!cluster_may_act(worker))
            return;
        pool_call(worker->pool, arena, batch.calls, batch.count, COMMAND_TIMEOUT_MS);
    }
    for (size_t i = 0, call = 0; i < plan->action_count; i++) {
        const struct action *action = &plan->actions[i];
        const char *failure = NULL;
        struct error error;
        for (; call < ends[i]; call++)
            failure = failure ? failure : batch_failure(&batch, call);
        if (!is_selected(action, urgent))
            continue;
        if (action->kind == ACTION_MOVE_KEYS && !cluster_move_keys(worker, action, &error))
            failure = error.text;
        conclude(worker, action, failure);
    }
}
