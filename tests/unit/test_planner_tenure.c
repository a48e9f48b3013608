/* Changes of primary, their causes, a person's choice, and the pause. */
#include "tests/unit/support/scene.h"

#include "policy/model/cause.h"
#include "policy/model/keys.h"
#include "policy/model/promotion_request.h"
#include "policy/planner/changes.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"

static void ask_to_promote(struct scene *scene, struct member member, int64_t age_ms, int64_t keep_ms)
{
    struct pairs *annotations = &member.pod->meta.annotations;
    struct promotion_request request = {scene->snapshot->wall_ms - age_ms, keep_ms};
    *ARENA_PUSH(scene->arena, annotations->items, annotations->count) =
        (struct pair){ANNOTATION_PROMOTE, promotion_request_write(scene->arena, request)};
}

static void pause_cluster(struct scene *scene)
{
    scene->workload->settings.paused = true;
    scale(scene, scene->workload->replicas);
}

/* In the model, as a command from outside would. Returns the name of the new primary. */
static const char *swap_roles(struct scene *scene)
{
    struct world *world = scene->world;
    const char *name = scene->replica.pod->meta.name;
    gossip_promote(world, world_process_of(world, world_number(scene->replica.report->run_id)));
    schedule_wait(world, 1000);
    look(scene);
    return name;
}

static void a_handover_by_hand_is_kept_only_if_it_was_seen(void **state)
{
    for (int was_watching = 0; was_watching <= 1; was_watching++) {
        struct scene *scene = new_scene(*state);
        if (!was_watching)
            reconciler_forget(scene->world);
        const char *successor = swap_roles(scene);
        plan_for(scene, 20);
        assert_int_equal(scene->plan->change_count, 1);
        assert_string_equal(scene->plan->changes->to, successor);
        assert_string_equal(scene->plan->changes->cause, was_watching ? "manual" : "unknown");
        assert_int_equal(scene->plan->tenures->kept_until_ms,
                         was_watching ? scene->snapshot->wall_ms + HOUR_MS : 0);
        save_record(scene);
        plan_for(scene, 1);
        assert_int_equal(scene->plan->change_count, 0);
    }
}

static void a_primary_that_was_silent_did_not_hand_over(void **state)
{
    struct scene *scene = new_scene(*state);
    silence(scene->primary);
    plan_for(scene, 1);
    (void)swap_roles(scene);
    plan_for(scene, 1);
    assert_string_equal(scene->plan->changes->cause, "election");
    assert_int_equal(scene->plan->tenures->kept_until_ms, 0);
}

static void the_cause_of_our_own_handover_outlasts_a_restart(void **state)
{
    struct scene *scene = new_scene(*state);
    ask_to_leave(scene, scene->primary, LEAVE_ROLLOUT);
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_FAILOVER));
    reconciler_save_record(scene->world, record_update(*state, scene->plan));
    reconciler_forget(scene->world);
    (void)swap_roles(scene);
    plan_for(scene, 1);
    assert_string_equal(scene->plan->changes->cause, "rollout");
    assert_int_equal(scene->plan->tenures->kept_until_ms, 0);
}

static void the_last_request_that_stands_is_carried_out(void **state)
{
    struct scene *scene = new_scene_of(*state, 3);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++) {
        member_at(scene, i).report->uptime_s = 1000;
        ((struct host *)scene->snapshot->hosts[i])->cordoned = true;
    }
    scene->snapshot->wall_ms += HOUR_MS;
    ask_to_promote(scene, scene->primary, -HOUR_MS, 0);
    ask_to_promote(scene, scene->replica, 2000, 0);
    ask_to_promote(scene, scene->third, 1000, 0);
    plan_for(scene, 1);
    assert_ptr_equal(planned(scene, ACTION_FAILOVER)->node->pod, scene->third.pod);
    assert_string_equal(planned(scene, ACTION_FAILOVER)->rule->id, "RequestedHandOver");
    save_record(scene);
    scene->snapshot->wall_ms += PROMOTION_REQUEST_LIFETIME_MS;
    plan_for(scene, 10);
    assert_int_equal(scene->plan->topology->shards->operation.phase, PHASE_IDLE);
}

static void a_request_waits_for_a_replica_that_is_behind(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->primary.report->offset += 1 << 30;
    ask_to_promote(scene, scene->replica, 0, 0);
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_FAILOVER));
    assert_contains(note(scene, "PromotionWaiting"), "is not in sync yet");
}

static void a_choice_ends_with_its_time_or_its_process(void **state)
{
    for (int restarts = 0; restarts <= 1; restarts++) {
        struct scene *scene = new_scene(*state);
        int64_t until_ms = scene->snapshot->wall_ms + 60000;
        ask_to_promote(scene, scene->primary, 0, 60000);
        plan_for(scene, 1);
        save_record(scene);
        scene->snapshot->wall_ms += 5000;
        plan_for(scene, 1);
        assert_int_equal(scene->plan->tenures->kept_until_ms, until_ms);
        if (restarts)
            scene->snapshot->objects->record->tenures->run_id = "an earlier one";
        else
            scene->snapshot->wall_ms = until_ms;
        plan_for(scene, 1);
        assert_int_equal(scene->plan->tenures->kept_until_ms, 0);
        assert_int_equal(scene->plan->change_count, 0);
    }
}

static void a_pause_sends_nothing_and_lets_no_keys_go(void **state)
{
    struct scene *scene = new_scene_of(*state, 3);
    pause_cluster(scene);
    ask_to_leave(scene, scene->other, LEAVE_EVICTION);
    ask_to_leave(scene, member_at(scene, 8), LEAVE_ROLLOUT);
    member_at(scene, 8).report->keys = scene->other.report->keys = 10;
    scene->third.report->replica_migration = true;
    crash(scene, scene->primary);
    for (int second = 0; second < 30; second++) {
        plan_for(scene, 1);
        assert_int_equal(scene->plan->action_count + scene->plan->leaving_count, 0);
    }
    assert_contains(note(scene, "Held"), "paused");
    assert_contains(note(scene, "ShardDown"), "manage: paused");
    assert_contains(note(scene, "Paused"), "paused since");
}

static void unanswered_pings_show_an_outage_before_the_node_timeout(void **state)
{
    for (int only_to_us = 0; only_to_us <= 1; only_to_us++) {
        struct scene *scene = new_scene(*state);
        const char *id = scene->primary.report->self->id, *phase = "";
        silence(scene->primary);
        for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++) {
            struct peer *line = (struct peer *)report_find_peer(member_at(scene, i).report, id);
            if (line)
                line->awaits_pong = !only_to_us;
        }
        for (int second = 0; second < 3; second++) {
            plan_for(scene, 1);
            phase = status_describe(*state, scene->plan).phase;
        }
        assert_string_equal(phase, only_to_us ? "Degraded" : "Down");
    }
}

static const struct record *write_record(struct scene *scene)
{
    plan_for(scene, 1);
    struct record *next = record_update(scene->arena, scene->plan);
    next->status = status_describe(scene->arena, scene->plan);
    changes_record(scene->arena, scene->plan, next);
    struct buf *text = buf_new(scene->arena, RECORD_MAX_BYTES);
    record_encode(text, next);
    return ((struct cluster_objects *)scene->snapshot->objects)->record =
               record_parse(scene->arena, span_of(buf_text(text)));
}

static void the_history_keeps_the_last_fifty_changes(void **state)
{
    struct scene *scene = new_scene(*state);
    const struct record *record = write_record(scene);
    assert_int_equal(write_record(scene)->change_count, record->change_count);
    for (int i = 0; i < 60; i++) {
        scene->snapshot->wall_ms += 1000;
        scene->replica.pod->meta.deleting = i % 2 == 0;
        record = write_record(scene);
    }
    assert_int_equal(record->change_count, 50);
    assert_int_equal(record->changes[0].time_ms, scene->snapshot->wall_ms - 49000);
    assert_string_equal(record->changes[48].to, "Degraded");
    assert_contains(record->changes[48].message, "is terminating");
    assert_string_equal(record->changes[49].to, "Healthy");

    pause_cluster(scene);
    int64_t paused_ms = write_record(scene)->status.paused_ms;
    assert_int_equal(paused_ms, scene->snapshot->wall_ms);
    scene->snapshot->wall_ms += 1000;
    record = write_record(scene);
    assert_int_equal(record->status.paused_ms, paused_ms);
    assert_string_equal(record->changes[49].message, "shardwarden.io/manage is paused, after full");
}

static void the_docs_list_the_causes(void **state)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        assert_contains(unit_read(*state, "docs/cli.md"),
                        arena_printf(*state, "| `%s` | %s |\n", causes[cause].name, causes[cause].sentence));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_handover_by_hand_is_kept_only_if_it_was_seen),
        ARENA_TEST(a_primary_that_was_silent_did_not_hand_over),
        ARENA_TEST(the_cause_of_our_own_handover_outlasts_a_restart),
        ARENA_TEST(the_last_request_that_stands_is_carried_out),
        ARENA_TEST(a_request_waits_for_a_replica_that_is_behind),
        ARENA_TEST(a_choice_ends_with_its_time_or_its_process),
        ARENA_TEST(a_pause_sends_nothing_and_lets_no_keys_go),
        ARENA_TEST(unanswered_pings_show_an_outage_before_the_node_timeout),
        ARENA_TEST(the_history_keeps_the_last_fifty_changes),
        ARENA_TEST(the_docs_list_the_causes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
