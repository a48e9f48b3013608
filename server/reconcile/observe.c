/* Gathers a snapshot. It changes nothing. */
#include <string.h>

#include "base/clock.h"
#include "server/kube/hosts.h"
#include "server/reconcile/cluster_worker.h"

enum {
    HOST_AGE_AT_REST_MS = 10000,
    HOST_AGE_IN_TROUBLE_MS = 2000,
    HOST_AGE_IN_DRAIN_MS = 300, /* a cordon comes just before its evictions */
    HOST_BUDGET_MS = 100,       /* for one pass, in which a failover may be waiting */
    HEARTBEAT_AGE_MS = 500,
    VOLUME_AGE_MS = 120000,
};

static const struct settings *settings_of(const struct snapshot *snapshot, const struct pod *pod)
{
    for (size_t i = 0; i < snapshot->objects->workload_count; i++)
        if (text_equal(snapshot->objects->workloads[i]->meta.name, pod->workload))
            return &snapshot->objects->workloads[i]->settings;
    return &pod->settings;
}

static void read_hosts(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    static const struct host unscheduled = {.boot_id = ""};
    const struct cluster_objects *objects = snapshot->objects;
    int64_t age_ms = worker->was_healthy ? HOST_AGE_AT_REST_MS : HOST_AGE_IN_TROUBLE_MS;
    for (size_t i = 0; i < objects->pod_count; i++)
        if (leave_request_read(objects->pods[i]).kind == LEAVE_EVICTION)
            age_ms = HOST_AGE_IN_DRAIN_MS;
    const char **names = ARENA_NEW(arena, const char *, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++)
        names[i] = objects->pods[i]->spec.node_name;
    hosts_refresh(worker->services->hosts, names, objects->pod_count, age_ms, HOST_BUDGET_MS);

    const struct host **hosts = ARENA_NEW(arena, const struct host *, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++) {
        for (size_t j = 0; j < i && !hosts[i]; j++)
            if (text_equal(names[j], names[i]))
                hosts[i] = hosts[j];
        if (!hosts[i])
            hosts[i] =
                *names[i] ? hosts_get(worker->services->hosts, arena, names[i], HOSTS_ANY_AGE) : &unscheduled;
    }
    snapshot->hosts = hosts;
}

/* The heartbeat is read after the pod was seen to be gone, and afresh at first, so that any later one proves
 * that the kubelet has lived since. */
static void read_abandoned_hosts(struct cluster_worker *worker, struct arena *arena,
                                 struct snapshot *snapshot)
{
    const struct cluster_objects *objects = snapshot->objects;
    struct abandoned_host *abandoned = NULL;
    size_t count = 0;
    for (size_t i = 0; objects->record && i < objects->record->identity_count; i++) {
        const struct record_identity *identity = &objects->record->identities[i];
        bool needed = !identity->gone && *identity->host;
        for (size_t j = 0; needed && j < objects->pod_count; j++)
            needed = !text_equal(objects->pods[j]->meta.uid, identity->pod_uid);
        if (!needed)
            continue;
        int64_t age_ms =
            history_lasting(&worker->history, "pod gone", identity->pod_uid) ? HEARTBEAT_AGE_MS : 0;
        struct abandoned_host *host = NULL;
        for (size_t j = 0; j < count; j++)
            host = text_equal(abandoned[j].name, identity->host) ? &abandoned[j] : host;
        *(host ? host : ARENA_PUSH(arena, abandoned, count)) = (struct abandoned_host){
            identity->host,
            hosts_get(worker->services->hosts, arena, identity->host, HOST_AGE_IN_TROUBLE_MS),
            hosts_heartbeat(worker->services->hosts, identity->host, age_ms),
        };
    }
    snapshot->abandoned_hosts = abandoned;
    snapshot->abandoned_host_count = count;
}

static json_object *get_spec(struct cluster_worker *worker, struct arena *arena, const char *path)
{
    static const struct json_shape shape[] = {{"spec", NULL}, {0}};
    struct kube_answer answer;
    bool found = kube_call(worker->services->kube, arena,
                           &(struct kube_call){KUBE_GET, path, NULL, shape, 1000}, &answer);
    return found ? json_at(answer.object, "spec") : NULL;
}

/* A volume that cannot be read counts as tied: a preferred rule never leaves a pod Pending. */
static bool is_claim_tied(struct cluster_worker *worker, struct arena *arena, const char *claim)
{
    const char *name =
        json_text(get_spec(worker, arena,
                           arena_printf(arena, "/api/v1/namespaces/%s/persistentvolumeclaims/%s",
                                        kube_escape(arena, worker->namespace), kube_escape(arena, claim))),
                  "volumeName");
    json_object *volume =
        name ? get_spec(worker, arena,
                        arena_printf(arena, "/api/v1/persistentvolumes/%s", kube_escape(arena, name)))
             : NULL;
    json_object *terms = json_at(volume, "nodeAffinity.required.nodeSelectorTerms");
    bool tied = !volume || json_at(volume, "hostPath");
    for (size_t i = 0; i < json_count(terms); i++) {
        json_object *expressions = json_at(json_item(terms, i), "matchExpressions");
        for (size_t j = 0; j < json_count(expressions); j++) {
            const char *key = span_of(json_text(json_item(expressions, j), "key")).at;
            tied |= !strstr(key, "zone") && !strstr(key, "region");
        }
    }
    return tied;
}

static bool is_pod_tied(struct cluster_worker *worker, struct arena *arena, const struct pod *pod)
{
    if (history_due(&worker->history, "volumes read", pod->meta.uid, VOLUME_AGE_MS))
        for (size_t i = 0; i < pod->spec.volume_count; i++)
            if (!text_is_empty(pod->spec.volumes[i].claim_name) &&
                is_claim_tied(worker, arena, pod->spec.volumes[i].claim_name))
                history_stamp(&worker->history, "tied", pod->meta.uid);
    return history_age(&worker->history, "tied", pod->meta.uid) != HISTORY_NEVER;
}

static void read_volumes(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    const struct cluster_objects *objects = snapshot->objects;
    bool *tied = ARENA_NEW(arena, bool, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++) {
        const struct pod *pod = objects->pods[i];
        for (size_t j = 0; j < objects->pod_count && *pod->spec.node_name && pod->shard != NO_INDEX; j++)
            if (j != i && objects->pods[j]->shard == pod->shard &&
                text_equal(objects->pods[j]->spec.node_name, pod->spec.node_name))
                tied[i] = is_pod_tied(worker, arena, pod);
    }
    snapshot->tied_to_host = tied;
}

static const char *current(struct arena *arena, const struct setback *setback, int64_t now_ms)
{
    return now_ms < setback->until_ms ? arena_strdup(arena, setback->error.text) : "";
}

struct snapshot *cluster_observe(struct cluster_worker *worker, struct arena *arena,
                                 const struct cluster_objects *objects)
{
    struct snapshot *snapshot = ARENA_NEW(arena, struct snapshot, 1);
    snapshot->objects = objects;
    snapshot->desired = desired_members_build(arena, objects);
    snapshot->slot_count = SLOT_COUNT;
    read_hosts(worker, arena, snapshot);
    read_abandoned_hosts(worker, arena, snapshot);
    read_volumes(worker, arena, snapshot);

    /* Valkey is asked last, so that its answers are fresh when they are acted on. */
    struct pool_target *targets = ARENA_NEW(arena, struct pool_target, objects->pod_count);
    struct report *reports = ARENA_NEW(arena, struct report, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++)
        targets[i] = (struct pool_target){objects->pods[i], settings_of(snapshot, objects->pods[i])};
    pool_observe(worker->pool, arena, targets, objects->pod_count, reports);
    snapshot->reports = reports;
    snapshot->sighting_count = pool_sightings(worker->pool, arena, &snapshot->sightings);
    snapshot->steady_ms = clock_steady_ms();
    snapshot->wall_ms = clock_wall_ms();
    snapshot->move_failure = current(arena, &worker->move_failure, snapshot->steady_ms);
    snapshot->denial = current(arena, &worker->denial, snapshot->steady_ms);
    return snapshot;
}
