#include <string.h>

#include "base/base64.h"
#include "base/buf.h"
#include "base/json_scan.h"
#include "base/memory.h"
#include "tests/unit/support/unit.h"

/* What is kept, as plain JSON; or the error. */
static const char *kept(struct arena *arena, const char *text, const struct json_shape *shape)
{
    struct error error;
    json_object *value = json_parse(arena, span_of(text), shape, &error);
    return value ? json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN)
                 : arena_strdup(arena, error.text);
}

static const char *repeated(struct arena *arena, const char *head, const char *part, size_t times,
                            const char *tail)
{
    struct buf *text = buf_new(arena, 8 << 20);
    buf_puts(text, head);
    while (times--)
        buf_puts(text, part);
    buf_puts(text, tail);
    return buf_text(text);
}

static const struct json_shape nothing[] = {{0}};
static const struct json_shape only_b[] = {{"b", NULL}, {0}};
static const struct json_shape a_b[] = {{"a", only_b}, {"whole", NULL}, {0}};

static void keeps_only_what_the_shape_names(void **state)
{
    assert_string_equal(
        kept(*state,
             " {\"x\":[1,{}], \"a\":[{\"b\":1,\"c\":2},null,3],\n\"whole\":{\"c\":[true,false,-1.5e3]}} ",
             a_b),
        "{\"a\":[{\"b\":1},null,3],\"whole\":{\"c\":[true,false,-1.5e3]}}");
}

static void a_key_can_be_a_prefix(void **state)
{
    static const struct json_shape ours[] = {{"a.*", NULL}, {0}};
    assert_string_equal(
        kept(*state, "{\"a\":1,\"a.\":2,\"a\\u002eb\":3,\"a.*c\":4,\"ab\":5,\"a.\\u0000\":6}", ours),
        "{\"a.\":2,\"a.b\":3,\"a.*c\":4}");
}

static void refuses_what_is_not_json_whether_kept_or_skipped(void **state)
{
    static const char *const values[] = {
        "",
        "NaN",
        "Infinity",
        "01",
        "1.",
        ".5",
        "+1",
        "-",
        "1e",
        "0x1",
        "tru",
        "True",
        "nul",
        "'a'",
        "[1,]",
        "[,1]",
        "[1 2]",
        "{\"a\":1,}",
        "{a:1}",
        "{\"a\" 1}",
        "{\"a\":}",
        "[1}",
        "/**/1",
        "\"\\x\"",
        "\"\\u12g4\"",
        "\"\\u12\"",
        "\"a",
        "\"a\\\"",
        "\"\\\"\\x\"",
        "\"a long string with a \t tab\"",
        "\"\xc0\xaf\"",
        "\"\xed\xa0\x80\"",
        "\"\xf4\x90\x80\x80\"",
        "\"12345678\xff\"",
        "\v1",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *text = arena_printf(*state, "{\"b\":%s}", values[i]);
        assert_contains(kept(*state, text, NULL), "not valid JSON");
        assert_contains(kept(*state, text, nothing), "not valid JSON");
        /* Far from the end, a value is skipped the quick way. */
        text = arena_printf(*state, "{\"b\":[{\"c\":%s}],\"padding\":12345678901234567890}", values[i]);
        assert_contains(kept(*state, text, nothing), "not valid JSON");
    }
    struct error error;
    assert_null(json_parse(*state, (struct span){"{}\0x", 4}, NULL, &error));
    assert_string_equal(error.text, "not valid JSON: more follows the document, at byte 2");
    assert_contains(kept(*state, "{\"a\":[1", NULL), "ends too soon");
    assert_contains(kept(*state, "null", NULL), "null");
}

static void escaped_and_duplicate_keys_cannot_smuggle_a_value(void **state)
{
    assert_string_equal(kept(*state, "{\"\\u0062\":1}", only_b), "{\"b\":1}");
    assert_string_equal(kept(*state, "{\"b\":1,\"\\u0062\":2}", only_b), "{\"b\":2}");
    assert_string_equal(kept(*state, "{\"b\":1,\"b\\u0000x\":2,\"\":3}", only_b), "{\"b\":1}");
    assert_string_equal(kept(*state, "{\"b\":1,\"b\\u0000x\":2}", NULL), "{\"b\":1}");
    assert_string_equal(kept(*state, "{\"\\u0061\":{\"\\u0062\":\"\\u0063\"}}", NULL),
                        "{\"a\":{\"b\":\"c\"}}");
}

static void decodes_strings_and_numbers(void **state)
{
    struct error error;
    json_object *array =
        json_parse(*state,
                   span_of("[\"\\u00e9\\u20ac\\ud83d\\ude00\\n\\/\", \"\\ud83dx\\ude00\", \"a\\u0000b\","
                           " 9223372036854775807, 9223372036854775808, 1.0]"),
                   NULL, &error);
    assert_string_equal(json_text(json_item(array, 0), ""), "é€😀\n/");
    assert_string_equal(json_text(json_item(array, 1), ""), "\xef\xbf\xbdx\xef\xbf\xbd");
    assert_null(json_text(json_item(array, 2), ""));
    assert_true(json_int(json_item(array, 3), "", 0) == INT64_MAX);
    assert_int_equal(json_int(json_item(array, 4), "", 7), 7);
    assert_int_equal(json_int(json_item(array, 5), "", 7), 7);
}

static void limits_nesting(void **state)
{
    const char *deepest =
        repeated(*state, "", "[", JSON_MAX_DEPTH, repeated(*state, "", "]", JSON_MAX_DEPTH, ""));
    assert_string_equal(kept(*state, deepest, NULL), deepest);
    assert_contains(kept(*state, arena_printf(*state, "[%s]", deepest), NULL), "limit of 100 levels");
    assert_contains(kept(*state, repeated(*state, "", "{\"x\":", 1000000, ""), nothing),
                    "limit of 100 levels");
}

static void limits_the_nesting_of_what_it_skips_far_from_the_end(void **state)
{
    static const struct json_shape chain[] = {{"b", chain}, {0}};
    for (int kept_levels = 1; kept_levels <= JSON_MAX_DEPTH; kept_levels++) {
        for (int extra = 0; extra < 2; extra++) {
            size_t skipped = (size_t)(JSON_MAX_DEPTH - kept_levels) + (size_t)extra,
                   above = (size_t)kept_levels - 1;
            const char *rest = repeated(*state, ",\"padding\":1234567890}", "}", above, "");
            const char *value =
                repeated(*state, "{\"x\":", "[", skipped, repeated(*state, "0", "]", skipped, rest));
            const char *result = kept(*state, repeated(*state, "", "{\"b\":", above, value), chain);
            assert_int_equal(strstr(result, "limit of 100 levels") != NULL, extra);
        }
    }
}

/* Each change of one byte, and each cut. Nothing is skipped when all is kept, so that is the oracle. */
static void skipping_accepts_just_what_keeping_does(void **state)
{
    static const char sound[] =
        "{\"x\":{\"k:{\\\"a\\\":1}\":{},\"l\":[[],true,false,null,-1.5e3,\"\\n\u00e9\",{\"m\":\"\"}]},"
        "\"y\":\"a string of more than sixteen bytes\",\"padding\":1234567890}";
    for (size_t at = 0; at < sizeof sound - 1; at++) {
        for (const char *byte = "{}[]\",:\\ 0t\x01\xff"; *byte; byte++) {
            struct arena arena = {0};
            struct error error;
            char *text = arena_strdup(&arena, sound);
            text[at] = *byte;
            assert_int_equal(!json_parse(&arena, span_of(text), nothing, &error),
                             !json_parse(&arena, span_of(text), NULL, &error));
            arena_free(&arena);
        }
        struct error error;
        char *cut = memcpy(arena_alloc(*state, at + 1, 1), sound, at + 1);
        assert_int_equal(!json_parse(*state, (struct span){cut, at + 1}, nothing, &error),
                         at + 2 < sizeof sound);
    }
}

/* Strings are searched 64 bytes at a time, so each kind is tried across each edge. */
static void skips_a_string_wherever_it_lies(void **state)
{
    static const struct {
        const char *ending;
        bool is_sound;
    } strings[] = {{"", true},        {"\\\"", true}, {"\\\\", true}, {"\\\\\\\"", true}, {"\u00e9", true},
                   {"\\u00e9", true}, {"\\", false},  {"\"", false},  {"\t", false},      {"\xff", false}};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        for (int before = 1; before < 140; before++)
            for (int after = 1; after < 140; after += 23) {
                const char *value =
                    arena_printf(*state, "[\"a\",\"%0*d%s\",\"b\"]", before, 0, strings[i].ending);
                struct span text =
                    span_of(arena_printf(*state, "{\"a\":%s,\"b\":\"%0*d\"}", value, after, 0));
                struct span found;
                struct error error;
                assert_int_equal(json_find(text, "a", &found, &error), strings[i].is_sound);
                assert_true(!strings[i].is_sound || span_is(found, value));
            }
}

/* The members of an object as key=text, or the error. */
static const char *read_texts(struct arena *arena, const char *text)
{
    struct error error;
    struct json_reader reader = json_read_open(span_of(text), &error);
    struct buf *out = buf_new(arena, 1000);
    struct span key;
    for (bool more = json_read_first_key(&reader, &key); more; more = json_read_next_key(&reader, &key)) {
        buf_printf(out, "%.*s=", SPAN_ARGS(key));
        buf_printf(out, "%s;", json_read_copy(&reader, arena));
    }
    return json_read_close(&reader) ? buf_text(out) : arena_strdup(arena, error.text);
}

static void a_reader_passes_over_values_of_another_type(void **state)
{
    assert_string_equal(
        read_texts(
            *state,
            "{\"a\":\"1\",\"b\":[\"2\"], \"\\u0063\" : \"\\u0033\",\"d\":\"4\\u0000\",\"e\\u0000\":\"5\"}"),
        "a=1;b=;c=3;d=;");
    assert_string_equal(read_texts(*state, "[{\"a\":\"1\"}]"), "");
    assert_string_equal(read_texts(*state, "{ }"), "");
}

static void a_reader_tells_of_its_first_fault(void **state)
{
    assert_string_equal(read_texts(*state, "{\"a\":[1,x],\"b\" 2}"),
                        "not valid JSON: expected a value, at byte 8");
    assert_string_equal(read_texts(*state, "{\"a\":\"1\",}"),
                        "not valid JSON: expected a key in quotes, at byte 9");
    assert_contains(read_texts(*state, repeated(*state, "{\"a\":\"", "x", JSON_MAX_KEPT, "\",")),
                    "limit of 6 MiB");
}

static void limits_what_it_keeps_but_not_what_it_skips(void **state)
{
    const char *text = repeated(*state, "{\"b\":[", "{},", 1000000, "{}]}");
    assert_contains(kept(*state, text, only_b), "limit of 6 MiB");
    assert_string_equal(kept(*state, text, nothing), "{}");
    assert_int_equal(json_parse_cost(span_of(text)), JSON_MAX_KEPT + strlen(text));
    assert_in_range(json_parse_cost(span_of(repeated(*state, "[", "{},", 100, "{}]"))), 100 * 832,
                    200 * 1024);
}

static void finds_members_and_elements_as_text(void **state)
{
    (void)state;
    struct span items, item;
    struct error error;
    assert_true(json_find(span_of("{\"x\":{\"items\":0},\"it\\u0065ms\" : [ {\"a\":\"],\"} , 2 ] }"), "items",
                          &items, &error));
    assert_true(json_next_element(&items, &item) && span_is(item, "{\"a\":\"],\"}"));
    assert_true(json_next_element(&items, &item) && span_is(item, "2"));
    assert_false(json_next_element(&items, &item));
    assert_true(json_find(span_of("{}"), "items", &items, &error) && items.length == 0);
    assert_false(json_next_element(&(struct span){"[]", 2}, &item));
    assert_false(json_find(span_of("{\"items\":[],"), "items", &items, &error));
    assert_false(json_find(span_of("[]"), "items", &items, &error));
}

static void base64_goes_both_ways(void **state)
{
    static const char *const pairs[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xff\xfe\xfd!", "//79IQ=="}};
    static const char *const bad[] = {"Zg", "Z===", "Zg=a", "Z g=", "Zm9v="};
    struct span bytes;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_string_equal(base64_encode(*state, span_of(pairs[i][0])), pairs[i][1]);
        assert_true(base64_decode(*state, span_of(pairs[i][1]), &bytes) && span_is(bytes, pairs[i][0]));
    }
    assert_true(base64_decode(*state, span_of("Zm\r\n9v\n"), &bytes) && span_is(bytes, "foo"));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(base64_decode(*state, span_of(bad[i]), &bytes));
}

static void base64_takes_any_length(void **state)
{
    char bytes[256];
    for (size_t length = 0; length <= sizeof bytes; length++) {
        for (size_t i = 0; i < length; i++)
            bytes[i] = (char)(i * 37 + length);
        struct span decoded, text = span_of(base64_encode(*state, (struct span){bytes, length}));
        assert_int_equal(text.length, base64_length(length));
        assert_true(base64_decode(*state, text, &decoded));
        assert_int_equal(decoded.length, length);
        assert_memory_equal(decoded.at, bytes, length);
    }
    struct buf *out = buf_new(*state, 13);
    buf_puts(out, "=");
    base64_put(out, span_of("foobarfoo"));
    assert_false(out->overflowed);
    base64_put(out, span_of("f"));
    assert_true(out->overflowed);
    assert_string_equal(buf_text(out), "=Zm9vYmFyZm9v");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(keeps_only_what_the_shape_names),
        ARENA_TEST(a_key_can_be_a_prefix),
        ARENA_TEST(refuses_what_is_not_json_whether_kept_or_skipped),
        ARENA_TEST(escaped_and_duplicate_keys_cannot_smuggle_a_value),
        ARENA_TEST(decodes_strings_and_numbers),
        ARENA_TEST(limits_nesting),
        ARENA_TEST(limits_the_nesting_of_what_it_skips_far_from_the_end),
        ARENA_TEST(skipping_accepts_just_what_keeping_does),
        ARENA_TEST(skips_a_string_wherever_it_lies),
        ARENA_TEST(a_reader_passes_over_values_of_another_type),
        ARENA_TEST(a_reader_tells_of_its_first_fault),
        ARENA_TEST(limits_what_it_keeps_but_not_what_it_skips),
        ARENA_TEST(finds_members_and_elements_as_text),
        ARENA_TEST(base64_goes_both_ways),
        ARENA_TEST(base64_takes_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
