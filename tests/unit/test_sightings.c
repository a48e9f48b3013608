#include "tests/unit/support/unit.h"

#include "policy/model/timing.h"
#include "server/valkey/sightings.h"

/* The offset of each answer is its time, so the earlier one shows its age. */
static int64_t age_of_earlier_answer(struct arena *arena, struct sightings *sightings, const char *stream,
                                     int64_t now_ms)
{
    const struct sighting *list;
    sightings_note(sightings, "run", &(struct report){.replication_id = stream, .offset = now_ms}, now_ms);
    assert_int_equal(sightings_list(sightings, arena, now_ms, &list), 1);
    return list->offset - list->earlier_offset;
}

static void the_earlier_answer_is_always_within_the_last_second(void **state)
{
    static const int intervals_ms[] = {20, SOLE_PRIMARY_GLANCE_MS, 390, 790, 5000};
    for (size_t i = 0; i < sizeof intervals_ms / sizeof *intervals_ms; i++) {
        struct sightings sightings = {0};
        for (int64_t now_ms = 0; now_ms < 20000; now_ms += intervals_ms[i]) {
            int64_t age_ms = age_of_earlier_answer(*state, &sightings, "stream", now_ms);
            bool is_steady = now_ms >= LAST_SECOND_MS && intervals_ms[i] <= SOLE_PRIMARY_GLANCE_MS;
            assert_in_range(age_ms, is_steady ? EARLIER_ANSWER_MS / 2 : 0, EARLIER_ANSWER_MS);
        }
        sightings_free(&sightings);
    }
}

static void an_offset_of_another_stream_is_no_earlier_answer(void **state)
{
    struct sightings sightings = {0};
    (void)age_of_earlier_answer(*state, &sightings, "first", 1000);
    assert_int_equal(age_of_earlier_answer(*state, &sightings, "first", 1400), 400);
    assert_int_equal(age_of_earlier_answer(*state, &sightings, "second", 1600), 0);
    sightings_free(&sightings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(the_earlier_answer_is_always_within_the_last_second),
                                       ARENA_TEST(an_offset_of_another_stream_is_no_earlier_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
