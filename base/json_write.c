#include "base/json_write.h"

#include <inttypes.h>

#include "base/json_token.h"

static void quote_with_escapes(struct buf *out, struct span rest)
{
    buf_add(out, "\"", 1);
    while (rest.length) {
        const unsigned char *c = (const unsigned char *)rest.at;
        size_t length = (size_t)(json_token_skip_plain(rest.at, rest.at + rest.length) - rest.at);
        /* JSON allows DEL as it is, but a terminal should not get one. */
        const char *delete = memchr(rest.at, 0x7f, length);
        length = delete ? (size_t)(delete - rest.at) : length;
        if (length == 0 && *c >= 0x80)
            length = text_utf8_length(rest);
        if (length) {
            buf_add(out, rest.at, length);
        } else {
            length = 1;
            if (*c == '"' || *c == '\\')
                buf_add(out, (const char[]){'\\', (char)*c}, 2);
            else
                buf_printf(out, "\\u%04x", *c < 0x80 ? *c : 0xfffdU);
        }
        rest.at += length;
        rest.length -= length;
    }
    buf_add(out, "\"", 1);
}

/* Most text needs no escapes, and is then written in one step. */
static void quote(struct buf *out, const char *text)
{
    size_t length = strlen(text);
    if (json_token_skip_plain(text, text + length) != text + length || strchr(text, 0x7f) ||
        length + 2 >= out->capacity - out->length || out->overflowed) {
        quote_with_escapes(out, (struct span){text, length});
        return;
    }
    char *at = out->data + out->length;
    at[0] = '"';
    memcpy(mempcpy(at + 1, text, length), "\"", sizeof "\"");
    out->length += length + 2;
}

static void begin_value(struct buf *out, const char *key)
{
    const char *last = out->length ? &out->data[out->length - 1] : "{";
    if (*last != '{' && *last != '[' && *last != '\n')
        buf_add(out, ",", 1);
    if (key) {
        quote(out, key);
        buf_add(out, ":", 1);
    }
}

void json_put_raw(struct buf *out, const char *key, const char *json)
{
    begin_value(out, key);
    buf_puts(out, json);
}

void json_open_object(struct buf *out, const char *key)
{
    json_put_raw(out, key, "{");
}

void json_close_object(struct buf *out)
{
    buf_add(out, "}", 1);
}

void json_open_array(struct buf *out, const char *key)
{
    json_put_raw(out, key, "[");
}

void json_close_array(struct buf *out)
{
    buf_add(out, "]", 1);
}

void json_put_text(struct buf *out, const char *key, const char *text)
{
    begin_value(out, key);
    if (text)
        quote(out, text);
    else
        buf_puts(out, "null");
}

void json_put_int(struct buf *out, const char *key, int64_t number)
{
    begin_value(out, key);
    buf_printf(out, "%" PRId64, number);
}

void json_put_bool(struct buf *out, const char *key, bool truth)
{
    json_put_raw(out, key, truth ? "true" : "false");
}
