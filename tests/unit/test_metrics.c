#include <string.h>

#include "policy/status/gauges.h"
#include "server/http/budget.h"
#include "server/runtime/metrics.h"
#include "tests/unit/support/unit.h"

static const char *scrape(struct arena *arena)
{
    struct buf *out = buf_new(arena, 1 << 20);
    metrics_write(out);
    return buf_text(out);
}

static void a_histogram_is_cumulative(void **state)
{
    metrics_count_review("pod", "patched", 0.001);
    metrics_count_review("pod", "denied", 60);
    const char *text = scrape(*state);
    assert_contains(text, "\nshardwarden_admission_reviews_total{hook=\"pod\",result=\"denied\"} 1\n");
    assert_contains(text, "_bucket{hook=\"pod\",le=\"0.00025\"} 0\n");
    assert_contains(text, "_bucket{hook=\"pod\",le=\"0.001\"} 1\n");
    assert_contains(text, "_bucket{hook=\"pod\",le=\"5\"} 1\n");
    assert_contains(text, "_bucket{hook=\"pod\",le=\"+Inf\"} 2\n");
    assert_contains(text, "_sum{hook=\"pod\"} 60.001\n");
    assert_contains(text, "_count{hook=\"pod\"} 2\n");
    assert_contains(text, "\nshardwarden_reconcile_passes_total 0\n");
    assert_contains(text, "_actions_total{rule=\"Takeover\",result=\"failed\"} 0\n");
}

static void a_name_stays_text_and_a_cluster_can_go(void **state)
{
    metrics_set_cluster("shop", "a\"\\\n\xff", &(struct gauges){"Down", {[GAUGE_HOLDS] = 2}, {0}});
    metrics_set_cluster("shop", "b", &(struct gauges){"Healthy", {[GAUGE_HEALTHY] = 1}, {0}});
    assert_contains(scrape(*state), "holds{namespace=\"shop\",cluster=\"a\\\"\\\\\\\\x0a\\\\xff\"} 2\n");
    metrics_set_cluster("shop", "a\"\\\n\xff", NULL);
    assert_null(strstr(scrape(*state), "cluster=\"a"));
    assert_contains(scrape(*state), "healthy{namespace=\"shop\",cluster=\"b\"} 1\n");
    assert_contains(scrape(*state), "phase{namespace=\"shop\",cluster=\"b\",phase=\"Healthy\"} 1\n");
    assert_contains(scrape(*state), "phase{namespace=\"shop\",cluster=\"b\",phase=\"Down\"} 0\n");
    assert_contains(scrape(*state), "failovers_total{namespace=\"shop\",cluster=\"b\",cause=\"manual\"} 0\n");
}

static void the_manual_lists_every_metric(void **state)
{
    const char *manual = unit_read(*state, "docs/observability.md");
    for (struct span rest = span_of(scrape(*state)); rest.length;) {
        struct span line = span_cut(&rest, '\n');
        if (span_skip(&line, "# TYPE ")) {
            struct span name = span_cut(&line, ' ');
            assert_contains(manual,
                            arena_printf(*state, "| `%.*s` | %.*s |", SPAN_ARGS(name), SPAN_ARGS(line)));
        }
    }
}

static void large_requests_leave_room_in_a_budget_for_small_ones(void **state)
{
    (void)state;
    static const struct budget_tier tiers[] = {{10, 110}, {SIZE_MAX, 100}};
    struct budget budget;
    size_t large = 0, small = 0, other = 0;
    budget_init(&budget, tiers);
    assert_true(budget_take(&budget, &large, 100, 0));
    assert_false(budget_take(&budget, &large, 1, 5));
    assert_true(budget_take(&budget, &small, 10, 0));
    assert_false(budget_take(&budget, &other, 1, 0));
    budget_return(&budget, &large);
    assert_true(budget_take(&budget, &other, 90, 0));
    budget_free(&budget);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_histogram_is_cumulative),
        ARENA_TEST(a_name_stays_text_and_a_cluster_can_go),
        ARENA_TEST(the_manual_lists_every_metric),
        ARENA_TEST(large_requests_leave_room_in_a_budget_for_small_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
