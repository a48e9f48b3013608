#include "server/kube/client.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/kube/pages.h"

enum {
    DEFAULT_TIMEOUT_MS = 5000,
    LEAST_RETRY_MS = 200,
    LANE_WIDTH = 16
};

struct lane {
    pthread_cond_t freed;
    struct connection *idle[LANE_WIDTH];
    int idle_count, busy_count;
};

struct kube {
    struct arena arena;
    struct endpoint endpoint;
    pthread_mutex_t lock;
    struct lane lanes[KUBE_LANE_COUNT];
};

static _Thread_local enum kube_lane thread_lane;
static _Thread_local struct worker *thread_worker;

void kube_use_lane(enum kube_lane lane)
{
    thread_lane = lane;
}

void kube_stop_with(struct worker *worker)
{
    thread_worker = worker;
}

struct kube *kube_open(const struct kube_options *options, struct error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        memory_exhausted();
    struct kube *kube = memory_alloc(sizeof *kube);
    struct endpoint *endpoint = &kube->endpoint;
    struct credential credential;
    pthread_mutex_init(&kube->lock, NULL);
    for (int i = 0; i < KUBE_LANE_COUNT; i++)
        condition_init(&kube->lanes[i].freed);
    credentials_init(&endpoint->credentials, &endpoint->config);
    if (kube_config_load(&kube->arena, options, &endpoint->config, error) &&
        endpoint_resolve(endpoint, &kube->arena, error) &&
        credentials_get(&endpoint->credentials, &kube->arena, &credential, error))
        return kube;
    kube_close(kube);
    return NULL;
}

static void close_idle(struct lane *lane)
{
    while (lane->idle_count)
        connection_free(lane->idle[--lane->idle_count]);
}

void kube_close(struct kube *kube)
{
    if (!kube)
        return;
    for (int i = 0; i < KUBE_LANE_COUNT; i++) {
        close_idle(&kube->lanes[i]);
        pthread_cond_destroy(&kube->lanes[i].freed);
    }
    credentials_free(&kube->endpoint.credentials);
    pthread_mutex_destroy(&kube->lock);
    arena_free(&kube->arena);
    free(kube);
    curl_global_cleanup();
}

const char *kube_namespace(const struct kube *kube)
{
    return kube->endpoint.config.namespace ? kube->endpoint.config.namespace : "default";
}

struct connection *kube_connect(struct kube *kube)
{
    return connection_new(&kube->endpoint);
}

static bool is_stopping(void)
{
    return thread_worker && thread_worker->stopping;
}

static struct connection *borrow(struct kube *kube, int64_t deadline_ms, struct kube_answer *answer)
{
    struct lane *lane = &kube->lanes[thread_lane];
    struct connection *connection = NULL;
    pthread_mutex_lock(&kube->lock);
    while (lane->busy_count == LANE_WIDTH && !is_stopping() &&
           condition_wait_until(&lane->freed, &kube->lock, deadline_ms))
        continue;
    if (lane->busy_count < LANE_WIDTH && !is_stopping()) {
        lane->busy_count++;
        connection = lane->idle_count ? lane->idle[--lane->idle_count] : kube_connect(kube);
    }
    pthread_mutex_unlock(&kube->lock);
    *answer = (struct kube_answer){0};
    if (!connection && is_stopping())
        error_set(&answer->error, "the call was cancelled");
    else if (!connection)
        error_set(&answer->error, "the API server is slow: all %d connections to it stayed busy", LANE_WIDTH);
    return connection;
}

static void give_back(struct kube *kube, struct connection *connection, const struct kube_answer *answer)
{
    struct lane *lane = &kube->lanes[thread_lane];
    pthread_mutex_lock(&kube->lock);
    /* If one connection went silent the others probably did too, and each would cost a timeout. */
    if (answer->status == 0 && !is_stopping())
        close_idle(lane);
    lane->idle[lane->idle_count++] = connection;
    lane->busy_count--;
    pthread_cond_signal(&lane->freed);
    pthread_mutex_unlock(&kube->lock);
}

static bool wait_to_retry(const struct kube_answer *answer, int64_t deadline_ms)
{
    int wait_ms = answer->retry_after_ms > LEAST_RETRY_MS ? answer->retry_after_ms : LEAST_RETRY_MS;
    if (answer->status != 429 || clock_steady_ms() + wait_ms + LEAST_RETRY_MS > deadline_ms)
        return false;
    nanosleep(&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000L}, NULL);
    return true;
}

bool kube_call(struct kube *kube, struct arena *arena, const struct kube_call *call,
               struct kube_answer *answer)
{
    int64_t deadline_ms = clock_steady_ms() + (call->timeout_ms ? call->timeout_ms : DEFAULT_TIMEOUT_MS);
    struct buf reply = BUF_INIT(MAX_REPLY);
    struct exchange exchange = {
        .verb = call->verb, .path = call->path, .body = call->body, .worker = thread_worker, .reply = &reply};
    bool answered = false;
    do {
        struct connection *connection = borrow(kube, deadline_ms, answer);
        if (!connection)
            break;
        exchange.timeout_ms = deadline_ms - clock_steady_ms();
        answered = connection_send(connection, &exchange, answer);
        give_back(kube, connection, answer);
    } while (wait_to_retry(answer, deadline_ms));
    if (answered && !(answer->object = json_parse(arena, buf_span(&reply), call->shape, &answer->error)))
        error_wrap(&answer->error, "the API server's answer");
    buf_free(&reply);
    answer->cancelled = !answered && is_stopping();
    return answer->object != NULL;
}

struct visitor {
    const struct json_shape *shape;
    void (*visit)(void *context, json_object *item);
    void *context;
    bool visited;
};

static bool visit_item(void *context, struct span text, struct error *error)
{
    struct visitor *visitor = context;
    struct arena arena = {0};
    json_object *item = json_parse(&arena, text, visitor->shape, error);
    if (item)
        visitor->visit(visitor->context, item);
    visitor->visited = true;
    arena_free(&arena);
    return item != NULL;
}

bool kube_list(struct kube *kube, const char *path, const struct json_shape *shape,
               void (*visit)(void *context, json_object *item), void *context, struct kube_answer *answer)
{
    int64_t deadline_ms = clock_steady_ms() + DEFAULT_TIMEOUT_MS;
    struct visitor visitor = {.shape = shape, .visit = visit, .context = context};
    struct listing listing = {
        .path = path, .worker = thread_worker, .visit = visit_item, .context = &visitor};
    bool listed;
    do {
        struct connection *connection = borrow(kube, deadline_ms, answer);
        if (!connection)
            return false;
        listed = pages_read(connection, &listing, answer);
        give_back(kube, connection, answer);
    } while (!visitor.visited && wait_to_retry(answer, deadline_ms));
    return listed;
}

bool kube_get(struct kube *kube, struct arena *arena, struct kube_name name, const struct json_shape *shape,
              int timeout_ms, struct kube_answer *answer)
{
    const char *path =
        arena_printf(arena, "%s/namespaces/%s/%s/%s", name.api, kube_escape(arena, name.namespace),
                     name.resource, kube_escape(arena, name.name));
    return kube_call(kube, arena, &(struct kube_call){KUBE_GET, path, NULL, shape, timeout_ms}, answer);
}
