#include "server/cli/check.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/yaml.h"
#include "server/cli/check_report.h"

enum {
    EXIT_REFUSED = 1,
    EXIT_UNREADABLE = 2
};

struct input {
    const char *path, *name;
    json_object *documents;
};

static bool read_input(struct offline_check *offline, struct input *input, struct error *error)
{
    bool is_stdin = text_equal(input->path, "-");
    input->name = is_stdin ? "<stdin>" : input->path;
    struct span text;
    if (is_stdin ? !file_read_stream(offline->arena, stdin, input->name, YAML_MAX_BYTES, &text, error)
                 : !file_read(offline->arena, input->path, YAML_MAX_BYTES, &text, error))
        return false;
    input->documents = yaml_read(offline->arena, text, error);
    if (!input->documents || !offline_check_preview(offline, input->documents, error))
        return error_wrap(error, "%s", input->name);
    return true;
}

static void complain(struct arena *arena, const char *text)
{
    struct buf *line = buf_new(arena, 4 * sizeof(struct error));
    buf_add_printable(line, span_of(text));
    (void)fprintf(stderr, "shardwarden: %s\n", buf_text(line));
}

static void warn_of_empty_input(struct arena *arena, const char *path)
{
    complain(arena,
             text_equal(path, "-")
                 ? "warning: standard input holds no objects; the command before this one may have failed"
                 : arena_printf(arena,
                                "warning: %s holds no objects; the command that wrote it may have failed",
                                path));
}

int check_run(const struct options *options)
{
    struct arena arena = {0};
    struct offline_check offline = {.arena = &arena, .namespace = options->namespace};
    int status = EXIT_SUCCESS;
    bool any_empty = false;
    if (options->operand_count == 0 && isatty(STDIN_FILENO)) {
        complain(&arena, "name a file to check, or pipe manifests to `check -`");
        status = EXIT_USAGE;
    }
    size_t count = options->operand_count ? options->operand_count : status == EXIT_SUCCESS;
    struct input *inputs = ARENA_NEW(&arena, struct input, count);
    struct error error;
    for (size_t i = 0; i < count; i++) {
        inputs[i].path = options->operand_count ? options->operands[i] : "-";
        if (!read_input(&offline, &inputs[i], &error)) {
            complain(&arena, error.text);
            status = EXIT_UNREADABLE;
        }
    }
    for (size_t i = 0; i < count && status == EXIT_SUCCESS; i++) {
        size_t known = offline.object_count;
        if (offline_check_documents(&offline, inputs[i].name, inputs[i].documents, &error) &&
            offline.object_count == known) {
            warn_of_empty_input(&arena, inputs[i].path);
            any_empty = true;
        }
    }
    if (status == EXIT_SUCCESS) {
        struct buf *out = buf_new(&arena, SIZE_MAX / 2);
        (text_equal(options->output, "json") ? check_report_json : check_report_text)(out, &offline);
        (void)fputs(buf_text(out), stdout);
        struct check_totals totals = check_report_count(&offline);
        bool warned = totals.warnings || any_empty;
        status = totals.refused || (options->strict && warned) ? EXIT_REFUSED : EXIT_SUCCESS;
    }
    arena_free(&arena);
    return status;
}
