/* What tests/cases cannot show: the reviews that start a hold, and those too large for a file. */
#include <string.h>

#include "base/memory.h"
#include "policy/admission/decide.h"
#include "tests/unit/support/unit.h"

static const char *captured(struct arena *arena, const char *name)
{
    return unit_read(arena, arena_printf(arena, "tests/cases/captured/%s.json", name));
}

/* The captured review, with `count` numbered copies of before<n>after put in behind `marker`. */
static struct span padded(struct arena *arena, const char *name, const char *marker, const char *before,
                          const char *after, int count)
{
    const char *text = captured(arena, name), *rest = strstr(text, marker);
    struct buf *out = buf_new(arena, 8 << 20);
    assert_non_null(rest);
    rest += strlen(marker);
    buf_add(out, text, (size_t)(rest - text));
    for (int i = 0; i < count; i++)
        buf_printf(out, "%s%d%s", before, i, after);
    buf_puts(out, rest);
    return buf_span(out);
}

static void a_dry_run_eviction_is_known_by_its_options(void **state)
{
    struct review review;
    struct error error;
    const char *text = captured(*state, "eviction-dry-run");
    assert_contains(text, "\"dryRun\":false");
    assert_true(review_parse(*state, span_of(text), false, &review, &error));
    assert_int_equal(review.kind, REVIEW_EVICTION);
    assert_string_equal(review.name, "cache-3");
    assert_true(review.dry_run);
}

/* So that its answer is not put off for a homecoming. */
static void a_dry_run_of_a_new_pod_is_known(void **state)
{
    static const char real[] = "\"dryRun\":false";
    struct review review;
    struct error error;
    const char *text = captured(*state, "pod-create"), *at = strstr(text, real);
    assert_non_null(at);
    assert_true(review_parse(*state, span_of(text), true, &review, &error));
    assert_false(review.dry_run);
    text = arena_printf(*state, "%.*s\"dryRun\":true%s", (int)(at - text), text, at + strlen(real));
    assert_true(review_parse(*state, span_of(text), true, &review, &error));
    assert_true(review.dry_run);
}

static void a_deletion_concerns_only_the_owner(void **state)
{
    struct review review;
    struct error error;
    assert_true(review_parse(*state, span_of(captured(*state, "pod-delete")), false, &review, &error));
    assert_int_equal(review.kind, REVIEW_POD_DELETE);
    assert_false(review.dry_run);
    assert_true(decide_is_concerned(&(struct installation){.controller_id = "default"}, &review));
    assert_false(decide_is_concerned(&(struct installation){.controller_id = "blue"}, &review));
}

static void too_many_labels_are_refused_with_the_limit(void **state)
{
    struct review review;
    struct error error;
    struct span body = padded(*state, "statefulset-create", "\"template\":{\"metadata\":{\"labels\":{", "\"k",
                              "\":\"\",", 1000);
    assert_false(review_parse(*state, body, false, &review, &error));
    assert_contains(error.text, "limit of 1000 labels");
}

static void an_answer_stays_small_whatever_is_wrong(void **state)
{
    struct review review;
    struct error error;
    struct span body =
        padded(*state, "pod-create", "\"annotations\":{", "\"shardwarden.io/k", "\":\"\",", 10000);
    assert_true(review_parse(*state, body, true, &review, &error));
    struct verdict verdict = decide_review(*state, &(struct installation){.controller_id = "default"},
                                           &review, &(struct facts){0});
    assert_contains(verdict.denial, "40 faults:");
}

static bool parse_new_pod(struct arena *arena, const char *members, struct review *review,
                          struct error *error)
{
    const char *body = arena_printf(
        arena,
        "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\",\"request\":{"
        "\"uid\":\"1\",\"resource\":{\"resource\":\"pods\"},\"operation\":\"CREATE\",\"object\":{%s}}}",
        members);
    return review_parse(arena, span_of(body), true, review, error);
}

static void of_a_new_pods_duplicate_keys_the_last_wins_whole(void **state)
{
    struct review review;
    struct error error;
    assert_true(parse_new_pod(
        *state,
        "\"metadata\":{\"name\":\"a\",\"ownerReferences\":[{\"kind\":\"Job\"}]},\"metadata\":{\"uid\":\"b\"},"
        "\"spec\":{\"initContainers\":[{}]},\"spec\":{\"containers\":[{},{},{}],\"containers\":["
        "{\"env\":[{\"name\":\"" ZONE_ENV "\",\"name\":\"other\"}]},"
        "{\"env\":7,\"env\":[{\"name\":\"other\",\"n\\u0061me\":\"" ZONE_ENV "\"},{}]}]}",
        &review, &error));
    assert_string_equal(review.pod->meta.name, "");
    assert_string_equal(review.pod->meta.owner_kind, "");
    assert_string_equal(review.pod->meta.uid, "b");
    const struct original_spec *spec = &review.original.spec;
    assert_int_equal(spec->init_containers.count, 0);
    assert_int_equal(spec->containers.count, 2);
    assert_false(spec->containers.items[0].has_zone_env);
    assert_true(spec->containers.items[1].has_zone_env);
    assert_int_equal(spec->containers.items[1].env_type, json_type_array);
}

static void only_the_lists_that_are_kept_count_towards_the_limit(void **state)
{
    struct review review;
    struct error error;
    const char *kept[] = {"\"containers\":[", "\"ownerReferences\":["};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        assert_false(review_parse(*state, padded(*state, "pod-create", kept[i], "{\"x\":", "},", 10000), true,
                                  &review, &error));
        assert_contains(error.text, "limit of 6 MiB");
    }
    assert_true(review_parse(*state,
                             padded(*state, "pod-create", "\"env\":[", "{\"name\":\"V", "\"},", 100000), true,
                             &review, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_dry_run_eviction_is_known_by_its_options),
        ARENA_TEST(a_dry_run_of_a_new_pod_is_known),
        ARENA_TEST(a_deletion_concerns_only_the_owner),
        ARENA_TEST(too_many_labels_are_refused_with_the_limit),
        ARENA_TEST(an_answer_stays_small_whatever_is_wrong),
        ARENA_TEST(of_a_new_pods_duplicate_keys_the_last_wins_whole),
        ARENA_TEST(only_the_lists_that_are_kept_count_towards_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
