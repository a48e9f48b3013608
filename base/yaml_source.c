#include "base/yaml_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct span without_marks(struct arena *arena, struct span text)
{
    if (!memmem(text.at, text.length, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        return text;
    struct buf *out = buf_new(arena, text.length + 1);
    while (text.length) {
        span_skip(&text, BYTE_ORDER_MARK);
        const char *start = text.at;
        span_cut(&text, '\n');
        buf_add(out, start, (size_t)(text.at - start));
    }
    return buf_span(out);
}

/* The value of a leading \uXXXX, or 0. */
static unsigned long take_escape(struct span *cursor)
{
    char digits[5];
    if (!span_skip(cursor, "\\u") || cursor->length < 4)
        return 0;
    text_copy(digits, sizeof digits, *cursor);
    *cursor = (struct span){cursor->at + 4, cursor->length - 4};
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtoul(digits, NULL, 16) : 0;
}

static bool copy_surrogate_pair(struct span *cursor, struct buf *out)
{
    struct span rest = *cursor;
    unsigned long high = take_escape(&rest), low = take_escape(&rest);
    if (high < 0xd800 || high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return false;
    buf_printf(out, "\\U%08lx", 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
    *cursor = rest;
    return true;
}

/* Copies one JSON object, and the blanks around it. False if what comes next is anything else. */
static bool copy_object(struct span *cursor, struct buf *out, int *line)
{
    bool quoted = false, closed = false;
    for (size_t depth = 0; cursor->length;) {
        char c = *cursor->at;
        bool blank = c == ' ' || c == '\t' || c == '\r' || c == '\n';
        if (depth == 0 && !blank && (closed || c != '{'))
            break;
        if (quoted && c == '\\' && copy_surrogate_pair(cursor, out))
            continue;
        if (!quoted && (c == '#' || c == '\''))
            return false;
        size_t length = quoted && c == '\\' && cursor->length > 1 ? 2 : 1;
        buf_add(out, c == '\t' && !quoted ? " " : cursor->at, length);
        *cursor = (struct span){cursor->at + length, cursor->length - length};
        *line += c == '\n';
        quoted ^= c == '"';
        depth += !quoted && c == '{';
        if (!quoted && c == '}')
            closed = --depth == 0;
    }
    return closed;
}

size_t yaml_source_split(struct arena *arena, struct span text, struct yaml_source **sources)
{
    text = without_marks(arena, text);
    /* The copy never grows, so with its room reserved it never moves. */
    struct buf *copy = buf_new(arena, text.length);
    struct span rest = text;
    size_t count = 0;
    int line = 1;
    *sources = NULL;
    struct span start = span_trim(text);
    if (span_skip(&start, "{") && buf_reserve(copy, text.length)) {
        for (bool is_json = true; is_json;) {
            size_t offset = copy->length;
            int first_line = line;
            is_json = copy_object(&rest, copy, &line);
            *ARENA_PUSH(arena, *sources, count) =
                (struct yaml_source){{copy->data + offset, copy->length - offset}, first_line};
            if (is_json && rest.length == 0)
                return count;
        }
    }
    *sources = ARENA_NEW(arena, struct yaml_source, 1);
    **sources = (struct yaml_source){text, 1};
    return 1;
}

static const char *slip_in(struct span line)
{
    static const struct {
        const char *text;
        bool anywhere; /* or only at the start of the line, after spaces */
        const char *cause;
    } slips[] = {
        {"\t", false, "a tab cannot indent YAML; use spaces"},
        {"\xc2\xa0", true, "a no-break space, as pasted from a web page, is not a space in YAML; retype it"},
        {"```", false, "this is a Markdown code fence; remove it"},
        {"//", false, "// starts no comment in JSON or YAML; remove the line"},
        {"{{", false, "this looks like a template; render it first"},
    };
    while (span_skip(&line, " "))
        continue;
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        const char *found = memmem(line.at, line.length, slips[i].text, strlen(slips[i].text));
        if (found && (slips[i].anywhere || found == line.at))
            return slips[i].cause;
    }
    return NULL;
}

const char *yaml_source_find_slip(struct yaml_source source, int *line)
{
    for (int number = source.first_line; number <= *line && source.text.length; number++) {
        struct span text = span_cut(&source.text, '\n');
        const char *cause = number >= *line - 2 ? slip_in(text) : NULL;
        if (cause) {
            *line = number;
            return cause;
        }
    }
    return NULL;
}
