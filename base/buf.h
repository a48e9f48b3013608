/* A growing byte buffer with a maximum. Past the maximum it keeps what it has and remembers the
 * overflow, so a writer appends freely and checks `overflowed` once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"

struct buf {
    char *data; /* NUL-terminated; NULL until the first append */
    size_t length, capacity, max;
    bool overflowed;
};

/* For a buffer that the caller releases with buf_free. */
#define BUF_INIT(maximum) ((struct buf){.max = (maximum)})

/* A buffer that is released with the arena. */
struct buf *buf_new(struct arena *arena, size_t max);

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_printf(struct buf *buf, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Inline, so that the compiler measures a literal. */
static inline void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

/* Appends text from outside so that it stays text in a log or a terminal: control characters, bidirectional
 * overrides and bytes that are not UTF-8 become \xNN. */
void buf_add_printable(struct buf *buf, struct span text);

/* The same as a string, of the first `longest` bytes; "..." stands for any more. */
const char *printable_copy(struct arena *arena, struct span text, size_t longest);

/* Makes room for `length` more bytes in one step. False, and overflowed, past the maximum. */
bool buf_reserve(struct buf *buf, size_t length);

/* Never NULL; valid until the buffer changes. */
const char *buf_text(const struct buf *buf);
struct span buf_span(const struct buf *buf);

/* Drops the first `length` bytes. */
void buf_consume(struct buf *buf, size_t length);

/* Empties the buffer and forgets an overflow. buf_clear keeps the memory. */
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);
