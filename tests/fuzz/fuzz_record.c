/* record.json: what is read can be written and read again unchanged, and can be shown. */
#include "server/cli/status_render.h"
#include "tests/fuzz/fuzz.h"

static struct span encode(struct arena *arena, const struct record *record)
{
    struct buf *out = buf_new(arena, SIZE_MAX / 2);
    record_encode(out, record);
    return buf_span(out);
}

static void exercise(struct arena *arena, struct span input)
{
    struct record *record = record_parse(arena, input);
    if (!*record->unreadable) {
        struct span text = encode(arena, record);
        const struct record *again = record_parse(arena, text);
        REQUIRE(!*again->unreadable && span_is(encode(arena, again), text.at));
    }
    record->namespace = record->cluster = "cache";
    struct view view = {.record = record, .doubt = ""};
    struct page page = {.arena = arena, .out = buf_new(arena, 16 << 20), .width = 80};
    status_render_list(&page, &view, 1, true);
    status_render_cluster(&page, &view);
    REQUIRE(is_plain_text(page.out));
}
