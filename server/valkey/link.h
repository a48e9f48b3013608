/* The life of our connection to one pod: dial, be cleared, greet, log in, and then probe or call.
 * Nothing here waits; the pool polls. Private to server/valkey. */
#pragma once

#include "server/valkey/login_check.h"
#include "server/valkey/probe.h"
#include "server/valkey/wire.h"

enum link_state {
    LINK_DOWN,
    LINK_DIALLING,
    LINK_CLEARING,
    LINK_GREETING, /* after the TLS handshake, a PING: only what speaks the protocol gets a password */
    LINK_LOGGING_IN,
    LINK_IDLE,
    LINK_PROBING,
    LINK_CALLING,
};

enum {
    LINK_PATIENCE_MS = 250,
    LINK_MAX_PASSWORDS = 3,
    ID_SIZE = 41
};

/* How to get in; replaced as a whole. */
struct link_keys {
    struct arena arena;
    const char *passwords[LINK_MAX_PASSWORDS], *source;
    size_t count, next;
    struct fault no_password;
};

struct link {
    /* Whom it reaches. The link starts afresh if any of this changes. */
    struct arena arena;
    struct login_check target;
    int port;

    /* From the cached pod, at each observation. */
    bool terminating;
    char *hindrance; /* why the cached pod rules out a login, or NULL */

    enum link_state state;
    struct wire wire;
    int64_t since_ms; /* when it entered the state */
    int patience_ms;  /* how long a state is waited for */
    bool late;        /* it is not waited for until it gets somewhere */
    enum login_check_kind wants;
    int64_t cleared_ms; /* when a login check last came */
    int64_t retry_ms;   /* no dial before this */
    int failures;       /* in a row */
    int hang_ups;       /* in a row, before the greeting */

    struct link_keys keys;
    char *password;              /* the one that this pod last accepted, or NULL */
    SSL_CTX *tls, *accepted_tls; /* of this connection, and of the last one that got through */
    struct probe_memory memory;
    enum primary_auth primary_auth; /* as last seen */

    /* Why it is not up. */
    bool refused;
    const char *problem;
    char *reason;

    char run_id[ID_SIZE];        /* on this connection */
    char closed_run_id[ID_SIZE]; /* closed the last connection, and may or may not be dead */
    int64_t closed_ms;
    char ended_run_id[ID_SIZE];

    bool just_ended; /* ended_run_id was set since the last report */
    int dials;       /* in this observation */
    bool asked;      /* something was sent in this observation or call */
    bool news;       /* something happened that the next report would show */
    bool reported;   /* the last report came from this connection, up or loading */
};

void link_free(struct link *link);

/* Closes the connection of our own accord. `silent` if the peer was not answering. */
void link_drop(struct link *link, bool silent, const char *reason);

/* Closes it for a fault, and puts off the next try. */
void link_give_up(struct link *link, const struct fault *fault);

/* Closes it and forgets how it got in, before it is given another target. What it has proved stays. */
void link_reset(struct link *link);

void link_dial(struct link *link);

/* Moves on as far as it can; `ready` if poll said so. Stops in LINK_PROBING or LINK_CALLING when answered. */
void link_advance(struct link *link, bool ready);

void link_probe(struct link *link);

/* Takes the answer to a probe, and fills `report`. */
void link_finish_probe(struct link *link, struct arena *arena, struct report *report);

void link_enter(struct link *link, enum link_state state);
void link_explain(struct link *link, const char *problem, const char *reason);
