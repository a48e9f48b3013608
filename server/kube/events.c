#include "server/kube/events.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/runtime/worker.h"

enum {
    MAX_QUEUED = 1024,
    MAX_MESSAGE = 1024,
    MAX_EVENT = 16 * 1024,
    TIMEOUT_MS = 2000,
    FLUSH_MS = 1000,
    RETRY_MS = 1000,
    RETRY_FOR_MS = 120000
};

struct queued {
    char *path, *body;
    int64_t posted_ms;
};

struct events {
    struct kube *kube;
    struct worker worker;
    int reported_status;
    pthread_mutex_t lock;
    size_t first, count;
    bool dropping;
    struct queued queue[MAX_QUEUED];
};

static void encode(struct arena *arena, struct buf *out, const struct event *event)
{
    struct buf *message = buf_new(arena, MAX_EVENT);
    buf_add_printable(message, span_of(arena_printf(arena, "%.*s", MAX_MESSAGE, event->message)));
    struct timestamp now = timestamp_format(clock_wall_ms(), 0);
    json_open_object(out, NULL);
    json_open_object(out, "metadata");
    json_put_text(out, "generateName", arena_printf(arena, "%s-", event->name));
    json_close_object(out);
    json_open_object(out, "involvedObject");
    json_put_text(out, "apiVersion", "v1");
    json_put_text(out, "kind", event->kind);
    json_put_text(out, "namespace", event->namespace);
    json_put_text(out, "name", event->name);
    json_put_text(out, "uid", event->uid);
    json_close_object(out);
    json_put_text(out, "type", event->warning ? "Warning" : "Normal");
    json_put_text(out, "reason", event->reason);
    json_put_text(out, "message", buf_text(message));
    json_put_text(out, "firstTimestamp", now.text);
    json_put_text(out, "lastTimestamp", now.text);
    json_put_int(out, "count", 1);
    json_put_raw(out, "source", "{\"component\":\"shardwarden\"}");
    json_put_text(out, "reportingComponent", "shardwarden");
    json_close_object(out);
}

void events_post(struct events *events, const struct event *event)
{
    struct arena arena = {0};
    struct buf *body = buf_new(&arena, MAX_EVENT);
    encode(&arena, body, event);
    const char *path =
        arena_printf(&arena, "/api/v1/namespaces/%s/events", kube_escape(&arena, event->namespace));
    pthread_mutex_lock(&events->lock);
    bool full = events->count == MAX_QUEUED;
    if (full && !events->dropping)
        log_warn("events", "dropping Events: %d are waiting for the API server", MAX_QUEUED);
    events->dropping = full || (events->dropping && events->count);
    if (!full)
        events->queue[(events->first + events->count++) % MAX_QUEUED] =
            (struct queued){memory_strdup(path), memory_strdup(buf_text(body)), clock_steady_ms()};
    pthread_mutex_unlock(&events->lock);
    worker_wake(&events->worker);
    arena_free(&arena);
}

/* The oldest, which stays in the queue; NULL if there is none. */
static const struct queued *peek(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    const struct queued *oldest = events->count ? &events->queue[events->first] : NULL;
    pthread_mutex_unlock(&events->lock);
    return oldest;
}

static void drop_oldest(struct events *events)
{
    pthread_mutex_lock(&events->lock);
    free(events->queue[events->first].path);
    free(events->queue[events->first].body);
    events->first = (events->first + 1) % MAX_QUEUED;
    events->count--;
    pthread_mutex_unlock(&events->lock);
}

/* False if it is worth another try. */
static bool send_event(struct events *events, const struct queued *event)
{
    static const struct json_shape nothing[] = {{0}};
    struct arena arena = {0};
    struct kube_answer answer;
    struct kube_call call = {KUBE_CREATE, event->path, event->body, nothing, TIMEOUT_MS};
    if (!kube_call(events->kube, &arena, &call, &answer) && answer.status != events->reported_status)
        log_warn("events", "cannot post an Event: %s", answer.error.text);
    events->reported_status = answer.status;
    arena_free(&arena);
    bool passing = answer.status == 0 || answer.status == 429 || answer.status >= 500;
    return !passing || clock_steady_ms() - event->posted_ms > RETRY_FOR_MS;
}

static void *run(void *context)
{
    struct events *events = context;
    const struct queued *event;
    do {
        while (!events->worker.stopping && (event = peek(events)) && send_event(events, event))
            drop_oldest(events);
    } while (worker_sleep(&events->worker, peek(events) ? RETRY_MS : INT64_MAX));
    int64_t deadline_ms = clock_steady_ms() + FLUSH_MS;
    while (clock_steady_ms() < deadline_ms && (event = peek(events)) && send_event(events, event))
        drop_oldest(events);
    return NULL;
}

struct events *events_start(struct kube *kube)
{
    struct events *events = memory_alloc(sizeof *events);
    events->kube = kube;
    events->reported_status = -1;
    pthread_mutex_init(&events->lock, NULL);
    worker_start(&events->worker, run, events);
    return events;
}

void events_stop(struct events *events)
{
    worker_stop(&events->worker);
    while (events->count)
        drop_oldest(events);
    pthread_mutex_destroy(&events->lock);
    free(events);
}
