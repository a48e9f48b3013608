#include "base/json_scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_compact.h"
#include "base/json_token.h"
#include "base/memory.h"

/* What json-c allocates, rounded up. An object starts with a table of 16 slots, which doubles. */
enum {
    OBJECT_COST = 832,
    MEMBER_COST = 160,
    VALUE_COST = 96,
    ARRAY_COST = 192,
    FIRST_ARRAY_SIZE = 4,
    MARKS_PER_OPENER = OBJECT_COST / (MEMBER_COST + VALUE_COST) + 2
};

const struct json_shape json_listed[] = {{0}};

struct scan {
    const char *start, *at, *end;
    int depth;
    size_t kept;
    struct buf scratch;
    struct error *error;
};

/* What skip_value calls never lets the address of its scan escape, so that the cursor stays in a register. */
#define INLINE static inline __attribute__((always_inline))

INLINE bool fail(const struct scan *scan, const char *fault)
{
    error_set(scan->error, "not valid JSON: %s, at byte %td",
              scan->at < scan->end ? fault : "it ends too soon", scan->at - scan->start);
    return false;
}

/* The next byte that is not white space, or NUL at the end. */
INLINE char peek(struct scan *scan)
{
    for (; scan->at < scan->end; scan->at++) {
        char c = *scan->at;
        if (__builtin_expect(c > ' ', 1) || (c != ' ' && c != '\n' && c != '\t' && c != '\r'))
            return c;
    }
    return '\0';
}

INLINE bool take(struct scan *scan, char expected)
{
    if (peek(scan) != expected)
        return false;
    scan->at++;
    return true;
}

INLINE bool take_word(struct scan *scan, const char *word, size_t length)
{
    if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, word, length) != 0)
        return fail(scan, "expected a value");
    scan->at += length;
    return true;
}

INLINE bool take_string(struct scan *scan, struct span *body, bool *escaped)
{
    const char *at = scan->at, *stop = json_token_skip_plain(at + 1, scan->end);
    if (stop < scan->end && *stop == '"') {
        *body = (struct span){at + 1, (size_t)(stop - at - 1)};
        *escaped = false;
        scan->at = stop + 1;
        return true;
    }
    const char *fault = json_token_string(&at, scan->end, body, escaped);
    scan->at = at;
    return !fault || fail(scan, fault);
}

INLINE bool take_number(struct scan *scan)
{
    const char *at = scan->at;
    bool found = json_token_number(&at, scan->end);
    scan->at = at;
    return found || fail(scan, "expected a value");
}

INLINE bool take_key(struct scan *scan, struct span *body, bool *escaped)
{
    if (peek(scan) != '"')
        return fail(scan, "expected a key in quotes");
    return take_string(scan, body, escaped) && (take(scan, ':') || fail(scan, "expected a colon"));
}

INLINE bool enter(struct scan *scan)
{
    scan->at++;
    if (++scan->depth <= JSON_MAX_DEPTH)
        return true;
    error_set(scan->error, "JSON is nested deeper than the limit of %d levels", JSON_MAX_DEPTH);
    return false;
}

INLINE bool leave(struct scan *scan, char closer)
{
    scan->depth--;
    return take(scan, closer) || fail(scan, "expected a comma or a closing bracket");
}

INLINE bool skip_scalar(struct scan *scan)
{
    struct span body;
    bool escaped;
    switch (peek(scan)) {
    case '"':
        return take_string(scan, &body, &escaped);
    case 't':
        return take_word(scan, "true", 4);
    case 'f':
        return take_word(scan, "false", 5);
    case 'n':
        return take_word(scan, "null", 4);
    default:
        return take_number(scan);
    }
}

/* Nearly all of an indented document goes through here, so it is a loop rather than a recursion. */
INLINE bool skip_tokens(struct scan *scan)
{
    char closers[JSON_MAX_DEPTH];
    int open = 0;
    do {
        struct span key;
        bool escaped;
        if (open && closers[open - 1] == '}' && !take_key(scan, &key, &escaped))
            return false;
        char first = peek(scan);
        if (first == '{' || first == '[') {
            char closer = first == '{' ? '}' : ']';
            if (!enter(scan))
                return false;
            if (!take(scan, closer)) {
                closers[open++] = closer;
                continue;
            }
            scan->depth--;
        } else if (!skip_scalar(scan)) {
            return false;
        }
        while (open && !take(scan, ','))
            if (!leave(scan, closers[--open]))
                return false;
    } while (open);
    return true;
}

static bool skip_value(struct scan *scan)
{
    const char *end = json_compact_skip(scan->at, scan->end, JSON_MAX_DEPTH - scan->depth);
    if (end) {
        scan->at = end;
        return true;
    }
    struct scan cursor = *scan;
    bool sound = skip_tokens(&cursor);
    scan->at = cursor.at;
    return sound;
}

static bool charge(struct scan *scan, size_t cost)
{
    scan->kept += cost;
    return scan->kept <= JSON_MAX_KEPT ||
           error_set(scan->error, "the JSON fields that are read need more than the limit of %d MiB",
                     JSON_MAX_KEPT >> 20);
}

/* NUL-terminated, and valid until the next call. */
static struct span unescape(struct scan *scan, struct span body)
{
    buf_clear(&scan->scratch);
    json_token_unescape(&scan->scratch, body);
    return buf_span(&scan->scratch);
}

static const struct json_shape *find_member(const struct json_shape *shape, struct span key)
{
    for (; shape->key && key.length; shape++) {
        if (shape->key[0] != key.at[0])
            continue;
        size_t length = strlen(shape->key);
        bool is_prefix = shape->key[length - 1] == '*';
        length -= is_prefix;
        if ((is_prefix ? key.length >= length : key.length == length) &&
            memcmp(shape->key, key.at, length) == 0)
            return shape;
    }
    return NULL;
}

/* `*value` is the caller's to release, on failure too. */
static bool keep_value(struct scan *scan, const struct json_shape *shape, json_object **value);

static bool keep_member(struct scan *scan, const struct json_shape *shape, json_object *object)
{
    struct span key = {0};
    bool escaped = false;
    if (!take_key(scan, &key, &escaped))
        return false;
    struct span name = escaped ? unescape(scan, key) : key;
    const struct json_shape *member = shape ? find_member(shape, name) : NULL;
    if ((shape && !member) || (escaped && strlen(name.at) != name.length))
        return skip_value(scan);

    json_object *value = NULL;
    if (!charge(scan, MEMBER_COST + key.length) ||
        !keep_value(scan, member ? member->members : NULL, &value)) {
        json_object_put(value);
        return false;
    }
    bool is_constant = member && member->key[strlen(member->key) - 1] != '*';
    if (is_constant ? json_object_object_add_ex(object, member->key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)
                    : json_object_object_add(object, unescape(scan, key).at, value))
        memory_exhausted();
    return true;
}

/* The string at the cursor, unescaped until the next call; or no text, for a value of another type. */
static bool take_text(struct scan *scan, struct span *text)
{
    bool escaped = false;
    *text = span_of("");
    if (peek(scan) != '"')
        return skip_value(scan);
    if (!take_string(scan, text, &escaped))
        return false;
    *text = escaped ? unescape(scan, *text) : *text;
    return true;
}

static bool keep_if_listed(struct scan *scan, const struct json_shape *shape, json_object *array)
{
    const struct json_shape *listed = NULL;
    if (!enter(scan))
        return false;
    for (bool more = peek(scan) != '}'; more; more = take(scan, ',')) {
        struct span key = {0}, text;
        bool escaped = false;
        if (!take_key(scan, &key, &escaped))
            return false;
        bool wanted = find_member(shape, escaped ? unescape(scan, key) : key);
        if (!take_text(scan, &text))
            return false;
        listed = wanted ? find_member(shape->members, text) : listed;
    }
    if (listed && !charge(scan, VALUE_COST + strlen(listed->key)))
        return false;
    if (listed && json_object_array_add(array, memory_checked(json_object_new_string(listed->key))) != 0)
        memory_exhausted();
    return leave(scan, '}');
}

static bool keep_element(struct scan *scan, const struct json_shape *shape, json_object *array)
{
    if (shape && shape->members && shape->members->members == json_listed && peek(scan) == '{')
        return keep_if_listed(scan, shape, array);
    json_object *value = NULL;
    bool kept = keep_value(scan, shape, &value);
    if (json_object_array_add(array, value) != 0)
        memory_exhausted();
    return kept;
}

static json_object *new_number(struct scan *scan, struct span text)
{
    int64_t integer;
    if (span_to_int(text, INT64_MIN, INT64_MAX, &integer))
        return json_object_new_int64(integer);
    const char *digits = unescape(scan, text).at;
    return json_object_new_double_s(strtod(digits, NULL), digits);
}

static bool keep_scalar(struct scan *scan, json_object **value)
{
    const char *start = scan->at;
    struct span body = {0};
    bool escaped = false;
    if (peek(scan) == '"' ? !take_string(scan, &body, &escaped) : !skip_scalar(scan))
        return false;
    struct span text = {start, (size_t)(scan->at - start)};
    if (!charge(scan, VALUE_COST + text.length))
        return false;
    if (*start == '"') {
        body = escaped ? unescape(scan, body) : body;
        *value = memory_checked(json_object_new_string_len(body.at, (int)body.length));
    } else if (*start == 't' || *start == 'f') {
        *value = memory_checked(json_object_new_boolean(*start == 't'));
    } else if (*start != 'n') {
        *value = memory_checked(new_number(scan, text));
    }
    return true;
}

static bool keep_value(struct scan *scan, const struct json_shape *shape, json_object **value)
{
    char first = peek(scan);
    if (first != '{' && first != '[')
        return keep_scalar(scan, value);
    bool is_object = first == '{';
    char closer = is_object ? '}' : ']';
    if (!enter(scan) || !charge(scan, is_object ? OBJECT_COST : ARRAY_COST))
        return false;
    *value =
        memory_checked(is_object ? json_object_new_object() : json_object_new_array_ext(FIRST_ARRAY_SIZE));
    for (bool more = peek(scan) != closer; more; more = take(scan, ','))
        if (!(is_object ? keep_member : keep_element)(scan, shape, *value))
            return false;
    return leave(scan, closer);
}

static struct scan scan_open(struct span text, struct error *error)
{
    const char *start = text.at ? text.at : "";
    return (struct scan){.start = start,
                         .at = start,
                         .end = start + text.length,
                         .scratch = BUF_INIT(text.length),
                         .error = error};
}

static bool scan_close(struct scan *scan, bool sound)
{
    buf_free(&scan->scratch);
    peek(scan);
    return sound && (scan->at == scan->end || fail(scan, "more follows the document"));
}

json_object *json_parse(struct arena *arena, struct span text, const struct json_shape *shape,
                        struct error *error)
{
    struct scan scan = scan_open(text, error);
    json_object *document = NULL;
    if (!scan_close(&scan, keep_value(&scan, shape, &document))) {
        json_object_put(document);
        return NULL;
    }
    if (!document)
        error_set(error, "the JSON document is null");
    return json_adopt(arena, document);
}

/* Every object, array and further member or element shows as one of these bytes. */
static inline unsigned count_marks(const char *at, size_t length)
{
    unsigned char commas = 0, openers = 0;
    for (size_t i = 0; i < length; i++) {
        commas += at[i] == ',';
        openers += (at[i] | 0x20) == '{';
    }
    return commas + openers * MARKS_PER_OPENER;
}

size_t json_parse_cost(struct span text)
{
    enum {
        BLOCK = 128 /* a fixed length, which compilers turn into vector code */
    };
    size_t marks = 1, i = 0;
    for (; i + BLOCK <= text.length; i += BLOCK)
        marks += count_marks(text.at + i, BLOCK);
    marks += count_marks(text.at + i, text.length - i);
    size_t kept = marks * (MEMBER_COST + VALUE_COST) + text.length;
    return (kept < JSON_MAX_KEPT ? kept : JSON_MAX_KEPT) + text.length;
}

static bool find_in_object(struct scan *scan, const char *wanted, struct span *value)
{
    if (peek(scan) != '{')
        return fail(scan, "expected an object");
    enter(scan);
    for (bool more = peek(scan) != '}'; more; more = take(scan, ',')) {
        struct span key = {0};
        bool escaped = false;
        if (!take_key(scan, &key, &escaped))
            return false;
        peek(scan);
        const char *start = scan->at;
        if (!skip_value(scan))
            return false;
        if (span_is(escaped ? unescape(scan, key) : key, wanted))
            *value = (struct span){start, (size_t)(scan->at - start)};
    }
    return leave(scan, '}');
}

bool json_find(struct span text, const char *key, struct span *value, struct error *error)
{
    struct scan scan = scan_open(text, error);
    *value = span_of("");
    return scan_close(&scan, find_in_object(&scan, key, value));
}

bool json_next_element(struct span *array, struct span *element)
{
    struct error error;
    struct scan scan = scan_open(*array, &error);
    if (!take(&scan, '[') && !take(&scan, ','))
        return false;
    peek(&scan);
    const char *start = scan.at;
    if (!skip_value(&scan))
        return false;
    *element = (struct span){start, (size_t)(scan.at - start)};
    *array = (struct span){scan.at, (size_t)(scan.end - scan.at)};
    return true;
}
