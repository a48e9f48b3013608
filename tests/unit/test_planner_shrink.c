/* A lower replicas-per-shard, in the cases that the simulator's stories do not have. */
#include "tests/unit/support/scene.h"

#include "policy/status/status.h"

/* Three shards of three on three nodes, just after the upgrade to two members each. */
static struct scene *lowered(struct arena *arena, int replicas_per_shard)
{
    struct scene *scene = new_scene_of(arena, 3);
    schedule_run_for(scene->world, 5000);
    replication_step(scene->world); /* with no write in flight */
    look(scene);
    scene->workload->settings.replicas_per_shard = replicas_per_shard;
    scale(scene, 3 * (replicas_per_shard + 1));
    return scene;
}

static const struct node *node_at(const struct scene *scene, size_t index)
{
    return &scene->plan->topology->nodes[index];
}

static size_t a_replica_of_the_last_shard(const struct scene *scene)
{
    return member_at(scene, 8).report->replica ? 8 : 7;
}

static void change_settings(struct scene *scene)
{
    scale(scene, scene->workload->replicas);
    plan_for(scene, 1);
}

static void no_shard_is_drained_even_without_the_record(void **state)
{
    struct scene *scene = lowered(*state, 1);
    for (int with_record = 1; with_record >= 0; with_record--) {
        plan_for(scene, 3);
        assert_int_equal(scene->plan->move_count, 0);
        assert_false(topology_shard(scene->plan->topology, 2)->draining);
        assert_string_equal(status_describe(*state, scene->plan).phase, "Scaling");
        ((struct cluster_objects *)scene->snapshot->objects)->record = NULL;
    }
}

static void the_same_count_without_a_lower_value_removes_a_shard(void **state)
{
    struct scene *scene = new_scene_of(*state, 3);
    scale(scene, 6);
    plan_for(scene, 1);
    assert_true(topology_shard(scene->plan->topology, 2)->draining);
    assert_null(scene->plan->restartee);
}

static void no_member_moves_to_a_node_that_its_new_shard_is_on(void **state)
{
    struct scene *scene = lowered(*state, 1);
    scene->workload->rolls_by_itself = false;
    plan_for(scene, 5);
    assert_false(plans(scene, ACTION_REPLICATE));
    assert_string_equal(note(scene, "Regroup"), "");

    size_t leaver = a_replica_of_the_last_shard(scene);
    ask_to_leave(scene, member_at(scene, leaver), LEAVE_SCALE_IN);
    plan_for(scene, 1);
    assert_non_null(node_at(scene, leaver)->release);
}

static void a_leaver_stays_while_its_shard_would_lack_a_synced_copy(void **state)
{
    struct scene *scene = lowered(*state, 1);
    size_t leaver = a_replica_of_the_last_shard(scene);
    for (size_t i = 6; i < 9; i++)
        member_at(scene, i).report->link_up &= i == leaver;
    ask_to_leave(scene, member_at(scene, leaver), LEAVE_SCALE_IN);
    plan_for(scene, 1);
    assert_contains(node_at(scene, leaver)->hold, "shard 2 needs its copy");
}

static void a_replica_restarts_first_and_only_by_a_grant_on_record(void **state)
{
    struct scene *scene = lowered(*state, 1);
    plan_for(scene, 1);
    assert_true(scene->plan->restartee->report->replica);
    assert_false(plans(scene, ACTION_EVICT));
    save_record(scene);
    plan_for(scene, 1);
    assert_ptr_equal(planned(scene, ACTION_EVICT)->node, scene->plan->restartee);

    scene->snapshot->eviction_failure = "the budget says no";
    plan_for(scene, 6);
    assert_contains(note(scene, "RestartRefused"), "the budget says no. Run `kubectl delete pod");
}

static void nothing_restarts_while_a_member_is_down(void **state)
{
    struct scene *scene = lowered(*state, 1);
    size_t leaver = a_replica_of_the_last_shard(scene);
    silence(scene->replica);
    silence(member_at(scene, member_at(scene, 6).report->replica ? 6 : 7));
    ask_to_leave(scene, member_at(scene, leaver), LEAVE_SCALE_IN);
    plan_for(scene, 1);
    assert_null(scene->plan->restartee);
    assert_contains(node_at(scene, leaver)->hold,
                    arena_printf(*state, "`kubectl delete pod %s`", scene->replica.pod->meta.name));
}

static void nothing_restarts_where_a_person_chooses_when(void **state)
{
    struct scene *scene = lowered(*state, 1);
    scene->workload->rolls_by_itself = false;
    change_settings(scene);
    assert_null(scene->plan->restartee);

    scene->workload->rolls_by_itself = true;
    scene->workload->settings.repair = REPAIR_OFF;
    change_settings(scene);
    assert_null(scene->plan->restartee);
}

static void the_last_replicas_wait_for_the_restarts_even_with_repair_off(void **state)
{
    struct scene *scene = lowered(*state, 0);
    scene->workload->settings.repair = REPAIR_OFF;
    change_settings(scene);
    save_record(scene);
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_EVICT));
    assert_contains(note(scene, "RestartRefused"), "repair is off");
}

static void an_old_view_is_outranked_before_it_is_met(void **state)
{
    struct scene *scene = lowered(*state, 1);
    bool other_is_later = scene->other.report->self->epoch > scene->primary.report->self->epoch;
    struct member later = other_is_later ? scene->other : scene->primary;
    struct member earlier = other_is_later ? scene->primary : scene->other;
    struct report *viewer = member_at(scene, a_replica_of_the_last_shard(scene)).report;
    struct peer *line = (struct peer *)report_find_peer(viewer, later.report->self->id);
    line->slots = earlier.report->self->slots;
    line->ip = "elsewhere";
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_MEET));
    assert_false(plans(scene, ACTION_RAISE_EPOCH));

    viewer->version = (struct version){false, 7, 0, 15};
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_MEET));
    assert_ptr_equal(planned(scene, ACTION_RAISE_EPOCH)->node->pod, earlier.pod);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(no_shard_is_drained_even_without_the_record),
        ARENA_TEST(the_same_count_without_a_lower_value_removes_a_shard),
        ARENA_TEST(no_member_moves_to_a_node_that_its_new_shard_is_on),
        ARENA_TEST(a_leaver_stays_while_its_shard_would_lack_a_synced_copy),
        ARENA_TEST(a_replica_restarts_first_and_only_by_a_grant_on_record),
        ARENA_TEST(an_old_view_is_outranked_before_it_is_met),
        ARENA_TEST(nothing_restarts_while_a_member_is_down),
        ARENA_TEST(nothing_restarts_where_a_person_chooses_when),
        ARENA_TEST(the_last_replicas_wait_for_the_restarts_even_with_repair_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
