#include <string.h>

#include "base/memory.h"
#include "server/cli/flags.h"
#include "tests/unit/support/unit.h"

/* The error, or "". */
static const char *parse(struct arena *arena, const char *line, struct options *options)
{
    char **words = NULL;
    size_t count = 0;
    struct error error;
    *ARENA_PUSH(arena, words, count) = "shardwarden";
    for (struct span rest = span_of(line); rest.length;) {
        struct span word = span_cut(&rest, ' ');
        *ARENA_PUSH(arena, words, count) = arena_strndup(arena, word.at, word.length);
    }
    return flags_parse(arena, (int)count, words, options, &error) ? "" : arena_strdup(arena, error.text);
}

static void defaults_come_from_the_table(void **state)
{
    struct options options;
    assert_string_equal(parse(*state, "serve --name= --shutdown-delay 1m30s", &options), "");
    assert_int_equal(options.port, 8443);
    assert_int_equal(options.shutdown_delay_ms, 90000);
    assert_string_equal(options.name, "shardwarden");
    assert_null(options.namespace);
}

static void takes_flags_as_kubectl_does(void **state)
{
    static const char *const lines[] = {
        "status cache -n check -o json -A -w",
        "-n check status -ojson -Aw cache",
        "--namespace=check --output json --watch=true status -A -- cache",
        "-wAn=check status cache -o=json",
    };
    struct options options;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_string_equal(parse(*state, lines[i], &options), "");
        assert_int_equal(options.command, COMMAND_STATUS);
        assert_string_equal(options.namespace, "check");
        assert_string_equal(options.output, "json");
        assert_true(options.watch && options.all_namespaces);
        assert_int_equal(options.operand_count, 1);
        assert_string_equal(options.operands[0], "cache");
    }
    assert_string_equal(parse(*state, "check - check -- --help", &options), "");
    assert_int_equal(options.operand_count, 3);
    assert_false(options.help);
    assert_string_equal(parse(*state, "help check", &options), "");
    assert_true(options.help && options.command == COMMAND_CHECK && options.operand_count == 0);
}

static void misuse_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"", "name a command"},
        {"sevre", "unknown command \"sevre\""},
        {"serve --prot 1", "unknown flag --prot"},
        {"status -x", "unknown flag -x"},
        {"check --port 1", "--port is a flag of another command"},
        {"--port 1", "--port needs a command"},
        {"serve --port", "--port needs a value"},
        {"serve --port=65536", "--port takes a port from 0 to 65535, not \"65536\""},
        {"serve --shutdown-delay 5", "takes a duration"},
        {"serve --standalone=yes", "takes true or false"},
        {"status -o yaml", "--output takes text|json"},
        {"status --protected", "--protected needs --wait"},
        {"replace --yes", "name the pod"},
        {"promote --for 1h", "name the pod to promote"},
        {"promote a --for 1d", "takes a duration"},
        {"promote a --for 9000h", "at most 8760h"},
        {"replace a b", "unexpected argument \"b\""},
        {"status a b", "unexpected argument \"b\""},
    };
    struct options options;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(parse(*state, cases[i][0], &options), cases[i][1]);
}

static void the_manual_has_the_help_of_every_command(void **state)
{
    static const enum command commands[] = {COMMAND_SERVE,   COMMAND_CHECK,   COMMAND_STATUS,
                                            COMMAND_HISTORY, COMMAND_PROMOTE, COMMAND_REPLACE};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct buf *help = buf_new(*state, 1 << 20);
        flags_help(help, "shardwarden", commands[i]);
        if (!strstr(unit_read(*state, "docs/cli.md"), buf_text(help)))
            fail_msg("paste the output of `shardwarden %s --help` into docs/cli.md",
                     flags_command_name(commands[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(defaults_come_from_the_table),
        ARENA_TEST(takes_flags_as_kubectl_does),
        ARENA_TEST(misuse_is_named),
        ARENA_TEST(the_manual_has_the_help_of_every_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
