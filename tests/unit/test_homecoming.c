#include "tests/unit/support/unit.h"

#include "policy/admission/homecoming.h"
#include "policy/model/timing.h"

enum {
    VOTED_OUT_MS = 1000000
};

static void only_a_home_that_has_just_lost_its_role_waits(void **state)
{
    (void)state;
    struct record_identity identities[] = {
        {.member = "cache-0", .starts_as_primary = true, .voted_out_ms = VOTED_OUT_MS},
        {.member = "cache-2", .voted_out_ms = VOTED_OUT_MS},
    };
    struct record record = {.identities = identities, .identity_count = 2, .reign.member = "cache-1"};
    int64_t over_ms = VOTED_OUT_MS + SLOWEST_SERVICE_MOVES_MS;
    assert_int_equal(homecoming_wait_ms(&record, "cache-0", over_ms - 700), 700);
    assert_int_equal(homecoming_wait_ms(&record, "cache-0", over_ms + 1), 0);
    assert_int_equal(homecoming_wait_ms(&record, "cache-2", VOTED_OUT_MS), 0);
    assert_int_equal(homecoming_wait_ms(NULL, "cache-0", VOTED_OUT_MS), 0);

    /* The leader's clock may be far ahead of ours. */
    assert_int_equal(homecoming_wait_ms(&record, "cache-0", 1), LONGEST_HOMECOMING_MS);

    record.reign.min_replicas = 1;
    assert_int_equal(homecoming_wait_ms(&record, "cache-0", VOTED_OUT_MS), 0);
    record.reign = (struct record_reign){.member = "cache-0"};
    assert_int_equal(homecoming_wait_ms(&record, "cache-0", VOTED_OUT_MS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_home_that_has_just_lost_its_role_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
