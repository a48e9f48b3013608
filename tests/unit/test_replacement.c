#include "base/memory.h"
#include "policy/commands/replacement.h"
#include "policy/model/leave_request.h"
#include "tests/unit/support/unit.h"

enum {
    PODS = 4,
    NOW_MS = 1000000
};

/* Two healthy shards of a StatefulSet with claims. The even pods are the primaries. */
struct stage {
    struct arena *arena;
    struct record *record;
    struct status_member *rows;
    struct pod *pods[PODS];
    struct workload workload;
    struct replace_case request;
    struct replacement plan;
};

static void add_volume(struct stage *stage, struct pod *pod, const char *name, const char *claim)
{
    *ARENA_PUSH(stage->arena, pod->spec.volumes, pod->spec.volume_count) =
        (struct volume){.name = name, .claim_name = claim, .outlives_pod = true};
}

static struct stage *set_stage(struct arena *arena)
{
    static const char *templates[] = {"data"};
    struct stage *stage = ARENA_NEW(arena, struct stage, 1);
    struct record *record =
        record_parse(arena, span_of("{\"format\":1,\"manage\":\"full\",\"formed\":true}"));
    struct status *status = &record->status;
    *stage = (struct stage){arena, record,
                            .workload = {.meta = {.name = "cache", .uid = "set"}, .replicas = PODS}};
    for (int i = 0; i < PODS; i++) {
        const char *name = arena_printf(arena, "cache-%d", i), *uid = arena_printf(arena, "uid-%d", i);
        const char *host = arena_printf(arena, "node%d", i), *ip = arena_printf(arena, "10.0.0.%d", i);
        stage->pods[i] = ARENA_NEW(arena, struct pod, 1);
        *stage->pods[i] =
            (struct pod){.meta = {.name = name, .uid = uid, .owner_kind = "StatefulSet", .owner_uid = "set"},
                         .spec = {host, ARENA_NEW(arena, struct container, 1), .container_count = 1},
                         .member = name,
                         .ip = ip,
                         .unschedulable = ""};
        add_volume(stage, stage->pods[i], "data", arena_printf(arena, "data-%s", name));
        *ARENA_PUSH(arena, status->members, status->member_count) = (struct status_member){
            name, name, i / 2, i % 2, i % 2 ? "replica" : "primary", "up", i % 2 ? "up" : "", host, "",
            ip,   "",   "",    0};
        *ARENA_PUSH(arena, record->identities, record->identity_count) =
            (struct record_identity){.member = name, .pod_uid = uid, .holds_slots = i % 2 == 0};
    }
    for (int shard = 0; shard < 2; shard++)
        *ARENA_PUSH(arena, status->shards, status->shard_count) =
            (struct status_shard){.index = shard, .slot_count = SLOT_COUNT / 2};
    *ARENA_PUSH(arena, record->holdings, record->holding_count) = (struct record_holding){0};
    stage->rows = status->members;
    stage->request = (struct replace_case){
        record, NULL, &stage->workload, templates, 1, (const struct pod **)stage->pods, PODS, false};
    return stage;
}

/* The refusal, or "". */
static const char *decide(struct stage *stage, int pod)
{
    struct error refusal;
    stage->request.pod = stage->pods[pod];
    return replacement_decide(stage->arena, &stage->request, &stage->plan, &refusal)
               ? ""
               : arena_strdup(stage->arena, refusal.text);
}

static const char *awaited(struct stage *stage, int pod)
{
    assert_string_equal(decide(stage, pod), "");
    const char *what = replacement_awaited(stage->arena, &stage->request, &stage->plan, NOW_MS);
    return what ? what : "";
}

static struct record_leaving *grant(struct stage *stage, int pod)
{
    struct record_leaving *leaving =
        ARENA_PUSH(stage->arena, stage->record->leaving, stage->record->leaving_count);
    *leaving = (struct record_leaving){.pod_uid = stage->pods[pod]->meta.uid,
                                       .expires_ms = NOW_MS + GRANT_LIFETIME_MS};
    return leaving;
}

static void set_phase(struct stage *stage, int shard, enum phase phase)
{
    stage->record->operation_count = 1;
    stage->record->operations = ARENA_NEW(stage->arena, struct record_operation, 1);
    *stage->record->operations = (struct record_operation){.shard = shard, .phase = phase};
}

static void a_replica_goes_once_the_reconciler_lets_it(void **state)
{
    struct stage *stage = set_stage(*state);
    grant(stage, 3);
    assert_contains(awaited(stage, 1), "is to let cache-1 go");
    assert_string_equal(stage->plan.source, "cache-0");
    stage->rows[1].hold = "its primary is leaving";
    assert_contains(awaited(stage, 1), "is held: its primary is leaving");

    struct record_leaving *leaving = grant(stage, 1);
    assert_string_equal(awaited(stage, 1), "");
    leaving->revoked = true;
    assert_string_not_equal(awaited(stage, 1), "");
    *leaving = (struct record_leaving){.pod_uid = "uid-1", .expires_ms = NOW_MS + GRANT_MARGIN_MS};
    assert_string_not_equal(awaited(stage, 1), "");
}

static void a_primary_hands_over_whatever_is_granted(void **state)
{
    struct stage *stage = set_stage(*state);
    grant(stage, 0);
    assert_contains(awaited(stage, 0), "is to hand over");
    stage->pods[1]->meta.deleting = true;
    assert_contains(decide(stage, 0), "no replica is in sync");
    stage->pods[1]->meta.deleting = false;
    stage->rows[1].link = "syncing";
    assert_contains(decide(stage, 0), "no replica is in sync");
}

static void only_a_serving_primary_is_a_good_copy(void **state)
{
    static const char *const roles[] = {"primary", "replica", ""};
    static const char *const states[] = {"up", "loading", "down", "unknown", "pending", "missing"};
    for (size_t role = 0; role < COUNT_OF(roles); role++)
        for (size_t own = 0; own < COUNT_OF(states); own++)
            for (size_t mates = 0; mates < COUNT_OF(states); mates++) {
                struct stage *stage = set_stage(*state);
                stage->rows[0].role = roles[role];
                stage->rows[0].state = states[mates];
                stage->rows[1].state = states[own];
                assert_int_equal(!*decide(stage, 1), role == 0 && mates == 0);
            }

    struct stage *stage = set_stage(*state);
    stage->pods[0]->meta.deleting = true;
    assert_contains(decide(stage, 1), "may have the last copy");
    stage->pods[2]->ip = "10.0.0.99";
    assert_contains(decide(stage, 3), "may have the last copy");
    assert_contains(decide(stage, 2), "does not show this pod");

    /* A primary that restarted empty is up, and has its slots. */
    stage = set_stage(*state);
    set_phase(stage, 0, PHASE_AWAITING_SUCCESSOR);
    assert_contains(decide(stage, 1), "may have the last copy");
    stage->rows[3].role = "primary";
    assert_contains(decide(stage, 3), "two primaries");
}

static void a_silent_member_that_may_lead_stays(void **state)
{
    struct stage *stage = set_stage(*state);
    stage->rows[0].state = "down";
    assert_contains(decide(stage, 0), "Wait for a failover");
    stage->rows[3].state = "unknown";
    stage->record->identities[3].may_lead = true;
    assert_contains(decide(stage, 3), "Wait for a failover");
}

static void force_is_for_a_silent_pod_on_a_silent_node(void **state)
{
    struct stage *stage = set_stage(*state);
    stage->rows[1].state = "unknown";
    assert_string_equal(decide(stage, 1), "");
    assert_false(stage->plan.by_force);
    stage->request.host_is_silent = true;
    assert_string_equal(decide(stage, 3), "");
    assert_false(stage->plan.by_force);
    stage->pods[1]->meta.deleting = true;
    assert_string_equal(awaited(stage, 1), "");
    assert_true(stage->plan.by_force);
}

static void a_new_shard_needs_no_copy_until_keys_are_on_their_way(void **state)
{
    struct stage *stage = set_stage(*state);
    struct record *record = stage->record;
    stage->rows[2].role = stage->rows[3].role = "";
    stage->rows[3].state = "pending";
    record->status.shards[1].slot_count = 0;
    assert_contains(decide(stage, 3), "may have the last copy");
    record->status.shards[0].slot_count = SLOT_COUNT;
    assert_string_equal(awaited(stage, 3), "");
    set_phase(stage, 1, PHASE_IMPORTING);
    assert_contains(decide(stage, 3), "may have the last copy");
    record->operation_count = 0;
    *ARENA_PUSH(stage->arena, record->moves, record->move_count) =
        (struct record_move){.to = 1, .keys_sent = true};
    assert_contains(decide(stage, 3), "may have the last copy");
}

static void only_its_own_claims_that_come_back_are_deleted(void **state)
{
    struct stage *stage = set_stage(*state);
    add_volume(stage, stage->pods[1], "backups", "backups");
    add_volume(stage, stage->pods[3], "backups", "backups");
    assert_string_equal(decide(stage, 1), "");
    assert_int_equal(stage->plan.claim_count, 1);
    assert_string_equal(stage->plan.claims[0], "data-cache-1");
    assert_int_equal(stage->plan.kept_count, 1);
    assert_string_equal(stage->plan.kept[0], "claim backups");

    add_volume(stage, stage->pods[3], "borrowed", "data-cache-1");
    assert_contains(decide(stage, 1), "pod cache-3 uses claim data-cache-1");
    stage->workload.kind = WORKLOAD_DEPLOYMENT;
    stage->request.claim_template_count = 0;
    assert_contains(decide(stage, 2), "nothing would make claim data-cache-2 again");
}

static void something_must_rebuild_it(void **state)
{
    struct stage *stage = set_stage(*state);
    stage->workload.replicas = 2;
    assert_contains(decide(stage, 3), "no longer asks for it");
    stage->workload.meta.deleting = true;
    assert_contains(decide(stage, 1), "no longer asks for it");
    stage->record->manage = "observe";
    assert_contains(decide(stage, 1), "heal or full");
}

static void expect(struct stage *stage, const struct rebuild_case *now, unsigned step, const char *message)
{
    struct rebuild rebuild = replacement_follow(stage->arena, now);
    assert_contains(rebuild.message, message);
    assert_int_equal(rebuild.step, step);
}

static void a_pod_that_came_too_soon_is_deleted_again_unless_it_has_run(void **state)
{
    struct stage *stage = set_stage(*state);
    struct pod *pod = stage->pods[1];
    struct rebuild_case now = {stage->record, "uid-1", pod, .lingering = "data-cache-1"};
    expect(stage, &now, REBUILD_WAIT, "is stopping");
    now.old_uid = "earlier";
    expect(stage, &now, REBUILD_DELETE_AGAIN, "was made before claim data-cache-1 had gone");
    pod->spec.containers->id = "containerd://1";
    expect(stage, &now, REBUILD_FAILED, "has started on its old claim");

    pod->spec.containers->id = pod->spec.node_name = "";
    expect(stage, &now, REBUILD_WAIT, "has yet to go");
    now = (struct rebuild_case){stage->record, "earlier", pod, .missing = "data-cache-1"};
    expect(stage, &now, REBUILD_DELETE_AGAIN, "was made before");
    now.missing = NULL;
    pod->unschedulable = "0/3 nodes are available";
    expect(stage, &now, REBUILD_WAIT, "is Pending: 0/3 nodes");
}

static void it_is_done_when_a_fresh_record_shows_the_next_pod_in_sync(void **state)
{
    struct stage *stage = set_stage(*state);
    struct rebuild_case now = {stage->record, "uid-1", .pod = stage->pods[1]};
    stage->pods[1]->meta.uid = "next";
    expect(stage, &now, REBUILD_WAIT, "is starting on node1");
    stage->record->identities[1].pod_uid = "next";
    stage->rows[1].link = "syncing";
    expect(stage, &now, REBUILD_WAIT, "not in sync yet");
    stage->rows[1].link = "up";
    expect(stage, &now, REBUILD_DONE, "cache-1 is in sync on node1");
    now.record = NULL;
    expect(stage, &now, REBUILD_WAIT, "no reconciler");
}

/* The same pods as one primary, cache-0, with three replicas. */
static struct stage *set_replication_stage(struct arena *arena)
{
    struct stage *stage = set_stage(arena);
    struct record *record = stage->record;
    record->mode = "replication";
    record->status.shard_count = 1;
    record->status.shards[0].slot_count = 0;
    record->holding_count = 0;
    for (int i = 0; i < PODS; i++) {
        stage->rows[i].shard = 0;
        stage->rows[i].role = i ? "replica" : "primary";
        stage->rows[i].link = i ? "up" : "";
        record->identities[i].id = arena_printf(arena, "run-%d", i);
        record->identities[i].holds_slots = i == 0;
    }
    record->vote = (struct record_vote){"cache-0", "run-0", 1};
    record->reign = (struct record_reign){.member = "cache-0", .run_id = "run-0", .term = 1};
    return stage;
}

static void without_cluster_mode_the_reigning_primary_is_the_good_copy(void **state)
{
    struct stage *stage = set_replication_stage(*state);
    assert_contains(awaited(stage, 2), "is to let cache-2 go");
    assert_string_equal(stage->plan.source, "cache-0");
    assert_contains(awaited(stage, 0), "is to hand over");
    stage->rows[1].link = stage->rows[2].link = stage->rows[3].link = "down";
    assert_contains(decide(stage, 0), "it is the primary of the cluster, and no replica is in sync");

    /* It has restarted, perhaps empty, and calls itself primary. */
    stage->record->identities[0].id = "another run";
    assert_contains(decide(stage, 1), "the cluster has no primary that serves");
    stage->record->reign = (struct record_reign){.member = "", .run_id = ""};
    assert_contains(decide(stage, 1), "the cluster has no primary that serves");
}

static void a_silent_member_that_was_voted_for_stays(void **state)
{
    struct stage *stage = set_replication_stage(*state);
    stage->rows[1].state = "unknown";
    assert_string_equal(decide(stage, 1), "");
    stage->record->vote = (struct record_vote){"cache-1", "run-1", 2};
    assert_contains(decide(stage, 1), "may have keys of the cluster that no other member has");
}

static void a_home_that_starts_as_an_empty_primary_is_not_rebuilt_yet(void **state)
{
    struct stage *stage = set_replication_stage(*state);
    struct rebuild_case now = {stage->record, "earlier", .pod = stage->pods[1]};
    stage->rows[1].role = "primary";
    stage->rows[1].link = "";
    expect(stage, &now, REBUILD_WAIT, "not in sync yet");
    stage->record->reign.run_id = "run-1";
    stage->record->identities[1].holds_slots = true;
    expect(stage, &now, REBUILD_DONE, "cache-1 is up on node1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_replica_goes_once_the_reconciler_lets_it),
        ARENA_TEST(a_primary_hands_over_whatever_is_granted),
        ARENA_TEST(only_a_serving_primary_is_a_good_copy),
        ARENA_TEST(a_silent_member_that_may_lead_stays),
        ARENA_TEST(force_is_for_a_silent_pod_on_a_silent_node),
        ARENA_TEST(a_new_shard_needs_no_copy_until_keys_are_on_their_way),
        ARENA_TEST(only_its_own_claims_that_come_back_are_deleted),
        ARENA_TEST(something_must_rebuild_it),
        ARENA_TEST(a_pod_that_came_too_soon_is_deleted_again_unless_it_has_run),
        ARENA_TEST(it_is_done_when_a_fresh_record_shows_the_next_pod_in_sync),
        ARENA_TEST(without_cluster_mode_the_reigning_primary_is_the_good_copy),
        ARENA_TEST(a_silent_member_that_was_voted_for_stays),
        ARENA_TEST(a_home_that_starts_as_an_empty_primary_is_not_rebuilt_yet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
