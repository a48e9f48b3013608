#include "server/cli/status_page.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LEAST_WIDTH = 40,
    MAX_PAGE = 256 * 1024 * 1024
};

static const char *const ESCAPES[] = {
    [INK_PLAIN] = "",        [INK_BOLD] = "\033[1m",     [INK_FAINT] = "\033[2m",
    [INK_GOOD] = "\033[32m", [INK_WARNING] = "\033[33m", [INK_BAD] = "\033[1;31m",
};

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

size_t page_measure(const char *text)
{
    struct buf shown = BUF_INIT(SIZE_MAX / 2);
    buf_add_printable(&shown, span_of(text));
    size_t columns = count_characters(buf_text(&shown));
    buf_free(&shown);
    return columns;
}

void page_measure_columns(const char *const *cells, size_t rows, size_t columns, size_t *widths)
{
    for (size_t i = 0; i < rows * columns; i++)
        if (page_measure(cells[i]) > widths[i % columns])
            widths[i % columns] = page_measure(cells[i]);
}

bool page_is_terminal(void)
{
    return isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
}

struct page page_open(struct arena *arena, bool terminal, size_t usual_width)
{
    struct winsize size = {0};
    bool is_measured = terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    size_t width = is_measured ? size.ws_col : usual_width;
    return (struct page){.arena = arena,
                         .out = buf_new(arena, MAX_PAGE),
                         .width = width < LEAST_WIDTH ? LEAST_WIDTH : width,
                         .colour = terminal && text_is_empty(getenv("NO_COLOR"))};
}

void page_put(struct page *page, enum ink ink, const char *text)
{
    bool coloured = page->colour && ink != INK_PLAIN && *text;
    if (coloured)
        buf_puts(page->out, ESCAPES[ink]);
    size_t start = page->out->length;
    buf_add_printable(page->out, span_of(text));
    page->column += count_characters(buf_text(page->out) + start);
    if (coloured)
        buf_puts(page->out, "\033[0m");
}

void page_tab(struct page *page, size_t column)
{
    for (; page->column < column; page->column++)
        buf_puts(page->out, " ");
}

void page_end_line(struct page *page)
{
    buf_puts(page->out, "\n");
    page->column = 0;
}

void page_wrap(struct page *page, enum ink ink, size_t indent, const char *text)
{
    const char *line = "";
    size_t used = page->column < indent ? indent : page->column + (page->column > indent);
    size_t start = used;
    for (struct span rest = span_of(text); rest.length;) {
        struct span cut = span_cut(&rest, ' ');
        const char *word = arena_strndup(page->arena, cut.at, cut.length);
        size_t length = page_measure(word);
        if (used > indent && used + (*line != '\0') + length > page->width) {
            page_tab(page, *line ? start : 0);
            page_put(page, ink, line);
            page_end_line(page);
            line = "";
            used = start = indent;
        }
        used += (*line != '\0') + length;
        line = arena_join(page->arena, line, " ", word);
    }
    page_tab(page, *line ? start : 0);
    page_put(page, ink, line);
    page_end_line(page);
}
