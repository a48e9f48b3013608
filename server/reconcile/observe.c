#include "server/reconcile/observe.h"

#include "base/clock.h"
#include "server/kube/lease.h"
#include "server/reconcile/claim_uids.h"
#include "server/reconcile/lookups.h"
#include "server/reconcile/router.h"
#include "server/reconcile/surveyor.h"

static const struct settings *settings_of(const struct cluster_objects *objects, const struct pod *pod)
{
    for (size_t i = 0; i < objects->workload_count; i++)
        if (text_equal(objects->workloads[i]->meta.name, pod->workload))
            return &objects->workloads[i]->settings;
    return &pod->settings;
}

const struct report *cluster_probe(struct cluster_worker *worker, struct arena *arena,
                                   const struct cluster_objects *objects)
{
    struct pool_target *targets = ARENA_NEW(arena, struct pool_target, objects->pod_count);
    struct report *reports = ARENA_NEW(arena, struct report, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++)
        targets[i] = (struct pool_target){objects->pods[i], settings_of(objects, objects->pods[i])};
    pool_observe(worker->pool, arena, targets, objects->pod_count, reports);
    return reports;
}

static const char *current(struct arena *arena, const struct setback *setback, int64_t now_ms)
{
    return now_ms < setback->until_ms ? arena_strdup(arena, setback->error.text) : "";
}

struct snapshot *cluster_observe(struct cluster_worker *worker, struct arena *arena,
                                 const struct cluster_objects *objects, bool *complete)
{
    struct snapshot *snapshot = ARENA_NEW(arena, struct snapshot, 1);
    snapshot->objects = objects;
    snapshot->desired = desired_members_build(arena, objects);
    snapshot->slot_count = SLOT_COUNT;
    *complete &= lookups_fill_hosts(worker, arena, snapshot);
    *complete &= lookups_fill_volumes(worker, arena, snapshot);
    claim_uids_fill(worker, arena, snapshot);
    surveyor_fill(worker, snapshot);
    snapshot->in_touch_ms = lease_unbroken_ms(worker->services->lease);

    /* Valkey is asked last, so that its answers are fresh when they are acted on. */
    snapshot->reports = cluster_probe(worker, arena, objects);
    snapshot->sighting_count = pool_sightings(worker->pool, arena, &snapshot->sightings);
    snapshot->steady_ms = clock_steady_ms();
    snapshot->wall_ms = clock_wall_ms();
    snapshot->move_failure = current(arena, &worker->move_failure, snapshot->steady_ms);
    snapshot->big_key = current(arena, &worker->big_key, snapshot->steady_ms);
    snapshot->big_key_lacks_room = worker->big_key_lacks_room;
    snapshot->job_refusal = current(arena, &worker->job_refusal, snapshot->steady_ms);
    snapshot->eviction_failure = current(arena, &worker->eviction_failure, snapshot->steady_ms);
    snapshot->pause = (struct pause_receipt){arena_strdup(arena, worker->pause_run_id), worker->is_paused};
    router_fill(worker, arena, snapshot);
    snapshot->denial = current(arena, &worker->denial, snapshot->steady_ms);
    return snapshot;
}
