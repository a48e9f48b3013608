#include "tests/unit/support/unit.h"

#include "policy/planner/ownership.h"

static void format_1_opens_whole(void **state)
{
    struct span text = span_trim(span_of(unit_read(*state, "tests/unit/data/record-format-1.json")));
    const struct record *record = record_parse(*state, text);
    assert_string_equal(record->unreadable, "");
    assert_int_equal(record_find_member(record, "cache-1")->node_index, 1);
    assert_int_equal(record_find_identity(record, "aa")->epoch, 7);
    assert_int_equal(record_find_leaving(record, "u1")->kind, LEAVE_SCALE_IN);
    assert_string_equal(record->status.shards[0].zones[1], "b");
    struct buf *again = buf_new(*state, RECORD_MAX_BYTES);
    record_encode(again, record);
    assert_true(span_is(text, buf_text(again)));
}

static void bad_data_is_named_and_leaves_the_record_empty(void **state)
{
    static const char *const cases[][2] = {
        {"", "not valid"},
        {"{\"format\":1", "not valid"},
        {"[]", "no format"},
        {"{\"format\":2,\"formed\":true}", "later release"},
        {"{\"format\":1,\"formed\":true,\"members\":[{\"name\":\"a\",\"shard\":-1,\"nodeIndex\":0}]}",
         "\"shard\""},
        {"{\"format\":1,\"formed\":true,\"members\":[7]}", "\"shard\""},
        {"{\"format\":1,\"moves\":[{\"from\":0,\"to\":1,\"first\":0,\"last\":16384}]}", "\"last\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct record *record = record_parse(*state, span_of(cases[i][0]));
        assert_contains(record->unreadable, cases[i][1]);
        assert_false(record->formed);
        assert_int_equal(record->member_count + record->move_count, 0);
        assert_string_equal(record->owner.controller, "");
        assert_int_equal(record->from_later_release, i == 3);
    }
}

static enum ownership decide(const char *recorded, const char *first, const char *second)
{
    static const struct record_owner self = {"blue", "ns", "blue"};
    struct workload one = {.settings.controller = first}, two = {.settings.controller = second};
    struct record record = {.owner = {recorded, "ns", recorded}};
    struct cluster_objects objects = {.workloads = (const struct workload *[]){&one, &two},
                                      .workload_count = first ? 2 : 0,
                                      .record = recorded ? &record : NULL};
    return ownership_decide(&objects, &self);
}

static void ownership_follows_the_workloads_through_the_record(void **state)
{
    (void)state;
    assert_int_equal(decide(NULL, "blue", "blue"), OWNERSHIP_KEEP);
    assert_int_equal(decide("", "blue", "blue"), OWNERSHIP_KEEP);
    assert_int_equal(decide("blue", "blue", "blue"), OWNERSHIP_KEEP);
    assert_int_equal(decide("green", "blue", "blue"), OWNERSHIP_AWAIT);
    assert_int_equal(decide("blue", "green", "green"), OWNERSHIP_RELEASE);
    assert_int_equal(decide(NULL, "green", "green"), OWNERSHIP_NONE);
    assert_int_equal(decide("blue", NULL, NULL), OWNERSHIP_NONE);
    /* In the middle of an upgrade the owner stays. */
    assert_int_equal(decide("blue", "green", "blue"), OWNERSHIP_KEEP);
    assert_int_equal(decide("green", "blue", "green"), OWNERSHIP_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(format_1_opens_whole),
                                       ARENA_TEST(bad_data_is_named_and_leaves_the_record_empty),
                                       cmocka_unit_test(ownership_follows_the_workloads_through_the_record)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
