#include "tests/unit/support/unit.h"

#include "base/memory.h"
#include "policy/admission/hold.h"
#include "policy/model/keys.h"

enum {
    NOW_MS = 1000000
};

/* The running pod cache-5 of a StatefulSet of 6, which its controller wants to delete. */
struct scene {
    struct container container;
    struct pod pod;
    struct workload workload;
    struct record_leaving grant;
    struct record record;
    struct cluster_objects objects;
    struct hold_case request;
    enum leave_kind kind;
};

static struct scene *new_scene(struct arena *arena)
{
    struct scene *scene = ARENA_NEW(arena, struct scene, 1);
    scene->container.running = true;
    scene->pod = (struct pod){.meta = {.name = "cache-5", .uid = "u5"},
                              .member = "cache-5",
                              .spec = {.containers = &scene->container, .container_count = 1}};
    scene->workload =
        (struct workload){.meta.name = "cache",
                          .replicas = 6,
                          .settings = {.cluster = "cache", .replicas_per_shard = 1, .controller = "default"}};
    scene->grant =
        (struct record_leaving){2, "cache-5", "u5", LEAVE_ROLLOUT, NOW_MS + GRANT_LIFETIME_MS, false};
    scene->record.leaving = &scene->grant;
    scene->objects.record = &scene->record;
    scene->request =
        (struct hold_case){&scene->pod, &scene->workload, &scene->objects, "default", false, false, NOW_MS};
    return scene;
}

static const char *denial(struct arena *arena, struct scene *scene)
{
    return hold_decide(arena, &scene->request, &scene->kind).denial;
}

static void a_hold_says_what_it_waits_for_and_the_way_out(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->record.status.members = &(struct status_member){.pod = "cache-5", .hold = "it is the primary"};
    scene->record.status.member_count = 1;
    scene->request.eviction = true;
    struct verdict verdict = hold_decide(*state, &scene->request, &scene->kind);
    assert_int_equal(verdict.denial_code, 429);
    assert_int_equal(scene->kind, LEAVE_EVICTION);
    assert_contains(verdict.denial, "eviction of cache-5: it is the primary");
    assert_contains(verdict.denial, "StatefulSet cache with shardwarden.io/manage=observe");
}

static void whoever_evicts_a_pod_hears_that_writes_may_stop(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->record.leaving_count = 1;
    assert_int_equal(hold_decide(*state, &scene->request, &scene->kind).warning_count, 0);
    scene->record.status.notes = &(struct status_note){.id = "NoSpareReplica"};
    scene->record.status.note_count = 1;
    struct verdict verdict = hold_decide(*state, &scene->request, &scene->kind);
    assert_null(verdict.denial);
    assert_contains(verdict.warnings[0], "min-replicas-to-write");
}

static void only_a_sound_grant_lets_a_pod_go(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->record.leaving_count = 1;
    assert_null(denial(*state, scene));
    scene->request.wall_ms = scene->grant.expires_ms - GRANT_MARGIN_MS;
    assert_non_null(denial(*state, scene));
    scene->request.wall_ms = NOW_MS;
    scene->grant.revoked = true;
    assert_non_null(denial(*state, scene));
    scene->grant.revoked = false;
    scene->grant.pod_uid = "an earlier pod of that name";
    assert_non_null(denial(*state, scene));
}

static void a_scale_in_is_held_without_exception(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->workload.replicas = 4;
    scene->workload.settings.replicas_per_shard = 0;
    scene->container.running = false;
    scene->record.leaving_count = 1;
    assert_non_null(denial(*state, scene));
    assert_int_equal(scene->kind, LEAVE_SCALE_IN);
    scene->grant.kind = LEAVE_SCALE_IN;
    assert_null(denial(*state, scene));
}

static void nothing_is_held_where_waiting_cannot_help(void **state)
{
    enum {
        NOT_RUNNING,
        OBSERVED,
        OTHER_OWNER,
        DELETED,
        GONE,
        FIRST_WARNED,
        STOPPED = FIRST_WARNED,
        NO_REPLICAS,
        DRY_RUN,
        CASES
    };
    for (int which = 0; which < CASES; which++) {
        struct scene *scene = new_scene(*state);
        scene->container.running = which != NOT_RUNNING;
        scene->workload.settings.manage = which == OBSERVED ? MANAGE_OBSERVE : MANAGE_FULL;
        scene->request.controller_id = which == OTHER_OWNER ? "green" : "default";
        scene->workload.meta.deleting = which == DELETED;
        scene->request.workload = which == GONE ? NULL : &scene->workload;
        scene->workload.replicas = which == STOPPED ? 0 : 6;
        scene->workload.settings.replicas_per_shard = which != NO_REPLICAS;
        scene->request.dry_run = which == DRY_RUN;
        struct verdict verdict = hold_decide(*state, &scene->request, &scene->kind);
        assert_null(verdict.denial);
        assert_int_equal(verdict.warning_count, which >= FIRST_WARNED);
    }
}

static void the_installation_that_a_pod_names_holds_it_while_the_owner_changes(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->workload.settings.controller = "green";
    assert_null(denial(*state, scene));
    scene->pod.settings.controller = "default";
    assert_non_null(denial(*state, scene));
}

static void a_primary_is_held_unless_no_replica_is_asked_for(void **state)
{
    struct scene *scene = new_scene(*state);
    struct workload replicas = {.meta.uid = "replicas", .replicas = 2};
    scene->pod.meta.name = scene->pod.member = "cache-0";
    scene->workload.settings.mode = MODE_REPLICATION;
    scene->workload.replicas = 1;
    scene->objects.workloads = (const struct workload *[]){&scene->workload, &replicas};
    scene->objects.workload_count = 2;
    assert_non_null(denial(*state, scene));
    scene->request.dry_run = true;
    assert_contains(hold_decide(*state, &scene->request, &scene->kind).warnings[0], "until the data is safe");

    scene->request.dry_run = false;
    replicas.replicas = 0;
    struct verdict verdict = hold_decide(*state, &scene->request, &scene->kind);
    assert_null(verdict.denial);
    assert_contains(verdict.warnings[0], "cache-0 has no replica: nothing is served");
    scene->workload.settings.paused = true;
    assert_non_null(denial(*state, scene));
    scene->workload.settings.paused = false;
    scene->workload.replicas = 2;
    assert_non_null(denial(*state, scene));
}

static void a_leave_request_survives_its_annotation(void **state)
{
    struct pair annotation = {
        ANNOTATION_LEAVE, leave_request_write(*state, (struct leave_request){LEAVE_SCALE_IN, 1798180000123})};
    struct pod pod = {.meta.annotations = {&annotation, 1}};
    assert_int_equal(leave_request_read(&pod).kind, LEAVE_SCALE_IN);
    assert_int_equal(leave_request_read(&pod).made_ms, 1798180000123);
    annotation.value = "please";
    assert_int_equal(leave_request_read(&pod).kind, LEAVE_NONE);
}

static void a_deletion_waits_once_and_only_for_a_primary_that_can_hand_over(void **state)
{
    struct scene *scene = new_scene(*state);
    struct pod mate = {.meta.name = "cache-4"};
    struct status_member rows[] = {{.pod = "cache-5", .role = "primary", .state = "up"},
                                   {.pod = "cache-4", .link = "up"}};
    scene->record.status = (struct status){.members = rows, .member_count = 2};
    scene->objects.pods = (const struct pod *[]){&mate};
    scene->objects.pod_count = 1;
    bool *obstacles[] = {&scene->request.dry_run, &mate.meta.deleting, &scene->workload.meta.deleting};
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        *obstacles[i] = true;
        assert_int_equal(hold_deletion_request(&scene->request).kind, LEAVE_NONE);
        *obstacles[i] = false;
    }
    struct leave_request request = hold_deletion_request(&scene->request);
    assert_true(request.kind == LEAVE_DELETION && request.made_ms == NOW_MS);

    /* The API server asks again, and a controller must not start the wait anew by writing its own request. */
    scene->pod.meta.annotations =
        (struct pairs){&(struct pair){ANNOTATION_LEAVE, leave_request_write(*state, request)}, 1};
    scene->request.wall_ms += DELETION_WAIT_MS;
    assert_int_equal(hold_deletion_request(&scene->request).made_ms, NOW_MS);
    assert_false(hold_renews_request(&scene->request, LEAVE_ROLLOUT));
    scene->request.wall_ms += DELETION_REQUEST_LIFETIME_MS;
    assert_true(hold_renews_request(&scene->request, LEAVE_ROLLOUT));
    rows[0].role = "replica";
    assert_int_equal(hold_deletion_request(&scene->request).kind, LEAVE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_hold_says_what_it_waits_for_and_the_way_out),
        ARENA_TEST(whoever_evicts_a_pod_hears_that_writes_may_stop),
        ARENA_TEST(only_a_sound_grant_lets_a_pod_go),
        ARENA_TEST(a_scale_in_is_held_without_exception),
        ARENA_TEST(nothing_is_held_where_waiting_cannot_help),
        ARENA_TEST(the_installation_that_a_pod_names_holds_it_while_the_owner_changes),
        ARENA_TEST(a_primary_is_held_unless_no_replica_is_asked_for),
        ARENA_TEST(a_leave_request_survives_its_annotation),
        ARENA_TEST(a_deletion_waits_once_and_only_for_a_primary_that_can_hand_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
