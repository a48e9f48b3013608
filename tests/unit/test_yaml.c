#include <string.h>

#include "base/buf.h"
#include "base/memory.h"
#include "base/yaml.h"
#include "tests/unit/support/unit.h"

static json_object *read_text(struct arena *arena, const char *text)
{
    struct error error;
    json_object *documents = yaml_read(arena, span_of(text), &error);
    if (!documents)
        fail_msg("%s", error.text);
    return documents;
}

static void assert_reads(struct arena *arena, const char *text, const char *json)
{
    assert_string_equal(json_object_to_json_string_ext(read_text(arena, text), JSON_C_TO_STRING_PLAIN), json);
}

static void assert_refused(struct arena *arena, const char *text, const char *cause)
{
    struct error error;
    assert_null(yaml_read(arena, span_of(text), &error));
    assert_contains(error.text, cause);
}

/* What kubectl 1.34 makes of each. */
static void scalars_mean_what_they_mean_to_kubectl(void **state)
{
    assert_reads(*state, "[yes, y, Off, ~, tRue]", "[[true,true,false,null,\"tRue\"]]");
    assert_reads(*state, "[010, 08, 0o17, 0x1F, 0b11, 1_000, +1, -0]", "[[8,8,15,31,3,1000,1,0]]");
    assert_reads(*state, "[3.0, 1e3, 1.5, .5, 1.]", "[[3,1000,1.5,0.5,1]]");
    assert_reads(*state, "- 1:30\n- 2024-01-01\n- 1.2.3\n- 0x\n- _1\n- 1e\n- 30s\n- 12e45678\n- ._5",
                 "[[\"1:30\",\"2024-01-01\",\"1.2.3\",\"0x\",\"_1\",\"1e\",\"30s\",\"12e45678\",\"._5\"]]");
    assert_reads(*state, "['1', !!str 1, !!int '1', !foo 1]", "[[\"1\",\"1\",1,\"1\"]]");
    assert_reads(*state, "a: {1: a, yes: b, c: 1, c: 2}", "[{\"a\":{\"1\":\"a\",\"true\":\"b\",\"c\":2}}]");
}

static void merges_are_applied_in_order(void **state)
{
    json_object *root =
        json_item(read_text(*state, "b: &b {x: 1}\nc: &c {x: 5, w: 5}\nlate: {x: 2, <<: *b}\n"
                                    "early: {<<: *b, x: 2}\nlist: {<<: [*b, *c]}\nquoted: {'<<': 7}"),
                  0);
    assert_int_equal(json_int(root, "late.x", 0), 1);
    assert_int_equal(json_int(root, "early.x", 0), 2);
    assert_int_equal(json_int(root, "list.x", 0), 1);
    assert_int_equal(json_int(root, "list.w", 0), 5);
    assert_int_equal(json_int(root, "quoted.<<", 0), 7);
}

static void files_are_read_as_tools_write_them(void **state)
{
    static const char *const forms[] = {
        "---\n# only a comment\n---\na: 1\n...\n---\n---\nb: 2\n---\n",
        "\357\273\277a: 1\r\n---\r\nb: 2\r\n",
        "\xef\xbb\xbf---\na: 1\n\xef\xbb\xbf---\nb: 2",
        "{\n\t\"a\": 1\n}\n{\"b\":2}",
        "{\"a\":1}{\"b\":2}\n",
        "{\"a\": 1}\n---\n{b: 2} # it's YAML after all",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_reads(*state, forms[i], "[{\"a\":1},{\"b\":2}]");
    assert_reads(*state, "", "[]");
    assert_reads(*state, "{\"a\": \"\\ud83d\\ude00 } \\\\\"}", "[{\"a\":\"\xf0\x9f\x98\x80 } \\\\\"}]");

    struct error error;
    json_object *utf16 = yaml_read(*state,
                                   (struct span){"\xff\xfe"
                                                 "a\0:\0 \0"
                                                 "1\0",
                                                 10},
                                   &error);
    assert_int_equal(json_int(json_item(utf16, 0), "a", 0), 1);
}

static void fields_know_their_lines(void **state)
{
    json_object *documents =
        read_text(*state, "a: &shared\n  k8s.io/b: 1\n---\n# c\nc:\n  - x\n  - d:\n\n      e: 1\n");
    assert_int_equal(yaml_line(json_item(documents, 0), "a[k8s.io/b]"), 2);
    assert_int_equal(yaml_line(json_item(documents, 1), ""), 5);
    assert_int_equal(yaml_line(json_item(documents, 1), "c[1].d.e"), 9);
    assert_int_equal(yaml_line(json_item(documents, 1), "c[1].d.absent.deeper"), 7);
    assert_int_equal(yaml_line(json_item(read_text(*state, "{\n}\n\n{\n\"a\": 1}"), 1), "a"), 5);

    json_object *empty =
        json_item(read_text(*state, "a: &a\n  b: 1\n  c:\nd:\n  - x\n  - ~\ne:\n  <<: *a\n"), 0);
    assert_int_equal(yaml_line(empty, "a[c]"), 3);
    assert_int_equal(yaml_line(empty, "a.c.absent"), 3);
    assert_int_equal(yaml_line(empty, "a"), 1);
    assert_int_equal(yaml_line(empty, "d[1]"), 6);
    assert_int_equal(yaml_line(empty, "e.c"), 3);
}

static void faults_name_their_line_and_cause(void **state)
{
    assert_refused(*state, "a:\n\tb: 1", "line 2: a tab cannot indent YAML");
    assert_refused(*state, "# \xc3\xa9\xc3\xa9\na:\n\tb: 1", "line 3: a tab cannot indent YAML");
    assert_refused(*state, "a: 1\nb: \"open\n", "starts on line 2");
    assert_refused(*state, "a: 1\n# caf\xe9 au lait\n", "line 2: ");
    assert_refused(*state, "a: &a [*a]", "line 1: *a refers to no anchor");
    assert_refused(*state, "a: &a 1\n---\nb: *a", "line 3: *a refers to no anchor");
    assert_refused(*state, "a: {{ .Values.a }}", "if this is a template, render it first");
    assert_refused(*state, "a: 1\n---\nb:\xc2\xa0x\nc: 2", "line 3: a no-break space");
    assert_refused(*state, "```yaml\na: 1\n```", "line 1: this is a Markdown code fence");
    assert_refused(*state, "// note\n{\"a\": 1}", "line 1: // starts no comment");
    assert_refused(*state, "a:\n  {{- if .Values.b }}\n  b: 1", "line 2: this looks like a template");
    assert_refused(*state, "a: {<<: 1}", "<< takes a mapping");
    assert_refused(*state, "{\"a\": 1", "line ");
}

static const char *repeated(struct arena *arena, const char *text, size_t count)
{
    struct buf *out = buf_new(arena, 2 * YAML_MAX_BYTES);
    while (count--)
        buf_puts(out, text);
    return buf_text(out);
}

static void limits_are_named(void **state)
{
    struct arena *arena = *state;
    const char *laughs = "a0: &a0 [x]\n", *tower = "a0: &a0 []\n";
    for (int i = 1; i < 30; i++)
        laughs = arena_printf(arena, "%sa%d: &a%d [*a%d, *a%d]\n", laughs, i, i, i - 1, i - 1);
    for (int i = 1; i <= YAML_MAX_DEPTH; i++)
        tower = arena_printf(arena, "%sa%d: &a%d [*a%d]\n", tower, i, i, i - 1);
    const char *kilobyte = repeated(arena, "x", 1024), *megabyte = repeated(arena, kilobyte, 1024);

    read_text(arena, arena_printf(arena, "%s%s", repeated(arena, "[", YAML_MAX_DEPTH),
                                  repeated(arena, "]", YAML_MAX_DEPTH)));
    assert_refused(arena, repeated(arena, "[", 100000), "limit of 100 levels");
    assert_refused(arena, tower, "limit of 100 levels");
    assert_refused(arena, laughs, "limit of 500000 values");
    assert_refused(arena, arena_printf(arena, "- &a %s\n%s", megabyte, repeated(arena, "- *a\n", 16)),
                   "limit of 16 MiB");
    assert_refused(arena, repeated(arena, megabyte, 17), "limit of 16 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(scalars_mean_what_they_mean_to_kubectl), ARENA_TEST(merges_are_applied_in_order),
        ARENA_TEST(files_are_read_as_tools_write_them),     ARENA_TEST(fields_know_their_lines),
        ARENA_TEST(faults_name_their_line_and_cause),       ARENA_TEST(limits_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
