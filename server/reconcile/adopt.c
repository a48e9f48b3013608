#include "server/reconcile/adopt.h"

#include "base/memory.h"
#include "policy/model/keys.h"
#include "server/kube/pods.h"

enum {
    SEARCH_AGAIN_MS = 5000,
    WATCH_CATCHES_UP_MS = 2000
};

struct search {
    struct arena *arena;
    const char *workload, *workload_uid, *selector;
    struct meta *found;
    size_t count;
    bool adopted;
};

struct adoption {
    const struct cluster_worker *worker;
    struct search *searches;
    size_t count;
    const char *failure;
};

static void consider(void *context, json_object *item)
{
    struct search *search = context;
    struct arena arena = {0};
    const struct pod *pod = pod_decode(&arena, item);
    if (text_equal(pod->workload, search->workload) && !pod->meta.deleting && !pod->finished)
        *ARENA_PUSH(search->arena, search->found, search->count) =
            cluster_copy_name(search->arena, &pod->meta);
    arena_free(&arena);
}

static void label_pods_of(struct adoption *job, struct search *search)
{
    const struct cluster_worker *worker = job->worker;
    struct arena *arena = search->arena;
    struct kube_answer answer;
    const char *selector =
        arena_join(arena, search->selector, ",", arena_printf(arena, LABEL_CLUSTER "!=%s", worker->cluster));
    const char *path = arena_printf(arena, "/api/v1/namespaces/%s/pods?labelSelector=%s",
                                    kube_escape(arena, worker->namespace), kube_escape(arena, selector));
    if (!kube_list(worker->services->kube, path, pod_shape, consider, search, &answer)) {
        job->failure = arena_printf(arena, "cannot list pods: %s", answer.error.text);
        return;
    }
    struct pair labels[] = {{LABEL_CLUSTER, worker->cluster}, {LABEL_CONTROLLER, worker->self.controller}};
    for (size_t i = 0; i < search->count && cluster_is_led(worker); i++) {
        if (pods_patch_metadata(worker->services->kube, &search->found[i],
                                &(struct pod_metadata){.labels = {labels, 2}}, 0, &answer))
            search->adopted = true;
        else
            job->failure = arena_printf(arena, "cannot label a pod: %s", answer.error.text);
    }
}

static void adopt(struct errand *errand)
{
    struct adoption *job = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_UPKEEP);
    for (size_t i = 0; i < job->count; i++)
        label_pods_of(job, &job->searches[i]);
}

static bool collect(struct cluster_worker *worker)
{
    if (!errand_collect(&worker->adoption))
        return false;
    const struct adoption *job = worker->adoption.data;
    for (size_t i = 0; i < job->count; i++)
        if (job->searches[i].adopted)
            history_stamp(&worker->history, "adopted", job->searches[i].workload_uid);
    if (job->failure)
        cluster_tell_trouble(worker, job->failure);
    arena_free(&worker->adoption.arena);
    return true;
}

static bool lacks_pods(const struct cluster_objects *objects, const struct workload *workload)
{
    int seen = 0;
    for (size_t i = 0; i < objects->pod_count; i++)
        seen += text_equal(objects->pods[i]->workload, workload->meta.name);
    return seen < workload->status_replicas && !workload->meta.deleting;
}

static void start(struct cluster_worker *worker, const struct cluster_objects *objects)
{
    struct arena *arena = &worker->adoption.arena;
    struct adoption job = {.worker = worker};
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (lacks_pods(objects, workload) && history_due(&worker->history, workload->meta.uid,
                                                         workload->meta.resource_version, SEARCH_AGAIN_MS))
            *ARENA_PUSH(arena, job.searches, job.count) = (struct search){
                .arena = arena,
                .workload = arena_strdup(arena, workload->meta.name),
                .workload_uid = arena_strdup(arena, workload->meta.uid),
                .selector = arena_strdup(arena, span_of(workload->selector).at),
            };
    }
    if (job.count == 0)
        return;
    struct adoption *kept = ARENA_NEW(arena, struct adoption, 1);
    *kept = job;
    errand_start(&worker->adoption, adopt, kept);
    cluster_await_or_return(worker, &worker->adoption);
    (void)collect(worker);
}

bool cluster_adopt_pods(struct cluster_worker *worker, const struct cluster_objects *objects)
{
    /* One whole pass comes between two searches, however slow they are. */
    if (!collect(worker) && !worker->adoption.running)
        start(worker, objects);
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (lacks_pods(objects, workload) &&
            (worker->adoption.running ||
             history_age(&worker->history, "adopted", workload->meta.uid) < WATCH_CATCHES_UP_MS))
            return false;
    }
    return true;
}

bool cluster_disown_pods(struct cluster_worker *worker, struct arena *arena,
                         const struct cluster_objects *objects)
{
    struct pair labels[] = {{LABEL_CLUSTER, NULL},
                            {LABEL_CONTROLLER, NULL},
                            {LABEL_ROLE, NULL},
                            {LABEL_POD_UID, NULL},
                            {LABEL_IN_SYNC, NULL}};
    struct kube *kube = worker->services->kube;
    bool complete = true;
    for (size_t i = 0; i < objects->pod_count && cluster_is_led(worker); i++) {
        const struct pod *pod = objects->pods[i];
        ++*worker->pulse;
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
    return complete && cluster_is_led(worker);
}
