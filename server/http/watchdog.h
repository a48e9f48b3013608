/* Ends connections that take too long, and makes room for new ones. libmicrohttpd's own timeout counts only
 * inactivity, so a dripping client outlives it. Safe from any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum {
    REQUEST_TIME_LIMIT_MS = 10000,
    IDLE_TIME_LIMIT_MS = 120000 /* the API server closes an idle connection first, after 90 s */
};

enum peer_state {
    PEER_TRANSFERRING, /* we wait for its handshake or request, or for it to read the answer */
    PEER_SERVED,       /* it waits for us */
    PEER_IDLE          /* between requests */
};

/* One connection. The fields are the watchdog's. */
struct peer {
    LIST_ENTRY(peer) link;
    int fd;
    enum peer_state state;
    int64_t since_ms;
    bool cut;
};

struct watchdog;

struct watchdog *watchdog_start(int max_peers);
void watchdog_stop(struct watchdog *watchdog);

/* Past `max_peers` this cuts off the peer that has kept us waiting longest, or else the new one.
 * `fd` must stay open until watchdog_remove. */
void watchdog_add(struct watchdog *watchdog, struct peer *peer, int fd);
void watchdog_remove(struct watchdog *watchdog, struct peer *peer);
void watchdog_note(struct watchdog *watchdog, struct peer *peer, enum peer_state state);

bool watchdog_all_idle(struct watchdog *watchdog);
