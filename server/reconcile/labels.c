#include "server/reconcile/labels.h"

#include "base/clock.h"
#include "server/kube/pods.h"

enum {
    PATCH_AGAIN_MS = 2000,
    PATCH_TIMEOUT_MS = 2000,
    PATCHES_AT_ONCE = 16, /* the rest would be out of date by their turn */
    NOT_FOUND = 404,
    CONFLICT = 409,
    UID_CHANGED = 422,
};

struct labelling {
    const struct cluster_worker *worker;
    int64_t owned_until_ms;
    struct {
        struct meta pod;
        struct pod_metadata changes;
    } patches[PATCHES_AT_ONCE];
    size_t count, tried;
    const char *failure;
};

static void send_patches(struct errand *errand)
{
    struct labelling *job = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_UPKEEP);
    for (; job->tried < job->count && !job->failure; job->tried++) {
        if (clock_steady_ms() >= job->owned_until_ms || !cluster_is_led(job->worker))
            break;
        struct kube_answer answer;
        if (!pods_patch_metadata(job->worker->services->kube, &job->patches[job->tried].pod,
                                 &job->patches[job->tried].changes, PATCH_TIMEOUT_MS, &answer) &&
            answer.status != NOT_FOUND && answer.status != CONFLICT && answer.status != UID_CHANGED)
            job->failure = arena_printf(&errand->arena, "cannot label a pod: %s", answer.error.text);
    }
    if (job->tried < job->count && !job->failure)
        errand_wake_at_end(errand, job->worker->thread);
}

static void collect(struct cluster_worker *worker)
{
    if (!errand_collect(&worker->labels))
        return;
    const struct labelling *job = worker->labels.data;
    for (size_t i = 0; i < job->tried; i++)
        history_stamp(&worker->history, job->patches[i].pod.uid, job->patches[i].pod.resource_version);
    if (job->failure)
        cluster_tell_trouble(worker, job->failure);
    arena_free(&worker->labels.arena);
}

/* Until the watch shows a new version, the difference may be the one that we have just mended. */
static bool is_due(const struct cluster_worker *worker, const struct node *node,
                   const struct pod_metadata *changes)
{
    const struct meta *pod = &node->pod->meta;
    return changes->labels.count + changes->annotations.count > 0 &&
           history_age(&worker->history, pod->uid, pod->resource_version) >= PATCH_AGAIN_MS;
}

bool labels_are_due(struct cluster_worker *worker, struct arena *arena, const struct plan *plan,
                    const struct record *next)
{
    collect(worker);
    EACH_NODE (node, plan->topology) {
        struct pod_metadata changes = pod_metadata_changes(arena, plan, next, node);
        if (is_due(worker, node, &changes))
            return true;
    }
    return false;
}

static struct pairs copy_pairs(struct arena *arena, struct pairs pairs)
{
    struct pairs copy = {ARENA_NEW(arena, struct pair, pairs.count), pairs.count};
    for (size_t i = 0; i < pairs.count; i++) {
        const char *value = pairs.items[i].value;
        copy.items[i] =
            (struct pair){arena_strdup(arena, pairs.items[i].key), value ? arena_strdup(arena, value) : NULL};
    }
    return copy;
}

void labels_send(struct cluster_worker *worker, struct arena *arena, const struct plan *plan,
                 const struct record *next)
{
    struct errand *errand = &worker->labels;
    if (!labels_are_due(worker, arena, plan, next) || !cluster_may_act(worker))
        return;
    if (errand->running) {
        errand_wake_at_end(errand, worker->thread);
        return;
    }
    struct labelling *job = ARENA_NEW(&errand->arena, struct labelling, 1);
    job->worker = worker;
    job->owned_until_ms = cluster_owned_until_ms(worker);
    EACH_NODE (node, plan->topology) {
        struct pod_metadata changes = pod_metadata_changes(arena, plan, next, node);
        if (job->count == PATCHES_AT_ONCE || !is_due(worker, node, &changes))
            continue;
        job->patches[job->count].pod = cluster_copy_name(&errand->arena, &node->pod->meta);
        job->patches[job->count++].changes =
            (struct pod_metadata){.labels = copy_pairs(&errand->arena, changes.labels),
                                  .annotations = copy_pairs(&errand->arena, changes.annotations)};
    }
    errand_start(errand, send_patches, job);
    /* Each patch comes back by the watch, and would start a pass of its own. */
    cluster_renew_patience(worker);
    if (cluster_await(worker, errand))
        collect(worker);
}
