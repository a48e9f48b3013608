#include "server/kube/watch.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

enum {
    /* A quiet watch looks just like a proxy that has lost its far end, until the server fails to end it on
     * time. */
    WATCH_SECONDS = 60,
    OVERDUE_SECONDS = 10,
    FIRST_PAUSE_MS = 50,
    /* Short, because nothing heals on a stale cache, and a refused connection costs the server nothing. */
    LONGEST_PAUSE_MS = 1000,
    LONGEST_PAUSE_WHEN_REFUSED_MS = 4000,
    STEADY_AFTER_MS = 5000,
    KEPT_BUFFER = 256 * 1024
};

struct watch {
    struct worker worker;
    struct connection *connection;
    char *path;
    struct watch_handler handler;
    struct watch_stream stream;
    int last_status;
    int reported_status; /* of the failure that was logged last, or -1 while all is well */
};

static void note_success(struct watch *watch)
{
    if (watch->reported_status >= 0)
        log_info("watch", "%s is current again", watch->path);
    watch->reported_status = -1;
}

static void note_failure(struct watch *watch, const struct kube_answer *answer)
{
    if (watch->reported_status != answer->status && !watch->worker.stopping)
        log_warn("watch", "%s: %s", watch->path, answer->error.text);
    watch->reported_status = answer->status;
}

static bool on_listed(void *context, struct span item, struct error *error)
{
    struct watch *watch = context;
    return watch_stream_item(&watch->stream, item, error);
}

static bool list(struct watch *watch, struct kube_answer *answer)
{
    struct listing listing = {
        .path = watch->path, .worker = &watch->worker, .visit = on_listed, .context = watch};
    if (watch->handler.listing_begins)
        watch->handler.listing_begins(watch->handler.context);
    if (!pages_read(watch->connection, &listing, answer)) {
        if (answer->status == 403 && watch->handler.listing_forbidden)
            watch->handler.listing_forbidden(watch->handler.context);
        return false;
    }
    if (watch->handler.listing_ended)
        watch->handler.listing_ended(watch->handler.context);
    watch->stream.version = listing.version;
    note_success(watch);
    return true;
}

static bool on_received(void *context, struct buf *pending)
{
    struct watch *watch = context;
    if (!watch_stream_feed(&watch->stream, pending))
        return false;
    if (pending->length == 0 && pending->capacity > KEPT_BUFFER)
        buf_free(pending);
    note_success(watch);
    return true;
}

/* True if the watch ended in a routine way. */
static bool follow(struct watch *watch, struct kube_answer *answer)
{
    struct arena arena = {0};
    struct watch_stream *stream = &watch->stream;
    *stream = (struct watch_stream){.handler = &watch->handler, .version = stream->version};
    const char *path = kube_with_query(&arena, watch->path, "resourceVersion", stream->version.text);
    struct exchange exchange = {
        .path = arena_printf(&arena, "%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", path,
                             WATCH_SECONDS),
        .timeout_ms = (WATCH_SECONDS + OVERDUE_SECONDS) * 1000,
        .worker = &watch->worker,
        .reply = buf_new(&arena, MAX_REPLY),
        .received = on_received,
        .context = watch,
    };
    bool ended = connection_send(watch->connection, &exchange, answer);
    /* 504 is for a version that the server has not reached, as after a restore of etcd. */
    if (answer->status == 410 || answer->status == 504 || exchange.reply->overflowed)
        stream->version.text[0] = '\0';
    if (stream->failed)
        answer->error = stream->error;
    arena_free(&arena);
    return (ended && !stream->failed) || stream->expired || answer->status == 410;
}

/* From half of `pause_ms` to all of it, so that clients do not come back in step. */
static int jitter(int pause_ms)
{
    uint8_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        return pause_ms;
    return pause_ms - pause_ms * random / 512;
}

static void *run(void *context)
{
    struct watch *watch = context;
    struct kube_answer answer;
    int pause_ms = FIRST_PAUSE_MS;
    do {
        bool listed = watch->stream.version.text[0] || list(watch, &answer);
        int64_t started_ms = clock_steady_ms();
        if (!listed || !follow(watch, &answer))
            note_failure(watch, &answer);
        int longest_ms = answer.status ? LONGEST_PAUSE_WHEN_REFUSED_MS : LONGEST_PAUSE_MS;
        /* An API server that comes back first refuses, then has forgotten our version: each is progress. */
        bool progress =
            answer.status != watch->last_status || clock_steady_ms() - started_ms > STEADY_AFTER_MS;
        pause_ms = progress ? FIRST_PAUSE_MS : pause_ms * 2 < longest_ms ? pause_ms * 2 : longest_ms;
        watch->last_status = answer.status;
    } while (worker_sleep(&watch->worker, answer.retry_after_ms + jitter(pause_ms)));
    return NULL;
}

struct watch *watch_start(struct kube *kube, const char *path, const struct watch_handler *handler)
{
    struct watch *watch = memory_alloc(sizeof *watch);
    watch->connection = kube_connect(kube);
    watch->path = memory_strdup(path);
    watch->handler = *handler;
    watch->stream.handler = &watch->handler;
    watch->reported_status = -1;
    worker_start(&watch->worker, run, watch);
    return watch;
}

void watch_stop(struct watch *watch)
{
    worker_stop(&watch->worker);
    connection_free(watch->connection);
    free(watch->path);
    free(watch);
}
