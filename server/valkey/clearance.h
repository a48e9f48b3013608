/* Clears new connections for login: checks the pod's identity, and fetches its password and TLS context.
 * That takes API calls, so it runs on a helper thread, and a slow API server delays no probe. The thread
 * lives for one batch. All functions here belong to the pool's thread. */
#pragma once

#include "server/valkey/directory.h"
#include "server/valkey/tls.h"

enum clearance_kind {
    CLEARANCE_NONE,
    CLEARANCE_LOGIN,     /* for a connection that was just made */
    CLEARANCE_PASSWORD,  /* for one that is logged in: has the password changed? */
    CLEARANCE_HEARTBEAT, /* for one that went silent: the heartbeat to compare later ones with */
};

struct clearance {
    enum clearance_kind kind;
    uint64_t connection; /* for the caller */
    const char *namespace, *name, *node;
    struct identity_claim claim;
    struct settings settings;        /* only how to reach Valkey */
    bool suspect_secrets;            /* what is cached has just failed */
    struct identity_history history; /* updated */

    /* The answer. */
    struct fault refusal;
    struct password password;
    struct fault no_password; /* why there is none */
    SSL_CTX *tls;             /* borrowed; NULL for plaintext */
};

struct clearances;

struct clearances *clearances_new(const struct directory *directory);

/* Waits for the API call that is under way. */
void clearances_free(struct clearances *clearances);

/* Only while no batch runs. Copies the request. */
void clearances_add(struct clearances *clearances, const struct clearance *request);
void clearances_start(struct clearances *clearances);

/* Readable once the running batch is done; -1 while none runs. */
int clearances_fd(const struct clearances *clearances);

/* Once that is readable: the answers, valid until the arena is freed. Returns their count. */
size_t clearances_collect(struct clearances *clearances, struct arena *arena, struct clearance **answers);
