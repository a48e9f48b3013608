#include "base/json_compact.h"

#include "base/json_token.h"

enum {
    LOOKAHEAD = 8,  /* bytes that are left after each string and each closer, and so need no check */
    WINDOW = 64,    /* one bit for each byte */
    MOST_DEPTH = 63 /* one bit for each level */
};

/* Which of the bytes before `end` are not plain. Strings are short, so one look serves several of them, and
 * the search for the end of one need not wait for that of the one before. */
struct window {
    const char *end;
    uint64_t specials;
};

#define INLINE static inline __attribute__((always_inline))

/* As json_token_skip_plain. From one call to the next, `at` only moves on. */
INLINE const char *skip_plain(struct window *window, const char *at, const char *end)
{
#ifdef __SSE2__
    for (;;) {
        if (at < window->end) {
            uint64_t ahead = window->specials >> (WINDOW - (window->end - at));
            if (__builtin_expect(ahead != 0, 1))
                return at + __builtin_ctzll(ahead);
            at = window->end;
        }
        if (__builtin_expect(end - window->end < WINDOW, 0))
            break;
        const char *next = window->end;
        window->specials = json_token_specials(next) | json_token_specials(next + 16) << 16 |
                           json_token_specials(next + 32) << 32 | json_token_specials(next + 48) << 48;
        window->end += WINDOW;
    }
#else
    (void)window;
#endif
    return json_token_skip_plain(at, end);
}

static const char *skip_rare_string(const char *at, const char *end)
{
    struct span body;
    bool escaped;
    return json_token_string(&at, end, &body, &escaped) ? end : at;
}

/* `end` for a fault. The keys of managedFields are full of escaped quotes. */
INLINE const char *skip_string(struct window *window, const char *at, const char *end)
{
    for (const char *stop = at + 1;; stop += 2) {
        stop = skip_plain(window, stop, end);
        if (end - stop < 2)
            return end;
        if (__builtin_expect(*stop == '"', 1))
            return stop + 1;
        if (stop[0] != '\\' || stop[1] != '"')
            return skip_rare_string(at, end);
    }
}

/* `end` for a fault. */
static const char *skip_word_or_number(const char *at, const char *end)
{
    if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
        return at + 4;
    if (memcmp(at, "false", 5) == 0)
        return at + 5;
    return json_token_number(&at, end) ? at : end;
}

const char *json_compact_skip(const char *at, const char *end, int most_depth)
{
    if (end - at <= LOOKAHEAD)
        return NULL;
    const char *last = end - LOOKAHEAD;
    /* A leading 1, and then a bit for each open value: 1 for an object, and 0 for an array. */
    const uint64_t outside = 1, deepest = outside << (most_depth < MOST_DEPTH ? most_depth : MOST_DEPTH);
    uint64_t open = outside;
    struct window window = {.end = at};
    for (bool has_key = false;; has_key = open & 1) {
        if (has_key && (*at != '"' || (at = skip_string(&window, at, end)) > last || *at++ != ':'))
            return NULL;
        char first = *at;
        if (first == '"') {
            at = skip_string(&window, at, end);
        } else if (first != '{' && first != '[') {
            at = skip_word_or_number(at, end);
        } else if (open >= deepest || at > last) {
            return NULL;
        } else if (at[1] == first + ('}' - '{')) {
            at += 2;
        } else {
            open = open << 1 | (first == '{');
            at++;
            continue;
        }
        for (;; open >>= 1) {
            if (at > last)
                return NULL;
            if (open == outside)
                return at;
            char next = *at++;
            if (next == ',')
                break;
            if (next != (open & 1 ? '}' : ']'))
                return NULL;
        }
    }
}
