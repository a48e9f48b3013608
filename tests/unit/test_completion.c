#include <string.h>

#include "base/memory.h"
#include "server/cli/completion.h"
#include "server/cli/flag_table.h"
#include "server/cli/manual.h"
#include "tests/unit/support/unit.h"

/* The answer on one line, without descriptions. A line that ends in a space starts a new word. */
static const char *complete(struct arena *arena, const char *line)
{
    char **words = NULL;
    size_t count = 0;
    for (struct span rest = span_of(arena_printf(arena, "%s ", line)); rest.length;) {
        struct span word = span_cut(&rest, ' ');
        *ARENA_PUSH(arena, words, count) = arena_strndup(arena, word.at, word.length);
    }
    struct buf *answer = buf_new(arena, 1 << 20), *brief = buf_new(arena, 1 << 20);
    completion_answer(answer, words, count);
    for (struct span rest = buf_span(answer); rest.length;) {
        struct span row = span_cut(&rest, '\n'), candidate = span_cut(&row, '\t');
        buf_printf(brief, "%.*s%s", SPAN_ARGS(candidate), rest.length ? " " : "");
    }
    return buf_text(brief);
}

static void offers_what_fits_at_each_place(void **state)
{
    static const char *const cases[][2] = {
        {"s", "serve status :4"},
        {"-n status pro", "promote :4"},
        {"help re", "replace :4"},
        {"-", "--help --version :4"},
        {"status --w", "--watch --wait :4"},
        {"promote --w", ":4"},
        {"status -w", ":4"},
        {"status -o ", "text json :4"},
        {"status --output j", "json :4"},
        {"status --output=", "text json :4"},
        {"status -o=t", "text :4"},
        {"status --output=json --wait --p", "--protected :4"},
        {"status --wait=f", "false :4"},
        {"status --nonsense=", ":4"},
        {"status --timeout ", ":4"},
        {"status --kubeconfig ", ":0"},
        {"--kubeconfig=~/", ":0"},
        {"status ", ":4"},
        {"check a.yaml - ", ":0"},
        {"check -- --", ":0"},
        {"completion ", "bash zsh fish :4"},
        {"completion zsh ", ":4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(complete(*state, cases[i][0]), cases[i][1]);
}

static const char *manual_without_escapes(struct arena *arena)
{
    struct buf *page = buf_new(arena, 1 << 20), *plain = buf_new(arena, 1 << 20);
    manual_write(page);
    for (struct span rest = buf_span(page); rest.length;) {
        struct span text = span_cut(&rest, '\\');
        buf_add(plain, text.at, text.length);
    }
    return buf_text(plain);
}

static void every_command_and_flag_is_offered_and_in_the_manual(void **state)
{
    const char *manual = manual_without_escapes(*state);
    for (size_t c = 0; c < flag_table.command_count; c++) {
        const struct command_row *row = &flag_table.commands[c];
        assert_contains(complete(*state, ""), row->name);
        const char *section = strstr(manual, arena_printf(*state, ".SS \"%s ", row->name));
        assert_non_null(section);
        const char *end = strstr(section, "\n.S");
        section = arena_strndup(*state, section, (size_t)(end - section));
        const char *offered = complete(*state, arena_printf(*state, "%s --", row->name));
        for (size_t f = 0; f < flag_table.flag_count; f++) {
            const struct flag *flag = &flag_table.flags[f];
            if (!flag_applies(flag, row->command))
                continue;
            assert_contains(offered, arena_printf(*state, "--%s ", flag->name));
            assert_contains(flag_applies(flag, COMMAND_NONE) ? manual : section,
                            arena_printf(*state, "fB--%s", flag->name));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(offers_what_fits_at_each_place),
        ARENA_TEST(every_command_and_flag_is_offered_and_in_the_manual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
