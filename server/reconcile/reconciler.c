/* Starts a worker thread for each cluster while the Lease is held, wakes it on changes, and ends it. */
#include "server/reconcile/reconciler.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/kube/cache.h"
#include "server/kube/lease.h"
#include "server/reconcile/pass.h"
#include "server/runtime/worker.h"

enum {
    TICK_MS = 100,
    /* No step of a pass waits for more than a few seconds, and passes are at most 4 s apart. */
    STUCK_AFTER_MS = 20000
};

struct post {
    struct post *next;
    struct reconciler *reconciler;
    struct arena arena;
    const char *namespace, *cluster, *subject;
    struct worker worker;
    bool running, finished; /* its thread has been started; and has ended */
    bool changed;           /* since its last pass began */
    _Atomic uint64_t pulse;
    uint64_t seen_pulse;
    int64_t still_ms; /* for how long the pulse has not moved */
};

struct reconciler {
    const struct services *services;
    struct worker supervisor;
    pthread_mutex_t lock; /* of the posts and their flags */
    struct post *posts;
    atomic_bool *stuck;
    bool active; /* posts are being started */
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
        .thread = &post->worker,
        .pulse = &post->pulse,
        .self = {services->controller_id, services->namespace, services->name},
        .pool = pool_new(services),
        .store = record_store_new(services->kube, post->namespace, post->cluster, services->heartbeat),
    };
    (void)pthread_setname_np(pthread_self(), "cluster");
    for (;;) {
        eventfd_t wakings;
        post->pulse++;
        (void)eventfd_read(post->worker.wake_fd, &wakings);
        set_flag(post, &post->changed, false);
        int again_ms = post->worker.stopping ? CLUSTER_DONE : cluster_pass(&worker);
        if (again_ms == CLUSTER_DONE)
            break;
        pool_wait(worker.pool, post->worker.wake_fd, again_ms);
    }
    cluster_end_passes(&worker);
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
            post->still_ms = 0;
        }
        if (!post->running && post->changed && reconciler->active) {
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

static bool is_stuck(const struct post *post)
{
    return post->running && post->still_ms >= STUCK_AFTER_MS;
}

/* Returns whether a thread is stuck. Time in which the whole process stood still does not count. */
static bool take_pulses(struct reconciler *reconciler, int64_t elapsed_ms)
{
    bool any = false;
    pthread_mutex_lock(&reconciler->lock);
    for (struct post *post = reconciler->posts; post; post = post->next) {
        bool was_stuck = is_stuck(post);
        uint64_t pulse = post->pulse;
        post->still_ms += elapsed_ms < 2 * (int64_t)TICK_MS ? elapsed_ms : TICK_MS;
        post->still_ms = pulse == post->seen_pulse ? post->still_ms : 0;
        post->seen_pulse = pulse;
        if (is_stuck(post) && !was_stuck)
            log_error(post->subject, "its thread has been stuck for %d s; giving the Lease up",
                      STUCK_AFTER_MS / 1000);
        any |= is_stuck(post);
    }
    pthread_mutex_unlock(&reconciler->lock);
    return any;
}

/* Threads outlast a Lease that only went without renewal, and act on nothing meanwhile. */
static bool is_wanted(const struct reconciler *reconciler)
{
    const struct services *services = reconciler->services;
    if (reconciler->active)
        return lease_was_ours_last(services->lease);
    return !reconciler->posts && lease_is_held(services->lease) && cache_is_synced(services->cache);
}

static void set_active(struct reconciler *reconciler, bool active)
{
    if (active == reconciler->active)
        return;
    reconciler->active = active;
    cache_listen(reconciler->services->cache, active ? on_change : NULL, reconciler);
    /* With the listener gone, only this thread touches the list. */
    for (struct post *post = active ? NULL : reconciler->posts; post; post = post->next)
        if (post->running)
            worker_tell_to_stop(&post->worker);
}

/* Only while it is not active. A stuck thread that wakes up finds that it was told to stop. */
static bool may_any_act(const struct reconciler *reconciler)
{
    for (const struct post *post = reconciler->posts; post; post = post->next)
        if (!is_stuck(post))
            return true;
    return false;
}

static void *supervise(void *context)
{
    struct reconciler *reconciler = context;
    const struct services *services = reconciler->services;
    bool stopping = false;
    for (int64_t last_ms = clock_steady_ms();;) {
        int64_t now_ms = clock_steady_ms();
        bool stuck = take_pulses(reconciler, now_ms - last_ms);
        last_ms = now_ms;
        *reconciler->stuck = stuck;
        set_active(reconciler, is_wanted(reconciler) && !stuck && !stopping);
        tend_posts(reconciler);
        bool quiet = !reconciler->active && !may_any_act(reconciler);
        if (quiet || !stuck)
            lease_abstain(services->lease, stuck);
        if (stopping && quiet)
            return NULL;
        if (stopping)
            (void)poll(NULL, 0, 1);
        else
            stopping = !worker_sleep(&reconciler->supervisor, TICK_MS);
    }
}

struct reconciler *reconciler_start(const struct services *services, atomic_bool *stuck)
{
    struct reconciler *reconciler = memory_alloc(sizeof *reconciler);
    reconciler->services = services;
    reconciler->stuck = stuck;
    pthread_mutex_init(&reconciler->lock, NULL);
    worker_start(&reconciler->supervisor, supervise, reconciler);
    return reconciler;
}

bool reconciler_stop(struct reconciler *reconciler)
{
    worker_tell_to_stop(&reconciler->supervisor);
    pthread_join(reconciler->supervisor.thread, NULL);
    if (reconciler->posts)
        return false;
    close(reconciler->supervisor.wake_fd);
    pthread_mutex_destroy(&reconciler->lock);
    free(reconciler);
    return true;
}
