#include "server/reconcile/router.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "policy/model/keys.h"
#include "server/kube/owners.h"
#include "server/kube/service.h"

enum {
    CHECK_AGAIN_MS = 10000, /* nothing watches them */
    RETRY_MS = 1000,
    FAILURE_IS_NEWS_MS = 2000,
};

struct routing {
    const struct cluster_worker *worker;
    int64_t owned_until_ms;
    struct kept_service services[2]; /* for writes, and for reads */
    const char *pod_uid;
    enum service_outcome outcomes[2];
    struct error failures[2];
};

struct router {
    struct errand errand;
    char tried_uid[64], routed_uid[64];
    enum service_outcome outcome; /* of the Service for writes; `routed_uid` counts only if that was kept */
    int64_t due_ms, failing_ms;
    struct error failure;
};

static bool may_write(const void *context)
{
    const struct routing *job = context;
    return clock_steady_ms() < job->owned_until_ms && cluster_is_led(job->worker);
}

static void keep_services(struct errand *errand)
{
    struct routing *job = errand->data;
    cluster_begin_errand(errand, KUBE_LANE_BACKGROUND);
    for (size_t i = 0; i < COUNT_OF(job->services); i++)
        job->outcomes[i] = service_keep(job->worker->services->kube, &errand->arena, &job->services[i],
                                        may_write, job, &job->failures[i]);
}

static void collect(struct router *router)
{
    if (!errand_collect(&router->errand))
        return;
    const struct routing *job = router->errand.data;
    int64_t now_ms = clock_steady_ms();
    bool has_failed = job->outcomes[0] == SERVICE_FAILED || job->outcomes[1] == SERVICE_FAILED;
    /* A change that met another is worth a second try at once. */
    router->due_ms = now_ms + (!has_failed ? CHECK_AGAIN_MS : router->failing_ms ? RETRY_MS : 0);
    router->failing_ms = !has_failed ? 0 : router->failing_ms ? router->failing_ms : now_ms;
    router->outcome = job->outcomes[0];
    text_copy(router->routed_uid, sizeof router->routed_uid, span_of(job->pod_uid));
    router->failure = (struct error){0};
    for (size_t i = COUNT_OF(job->services); i-- > 0;)
        if (job->outcomes[i] == SERVICE_REFUSED ||
            (job->outcomes[i] == SERVICE_FAILED && now_ms - router->failing_ms >= FAILURE_IS_NEWS_MS))
            router->failure = job->failures[i];
    arena_free(&router->errand.arena);
}

void router_fill(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot)
{
    struct router *router = worker->router;
    if (!router)
        return;
    collect(router);
    bool is_known = router->outcome == SERVICE_KEPT;
    /* It leads nowhere until the pod has the label. */
    for (size_t i = 0; i < snapshot->objects->pod_count; i++) {
        const struct meta *pod = &snapshot->objects->pods[i]->meta;
        is_known &= !text_equal(pod->uid, router->routed_uid) ||
                    text_equal(pairs_get(&pod->labels, LABEL_POD_UID), pod->uid);
    }
    snapshot->routed_pod_uid = is_known ? arena_strdup(arena, router->routed_uid) : NULL;
    snapshot->cannot_route = router->outcome == SERVICE_REFUSED;
    snapshot->service_failure = arena_strdup(arena, router->failure.text);
}

/* It is known from a pod's configuration, before the server answers. */
static int client_port(const struct plan *plan)
{
    int port = 0;
    EACH_NODE (node, plan->topology)
        if (!node->report->port_is_presumed &&
            (!port || text_equal(node->pod->meta.uid, plan->writer_pod_uid)))
            port = node->report->port;
    return port;
}

bool router_is_due(struct cluster_worker *worker, const struct plan *plan)
{
    const struct router *router = worker->router;
    return plan->writer_pod_uid && client_port(plan) &&
           (!router || !text_equal(router->tried_uid, plan->writer_pod_uid) ||
            clock_steady_ms() >= router->due_ms);
}

static struct routing *describe(struct arena *arena, const struct cluster_worker *worker,
                                const struct plan *plan)
{
    struct routing *job = ARENA_NEW(arena, struct routing, 1);
    job->worker = worker;
    job->owned_until_ms = cluster_owned_until_ms(worker);
    job->pod_uid = arena_strdup(arena, plan->writer_pod_uid);
    struct kept_service both = {.namespace = worker->namespace,
                                .cluster = worker->cluster,
                                .port = client_port(plan),
                                .owners = owners_text(arena, plan->topology->snapshot->objects)};
    job->services[0] = job->services[1] = both;
    job->services[0].name = arena_printf(arena, "%s" WRITE_SERVICE_SUFFIX, worker->cluster);
    job->services[0].selects = (struct pair){LABEL_POD_UID, *job->pod_uid ? job->pod_uid : "none"};
    /* Some charts call a promoted replica not ready while the home is down. */
    job->services[0].ignores_readiness = true;
    job->services[1].name = arena_printf(arena, "%s" READ_SERVICE_SUFFIX, worker->cluster);
    job->services[1].selects = (struct pair){LABEL_IN_SYNC, "true"};
    return job;
}

void router_send(struct cluster_worker *worker, const struct plan *plan)
{
    if (worker->router)
        collect(worker->router);
    if (!router_is_due(worker, plan) || !cluster_may_act(worker))
        return;
    if (!worker->router) {
        worker->router = memory_alloc(sizeof *worker->router);
        worker->router->outcome = SERVICE_FAILED;
    }
    struct router *router = worker->router;
    if (!router->errand.running) {
        text_copy(router->tried_uid, sizeof router->tried_uid, span_of(plan->writer_pod_uid));
        errand_start(&router->errand, keep_services, describe(&router->errand.arena, worker, plan));
        /* A label that changes first would use up the turn of a proxy that paces itself. */
        cluster_renew_patience(worker);
        (void)cluster_await(worker, &router->errand);
    }
    if (!router->errand.done || !text_equal(plan->topology->snapshot->routed_pod_uid, plan->writer_pod_uid))
        errand_wake_at_end(&router->errand, worker->thread);
}

void router_end(struct cluster_worker *worker)
{
    if (!worker->router)
        return;
    errand_cancel(&worker->router->errand);
    free(worker->router);
}
