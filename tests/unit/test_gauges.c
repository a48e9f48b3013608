/* The numbers that the metrics show of a cluster. */
#include "tests/unit/support/scene.h"

#include "policy/planner/changes.h"
#include "policy/planner/record_update.h"
#include "policy/status/gauges.h"
#include "policy/status/status.h"

static struct gauges measure(struct scene *scene, int seconds)
{
    plan_for(scene, seconds);
    struct status status = status_describe(scene->arena, scene->plan);
    return gauges_measure(scene->plan, &status);
}

/* Through its text, as the next leader gets it. */
static void save_with_status(struct scene *scene)
{
    struct record *record = record_update(scene->arena, scene->plan);
    record->status = status_describe(scene->arena, scene->plan);
    changes_record(scene->arena, scene->plan, record);
    struct buf *text = buf_new(scene->arena, RECORD_MAX_BYTES);
    record->owner = (struct record_owner){"", "", ""};
    record_encode(text, record);
    ((struct cluster_objects *)scene->snapshot->objects)->record =
        record_parse(scene->arena, span_of(buf_text(text)));
}

static void assert_shards(struct gauges gauges, const char *phase, int without_primary, int without_replica)
{
    assert_string_equal(gauges.phase, phase);
    assert_int_equal(gauges.values[GAUGE_SHARDS_WITHOUT_PRIMARY], without_primary);
    assert_int_equal(gauges.values[GAUGE_SHARDS_WITHOUT_SYNCED_REPLICA], without_replica);
}

static void shards_are_counted_by_what_they_lack(void **state)
{
    struct scene *scene = new_scene(*state);
    assert_shards(measure(scene, 1), "Healthy", 0, 0);
    crash(scene, scene->replica);
    assert_shards(measure(scene, 1), "Degraded", 0, 1);
    crash(scene, scene->primary);
    assert_shards(measure(scene, 1), "Down", 1, 1);
    for (size_t i = 0; i < scene->snapshot->objects->pod_count; i++)
        crash(scene, member_at(scene, i));
    assert_shards(measure(scene, 1), "Down", 3, 3);
    scale(scene, 0);
    assert_shards(measure(scene, 1), "Stopped", 0, 0);
}

static void one_synced_replica_is_enough(void **state)
{
    struct scene *scene = new_scene_of(*state, 3);
    crash(scene, scene->third);
    assert_shards(measure(scene, 1), "Degraded", 0, 0);
    scene->primary.report->offset += 1000;
    assert_shards(measure(scene, 3), "Degraded", 0, 1);
}

static void a_primary_that_only_we_cannot_reach_still_counts(void **state)
{
    struct scene *scene = new_scene(*state);
    struct pair role = {"shardwarden.io/role", "primary"};
    scene->primary.pod->meta.labels = (struct pairs){&role, 1};
    silence(scene->primary);
    assert_int_equal(measure(scene, 1).values[GAUGE_SHARDS_WITHOUT_PRIMARY], 0);
    scene->primary.report->busy = BUSY_SCRIPT;
    assert_int_equal(measure(scene, 1).values[GAUGE_SHARDS_WITHOUT_PRIMARY], 1);
}

static void a_shard_that_has_yet_to_get_slots_lacks_nothing(void **state)
{
    struct scene *scene = new_scene(*state);
    scale(scene, 8);
    assert_shards(measure(scene, 1), "Scaling", 0, 0);
}

static void lag_is_that_of_the_worst_replica(void **state)
{
    struct scene *scene = new_scene(*state);
    scene->primary.report->replica_lag_bytes = 500;
    scene->other.report->replica_lag_bytes = 70;
    scene->other.report->replica_lag_s = 9;
    struct gauges gauges = measure(scene, 1);
    assert_int_equal(gauges.values[GAUGE_LAG_BYTES], 500);
    assert_int_equal(gauges.values[GAUGE_LAG_SECONDS], 9);
}

static void a_hold_takes_its_age_from_the_record(void **state)
{
    struct scene *scene = new_scene(*state);
    crash(scene, scene->replica);
    ask_to_leave(scene, scene->primary, LEAVE_EVICTION);
    assert_int_equal(measure(scene, 1).values[GAUGE_HOLDS], 1);

    save_with_status(scene);
    scene->snapshot->wall_ms += 30000;
    assert_in_range(measure(scene, 1).values[GAUGE_OLDEST_HOLD_SECONDS], 30, 32);

    scene->snapshot->wall_ms += LEAVE_REQUEST_LIFETIME_MS;
    assert_int_equal(measure(scene, 1).values[GAUGE_OLDEST_HOLD_SECONDS], 0);
}

static void failovers_count_once_recorded_and_outlast_the_history(void **state)
{
    struct scene *scene = new_scene(*state);
    struct record_change changes[] = {{1, "primary", 0, "a", "b", "election", ""},
                                      {1, "primary", 1, "c", "d", "rollout", ""}};
    for (int i = 0; i < MOST_CHANGES; i++) {
        assert_int_equal(measure(scene, 1).failovers[CAUSE_ELECTION], i);
        scene->plan->changes = changes;
        scene->plan->change_count = i < 3 ? 2 : 1;
        save_with_status(scene);
    }
    struct gauges gauges = measure(scene, 1);
    assert_int_equal(gauges.failovers[CAUSE_ROLLOUT], 3);
    assert_int_equal(gauges.failovers[CAUSE_FAILOVER], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(shards_are_counted_by_what_they_lack),
        ARENA_TEST(one_synced_replica_is_enough),
        ARENA_TEST(a_primary_that_only_we_cannot_reach_still_counts),
        ARENA_TEST(a_shard_that_has_yet_to_get_slots_lacks_nothing),
        ARENA_TEST(lag_is_that_of_the_worst_replica),
        ARENA_TEST(a_hold_takes_its_age_from_the_record),
        ARENA_TEST(failovers_count_once_recorded_and_outlast_the_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
