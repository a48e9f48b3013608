/* What `shardwarden promote` and `shardwarden history` make of a record. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"
#include "policy/commands/promotion.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"
#include "server/cli/history_render.h"

static struct record *record_of(struct scene *scene)
{
    plan_for(scene, 1);
    struct record *record = record_update(scene->arena, scene->plan);
    record->status = status_describe(scene->arena, scene->plan);
    return record;
}

static const char *refusal_of(struct scene *scene, const struct record *record)
{
    struct promotion plan;
    struct error refusal;
    return promotion_decide(scene->arena, record, scene->replica.pod, &plan, &refusal)
               ? ""
               : arena_strdup(scene->arena, refusal.text);
}

static void a_replica_is_promoted_only_beside_its_primary(void **state)
{
    static const char *const words[] = {"it is leaving",    "it is silent",    "its primary is not up",
                                        "has no link to",   "manage: observe", "older than this command",
                                        "has yet to see it"};
    for (size_t fault = 0; fault < COUNT_OF(words); fault++) {
        struct scene *scene = new_scene(*state);
        assert_string_equal(refusal_of(scene, record_of(scene)), "");
        scene->replica.pod->meta.deleting = fault == 0;
        scene->replica.report->link_up = fault != 3;
        if (fault == 1 || fault == 2)
            silence(fault == 1 ? scene->replica : scene->primary);
        struct record *record = record_of(scene);
        record->manage = fault == 4 ? "observe" : "heal";
        record->tenure_count *= fault != 5;
        if (fault == 6)
            scene->replica.pod->ip = "another";
        assert_contains(refusal_of(scene, record), words[fault]);
    }
}

static void only_a_later_answer_ends_the_command(void **state)
{
    struct scene *scene = new_scene(*state);
    struct record *record = record_of(scene);
    const struct pod *pod = scene->replica.pod;
    struct promotion plan;
    assert_true(promotion_decide(*state, record, pod, &plan, &(struct error){0}));
    assert_contains(plan.caution, "no majority");
    record->tenures->asked_ms = 999;
    assert_int_equal(promotion_follow(*state, record, pod, &plan, 1000).step, PROMOTION_ASKED);
    record->tenures->asked_ms = 1001;
    assert_int_equal(promotion_follow(*state, record, pod, &plan, 1000).step, PROMOTION_FAILED);
    record->tenures->member = pod->member;
    assert_int_equal(promotion_follow(*state, record, pod, &plan, 1000).step, PROMOTION_SETTLING);
    ((struct status_member *)record_find_row(record, plan.primary))->link = "syncing";
    assert_int_equal(promotion_follow(*state, record, pod, &plan, 1000).step, PROMOTION_DONE);
}

static void the_history_merges_clusters_by_time_and_obeys_no_escape(void **state)
{
    struct record_change of_a[] = {{1000, "phase", NO_INDEX, "", "Down", "", "one"},
                                   {3000, "primary", 0, "a-0", "a-1", "election", "three\033[2J"}};
    struct record_change of_b[] = {{2000, "shape", NO_INDEX, "", "", "workload", "two"}};
    struct record a = {"x", "a", .changes = of_a, .change_count = 2},
                  b = {"x", "b", .changes = of_b, .change_count = 1};
    struct view views[] = {{.record = &a}, {.record = &b}};
    struct page page = page_open(*state, false, 200);
    history_render(&page, views, 2);
    assert_string_equal(buf_text(page.out),
                        "TIME                  CLUSTER  CHANGE   CAUSE     WHAT HAPPENED\n"
                        "1970-01-01T00:00:01Z  x/a      phase    -         one\n"
                        "1970-01-01T00:00:02Z  x/b      shape    workload  two\n"
                        "1970-01-01T00:00:03Z  x/a      primary  election  three\\x1b[2J\n");
    page = page_open(*state, false, 60);
    history_render(&page, &views[1], 1);
    assert_contains(buf_text(page.out), "02Z  shape   workload\n  two\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_replica_is_promoted_only_beside_its_primary),
                                       ARENA_TEST(only_a_later_answer_ends_the_command),
                                       ARENA_TEST(the_history_merges_clusters_by_time_and_obeys_no_escape)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
