/* A scripted stand-in for a Valkey process, on loopback. It serves one connection at a time. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/buf.h"

enum peer_mood {
    MOOD_SOUND,
    MOOD_HUNG,    /* reads nothing */
    MOOD_RAW,     /* answers every command with `raw` */
    MOOD_ENDLESS, /* answers with `raw`, and then with bytes that never end */
    MOOD_ENDLESS_AFTER_LOGIN,
    MOOD_HANG_UP,
    MOOD_EXITING, /* stops as soon as a command arrives, without reading it */
};

struct fake_peer {
    /* A test may change these at any time. */
    _Atomic(enum peer_mood) mood;
    _Atomic(const char *) raw, password; /* no password if NULL */
    _Atomic(const char *) info, nodes;   /* lines that override those of INFO; all of CLUSTER NODES */
    atomic_char run_id;                  /* repeated 40 times */
    atomic_bool kick;                    /* closes the connection, and is cleared */

    atomic_int connections, passwords_heard;
    int port;

    int listener, client;
    bool started, authenticated;
    atomic_bool stopping;
    pthread_t thread;
};

/* On `port` again, if it has run before. */
void fake_peer_start(struct fake_peer *peer, const char *ip);

/* As when the process ends: the kernel closes its sockets. Does nothing the second time. */
void fake_peer_stop(struct fake_peer *peer);
