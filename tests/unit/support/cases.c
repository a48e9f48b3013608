#include "tests/unit/support/cases.h"

#include <glob.h>
#include <string.h>

#include "base/base64.h"
#include "base/yaml.h"
#include "policy/admission/decide.h"
#include "server/cli/check_report.h"
#include "tests/unit/support/json_patch.h"

static const struct installation installation = {"default", "shardwarden", "shardwarden",
                                                 "example.com/shardwarden:1"};

static json_object *parse(struct arena *arena, struct span text, const struct json_shape *shape)
{
    struct error error;
    json_object *value = json_parse(arena, text, shape, &error);
    if (!value)
        fail_msg("%s", error.text);
    return value;
}

static json_object *pruned(struct arena *arena, json_object *object, const struct json_shape *shape)
{
    return parse(arena, span_of(json_object_to_json_string(object)), shape);
}

static json_object *captured(struct arena *arena, const char *name)
{
    return parse(arena, span_of(unit_read(arena, arena_printf(arena, "tests/cases/captured/%s.json", name))),
                 NULL);
}

static void change(const struct case_file *file, json_object *parent, const char *key, const char *patch)
{
    json_object *changed = json_merged(file->arena, json_member(parent, key), json_member(file->spec, patch));
    if (json_member(parent, key))
        json_object_object_add(parent, key, json_object_get(changed));
}

static json_object *stored(const struct case_file *file, const char *review, const char *key)
{
    json_object *patch = json_member(file->spec, key);
    return patch ? json_merged(file->arena, json_at(captured(file->arena, review), "request.object"), patch)
                 : NULL;
}

struct case_file case_load(struct arena *arena, const char *path)
{
    struct error error;
    json_object *documents = yaml_read(arena, span_of(unit_read(arena, path)), &error);
    if (!documents)
        fail_msg("%s", error.text);
    struct case_file file = {.arena = arena, .spec = json_item(documents, 0)};
    const char *name = json_text(file.spec, "review");
    if (!name) {
        file.manifests = json_merged(arena, documents, NULL);
        return file;
    }
    file.review = captured(arena, name);
    file.mutating = text_ends_with(name, "pod-create") || text_equal(name, "binding");
    json_object *request = json_member(file.review, "request"), *others = json_member(file.spec, "others");
    change(&file, request, "object", "both");
    change(&file, request, "oldObject", "both");
    file.workload = stored(&file, "statefulset-create", "workload");
    file.record = json_member(file.spec, "record");
    file.others = json_adopt(arena, json_object_new_array());
    json_object *model = file.workload ? file.workload : json_member(request, "object");
    for (size_t i = 0; i < json_count(others); i++)
        json_object_array_add(file.others, json_object_get(json_merged(arena, model, json_item(others, i))));
    change(&file, request, "object", "object");
    change(&file, request, "oldObject", "old");
    change(&file, file.review, "request", "request");
    return file;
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
    return *ARENA_PUSH(arena, cluster->workloads, cluster->workload_count) =
               workload_decode(arena, kind, pruned(arena, object, workload_shape));
}

static struct facts gather_facts(const struct case_file *file)
{
    struct arena *arena = file->arena;
    struct cluster_objects *cluster = ARENA_NEW(arena, struct cluster_objects, 1);
    struct host *host = ARENA_NEW(arena, struct host, 1);
    json_object *pod = stored(file, "pod-placed", "pod"), *labels = json_member(file->spec, "nodeLabels");

    for (size_t i = 0; i < json_count(file->others); i++)
        store_workload(arena, json_item(file->others, i), cluster);
    cluster->record = file->record ? build_record(arena, file->record) : NULL;
    host->presence = labels ? HOST_PRESENT : HOST_UNKNOWN;
    pairs_decode(arena, labels, &host->labels);
    struct facts facts = {.cluster = cluster,
                          .old_record = cluster->record,
                          .pod = pod ? pod_decode(arena, pod) : NULL,
                          .host = host};
    if (file->workload) {
        facts.workload = store_workload(arena, file->workload, cluster);
        facts.traits = traits_decode(arena, pruned(arena, file->workload, review_validated_shape));
    }
    return facts;
}

json_object *case_ask(const struct case_file *file, bool mutating, struct error *error)
{
    struct arena *arena = file->arena;
    struct review review;
    struct buf *out = buf_new(arena, 1 << 20);
    if (!review_parse(arena, span_of(json_object_to_json_string(file->review)), mutating, &review, error))
        return NULL;
    struct facts facts = gather_facts(file);
    struct verdict verdict = decide_review(arena, &installation, &review, &facts);
    review_answer(out, &review, &verdict);
    json_object *answer = parse(arena, buf_span(out), NULL);
    assert_string_equal(json_text(answer, "kind"), "AdmissionReview");
    assert_string_equal(json_text(answer, "response.uid"), json_text(file->review, "request.uid"));
    return json_member(answer, "response");
}

json_object *case_patch(const struct case_file *file, json_object *response)
{
    struct span text = span_of("[]");
    if (!json_member(response, "patch"))
        return parse(file->arena, text, NULL);
    assert_string_equal(json_text(response, "patchType"), "JSONPatch");
    assert_true(base64_decode(file->arena, span_of(json_text(response, "patch")), &text));
    json_object *patch = parse(file->arena, text, NULL);
    assert_true(json_patch_add_only(json_at(file->review, "request.object"), patch));
    return patch;
}

json_object *case_check(const struct case_file *file)
{
    struct offline_check offline = {.arena = file->arena, .namespace = "default"};
    struct buf *out = buf_new(file->arena, 1 << 20);
    struct error error;
    if (!offline_check_documents(&offline, "case.yaml", file->manifests, &error))
        fail_msg("%s", error.text);
    check_report_json(out, &offline);
    return parse(file->arena, buf_span(out), NULL);
}

int cases_run(const char *group, void (*test)(void **path))
{
    struct arena arena = {0};
    glob_t files;
    if (glob(SOURCE_DIR "/tests/cases/*/*.yaml", 0, NULL, &files) != 0)
        return 1;
    struct CMUnitTest *tests = ARENA_NEW(&arena, struct CMUnitTest, files.gl_pathc);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *path = files.gl_pathv[i] + strlen(SOURCE_DIR "/");
        tests[i] = (struct CMUnitTest){.name = path, .test_func = test, .initial_state = path};
    }
    int failed = _cmocka_run_group_tests(group, tests, files.gl_pathc, NULL, NULL);
    globfree(&files);
    arena_free(&arena);
    return failed;
}
