/* bin/shardwarden of the release's archive. It is linked statically, and starts the real program with the
 * loader and the libraries in ../lib/shardwarden, so the host needs none of them, and no shell either.
 * Unlike LD_LIBRARY_PATH, that is not inherited by a kubeconfig's credential plugin. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_START = 127,
    ROOM = PATH_MAX + 64
};

static int fail(const char *attempt, const char *path)
{
    (void)fprintf(stderr, "shardwarden: cannot %s %s: %s. Keep bin and lib of its archive side by side.\n",
                  attempt, path, strerror(errno));
    return EXIT_CANNOT_START;
}

int main(int argc, char **argv)
{
    /* The path that was executed, which may be a link, as krew's is. It needs no /proc. */
    const char *executed = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    char self[PATH_MAX], libraries[ROOM], loader[ROOM], program[ROOM];
    if (!realpath(executed, self))
        return fail("find", executed);
    const char *bin = dirname(self);
    (void)snprintf(libraries, sizeof libraries, "%s/../lib/shardwarden", bin);
    (void)snprintf(loader, sizeof loader, "%s/../lib/shardwarden/ld.so", bin);
    (void)snprintf(program, sizeof program, "%s/../lib/shardwarden/shardwarden", bin);

    char *head[] = {loader, "--library-path", libraries, "--argv0", argv[0], program};
    size_t head_count = sizeof head / sizeof *head;
    char **words = calloc(head_count + (size_t)argc, sizeof *words);
    if (!words)
        return fail("start", program);
    memcpy(words, head, sizeof head);
    for (int i = 1; i < argc; i++)
        words[head_count + (size_t)i - 1] = argv[i];
    execv(loader, words);
    int status = fail("start", loader);
    free(words);
    return status;
}
