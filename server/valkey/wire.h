/* One non-blocking connection, plain or TLS, that sends commands and collects their replies. */
#pragma once

#include <openssl/ssl.h>

#include "policy/access/fault.h"
#include "server/valkey/reply.h"

enum wire_phase {
    WIRE_CLOSED,
    WIRE_CONNECTING,
    WIRE_HANDSHAKING,
    WIRE_OPEN
};

enum wire_outcome {
    WIRE_FINE,
    WIRE_REFUSED,
    WIRE_ENDED, /* by an orderly close */
    WIRE_RESET, /* soon after we last heard from it */
    WIRE_LOST,  /* a timeout, an unreachable host, or a later reset */
    WIRE_FAULT, /* TLS failed, or the peer does not speak the protocol */
};

/* A zeroed wire is closed. An idle one holds no buffers. */
struct wire {
    enum wire_phase phase;
    int fd;
    SSL *ssl;
    bool tls_wants_write;
    struct buf out;
    size_t sent;
    struct reply_stream in;
    size_t expected, max_bytes;
    size_t taken; /* of the replies, by wire_take_first */
    int64_t heard_ms;
    bool was_reset; /* however long after we last heard from it */
};

/* After any outcome but WIRE_FINE, `fault` says why, and the caller closes the wire. */
enum wire_outcome wire_dial(struct wire *wire, struct arena *arena, const char *ip, int port,
                            struct fault *fault);

/* Does all that can be done without waiting. While connecting, call it only once poll has said so. */
enum wire_outcome wire_advance(struct wire *wire, struct arena *arena, struct fault *fault);

/* The peer's kernel got all that we sent. Still tells after a reset. */
bool wire_is_acknowledged(const struct wire *wire);

short wire_poll_events(const struct wire *wire);
void wire_start_tls(struct wire *wire, SSL_CTX *context);

/* Says that the commands appended to `out` will get this many replies, of `max_bytes` together. */
void wire_expect(struct wire *wire, size_t replies, size_t max_bytes);

/* Every expected reply is in `in`. */
bool wire_is_answered(const struct wire *wire);

/* Hands the replies so far to the arena, and makes the wire idle. Returns their count. */
size_t wire_take(struct wire *wire, struct arena *arena, struct reply **replies);

/* The first reply alone, or NULL if it has not come. It is valid until the next read, or the arena's end. */
const struct reply *wire_take_first(struct wire *wire, struct arena *arena);

/* Drops whatever is not sent yet, so that it cannot arrive later. Replies stay until they are taken. */
void wire_close(struct wire *wire);
