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

static bool offline_check_file(struct offline_check *offline, const char *path, struct error *error)
{
    bool is_stdin = text_equal(path, "-");
    const char *name = is_stdin ? "<stdin>" : path;
    struct span text;
    if (is_stdin ? !file_read_stream(offline->arena, stdin, name, YAML_MAX_BYTES, &text, error)
                 : !file_read(offline->arena, path, YAML_MAX_BYTES, &text, error))
        return false;
    size_t known = offline->object_count;
    json_object *documents = yaml_read(offline->arena, text, error);
    if (!documents || !offline_check_documents(offline, name, documents, error))
        return error_wrap(error, "%s", name);
    /* Most often the command before the pipe has failed. */
    if (is_stdin && offline->object_count == known)
        (void)fputs("shardwarden: standard input holds no objects\n", stderr);
    return true;
}

static void complain(struct arena *arena, const char *text)
{
    struct buf *line = buf_new(arena, 4 * sizeof(struct error));
    buf_add_printable(line, span_of(text));
    (void)fprintf(stderr, "shardwarden: %s\n", buf_text(line));
}

int check_run(const struct options *options)
{
    struct arena arena = {0};
    struct offline_check offline = {.arena = &arena, .namespace = options->namespace};
    int status = EXIT_SUCCESS;
    if (options->operand_count == 0 && isatty(STDIN_FILENO)) {
        complain(&arena, "name a file to check, or pipe manifests to `check -`");
        status = EXIT_USAGE;
    }
    size_t count = options->operand_count ? options->operand_count : status == EXIT_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        struct error error;
        if (!offline_check_file(&offline, options->operand_count ? options->operands[i] : "-", &error)) {
            complain(&arena, error.text);
            status = EXIT_UNREADABLE;
        }
    }
    if (status == EXIT_SUCCESS) {
        struct buf *out = buf_new(&arena, SIZE_MAX / 2);
        (text_equal(options->output, "json") ? check_report_json : check_report_text)(out, &offline);
        (void)fputs(buf_text(out), stdout);
        status = check_report_count(&offline).refused ? EXIT_REFUSED : EXIT_SUCCESS;
    }
    arena_free(&arena);
    return status;
}
