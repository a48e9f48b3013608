/* One pass over one cluster, and the ownership that it needs. */
#include "base/clock.h"
#include "base/log.h"
#include "policy/planner/ownership.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "server/kube/cache.h"
#include "server/kube/lease.h"
#include "server/kube/pods.h"
#include "server/reconcile/cluster_worker.h"
#include "server/runtime/metrics.h"

enum {
    AFTER_FAILURE_MS = 500,
    SOON_MS = 20,
    MARKS_PER_PASS = 6, /* each is an API call, during which no failover can start */
    MARK_AGAIN_MS = 2000,
    MARK_TIMEOUT_MS = 2000,
    NOT_FOUND = 404,
    CONFLICT = 409,
    UID_CHANGED = 422,
};

static bool is_leader(const struct cluster_worker *worker)
{
    return !atomic_load(worker->stopping) && lease_is_held(worker->services->lease);
}

bool cluster_may_act(struct cluster_worker *worker)
{
    struct error error;
    if (!is_leader(worker) || clock_steady_ms() < worker->fenced_until_ms)
        return false;
    if (clock_steady_ms() - record_store_confirmed_ms(worker->store) >= OWNERSHIP_TRUST_MS &&
        !record_store_refresh(worker->store, &error))
        return false;
    return ownership_is_recorded(record_store_get(worker->store), &worker->self) && is_leader(worker);
}

static bool save(struct cluster_worker *worker, const struct record *next,
                 const struct cluster_objects *objects)
{
    struct error error;
    /* The record may have been read again in this pass, and `next` follows from the older one. */
    if (!is_leader(worker) || record_store_get(worker->store) != objects->record)
        return false;
    if (record_store_save(worker->store, next, objects, &error))
        return true;
    /* Losing a compare-and-swap once is no trouble. */
    if (history_lasting(&worker->history, "unsaved", "") >= AFTER_FAILURE_MS)
        cluster_tell_trouble(worker, error.text);
    return false;
}

static bool save_owner(struct cluster_worker *worker, const struct cluster_objects *objects,
                       struct record_owner owner)
{
    struct record next = *objects->record;
    next.owner = owner;
    return save(worker, &next, objects);
}

static int await_release(struct cluster_worker *worker, const struct cluster_objects *objects)
{
    const char *owner = objects->record->owner.controller;
    if (history_lasting(&worker->history, "awaiting release", owner) < OWNERSHIP_PATIENCE_MS)
        return AFTER_FAILURE_MS;
    if (save_owner(worker, objects, worker->self)) {
        log_warn(worker->subject, "taking the cluster from controller %s, which did not release it", owner);
        worker->fenced_until_ms = clock_steady_ms() + OWNERSHIP_FENCE_MS;
    }
    return AFTER_FAILURE_MS;
}

static void mark_pods(struct cluster_worker *worker, struct arena *arena, struct plan *plan,
                      const struct record *next)
{
    int budget = MARKS_PER_PASS;
    EACH_NODE (node, plan->topology) {
        const struct meta *pod = &node->pod->meta;
        struct pod_metadata changes = pod_metadata_changes(arena, plan, next, node);
        if (changes.labels.count + changes.annotations.count == 0)
            continue;
        if (budget == 0) {
            plan->again_ms = 0;
            return;
        }
        /* Until the watch shows a new version, the difference may be the one that we have just mended. */
        if (!history_due(&worker->history, pod->uid, pod->resource_version, MARK_AGAIN_MS) ||
            !cluster_may_act(worker))
            continue;
        budget--;
        struct kube_answer answer;
        if (!pods_patch_metadata(worker->services->kube, pod, &changes, MARK_TIMEOUT_MS, &answer) &&
            answer.status != NOT_FOUND && answer.status != CONFLICT && answer.status != UID_CHANGED) {
            cluster_tell_trouble(worker, arena_printf(arena, "cannot label a pod: %s", answer.error.text));
            return;
        }
    }
}

static int reconcile(struct cluster_worker *worker, struct arena *arena,
                     const struct cluster_objects *objects)
{
    if (clock_steady_ms() < worker->fenced_until_ms || !cluster_adopt_pods(worker, arena, objects))
        return AFTER_FAILURE_MS;
    if (objects->record && *objects->record->unreadable && *objects->record->cluster)
        cluster_tell_trouble(worker,
                             arena_printf(arena, "rebuilding the record: %s", objects->record->unreadable));

    struct plan *plan =
        planner_plan(arena, cluster_observe(worker, arena, objects), &worker->planner_history);
    metrics_count_pass();
    cluster_act(worker, arena, plan, true);

    /* All other actions wait for the record: proof of a crash needs each id on it, and a move its plan. */
    struct record *next = record_update(arena, plan);
    next->owner = worker->self;
    next->status = status_describe(arena, plan);
    worker->was_healthy = plan->healthy;
    if (!save(worker, next, objects))
        return history_lasting(&worker->history, "unsaved", "") ? AFTER_FAILURE_MS : SOON_MS;
    cluster_tell_status(worker, plan, next);
    cluster_act(worker, arena, plan, false);
    mark_pods(worker, arena, plan, next);
    return plan->again_ms;
}

static int pass(struct cluster_worker *worker, struct arena *arena)
{
    struct cluster_objects objects =
        *cache_cluster(worker->services->cache, arena, worker->namespace, worker->cluster);
    struct error error;
    if (objects.workload_count == 0)
        return cluster_disown_pods(worker, arena, &objects) ? CLUSTER_DONE : MARK_AGAIN_MS;
    if (objects.record && objects.record->from_later_release)
        log_warn(worker->subject, "leaving the cluster alone, because of its record: %s",
                 objects.record->unreadable);
    if (ownership_decide(&objects, &worker->self) == OWNERSHIP_NONE && !record_store_get(worker->store))
        return CLUSTER_DONE;
    if (!record_store_follow(worker->store, objects.record, &error)) {
        cluster_tell_trouble(worker, error.text);
        return AFTER_FAILURE_MS;
    }
    objects.record = record_store_get(worker->store);
    switch (ownership_decide(&objects, &worker->self)) {
    case OWNERSHIP_KEEP:
        return reconcile(worker, arena, &objects);
    case OWNERSHIP_AWAIT:
        return await_release(worker, &objects);
    case OWNERSHIP_RELEASE:
        if (!save_owner(worker, &objects, (struct record_owner){"", "", ""}))
            return AFTER_FAILURE_MS;
        log_info(worker->subject, "released the cluster to another controller");
        break;
    case OWNERSHIP_NONE:
        break;
    }
    return CLUSTER_DONE;
}

int cluster_pass(struct cluster_worker *worker)
{
    struct arena arena = {0};
    history_advance(&worker->history, clock_steady_ms());
    bool is_informed = cache_has_listed(worker->services->cache, worker->namespace);
    int again_ms = is_leader(worker) && is_informed ? pass(worker, &arena) : AFTER_FAILURE_MS;
    arena_free(&arena);
    record_store_tidy(worker->store);
    return again_ms;
}
