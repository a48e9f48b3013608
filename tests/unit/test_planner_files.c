/* Forming a cluster around the files that its members start with. */
#include "tests/unit/support/scene.h"

#include "base/memory.h"
#include "policy/placement/gaps.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"

static struct slots parse(struct arena *arena, const char *text)
{
    struct slots slots;
    assert_true(slots_parse(arena, span_of(text), &slots));
    return slots;
}

static struct slots every(struct arena *arena, int step, int first, int last)
{
    struct slots slots = {0};
    for (int slot = first; slot <= last; slot += step)
        slots_add(arena, &slots, slot, slot);
    return slots;
}

static void gaps_go_to_their_neighbours_and_even_them_out(void **state)
{
    static const struct {
        const char *claims[3], *outcome[3];
    } cases[] = {
        {{"", "", ""}, {"0-5461", "5462-10922", "10923-16383"}},
        {{"7,90,5400", "5500,10000", "11000,16000"}, {"0-5461", "5462-10922", "10923-16383"}},
        {{"11000,16000", "", "7,5400"}, {"10922-16383", "5461-10921", "0-5460"}},
        {{"", "9000", ""}, {"0-3539,9001-10922", "3540-9000", "10923-16383"}},
        {{"10,16000", "", ""}, {"10-16000", "0-9,16001-16383", ""}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slots claims[3], gaps = parse(*state, "0-16383");
        for (size_t j = 0; j < 3; j++) {
            claims[j] = parse(*state, cases[i].claims[j]);
            gaps = slots_subtract(*state, gaps, claims[j]);
        }
        const struct slots *shares = gaps_share(*state, gaps, claims, 3);
        for (size_t j = 0; j < 3; j++)
            assert_string_equal(slots_format(*state, slots_union(*state, claims[j], shares[j])),
                                cases[i].outcome[j]);
    }
}

/* Shards of two members, which have all started, empty, and which no pass has seen. */
static struct scene *new_release(struct arena *arena, int shards)
{
    struct scene *scene = new_unformed_scene(arena, shards, 2);
    for (int second = 0; second < 30; second++) {
        scene->world->now_ms += 1000;
        kube_step(scene->world);
    }
    scene->snapshot = observe_snapshot(scene->world, arena);
    scene->snapshot->slot_count = SLOT_COUNT;
    return scene;
}

static void start_with(struct scene *scene, size_t ordinal, struct slots slots)
{
    set_slots(scene, member_at(scene, ordinal), slots);
    member_at(scene, ordinal).report->keys = slots_size(slots);
}

static void assert_waits(struct scene *scene, const char *id, const char *words)
{
    for (int pass = 0; pass < 2; pass++) {
        plan_for(scene, 5);
        assert_false(plans(scene, ACTION_MEET) || plans(scene, ACTION_ADD_SLOTS) ||
                     scene->plan->topology->formed);
        assert_contains(note(scene, id), words);
        assert_string_equal(note(scene, "DataLost"), "");
        save_record(scene);
    }
}

static void members_meet_only_once_every_slot_has_one_owner(void **state)
{
    struct scene *scene = new_release(*state, 2);
    start_with(scene, 1, every(*state, 3, 2, 8000));
    start_with(scene, 2, every(*state, 3, 9000, 16000));
    plan_for(scene, 1);
    assert_false(plans(scene, ACTION_MEET));
    for (size_t i = 0; i < scene->plan->action_count; i++) {
        const struct action *action = &scene->plan->actions[i];
        if (action->kind == ACTION_ADD_SLOTS)
            start_with(scene, (size_t)(action->node - scene->plan->topology->nodes),
                       slots_union(*state, action->node->slots, action->slots));
    }
    assert_string_equal(slots_format(*state, member_at(scene, 1).report->self->slots), "0-8191");
    assert_string_equal(slots_format(*state, member_at(scene, 2).report->self->slots), "8192-16383");
    plan_for(scene, 1);
    assert_true(plans(scene, ACTION_MEET) && scene->plan->topology->formed);
    assert_int_equal(scene->plan->move_count, 0);
}

static void a_member_that_is_late_or_loading_is_waited_for(void **state)
{
    struct scene *scene = new_release(*state, 2);
    start_with(scene, 0, parse(*state, "5,7"));
    start_with(scene, 2, parse(*state, "9000"));
    refuse(member_at(scene, 3));
    assert_waits(scene, "AwaitingMembers", "must answer first: v-3");
    member_at(scene, 3).report->reach = REACH_LOADING;
    ask_to_leave(scene, member_at(scene, 3), LEAVE_EVICTION);
    plan_for(scene, 60);
    assert_waits(scene, "AwaitingMembers", "v-3");
    assert_contains(note(scene, "Held"), "only copy");
    start_with(scene, 0, parse(*state, "0-8999,9001-16383"));
    assert_waits(scene, "AwaitingMembers", "every member must be up");
}

static void files_that_overlap_are_named_in_a_short_warning(void **state)
{
    struct scene *scene = new_release(*state, 2);
    start_with(scene, 0, every(*state, 2, 0, 16383));
    start_with(scene, 3, parse(*state, "1-4"));
    assert_waits(scene, "FilesOverlap", "v-0 and v-3 both started with keys in slots 2,4. ");
    assert_contains(note(scene, "FilesOverlap"), "DELSLOTS");
    start_with(scene, 3, every(*state, 4, 0, 16383));
    assert_waits(scene, "FilesOverlap", ",56,60 and 4080 more. ");
    assert_contains(note(scene, "FilesOverlap"), "v-3 has keys in no other slot");
    /* No slot is left to share out. */
    start_with(scene, 3, parse(*state, "0-16383"));
    assert_waits(scene, "FilesOverlap", "v-0 has keys in no other slot");
}

static void keys_whose_slots_were_deleted_keep_them_from_others(void **state)
{
    struct scene *scene = new_release(*state, 1);
    start_with(scene, 0, parse(*state, "5"));
    member_at(scene, 1).report->keys = 1;
    assert_waits(scene, "AwaitingMembers", "v-1 has keys but no slots");
}

static void two_files_in_one_shard_make_no_further_shard(void **state)
{
    struct scene *scene = new_release(*state, 2);
    start_with(scene, 0, parse(*state, "0-4999"));
    start_with(scene, 1, parse(*state, "5000-9999"));
    start_with(scene, 2, parse(*state, "10000-16383"));
    for (int pass = 0; pass < 2; pass++) {
        plan_for(scene, 1);
        assert_int_equal(scene->plan->topology->shard_count, 2);
        assert_non_null(scene->plan->topology->shards[0].rival);
        assert_int_equal(status_describe(*state, scene->plan).slots_to_move, 10000 - 8192);
        save_record(scene);
    }
}

static void the_record_holds_the_most_ranges_that_there_can_be(void **state)
{
    struct scene *scene = new_release(*state, 6);
    start_with(scene, 0, every(*state, 2, 0, 16383));
    start_with(scene, 2, every(*state, 2, 1, 16383));
    plan_for(scene, 1);
    struct record *record = record_update(*state, scene->plan);
    record->status = status_describe(*state, scene->plan);
    struct buf *text = buf_new(*state, 2 * (size_t)RECORD_MAX_BYTES);
    record_encode(text, record);
    assert_true(record->formed && record->move_count);
    assert_in_range(text->length, 1, RECORD_MAX_BYTES * 3 / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(gaps_go_to_their_neighbours_and_even_them_out),
        ARENA_TEST(members_meet_only_once_every_slot_has_one_owner),
        ARENA_TEST(a_member_that_is_late_or_loading_is_waited_for),
        ARENA_TEST(files_that_overlap_are_named_in_a_short_warning),
        ARENA_TEST(keys_whose_slots_were_deleted_keep_them_from_others),
        ARENA_TEST(two_files_in_one_shard_make_no_further_shard),
        ARENA_TEST(the_record_holds_the_most_ranges_that_there_can_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
