#include "server/cli/status.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "server/cli/status_fetch.h"
#include "server/cli/status_render.h"

enum {
    POLL_MS = 500,
    /* For a Lease that our clock, which may be wrong, calls expired. An older leader renews it every 2 s. */
    SECOND_LOOK_MS = 3000,
    USUAL_WIDTH = 80,
    MAX_OUTPUT = 256 * 1024 * 1024,
    GO_ON = -1
};

struct session {
    const struct options *options;
    struct status_query query;
    bool terminal, json;
    int64_t started_ms;
    struct buf shown, said; /* the last of each, so that only changes are printed */
};

/* On standard error, unless it was the last thing said. */
static void say(struct session *session, const char *text)
{
    struct buf line = BUF_INIT(MAX_OUTPUT);
    buf_add_printable(&line, span_of(text));
    if (!text_equal(buf_text(&line), buf_text(&session->said)))
        (void)fprintf(stderr, "%s\n", buf_text(&line));
    buf_free(&session->said);
    session->said = line;
}

static void render(const struct session *session, struct page *page, const struct status_result *result)
{
    const struct status_query *query = &session->query;
    if (session->json) {
        bool as_list = !query->cluster || !query->namespace;
        if (as_list) {
            json_open_object(page->out, NULL);
            json_open_array(page->out, "items");
        }
        for (size_t i = 0; i < result->count; i++)
            status_render_json(page->out, &result->views[i]);
        if (as_list) {
            json_close_array(page->out);
            json_close_object(page->out);
        }
        buf_puts(page->out, page->out->length ? "\n" : "");
    } else if (query->cluster) {
        for (size_t i = 0; i < result->count; i++) {
            buf_puts(page->out, i ? "\n" : "");
            status_render_cluster(page, &result->views[i]);
        }
    } else if (result->count) {
        status_render_list(page, result->views, result->count, !query->namespace);
    }
}

static void show(struct session *session, struct arena *arena, const struct status_result *result)
{
    struct page page = page_open(arena, session->terminal, USUAL_WIDTH);
    render(session, &page, result);
    if (!text_equal(buf_text(page.out), buf_text(&session->shown))) {
        if (session->options->watch && !session->json)
            (void)fputs(session->terminal ? "\033[H\033[2J" : session->shown.length ? "\n" : "", stdout);
        (void)fputs(buf_text(page.out), stdout);
        (void)fflush(stdout);
        buf_clear(&session->shown);
        buf_puts(&session->shown, buf_text(page.out));
        buf_clear(&session->said);
    }
    if (result->count == 0)
        say(session, status_nothing_found(&session->query, arena));
    for (size_t i = 0; i < result->count && !session->query.cluster && !session->json; i++)
        if (*result->views[i].doubt) {
            const struct record *record = result->views[i].record;
            say(session,
                arena_printf(arena, "%s/%s: %s", record->namespace, record->cluster, result->views[i].doubt));
            break;
        }
}

/* What --wait still waits for, "" if that is only a sign of life from the reconciler, or NULL. */
static const char *awaited(const struct session *session, struct arena *arena,
                           const struct status_result *result)
{
    bool provisional = false;
    for (size_t i = 0; i < result->count; i++) {
        const struct view *view = &result->views[i];
        const struct record *record = view->record;
        provisional |= view->provisional;
        if (view_is_healthy(view)) {
            const char *exposure = session->options->protected ? view_exposure(arena, view) : NULL;
            if (exposure)
                return arena_printf(arena, "%s is exposed: %s", record->cluster, exposure);
            continue;
        }
        if (view->freshness == FRESHNESS_STALE || view->freshness == FRESHNESS_BEHIND || *record->unreadable)
            return arena_printf(arena, "%s: %s", record->cluster, view->doubt);
        return arena_printf(arena, "%s is %s: %s", record->cluster, record->status.phase,
                            record->status.summary);
    }
    return result->count == 0 ? status_nothing_found(&session->query, arena) : provisional ? "" : NULL;
}

static bool deserves_second_look(const struct session *session, const struct status_result *result)
{
    bool unsure = false;
    for (size_t i = 0; i < result->count; i++)
        unsure |= result->views[i].freshness == FRESHNESS_STALE && result->views[i].provisional;
    return unsure && clock_steady_ms() - session->started_ms < SECOND_LOOK_MS;
}

/* Returns the exit status, or GO_ON. */
static int look(struct session *session, struct arena *arena)
{
    const struct options *options = session->options;
    bool out_of_time = options->wait && options->timeout_ms &&
                       clock_steady_ms() - session->started_ms >= options->timeout_ms;
    struct status_result result;
    if (!status_fetch(&session->query, arena, &result)) {
        int status = result.failure.status;
        bool may_pass = status == 0 || status == 429 || status >= 500;
        say(session,
            arena_printf(arena, "shardwarden: cannot read the records: %s", result.failure.error.text));
        return (options->wait || options->watch) && may_pass && !out_of_time ? GO_ON : EXIT_USAGE;
    }
    if (deserves_second_look(session, &result) && !out_of_time)
        return GO_ON;

    const char *waiting = options->wait ? awaited(session, arena, &result) : NULL;
    if (options->watch || !waiting || out_of_time)
        show(session, arena, &result);
    if (waiting && out_of_time) {
        say(session,
            arena_printf(arena, "shardwarden: timed out. %s",
                         *waiting ? waiting : "The record was not confirmed as fresh in that time."));
        return EXIT_FAILURE;
    }
    if (waiting && *waiting && !options->watch)
        say(session, arena_printf(arena, "Waiting. %s", waiting));
    if (waiting || (options->watch && !options->wait))
        return ferror(stdout) ? EXIT_USAGE : GO_ON;
    return session->query.cluster && result.count == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int status_run(const struct options *options)
{
    struct session session = {.options = options,
                              .terminal = page_is_terminal(),
                              .json = text_equal(options->output, "json"),
                              .started_ms = clock_steady_ms(),
                              .shown = BUF_INIT(MAX_OUTPUT)};
    struct error error;
    int status = GO_ON;
    session.query.check_workloads = options->operand_count || options->wait;
    if (!status_connect(&session.query, options, &error)) {
        error_wrap(&error, "shardwarden");
        say(&session, error.text);
        status = EXIT_USAGE;
    }
    while (status == GO_ON) {
        struct arena arena = {0};
        status = look(&session, &arena);
        arena_free(&arena);
        if (status == GO_ON)
            (void)poll(NULL, 0, POLL_MS);
    }
    status_disconnect(&session.query);
    buf_free(&session.shown);
    buf_free(&session.said);
    return status;
}
