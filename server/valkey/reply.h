/* RESP2 in both directions, with hiredis as the codec and a limit on all that a peer can make it hold. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum reply_kind {
    REPLY_NONE,
    REPLY_ERROR,
    REPLY_TEXT,
    REPLY_INTEGER,
    REPLY_ARRAY,
    REPLY_NIL
};

struct reply {
    enum reply_kind kind; /* REPLY_NONE: no answer came, so the command may or may not have run */
    struct span text;     /* NUL-terminated; for REPLY_NONE, why. An error never shows our password. */
    int64_t integer;
    struct reply *items;
    size_t item_count;
};

enum {
    REPLY_MAX_DEPTH = 4,
    REPLY_MAX_ITEMS = 65536
};

bool reply_is_error(const struct reply *reply, const char *prefix);

/* The text after `key` in an array of keys and values, or NULL. */
const char *reply_field(const struct reply *map, const char *key);

void command_encode(struct buf *out, const struct span *words, size_t count);

/* Collects replies from a stream. A zeroed struct is ready for use. */
struct reply_stream {
    struct arena arena; /* holds the replies; freeing it and zeroing the struct starts afresh */
    struct reply *replies;
    size_t count;
    size_t bytes;
    bool partial; /* it stopped in the middle of a reply */
    struct decoder *decoder;
};

/* False if the bytes are not RESP2, or if the stream passes `max_bytes` or a limit above. */
bool reply_stream_feed(struct reply_stream *stream, struct span bytes, size_t max_bytes, struct error *error);
