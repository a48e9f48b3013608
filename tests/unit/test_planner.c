/* Situations that the simulator's model does not produce. Each starts from its healthy cluster of three
 * shards, changes the snapshot by hand, and looks at the plan. */
#include "tests/unit/support/unit.h"

#include "base/memory.h"
#include "policy/cluster/ledger.h"
#include "policy/cluster/marks.h"
#include "policy/objects/keys.h"
#include "tests/sim/world.h"

struct member {
    struct pod *pod;
    struct report *report;
};

struct scene {
    struct arena *arena;
    struct world *world;
    struct snapshot *snapshot;
    struct workload *workload;
    struct member primary, replica; /* of the first shard */
    struct member other;            /* the primary of the second */
    struct plan *plan;
};

static struct member member_at(const struct scene *scene, size_t index)
{
    return (struct member){(struct pod *)scene->snapshot->objects->pods[index],
                           (struct report *)&scene->snapshot->reports[index]};
}

static void look(struct scene *scene)
{
    scene->snapshot = observe_snapshot(scene->world, scene->arena);
    scene->workload = (struct workload *)scene->snapshot->objects->workloads[0];
    const struct report *reports = scene->snapshot->reports;
    scene->primary = member_at(scene, reports[0].replica);
    scene->replica = member_at(scene, !reports[0].replica);
    scene->other = member_at(scene, 2 + reports[2].replica);
}

static void free_world(void *world)
{
    schedule_free(world);
}

static struct scene *new_scene(struct arena *arena)
{
    struct scene *scene = ARENA_NEW(arena, struct scene, 1);
    struct world *world = memory_alloc(sizeof *world);
    arena_defer(arena, free_world, world);
    *scene = (struct scene){.arena = arena, .world = world};
    world->now_ms = 1000;
    world->atomic_moves = true;
    world->members_per_shard = 2;
    world->replicas = world->most_replicas = 6;
    world->host_count = 3;
    schedule_settle(world);
    assert_string_equal(world->violation, "");
    look(scene);
    scene->primary.report->keys = scene->replica.report->keys = 10;
    return scene;
}

/* Plans on the same snapshot each second, for so long. */
static void plan_for(struct scene *scene, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        scene->snapshot->steady_ms += 1000;
        scene->plan = plan_make(scene->arena, scene->snapshot, &scene->world->history);
    }
}

static bool plans(const struct scene *scene, enum action_kind kind)
{
    for (size_t i = 0; i < scene->plan->action_count; i++)
        if (scene->plan->actions[i].kind == kind)
            return true;
    return false;
}

/* "" if there is no such note. */
static const char *note(const struct scene *scene, const char *id)
{
    for (size_t i = 0; i < scene->plan->note_count; i++)
        if (text_equal(scene->plan->notes[i].shown.id, id))
            return scene->plan->notes[i].shown.message;
    return "";
}

static void wish(struct scene *scene, struct member member, enum leave_kind kind)
{
    struct pairs *annotations = &member.pod->meta.annotations;
    *ARENA_PUSH(scene->arena, annotations->items, annotations->count) = (struct pair){
        ANNOTATION_LEAVE, hold_write_wish(scene->arena, (struct leave_wish){kind, scene->snapshot->wall_ms})};
}

static void refuse(struct member member)
{
    *member.report = (struct report){.reach = REACH_REFUSED,
                                     .reason = "refused",
                                     .problem = "",
                                     .container = "valkey",
                                     .run_id = "",
                                     .ended_run_id = ""};
}

/* In every node's view. */
static void set_slots(struct scene *scene, struct member owner, struct slots slots)
{
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++) {
        struct peer *line =
            (struct peer *)report_find_peer(member_at(scene, i).report, owner.report->self->id);
        if (line)
            line->slots = slots;
    }
}

static void scale(struct scene *scene, int replicas)
{
    scene->workload->replicas = replicas;
    scene->snapshot->roster = roster_build(scene->arena, scene->snapshot->objects);
}

static void a_primary_back_from_its_rdb_file_is_replaced_only_if_it_is_behind(void **state)
{
    for (int is_behind = 0; is_behind <= 1; is_behind++) {
        struct scene *scene = new_scene(*state);
        struct report *primary = scene->primary.report, *replica = scene->replica.report;
        primary->uptime_s = 2;
        primary->replication_id = "new";
        primary->offset = replica->offset + (is_behind ? -1 : 1);
        replica->link_up = false;
        replica->link_down_s = 3600;
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), is_behind);
    }
}

static void a_source_keeps_its_marker_until_it_has_let_go_of_the_slot(void **state)
{
    struct scene *scene = new_scene(*state);
    struct member source = scene->primary, target = scene->other;
    struct peer *self = (struct peer *)source.report->self;
    struct slots before = self->slots, moved = slots_tail(*state, before, 1);
    set_slots(scene, source, slots_subtract(*state, before, moved));
    set_slots(scene, target, slots_union(*state, target.report->self->slots, moved));
    ((struct peer *)target.report->self)->epoch = 99;
    source.report->open_slots = &(struct open_slot){moved.ranges[0].first, false, target.report->self->id};
    source.report->open_slot_count = 1;
    self->slots = before;
    plan_for(scene, 15);
    assert_false(plans(scene, ACTION_CLOSE_SLOTS));
    self->slots = slots_subtract(*state, before, moved);
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_CLOSE_SLOTS));
}

static void a_primary_that_only_refuses_us_is_not_let_go(void **state)
{
    struct scene *scene = new_scene(*state);
    wish(scene, scene->primary, LEAVE_ROLLOUT);
    refuse(scene->primary);
    plan_for(scene, 30);
    assert_int_equal(scene->plan->leaving_count, 0);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
        refuse(member_at(scene, i));
    plan_for(scene, 30);
    assert_int_equal(scene->plan->leaving_count, 0);
    scene->primary.pod->spec.containers[0].running = false;
    plan_for(scene, 1);
    assert_int_equal(scene->plan->leaving_count, 1);
}

static void a_primary_whose_replica_has_gone_astray_is_not_let_go(void **state)
{
    struct scene *scene = new_scene(*state);
    ((struct peer *)scene->replica.report->self)->primary_id = scene->other.report->self->id;
    wish(scene, scene->primary, LEAVE_EVICTION);
    plan_for(scene, 1);
    assert_int_equal(scene->plan->leaving_count, 0);
    assert_contains(note(scene, "Held"), "waits for a replica");
}

static void a_replica_is_not_let_go_in_the_middle_of_its_election(void **state)
{
    struct scene *scene = new_scene(*state);
    wish(scene, scene->primary, LEAVE_EVICTION);
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_FAILOVER));
    wish(scene, scene->replica, LEAVE_EVICTION);
    plan_for(scene, 1);
    assert_int_equal(scene->plan->leaving_count, 0);
    plan_for(scene, 6);
    assert_int_equal(scene->plan->leaving_count, 1);
}

static void a_new_shard_does_not_take_slots_whose_keys_are_elsewhere(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->world->replicas = scene->world->most_replicas = 8;
    for (int second = 0; second < 30; second++) {
        scene->world->now_ms += 1000;
        kube_step(scene->world);
        gossip_step(scene->world);
    }
    look(scene);
    assert_int_equal(member_at(scene, 7).report->reach, REACH_UP);
    set_slots(scene, scene->primary, slots_tail(*state, scene->primary.report->self->slots, 1));
    plan_for(scene, 10);
    assert_string_equal(note(scene, "ReviveShard"), "");
    assert_contains(note(scene, "SlotsUnowned"), "no shard was lost");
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
        struct scene *scene = new_scene(*state);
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
        struct scene *scene = new_scene(*state);
        scene->replica.report->link_up = false;
        plan_for(scene, 3);
        ((struct cluster_objects *)scene->snapshot->objects)->record = ledger_next(*state, scene->plan);
        scene->primary.pod->spec.containers[0].ended = true;
        refuse(scene->primary);
        scene->replica.report->offset += caught_up;
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_FORCE), caught_up);
    }
}

static void a_node_that_gives_clients_its_old_address_is_met(void **state)
{
    struct scene *scene = new_scene(*state);
    struct peer *self = (struct peer *)scene->primary.report->self;
    self->ip = "127.0.0.6";
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_MEET));
    self->ip = "10.0.0.1";
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_MEET));
    assert_ptr_equal(scene->plan->actions[0].other->pod, scene->primary.pod);
}

static void a_scale_that_cannot_be_planned_says_why(void **state)
{
    struct scene *scene = new_scene(*state);
    scale(scene, 4);
    refuse(scene->primary);
    plan_for(scene, 10);
    assert_contains(note(scene, "MoveWaiting"), "every primary to be up");
}

static void a_cluster_that_never_started_can_be_scaled_in(void **state)
{
    for (size_t volumes = 0; volumes <= 1; volumes++) {
        struct scene *scene = new_scene(*state);
        ((struct cluster_objects *)scene->snapshot->objects)->record = NULL;
        for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
            refuse(member_at(scene, i));
        scale(scene, 4);
        member_at(scene, 5).pod->spec.volume_count = volumes;
        wish(scene, member_at(scene, 5), LEAVE_SCALE_IN);
        plan_for(scene, 1);
        assert_int_equal(scene->plan->leaving_count, !volumes);
    }
}

static void one_failed_look_at_a_node_does_not_end_the_wait_for_its_zone(void **state)
{
    for (int forbidden = 0; forbidden <= 1; forbidden++) {
        struct scene *scene = new_scene(*state);
        member_at(scene, 0).pod->settings.wait_for_zone = true;
        *(struct host *)scene->snapshot->hosts[0] = (struct host){.forbidden = forbidden};
        plan_for(scene, 1);
        struct record *next = ledger_next(*state, scene->plan);
        struct marks marks = marks_plan(*state, scene->plan, next, &scene->plan->topology->nodes[0]);
        assert_int_equal(pairs_get(&marks.annotations, ANNOTATION_ZONE) != NULL, forbidden);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_primary_back_from_its_rdb_file_is_replaced_only_if_it_is_behind),
        ARENA_TEST(a_source_keeps_its_marker_until_it_has_let_go_of_the_slot),
        ARENA_TEST(a_primary_that_only_refuses_us_is_not_let_go),
        ARENA_TEST(a_primary_whose_replica_has_gone_astray_is_not_let_go),
        ARENA_TEST(a_replica_is_not_let_go_in_the_middle_of_its_election),
        ARENA_TEST(a_new_shard_does_not_take_slots_whose_keys_are_elsewhere),
        ARENA_TEST(pods_on_the_hosts_network_are_told_apart_by_port),
        ARENA_TEST(a_primary_that_waits_without_data_is_replaced_by_any_copy),
        ARENA_TEST(a_replica_that_caught_up_unseen_is_promoted),
        ARENA_TEST(a_node_that_gives_clients_its_old_address_is_met),
        ARENA_TEST(a_scale_that_cannot_be_planned_says_why),
        ARENA_TEST(a_cluster_that_never_started_can_be_scaled_in),
        ARENA_TEST(one_failed_look_at_a_node_does_not_end_the_wait_for_its_zone),
        ARENA_TEST(any_volume_that_outlives_its_pod_may_bring_data_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
