#include "server/http/watchdog.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/runtime/metrics.h"
#include "server/runtime/worker.h"

enum {
    PATROL_MS = 1000
};

struct watchdog {
    struct worker worker;
    pthread_mutex_t lock;
    LIST_HEAD(, peer) peers; /* but for those that were cut off */
    int count, max_peers;
};

static void unlist(struct watchdog *watchdog, struct peer *peer)
{
    LIST_REMOVE(peer, link);
    watchdog->count--;
}

/* The connection's thread then wakes, and closes it. */
static void cut_off(struct watchdog *watchdog, struct peer *peer, const char *reason)
{
    shutdown(peer->fd, SHUT_RDWR);
    unlist(watchdog, peer);
    peer->cut = true;
    if (reason)
        metrics_count_refusal(reason);
}

/* The share of its time that a peer has used up. */
static double tardiness(const struct peer *peer, int64_t now_ms)
{
    double waited_ms = (double)(now_ms - peer->since_ms);
    if (peer->state == PEER_SERVED)
        return -1;
    return waited_ms / (peer->state == PEER_IDLE ? IDLE_TIME_LIMIT_MS : REQUEST_TIME_LIMIT_MS);
}

static void *patrol(void *context)
{
    struct watchdog *watchdog = context;
    while (worker_sleep(&watchdog->worker, PATROL_MS)) {
        int64_t now_ms = clock_steady_ms();
        pthread_mutex_lock(&watchdog->lock);
        for (struct peer *peer = LIST_FIRST(&watchdog->peers), *next; peer; peer = next) {
            next = LIST_NEXT(peer, link);
            if (tardiness(peer, now_ms) >= 1)
                cut_off(watchdog, peer, peer->state == PEER_IDLE ? NULL : "slow");
        }
        pthread_mutex_unlock(&watchdog->lock);
    }
    return NULL;
}

struct watchdog *watchdog_start(int max_peers)
{
    struct watchdog *watchdog = memory_alloc(sizeof *watchdog);
    watchdog->max_peers = max_peers;
    pthread_mutex_init(&watchdog->lock, NULL);
    worker_start(&watchdog->worker, patrol, watchdog);
    return watchdog;
}

void watchdog_stop(struct watchdog *watchdog)
{
    worker_stop(&watchdog->worker);
    pthread_mutex_destroy(&watchdog->lock);
    free(watchdog);
}

void watchdog_add(struct watchdog *watchdog, struct peer *peer, int fd)
{
    pthread_mutex_lock(&watchdog->lock);
    int64_t now_ms = clock_steady_ms();
    *peer = (struct peer){.fd = fd, .state = PEER_TRANSFERRING, .since_ms = now_ms};
    LIST_INSERT_HEAD(&watchdog->peers, peer, link);
    if (++watchdog->count > watchdog->max_peers) {
        struct peer *worst = peer;
        for (struct peer *other = peer; other; other = LIST_NEXT(other, link))
            if (tardiness(other, now_ms) >= tardiness(worst, now_ms))
                worst = other;
        cut_off(watchdog, worst, "connections");
    }
    pthread_mutex_unlock(&watchdog->lock);
}

void watchdog_remove(struct watchdog *watchdog, struct peer *peer)
{
    pthread_mutex_lock(&watchdog->lock);
    if (!peer->cut)
        unlist(watchdog, peer);
    pthread_mutex_unlock(&watchdog->lock);
}

void watchdog_note(struct watchdog *watchdog, struct peer *peer, enum peer_state state)
{
    pthread_mutex_lock(&watchdog->lock);
    if (peer->state != state)
        peer->since_ms = clock_steady_ms();
    peer->state = state;
    pthread_mutex_unlock(&watchdog->lock);
}

bool watchdog_all_idle(struct watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    const struct peer *peer = LIST_FIRST(&watchdog->peers);
    while (peer && peer->state == PEER_IDLE)
        peer = LIST_NEXT(peer, link);
    pthread_mutex_unlock(&watchdog->lock);
    return !peer;
}
