/* Strings, and cursors over bytes that allocate nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes owned by someone else, not always NUL-terminated. */
struct span {
    const char *at;
    size_t length;
};

/* For "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).at

struct span span_of(const char *text);
bool span_is(struct span span, const char *text);

/* Moves past `prefix` if the cursor starts with it. */
bool span_skip(struct span *cursor, const char *prefix);

/* Returns what stands before the first `separator`, or all that is left, and moves past both. */
struct span span_cut(struct span *cursor, char separator);

/* Without spaces, tabs and line ends at either end. */
struct span span_trim(struct span span);

/* The whole span as a decimal number from `least` to `most`. `value` is untouched on failure. */
bool span_to_int(struct span span, int64_t least, int64_t most, int64_t *value);

/* A duration such as 500ms, 30s, 1m30s or 24h. */
bool span_to_duration(struct span span, int64_t *milliseconds);

/* NULL counts as the empty string. */
bool text_equal(const char *a, const char *b);
bool text_is_empty(const char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Copies into a fixed array, cutting if it must. Returns whether all of it fitted. */
bool text_copy(char *target, size_t size, struct span source);

/* The length of the well-formed UTF-8 character at the start of `span`, or 0. */
size_t text_utf8_length(struct span span);
