/* Who takes over in a planned change of primary, and when. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"

static void decline_failover(struct member member)
{
    ((struct peer *)member.report->self)->flags |= PEER_NO_FAILOVER;
}

static void assert_takes_over(const struct scene *scene, struct member member)
{
    assert_ptr_equal(planned(scene, ACTION_FAILOVER)->node->pod, member.pod);
}

/* Returns in which second, or -1. */
static int await_failover(struct scene *scene, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        plan_for(scene, 1);
        if (plans(scene, ACTION_FAILOVER))
            return second;
    }
    return -1;
}

static struct scene *new_old_scene(struct arena *arena, int members)
{
    struct scene *scene = new_scene_of(arena, members);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
        member_at(scene, i).report->uptime_s = 1000;
    return scene;
}

static void a_primary_that_cannot_save_hands_over_to_a_replica_that_can(void **state)
{
    struct scene *scene = new_old_scene(*state, 3);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
        ((struct host *)scene->snapshot->hosts[i])->cordoned = true;
    scene->primary.report->save_failure = scene->replica.report->save_failure = SAVE_FAILURE_SNAPSHOT;
    scene->third.report->save_failure = SAVE_FAILURE_AOF;
    assert_int_equal(await_failover(scene, 70), -1);
    scene->third.report->save_failure = SAVE_FAILURE_NONE;
    assert_int_equal(await_failover(scene, 1), 0);
    assert_takes_over(scene, scene->third);
}

static void a_rollout_goes_on_where_no_member_can_save(void **state)
{
    for (int both = 0; both <= 1; both++) {
        struct scene *scene = new_scene(*state);
        scene->replica.report->save_failure = SAVE_FAILURE_SNAPSHOT;
        scene->primary.report->save_failure = both ? SAVE_FAILURE_SNAPSHOT : SAVE_FAILURE_NONE;
        ask_to_leave(scene, scene->primary, LEAVE_ROLLOUT);
        assert_int_equal(await_failover(scene, 1), both ? 0 : -1);
    }
}

static void no_failover_delays_a_handover_only_while_another_replica_may_come(void **state)
{
    for (int all = 0; all <= 1; all++) {
        struct scene *scene = new_old_scene(*state, 3);
        decline_failover(scene->replica);
        if (all)
            decline_failover(scene->third);
        else
            silence(scene->third);
        ask_to_leave(scene, scene->primary, LEAVE_EVICTION);
        assert_int_equal(await_failover(scene, 70), all ? 0 : 60);
    }
}

static void a_replica_that_writes_need_waits_for_another(void **state)
{
    struct scene *scene = new_old_scene(*state, 3);
    scene->primary.report->min_replicas = scene->primary.report->good_replicas = 1;
    scene->third.report->link_up = false;
    ask_to_leave(scene, scene->replica, LEAVE_EVICTION);
    plan_for(scene, 3);
    assert_contains(note(scene, "Held"), "min-replicas-to-write needs it");
    scene->third.report->link_up = true;
    plan_for(scene, 3);
    assert_int_equal(scene->plan->leaving_count, 1);
}

static void the_only_replica_goes_though_writes_need_it(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->primary.report->min_replicas = scene->primary.report->good_replicas = 1;
    ask_to_leave(scene, scene->replica, LEAVE_EVICTION);
    plan_for(scene, 1);
    assert_contains(note(scene, "Release"), "min-replicas-to-write stops writes");
}

/* Two primaries share a node, and only the first one's replica can mend that. */
static struct scene *new_lopsided_scene(struct arena *arena)
{
    struct scene *scene = new_old_scene(arena, 2);
    struct host *hosts = ARENA_NEW(arena, struct host, scene->snapshot->objects->pod_count);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++) {
        struct member member = member_at(scene, i);
        member.pod->spec.node_name = member.pod == scene->replica.pod ? "free" : i < 4 ? "crowded" : "third";
        hosts[i] = (struct host){.presence = HOST_PRESENT, .ready = true};
        ((const struct host **)scene->snapshot->hosts)[i] = &hosts[i];
    }
    return scene;
}

static void a_spread_waits_for_a_rollout_or_a_drain_but_not_for_ever(void **state)
{
    for (int way = 0; way < 4; way++) {
        struct scene *scene = new_lopsided_scene(*state);
        bool *cause =
            way & 1 ? &scene->workload->rolling : &((struct host *)scene->snapshot->hosts[5])->cordoned;
        bool ends = way & 2;
        *cause = true;
        assert_int_equal(await_failover(scene, 30), -1);
        *cause = !ends;
        assert_int_equal(await_failover(scene, 60), ends ? 3 : 33);
        assert_takes_over(scene, scene->replica);
    }
}

static void a_spread_leaves_a_persons_choice_for_its_time(void **state)
{
    struct scene *scene = new_lopsided_scene(*state);
    scene->snapshot->objects->record->tenures->kept_until_ms = scene->snapshot->wall_ms + 1;
    assert_int_equal(await_failover(scene, 30), -1);
    scene->snapshot->wall_ms++;
    assert_int_equal(await_failover(scene, 30), 3);
}

static void a_slow_rollout_is_no_standstill(void **state)
{
    struct scene *scene = new_lopsided_scene(*state);
    scene->workload->rolling = true;
    for (int pod = 0; pod < 3; pod++) {
        assert_int_equal(await_failover(scene, 50), -1);
        member_at(scene, 5).pod->meta.deleting = true;
        plan_for(scene, 1);
        member_at(scene, 5).pod->meta.deleting = false;
    }
}

static void a_spread_waits_for_the_last_pod_of_a_rollout_to_start(void **state)
{
    struct scene *scene = new_lopsided_scene(*state);
    scene->workload->rolling = true;
    refuse(member_at(scene, member_at(scene, 5).report->replica ? 5 : 4));
    plan_for(scene, 1);
    scene->workload->rolling = false;
    assert_int_equal(await_failover(scene, 30), -1);
    assert_true(await_failover(scene, 40) > 0);
}

static void a_spread_passes_over_a_member_that_lately_could_not_save(void **state)
{
    struct scene *scene = new_lopsided_scene(*state);
    scene->replica.report->save_failure = SAVE_FAILURE_SNAPSHOT;
    plan_for(scene, 1);
    scene->replica.report->save_failure = SAVE_FAILURE_NONE;
    assert_true(await_failover(scene, 400) >= AWAIT_NEXT_SAVE_MS / 1000);
}

static void a_spread_heeds_no_failover_unless_the_primary_has_it_too(void **state)
{
    struct scene *scene = new_lopsided_scene(*state);
    decline_failover(scene->replica);
    assert_int_equal(await_failover(scene, 70), -1);
    decline_failover(scene->primary);
    assert_int_equal(await_failover(scene, 10), 3);
}

static void demote_replica_just_now(struct scene *scene)
{
    const struct record_identity *identity =
        record_find_identity(scene->world->record, scene->replica.report->self->id);
    ((struct record_identity *)identity)->voted_out_ms = scene->snapshot->wall_ms;
}

static void a_demoted_primary_stays_until_its_clients_have_moved(void **state)
{
    static const struct {
        int connected, redirects_each_second, seconds;
    } rows[] = {{0, 0, 1}, {1, 0, 5}, {0, 1, 10}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct scene *scene = new_scene(*state);
        demote_replica_just_now(scene);
        ask_to_leave(scene, scene->replica, LEAVE_EVICTION);
        scene->replica.report->other_clients = rows[i].connected;
        for (int second = 0; second <= rows[i].seconds; second++, scene->snapshot->wall_ms += 1000) {
            scene->replica.report->redirects += rows[i].redirects_each_second;
            plan_for(scene, 1);
            assert_int_equal(scene->plan->leaving_count, second == rows[i].seconds);
        }
    }
}

static void only_servers_before_valkey_8_1_bar_a_second_election(void **state)
{
    static const struct version versions[] = {
        {false, 8, 2, 0}, {true, 8, 0, 9}, {true, 8, 1, 0}, {true, 9, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct scene *scene = new_scene(*state);
        const struct record_identity *identity =
            record_find_identity(scene->world->record, scene->primary.report->self->id);
        ((struct record_identity *)identity)->voted_out_ms = scene->snapshot->wall_ms;
        scene->other.report->version = versions[i];
        scene->replica.report->has_slot_jobs = false;
        ask_to_leave(scene, scene->primary, LEAVE_EVICTION);
        assert_int_equal(await_failover(scene, 1), i < 2 ? -1 : 0);
    }
}

static void a_deleted_primary_hands_over_to_any_replica_that_outlasts_it(void **state)
{
    for (int terminating = 0; terminating <= 1; terminating++) {
        for (int both = 0; both <= 1; both++) {
            struct scene *scene = new_scene(*state);
            for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
                ((struct host *)scene->snapshot->hosts[i])->cordoned = true;
            ask_to_leave(scene, scene->replica, both ? LEAVE_DELETION : LEAVE_EVICTION);
            scene->primary.pod->meta.deleting = terminating;
            if (!terminating)
                ask_to_leave(scene, scene->primary, LEAVE_DELETION);
            assert_int_equal(await_failover(scene, 1), both ? -1 : 0);
        }
    }
}

static void in_a_rollout_a_shard_passes_over_the_pod_that_goes_next(void **state)
{
    for (int seed = 0; seed < 2; seed++) {
        struct scene *scene = new_old_scene(*state, 3);
        struct member last = seed ? scene->replica : scene->third,
                      next = seed ? scene->third : scene->replica;
        last.pod->meta.name = "v-9";
        next.pod->meta.name = "v-10";
        scene->primary.pod->meta.name = "v-11";
        ask_to_leave(scene, scene->primary, LEAVE_ROLLOUT);
        scale(scene, 12);
        assert_int_equal(await_failover(scene, 1), 0);
        assert_takes_over(scene, last);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_primary_that_cannot_save_hands_over_to_a_replica_that_can),
        ARENA_TEST(a_rollout_goes_on_where_no_member_can_save),
        ARENA_TEST(no_failover_delays_a_handover_only_while_another_replica_may_come),
        ARENA_TEST(a_replica_that_writes_need_waits_for_another),
        ARENA_TEST(the_only_replica_goes_though_writes_need_it),
        ARENA_TEST(a_spread_waits_for_a_rollout_or_a_drain_but_not_for_ever),
        ARENA_TEST(a_spread_leaves_a_persons_choice_for_its_time),
        ARENA_TEST(a_slow_rollout_is_no_standstill),
        ARENA_TEST(a_spread_waits_for_the_last_pod_of_a_rollout_to_start),
        ARENA_TEST(a_spread_passes_over_a_member_that_lately_could_not_save),
        ARENA_TEST(a_spread_heeds_no_failover_unless_the_primary_has_it_too),
        ARENA_TEST(a_demoted_primary_stays_until_its_clients_have_moved),
        ARENA_TEST(only_servers_before_valkey_8_1_bar_a_second_election),
        ARENA_TEST(a_deleted_primary_hands_over_to_any_replica_that_outlasts_it),
        ARENA_TEST(in_a_rollout_a_shard_passes_over_the_pod_that_goes_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
