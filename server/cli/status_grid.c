/* A row shows what the loss of a node would take, and a column how far apart a shard is. Nodes are the rows
 * because their names are long. Cells name their pods while that fits, and are one letter after that. */
#include <stdlib.h>
#include <string.h>

#include "server/cli/status_render.h"

enum {
    ZONE_INDENT = 2,
    NODE_INDENT = 4,
    GAP = 2,
    LETTER_WIDTH = 2
};

struct grid {
    struct page *page;
    const struct status *status;
    const struct status_member **members; /* by zone, node and shard */
    int *shards;                          /* ascending */
    size_t shard_count;
    size_t label_width, cell_width;
    bool sharded, named;
};

static int by_place(const void *left, const void *right)
{
    const struct status_member *a = *(const struct status_member *const *)left;
    const struct status_member *b = *(const struct status_member *const *)right;
    int order = !*a->host - !*b->host;
    order = order ? order : strverscmp(a->zone, b->zone);
    order = order ? order : strverscmp(a->host, b->host);
    order = order ? order : a->shard - b->shard;
    return order ? order : strverscmp(a->member, b->member);
}

static int by_value(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

struct mark {
    const char *text;
    enum ink ink;
};

static struct mark mark_of(const struct status_member *member)
{
    bool up = text_equal(member->state, "up");
    if (up && text_equal(member->role, "primary"))
        return (struct mark){"P", INK_BOLD};
    if (up && text_equal(member->link, "up"))
        return (struct mark){"r", INK_PLAIN};
    if (up || text_equal(member->state, "loading"))
        return (struct mark){"~", INK_WARNING};
    return (struct mark){"x", INK_BAD};
}

static const char *name_of(const struct status_member *member)
{
    return *member->pod ? member->pod : member->member;
}

static const char *node_of(const struct status_member *member)
{
    return *member->host ? member->host : "(no node)";
}

static const char *heading_of(const struct grid *grid, int shard)
{
    if (!grid->sharded)
        return "";
    return shard == NO_INDEX ? "no shard" : arena_printf(grid->page->arena, "shard %d", shard);
}

static bool is_fatal(const struct status *status, const char *kind, const char *name)
{
    for (size_t i = 0; i < status->loss_count; i++)
        if (text_equal(status->losses[i].kind, kind) && text_equal(status->losses[i].name, name))
            return !status->losses[i].survives;
    return false;
}

/* Generated node names differ at their start or at their end, so a long one loses its middle. */
static void put_label(const struct grid *grid, size_t indent, bool fatal, const char *name)
{
    size_t room = grid->label_width - indent - GAP, length = strlen(name);
    if (length > room && indent == NODE_INDENT)
        name = arena_printf(grid->page->arena, "%.*s..%s", (int)(room / 2), name,
                            name + length - (room - room / 2 - 2));
    page_put(grid->page, INK_BAD, fatal ? "!" : "");
    page_tab(grid->page, indent);
    page_put(grid->page, fatal ? INK_BAD : INK_PLAIN, name);
}

/* Without names, a shard's number is written downwards. */
static void put_heading(const struct grid *grid, size_t first, size_t end)
{
    int power = 1;
    while (!grid->named && grid->shards[end - 1] >= power * 10)
        power *= 10;
    for (; power; power /= 10) {
        if (!grid->named && power == 1) {
            page_tab(grid->page, grid->label_width - strlen("shard") - GAP);
            page_put(grid->page, INK_BOLD, "shard");
        }
        for (size_t i = first; i < end; i++) {
            int shard = grid->shards[i];
            if (shard < power && power > 1)
                continue;
            char digit[] = {shard == NO_INDEX ? '?' : (char)('0' + shard / power % 10), '\0'};
            page_tab(grid->page, grid->label_width + (i - first) * grid->cell_width);
            page_put(grid->page, INK_BOLD, grid->named ? heading_of(grid, shard) : digit);
        }
        page_end_line(grid->page);
    }
}

/* Returns how many members the cell has. With names, each takes a line. */
static size_t put_cell(const struct grid *grid, const struct status_member *const *row, size_t count,
                       int shard, size_t line, size_t column)
{
    size_t first = 0, found = 0;
    while (first < count && row[first]->shard != shard)
        first++;
    while (first + found < count && row[first + found]->shard == shard)
        found++;
    if (line > 0 && line >= found)
        return found;
    page_tab(grid->page, column);
    struct mark mark = found ? mark_of(row[first + line]) : (struct mark){".", INK_FAINT};
    if (found > 1 && *row[0]->host)
        mark = (struct mark){grid->named ? mark.text : "#", INK_BAD};
    if (found && grid->named)
        mark.text = arena_printf(grid->page->arena, "%s %s", mark.text, name_of(row[first + line]));
    page_put(grid->page, mark.ink, mark.text);
    return found;
}

static void put_row(const struct grid *grid, const struct status_member *const *row, size_t count,
                    size_t first, size_t end)
{
    put_label(grid, *row[0]->host ? NODE_INDENT : ZONE_INDENT, is_fatal(grid->status, "node", row[0]->host),
              node_of(row[0]));
    for (size_t line = 0, lines = 1; line < lines; line++) {
        for (size_t i = first; i < end; i++) {
            size_t found = put_cell(grid, row, count, grid->shards[i], line,
                                    grid->label_width + (i - first) * grid->cell_width);
            lines = grid->named && found > lines ? found : lines;
        }
        page_end_line(grid->page);
    }
}

/* The shards from `first` up to `end`, and the nodes that have any of them. */
static void put_band(const struct grid *grid, size_t first, size_t end)
{
    if (grid->sharded)
        put_heading(grid, first, end);
    const char *zone = NULL;
    size_t total = grid->status->member_count;
    for (size_t start = 0, count; start < total; start += count) {
        const struct status_member *const *row = grid->members + start;
        bool in_band = false;
        for (count = 0; start + count < total && text_equal(row[count]->host, row[0]->host); count++)
            in_band |= row[count]->shard >= grid->shards[first] && row[count]->shard <= grid->shards[end - 1];
        if (!in_band)
            continue;
        if (*row[0]->host && (!zone || !text_equal(zone, row[0]->zone))) {
            zone = row[0]->zone;
            put_label(grid, ZONE_INDENT, is_fatal(grid->status, "zone", zone),
                      *zone ? arena_printf(grid->page->arena, "zone %s", zone) : "(no zone)");
            page_end_line(grid->page);
        }
        put_row(grid, row, count, first, end);
    }
    page_end_line(grid->page);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static void lay_out(struct grid *grid)
{
    size_t total = grid->status->member_count;
    for (size_t i = 0; i < total; i++) {
        const struct status_member *member = grid->members[i] = &grid->status->members[i];
        grid->shards[i] = member->shard;
        grid->label_width = larger(grid->label_width, NODE_INDENT + page_measure(node_of(member)) + GAP);
        grid->cell_width = larger(grid->cell_width, strlen("P ") + page_measure(name_of(member)) + GAP);
        grid->cell_width = larger(grid->cell_width, strlen(heading_of(grid, member->shard)) + GAP);
    }
    qsort(grid->members, total, sizeof *grid->members, by_place);
    qsort(grid->shards, total, sizeof *grid->shards, by_value);
    for (size_t i = 0; i < total; i++)
        if (i == 0 || grid->shards[i] != grid->shards[i - 1])
            grid->shards[grid->shard_count++] = grid->shards[i];

    size_t width = grid->page->width;
    grid->label_width = larger(grid->label_width, strlen("  shard") + GAP);
    if (grid->label_width > width * 3 / 5)
        grid->label_width = width * 3 / 5;
    grid->named = grid->label_width + grid->shard_count * grid->cell_width - GAP <= width;
    if (!grid->named)
        grid->cell_width = LETTER_WIDTH;
}

void status_render_grid(struct page *page, const struct status *status, enum mode mode)
{
    if (status->member_count == 0)
        return;
    struct grid grid = {.page = page,
                        .status = status,
                        .sharded = mode == MODE_CLUSTER,
                        .members = ARENA_NEW(page->arena, const struct status_member *, status->member_count),
                        .shards = ARENA_NEW(page->arena, int, status->member_count)};
    lay_out(&grid);
    size_t most = grid.named ? grid.shard_count : (page->width - grid.label_width + 1) / LETTER_WIDTH;
    size_t bands = (grid.shard_count + most - 1) / most;
    for (size_t band = 0; band < bands; band++)
        put_band(&grid, band * grid.shard_count / bands, (band + 1) * grid.shard_count / bands);
    page_wrap(page, INK_FAINT, ZONE_INDENT,
              grid.named
                  ? "P primary, r replica, ~ not in sync, x not up, ! its loss is not survived"
                  : "P primary, r replica, ~ not in sync, x not up, # several on one node, ! its loss is "
                    "not survived");
}
