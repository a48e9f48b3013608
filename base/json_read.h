/* A strict cursor over JSON text, which decodes straight into the caller's structs.
 *
 *     for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
 *         if (json_is(key, "name"))
 *             name = json_read_copy(reader, arena);
 *         else
 *             json_read_skip(reader);
 *
 * Each value must be read or skipped once. A value of another type than the one asked for is skipped, and is
 * the same as an absent one. After a fault there is nothing more to read, so only json_read_close is checked.
 *
 * Keys are unescaped. A member whose key holds a NUL is dropped, so that it cannot pass for another. Half a
 * surrogate pair becomes U+FFFD. */
#pragma once

#include <json-c/json_types.h>
#include <string.h>

#include "base/buf.h"
#include "base/error.h"

enum {
    JSON_MAX_DEPTH = 100,
    JSON_MAX_KEPT = 6 << 20, /* bytes of memory for what is kept of one document */

    /* What json-c allocates, rounded up. An object starts with a table of 16 slots, which doubles. */
    JSON_OBJECT_COST = 832,
    JSON_MEMBER_COST = 160,
    JSON_VALUE_COST = 96,
    JSON_ARRAY_COST = 192
};

struct json_reader {
    const char *start, *at, *end;
    int depth;
    bool failed;
    size_t kept;
    struct span written_key; /* the last key, with its escapes */
    struct buf scratch;
    struct error *error;
};

struct json_reader json_read_open(struct span text, struct error *error);

/* False, with the error, if there was a fault or if more follows the value. */
bool json_read_close(struct json_reader *reader);

/* Of the next value, which stays unread. Every number counts as a double. */
json_type json_read_type(struct json_reader *reader);

/* Each stops before a value, or is false past the end of the object or the array. `key` is valid until the
 * next call. */
bool json_read_first_key(struct json_reader *reader, struct span *key);
bool json_read_next_key(struct json_reader *reader, struct span *key);
bool json_read_first_element(struct json_reader *reader);
bool json_read_next_element(struct json_reader *reader);

/* Checks a value, and gives it as it is written. */
struct span json_read_skip(struct json_reader *reader);

/* A string, valid until the next call; empty for another type. */
struct span json_read_text(struct json_reader *reader);

/* A string in the arena, which counts as kept; "" unless it is a string without a NUL in it. */
const char *json_read_copy(struct json_reader *reader, struct arena *arena);

/* The same of an object's member `wanted`. */
const char *json_read_member_copy(struct json_reader *reader, struct arena *arena, const char *wanted);

/* Makes a fault of the next value. */
void json_read_refuse(struct json_reader *reader, const char *fault);

/* Counts memory that the caller keeps. Passing JSON_MAX_KEPT is a fault. False after any fault. */
bool json_read_charge(struct json_reader *reader, size_t cost);

/* Of a key or a number as it was written: NUL-terminated, and valid until the next call. */
struct span json_read_unescape(struct json_reader *reader, struct span written);

/* As span_is. It is inline so that most comparisons with a literal come down to one of lengths. */
static inline __attribute__((always_inline)) bool json_is(struct span text, const char *literal)
{
    return text.length == strlen(literal) && memcmp(text.at, literal, strlen(literal)) == 0;
}
