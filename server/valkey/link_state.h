/* What is known of our connection to one pod, and the changes of state that all its steps share. Private to
 * server/valkey. */
#pragma once

#include "server/valkey/login_check.h"
#include "server/valkey/probe.h"
#include "server/valkey/sightings.h"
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
    LINK_MAX_PASSWORDS = 3 + MAX_PREVIOUS_PASSWORDS + MAX_FALLBACK_PASSWORDS,
    ID_SIZE = 41,
    REASON_SIZE = 512
};

/* How to get in; replaced as a whole. */
struct link_keys {
    struct arena arena;
    const char *passwords[LINK_MAX_PASSWORDS], *source;
    size_t count, next;
    struct fault no_password;
};

/* See ports.h. */
struct link_ports {
    int shown, configured; /* the latter is 0 until it has been read */
    bool has_answered;     /* the server was greeted at the link's port, and is not known to have left it */
    bool is_confirmed;     /* the server has been greeted at `configured` */
    bool is_second_try;    /* the link's port is dialled because the other has just failed */
    int64_t closed_ms;     /* since when no connection was made, or 0 */
    int64_t asked_ms;      /* when the configuration was last asked for */

    /* What was wrong with the peer at `configured`, while `shown` is dialled in its place; or else NULL. */
    const char *stranger_problem;
    char stranger_reason[REASON_SIZE];
};

struct glance {
    char run_id[ID_SIZE]; /* that last answered here, if it did so as a primary and may still run */
    int interval_ms;
    int64_t asked_ms; /* by a glance or a probe */
    int64_t hung_ms;  /* when it was asked what its kernel took and it has not answered, or 0 */
    bool is_watched;  /* no cluster replaces it, so its silence or its demotion is news, once */
    bool pending;     /* the first reply on the wire is to a glance */
};

struct link {
    /* Whom it reaches. The link starts afresh if any of this changes. */
    struct arena arena;
    struct login_check target;
    int port; /* one of `ports` */
    struct link_ports ports;

    /* From the cached pod, at each observation. */
    bool terminating, may_run;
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

    struct sightings *sightings; /* the pool's */
    struct glance glance;
    int64_t orphaned_ms; /* when its pod left the cache, or 0 */

    /* Why it is not up. */
    bool refused;
    bool unvouched; /* its port took the last connection, and only a login check has stood in the way */
    const char *problem;
    char *reason;

    char run_id[ID_SIZE];        /* on this connection */
    char closed_run_id[ID_SIZE]; /* closed the last connection, and may or may not be dead */
    int64_t closed_ms;
    char ended_run_id[ID_SIZE];

    bool just_ended; /* ended_run_id was set since the last report */
    bool just_broke; /* a connection that had answered was lost since the last report */
    int dials;       /* in this observation */
    bool asked;      /* something was sent in this observation or call */
    bool news;       /* something happened that the next report would show */
    bool reported;   /* the last report came from this connection, up or loading */
};

void link_enter(struct link *link, enum link_state state);
void link_explain(struct link *link, const char *problem, const char *reason);

/* Drops the passwords that are still to be tried. */
void link_drop_keys(struct link *link);

/* Closes the connection. `silent` if the peer was not answering. */
void link_disconnect(struct link *link, bool silent);

/* The same, with a reason that is no fault. */
void link_drop(struct link *link, bool silent, const char *reason);

/* Closes it for a fault, and puts off the next try. */
void link_give_up(struct link *link, const struct fault *fault);
