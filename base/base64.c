#include "base/base64.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* The two digits for each 12 bits: the patch is most of the answer to every new pod. */
static char digit_pairs[1 << 12][2];

__attribute__((constructor)) static void fill_digit_pairs(void)
{
    for (size_t bits = 0; bits < COUNT_OF(digit_pairs); bits++) {
        digit_pairs[bits][0] = alphabet[bits >> 6];
        digit_pairs[bits][1] = alphabet[bits & 63];
    }
}

/* From the top 48 bits. */
static inline void put_eight_digits(char *out, uint64_t bits)
{
    memcpy(out, digit_pairs[bits >> 52], 2);
    memcpy(out + 2, digit_pairs[bits >> 40 & 0xfff], 2);
    memcpy(out + 4, digit_pairs[bits >> 28 & 0xfff], 2);
    memcpy(out + 6, digit_pairs[bits >> 16 & 0xfff], 2);
}

size_t base64_length(size_t byte_count)
{
    return (byte_count + 2) / 3 * 4;
}

void base64_put(struct buf *out, struct span bytes)
{
    if (!buf_reserve(out, base64_length(bytes.length)))
        return;
    char *next = out->data + out->length;
    uint64_t word;
    for (; bytes.length >= sizeof word; bytes.at += 6, bytes.length -= 6, next += 8) {
        memcpy(&word, bytes.at, sizeof word);
        put_eight_digits(next, be64toh(word));
    }
    out->length = (size_t)(next - out->data);

    char last[16];
    word = 0;
    if (bytes.length)
        memcpy(&word, bytes.at, bytes.length);
    put_eight_digits(last, be64toh(word));
    put_eight_digits(last + 8, be64toh(word) << 48);
    size_t digits = (bytes.length * 4 + 2) / 3;
    memset(last + digits, '=', 2);
    buf_add(out, last, base64_length(bytes.length));
}

const char *base64_encode(struct arena *arena, struct span bytes)
{
    size_t length = base64_length(bytes.length);
    struct buf text = {.data = arena_alloc(arena, length + 1, 1), .capacity = length + 1, .max = length};
    base64_put(&text, bytes);
    return text.data;
}

bool base64_decode(struct arena *arena, struct span text, struct span *bytes)
{
    char *out = arena_alloc(arena, text.length / 4 * 3 + 3, 1);
    size_t length = 0, digits = 0, padding = 0;
    unsigned bits = 0, bit_count = 0;
    for (const char *c = text.at; c < text.at + text.length; c++) {
        if (*c == '\n' || *c == '\r')
            continue;
        if (*c == '=') {
            padding++;
            continue;
        }
        const char *digit = memchr(alphabet, *c, sizeof alphabet - 1);
        if (!digit || padding)
            return false;
        digits++;
        bits = (bits & 0xff) << 6 | (unsigned)(digit - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            out[length++] = (char)(bits >> bit_count);
        }
    }
    if (padding > 2 || (digits + padding) % 4)
        return false;
    *bytes = (struct span){out, length};
    return true;
}
