/* Runs every file under tests/cases; its README describes them. */
#include <glob.h>
#include <json-c/linkhash.h>
#include <string.h>

#include "base/base64.h"
#include "base/memory.h"
#include "base/yaml.h"
#include "policy/admission/decide.h"
#include "policy/admission/validate/checks.h"
#include "tests/unit/support/json_patch.h"
#include "tests/unit/support/unit.h"

static const struct installation installation = {"default", "shardwarden", "shardwarden",
                                                 "example.com/shardwarden:1"};

struct trial {
    struct arena arena;
    const char *path;
    json_object *spec, *review;
    struct facts facts;
};

static json_object *parse(struct arena *arena, struct span text, const struct json_shape *shape)
{
    struct error error;
    json_object *value = json_parse(arena, text, shape, &error);
    if (!value)
        fail_msg("%s", error.text);
    return value;
}

static json_object *captured(struct arena *arena, const char *name)
{
    return parse(arena, span_of(unit_read(arena, arena_printf(arena, "tests/cases/captured/%s.json", name))),
                 NULL);
}

static void change(struct trial *trial, json_object *parent, const char *key, const char *patch)
{
    json_object *changed =
        json_merged(&trial->arena, json_member(parent, key), json_member(trial->spec, patch));
    if (json_member(parent, key))
        json_object_object_add(parent, key, json_object_get(changed));
}

static bool lists(json_object *array, const char *text)
{
    for (size_t i = 0; i < json_count(array); i++)
        if (text_equal(json_object_get_string(json_item(array, i)), text))
            return true;
    return false;
}

static const struct record *build_record(struct arena *arena, json_object *spec)
{
    struct record *record = ARENA_NEW(arena, struct record, 1);
    json_object *shards = json_member(spec, "shards");
    record->formed = !json_member(spec, "formed") || json_is_true(spec, "formed");
    record->layout = json_member(spec, "layout") ? json_text(spec, "layout") : "grouped";
    record->mode = json_text(spec, "mode");
    record->replicas_per_shard = (int)json_int(spec, "replicasPerShard", 1);
    record->replicas_were_lowered = json_is_true(spec, "replicasWereLowered");
    for (size_t shard = 0; shard < json_count(shards); shard++) {
        bool empty = !record->formed || lists(json_member(spec, "empty"), arena_printf(arena, "%zu", shard));
        for (size_t node = 0; node < json_count(json_item(shards, shard)); node++) {
            const char *name = json_text(json_item(json_item(shards, shard), node), "");
            *ARENA_PUSH(arena, record->members, record->member_count) =
                (struct record_member){.name = name,
                                       .shard = (int)shard,
                                       .node_index = (int)node,
                                       .holds_slots = node == 0 && !empty,
                                       .node_rule_preferred = lists(json_member(spec, "preferred"), name)};
        }
    }
    record->repair.member = json_text(spec, "repair.member");
    record->repair.target_count =
        strings_decode(arena, json_at(spec, "repair.targets"), &record->repair.targets);
    return record;
}

/* Pruned as the cache prunes it. */
static const struct workload *store_workload(struct arena *arena, json_object *object,
                                             struct cluster_objects *cluster)
{
    enum workload_kind kind =
        text_equal(json_text(object, "kind"), "Deployment") ? WORKLOAD_DEPLOYMENT : WORKLOAD_STATEFULSET;
    json_object *pruned = parse(arena, span_of(json_object_to_json_string(object)), workload_shape);
    return *ARENA_PUSH(arena, cluster->workloads, cluster->workload_count) =
               workload_decode(arena, kind, pruned);
}

static json_object *stored(struct trial *trial, const char *review, const char *key)
{
    json_object *patch = json_member(trial->spec, key);
    return patch
               ? json_merged(&trial->arena, json_at(captured(&trial->arena, review), "request.object"), patch)
               : NULL;
}

static void gather_facts(struct trial *trial)
{
    struct arena *arena = &trial->arena;
    struct cluster_objects *cluster = ARENA_NEW(arena, struct cluster_objects, 1);
    json_object *workload = stored(trial, "statefulset-create", "workload"),
                *pod = stored(trial, "pod-placed", "pod");
    json_object *model = workload ? workload : json_at(trial->review, "request.object");
    json_object *others = json_member(trial->spec, "others"),
                *labels = json_member(trial->spec, "nodeLabels");
    struct host *host = ARENA_NEW(arena, struct host, 1);

    for (size_t i = 0; i < json_count(others); i++)
        store_workload(arena, json_merged(arena, model, json_item(others, i)), cluster);
    if (json_member(trial->spec, "record"))
        cluster->record = build_record(arena, json_member(trial->spec, "record"));
    host->presence = labels ? HOST_PRESENT : HOST_UNKNOWN;
    pairs_decode(arena, labels, &host->labels);
    trial->facts = (struct facts){cluster,
                                  cluster->record,
                                  workload ? store_workload(arena, workload, cluster) : NULL,
                                  pod ? pod_decode(arena, pod) : NULL,
                                  host,
                                  NULL};
    if (workload)
        trial->facts.traits = traits_decode(
            arena, parse(arena, span_of(json_object_to_json_string(workload)), review_validated_shape));
}

/* The response as the API server would read it, or NULL with an error. */
static json_object *ask(struct trial *trial, bool mutating, struct error *error)
{
    struct arena *arena = &trial->arena;
    struct review review;
    struct buf *out = buf_new(arena, 1 << 20);
    if (!review_parse(arena, span_of(json_object_to_json_string(trial->review)), mutating, &review, error))
        return NULL;
    struct verdict verdict = decide_review(arena, &installation, &review, &trial->facts);
    review_answer(arena, out, &review, &verdict);
    json_object *answer = parse(arena, buf_span(out), NULL);
    assert_string_equal(json_text(answer, "kind"), "AdmissionReview");
    assert_string_equal(json_text(answer, "response.uid"), json_text(trial->review, "request.uid"));
    return json_member(answer, "response");
}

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

static void assert_messages(struct arena *arena, json_object *response, json_object *expect)
{
    const char *denial = json_copy(arena, response, "status.message"), *warnings = "";
    for (size_t i = 0; i < json_count(json_member(response, "warnings")); i++)
        warnings =
            arena_join(arena, warnings, "\n", json_text(json_item(json_member(response, "warnings"), i), ""));
    assert_ids(arena, denial, json_member(expect, "refusals"));
    assert_ids(arena, warnings, json_member(expect, "warnings"));
    assert_int_equal(json_is_true(response, "allowed"), json_is_true(expect, "allowed"));
    for (size_t i = 0; i < json_count(json_member(expect, "says")); i++)
        assert_contains(arena_join(arena, denial, "\n", warnings),
                        json_text(json_item(json_member(expect, "says"), i), ""));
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

static void assert_patched(struct trial *trial, json_object *response, json_object *expect)
{
    struct arena *arena = &trial->arena;
    json_object *object = json_at(trial->review, "request.object"),
                *position = json_member(expect, "position");
    struct span text = span_of("[]");
    struct error error;
    if (json_member(response, "patch")) {
        assert_string_equal(json_text(response, "patchType"), "JSONPatch");
        assert_true(base64_decode(arena, span_of(json_text(response, "patch")), &text));
        assert_true(json_patch_add_only(object, parse(arena, text, NULL)));
        assert_null(json_member(ask(trial, true, &error), "patch"));
        assert_true(json_is_true(ask(trial, false, &error), "allowed"));
    }
    if (json_member(expect, "patch") &&
        !json_object_equal(parse(arena, text, NULL), json_member(expect, "patch")))
        fail_msg("the patch is %s", text.at);
    if (json_member(expect, "gets") && !has_fields(object, json_member(expect, "gets")))
        fail_msg("the patch is %s", text.at);
    if (position) {
        const struct pod *pod = pod_decode(arena, object);
        assert_int_equal(pod->shard, json_int(json_item(position, 0), "", NO_INDEX));
        assert_int_equal(pod->node_index, json_int(json_item(position, 1), "", NO_INDEX));
    }
}

static void run_case(void **state)
{
    struct trial *trial = *state;
    struct arena *arena = &trial->arena;
    struct error error;
    trial->spec = json_item(yaml_read(arena, span_of(unit_read(arena, trial->path)), &error), 0);
    assert_non_null(trial->spec);
    const char *name = json_text(trial->spec, "review");
    json_object *expect = json_member(trial->spec, "expect");

    trial->review = captured(arena, name);
    json_object *request = json_member(trial->review, "request");
    change(trial, request, "object", "both");
    change(trial, request, "oldObject", "both");
    gather_facts(trial);
    change(trial, request, "object", "object");
    change(trial, request, "oldObject", "old");
    change(trial, trial->review, "request", "request");

    json_object *response =
        ask(trial, text_ends_with(name, "pod-create") || text_equal(name, "binding"), &error);
    if (json_member(expect, "invalid")) {
        assert_null(response);
        assert_contains(error.text, json_text(expect, "invalid"));
    } else {
        assert_non_null(response);
        assert_messages(arena, response, expect);
        if (strstr(trial->path, "/replication-"))
            assert_no_cluster_words(response);
        assert_patched(trial, response, expect);
    }
    arena_free(arena);
}

int main(void)
{
    struct arena arena = {0};
    glob_t files;
    if (glob(SOURCE_DIR "/tests/cases/*/*.yaml", 0, NULL, &files) != 0)
        return 1;
    struct CMUnitTest *tests = ARENA_NEW(&arena, struct CMUnitTest, files.gl_pathc);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct trial *trial = ARENA_NEW(&arena, struct trial, 1);
        trial->path = files.gl_pathv[i] + strlen(SOURCE_DIR "/");
        tests[i] = (struct CMUnitTest){.name = trial->path, .test_func = run_case, .initial_state = trial};
    }
    int failed = _cmocka_run_group_tests("cases", tests, files.gl_pathc, NULL, NULL);
    globfree(&files);
    arena_free(&arena);
    return failed != 0;
}
