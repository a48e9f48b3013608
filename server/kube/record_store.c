#include "server/kube/record_store.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "policy/model/heartbeat.h"
#include "policy/model/keys.h"
#include "server/kube/owners.h"

enum {
    TIMEOUT_MS = 3000,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    KNOWN_VERSIONS = 4,
    VERSION_SIZE = 64,
    MAX_HEARTBEAT_PATCH = 1024
};

struct record_store {
    struct kube *kube;
    const char *namespace, *cluster;
    struct arena current, replaced;
    const struct record *record;
    bool in_doubt; /* never read, or a write failed */
    int64_t confirmed_ms;
    bool beats;
    int64_t beat_due_ms;
    char followed[VERSION_SIZE]; /* the cache's version when we last looked */
    char known[KNOWN_VERSIONS]
              [VERSION_SIZE]; /* versions that we read or wrote, which the watch will show late */
    size_t known_count;
    struct errand errand;
};

struct request {
    struct kube *kube;
    struct kube_call call;
    const char *second_body; /* for when the first is forbidden, or NULL */
    const char *followed;    /* the cache's version that called for it, or NULL */
    int64_t asked_ms;
    struct kube_answer answer;
};

struct record_store *record_store_new(struct kube *kube, const char *namespace, const char *cluster,
                                      bool beats)
{
    struct record_store *store = memory_alloc(sizeof *store);
    *store = (struct record_store){
        .kube = kube, .namespace = namespace, .cluster = cluster, .in_doubt = true, .beats = beats};
    return store;
}

void record_store_tidy(struct record_store *store)
{
    arena_free(&store->replaced);
}

void record_store_free(struct record_store *store)
{
    errand_cancel(&store->errand);
    record_store_tidy(store);
    arena_free(&store->current);
    free(store);
}

const struct record *record_store_get(const struct record_store *store)
{
    return store->record;
}

int64_t record_store_confirmed_ms(const struct record_store *store)
{
    return store->confirmed_ms;
}

static void release_arena(void *arena)
{
    arena_free(arena);
}

static void set_aside(struct record_store *store)
{
    struct arena *old = ARENA_NEW(&store->replaced, struct arena, 1);
    *old = store->current;
    arena_defer(&store->replaced, release_arena, old);
    store->current = (struct arena){0};
    store->record = NULL;
}

static void keep(struct record_store *store, json_object *config_map, int64_t asked_ms)
{
    const char *version = json_text(config_map, "metadata.resourceVersion");
    store->confirmed_ms = asked_ms;
    if (config_map && store->record && text_equal(version, store->record->resource_version))
        return;
    set_aside(store);
    if (!config_map)
        return;
    store->record = record_decode(&store->current, config_map);
    text_copy(store->known[store->known_count++ % KNOWN_VERSIONS], VERSION_SIZE, span_of(version));
}

static const char *path_of(struct arena *arena, const struct record_store *store, bool with_name)
{
    return arena_printf(arena, "/api/v1/namespaces/%s/configmaps%s%s", kube_escape(arena, store->namespace),
                        with_name ? "/" RECORD_NAME_PREFIX : "",
                        with_name ? kube_escape(arena, store->cluster) : "");
}

static void send_request(struct errand *errand)
{
    struct request *request = errand->data;
    kube_stop_with(&errand->worker);
    if (kube_call(request->kube, &errand->arena, &request->call, &request->answer) ||
        request->answer.status != FORBIDDEN || !request->second_body)
        return;
    request->call.body = request->second_body;
    (void)kube_call(request->kube, &errand->arena, &request->call, &request->answer);
}

static struct request *new_request(struct record_store *store, enum kube_verb verb)
{
    struct arena *arena = &store->errand.arena;
    struct request *request = ARENA_NEW(arena, struct request, 1);
    request->kube = store->kube;
    request->call =
        (struct kube_call){verb, path_of(arena, store, verb != KUBE_CREATE), NULL, record_shape, TIMEOUT_MS};
    request->asked_ms = clock_steady_ms();
    return request;
}

struct errand *record_store_errand(struct record_store *store)
{
    return &store->errand;
}

enum record_outcome record_store_collect(struct record_store *store, struct error *error)
{
    if (!errand_collect(&store->errand))
        return store->errand.running ? RECORD_BUSY : RECORD_SETTLED;
    const struct request *request = store->errand.data;
    const struct kube_answer *answer = &request->answer;
    const struct record *before = store->record;
    bool is_read = request->call.verb == KUBE_GET;
    store->in_doubt = !answer->object && !(is_read && answer->status == NOT_FOUND);
    if (store->in_doubt)
        error_set(error, "cannot %s the record: %s", is_read ? "read" : "write", answer->error.text);
    else
        keep(store, answer->object, request->asked_ms);
    if (!store->in_doubt && request->followed)
        text_copy(store->followed, VERSION_SIZE, span_of(request->followed));
    arena_free(&store->errand.arena);
    return store->in_doubt                      ? RECORD_FAILED
           : is_read && store->record != before ? RECORD_CHANGED
                                                : RECORD_SETTLED;
}

void record_store_refresh(struct record_store *store)
{
    errand_start(&store->errand, send_request, new_request(store, KUBE_GET));
}

static bool is_news(const struct record_store *store, const struct record *cached)
{
    const char *version = cached ? cached->resource_version : "";
    bool news = !text_equal(version, store->followed);
    for (size_t i = 0; cached && i < KNOWN_VERSIONS; i++)
        news &= !text_equal(version, store->known[i]);
    return news;
}

const struct record *record_store_latest(const struct record_store *store, const struct record *cached)
{
    return is_news(store, cached) ? cached : store->record;
}

void record_store_follow(struct record_store *store, const struct record *cached)
{
    const char *version = cached ? cached->resource_version : "";
    if (!store->in_doubt && !is_news(store, cached)) {
        text_copy(store->followed, VERSION_SIZE, span_of(version));
        return;
    }
    struct request *request = new_request(store, KUBE_GET);
    request->followed = arena_strdup(&store->errand.arena, version);
    errand_start(&store->errand, send_request, request);
}

static void put_heartbeat(struct buf *out, const struct record_store *store)
{
    if (!store->beats && !(store->record && store->record->heartbeat_ms))
        return;
    struct timestamp now = timestamp_format(clock_wall_ms(), 3);
    json_open_object(out, "annotations");
    json_put_text(out, ANNOTATION_HEARTBEAT, store->beats ? now.text : NULL);
    json_close_object(out);
}

static const char *heartbeat_patch(struct record_store *store)
{
    struct buf *out = buf_new(&store->errand.arena, MAX_HEARTBEAT_PATCH);
    json_open_object(out, NULL);
    json_open_object(out, "metadata");
    json_put_text(out, "resourceVersion", store->record->resource_version);
    put_heartbeat(out, store);
    json_close_object(out);
    json_close_object(out);
    return buf_text(out);
}

static bool is_beat_due(const struct record_store *store)
{
    return store->record && (store->beats || store->record->heartbeat_ms) &&
           clock_steady_ms() >= store->beat_due_ms;
}

/* The next beat counts from this try, whatever comes of it. A pass acts only once its write has succeeded, so
 * while writes fail, a beat that stayed due would stop them all. */
static void start_write(struct record_store *store, struct request *request)
{
    store->beat_due_ms = clock_steady_ms() + HEARTBEAT_DUE_MS;
    errand_start(&store->errand, send_request, request);
}

/* Without `owners`, the ConfigMap keeps those that it has. */
static const char *config_map(struct record_store *store, const struct cluster_objects *owners,
                              const char *name, const char *text)
{
    struct buf *out = buf_new(&store->errand.arena, 3 * (size_t)RECORD_MAX_BYTES);
    json_open_object(out, NULL);
    json_put_text(out, "apiVersion", "v1");
    json_put_text(out, "kind", "ConfigMap");
    json_open_object(out, "metadata");
    json_put_text(out, "name", name);
    if (store->record)
        json_put_text(out, "resourceVersion", store->record->resource_version);
    json_open_object(out, "labels");
    json_put_text(out, LABEL_RECORD, store->cluster);
    json_close_object(out);
    put_heartbeat(out, store);
    if (owners)
        json_put_raw(out, "ownerReferences", owners_text(&store->errand.arena, owners));
    json_close_object(out);
    json_open_object(out, "data");
    json_put_text(out, RECORD_DATA_KEY, text);
    json_close_object(out);
    json_close_object(out);
    return buf_text(out);
}

bool record_store_save(struct record_store *store, const struct record *next,
                       const struct cluster_objects *objects, struct error *error)
{
    const struct record *stored = store->record;
    struct arena arena = {0};
    struct buf *before = buf_new(&arena, RECORD_MAX_BYTES), *after = buf_new(&arena, RECORD_MAX_BYTES);
    const char *name = arena_printf(&arena, RECORD_NAME_PREFIX "%s", store->cluster);
    bool is_labelled = stored && text_equal(stored->cluster, store->cluster), saved = true;
    if (is_labelled && !*stored->unreadable)
        record_encode(before, stored);
    record_encode(after, next);
    if (stored && !is_labelled && *stored->unreadable) {
        saved = error_set(
            error, "ConfigMap %s exists and is not a record, so it is left alone; rename it or the cluster",
            name);
    } else if (after->overflowed) {
        saved = error_set(error, "the record would be larger than a ConfigMap can be");
    } else if (!text_equal(buf_text(before), buf_text(after))) {
        struct request *request = new_request(store, stored ? KUBE_MERGE_PATCH : KUBE_CREATE);
        request->call.body = config_map(store, objects, name, buf_text(after));
        /* With OwnerReferencesPermissionEnforcement, as on OpenShift, changing owners takes the right to
         * delete. */
        request->second_body = stored ? config_map(store, NULL, name, buf_text(after)) : NULL;
        start_write(store, request);
    } else if (is_beat_due(store)) {
        struct request *request = new_request(store, KUBE_MERGE_PATCH);
        request->call.body = heartbeat_patch(store);
        start_write(store, request);
    }
    arena_free(&arena);
    return saved;
}
