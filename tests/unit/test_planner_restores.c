/* Files that are put under a running cluster, and copies of its volumes that run elsewhere. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"

static void no_handover_begins_while_a_copy_may_be_in_touch(void **state)
{
    struct scene *scene = new_scene(*state);
    struct peer *seen = (struct peer *)report_find_peer(scene->other.report, scene->replica.report->self->id);
    ask_to_leave(scene, scene->primary, LEAVE_EVICTION);
    seen->ip = "10.9.9.9";
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_FAILOVER));
    assert_true(plans(scene, ACTION_MEET));

    struct record record = *scene->snapshot->objects->record;
    record.status.notes = &(struct status_note){"warning", "MemberCopied", ""};
    record.status.note_count = 1;
    ((struct cluster_objects *)scene->snapshot->objects)->record = &record;
    seen->ip = scene->replica.pod->ip;
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_FAILOVER));

    record.status.note_count = 0;
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_FAILOVER));
}

/* The replica was the primary before, with 1000 keys at offset 5000, and has just started again. */
static void restart_old_primary(struct scene *scene)
{
    struct report *old = scene->replica.report, *successor = scene->primary.report;
    struct sighting *last = ARENA_NEW(scene->arena, struct sighting, 1);
    *last = (struct sighting){.run_id = old->run_id, .replication_id = "old", .offset = 5000, .keys = 1000};
    scene->snapshot->sightings = last;
    scene->snapshot->sighting_count = 1;
    successor->previous_replication_id = "old";
    successor->keys = 1000;
    old->run_id = "next";
    old->replication_id = "new";
    old->link_up = false;
    old->never_synced = true;
}

static void a_file_that_is_not_the_last_state_is_told_of(void **state)
{
    static const struct {
        const char *stream; /* of the snapshot; "" for a log */
        int64_t offset, keys, written_since;
        bool is_told;
    } cases[] = {
        {"old", 5000, 1000, 0, false}, {"old", 5000 - STREAM_PING_BYTES, 1000, 0, false},
        {"old", 3001, 1000, 0, true},  {"another", 9000, 1000, 0, true},
        {"old", 3001, 0, 0, false},    {"old", 5000 - 100 * STREAM_PING_BYTES, 990, 0, true},
        {"", 0, 1000, 0, false},       {"", 0, 950, 0, false},
        {"", 0, 1500, 0, true},        {"", 0, 500, 0, true},
        {"", 0, 1500, 100000, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scene *scene = new_scene(*state);
        struct report *old = scene->replica.report;
        restart_old_primary(scene);
        scene->primary.report->offset = 5000 + cases[i].written_since;
        old->aof = old->wants_aof = !*cases[i].stream;
        old->previous_replication_id = cases[i].stream;
        old->previous_offset = cases[i].offset;
        old->keys = cases[i].keys;
        plan_for(scene, 1);
        const char *told = note(scene, "FileDiscarded");
        assert_int_equal(*told != '\0', cases[i].is_told);

        /* The note outlasts the sync, unchanged, and then goes. */
        save_record(scene);
        old->keys = 1000;
        plan_for(scene, 50);
        assert_string_equal(note(scene, "FileDiscarded"), told);
        plan_for(scene, 15);
        assert_string_equal(note(scene, "FileDiscarded"), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(no_handover_begins_while_a_copy_may_be_in_touch),
                                       ARENA_TEST(a_file_that_is_not_the_last_state_is_told_of)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
