#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 256
};

static void release(void *buf)
{
    buf_free(buf);
}

struct buf *buf_new(struct arena *arena, size_t max)
{
    struct buf *buf = ARENA_NEW(arena, struct buf, 1);
    buf->max = max;
    arena_defer(arena, release, buf);
    return buf;
}

bool buf_reserve(struct buf *buf, size_t length)
{
    if (buf->overflowed || length > buf->max - buf->length) {
        buf->overflowed = true;
        return false;
    }
    size_t needed = buf->length + length + 1;
    if (needed <= buf->capacity)
        return true;
    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    if (capacity < needed)
        capacity = needed;
    if (capacity - 1 > buf->max)
        capacity = buf->max + 1;
    buf->data = memory_resize(buf->data, capacity);
    buf->data[buf->length] = '\0';
    buf->capacity = capacity;
    return true;
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    bool has_room = !buf->overflowed && length < buf->capacity - buf->length;
    if (length == 0 || !(has_room || buf_reserve(buf, length)))
        return;
    memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    char usual[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buf->overflowed = true;
    } else if ((size_t)length < sizeof usual) {
        buf_add(buf, usual, (size_t)length);
    } else if (buf_reserve(buf, (size_t)length)) {
        va_start(arguments, format);
        (void)vsnprintf(buf->data + buf->length, (size_t)length + 1, format, arguments);
        va_end(arguments);
        buf->length += (size_t)length;
    }
}

static bool is_printable(const unsigned char *c, size_t length)
{
    if (length == 1)
        return c[0] >= 0x20 && c[0] != 0x7f;
    if (length == 2)
        return c[0] != 0xc2 || c[1] >= 0xa0;
    /* U+2028 to U+202E and U+2066 to U+2069 break or reorder a line. */
    if (length == 3 && c[0] == 0xe2)
        return !(c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) &&
               !(c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9);
    return length != 0;
}

void buf_add_printable(struct buf *buf, struct span text)
{
    while (text.length) {
        size_t length = text_utf8_length(text);
        if (is_printable((const unsigned char *)text.at, length)) {
            buf_add(buf, text.at, length);
        } else {
            length = 1;
            buf_printf(buf, "\\x%02x", (unsigned char)*text.at);
        }
        text.at += length;
        text.length -= length;
    }
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

struct span buf_span(const struct buf *buf)
{
    return (struct span){buf_text(buf), buf->length};
}

void buf_consume(struct buf *buf, size_t length)
{
    if (!buf->data)
        return;
    length = length < buf->length ? length : buf->length;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

void buf_clear(struct buf *buf)
{
    buf_consume(buf, buf->length);
    buf->overflowed = false;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = BUF_INIT(buf->max);
}

const char *printable_copy(struct arena *arena, struct span text, size_t longest)
{
    struct buf *copy = buf_new(arena, 4 * longest + sizeof "...");
    buf_add_printable(copy, (struct span){text.at, text.length < longest ? text.length : longest});
    buf_puts(copy, text.length > longest ? "..." : "");
    return buf_text(copy);
}
