#include "tests/unit/support/unit.h"

#include "base/clock.h"
#include "base/json_write.h"

static void numbers_and_durations_are_read_whole_or_not_at_all(void **state)
{
    static const char *const bad_numbers[] = {"", "-", "1x", " 1", "+1", "101", "-6", "99999999999999999999"};
    static const char *const bad_durations[] = {"", "5", "s", "-1s", "1.5s", "1d", "9999999999999999h"};
    int64_t value = 0;
    (void)state;
    for (size_t i = 0; i < sizeof bad_numbers / sizeof *bad_numbers; i++)
        assert_false(span_to_int(span_of(bad_numbers[i]), -5, 100, &value));
    for (size_t i = 0; i < sizeof bad_durations / sizeof *bad_durations; i++)
        assert_false(span_to_duration(span_of(bad_durations[i]), &value));
    assert_int_equal(value, 0);
    assert_true(span_to_int(span_of("-5"), -5, 100, &value) && value == -5);
    assert_true(span_to_duration(span_of("1h1m1s1ms"), &value) && value == 3661001);
}

static void timestamps_are_rfc_3339(void **state)
{
    (void)state;
    assert_string_equal(timestamp_format(86400250, 0).text, "1970-01-02T00:00:00Z");
    assert_string_equal(timestamp_format(86400250, 6).text, "1970-01-02T00:00:00.250000Z");
    assert_int_equal(timestamp_parse("1970-01-02T00:00:00.250999Z"), 86400250);
    assert_int_equal(timestamp_parse("1970-01-02T01:30:00+01:30"), 86400000);
    assert_int_equal(timestamp_parse("1970-01-02T00:00:00"), 0);
}

static void a_buffer_stops_at_its_maximum(void **state)
{
    struct buf *buf = buf_new(*state, 4);
    buf_puts(buf, "abcd");
    assert_false(buf->overflowed);
    buf_printf(buf, "%d", 5);
    assert_true(buf->overflowed);
    assert_string_equal(buf_text(buf), "abcd");
}

static void outside_text_stays_text(void **state)
{
    static const char hostile[] = "a\n\x1b[2J\xff\"\xc3\xa9";
    struct buf *line = buf_new(*state, 100), *json = buf_new(*state, 100);
    buf_add_printable(line, span_of(hostile));
    assert_string_equal(buf_text(line), "a\\x0a\\x1b[2J\\xff\"\xc3\xa9");
    json_open_array(json, NULL);
    json_put_text(json, NULL, hostile);
    json_put_text(json, NULL, NULL);
    json_close_array(json);
    assert_string_equal(buf_text(json), "[\"a\\u000a\\u001b[2J\\ufffd\\\"\xc3\xa9\",null]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_durations_are_read_whole_or_not_at_all),
        cmocka_unit_test(timestamps_are_rfc_3339),
        ARENA_TEST(a_buffer_stops_at_its_maximum),
        ARENA_TEST(outside_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
