#include <stdio.h>
#include <stdlib.h>

#include "server/cli/check.h"
#include "server/cli/completion.h"
#include "server/cli/flags.h"
#include "server/cli/history.h"
#include "server/cli/manual.h"
#include "server/cli/promote.h"
#include "server/cli/replace.h"
#include "server/cli/serve.h"
#include "server/cli/status.h"
#include "server/cli/wait_for_zone.h"

enum {
    MAX_TEXT = 64 * 1024
};

static int run(const struct options *options)
{
    switch (options->command) {
    case COMMAND_SERVE:
        return serve_run(options);
    case COMMAND_CHECK:
        return check_run(options);
    case COMMAND_STATUS:
        return status_run(options);
    case COMMAND_HISTORY:
        return history_run(options);
    case COMMAND_PROMOTE:
        return promote_run(options);
    case COMMAND_REPLACE:
        return replace_run(options);
    case COMMAND_WAIT_FOR_ZONE:
        return wait_for_zone_run(options);
    case COMMAND_COMPLETION:
        return completion_run(options);
    case COMMAND_MANUAL:
        return manual_run();
    default:
        return EXIT_USAGE;
    }
}

int main(int argc, char **argv)
{
    bool is_plugin = argc > 0 && text_ends_with(argv[0], "kubectl-shardwarden");
    const char *program = is_plugin ? "kubectl shardwarden" : "shardwarden";
    struct arena arena = {0};
    struct buf *text = buf_new(&arena, MAX_TEXT);
    struct options options;
    struct error error;
    int status = EXIT_SUCCESS;

    /* kubectl completes a plugin's arguments by running a program of this name. */
    bool is_completer = argc > 0 && text_ends_with(argv[0], "kubectl_complete-shardwarden");
    if (is_completer || (argc > 1 && text_equal(argv[1], COMPLETION_REQUEST))) {
        int skipped = is_completer ? 1 : 2;
        completion_answer(text, argv + skipped, (size_t)(argc - skipped));
        (void)fputs(buf_text(text), stdout);
    } else if (!flags_parse(&arena, argc, argv, &options, &error)) {
        buf_add_printable(text, span_of(error.text));
        (void)fprintf(stderr, "%s: %s\nRun \"%s %s%s--help\" for usage.\n", program, buf_text(text), program,
                      flags_command_name(options.command), options.command ? " " : "");
        status = EXIT_USAGE;
    } else if (options.help) {
        flags_help(text, program, options.command);
        (void)fputs(buf_text(text), stdout);
    } else if (options.version) {
        (void)puts("shardwarden " SHARDWARDEN_VERSION);
    } else {
        status = run(&options);
    }
    arena_free(&arena);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("shardwarden: cannot write the output");
        status = EXIT_USAGE;
    }
    return status;
}
