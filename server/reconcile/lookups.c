#include "server/reconcile/lookups.h"

#include <string.h>

#include "base/clock.h"
#include "server/kube/hosts.h"

enum {
    HOST_AGE_AT_REST_MS = 10000,
    HOST_AGE_IN_TROUBLE_MS = 2000,
    HOST_AGE_IN_DRAIN_MS = 300, /* a cordon comes just before its evictions */
    HOST_AGE_AS_PROOF_MS = 5000,
    HOST_BUDGET_MS = 100, /* for one errand, so that a large cluster does not keep the API server busy */
    HEARTBEAT_AGE_MS = 500,
    VOLUME_AGE_MS = 120000,
};

/* The node of a recorded pod that no longer exists. */
struct left_host {
    const char *name;
    int64_t since_ms; /* when the last such pod was first missed */
};

struct node_lookups {
    struct hosts *hosts;
    const char **names;
    size_t count;
    int64_t age_ms;
    struct left_host *left;
    size_t left_count;
};

/* Only a heartbeat that was read after the pod was gone lets a later one prove that the kubelet has lived. */
static int64_t heartbeat_age_ms(const struct left_host *left)
{
    int64_t gone_ms = clock_steady_ms() - left->since_ms;
    return gone_ms < HEARTBEAT_AGE_MS ? gone_ms : HEARTBEAT_AGE_MS;
}

static void read_nodes(struct errand *errand)
{
    const struct node_lookups *job = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_BACKGROUND);
    for (size_t i = 0; i < job->left_count; i++) {
        (void)hosts_heartbeat(job->hosts, job->left[i].name, heartbeat_age_ms(&job->left[i]));
        (void)hosts_get(job->hosts, &errand->arena, job->left[i].name, HOST_AGE_IN_TROUBLE_MS);
    }
    for (size_t i = 0; i < job->count; i++)
        (void)hosts_get(job->hosts, &errand->arena, job->names[i], HOSTS_ANY_AGE);
    hosts_refresh(job->hosts, job->names, job->count, job->age_ms, HOST_BUDGET_MS);
}

static void add_left_hosts(struct cluster_worker *worker, struct arena *arena,
                           const struct cluster_objects *objects, struct node_lookups *job)
{
    for (size_t i = 0; objects->record && i < objects->record->identity_count; i++) {
        const struct record_identity *identity = &objects->record->identities[i];
        bool needed = !identity->gone && *identity->host;
        for (size_t j = 0; needed && j < objects->pod_count; j++)
            needed = !text_equal(objects->pods[j]->meta.uid, identity->pod_uid);
        if (!needed)
            continue;
        int64_t since_ms =
            history_first_value(&worker->history, "pod gone", identity->pod_uid, clock_steady_ms());
        struct left_host *left = NULL;
        for (size_t j = 0; j < job->left_count; j++)
            left = text_equal(job->left[j].name, identity->host) ? &job->left[j] : left;
        left = left ? left : ARENA_PUSH(arena, job->left, job->left_count);
        if (since_ms >= left->since_ms)
            *left = (struct left_host){arena_strdup(arena, identity->host), since_ms};
    }
}

static struct node_lookups *list_nodes(struct cluster_worker *worker, struct arena *arena,
                                       const struct cluster_objects *objects)
{
    struct node_lookups *job = ARENA_NEW(arena, struct node_lookups, 1);
    job->hosts = worker->services->hosts;
    job->age_ms = worker->was_healthy ? HOST_AGE_AT_REST_MS : HOST_AGE_IN_TROUBLE_MS;
    job->names = ARENA_NEW(arena, const char *, objects->pod_count);
    for (; job->count < objects->pod_count; job->count++) {
        const struct pod *pod = objects->pods[job->count];
        job->names[job->count] = arena_strdup(arena, pod->spec.node_name);
        if (leave_request_read(pod).kind == LEAVE_EVICTION)
            job->age_ms = HOST_AGE_IN_DRAIN_MS;
    }
    add_left_hosts(worker, arena, objects, job);
    return job;
}

static bool is_any_stale(const struct node_lookups *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (!hosts_is_fresh(job->hosts, job->names[i], job->age_ms))
            return true;
    return job->left_count > 0;
}

static bool fill_hosts(struct arena *arena, const struct node_lookups *job, struct snapshot *snapshot)
{
    static const struct host unknown = {.boot_id = ""};
    bool complete = true;
    const struct host **hosts = ARENA_NEW(arena, const struct host *, job->count);
    for (size_t i = 0; i < job->count; i++) {
        for (size_t j = 0; j < i && !hosts[i]; j++)
            hosts[i] = text_equal(job->names[j], job->names[i]) ? hosts[j] : NULL;
        hosts[i] = hosts[i] ? hosts[i] : hosts_peek(job->hosts, arena, job->names[i], HOSTS_ANY_AGE);
        complete &= hosts[i] != NULL;
        hosts[i] = hosts[i] ? hosts[i] : &unknown;
    }
    struct abandoned_host *abandoned = ARENA_NEW(arena, struct abandoned_host, job->left_count);
    for (size_t i = 0; i < job->left_count; i++) {
        const struct left_host *left = &job->left[i];
        const struct host *host = hosts_peek(job->hosts, arena, left->name, HOST_AGE_AS_PROOF_MS);
        abandoned[i] = (struct abandoned_host){left->name, host ? host : &unknown,
                                               hosts_peek_heartbeat(job->hosts, left->name, left->since_ms)};
    }
    snapshot->hosts = hosts;
    snapshot->abandoned_hosts = abandoned;
    snapshot->abandoned_host_count = job->left_count;
    return complete;
}

bool lookups_fill_hosts(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    struct errand *errand = &worker->nodes;
    const struct node_lookups *job = list_nodes(worker, arena, snapshot->objects);
    bool was_running = errand->running, is_late = was_running && !errand_collect(errand);
    if (!is_late && is_any_stale(job)) {
        arena_free(&errand->arena);
        errand_start(errand, read_nodes, list_nodes(worker, &errand->arena, snapshot->objects));
        is_late = !cluster_await(worker, errand) || !errand_collect(errand);
    }
    bool complete = fill_hosts(arena, job, snapshot);
    /* A proof is worth a pass, unless that would have passes and errands start each other without end. */
    if (is_late && (!complete || (job->left_count && !was_running)))
        errand_wake_at_end(errand, worker->thread);
    return complete;
}

struct claim_lookups {
    const struct cluster_worker *worker;
    struct claim {
        const char *pod_uid, *name;
        bool tied;
    } * claims;
    size_t count;
};

static json_object *get_spec(const struct cluster_worker *worker, struct arena *arena, const char *path)
{
    static const struct json_shape shape[] = {{"spec", NULL}, {0}};
    struct kube_answer answer;
    bool found = kube_call(worker->services->kube, arena,
                           &(struct kube_call){KUBE_GET, path, NULL, shape, 1000}, &answer);
    return found ? json_at(answer.object, "spec") : NULL;
}

/* A volume that cannot be read counts as tied: a preferred rule never leaves a pod Pending. */
static bool is_claim_tied(const struct cluster_worker *worker, struct arena *arena, const char *claim)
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

static void read_claims(struct errand *errand)
{
    struct claim_lookups *job = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_UPKEEP);
    for (size_t i = 0; i < job->count; i++)
        job->claims[i].tied = is_claim_tied(job->worker, &errand->arena, job->claims[i].name);
}

static void collect_claims(struct cluster_worker *worker)
{
    if (!errand_collect(&worker->volumes))
        return;
    const struct claim_lookups *job = worker->volumes.data;
    for (size_t i = 0; i < job->count; i++) {
        history_stamp(&worker->history, "volumes read", job->claims[i].pod_uid);
        if (job->claims[i].tied)
            history_stamp(&worker->history, "tied", job->claims[i].pod_uid);
    }
    arena_free(&worker->volumes.arena);
}

static bool needs_its_volumes_read(const struct cluster_objects *objects, const struct pod *pod)
{
    bool has_claim = false;
    for (size_t i = 0; i < pod->spec.volume_count; i++)
        has_claim |= !text_is_empty(pod->spec.volumes[i].claim_name);
    for (size_t i = 0; i < objects->pod_count && has_claim && *pod->spec.node_name && pod->shard != NO_INDEX;
         i++)
        if (objects->pods[i] != pod && objects->pods[i]->shard == pod->shard &&
            text_equal(objects->pods[i]->spec.node_name, pod->spec.node_name))
            return true;
    return false;
}

static void start_claims(struct cluster_worker *worker, const struct cluster_objects *objects)
{
    struct arena *arena = &worker->volumes.arena;
    struct claim_lookups job = {.worker = worker};
    for (size_t i = 0; i < objects->pod_count; i++) {
        const struct pod *pod = objects->pods[i];
        if (!needs_its_volumes_read(objects, pod) ||
            history_age(&worker->history, "volumes read", pod->meta.uid) < VOLUME_AGE_MS)
            continue;
        for (size_t j = 0; j < pod->spec.volume_count; j++)
            if (!text_is_empty(pod->spec.volumes[j].claim_name))
                *ARENA_PUSH(arena, job.claims, job.count) =
                    (struct claim){arena_strdup(arena, pod->meta.uid),
                                   arena_strdup(arena, pod->spec.volumes[j].claim_name), false};
    }
    if (job.count == 0)
        return;
    struct claim_lookups *kept = ARENA_NEW(arena, struct claim_lookups, 1);
    *kept = job;
    errand_start(&worker->volumes, read_claims, kept);
    cluster_await_or_return(worker, &worker->volumes);
    collect_claims(worker);
}

bool lookups_fill_volumes(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    const struct cluster_objects *objects = snapshot->objects;
    collect_claims(worker);
    if (!worker->volumes.running)
        start_claims(worker, objects);
    bool *tied = ARENA_NEW(arena, bool, objects->pod_count), complete = true;
    for (size_t i = 0; i < objects->pod_count; i++) {
        const char *uid = objects->pods[i]->meta.uid;
        if (!needs_its_volumes_read(objects, objects->pods[i]))
            continue;
        complete &= history_age(&worker->history, "volumes read", uid) != HISTORY_NEVER;
        tied[i] = history_age(&worker->history, "tied", uid) != HISTORY_NEVER;
    }
    snapshot->tied_to_host = tied;
    return complete;
}
