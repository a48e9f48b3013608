#include "server/cli/history.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/cli/history_render.h"
#include "server/cli/status_fetch.h"

/* What is missing from the table goes to standard error. */
static void tell_gaps(struct page *page, const struct status_query *query, const struct status_result *result)
{
    if (result->count == 0)
        page_wrap(page, INK_PLAIN, 0, status_nothing_found(query, page->arena));
    for (const struct view *view = result->views; view != result->views + result->count; view++) {
        const struct record *record = view->record;
        bool is_stale = *record->unreadable || (view->freshness == FRESHNESS_STALE && !view->provisional);
        if (is_stale || record->change_count == 0)
            page_wrap(page, INK_PLAIN, 0,
                      arena_printf(page->arena, "%s/%s: %s", record->namespace, record->cluster,
                                   is_stale ? view->doubt : "No change is on record."));
    }
}

static int show(const struct options *options, struct status_query *query, struct page *out,
                struct page *errors)
{
    struct status_result result;
    struct error error;
    if (!status_connect(query, options, &error)) {
        page_wrap(errors, INK_PLAIN, 0, arena_printf(out->arena, "shardwarden: %s", error.text));
        return EXIT_USAGE;
    }
    if (!status_fetch(query, out->arena, &result)) {
        page_wrap(
            errors, INK_PLAIN, 0,
            arena_printf(out->arena, "shardwarden: cannot read the records: %s", result.failure.error.text));
        return EXIT_USAGE;
    }
    (text_equal(options->output, "json") ? history_render_json : history_render)(out, result.views,
                                                                                 result.count);
    tell_gaps(errors, query, &result);
    return query->cluster && result.count == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int history_run(const struct options *options)
{
    struct arena arena = {0};
    struct status_query query = {0};
    /* In a pipe an entry is one line, for grep. */
    struct page out = page_open(&arena, page_is_terminal(), SIZE_MAX / 2),
                errors = page_open(&arena, false, SIZE_MAX / 2);
    int status = show(options, &query, &out, &errors);
    (void)fputs(buf_text(out.out), stdout);
    (void)fputs(buf_text(errors.out), stderr);
    status_disconnect(&query);
    arena_free(&arena);
    return status;
}
