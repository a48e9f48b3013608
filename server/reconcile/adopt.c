/* The watch sees only labelled pods. Those that passed no webhook, because they are older than the opt-in or
 * were admitted while it was down, and those that still carry an earlier name of the cluster, are found
 * through their workload's selector. */
#include "base/memory.h"
#include "policy/model/keys.h"
#include "server/kube/pods.h"
#include "server/reconcile/cluster_worker.h"

enum {
    SEARCH_AGAIN_MS = 5000,
    WATCH_CATCHES_UP_MS = 2000
};

struct search {
    struct arena *arena;
    const struct workload *workload;
    const struct pod **found;
    size_t count;
};

static void consider(void *context, json_object *item)
{
    struct search *search = context;

    const struct pod *pod = pod_decode(search->arena, item);
    if (text_equal(pod->workload, search->workload->meta.name) && !pod->meta.deleting && !pod->finished)
        *ARENA_PUSH(search->arena, search->found, search->count) = pod;
}

static void label_pods_of(struct cluster_worker *worker, struct arena *arena, const struct workload *workload)
{
    struct search search = {arena, workload, NULL, 0};
    struct kube_answer answer;
    const char *selector = arena_join(arena, workload->selector, ",",
                                      arena_printf(arena, LABEL_CLUSTER "!=%s", worker->cluster));
    const char *path = arena_printf(arena, "/api/v1/namespaces/%s/pods?labelSelector=%s",
                                    kube_escape(arena, worker->namespace), kube_escape(arena, selector));
    if (!kube_list(worker->services->kube, path, pod_shape, consider, &search, &answer)) {
        cluster_tell_trouble(worker, arena_printf(arena, "cannot list pods: %s", answer.error.text));
        return;
    }
    struct pair labels[] = {{LABEL_CLUSTER, worker->cluster}, {LABEL_CONTROLLER, worker->self.controller}};
    for (size_t i = 0; i < search.count; i++) {
        if (pods_patch_metadata(worker->services->kube, &search.found[i]->meta,
                                &(struct pod_metadata){.labels = {labels, 2}}, 0, &answer))
            history_stamp(&worker->history, "adopted", workload->meta.uid);
        else
            cluster_tell_trouble(worker, arena_printf(arena, "cannot label a pod: %s", answer.error.text));
    }
}

bool cluster_adopt_pods(struct cluster_worker *worker, struct arena *arena,
                        const struct cluster_objects *objects)
{
    bool complete = true;
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        int seen = 0;
        for (size_t j = 0; j < objects->pod_count; j++)
            seen += text_equal(objects->pods[j]->workload, workload->meta.name);
        if (seen >= workload->status_replicas || workload->meta.deleting)
            continue;
        if (history_due(&worker->history, workload->meta.uid, workload->meta.resource_version,
                        SEARCH_AGAIN_MS))
            label_pods_of(worker, arena, workload);
        complete &= history_age(&worker->history, "adopted", workload->meta.uid) >= WATCH_CATCHES_UP_MS;
    }
    return complete;
}

bool cluster_disown_pods(struct cluster_worker *worker, struct arena *arena,
                         const struct cluster_objects *objects)
{
    struct pair labels[] = {{LABEL_CLUSTER, NULL}, {LABEL_CONTROLLER, NULL}, {LABEL_ROLE, NULL}};
    struct kube *kube = worker->services->kube;
    bool complete = true;
    for (size_t i = 0; i < objects->pod_count; i++) {
        const struct pod *pod = objects->pods[i];
        if (pod->meta.deleting || pod->rule_shard != NO_INDEX ||
            pairs_get(&pod->meta.annotations, LABEL_CLUSTER) ||
            !text_equal(pod->settings.controller, worker->self.controller))
            continue;
        const struct workload *workload;
        struct kube_answer answer;
        if (!pods_fetch_workload(kube, arena, pod, &workload, &answer.error))
            complete = false;
        else if (workload && !*workload->settings.cluster &&
                 !pairs_get(&workload->template_meta.labels, LABEL_CLUSTER))
            complete &= pods_patch_metadata(
                kube, &pod->meta, &(struct pod_metadata){.labels = {labels, COUNT_OF(labels)}}, 0, &answer);
    }
    return complete;
}
