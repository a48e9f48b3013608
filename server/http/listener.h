/* An HTTP port: a thread for each connection, a table of routes, and limits on size, time and number. */
#pragma once

#include "base/buf.h"
#include "server/tls/identity.h"

enum {
    MAX_BODY = 8 << 20
};

struct route {
    const char *path;
    bool takes_json;          /* by POST; otherwise it answers GET and HEAD */
    const char *content_type; /* of a 200; anything else is a line of text */

    /* Returns the HTTP status. Called from many threads at once. */
    int (*answer)(void *context, struct span body, struct buf *out);
};

struct listener_options {
    const char *address; /* NULL for all */
    int port;            /* 0 for any free one */
    int max_connections;
    struct identity *identity;  /* NULL for plain HTTP */
    const struct route *routes; /* ended by {0} */
    void *context;
};

struct listener;

struct listener *listener_start(const struct listener_options *options, struct error *error);
int listener_port(const struct listener *listener);

/* From now on each answer closes its connection, so that clients move to another replica. */
void listener_drain(struct listener *listener);

/* Takes no more connections, and returns once the requests under way have been answered or have timed out. */
void listener_stop(struct listener *listener);
