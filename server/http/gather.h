/* Sends the head of an answer together with its body. Under TLS libmicrohttpd writes them apart, and past
 * 1400 bytes, as with every patch, it pushes the head out alone: a second trip through both ends' network
 * stacks. */
#pragma once

#include <gnutls/gnutls.h>

#include "base/buf.h"

struct gather {
    int fd;
    bool holds_next;
    struct buf held; /* encrypted, and taken for sent */
};

void gather_init(struct gather *gather, int fd);

/* All that the session writes then goes through `gather`, which must outlive its last write. */
void gather_attach(struct gather *gather, gnutls_session_t session);

/* The next write waits for the one after it, so the caller must be sure that there will be one. */
void gather_hold_next(struct gather *gather);

/* As send, on a socket that does not block. */
ssize_t gather_send(struct gather *gather, const void *bytes, size_t length);

void gather_free(struct gather *gather);
