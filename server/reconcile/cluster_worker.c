#include "server/reconcile/cluster_worker.h"

#include "base/clock.h"
#include "policy/planner/ownership.h"
#include "server/kube/lease.h"

enum {
    /* A sound API server answers within this, and then one pass does all of its work in order. */
    PATIENCE_MS = 50
};

bool cluster_is_led(const struct cluster_worker *worker)
{
    return !worker->thread->stopping && lease_is_held(worker->services->lease);
}

int64_t cluster_owned_until_ms(const struct cluster_worker *worker)
{
    return record_store_confirmed_ms(worker->store) + OWNERSHIP_TRUST_MS;
}

bool cluster_may_fail_over(const struct cluster_worker *worker, const struct record *record)
{
    /* Where the record is the vote, a cached one will not do: it may be from before the last. */
    if (record_mode(record) == MODE_REPLICATION && record != record_store_get(worker->store))
        return false;
    return clock_steady_ms() >= worker->fenced_until_ms && ownership_is_recorded(record, &worker->self) &&
           cluster_is_led(worker);
}

bool cluster_may_act(const struct cluster_worker *worker)
{
    return clock_steady_ms() < cluster_owned_until_ms(worker) &&
           cluster_may_fail_over(worker, record_store_get(worker->store));
}

void cluster_renew_patience(struct cluster_worker *worker)
{
    worker->patient_until_ms = clock_steady_ms() + PATIENCE_MS;
}

bool cluster_await(struct cluster_worker *worker, struct errand *errand)
{
    if (errand->running)
        pool_watch(worker->pool, errand->done_fd, worker->patient_until_ms);
    return !errand->running || errand->done;
}

void cluster_await_or_return(struct cluster_worker *worker, struct errand *errand)
{
    if (!cluster_await(worker, errand))
        errand_wake_at_end(errand, worker->thread);
}

void cluster_begin_errand(struct errand *errand, enum kube_lane lane)
{
    kube_use_lane(lane);
    kube_stop_with(&errand->worker);
}

struct meta cluster_copy_name(struct arena *arena, const struct meta *pod)
{
    return (struct meta){.namespace = arena_strdup(arena, pod->namespace),
                         .name = arena_strdup(arena, pod->name),
                         .uid = arena_strdup(arena, pod->uid),
                         .resource_version = arena_strdup(arena, pod->resource_version)};
}
