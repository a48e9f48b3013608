/* The exit status of `shardwarden check`, and what it says on standard error. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/cli/check.h"
#include "tests/unit/support/unit.h"

#define WORKLOAD(kind, replicas)                                                           \
    "apiVersion: apps/v1\nkind: " kind "\nmetadata: {name: c}\nspec: {replicas: " replicas \
    ", volumeClaimTemplates: [{}], template: {metadata: {labels: {shardwarden.io/cluster: c}}}}\n"

struct outcome {
    int status;
    const char *complaints;
};

static const char *path_of(struct arena *arena, int file)
{
    return arena_printf(arena, "/proc/self/fd/%d", file);
}

static struct outcome run(struct arena *arena, const char *text, bool piped, bool strict)
{
    int input = memfd_create("input", 0), report = memfd_create("report", 0),
        errors = memfd_create("errors", 0);
    int out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    assert_true(dprintf(input, "%s", text) >= 0);
    assert_non_null(freopen(path_of(arena, input), "r", stdin));
    const char *operand = piped ? "-" : path_of(arena, input);
    struct options options = {
        .operands = &operand, .operand_count = 1, .namespace = "default", .strict = strict};

    (void)fflush(stdout);
    dup2(report, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    int status = check_run(&options);
    (void)fflush(stdout);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);

    struct span said;
    assert_true(file_read(arena, path_of(arena, errors), 4096, &said, &(struct error){0}));
    const int files[] = {input, report, errors, out, err};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        close(files[i]);
    return (struct outcome){status, arena_strndup(arena, said.at, said.length)};
}

static void empty_input_is_a_warning(void **state)
{
    static const char *const inputs[] = {"", "\n", "---\n# Source: none\n", "Pulled: example.com/chart:1\n",
                                         "{apiVersion: v1, kind: List, items: []}"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        assert_contains(
            run(*state, inputs[i], true, false).complaints,
            "warning: standard input holds no objects; the command before this one may have failed");
        assert_contains(run(*state, inputs[i], false, false).complaints,
                        "the command that wrote it may have failed");
    }
    assert_string_equal(run(*state, "{apiVersion: v1, kind: Service}", true, false).complaints, "");
}

static void strict_fails_on_any_warning(void **state)
{
    static const struct {
        const char *input;
        int plain, strict;
    } rows[] = {
        {WORKLOAD("StatefulSet", "6"), 0, 0},
        {WORKLOAD("StatefulSet", "2"), 0, 1},
        {WORKLOAD("StatefulSet", "7"), 1, 1},
        {WORKLOAD("DaemonSet", "6"), 0, 1},
        {"{apiVersion: batch/v1, kind: Job, spec: {template: {metadata: {labels: {shardwarden.io/cluster: "
         "c}}}}}",
         0, 0},
        {"", 0, 1},
        {"not an object", 2, 2},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_int_equal(run(*state, rows[i].input, true, false).status, rows[i].plain);
        assert_int_equal(run(*state, rows[i].input, true, true).status, rows[i].strict);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(empty_input_is_a_warning),
        ARENA_TEST(strict_fails_on_any_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
