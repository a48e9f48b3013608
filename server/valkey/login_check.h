/* Clears new connections for login: checks the pod's identity, and reads its port, password and TLS context.
 * That takes API calls, so it runs on a helper thread, and a slow API server delays no probe. The thread
 * lives for one batch. All functions here belong to the pool's thread. */
#pragma once

#include "server/valkey/directory.h"
#include "server/valkey/tls.h"

enum login_check_kind {
    LOGIN_CHECK_NONE,
    LOGIN_CHECK_LOGIN,     /* for a connection that was just made */
    LOGIN_CHECK_PASSWORD,  /* for one that is logged in: has the password changed? */
    LOGIN_CHECK_PORT,      /* for a port that takes no connection: does the configuration name another? */
    LOGIN_CHECK_HEARTBEAT, /* for one that went silent: the heartbeat to compare later ones with */
};

struct login_check {
    enum login_check_kind kind;
    uint64_t connection; /* for the caller */
    const char *namespace, *name, *node;
    struct identity_claim claim;
    struct settings settings;        /* only how to reach Valkey */
    bool suspect_secrets;            /* what is cached has just failed */
    struct identity_history history; /* updated */

    /* The answer. */
    struct fault refusal;
    int port; /* that the configuration names; 0 if that could not be read just now */
    struct password password;
    struct fault no_password; /* why there is none */
    SSL_CTX *tls;             /* borrowed; NULL for plaintext */
};

struct login_checks;

struct login_checks *login_checks_new(const struct directory *directory);

/* Waits for the API call that is under way. */
void login_checks_free(struct login_checks *login_checks);

/* Only while no batch runs. Copies the request. */
void login_checks_add(struct login_checks *login_checks, const struct login_check *request);
void login_checks_start(struct login_checks *login_checks);

/* Readable once the running batch is done; -1 while none runs. */
int login_checks_fd(const struct login_checks *login_checks);

/* Once that is readable: the answers, valid until the arena is freed. Returns their count. */
size_t login_checks_collect(struct login_checks *login_checks, struct arena *arena,
                            struct login_check **answers);
