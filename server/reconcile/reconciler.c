/* Starts a worker thread for each cluster while the Lease is held, wakes it on changes, and ends it. */
#include "server/reconcile/reconciler.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/memory.h"
#include "server/kube/cache.h"
#include "server/kube/lease.h"
#include "server/reconcile/cluster_worker.h"
#include "server/runtime/metrics.h"
#include "server/runtime/worker.h"

enum {
    CHECK_LEASE_MS = 100
};

struct post {
    struct post *next;
    struct reconciler *reconciler;
    struct arena arena;
    const char *namespace, *cluster, *subject;
    struct worker worker;
    bool running, finished; /* its thread has been started; and has ended */
    bool changed;           /* since its last pass began */
};

struct reconciler {
    const struct services *services;
    struct worker supervisor;
    pthread_mutex_t lock; /* of the posts and their flags */
    struct post *posts;
};

static void on_change(void *context, const char *namespace, const char *cluster)
{
    struct reconciler *reconciler = context;
    pthread_mutex_lock(&reconciler->lock);
    struct post *post = reconciler->posts;
    while (post && !(text_equal(post->cluster, cluster) && text_equal(post->namespace, namespace)))
        post = post->next;
    if (!post) {
        post = memory_alloc(sizeof *post);
        *post = (struct post){.next = reconciler->posts, .reconciler = reconciler};
        post->namespace = arena_strdup(&post->arena, namespace);
        post->cluster = arena_strdup(&post->arena, cluster);
        post->subject = arena_printf(&post->arena, "%s/%s", namespace, cluster);
        reconciler->posts = post;
    }
    post->changed = true;
    worker_wake(post->running && !post->finished ? &post->worker : &reconciler->supervisor);
    pthread_mutex_unlock(&reconciler->lock);
}

static void set_flag(struct post *post, bool *flag, bool value)
{
    pthread_mutex_lock(&post->reconciler->lock);
    *flag = value;
    pthread_mutex_unlock(&post->reconciler->lock);
}

static void *keep(void *context)
{
    struct post *post = context;
    const struct services *services = post->reconciler->services;
    struct cluster_worker worker = {
        .services = services,
        .namespace = post->namespace,
        .cluster = post->cluster,
        .subject = post->subject,
        .stopping = &post->worker.stopping,
        .self = {services->controller_id, services->namespace, services->name},
        .pool = pool_new(services),
        .store = record_store_new(services->kube, post->namespace, post->cluster),
    };
    for (;;) {
        eventfd_t wakings;
        (void)eventfd_read(post->worker.wake_fd, &wakings);
        set_flag(post, &post->changed, false);
        int again_ms = atomic_load(worker.stopping) ? CLUSTER_DONE : cluster_pass(&worker);
        if (again_ms == CLUSTER_DONE)
            break;
        pool_wait(worker.pool, post->worker.wake_fd, again_ms);
    }
    metrics_set_cluster(post->namespace, post->cluster, NULL);
    history_free(&worker.planner_history);
    history_free(&worker.history);
    record_store_free(worker.store);
    pool_free(worker.pool);
    set_flag(post, &post->finished, true);
    worker_wake(&post->reconciler->supervisor);
    return NULL;
}

static void free_post(struct post *post)
{
    arena_free(&post->arena);
    free(post);
}

static void tend_posts(struct reconciler *reconciler)
{
    pthread_mutex_lock(&reconciler->lock);
    for (struct post **link = &reconciler->posts; *link;) {
        struct post *post = *link;
        if (post->finished) {
            worker_stop(&post->worker);
            post->running = post->finished = false;
        }
        if (!post->running && post->changed) {
            worker_start(&post->worker, keep, post);
            post->running = true;
        }
        if (post->running) {
            link = &post->next;
        } else {
            *link = post->next;
            free_post(post);
        }
    }
    pthread_mutex_unlock(&reconciler->lock);
}

/* With the listener gone, only this thread touches the list. */
static void stop_workers(struct reconciler *reconciler)
{
    cache_listen(reconciler->services->cache, NULL, NULL);
    for (struct post *post = reconciler->posts; post; post = post->next)
        if (post->running)
            worker_tell_to_stop(&post->worker);
    while (reconciler->posts) {
        struct post *post = reconciler->posts;
        reconciler->posts = post->next;
        if (post->running)
            worker_stop(&post->worker);
        free_post(post);
    }
}

static void *supervise(void *context)
{
    struct reconciler *reconciler = context;
    const struct services *services = reconciler->services;
    bool active = false;
    do {
        bool leading = lease_is_held(services->lease) && cache_is_synced(services->cache);
        if (leading && !active)
            cache_listen(services->cache, on_change, reconciler);
        else if (!leading && active)
            stop_workers(reconciler);
        active = leading;
        tend_posts(reconciler);
    } while (worker_sleep(&reconciler->supervisor, CHECK_LEASE_MS));
    stop_workers(reconciler);
    return NULL;
}

struct reconciler *reconciler_start(const struct services *services)
{
    struct reconciler *reconciler = memory_alloc(sizeof *reconciler);
    reconciler->services = services;
    pthread_mutex_init(&reconciler->lock, NULL);
    worker_start(&reconciler->supervisor, supervise, reconciler);
    return reconciler;
}

void reconciler_stop(struct reconciler *reconciler)
{
    worker_stop(&reconciler->supervisor);
    pthread_mutex_destroy(&reconciler->lock);
    free(reconciler);
}
