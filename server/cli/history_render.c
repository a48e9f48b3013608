#include "server/cli/history_render.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"

enum column {
    TIME,
    CLUSTER,
    KIND,
    CAUSE,
    MESSAGE,
    COLUMN_COUNT
};

enum {
    GAP = 2,
    NARROWEST_MESSAGE = 30
};

struct entry {
    const struct record *record;
    const struct record_change *change;
    size_t order;
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->change->time_ms != b->change->time_ms)
        return a->change->time_ms < b->change->time_ms ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

/* The entries of one cluster stay as recorded: that order is true, whatever the clocks of two leaders said.
 */
static size_t gather(struct arena *arena, const struct view *views, size_t view_count, struct entry **entries)
{
    size_t count = 0;
    *entries = NULL;
    for (const struct view *view = views; view != views + view_count; view++)
        for (size_t i = 0; i < view->record->change_count; i++) {
            struct entry entry = {view->record, &view->record->changes[i], count};
            *ARENA_PUSH(arena, *entries, count) = entry;
        }
    if (count && view_count > 1)
        qsort(*entries, count, sizeof **entries, compare_entries);
    return count;
}

static void fill_row(struct arena *arena, const struct entry *entry, const char **row)
{
    const struct record_change *change = entry->change;
    row[TIME] = arena_strdup(arena, timestamp_format(change->time_ms, 0).text);
    row[CLUSTER] = arena_printf(arena, "%s/%s", entry->record->namespace, entry->record->cluster);
    row[KIND] = change->kind;
    row[CAUSE] = *change->cause ? change->cause : "-";
    row[MESSAGE] = change->message;
}

static enum ink ink_of(const struct record_change *change)
{
    if (text_equal(change->kind, "loss") || text_equal(change->to, "Down"))
        return INK_BAD;
    return text_equal(change->kind, "primary") ? INK_BOLD : INK_PLAIN;
}

void history_render(struct page *page, const struct view *views, size_t view_count)
{
    struct entry *entries;
    size_t count = gather(page->arena, views, view_count, &entries), widths[COLUMN_COUNT] = {0};
    const char **cells = ARENA_NEW(page->arena, const char *, (count + 1) * COLUMN_COUNT);
    static const char *const headings[COLUMN_COUNT] = {"TIME", "CLUSTER", "CHANGE", "CAUSE", "WHAT HAPPENED"};
    for (enum column column = TIME; column < COLUMN_COUNT; column++)
        cells[column] = headings[column];
    for (size_t i = 0; i < count; i++)
        fill_row(page->arena, &entries[i], &cells[(i + 1) * COLUMN_COUNT]);
    page_measure_columns(cells, count + 1, COLUMN_COUNT, widths);
    for (size_t row = 0; count && row <= count; row++) {
        size_t start = 0;
        for (enum column column = TIME; column < MESSAGE; column++) {
            if (column == CLUSTER && view_count == 1)
                continue;
            page_tab(page, start);
            page_put(page, INK_PLAIN, cells[row * COLUMN_COUNT + column]);
            start += widths[column] + GAP;
        }
        if (start + NARROWEST_MESSAGE > page->width) {
            page_end_line(page);
            start = GAP;
        }
        page_wrap(page, row ? ink_of(entries[row - 1].change) : INK_PLAIN, start,
                  cells[row * COLUMN_COUNT + MESSAGE]);
    }
}

void history_render_json(struct page *page, const struct view *views, size_t view_count)
{
    struct entry *entries;
    size_t count = gather(page->arena, views, view_count, &entries);
    struct buf *out = page->out;
    json_open_object(out, NULL);
    json_open_array(out, "items");
    for (size_t i = 0; i < count; i++) {
        const struct record_change *change = entries[i].change;
        json_open_object(out, NULL);
        json_put_text(out, "time", timestamp_format(change->time_ms, 3).text);
        json_put_text(out, "namespace", entries[i].record->namespace);
        json_put_text(out, "cluster", entries[i].record->cluster);
        json_put_text(out, "kind", change->kind);
        if (change->shard != NO_INDEX)
            json_put_int(out, "shard", change->shard);
        json_put_text(out, "from", change->from);
        json_put_text(out, "to", change->to);
        json_put_text(out, "cause", change->cause);
        json_put_text(out, "message", change->message);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
    buf_puts(out, "\n");
}
