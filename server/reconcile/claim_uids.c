#include "server/reconcile/claim_uids.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    READ_TIMEOUT_MS = 1000,
    RETRY_MS = 5000,
};

struct pod_claims {
    const char *pod_uid;
    const char *uids; /* as in struct snapshot */
    int64_t read_ms;
    const char **names; /* if they are to be read */
    size_t name_count;
};

struct claim_table {
    const struct cluster_worker *worker;
    struct pod_claims *pods;
    size_t count;
};

struct claim_reader {
    struct errand errand; /* fills in the next table */
    struct arena arena;
    struct claim_table known;
};

static const char *read_uids(const struct cluster_worker *worker, struct arena *arena,
                             const struct pod_claims *pod)
{
    static const struct json_shape uid_shape[] = {{"uid", NULL}, {0}};
    static const struct json_shape shape[] = {{"metadata", uid_shape}, {0}};
    const char *uids = NULL;
    for (size_t i = 0; i < pod->name_count; i++) {
        struct kube_name name = {"/api/v1", worker->namespace, "persistentvolumeclaims", pod->names[i]};
        struct kube_answer answer;
        if (!kube_get(worker->services->kube, arena, name, shape, READ_TIMEOUT_MS, &answer))
            return "";
        uids = arena_join(arena, uids, ",", json_copy(arena, answer.object, "metadata.uid"));
    }
    return uids;
}

static void read_table(struct errand *errand)
{
    struct claim_table *table = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_BACKGROUND);
    for (struct pod_claims *pod = table->pods; pod != table->pods + table->count; pod++) {
        if (!pod->name_count)
            continue;
        pod->uids = read_uids(table->worker, &errand->arena, pod);
        pod->read_ms = clock_steady_ms();
    }
}

static bool has_claim(const struct pod *pod)
{
    for (size_t i = 0; i < pod->spec.volume_count; i++)
        if (!text_is_empty(pod->spec.volumes[i].claim_name))
            return true;
    return false;
}

static const struct pod_claims *find(const struct claim_reader *reader, const struct pod *pod)
{
    for (size_t i = 0; i < reader->known.count; i++)
        if (text_equal(reader->known.pods[i].pod_uid, pod->meta.uid))
            return &reader->known.pods[i];
    return NULL;
}

static bool is_due(const struct claim_reader *reader, const struct pod *pod)
{
    const struct pod_claims *known = find(reader, pod);
    return *pod->spec.node_name && has_claim(pod) &&
           (!known || (!*known->uids && clock_steady_ms() - known->read_ms >= RETRY_MS));
}

static void start_reading(struct cluster_worker *worker, const struct cluster_objects *objects)
{
    struct claim_reader *reader = worker->claim_reader;
    struct arena *arena = &reader->errand.arena;
    struct claim_table *table = ARENA_NEW(arena, struct claim_table, 1);
    table->worker = worker;
    for (size_t i = 0; i < objects->pod_count; i++) {
        const struct pod *pod = objects->pods[i];
        const struct pod_claims *known = find(reader, pod);
        bool is_to_read = is_due(reader, pod);
        if (!known && !is_to_read)
            continue;
        struct pod_claims *next = ARENA_PUSH(arena, table->pods, table->count);
        *next = (struct pod_claims){.pod_uid = arena_strdup(arena, pod->meta.uid),
                                    .uids = known ? arena_strdup(arena, known->uids) : "",
                                    .read_ms = known ? known->read_ms : 0};
        for (size_t j = 0; is_to_read && j < pod->spec.volume_count; j++)
            if (!text_is_empty(pod->spec.volumes[j].claim_name))
                *ARENA_PUSH(arena, next->names, next->name_count) =
                    arena_strdup(arena, pod->spec.volumes[j].claim_name);
    }
    errand_start(&reader->errand, read_table, table);
    errand_wake_at_end(&reader->errand, worker->thread);
}

static void collect(struct claim_reader *reader)
{
    if (!errand_collect(&reader->errand))
        return;
    arena_free(&reader->arena);
    reader->known = *(struct claim_table *)reader->errand.data;
    reader->arena = reader->errand.arena;
    reader->errand.arena = (struct arena){0};
}

void claim_uids_fill(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    const struct cluster_objects *objects = snapshot->objects;
    if (snapshot->desired->settings.mode != MODE_REPLICATION)
        return;
    if (!worker->claim_reader)
        worker->claim_reader = memory_alloc(sizeof *worker->claim_reader);
    struct claim_reader *reader = worker->claim_reader;
    collect(reader);
    const char **uids = ARENA_NEW(arena, const char *, objects->pod_count);
    bool is_any_due = false;
    for (size_t i = 0; i < objects->pod_count; i++) {
        const struct pod_claims *known = find(reader, objects->pods[i]);
        uids[i] = known ? arena_strdup(arena, known->uids) : has_claim(objects->pods[i]) ? NULL : "";
        is_any_due |= is_due(reader, objects->pods[i]);
    }
    snapshot->claim_uids = uids;
    if (is_any_due && !reader->errand.running)
        start_reading(worker, objects);
}

void claim_uids_end(struct cluster_worker *worker)
{
    if (!worker->claim_reader)
        return;
    errand_cancel(&worker->claim_reader->errand);
    arena_free(&worker->claim_reader->arena);
    free(worker->claim_reader);
}
