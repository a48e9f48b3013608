#include "server/kube/store.h"

#include <string.h>

struct stored *stored_new(enum stored_kind kind, const char *namespace, const char *name)
{
    struct arena arena = {0};
    struct stored *stored = ARENA_NEW(&arena, struct stored, 1);
    stored->kind = kind;
    stored->namespace = arena_strdup(&arena, namespace);
    stored->name = arena_strdup(&arena, name);
    stored->arena = arena;
    atomic_init(&stored->references, 1);
    return stored;
}

void stored_release(void *stored)
{
    struct stored *released = stored;
    if (--released->references == 0) {
        struct arena arena = released->arena;
        arena_free(&arena);
    }
}

const void *stored_lend(struct stored *stored, struct arena *arena)
{
    stored->references++;
    arena_defer(arena, stored_release, stored);
    return stored->object;
}

static const char *scope_of(const struct stored *stored, enum store_index index)
{
    return index == BY_IP ? "" : stored->namespace;
}

/* NULL if the object is not in that index. */
static const char *key_of(const struct stored *stored, enum store_index index)
{
    bool is_workload = stored->kind == STORED_STATEFULSET || stored->kind == STORED_DEPLOYMENT;
    const char *keys[] = {
        [BY_NAME] = stored->name,
        [BY_CLUSTER] = stored->cluster,
        [BY_NAMESPACE] = is_workload ? "" : NULL,
        [BY_IP] = stored->ip,
    };
    return keys[index];
}

/* FNV-1a */
static uint32_t hash(uint32_t sum, const char *text)
{
    for (; *text; text++)
        sum = (sum ^ (unsigned char)*text) * 16777619U;
    return sum;
}

static struct bucket *bucket_of(struct store *store, enum store_index index, const char *scope,
                                const char *key)
{
    uint32_t sum = hash(hash(2166136261U, scope), key);
    return &store->buckets[index][(sum ^ sum >> 16) % STORE_BUCKETS];
}

void store_add(struct store *store, struct stored *stored)
{
    for (enum store_index index = 0; index < STORE_INDEX_COUNT; index++) {
        if (key_of(stored, index)) {
            struct bucket *bucket = bucket_of(store, index, scope_of(stored, index), key_of(stored, index));
            LIST_INSERT_HEAD(bucket, stored, links[index]);
        }
    }
}

void store_remove(struct stored *stored)
{
    for (enum store_index index = 0; index < STORE_INDEX_COUNT; index++)
        if (key_of(stored, index))
            LIST_REMOVE(stored, links[index]);
    stored_release(stored);
}

struct stored *store_next(struct store *store, enum store_index index, const char *scope, const char *key,
                          struct stored *previous)
{
    struct stored *stored =
        previous ? LIST_NEXT(previous, links[index]) : LIST_FIRST(bucket_of(store, index, scope, key));
    while (stored && !(text_equal(key_of(stored, index), key) && text_equal(scope_of(stored, index), scope)))
        stored = LIST_NEXT(stored, links[index]);
    return stored;
}

struct stored *store_find(struct store *store, enum stored_kind kind, const char *namespace, const char *name)
{
    struct stored *stored = NULL;
    while ((stored = store_next(store, BY_NAME, namespace, name, stored)) && stored->kind != kind)
        continue;
    return stored;
}

void store_each(struct store *store, void (*visit)(void *context, struct stored *stored), void *context)
{
    for (size_t i = 0; i < STORE_BUCKETS; i++) {
        for (struct stored *stored = LIST_FIRST(&store->buckets[BY_NAME][i]), *next; stored; stored = next) {
            next = LIST_NEXT(stored, links[BY_NAME]);
            visit(context, stored);
        }
    }
}
