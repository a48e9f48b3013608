#include "base/json_token.h"

#include <string.h>

static const char escape_letters[] = "\"\\/bfnrt";
static const char escape_meanings[] = "\"\\/\b\f\n\r\t";

/* The value of \uXXXX at `at`, or -1. */
static int code_unit(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++) {
        int lower = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9')
            unit = unit * 16 + at[i] - '0';
        else if (lower >= 'a' && lower <= 'f')
            unit = unit * 16 + lower - 'a' + 10;
        else
            return -1;
    }
    return unit;
}

static size_t escape_length(const char *at, const char *end)
{
    if (end - at < 2)
        return 0;
    if (at[1] == '"' || memchr(escape_letters, at[1], sizeof escape_letters - 1))
        return 2;
    return code_unit(at, end) < 0 ? 0 : 6;
}

const char *json_token_string(const char **at, const char *end, struct span *body, bool *escaped)
{
    const char *start = *at + 1, *next = start, *fault = NULL;
    *escaped = false;
    while (!fault) {
        next = json_token_skip_plain(next, end);
        size_t length = 0;
        if (next == end) {
            fault = "a string has no end";
        } else if (*next == '"') {
            *body = (struct span){start, (size_t)(next++ - start)};
            break;
        } else if (*next == '\\') {
            *escaped = true;
            length = escape_length(next, end);
            fault = length ? NULL : "a bad escape in a string";
        } else if ((unsigned char)*next < 0x20) {
            fault = "a control character in a string";
        } else {
            length = text_utf8_length((struct span){next, (size_t)(end - next)});
            fault = length ? NULL : "a string is not UTF-8";
        }
        next += length;
    }
    *at = next;
    return fault;
}

static char *put_utf8(char *out, int code)
{
    static const int leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

void json_token_unescape(struct buf *out, struct span body)
{
    /* No escape is shorter than what it stands for. */
    if (!buf_reserve(out, body.length))
        return;
    char *next = out->data + out->length;
    for (const char *at = body.at, *end = at + body.length; at < end;) {
        if (*at != '\\') {
            *next++ = *at++;
        } else if (at[1] != 'u') {
            *next++ = escape_meanings[strchr(escape_letters, at[1]) - escape_letters];
            at += 2;
        } else {
            int code = code_unit(at, end);
            at += 6;
            int low = code >= 0xd800 && code < 0xdc00 ? code_unit(at, end) : -1;
            if (low >= 0xdc00 && low < 0xe000) {
                code = 0x10000 + (code - 0xd800) * 0x400 + (low - 0xdc00);
                at += 6;
            }
            next = put_utf8(next, code >= 0xd800 && code < 0xe000 ? 0xfffd : code);
        }
    }
    *next = '\0';
    out->length = (size_t)(next - out->data);
}

static bool skip_one_of(const char **at, const char *end, char one, char other)
{
    bool found = *at < end && (**at == one || **at == other);
    *at += found;
    return found;
}

static bool skip_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

bool json_token_number(const char **at, const char *end)
{
    skip_one_of(at, end, '-', '-');
    if (!skip_one_of(at, end, '0', '0') && !skip_digits(at, end))
        return false;
    if (skip_one_of(at, end, '.', '.') && !skip_digits(at, end))
        return false;
    if (!skip_one_of(at, end, 'e', 'E'))
        return true;
    skip_one_of(at, end, '+', '-');
    return skip_digits(at, end);
}
