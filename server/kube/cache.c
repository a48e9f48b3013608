#include "server/kube/cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "policy/model/keys.h"
#include "server/kube/store.h"
#include "server/kube/watch.h"

/* One watch: of one kind, in one namespace or in all. */
struct source {
    struct cache *cache;
    enum stored_kind kind;
    const char *namespace; /* NULL for all */
    struct watch *watch;
    unsigned listing;
    bool listed, forbidden;
};

struct cache {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t version;
    void (*listener)(void *context, const char *namespace, const char *name);
    void *listener_context;
    struct arena arena;
    struct source *sources;
    size_t source_count;
    struct store store;
};

/* Each of these leaves `cluster` empty for an object that is not ours. */

static void decode_pod(struct stored *stored, json_object *object)
{
    const struct pod *pod = pod_decode(&stored->arena, object);
    stored->object = pod;
    stored->ip = *pod->ip ? pod->ip : NULL;
    if (!pod_is_of_job(pod))
        stored->cluster = pairs_get(&pod->meta.labels, LABEL_CLUSTER);
}

static void decode_workload(struct stored *stored, json_object *object)
{
    enum workload_kind kind = stored->kind == STORED_STATEFULSET ? WORKLOAD_STATEFULSET : WORKLOAD_DEPLOYMENT;
    const struct workload *workload = workload_decode(&stored->arena, kind, object);
    stored->object = workload;
    stored->cluster = workload->settings.cluster;
}

static void decode_record(struct stored *stored, json_object *object)
{
    const struct record *record = record_decode(&stored->arena, object);
    stored->object = record;
    /* Someone's copy of a record carries its label too. */
    struct span name = span_of(stored->name);
    if (span_skip(&name, RECORD_NAME_PREFIX) && span_is(name, record->cluster))
        stored->cluster = record->cluster;
}

static const struct {
    const char *group, *resource, *label;
    const struct json_shape *shape;
    void (*decode)(struct stored *stored, json_object *object);
} kinds[] = {
    [STORED_POD] = {"/api/v1", "pods", LABEL_CLUSTER, pod_shape, decode_pod},
    [STORED_STATEFULSET] = {"/apis/apps/v1", "statefulsets", NULL, workload_shape, decode_workload},
    [STORED_DEPLOYMENT] = {"/apis/apps/v1", "deployments", NULL, workload_shape, decode_workload},
    [STORED_RECORD] = {"/api/v1", "configmaps", LABEL_RECORD, record_shape, decode_record},
};

/* `*stored` stays NULL for an object that is not ours. False if it cannot be read. */
static bool decode(const struct source *source, const struct watch_item *item, struct stored **stored)
{
    /* No selector can ask for an annotation, so all workloads come here. Few hold our key anywhere. */
    if (!memmem(item->text.at, item->text.length, KEY_PREFIX, strlen(KEY_PREFIX)))
        return true;
    struct arena arena = {0};
    struct error error;
    json_object *object = json_parse(&arena, item->text, kinds[source->kind].shape, &error);
    if (object) {
        struct stored *fresh = stored_new(source->kind, item->namespace, item->name);
        fresh->resource_version = arena_strdup(&fresh->arena, item->resource_version);
        fresh->source = source;
        fresh->listing = source->listing;
        kinds[source->kind].decode(fresh, object);
        if (text_is_empty(fresh->cluster))
            stored_release(fresh);
        else
            *stored = fresh;
    } else {
        log_warn("cache", "cannot read %s %s/%s: %s", kinds[source->kind].resource, item->namespace,
                 item->name, error.text);
    }
    arena_free(&arena);
    return object != NULL;
}

static void announce(void *context, struct stored *stored)
{
    struct cache *cache = context;
    if (cache->listener)
        cache->listener(cache->listener_context, stored->namespace, stored->cluster);
}

static void bump_version(struct cache *cache)
{
    cache->version++;
    pthread_cond_broadcast(&cache->changed);
}

/* A heartbeat is no reason for a pass, and at rest it would make one in three. */
static bool is_heartbeat_only(const struct stored *old, const struct stored *fresh)
{
    if (!old || !fresh || fresh->kind != STORED_RECORD)
        return false;
    const struct record *was = old->object, *is = fresh->object;
    if (was->heartbeat_ms == is->heartbeat_ms || !text_equal(was->uid, is->uid) || *was->unreadable ||
        *is->unreadable)
        return false;
    struct arena arena = {0};
    struct buf *before = buf_new(&arena, RECORD_MAX_BYTES), *after = buf_new(&arena, RECORD_MAX_BYTES);
    record_encode(before, was);
    record_encode(after, is);
    bool same = !after->overflowed && text_equal(buf_text(before), buf_text(after));
    arena_free(&arena);
    return same;
}

/* Readers are locked out until both are done, so the order of announcing and changing does not matter. */
static void replace(struct cache *cache, struct stored *old, struct stored *fresh, bool is_news)
{
    if (old && !(fresh && text_equal(old->cluster, fresh->cluster)))
        announce(cache, old);
    if (old)
        store_remove(old);
    if (fresh)
        store_add(&cache->store, fresh);
    if (fresh && is_news)
        announce(cache, fresh);
    if (old || fresh)
        bump_version(cache);
}

static void on_changed(void *context, const struct watch_item *item, bool deleted)
{
    struct source *source = context;
    struct cache *cache = source->cache;

    /* Only this thread removes the source's objects, so `old` stays valid without the lock. */
    pthread_mutex_lock(&cache->lock);
    struct stored *old = store_find(&cache->store, source->kind, item->namespace, item->name), *fresh = NULL;
    pthread_mutex_unlock(&cache->lock);
    if (old)
        old->listing = source->listing;
    if (!deleted && old && text_equal(old->resource_version, item->resource_version))
        return;
    /* An object that cannot be read must not pass for one that is gone. */
    if (!deleted && !decode(source, item, &fresh))
        return;
    bool is_news = !is_heartbeat_only(old, fresh);
    pthread_mutex_lock(&cache->lock);
    replace(cache, old, fresh, is_news);
    pthread_mutex_unlock(&cache->lock);
}

static void on_listing_begins(void *context)
{
    struct source *source = context;
    source->listing++;
}

static void remove_if_unlisted(void *context, struct stored *stored)
{
    struct source *source = context;
    if (stored->source == source && stored->listing != source->listing)
        replace(source->cache, stored, NULL, true);
}

static void on_listing_ended(void *context)
{
    struct source *source = context;
    pthread_mutex_lock(&source->cache->lock);
    store_each(&source->cache->store, remove_if_unlisted, source);
    source->listed = true;
    bump_version(source->cache);
    pthread_mutex_unlock(&source->cache->lock);
}

static void on_listing_forbidden(void *context)
{
    struct source *source = context;
    pthread_mutex_lock(&source->cache->lock);
    source->forbidden = true;
    pthread_mutex_unlock(&source->cache->lock);
}

/* Each namespace once; or one NULL for all namespaces. */
static size_t list_scopes(struct arena *arena, const char *namespaces, const char ***scopes)
{
    size_t count = 0;
    for (struct span rest = span_of(namespaces); rest.length;) {
        struct span name = span_trim(span_cut(&rest, ','));
        bool wanted = name.length;
        for (size_t i = 0; i < count; i++)
            wanted &= !span_is(name, (*scopes)[i]);
        if (wanted)
            *ARENA_PUSH(arena, *scopes, count) = arena_strndup(arena, name.at, name.length);
    }
    if (!namespaces)
        *ARENA_PUSH(arena, *scopes, count) = NULL;
    return count;
}

struct cache *cache_start(struct kube *kube, const char *namespaces)
{
    struct cache *cache = memory_alloc(sizeof *cache);
    struct arena *arena = &cache->arena;
    pthread_mutex_init(&cache->lock, NULL);
    condition_init(&cache->changed);
    cache->version = 1;
    const char **scopes = NULL;
    size_t scope_count = list_scopes(arena, namespaces, &scopes);
    cache->sources = ARENA_NEW(arena, struct source, scope_count * STORED_KIND_COUNT);
    for (size_t i = 0; i < scope_count; i++) {
        const char *scope =
            scopes[i] ? arena_printf(arena, "/namespaces/%s", kube_escape(arena, scopes[i])) : "";
        for (enum stored_kind kind = 0; kind < STORED_KIND_COUNT; kind++) {
            struct source *source = &cache->sources[cache->source_count++];
            *source = (struct source){.cache = cache, .kind = kind, .namespace = scopes[i]};
            const char *path = arena_printf(arena, "%s%s/%s", kinds[kind].group, scope, kinds[kind].resource);
            if (kinds[kind].label)
                path = kube_with_query(arena, path, "labelSelector", kinds[kind].label);
            source->watch =
                watch_start(kube, path,
                            &(struct watch_handler){on_changed, on_listing_begins, on_listing_ended,
                                                    on_listing_forbidden, source});
        }
    }
    return cache;
}

static void remove_any(void *context, struct stored *stored)
{
    (void)context;
    store_remove(stored);
}

void cache_stop(struct cache *cache)
{
    for (size_t i = 0; i < cache->source_count; i++)
        watch_stop(cache->sources[i].watch);
    store_each(&cache->store, remove_any, NULL);
    pthread_cond_destroy(&cache->changed);
    pthread_mutex_destroy(&cache->lock);
    arena_free(&cache->arena);
    free(cache);
}

bool cache_is_synced(struct cache *cache)
{
    bool all_answered = true, any_whole = cache->source_count == 0;
    pthread_mutex_lock(&cache->lock);
    for (size_t first = 0; first < cache->source_count; first += STORED_KIND_COUNT) {
        bool whole = true;
        for (size_t i = first; i < first + STORED_KIND_COUNT; i++) {
            whole &= cache->sources[i].listed;
            all_answered &= cache->sources[i].listed || cache->sources[i].forbidden;
        }
        any_whole |= whole;
    }
    pthread_mutex_unlock(&cache->lock);
    return all_answered && any_whole;
}

bool cache_has_listed(struct cache *cache, const char *namespace)
{
    bool listed = true;
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->source_count; i++)
        if (!cache->sources[i].namespace || text_equal(cache->sources[i].namespace, namespace))
            listed &= cache->sources[i].listed;
    pthread_mutex_unlock(&cache->lock);
    return listed;
}

static int compare_stored(const void *left, const void *right)
{
    const struct stored *a = *(struct stored *const *)left, *b = *(struct stored *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (int)a->kind - (int)b->kind;
}

/* Every match, sorted by name, and sorted into kinds. */
static struct cluster_objects *gather(struct cache *cache, struct arena *arena, enum store_index index,
                                      const char *scope, const char *key)
{
    struct stored **found = NULL;
    size_t count = 0;
    pthread_mutex_lock(&cache->lock);
    for (struct stored *stored = NULL; (stored = store_next(&cache->store, index, scope, key, stored));) {
        stored_lend(stored, arena);
        *ARENA_PUSH(arena, found, count) = stored;
    }
    pthread_mutex_unlock(&cache->lock);
    if (count)
        qsort(found, count, sizeof *found, compare_stored);

    struct cluster_objects *objects = ARENA_NEW(arena, struct cluster_objects, 1);
    for (size_t i = 0; i < count; i++) {
        if (found[i]->kind == STORED_POD)
            *ARENA_PUSH(arena, objects->pods, objects->pod_count) = found[i]->object;
        else if (found[i]->kind == STORED_RECORD)
            objects->record = found[i]->object;
        else
            *ARENA_PUSH(arena, objects->workloads, objects->workload_count) = found[i]->object;
    }
    return objects;
}

struct cluster_objects *cache_cluster(struct cache *cache, struct arena *arena, const char *namespace,
                                      const char *name)
{
    struct cluster_objects *objects = gather(cache, arena, BY_CLUSTER, namespace, name);
    objects->namespace = arena_strdup(arena, namespace);
    objects->name = arena_strdup(arena, name);
    return objects;
}

size_t cache_workloads_in(struct cache *cache, struct arena *arena, const char *namespace,
                          const struct workload ***workloads)
{
    const struct cluster_objects *objects = gather(cache, arena, BY_NAMESPACE, namespace, "");
    *workloads = objects->workloads;
    return objects->workload_count;
}

size_t cache_pods_at(struct cache *cache, struct arena *arena, const char *ip, const struct pod ***pods)
{
    const struct cluster_objects *objects = gather(cache, arena, BY_IP, "", ip);
    *pods = objects->pods;
    return objects->pod_count;
}

static const void *find(struct cache *cache, struct arena *arena, enum stored_kind kind,
                        const char *namespace, const char *name)
{
    pthread_mutex_lock(&cache->lock);
    struct stored *stored = store_find(&cache->store, kind, namespace, name);
    const void *object = stored ? stored_lend(stored, arena) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return object;
}

const struct pod *cache_pod(struct cache *cache, struct arena *arena, const char *namespace, const char *name)
{
    return find(cache, arena, STORED_POD, namespace, name);
}

const struct workload *cache_workload(struct cache *cache, struct arena *arena, enum workload_kind kind,
                                      const char *namespace, const char *name)
{
    return find(cache, arena, kind == WORKLOAD_STATEFULSET ? STORED_STATEFULSET : STORED_DEPLOYMENT,
                namespace, name);
}

bool cache_await_change(struct cache *cache, uint64_t *version, int64_t deadline_ms)
{
    pthread_mutex_lock(&cache->lock);
    while (cache->version == *version && condition_wait_until(&cache->changed, &cache->lock, deadline_ms))
        continue;
    bool first = *version == 0, changed = cache->version != *version;
    *version = cache->version;
    pthread_mutex_unlock(&cache->lock);
    /* Changes elsewhere may never pause, and must not keep a caller past its deadline. */
    return changed && (first || clock_steady_ms() < deadline_ms);
}

void cache_listen(struct cache *cache,
                  void (*changed)(void *context, const char *namespace, const char *name), void *context)
{
    pthread_mutex_lock(&cache->lock);
    cache->listener = changed;
    cache->listener_context = context;
    store_each(&cache->store, announce, cache);
    pthread_mutex_unlock(&cache->lock);
}
