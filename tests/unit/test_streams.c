#include "tests/unit/support/unit.h"

#include "policy/topology/replication/streams.h"

/* b took over from a at 1000. It was lost, and c went on from a copy of a at 700. d started from c's log. */
static struct streams family(struct arena *arena)
{
    static const struct record_stream reigns[] = {
        {"a", "", 0, 0}, {"b", "a", 1000, 10}, {"c", "a", 700, 7}, {"d", "c", 0, 20}};
    struct streams streams = {0};
    for (size_t i = 0; i < sizeof reigns / sizeof *reigns; i++)
        streams = streams_with_latest(arena, streams, reigns[i]);
    return streams;
}

static void a_copy_counts_as_far_as_it_shares_the_line(void **state)
{
    static const struct {
        const char *id;
        int64_t position;
        const char *stream, *meets;
        int64_t shared;
        bool goes_further;
    } cases[] = {
        {"d", 50, "d", "d", 50, false},   {"c", 900, "c", "c", 900, false},
        {"c", 600, "a", "a", 600, false}, /* it lagged through the promotion */
        {"a", 600, "a", "a", 600, false}, {"c", 700, "c", "a", 700, false},
        {"a", 700, "a", "a", 700, false}, {"a", 714, "a", "a", 700, false}, /* one ping */
        {"a", 900, "a", "a", 700, true},  {"b", 5000, "b", "a", 700, true},
        {"b", 650, "a", "a", 650, false}, {"b", NO_POSITION, "b", "a", NO_POSITION, true},
    };
    struct streams streams = family(*state);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct data_copy copy = streams_weigh(streams, cases[i].id, cases[i].position);
        assert_string_equal(copy.stream, cases[i].stream);
        assert_string_equal(streams.items[streams.count - (size_t)copy.recency].id, cases[i].meets);
        assert_int_equal(copy.shared, cases[i].shared);
        assert_int_equal(copy.goes_further, cases[i].goes_further);
        assert_int_equal(copy.is_latest, i == 0);
    }
    assert_int_equal(streams_weigh(streams, "x", 50).recency, 0);
}

static void an_older_copy_has_no_more_of_the_line_than_the_next_stream_began_with(void **state)
{
    struct streams streams = family(*state);
    assert_int_equal(streams_weigh(streams, "b", NO_POSITION).most_keys, 7);
    assert_int_equal(streams_weigh(streams, "c", NO_POSITION).most_keys, 20);
    assert_int_equal(streams_weigh(streams, "d", NO_POSITION).most_keys, 0);
}

static void an_abandoned_stream_is_remembered_after_many_handovers(void **state)
{
    struct arena *arena = *state;
    struct streams streams = {0};
    for (int i = 1; i <= 100; i++)
        streams = streams_with_latest(
            arena, streams,
            (struct record_stream){arena_printf(arena, "%d", i), arena_printf(arena, "%d", i - 1), i, i});
    streams = streams_with_latest(arena, streams, (struct record_stream){"next", "99", 99, 99});
    assert_in_range(streams.count, 3, 20);
    assert_true(streams_weigh(streams, "100", 500).goes_further);
}

static void a_record_whose_streams_form_a_circle_is_still_weighed(void **state)
{
    struct record_stream items[] = {{"a", "", 0, 0}, {"b", "c", 10, 1}, {"c", "b", 10, 1}};
    struct streams streams = {items, 3};
    assert_true(streams_weigh(streams, "b", 5).recency < streams_weigh(streams, "a", 5).recency);
    assert_int_equal(streams_with_latest(*state, streams, items[1]).count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_copy_counts_as_far_as_it_shares_the_line),
        ARENA_TEST(an_older_copy_has_no_more_of_the_line_than_the_next_stream_began_with),
        ARENA_TEST(an_abandoned_stream_is_remembered_after_many_handovers),
        ARENA_TEST(a_record_whose_streams_form_a_circle_is_still_weighed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
