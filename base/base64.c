#include "base/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static inline void encode_group(char *out, const unsigned char *in)
{
    unsigned group = (unsigned)in[0] << 16 | in[1] << 8 | in[2];
    out[0] = alphabet[group >> 18];
    out[1] = alphabet[group >> 12 & 63];
    out[2] = alphabet[group >> 6 & 63];
    out[3] = alphabet[group & 63];
}

const char *base64_encode(struct arena *arena, struct span bytes)
{
    char *text = arena_alloc(arena, (bytes.length + 2) / 3 * 4 + 1, 1), *out = text;
    const unsigned char *in = (const unsigned char *)bytes.at;
    size_t left = bytes.length;
    for (; left >= 3; left -= 3, in += 3, out += 4)
        encode_group(out, in);
    if (left) {
        encode_group(out, (const unsigned char[]){in[0], left > 1 ? in[1] : 0, 0});
        memset(out + left + 1, '=', 3 - left);
    }
    return text;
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
