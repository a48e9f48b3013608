/* Reading a list page by page, so that its size does not matter. Internal to server/kube. */
#pragma once

#include "server/kube/connection.h"

enum {
    MAX_REPLY = 16 << 20
};

struct resource_version {
    char text[128];
};

struct listing {
    const char *path;
    struct worker *worker; /* or NULL */
    bool (*visit)(void *context, struct span item, struct error *error);
    void *context;
    struct resource_version version; /* the result: where a watch goes on from */
};

bool pages_read(struct connection *connection, struct listing *listing, struct kube_answer *answer);
