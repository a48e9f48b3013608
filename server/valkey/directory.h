/* What a pool asks of Kubernetes. Every call may block, and is made on the pool's helper thread. */
#pragma once

#include "base/error.h"
#include "policy/access/access.h"
#include "policy/access/identity.h"

struct directory {
    const void *context;

    /* The pod as the API server has it now, with the rest of the facts about it. False if it cannot tell. */
    bool (*look_up)(const void *context, struct arena *arena, const char *namespace, const char *name,
                    struct identity_facts *facts, struct error *error);
    void (*read_source)(const void *context, struct arena *arena, const char *namespace,
                        enum source_kind kind, const char *name, struct source *source);
    int64_t (*heartbeat)(const void *context, const char *node);
};

/* As pool_new, which asks the API server. */
struct pool *pool_open(const struct directory *directory);
