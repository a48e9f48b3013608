#include "base/text.h"

#include <string.h>

#include "base/memory.h"

struct span span_of(const char *text)
{
    return text ? (struct span){text, strlen(text)} : (struct span){"", 0};
}

bool span_skip(struct span *cursor, const char *prefix)
{
    size_t length = strlen(prefix);
    if (length == 0)
        return true;
    if (cursor->length < length || memcmp(cursor->at, prefix, length) != 0)
        return false;
    cursor->at += length;
    cursor->length -= length;
    return true;
}

bool span_is(struct span span, const char *text)
{
    return span_skip(&span, text) && span.length == 0;
}

struct span span_cut(struct span *cursor, char separator)
{
    struct span head = *cursor;
    if (head.length == 0)
        return head;
    const char *found = memchr(head.at, separator, head.length);
    if (found)
        head.length = (size_t)(found - head.at);
    size_t consumed = head.length + (found ? 1 : 0);
    cursor->at += consumed;
    cursor->length -= consumed;
    return head;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

struct span span_trim(struct span span)
{
    while (span.length && is_blank(span.at[0])) {
        span.at++;
        span.length--;
    }
    while (span.length && is_blank(span.at[span.length - 1]))
        span.length--;
    return span;
}

static bool take_digits(struct span *cursor, int64_t *value)
{
    size_t before = cursor->length;
    for (*value = 0; cursor->length && is_digit(*cursor->at); cursor->at++, cursor->length--)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *cursor->at - '0', value))
            return false;
    return cursor->length < before;
}

bool span_to_int(struct span span, int64_t least, int64_t most, int64_t *value)
{
    bool negative = span_skip(&span, "-");
    int64_t number;
    if (!take_digits(&span, &number) || span.length)
        return false;
    number = negative ? -number : number;
    if (number < least || number > most)
        return false;
    *value = number;
    return true;
}

bool span_to_duration(struct span span, int64_t *milliseconds)
{
    static const struct {
        const char *name;
        int64_t milliseconds;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}};
    int64_t total = 0;
    do {
        int64_t amount;
        size_t unit = 0;
        if (!take_digits(&span, &amount))
            return false;
        while (unit < COUNT_OF(units) && !span_skip(&span, units[unit].name))
            unit++;
        if (unit == COUNT_OF(units) || __builtin_mul_overflow(amount, units[unit].milliseconds, &amount) ||
            __builtin_add_overflow(total, amount, &total))
            return false;
    } while (span.length);
    *milliseconds = total;
    return true;
}

bool text_equal(const char *a, const char *b)
{
    return a == b || strcmp(a ? a : "", b ? b : "") == 0;
}

bool text_is_empty(const char *text)
{
    return !text || !*text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    struct span span = span_of(text);
    return span_skip(&span, prefix);
}

bool text_ends_with(const char *text, const char *suffix)
{
    struct span span = span_of(text);
    size_t length = strlen(suffix);
    return span.length >= length && strcmp(span.at + span.length - length, suffix) == 0;
}

bool text_copy(char *target, size_t size, struct span source)
{
    size_t length = source.length < size ? source.length : size - 1;
    if (length)
        memmove(target, source.at, length);
    target[length] = '\0';
    return length == source.length;
}

size_t text_utf8_length(struct span span)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)span.at;
    if (span.length == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || span.length < length)
        return 0;
    uint32_t point = bytes[0] & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least[length] && point <= 0x10ffff && !surrogate ? length : 0;
}
