/* Slots, gossip, passwords and labels. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"
#include "policy/cluster/ledger.h"
#include "policy/cluster/marks.h"
#include "policy/objects/keys.h"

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

static void a_replica_that_its_peers_take_for_a_later_primary_gets_a_later_epoch(void **state)
{
    for (int later = 0; later <= 1; later++) {
        struct scene *scene = new_scene(*state);
        struct peer *seen =
            (struct peer *)report_find_peer(scene->other.report, scene->replica.report->self->id);
        *seen = (struct peer){.id = seen->id,
                              .ip = seen->ip,
                              .flags = PEER_PRIMARY,
                              .primary_id = "",
                              .epoch = scene->primary.report->self->epoch + later,
                              .connected = true};
        plan_for(scene, 2);
        assert_false(plans(scene, ACTION_RAISE_EPOCH));
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_RAISE_EPOCH), later);
    }
}

static void a_replica_borrows_its_primarys_password_until_it_has_synced(void **state)
{
    struct scene *scene = new_scene(*state);
    struct report *replica = scene->replica.report;
    scene->primary.report->default_user = replica->default_user = true;
    replica->primary_auth = PRIMARY_AUTH_OURS;
    replica->link_up = false;
    plan_for(scene, 20);
    assert_string_equal(note(scene, "SetPrimaryAuth"), "");
    replica->password_group = 1;
    plan_for(scene, 1);
    assert_ptr_equal(planned(scene, ACTION_SET_PRIMARY_AUTH)->other->pod, scene->primary.pod);
    replica->primary_auth = PRIMARY_AUTH_OTHER;
    replica->link_up = true;
    plan_for(scene, 5);
    assert_ptr_equal(planned(scene, ACTION_SET_PRIMARY_AUTH)->other->pod, scene->replica.pod);
}

static void a_sync_that_the_primary_knows_nothing_of_is_a_stuck_link(void **state)
{
    for (int served = 0; served <= 1; served++) {
        struct scene *scene = new_scene(*state);
        struct report *replica = scene->replica.report;
        scene->primary.report->default_user = replica->default_user = true;
        scene->primary.report->replica_count = served;
        replica->primary_auth = PRIMARY_AUTH_OURS;
        replica->password_group = 1;
        replica->link_up = false;
        replica->syncing = true;
        plan_for(scene, 9);
        assert_int_equal(plans(scene, ACTION_SET_PRIMARY_AUTH), !served);
        plan_for(scene, 30);
        assert_int_equal(*note(scene, "LinkDown") != 0, !served);
    }
}

/* The last shard is to be emptied into the first, and then into the second. */
static bool moves_slots_to(const struct scene *scene, struct member target)
{
    return plans(scene, ACTION_MIGRATE_SLOTS) &&
           planned(scene, ACTION_MIGRATE_SLOTS)->other->pod == target.pod;
}

static void slots_wait_until_a_new_link_carries_writes(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->replica.report->link_up = false;
    plan_for(scene, 5);
    scene->replica.report->link_up = true;
    scale(scene, 4);
    for (int second = 1; second <= 3; second++) {
        plan_for(scene, 1);
        assert_int_equal(moves_slots_to(scene, scene->primary), second == 3);
    }
}

static void slots_wait_for_a_replica_that_is_stalled_or_far_behind(void **state)
{
    const struct {
        int64_t lag, applied_each_second;
        bool moves;
    } cases[] = {{0, 0, true}, {100, 0, false}, {100, 1, true}, {64 << 20, 1, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scene *scene = new_scene(*state);
        scene->primary.report->offset = scene->replica.report->offset + cases[i].lag;
        for (int second = 0; second < 5; second++) {
            scene->replica.report->offset += cases[i].applied_each_second;
            plan_for(scene, 1);
        }
        scale(scene, 4);
        plan_for(scene, 1);
        assert_int_equal(moves_slots_to(scene, scene->primary), cases[i].moves);
    }
}

static void an_adopted_cluster_with_a_gap_in_its_slots_says_so(void **state)
{
    struct scene *scene = new_scene(*state);
    ((struct cluster_objects *)scene->snapshot->objects)->record = NULL;
    set_slots(scene, scene->primary, slots_tail(*state, scene->primary.report->self->slots, 1));
    plan_for(scene, 10);
    assert_contains(note(scene, "SlotsUnowned"), "no shard was lost");
    assert_true(ledger_next(*state, scene->plan)->formed);
}

/* The shard of `primary` is left with no slots, and its replica with keys. */
static void give_slots_away(struct scene *scene)
{
    set_slots(
        scene, scene->other,
        slots_union(scene->arena, scene->other.report->self->slots, scene->primary.report->self->slots));
    set_slots(scene, scene->primary, (struct slots){0});
    scene->primary.report->keys = 0;
}

static void a_replica_with_an_append_only_file_is_reset_only_once_it_has_dropped_its_keys(void **state)
{
    for (int keys = 0; keys <= 1; keys++) {
        struct scene *scene = new_scene(*state);
        struct member last = member_at(scene, 4 + scene->snapshot->reports[4].replica);
        scene->replica = member_at(scene, 5 - scene->snapshot->reports[4].replica);
        scene->primary = last;
        give_slots_away(scene);
        scene->replica.report->aof = true;
        scene->replica.report->keys = keys;
        scale(scene, 4);
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_RESET), !keys);
        plan_for(scene, 30);
        assert_true(plans(scene, ACTION_RESET));
    }
}

static void keys_that_migrate_brought_to_a_new_shard_are_not_obsolete(void **state)
{
    for (int atomic = 0; atomic <= 1; atomic++) {
        struct scene *scene = new_scene(*state);
        struct record record = *scene->world->record;
        record.moves = &(struct record_move){.from = 1, .to = 0};
        record.move_count = 1;
        ((struct cluster_objects *)scene->snapshot->objects)->record = &record;
        give_slots_away(scene);
        scene->replica.report->has_slot_jobs = atomic;
        crash(scene, scene->primary);
        plan_for(scene, 1);
        assert_int_equal(plans(scene, ACTION_FAILOVER_TAKEOVER), !atomic);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_source_keeps_its_marker_until_it_has_let_go_of_the_slot),
        ARENA_TEST(a_new_shard_does_not_take_slots_whose_keys_are_elsewhere),
        ARENA_TEST(a_node_that_gives_clients_its_old_address_is_met),
        ARENA_TEST(a_scale_that_cannot_be_planned_says_why),
        ARENA_TEST(one_failed_look_at_a_node_does_not_end_the_wait_for_its_zone),
        ARENA_TEST(a_replica_that_its_peers_take_for_a_later_primary_gets_a_later_epoch),
        ARENA_TEST(a_replica_borrows_its_primarys_password_until_it_has_synced),
        ARENA_TEST(a_sync_that_the_primary_knows_nothing_of_is_a_stuck_link),
        ARENA_TEST(slots_wait_until_a_new_link_carries_writes),
        ARENA_TEST(slots_wait_for_a_replica_that_is_stalled_or_far_behind),
        ARENA_TEST(an_adopted_cluster_with_a_gap_in_its_slots_says_so),
        ARENA_TEST(a_replica_with_an_append_only_file_is_reset_only_once_it_has_dropped_its_keys),
        ARENA_TEST(keys_that_migrate_brought_to_a_new_shard_are_not_obsolete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
