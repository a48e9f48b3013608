/* When a primary is replaced, and by whom. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"

/* It may come back with its keys. */
static struct scene *new_scene_with_snapshots(struct arena *arena)
{
    struct scene *scene = new_scene(arena);
    scene->primary.report->saves_snapshots = true;
    plan_for(scene, 1);
    save_record(scene);
    return scene;
}

static void a_primary_back_from_its_rdb_file_is_replaced_only_if_it_is_behind(void **state)
{
    for (int is_behind = 0; is_behind <= 1; is_behind++) {
        struct scene *scene = new_scene(*state);
        struct report *primary = scene->primary.report, *replica = scene->replica.report;
        primary->uptime_s = 2;
        primary->run_id = primary->replication_id = "new";
        primary->saves_snapshots = true;
        primary->offset = replica->offset + (is_behind ? -1 : 1);
        replica->link_up = false;
        replica->link_down_s = 3600;
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), is_behind);
    }
}

static void pods_on_the_hosts_network_are_told_apart_by_port(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->other.pod->ip = scene->primary.pod->ip;
    scene->other.pod->spec.host_network = scene->primary.pod->spec.host_network = true;
    scene->primary.report->port = scene->replica.report->primary_port = 7000;
    scene->other.report->port = 7001;
    plan_for(scene, 1);
    assert_true(topology_node(scene->plan->topology, scene->replica.report->self->id)->linked);
}

static void a_primary_that_waits_without_data_is_replaced_by_any_copy(void **state)
{
    for (int aof = 0; aof <= 1; aof++) {
        struct scene *scene = new_scene_with_snapshots(*state);
        struct container *container = &scene->primary.pod->spec.containers[0];
        container->ended_id = container->id;
        container->id = "the next";
        refuse(scene->primary);
        scene->replica.report->link_up = false;
        scene->replica.report->never_synced = true;
        scene->replica.report->aof = aof;
        plan_for(scene, 10);
        assert_contains(note(scene, "NoGoodReplica"), "no replica is known to be current");
        plan_for(scene, 6);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), !aof);
    }
}

static void a_replica_that_caught_up_unseen_is_promoted(void **state)
{
    for (int caught_up = 0; caught_up <= 1; caught_up++) {
        struct scene *scene = new_scene_with_snapshots(*state);
        scene->replica.report->offset--;
        scene->replica.report->link_up = false;
        plan_for(scene, 3);
        save_record(scene);
        scene->primary.pod->spec.containers[0].ended = true;
        refuse(scene->primary);
        scene->replica.report->offset += caught_up;
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), caught_up);
    }
}

static void any_volume_that_outlives_its_pod_may_bring_data_back(void **state)
{
    static const char *const kinds[] = {"emptyDir", "configMap", "ephemeral",
                                        "hostPath", "nfs",       "persistentVolumeClaim"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct error error;
        const char *text =
            arena_printf(*state, "{\"spec\":{\"volumes\":[{\"name\":\"data\",\"%s\":{}}]}}", kinds[i]);
        const struct pod *pod = pod_decode(*state, json_parse(*state, span_of(text), pod_shape, &error));
        assert_int_equal(pod_has_lasting_volume(pod), i >= 3);
    }
}

static void a_primary_that_rebooted_behind_a_half_open_link_is_replaced(void **state)
{
    for (int link_up = 0; link_up <= 1; link_up++) {
        struct scene *scene = new_scene(*state);
        struct report *primary = scene->primary.report, *replica = scene->replica.report;
        primary->run_id = primary->replication_id = "new";
        primary->uptime_s = 5;
        primary->offset = replica->offset - 1;
        /* The pass that first sees the new process must leave that on record. */
        replica->link_up = true;
        plan_for(scene, 1);
        save_record(scene);
        assert_false(plans(scene, ACTION_FAILOVER_FORCE));
        replica->link_up = link_up;
        replica->link_idle_s = link_up ? 6 : 0;
        replica->link_down_s = 0;
        plan_for(scene, 1);
        assert_true(plans(scene, ACTION_FAILOVER_FORCE));
    }
}

static void a_half_open_link_delays_a_failover_only_until_a_ping_is_overdue(void **state)
{
    for (int has_proof = 0; has_proof <= 1; has_proof++) {
        struct scene *scene = new_scene(*state);
        refuse(scene->primary);
        scene->primary.pod->spec.containers[0].ended = has_proof;
        scene->replica.report->link_idle_s = 10;
        plan_for(scene, 1);
        assert_false(plans(scene, ACTION_FAILOVER_FORCE));
        scene->replica.report->link_idle_s = 12;
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), has_proof);
    }
}

static void a_replica_has_wrong_data_only_once_it_has_loaded_it(void **state)
{
    struct scene *scene = new_scene(*state);
    const char *id = scene->replica.report->self->id;
    scene->replica.report->primary_ip = scene->other.pod->ip;
    plan_for(scene, 1);
    assert_false(topology_node(scene->plan->topology, id)->wrong_data);
    scene->replica.report->replication_id = scene->other.report->replication_id;
    plan_for(scene, 1);
    assert_true(topology_node(scene->plan->topology, id)->wrong_data);
}

static void a_dead_pod_that_shows_the_primarys_address_does_not_discredit_its_replica(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->other.pod->ip = scene->primary.pod->ip;
    *scene->other.report = *scene->primary.report;
    plan_for(scene, 1);
    assert_false(topology_node(scene->plan->topology, scene->replica.report->self->id)->wrong_data);
}

static void a_node_that_is_deleted_or_out_of_service_proves_that_its_pods_have_ended(void **state)
{
    static const struct host hosts[] = {{.presence = HOST_PRESENT},
                                        {.presence = HOST_UNKNOWN},
                                        {.presence = HOST_PRESENT, .out_of_service = true},
                                        {.presence = HOST_DELETED}};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        struct scene *scene = new_scene(*state);
        struct abandoned_host left = {scene->primary.pod->spec.node_name, &hosts[i], 7};
        scene->snapshot->abandoned_hosts = &left;
        scene->snapshot->abandoned_host_count = 1;
        silence(scene->primary);
        scene->primary.pod->meta.uid = "its replacement";
        scene->primary.pod->ip = scene->primary.pod->spec.node_name = "";
        scene->replica.report->link_up = false;
        bool forced = false;
        for (int pass = 0; pass < 3; pass++) {
            plan_for(scene, 1);
            forced |= plans(scene, ACTION_FAILOVER_FORCE);
            left.heartbeat_ms = HEARTBEAT_UNANSWERED;
        }
        assert_int_equal(forced, i >= 2);
    }
}

static void a_replica_that_missed_one_probe_is_waited_for(void **state)
{
    struct scene *scene = new_scene_of(*state, 3);
    crash(scene, scene->primary);
    silence(scene->third);
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_FAILOVER_FORCE));
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_FAILOVER_FORCE));
}

static void a_cluster_that_is_stopping_holds_no_elections(void **state)
{
    struct scene *scene = new_scene(*state);
    crash(scene, scene->primary);
    scale(scene, 0);
    plan_for(scene, 1);
    assert_int_equal(scene->plan->action_count, 0);
    scale(scene, 6);
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_FAILOVER_FORCE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_primary_back_from_its_rdb_file_is_replaced_only_if_it_is_behind),
        ARENA_TEST(pods_on_the_hosts_network_are_told_apart_by_port),
        ARENA_TEST(a_primary_that_waits_without_data_is_replaced_by_any_copy),
        ARENA_TEST(a_replica_that_caught_up_unseen_is_promoted),
        ARENA_TEST(any_volume_that_outlives_its_pod_may_bring_data_back),
        ARENA_TEST(a_primary_that_rebooted_behind_a_half_open_link_is_replaced),
        ARENA_TEST(a_half_open_link_delays_a_failover_only_until_a_ping_is_overdue),
        ARENA_TEST(a_replica_has_wrong_data_only_once_it_has_loaded_it),
        ARENA_TEST(a_dead_pod_that_shows_the_primarys_address_does_not_discredit_its_replica),
        ARENA_TEST(a_node_that_is_deleted_or_out_of_service_proves_that_its_pods_have_ended),
        ARENA_TEST(a_replica_that_missed_one_probe_is_waited_for),
        ARENA_TEST(a_cluster_that_is_stopping_holds_no_elections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
