#include "server/cli/dialogue.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_write.h"

enum {
    POLL_MS = 500,
    MAX_LINE = 64 * 1024
};

static const struct {
    const char *name;
    int exit_status;
} outcomes[] = {
    [OUTCOME_DONE] = {"done", EXIT_SUCCESS},       [OUTCOME_PLANNED] = {"planned", EXIT_SUCCESS},
    [OUTCOME_REFUSED] = {"refused", EXIT_FAILURE}, [OUTCOME_UNFINISHED] = {"unfinished", EXIT_FAILURE},
    [OUTCOME_ERROR] = {"error", EXIT_USAGE},
};

static bool is_json(const struct dialogue *dialogue)
{
    return text_equal(dialogue->options->output, "json");
}

static void put_line(FILE *stream, const char *prefix, const char *text)
{
    struct buf line = BUF_INIT(MAX_LINE);
    buf_add_printable(&line, span_of(text));
    (void)fprintf(stream, "%s%s\n", prefix, buf_text(&line));
    (void)fflush(stream);
    buf_free(&line);
}

void dialogue_say(struct dialogue *dialogue, const char *format, ...)
{
    struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    if (!text_equal(text, dialogue->said)) {
        put_line(is_json(dialogue) ? stderr : stdout, "", text);
        dialogue->said = arena_strdup(&dialogue->arena, text);
    }
    arena_free(&scratch);
}

bool dialogue_end(struct dialogue *dialogue, enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    dialogue->message = arena_vprintf(&dialogue->arena, format, arguments);
    va_end(arguments);
    dialogue->outcome = outcome;
    return false;
}

void dialogue_plan(struct dialogue *dialogue, const char *action, const char *object, const char *message)
{
    struct arena *arena = &dialogue->arena;
    *ARENA_PUSH(arena, dialogue->steps, dialogue->step_count) =
        (struct dialogue_step){action, arena_strdup(arena, object), arena_strdup(arena, message)};
}

static bool hears_yes(void)
{
    char line[16] = "", word[sizeof line];
    (void)fputs("Go ahead? [y/N] ", stderr);
    if (!fgets(line, sizeof line, stdin))
        (void)fputs("\n", stderr);
    text_copy(word, sizeof word, span_trim(span_of(line)));
    return strcasecmp(word, "y") == 0 || strcasecmp(word, "yes") == 0;
}

static bool start_clock(struct dialogue *dialogue)
{
    int64_t timeout_ms = dialogue->options->timeout_ms;
    dialogue->deadline_ms = timeout_ms ? clock_steady_ms() + timeout_ms : INT64_MAX;
    return true;
}

bool dialogue_begin(struct dialogue *dialogue, const char *title)
{
    const struct options *options = dialogue->options;
    dialogue_say(dialogue, "%s", title);
    for (size_t i = 0; i < dialogue->step_count; i++)
        dialogue_say(dialogue, "  %zu. %s", i + 1, dialogue->steps[i].message);
    if (options->dry_run)
        return dialogue_end(dialogue, OUTCOME_PLANNED, "This was a dry run, and changed nothing");
    return start_clock(dialogue);
}

bool dialogue_agree(struct dialogue *dialogue, const char *title)
{
    const struct options *options = dialogue->options;
    if (!dialogue_begin(dialogue, title))
        return false;
    if (!options->yes && !isatty(STDIN_FILENO))
        return dialogue_end(dialogue, OUTCOME_ERROR, "there is no terminal to ask on. Add --yes to go ahead");
    if (!options->yes && !hears_yes())
        return dialogue_end(dialogue, OUTCOME_REFUSED, "cancelled, and nothing was changed");
    return start_clock(dialogue);
}

bool dialogue_wait(struct dialogue *dialogue, const char *awaited)
{
    if (clock_steady_ms() >= dialogue->deadline_ms)
        return dialogue_end(dialogue, OUTCOME_UNFINISHED, "timed out: %s", awaited);
    dialogue_say(dialogue, "Waiting: %s", awaited);
    (void)poll(NULL, 0, POLL_MS);
    return true;
}

int dialogue_close(struct dialogue *dialogue, struct buf *json)
{
    int status = outcomes[dialogue->outcome].exit_status;
    if (status == EXIT_SUCCESS)
        dialogue_say(dialogue, "%s.", dialogue->message);
    else
        put_line(stderr, "shardwarden: ", dialogue->message);
    if (is_json(dialogue)) {
        json_put_text(json, "outcome", outcomes[dialogue->outcome].name);
        json_put_text(json, "message", dialogue->message);
        json_open_array(json, "steps");
        for (size_t i = 0; i < dialogue->step_count; i++) {
            json_open_object(json, NULL);
            json_put_text(json, "action", dialogue->steps[i].action);
            json_put_text(json, "object", dialogue->steps[i].object);
            json_put_text(json, "message", dialogue->steps[i].message);
            json_close_object(json);
        }
        json_close_array(json);
        json_close_object(json);
        (void)puts(buf_text(json));
    }
    arena_free(&dialogue->arena);
    return status;
}
