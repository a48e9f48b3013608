/* One pass over one cluster, and the ownership that it needs. */
#include "base/clock.h"
#include "base/log.h"
#include "policy/cluster/ledger.h"
#include "policy/cluster/ownership.h"
#include "policy/cluster/status.h"
#include "server/http/metrics.h"
#include "server/kube/cache.h"
#include "server/kube/lease.h"
#include "server/kube/pods.h"
#include "server/reconcile/keeper.h"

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

static bool is_leader(const struct keeper *keeper)
{
    return !atomic_load(keeper->stopping) && lease_is_held(keeper->services->lease);
}

bool keeper_may_act(struct keeper *keeper)
{
    struct error error;
    if (!is_leader(keeper) || clock_steady_ms() < keeper->fenced_until_ms)
        return false;
    if (clock_steady_ms() - record_store_confirmed_ms(keeper->store) >= OWNERSHIP_TRUST_MS &&
        !record_store_refresh(keeper->store, &error))
        return false;
    return ownership_is_recorded(record_store_get(keeper->store), &keeper->self) && is_leader(keeper);
}

static bool save(struct keeper *keeper, const struct record *next, const struct cluster_objects *objects)
{
    struct error error;
    /* The record may have been read again in this pass, and `next` follows from the older one. */
    if (!is_leader(keeper) || record_store_get(keeper->store) != objects->record)
        return false;
    if (record_store_save(keeper->store, next, objects, &error))
        return true;
    /* Losing a compare-and-swap once is no trouble. */
    if (history_lasting(&keeper->history, "unsaved", "") >= AFTER_FAILURE_MS)
        keeper_tell_trouble(keeper, error.text);
    return false;
}

static bool save_owner(struct keeper *keeper, const struct cluster_objects *objects,
                       struct record_owner owner)
{
    struct record next = *objects->record;
    next.owner = owner;
    return save(keeper, &next, objects);
}

static int await_release(struct keeper *keeper, const struct cluster_objects *objects)
{
    const char *owner = objects->record->owner.controller;
    if (history_lasting(&keeper->history, "awaiting release", owner) < OWNERSHIP_PATIENCE_MS)
        return AFTER_FAILURE_MS;
    if (save_owner(keeper, objects, keeper->self)) {
        log_warn(keeper->subject, "taking the cluster from controller %s, which did not release it", owner);
        keeper->fenced_until_ms = clock_steady_ms() + OWNERSHIP_FENCE_MS;
    }
    return AFTER_FAILURE_MS;
}

static void mark_pods(struct keeper *keeper, struct arena *arena, struct plan *plan,
                      const struct record *next)
{
    int budget = MARKS_PER_PASS;
    EACH_NODE (node, plan->topology) {
        const struct meta *pod = &node->pod->meta;
        struct marks marks = marks_plan(arena, plan, next, node);
        if (marks.labels.count + marks.annotations.count == 0)
            continue;
        if (budget == 0) {
            plan->again_ms = 0;
            return;
        }
        /* Until the watch shows a new version, the difference may be the one that we have just mended. */
        if (!history_due(&keeper->history, pod->uid, pod->resource_version, MARK_AGAIN_MS) ||
            !keeper_may_act(keeper))
            continue;
        budget--;
        struct kube_answer answer;
        if (!pods_mark(keeper->services->kube, pod, &marks, MARK_TIMEOUT_MS, &answer) &&
            answer.status != NOT_FOUND && answer.status != CONFLICT && answer.status != UID_CHANGED) {
            keeper_tell_trouble(keeper, arena_printf(arena, "cannot label a pod: %s", answer.error.text));
            return;
        }
    }
}

static int reconcile(struct keeper *keeper, struct arena *arena, const struct cluster_objects *objects)
{
    if (clock_steady_ms() < keeper->fenced_until_ms || !keeper_adopt_pods(keeper, arena, objects))
        return AFTER_FAILURE_MS;
    if (objects->record && *objects->record->unreadable && *objects->record->cluster)
        keeper_tell_trouble(keeper,
                            arena_printf(arena, "rebuilding the record: %s", objects->record->unreadable));

    struct plan *plan = plan_make(arena, keeper_observe(keeper, arena, objects), &keeper->planner_history);
    metrics_count_pass();
    keeper_act(keeper, arena, plan, true);

    /* All other actions wait for the record: proof of a crash needs each id on it, and a move its plan. */
    struct record *next = ledger_next(arena, plan);
    next->owner = keeper->self;
    next->status = status_describe(arena, plan);
    keeper->was_healthy = plan->healthy;
    if (!save(keeper, next, objects))
        return history_lasting(&keeper->history, "unsaved", "") ? AFTER_FAILURE_MS : SOON_MS;
    keeper_tell_status(keeper, plan, next);
    keeper_act(keeper, arena, plan, false);
    mark_pods(keeper, arena, plan, next);
    return plan->again_ms;
}

static int pass(struct keeper *keeper, struct arena *arena)
{
    struct cluster_objects objects =
        *cache_cluster(keeper->services->cache, arena, keeper->namespace, keeper->cluster);
    struct error error;
    if (objects.workload_count == 0)
        return keeper_disown_pods(keeper, arena, &objects) ? KEEPER_DONE : MARK_AGAIN_MS;
    if (objects.record && objects.record->from_later_release)
        log_warn(keeper->subject, "leaving the cluster alone, because of its record: %s",
                 objects.record->unreadable);
    if (ownership_decide(&objects, &keeper->self) == OWNERSHIP_NONE && !record_store_get(keeper->store))
        return KEEPER_DONE;
    if (!record_store_follow(keeper->store, objects.record, &error)) {
        keeper_tell_trouble(keeper, error.text);
        return AFTER_FAILURE_MS;
    }
    objects.record = record_store_get(keeper->store);
    switch (ownership_decide(&objects, &keeper->self)) {
    case OWNERSHIP_KEEP:
        return reconcile(keeper, arena, &objects);
    case OWNERSHIP_AWAIT:
        return await_release(keeper, &objects);
    case OWNERSHIP_RELEASE:
        if (!save_owner(keeper, &objects, (struct record_owner){"", "", ""}))
            return AFTER_FAILURE_MS;
        log_info(keeper->subject, "released the cluster to another controller");
        break;
    case OWNERSHIP_NONE:
        break;
    }
    return KEEPER_DONE;
}

int keeper_pass(struct keeper *keeper)
{
    struct arena arena = {0};
    history_advance(&keeper->history, clock_steady_ms());
    bool is_informed = cache_has_listed(keeper->services->cache, keeper->namespace);
    int again_ms = is_leader(keeper) && is_informed ? pass(keeper, &arena) : AFTER_FAILURE_MS;
    arena_free(&arena);
    record_store_tidy(keeper->store);
    return again_ms;
}
