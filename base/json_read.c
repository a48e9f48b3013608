#include "base/json_read.h"

#include "base/json_compact.h"
#include "base/json_token.h"

/* What skip_slowly calls never lets the address of its reader escape, so that the cursor stays in a register.
 */
#define INLINE static inline __attribute__((always_inline))

/* For the unusual cases, so that the usual ones need no stack frame. */
#define APART static __attribute__((noinline))

INLINE bool give_up(struct json_reader *reader)
{
    reader->failed = true;
    reader->at = reader->end;
    return false;
}

INLINE bool fail(struct json_reader *reader, const char *fault)
{
    if (!reader->failed)
        error_set(reader->error, "not valid JSON: %s, at byte %td",
                  reader->at < reader->end ? fault : "it ends too soon", reader->at - reader->start);
    return give_up(reader);
}

/* The next byte that is not white space, or NUL at the end. */
INLINE char peek(struct json_reader *reader)
{
    for (; reader->at < reader->end; reader->at++) {
        char c = *reader->at;
        if (__builtin_expect(c > ' ', 1) || (c != ' ' && c != '\n' && c != '\t' && c != '\r'))
            return c;
    }
    return '\0';
}

INLINE bool take(struct json_reader *reader, char expected)
{
    if (peek(reader) != expected)
        return false;
    reader->at++;
    return true;
}

INLINE bool take_word(struct json_reader *reader, const char *word, size_t length)
{
    if ((size_t)(reader->end - reader->at) < length || memcmp(reader->at, word, length) != 0)
        return fail(reader, "expected a value");
    reader->at += length;
    return true;
}

INLINE bool take_string(struct json_reader *reader, struct span *body, bool *escaped)
{
    const char *at = reader->at, *stop = json_token_skip_plain(at + 1, reader->end);
    if (stop < reader->end && *stop == '"') {
        *body = (struct span){at + 1, (size_t)(stop - at - 1)};
        *escaped = false;
        reader->at = stop + 1;
        return true;
    }
    const char *fault = json_token_string(&at, reader->end, body, escaped);
    reader->at = at;
    return !fault || fail(reader, fault);
}

INLINE bool take_number(struct json_reader *reader)
{
    const char *at = reader->at;
    bool found = json_token_number(&at, reader->end);
    reader->at = at;
    return found || fail(reader, "expected a value");
}

INLINE bool take_key(struct json_reader *reader, struct span *body, bool *escaped)
{
    if (peek(reader) != '"')
        return fail(reader, "expected a key in quotes");
    return take_string(reader, body, escaped) && (take(reader, ':') || fail(reader, "expected a colon"));
}

INLINE bool enter(struct json_reader *reader)
{
    reader->at++;
    if (++reader->depth <= JSON_MAX_DEPTH)
        return true;
    error_set(reader->error, "JSON is nested deeper than the limit of %d levels", JSON_MAX_DEPTH);
    return give_up(reader);
}

INLINE bool leave(struct json_reader *reader, char closer)
{
    reader->depth--;
    return take(reader, closer) || fail(reader, "expected a comma or a closing bracket");
}

INLINE bool skip_scalar(struct json_reader *reader)
{
    struct span body;
    bool escaped;
    switch (peek(reader)) {
    case '"':
        return take_string(reader, &body, &escaped);
    case 't':
        return take_word(reader, "true", 4);
    case 'f':
        return take_word(reader, "false", 5);
    case 'n':
        return take_word(reader, "null", 4);
    default:
        return take_number(reader);
    }
}

/* Nearly all of an indented document goes through here, so it is a loop rather than a recursion. */
INLINE bool skip_tokens(struct json_reader *reader)
{
    char closers[JSON_MAX_DEPTH];
    int open = 0;
    do {
        struct span key;
        bool escaped;
        if (open && closers[open - 1] == '}' && !take_key(reader, &key, &escaped))
            return false;
        char first = peek(reader);
        if (first == '{' || first == '[') {
            char closer = first == '{' ? '}' : ']';
            if (!enter(reader))
                return false;
            if (!take(reader, closer)) {
                closers[open++] = closer;
                continue;
            }
            reader->depth--;
        } else if (!skip_scalar(reader)) {
            return false;
        }
        while (open && !take(reader, ','))
            if (!leave(reader, closers[--open]))
                return false;
    } while (open);
    return true;
}

APART void skip_slowly(struct json_reader *reader)
{
    struct json_reader cursor = *reader;
    reader->failed = !skip_tokens(&cursor);
    reader->at = cursor.at;
}

/* Nearly every key and text is plain, and has no white space around it. This gives the closing quote of such
 * a string, if a byte follows it; or else NULL. */
INLINE const char *find_plain_end(const char *at, const char *end)
{
    if (at == end || *at != '"')
        return NULL;
    const char *stop = json_token_skip_plain(at + 1, end);
    return end - stop >= 2 && *stop == '"' ? stop : NULL;
}

APART struct span skip_any(struct json_reader *reader)
{
    peek(reader);
    const char *start = reader->at,
               *end = json_compact_skip(start, reader->end, JSON_MAX_DEPTH - reader->depth);
    if (end)
        reader->at = end;
    else
        skip_slowly(reader);
    return (struct span){start, reader->failed ? 0 : (size_t)(reader->at - start)};
}

struct span json_read_skip(struct json_reader *reader)
{
    const char *start = reader->at, *stop = find_plain_end(start, reader->end);
    if (!stop)
        return skip_any(reader);
    reader->at = stop + 1;
    return (struct span){start, (size_t)(stop + 1 - start)};
}

struct json_reader json_read_open(struct span text, struct error *error)
{
    const char *start = text.at ? text.at : "";
    return (struct json_reader){.start = start,
                                .at = start,
                                .end = start + text.length,
                                .scratch = BUF_INIT(text.length),
                                .error = error};
}

bool json_read_close(struct json_reader *reader)
{
    buf_free(&reader->scratch);
    peek(reader);
    return !reader->failed && (reader->at == reader->end || fail(reader, "more follows the document"));
}

json_type json_read_type(struct json_reader *reader)
{
    switch (peek(reader)) {
    case '"':
        return json_type_string;
    case '{':
        return json_type_object;
    case '[':
        return json_type_array;
    case 't':
    case 'f':
        return json_type_boolean;
    case 'n':
        return json_type_null;
    default:
        return json_type_double;
    }
}

void json_read_refuse(struct json_reader *reader, const char *fault)
{
    fail(reader, fault);
}

bool json_read_charge(struct json_reader *reader, size_t cost)
{
    reader->kept += cost;
    if (reader->failed || reader->kept <= JSON_MAX_KEPT)
        return !reader->failed;
    error_set(reader->error, "the JSON fields that are read need more than the limit of %d MiB",
              JSON_MAX_KEPT >> 20);
    return give_up(reader);
}

struct span json_read_unescape(struct json_reader *reader, struct span written)
{
    buf_clear(&reader->scratch);
    json_token_unescape(&reader->scratch, written);
    return buf_span(&reader->scratch);
}

/* Each of these two is true before a member or an element. */
INLINE bool take_opener(struct json_reader *reader, char opener, char closer)
{
    if (peek(reader) != opener) {
        json_read_skip(reader);
        return false;
    }
    if (!enter(reader))
        return false;
    if (peek(reader) != closer)
        return true;
    leave(reader, closer);
    return false;
}

INLINE bool take_comma(struct json_reader *reader, char closer)
{
    if (take(reader, ','))
        return true;
    leave(reader, closer);
    return false;
}

APART bool read_any_key(struct json_reader *reader, struct span *key)
{
    do {
        bool escaped = false;
        if (!take_key(reader, &reader->written_key, &escaped))
            return false;
        *key = escaped ? json_read_unescape(reader, reader->written_key) : reader->written_key;
        if (!escaped || strlen(key->at) == key->length)
            return true;
        json_read_skip(reader);
    } while (take_comma(reader, '}'));
    return false;
}

INLINE bool read_key(struct json_reader *reader, struct span *key)
{
    const char *start = reader->at, *stop = find_plain_end(start, reader->end);
    if (!stop || stop[1] != ':')
        return read_any_key(reader, key);
    *key = reader->written_key = (struct span){start + 1, (size_t)(stop - start - 1)};
    reader->at = stop + 2;
    return true;
}

bool json_read_first_key(struct json_reader *reader, struct span *key)
{
    return take_opener(reader, '{', '}') && read_key(reader, key);
}

bool json_read_next_key(struct json_reader *reader, struct span *key)
{
    return take_comma(reader, '}') && read_key(reader, key);
}

bool json_read_first_element(struct json_reader *reader)
{
    return take_opener(reader, '[', ']');
}

bool json_read_next_element(struct json_reader *reader)
{
    return take_comma(reader, ']');
}

APART struct span read_any_text(struct json_reader *reader)
{
    struct span body = {"", 0};
    bool escaped = false;
    if (peek(reader) != '"')
        json_read_skip(reader);
    else if (take_string(reader, &body, &escaped) && escaped)
        return json_read_unescape(reader, body);
    return body;
}

struct span json_read_text(struct json_reader *reader)
{
    const char *start = reader->at, *stop = find_plain_end(start, reader->end);
    if (!stop)
        return read_any_text(reader);
    reader->at = stop + 1;
    return (struct span){start + 1, (size_t)(stop - start - 1)};
}

const char *json_read_copy(struct json_reader *reader, struct arena *arena)
{
    struct span text = json_read_text(reader);
    if (!text.length || !json_read_charge(reader, JSON_VALUE_COST + text.length))
        return "";
    /* Only an escape can stand for a NUL. */
    bool has_nul = text.at == reader->scratch.data && strlen(text.at) != text.length;
    return has_nul ? "" : arena_strndup(arena, text.at, text.length);
}

const char *json_read_member_copy(struct json_reader *reader, struct arena *arena, const char *wanted)
{
    const char *text = "";
    struct span key;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (span_is(key, wanted))
            text = json_read_copy(reader, arena);
        else
            json_read_skip(reader);
    return text;
}
