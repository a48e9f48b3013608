#include "tests/unit/support/unit.h"

#include "policy/planner/operations.h"
#include "policy/planner/rules.h"
#include "policy/status/problem.h"

static void the_docs_list_the_rules_in_their_order(void **state)
{
    const char *rows = "|---|---|---|\n", *replication = "|---|---|\n";
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].modes & IN_CLUSTER)
            rows = arena_printf(*state, "%s| `%s` | %s | %s |\n", rows, rules[i].id, rules[i].sentence,
                                rules[i].needs == MANAGE_FULL ? "full" : "full, heal");
        if (rules[i].modes & IN_REPLICATION)
            replication =
                arena_printf(*state, "%s| `%s` | %s |\n", replication, rules[i].id, rules[i].sentence);
    }
    assert_contains(unit_read(*state, "docs/failures.md"), arena_printf(*state, "%s\n", rows));
    assert_contains(unit_read(*state, "docs/replication.md"), arena_printf(*state, "%s\n", replication));
}

static void the_docs_list_the_problems(void **state)
{
    const char *rows = "|---|---|---|\n";
    for (size_t i = 0; i < PROBLEM_COUNT; i++)
        rows = arena_printf(*state, "%s| `%s` | %s | %s |\n", rows, problems[i].id, problems[i].meaning,
                            problems[i].warning        ? "Warning"
                            : i == PROBLEM_NOT_HEALTHY ? "None"
                                                       : "Normal");
    assert_contains(unit_read(*state, "docs/failures.md"), arena_printf(*state, "%s\n", rows));
}

static void assert_transitions_listed(void **state, unsigned mode)
{
    const char *rows = "|---|---|---|\n";
    for (const struct transition *row = transitions; row != transitions + transition_count; row++) {
        if (!(row->modes & mode))
            continue;
        const char *from = "";
        for (enum phase phase = PHASE_IDLE; phase < PHASE_COUNT; phase++)
            if (row->from >> phase & 1)
                from = arena_join(*state, from, ", ", arena_printf(*state, "`%s`", phase_name(phase)));
        rows = arena_printf(*state, "%s| %s | `%s` | %s |\n", rows,
                            row->from == (1U << PHASE_COUNT) - 1 ? "any" : from, phase_name(row->to),
                            row->sentence);
    }
    assert_contains(unit_read(*state, "docs/architecture.md"), arena_printf(*state, "%s\n", rows));
}

static void the_docs_list_the_transitions_in_their_order(void **state)
{
    assert_transitions_listed(state, IN_CLUSTER);
    assert_transitions_listed(state, IN_REPLICATION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(the_docs_list_the_rules_in_their_order),
                                       ARENA_TEST(the_docs_list_the_problems),
                                       ARENA_TEST(the_docs_list_the_transitions_in_their_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
