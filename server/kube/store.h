/* The cache's objects and their indexes. It has no lock of its own. Internal to server/kube. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "base/arena.h"
#include "base/text.h"

enum stored_kind {
    STORED_POD,
    STORED_STATEFULSET,
    STORED_DEPLOYMENT,
    STORED_RECORD,
    STORED_KIND_COUNT
};

/* Each index has a key of two strings. */
enum store_index {
    BY_NAME,      /* namespace and name */
    BY_CLUSTER,   /* namespace and cluster */
    BY_NAMESPACE, /* namespace and "", for workloads */
    BY_IP,        /* "" and IP, for pods that have one */
    STORE_INDEX_COUNT
};

/* It lives in its own arena, until the store and every reader have let it go. */
struct stored {
    struct arena arena;
    atomic_int references;
    enum stored_kind kind;
    const char *namespace, *name, *resource_version, *cluster;
    const char *ip; /* or NULL */
    const void *object;
    const void *source; /* the watch that it came from ... */
    unsigned listing;   /* ... and the last of that watch's listings to have it */
    LIST_ENTRY(stored) links[STORE_INDEX_COUNT];
};

enum {
    STORE_BUCKETS = 4096
};

/* A zeroed store is empty. */
struct store {
    LIST_HEAD(bucket, stored) buckets[STORE_INDEX_COUNT][STORE_BUCKETS];
};

/* With one reference, which store_add takes over. */
struct stored *stored_new(enum stored_kind kind, const char *namespace, const char *name);
void stored_release(void *stored);

/* Keeps the object alive until the arena is freed. */
const void *stored_lend(struct stored *stored, struct arena *arena);

void store_add(struct store *store, struct stored *stored);
void store_remove(struct stored *stored);

/* The first match after `previous`, which is NULL at the start. */
struct stored *store_next(struct store *store, enum store_index index, const char *scope, const char *key,
                          struct stored *previous);
struct stored *store_find(struct store *store, enum stored_kind kind, const char *namespace,
                          const char *name);

/* `visit` may remove the object that it is given. */
void store_each(struct store *store, void (*visit)(void *context, struct stored *stored), void *context);
