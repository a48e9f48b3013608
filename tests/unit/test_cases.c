/* Compares the answer to every file under tests/cases with what it expects. */
#include <json-c/linkhash.h>
#include <string.h>

#include "base/memory.h"
#include "policy/admission/validate/checks.h"
#include "policy/model/pod.h"
#include "tests/unit/support/cases.h"

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

static void assert_ids(struct arena *arena, const char *text, json_object *ids)
{
    const char *expected = "";
    for (size_t i = 0; i < json_count(ids); i++)
        expected = arena_printf(arena, "%s [%s]", expected, json_text(json_item(ids, i), ""));
    size_t known = 0;
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        const char *tag = arena_printf(arena, " [%s]", check_table[i].id);
        known += occurrences(expected, tag);
        if (occurrences(text, tag) != occurrences(expected, tag))
            fail_msg("expected%s, but got: %s", *expected ? expected : " no finding", text);
    }
    assert_int_equal(known, json_count(ids));
}

static void assert_findings(struct arena *arena, const char *denial, const char *warnings,
                            json_object *expect)
{
    assert_ids(arena, denial, json_member(expect, "refusals"));
    assert_ids(arena, warnings, json_member(expect, "warnings"));
    for (size_t i = 0; i < json_count(json_member(expect, "says")); i++)
        assert_contains(arena_join(arena, denial, "\n", warnings),
                        json_text(json_item(json_member(expect, "says"), i), ""));
}

static void assert_messages(struct arena *arena, json_object *response, json_object *expect)
{
    const char *warnings = "";
    for (size_t i = 0; i < json_count(json_member(response, "warnings")); i++)
        warnings =
            arena_join(arena, warnings, "\n", json_text(json_item(json_member(response, "warnings"), i), ""));
    assert_findings(arena, json_copy(arena, response, "status.message"), warnings, expect);
    assert_int_equal(json_is_true(response, "allowed"), json_is_true(expect, "allowed"));
}

static void assert_no_cluster_words(json_object *response)
{
    static const char *const words[] = {" shard ", " shards", " shard-", " shard'",
                                        " shard;", "slot",    "majorit"};
    const char *text = json_object_to_json_string(response);
    for (size_t i = 0; i < COUNT_OF(words) && !json_member(response, "patch"); i++)
        if (strstr(text, words[i]))
            fail_msg("\"%s\" is a word of cluster mode: %s", words[i], text);
}

static bool has_fields(json_object *value, json_object *fields)
{
    struct json_object_iter member;
    if (json_object_is_type(fields, json_type_object)) {
        json_object_object_foreachC(
            fields, member) if (!has_fields(json_member(value, member.key), member.val)) return false;
        return value != NULL;
    }
    for (size_t i = 0; i < json_count(fields); i++)
        if (!has_fields(json_item(value, i), json_item(fields, i)))
            return false;
    return json_count(fields) ? json_count(value) == json_count(fields) : json_object_equal(value, fields);
}

static void assert_patched(const struct case_file *file, json_object *response, json_object *expect)
{
    json_object *object = json_at(file->review, "request.object"),
                *position = json_member(expect, "position");
    json_object *patch = case_patch(file, response);
    struct error error;
    if (json_count(patch)) {
        assert_null(json_member(case_ask(file, true, &error), "patch"));
        assert_true(json_is_true(case_ask(file, false, &error), "allowed"));
    }
    if ((json_member(expect, "patch") && !json_object_equal(patch, json_member(expect, "patch"))) ||
        (json_member(expect, "gets") && !has_fields(object, json_member(expect, "gets"))))
        fail_msg("the patch is %s", json_object_to_json_string(patch));
    if (position) {
        const struct pod *pod = pod_decode(file->arena, object);
        assert_int_equal(pod->shard, json_int(json_item(position, 0), "", NO_INDEX));
        assert_int_equal(pod->node_index, json_int(json_item(position, 1), "", NO_INDEX));
    }
}

static void assert_report(const struct case_file *file, json_object *expect)
{
    struct arena *arena = file->arena;
    json_object *report = case_check(file), *findings = json_member(report, "findings");
    const char *denial = "", *warnings = "";
    for (size_t i = 0; i < json_count(findings); i++) {
        json_object *finding = json_item(findings, i);
        const char **lines = text_equal(json_text(finding, "severity"), "refused") ? &denial : &warnings;
        *lines =
            arena_printf(arena, "%s\n%s: %s; %s [%s]", *lines, json_text(finding, "field"),
                         json_text(finding, "cause"), json_text(finding, "fix"), json_text(finding, "id"));
    }
    assert_findings(arena, denial, warnings, expect);
    assert_int_equal(json_is_true(report, "accepted"), json_is_true(expect, "allowed"));
    if (json_member(expect, "reports") && !has_fields(report, json_member(expect, "reports")))
        fail_msg("the report is %s", json_object_to_json_string(report));
}

static void assert_response(const struct case_file *file, const char *path, json_object *expect)
{
    struct error error;
    json_object *response = case_ask(file, file->mutating, &error);
    if (json_member(expect, "invalid")) {
        assert_null(response);
        assert_contains(error.text, json_text(expect, "invalid"));
        return;
    }
    assert_non_null(response);
    assert_messages(file->arena, response, expect);
    if (strstr(path, "/replication-"))
        assert_no_cluster_words(response);
    assert_patched(file, response, expect);
}

static void run_case(void **path)
{
    struct arena arena = {0};
    struct case_file file = case_load(&arena, *path);
    if (file.manifests)
        assert_report(&file, json_member(file.spec, "expect"));
    else
        assert_response(&file, *path, json_member(file.spec, "expect"));
    arena_free(&arena);
}

int main(void)
{
    return cases_run("cases", run_case) != 0;
}
