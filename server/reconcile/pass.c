#include "server/reconcile/pass.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "policy/model/orphans.h"
#include "policy/planner/changes.h"
#include "policy/planner/ownership.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "server/kube/cache.h"
#include "server/reconcile/act.h"
#include "server/reconcile/adopt.h"
#include "server/reconcile/claim_uids.h"
#include "server/reconcile/evict.h"
#include "server/reconcile/labels.h"
#include "server/reconcile/move_keys.h"
#include "server/reconcile/observe.h"
#include "server/reconcile/router.h"
#include "server/reconcile/surveyor.h"
#include "server/runtime/metrics.h"

enum {
    AFTER_FAILURE_MS = 500,
    SOON_MS = 20,
    WHILE_ALL_ARE_UP_MS = 250, /* between passes that can only fail over */
    DISOWN_AGAIN_MS = 2000,
    ACTING_TAKES_MS = 500,
    GAUGES_LAST_MS = 2 * LOOK_AT_REST_MS,
};

struct pass {
    struct arena arena;
    struct cluster_objects objects;
    struct plan *plan;
    struct record *next;
    bool is_recorded; /* the API server has `next` */
    struct execution execution;
};

static void free_pass(struct pass *pass)
{
    arena_free(&pass->arena);
    free(pass);
}

/* Losing a compare-and-swap once is no trouble. */
static void note_record_failure(struct cluster_worker *worker, const struct error *error)
{
    int64_t now_ms = clock_steady_ms();
    worker->record_retry_ms = worker->record_failing_ms ? now_ms + AFTER_FAILURE_MS : now_ms;
    worker->record_failing_ms = worker->record_failing_ms ? worker->record_failing_ms : now_ms;
    if (now_ms - worker->record_failing_ms >= AFTER_FAILURE_MS)
        cluster_tell_trouble(worker, error->text);
}

static enum record_outcome collect_record(struct cluster_worker *worker)
{
    struct error error;
    enum record_outcome outcome = record_store_collect(worker->store, &error);
    if (outcome == RECORD_FAILED)
        note_record_failure(worker, &error);
    return outcome;
}

/* Whether the store has the API server's record, and is free to write the next. */
static bool follow_record(struct cluster_worker *worker, const struct record *cached)
{
    if (collect_record(worker) == RECORD_BUSY || clock_steady_ms() < worker->record_retry_ms)
        return false;
    record_store_follow(worker->store, cached);
    cluster_await_or_return(worker, record_store_errand(worker->store));
    enum record_outcome outcome = collect_record(worker);
    return outcome == RECORD_SETTLED || outcome == RECORD_CHANGED;
}

static bool start_saving(struct cluster_worker *worker, const struct record *next,
                         const struct cluster_objects *objects)
{
    struct error error;
    if (!cluster_is_led(worker))
        return false;
    if (record_store_save(worker->store, next, objects, &error))
        return true;
    note_record_failure(worker, &error);
    return false;
}

/* It waits for the write, as the cluster is not ours to fail over. */
static bool save_owner(struct cluster_worker *worker, const struct cluster_objects *objects,
                       struct record_owner owner)
{
    struct record next = *objects->record;
    next.owner = owner;
    if (!start_saving(worker, &next, objects))
        return false;
    errand_wait(record_store_errand(worker->store));
    return collect_record(worker) == RECORD_SETTLED;
}

static int await_release(struct cluster_worker *worker, const struct cluster_objects *objects, bool may_write)
{
    const char *owner = objects->record->owner.controller;
    if (history_lasting(&worker->history, "awaiting release", owner) >= OWNERSHIP_PATIENCE_MS && may_write &&
        save_owner(worker, objects, worker->self)) {
        log_warn(worker->subject, "taking the cluster from controller %s, which did not release it", owner);
        worker->fenced_until_ms = clock_steady_ms() + OWNERSHIP_FENCE_MS;
    }
    return AFTER_FAILURE_MS;
}

static void overtake_unfinished(struct cluster_worker *worker)
{
    if (worker->unfinished) {
        worker->unfinished->execution.overtaken = true;
        key_mover_halt(worker->mover);
    }
}

/* Takes a pass on from its write of the record, as far as it can go. False if it waits for an errand. */
static bool carry_on(struct cluster_worker *worker, struct pass *pass)
{
    if (pass->is_recorded)
        return cluster_act(worker, &pass->execution);
    enum record_outcome outcome = collect_record(worker);
    if (outcome == RECORD_BUSY)
        return false;
    if (outcome != RECORD_SETTLED) {
        pass->plan->again_ms = clock_steady_ms() < worker->record_retry_ms ? AFTER_FAILURE_MS : SOON_MS;
        return true;
    }
    pass->is_recorded = true;
    worker->record_failing_ms = 0;
    cluster_tell_status(worker, pass->plan, pass->next);
    /* Even an overtaken plan names the primary that is on record. */
    router_send(worker, pass->plan);
    bool finished = cluster_act(worker, &pass->execution);
    if (!pass->execution.overtaken) {
        evict_send(worker, pass->plan);
        labels_send(worker, &pass->arena, pass->plan, pass->next);
    }
    return finished;
}

/* All but a failover waits for the record: proof of a crash needs each id on it, and a move its plan. */
static int record_and_act(struct cluster_worker *worker, struct pass *pass, bool has_other_actions)
{
    struct errand *errand = record_store_errand(worker->store);
    struct plan *plan = pass->plan;
    pass->next = record_update(&pass->arena, plan);
    pass->next->owner = worker->self;
    pass->next->status = status_describe(&pass->arena, plan);
    changes_record(&pass->arena, plan, pass->next);
    cluster_tell_gauges(worker, plan, &pass->next->status);
    pass->execution = (struct execution){.arena = &pass->arena, .plan = plan};
    if (!start_saving(worker, pass->next, &pass->objects))
        return AFTER_FAILURE_MS;
    if (!errand->running && clock_steady_ms() + ACTING_TAKES_MS > cluster_owned_until_ms(worker) &&
        (has_other_actions || router_is_due(worker, plan) ||
         labels_are_due(worker, &pass->arena, plan, pass->next)))
        record_store_refresh(worker->store);
    cluster_renew_patience(worker);
    cluster_await_or_return(worker, errand);
    if (!carry_on(worker, pass))
        worker->unfinished = pass;
    return plan->again_ms;
}

/* A cluster that goes down must raise its alert, however long the record or a move keeps passes short. */
static void keep_gauges_fresh(struct cluster_worker *worker, struct pass *pass)
{
    if (clock_steady_ms() - worker->measured_ms < GAUGES_LAST_MS)
        return;
    struct status status = status_describe(&pass->arena, pass->plan);
    cluster_tell_gauges(worker, pass->plan, &status);
}

static int pace_failovers(const struct snapshot *snapshot, int again_ms)
{
    bool all_up = snapshot->abandoned_host_count == 0;
    for (size_t i = 0; i < snapshot->objects->pod_count; i++)
        all_up &= snapshot->reports[i].reach == REACH_UP;
    if (all_up)
        return WHILE_ALL_ARE_UP_MS;
    return again_ms < SOON_MS ? SOON_MS : again_ms < AFTER_FAILURE_MS ? again_ms : AFTER_FAILURE_MS;
}

/* Unless it `may_write` the record and its lookups are in, it only fails over. Without cluster mode a
 * failover needs the record, so that is written whatever the lookups do. */
static int reconcile(struct cluster_worker *worker, struct pass *pass, bool may_write)
{
    struct arena *arena = &pass->arena;
    bool complete = may_write;
    const struct record *record = pass->objects.record;
    if (clock_steady_ms() < worker->fenced_until_ms)
        return AFTER_FAILURE_MS;
    complete &= cluster_adopt_pods(worker, &pass->objects);
    if (record && *record->unreadable && *record->cluster)
        cluster_tell_trouble(worker, arena_printf(arena, "rebuilding the record: %s", record->unreadable));

    uint64_t alarms = pool_alarm_count(worker->pool);
    struct snapshot *snapshot = cluster_observe(worker, arena, &pass->objects, &complete);
    if (!complete && !ownership_is_recorded(record, &worker->self))
        return AFTER_FAILURE_MS;
    bool votes = may_write && record_mode(record) == MODE_REPLICATION;
    complete |= votes && record->operation_count;
    snapshot->only_fails_over = !complete;
    pass->plan = planner_plan(arena, snapshot, &worker->planner_history);
    complete |= votes && pass->plan->vote.term != record->vote.term;
    metrics_count_pass();
    worker->was_healthy = pass->plan->healthy;
    struct execution failovers = {.arena = arena, .plan = pass->plan, .urgent = true};
    (void)cluster_act(worker, &failovers);
    if (failovers.count || pool_alarm_count(worker->pool) != alarms)
        overtake_unfinished(worker);

    surveyor_follow(worker, pass->plan);
    int again_ms = pass->plan->again_ms;
    if (complete)
        again_ms = record_and_act(worker, pass, pass->plan->action_count > failovers.count);
    else
        keep_gauges_fresh(worker, pass);
    return complete && !worker->unfinished ? again_ms : pace_failovers(snapshot, again_ms);
}

static int lead(struct cluster_worker *worker, struct pass *pass)
{
    struct cluster_objects *objects = &pass->objects;
    if (objects->workload_count == 0)
        return cluster_disown_pods(worker, &pass->arena, objects) ? CLUSTER_DONE : DISOWN_AGAIN_MS;
    if (objects->record && objects->record->from_later_release)
        log_warn(worker->subject, "leaving the cluster alone, because of its record: %s",
                 objects->record->unreadable);
    if (ownership_decide(objects, &worker->self) == OWNERSHIP_NONE && !record_store_get(worker->store))
        return CLUSTER_DONE;
    cluster_renew_patience(worker);
    bool may_write = !worker->unfinished && follow_record(worker, objects->record);
    objects->record =
        may_write ? record_store_get(worker->store) : record_store_latest(worker->store, objects->record);
    enum ownership ownership = ownership_decide(objects, &worker->self);
    if (ownership == OWNERSHIP_KEEP)
        return reconcile(worker, pass, may_write);
    overtake_unfinished(worker);
    if (ownership == OWNERSHIP_AWAIT)
        return await_release(worker, objects, may_write);
    if (ownership == OWNERSHIP_NONE)
        return may_write || worker->unfinished ? CLUSTER_DONE : AFTER_FAILURE_MS;
    if (!may_write || !save_owner(worker, objects, (struct record_owner){"", "", ""}))
        return AFTER_FAILURE_MS;
    log_info(worker->subject, "released the cluster to another controller");
    return CLUSTER_DONE;
}

/* While the Lease cannot be renewed, it acts on nothing. It keeps its connections, since a new one needs
 * Kubernetes to vouch for the pod, and after an outage that takes as long as the kubelets do. */
static int stand_by(struct cluster_worker *worker, struct pass *pass)
{
    overtake_unfinished(worker);
    history_free(&worker->planner_history);
    worker->planner_history = (struct history){0};
    worker->pause_run_id[0] = '\0'; /* a person may end the pause meanwhile */
    metrics_set_cluster(worker->namespace, worker->cluster, NULL);
    if (ownership_is_recorded(record_store_get(worker->store), &worker->self))
        (void)cluster_probe(worker, &pass->arena, &pass->objects);
    return AFTER_FAILURE_MS;
}

int cluster_pass(struct cluster_worker *worker)
{
    history_advance(&worker->history, clock_steady_ms());
    worker->mover = worker->mover ? worker->mover : key_mover_new(worker);
    if (pool_is_alarmed(worker->pool))
        overtake_unfinished(worker);
    if (worker->unfinished && carry_on(worker, worker->unfinished)) {
        free_pass(worker->unfinished);
        worker->unfinished = NULL;
    }

    struct cache *cache = worker->services->cache;
    struct pass *pass = memory_alloc(sizeof *pass);
    pass->objects = *orphans_restore(&pass->arena,
                                     cache_cluster(cache, &pass->arena, worker->namespace, worker->cluster));
    bool is_informed = cache_has_listed(cache, worker->namespace);
    int again_ms = cluster_is_led(worker) && is_informed ? lead(worker, pass) : stand_by(worker, pass);
    if (pass != worker->unfinished)
        free_pass(pass);
    if (!worker->unfinished)
        record_store_tidy(worker->store);
    key_mover_tidy(worker->mover);
    return again_ms;
}

void cluster_end_passes(struct cluster_worker *worker)
{
    errand_cancel(&worker->nodes);
    errand_cancel(&worker->volumes);
    errand_cancel(&worker->adoption);
    errand_cancel(&worker->labels);
    errand_cancel(&worker->eviction);
    claim_uids_end(worker);
    surveyor_end(worker);
    router_end(worker);
    if (worker->mover)
        key_mover_free(worker->mover);
    if (worker->unfinished)
        free_pass(worker->unfinished);
    metrics_set_cluster(worker->namespace, worker->cluster, NULL);
    history_free(&worker->planner_history);
    history_free(&worker->history);
}
