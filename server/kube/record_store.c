#include "server/kube/record_store.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "policy/model/keys.h"

enum {
    TIMEOUT_MS = 3000,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    KNOWN_VERSIONS = 4,
    VERSION_SIZE = 64
};

struct record_store {
    struct kube *kube;
    const char *namespace, *cluster;
    struct arena current, replaced;
    const struct record *record;
    bool in_doubt; /* never read, or a write failed */
    int last_status;
    int64_t confirmed_ms;
    char followed[VERSION_SIZE]; /* the cache's version when we last looked */
    char known[KNOWN_VERSIONS]
              [VERSION_SIZE]; /* versions that we read or wrote, which the watch will show late */
    size_t known_count;
};

struct record_store *record_store_new(struct kube *kube, const char *namespace, const char *cluster)
{
    struct record_store *store = memory_alloc(sizeof *store);
    *store =
        (struct record_store){.kube = kube, .namespace = namespace, .cluster = cluster, .in_doubt = true};
    return store;
}

void record_store_tidy(struct record_store *store)
{
    arena_free(&store->replaced);
}

void record_store_free(struct record_store *store)
{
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
    store->in_doubt = false;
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

static bool call(struct record_store *store, enum kube_verb verb, const char *body, struct error *error)
{
    struct arena arena = {0};
    struct kube_call request = {verb, path_of(&arena, store, verb != KUBE_CREATE), body, record_shape,
                                TIMEOUT_MS};
    struct kube_answer answer;
    int64_t asked_ms = clock_steady_ms();
    bool found = kube_call(store->kube, &arena, &request, &answer);
    bool answered = found || (verb == KUBE_GET && answer.status == NOT_FOUND);
    if (answered)
        keep(store, found ? answer.object : NULL, asked_ms);
    else
        error_set(error, "cannot %s the record: %s", verb == KUBE_GET ? "read" : "write", answer.error.text);
    store->in_doubt = !answered;
    store->last_status = answer.status;
    arena_free(&arena);
    return answered;
}

bool record_store_refresh(struct record_store *store, struct error *error)
{
    return call(store, KUBE_GET, NULL, error);
}

bool record_store_follow(struct record_store *store, const struct record *cached, struct error *error)
{
    const char *version = cached ? cached->resource_version : "";
    bool is_news = !text_equal(version, store->followed);
    for (size_t i = 0; cached && i < KNOWN_VERSIONS; i++)
        is_news &= !text_equal(version, store->known[i]);
    text_copy(store->followed, VERSION_SIZE, span_of(version));
    return !(is_news || store->in_doubt) || record_store_refresh(store, error);
}

static void put_owners(struct buf *out, const struct cluster_objects *objects)
{
    json_open_array(out, "ownerReferences");
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->meta.deleting)
            continue;
        json_open_object(out, NULL);
        json_put_text(out, "apiVersion", "apps/v1");
        json_put_text(out, "kind", workload_kind_name(workload->kind));
        json_put_text(out, "name", workload->meta.name);
        json_put_text(out, "uid", workload->meta.uid);
        json_close_object(out);
    }
    json_close_array(out);
}

/* Without `owners`, the ConfigMap keeps those that it has. */
static bool write_config_map(struct record_store *store, const struct cluster_objects *owners,
                             const char *name, const char *text, struct error *error)
{
    struct buf body = BUF_INIT(3 * (size_t)RECORD_MAX_BYTES), *out = &body;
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
    if (owners)
        put_owners(out, owners);
    json_close_object(out);
    json_open_object(out, "data");
    json_put_text(out, RECORD_DATA_KEY, text);
    json_close_object(out);
    json_close_object(out);
    bool written = call(store, store->record ? KUBE_MERGE_PATCH : KUBE_CREATE, buf_text(out), error);
    buf_free(out);
    return written;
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
        saved = write_config_map(store, objects, name, buf_text(after), error);
        /* With OwnerReferencesPermissionEnforcement, as on OpenShift, changing owners takes the right to
         * delete. */
        if (!saved && stored && store->last_status == FORBIDDEN)
            saved = write_config_map(store, NULL, name, buf_text(after), error);
    }
    arena_free(&arena);
    return saved;
}
