/* The strings and numbers of JSON text, for json_read. Each function reads from `*at` up to `end`, and moves
 * `*at` past the token, or to the fault. */
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif
#include <string.h>

#include "base/buf.h"

#ifdef __SSE2__
/* A bit for each of 16 bytes that is not plain. */
static inline uint64_t json_token_specials(const char *at)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    /* The comparison is signed, so it also finds what is not ASCII. */
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(
        _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')),
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')))));
}
#endif

/* The first byte that is a quote, a backslash, a control character or not ASCII; or `end`. Most of a document
 * is such plain text, so this looks at many bytes at a time. */
static inline __attribute__((always_inline)) const char *json_token_skip_plain(const char *at,
                                                                               const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        uint64_t specials = json_token_specials(at);
        if (specials)
            return at + __builtin_ctzll(specials);
    }
#endif
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t each = 0x0101010101010101;
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        /* A byte's top bit ends up set if it was set, or if a subtraction wrapped. A borrow can only spoil
         * bytes after the first of those. */
        uint64_t special =
            word | (word - each * ' ') | ((word ^ (each * '"')) - each) | ((word ^ (each * '\\')) - each);
        special &= each * 0x80;
        if (special)
            return at + __builtin_ctzll(special) / 8;
    }
#endif
    while (at < end && (unsigned char)*at >= ' ' && (unsigned char)*at < 0x80 && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* `*at` is on the opening quote. Returns NULL, or what is wrong. `body` is what stands between the quotes. */
const char *json_token_string(const char **at, const char *end, struct span *body, bool *escaped);

/* Appends the text of a `body` that json_token_string accepted. */
void json_token_unescape(struct buf *out, struct span body);

bool json_token_number(const char **at, const char *end);
