#include <stdio.h>
#include <stdlib.h>

#include "server/cli/check.h"
#include "server/cli/flags.h"
#include "server/cli/history.h"
#include "server/cli/promote.h"
#include "server/cli/replace.h"
#include "server/cli/serve.h"
#include "server/cli/status.h"
#include "server/cli/wait_for_zone.h"

enum {
    MAX_HELP = 16 * 1024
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
    default:
        return EXIT_USAGE;
    }
}

int main(int argc, char **argv)
{
    bool is_plugin = argc > 0 && text_ends_with(argv[0], "kubectl-shardwarden");
    const char *program = is_plugin ? "kubectl shardwarden" : "shardwarden";
    struct arena arena = {0};
    struct buf *text = buf_new(&arena, MAX_HELP);
    struct options options;
    struct error error;
    int status = EXIT_SUCCESS;

    if (!flags_parse(&arena, argc, argv, &options, &error)) {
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
