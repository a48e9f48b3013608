/* One kept-alive connection to the API server, used by one thread at a time. Internal to server/kube. */
#pragma once

#include "base/buf.h"
#include "server/kube/credentials.h"
#include "server/runtime/worker.h"

struct endpoint {
    struct kube_config config;
    struct credentials credentials;
    const char *url;        /* with the name that TLS verifies, and no slash at its end */
    const char *connect_to; /* where that name really is, or NULL */
    bool loopback;
};

/* Fills in the rest from `endpoint->config`. */
bool endpoint_resolve(struct endpoint *endpoint, struct arena *arena, struct error *error);

struct exchange {
    enum kube_verb verb;
    const char *path, *body;
    int64_t timeout_ms;
    struct worker *worker; /* if set, its being told to stop ends the exchange */
    struct buf *reply;

    /* If set, called once a 200 answer starts and as its body arrives, to consume `reply`. False ends the
     * exchange as a success. */
    bool (*received)(void *context, struct buf *reply);
    void *context;
};

struct connection;

struct connection *connection_new(struct endpoint *endpoint);
void connection_free(struct connection *connection);

/* True on a whole 2xx answer. Fills in all of `answer` but its object. */
bool connection_send(struct connection *connection, const struct exchange *exchange,
                     struct kube_answer *answer);

/* A connection outside the pool, for a long exchange. */
struct connection *kube_connect(struct kube *kube);
