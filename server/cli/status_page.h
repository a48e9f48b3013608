/* Text for a terminal of a given width. Whatever is put on it stays text: escapes are shown, not obeyed. */
#pragma once

#include "base/buf.h"

enum ink {
    INK_PLAIN,
    INK_BOLD,
    INK_FAINT,
    INK_GOOD,
    INK_WARNING,
    INK_BAD
};

struct page {
    struct arena *arena;
    struct buf *out;
    size_t width;
    bool colour;
    size_t column;
};

/* Whether standard output is one that takes colours. */
bool page_is_terminal(void);

/* As wide as the terminal, or else `usual_width`. */
struct page page_open(struct arena *arena, bool terminal, size_t usual_width);

/* The columns that page_put takes for this text. */
size_t page_measure(const char *text);

/* Raises each of `widths` to that of the widest cell in its column. `cells` goes row by row. */
void page_measure_columns(const char *const *cells, size_t rows, size_t columns, size_t *widths);

void page_put(struct page *page, enum ink ink, const char *text);

/* Pads to `column`, if the line has not reached it. */
void page_tab(struct page *page, size_t column);
void page_end_line(struct page *page);

/* Puts the text from column `indent` on, breaking between words, and ends the line. */
void page_wrap(struct page *page, enum ink ink, size_t indent, const char *text);
