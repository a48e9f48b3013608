#include "server/cli/wait_for_zone.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "policy/model/keys.h"

enum {
    MAX_FILE = 2 << 20, /* annotations total 256 KiB, before escaping */
    POLL_NS = 200 * 1000 * 1000
};

/* An empty value counts: it says that the node has no zone, so there is nothing more to wait for. */
static bool has_zone(struct span annotations)
{
    while (annotations.length) {
        struct span line = span_cut(&annotations, '\n');
        if (span_skip(&line, ANNOTATION_ZONE "=")) {
            log_info("zone", "the zone is %.*s", SPAN_ARGS(line));
            return true;
        }
    }
    return false;
}

int wait_for_zone_run(const struct options *options)
{
    if (options->operand_count == 0) {
        log_error("zone", "name the file that holds the pod's annotations");
        return EXIT_USAGE;
    }
    /* The first process of a container gets no default action for a signal, so it must take them itself. */
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);

    for (bool first = true;; first = false) {
        struct arena arena = {0};
        struct span annotations;
        struct error error;
        bool readable = file_read(&arena, options->operands[0], MAX_FILE, &annotations, &error);
        bool found = readable && has_zone(annotations);
        arena_free(&arena);
        if (!readable)
            log_error("zone", "%s", error.text);
        if (found || !readable)
            return found ? EXIT_SUCCESS : EXIT_USAGE;
        if (first)
            log_info("zone", "waiting for shardwarden to write the annotation " ANNOTATION_ZONE);
        if (sigtimedwait(&stop, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0)
            return EXIT_FAILURE;
    }
}
