#include "base/memory.h"
#include "policy/model/desired_members.h"
#include "policy/model/position.h"
#include "tests/unit/support/unit.h"

static struct workload *stateful_set(struct arena *arena, const char *name, int replicas, enum layout layout,
                                     int replicas_per_shard, int shards)
{
    struct workload *workload = workload_decode(arena, WORKLOAD_STATEFULSET, NULL);
    workload->meta.name = name;
    workload->replicas = replicas;
    workload->settings.manage = MANAGE_FULL;
    workload->settings.layout = layout;
    workload->settings.replicas_per_shard = replicas_per_shard;
    workload->settings.shards = workload->settings.template_shards = shards;
    return workload;
}

static const struct position *line_up(struct arena *arena, const struct workload *workload,
                                      const struct record *record)
{
    struct lineup lineup = lineup_of_workload(workload);
    return position_lineup(arena, &lineup, record, workload->replicas);
}

/* Each member's shard, as one digit. */
static const char *shards_of(struct arena *arena, const struct workload *workload,
                             const struct record *record)
{
    const struct position *positions = line_up(arena, workload, record);
    const char *digits = "";
    for (int i = 0; i < workload->replicas; i++)
        digits = arena_printf(arena, "%s%d", digits, positions[i].shard);
    return digits;
}

/* A formed record of the members whose bit is set. */
static struct record *record_of(struct arena *arena, const struct workload *workload,
                                const struct record *earlier, unsigned members)
{
    struct record *record = ARENA_NEW(arena, struct record, 1);
    struct lineup lineup = lineup_of_workload(workload);
    const struct position *positions = line_up(arena, workload, earlier);
    record->formed = true;
    for (int i = 0; i < workload->replicas; i++)
        if (members >> i & 1)
            *ARENA_PUSH(arena, record->members, record->member_count) =
                (struct record_member){.name = lineup_member(arena, &lineup, i),
                                       .shard = positions[i].shard,
                                       .node_index = positions[i].node_index};
    return record;
}

static void each_layout_has_its_formula(void **state)
{
    static const struct {
        const char *name;
        int replicas;
        enum layout layout;
        int replicas_per_shard, shards;
        const char *expected;
    } rows[] = {
        {"c", 6, LAYOUT_GROUPED, 1, 0, "001122"},
        {"c", 3, LAYOUT_GROUPED, 0, 0, "012"},
        {"c", 6, LAYOUT_VALKEY_CLI, 1, 3, "012201"},
        {"c", 9, LAYOUT_VALKEY_CLI, 2, 3, "012200112"},
        {"c", 3, LAYOUT_VALKEY_CLI, 0, 3, "012"},
        {"a-follower-leader", 3, LAYOUT_LEADER_FOLLOWER, 1, 0, "012"},
        {"a-leader-follower", 6, LAYOUT_LEADER_FOLLOWER, 2, 3, "012012"},
        {"c-7-2-1", 1, LAYOUT_BY_NAME, 1, 0, "2"},
        {"c", 1, LAYOUT_BY_NAME, 1, 0, "-1"},
        {"c-99999-1", 1, LAYOUT_BY_NAME, 1, 0, "-1"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct workload *workload = stateful_set(*state, rows[i].name, rows[i].replicas, rows[i].layout,
                                                       rows[i].replicas_per_shard, rows[i].shards);
        assert_string_equal(shards_of(*state, workload, NULL), rows[i].expected);
    }
}

static void layouts_take_the_names_that_people_use(void **state)
{
    static const struct {
        enum layout layout;
        enum workload_kind kind;
        const char *names;
        struct position first;
    } rows[] = {
        {LAYOUT_LEADER_FOLLOWER,
         WORKLOAD_STATEFULSET,
         "c-leader c-leaders c-master c-masters c-primary c-primaries c-replica-master",
         {0, 0}},
        {LAYOUT_LEADER_FOLLOWER,
         WORKLOAD_STATEFULSET,
         "c-follower c-followers c-replica c-replicas c-slave c-slaves c-secondary c-secondaries",
         {0, 1}},
        {LAYOUT_LEADER_FOLLOWER, WORKLOAD_STATEFULSET, "c webmaster c-master-data", {NO_INDEX, NO_INDEX}},
        {LAYOUT_LEADER_FOLLOWER, WORKLOAD_DEPLOYMENT, "c-master c-replica", {NO_INDEX, NO_INDEX}},
        {LAYOUT_BY_NAME,
         WORKLOAD_STATEFULSET,
         "c-shard-2 c-shard2 c-2 c2 c-s02 c-2-valkey shard2-c redis-7-shard-2 app1-c-2 c-shard-2-master",
         {2, 0}},
        {LAYOUT_BY_NAME, WORKLOAD_STATEFULSET, "c-shard-2-replicas c-2-slave c-shard2-1", {2, 1}},
        {LAYOUT_BY_NAME, WORKLOAD_STATEFULSET, "c k8s-c app1-c c-shard c-shard-2001", {NO_INDEX, NO_INDEX}},
        {LAYOUT_BY_NAME, WORKLOAD_DEPLOYMENT, "c-shard-2-node-1 c-shard2-node1 c-shard-2-replica", {2, 1}},
        {LAYOUT_BY_NAME, WORKLOAD_DEPLOYMENT, "c-shard-2 c-2 c-2-valkey", {NO_INDEX, NO_INDEX}},
        /* Running clusters have these positions, so two numbers at the end outrank every other reading. */
        {LAYOUT_BY_NAME, WORKLOAD_STATEFULSET, "c-2-1 c-shard-7-2-1 shard7-2-1 c-master-02-01", {2, 1}},
        {LAYOUT_BY_NAME, WORKLOAD_DEPLOYMENT, "c-2-1 c-shard-7-2-1 shard7-2-1 c-master-02-01", {2, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (struct span names = span_of(rows[i].names); names.length;) {
            struct span name = span_cut(&names, ' ');
            struct workload *workload =
                stateful_set(*state, arena_strndup(*state, name.at, name.length), 1, rows[i].layout, 1, 3);
            workload->kind = rows[i].kind;
            struct position first = *line_up(*state, workload, NULL);
            if (first.shard != rows[i].first.shard || first.node_index != rows[i].first.node_index)
                fail_msg("%s is shard %d, node %d", workload->meta.name, first.shard, first.node_index);
        }
    }
}

static void the_pod_of_a_shards_statefulset_has_its_position(void **state)
{
    struct pod pod = {.meta.owner_kind = "StatefulSet",
                      .member = "c-shard-2-8",
                      .settings = stateful_set(*state, "c-shard-2", 2, LAYOUT_BY_NAME, 1, 3)->settings};
    struct position position = position_of_pod(*state, &pod, 7, NULL);
    assert_int_equal(position.shard, 2);
    assert_int_equal(position.node_index, 1);
}

static const char *grow(struct arena *arena, const struct record **record, enum layout layout, int shards,
                        int members)
{
    const struct workload *workload = stateful_set(arena, "c", shards * members, layout, members - 1, shards);
    *record = record_of(arena, workload, *record, ~0U);
    return shards_of(arena, workload, *record);
}

static void growth_keeps_every_member_where_it_is(void **state)
{
    const struct record *record = NULL;
    assert_string_equal(grow(*state, &record, LAYOUT_GROUPED, 3, 2), "001122");
    assert_string_equal(grow(*state, &record, LAYOUT_GROUPED, 4, 2), "00112233");
    assert_string_equal(grow(*state, &record, LAYOUT_GROUPED, 4, 3), "001122330123");
    record = NULL;
    grow(*state, &record, LAYOUT_GROUPED, 3, 2);
    assert_string_equal(grow(*state, &record, LAYOUT_GROUPED, 3, 3), "001122012");
    assert_string_equal(grow(*state, &record, LAYOUT_GROUPED, 4, 3), "001122012333");
    record = NULL;
    grow(*state, &record, LAYOUT_VALKEY_CLI, 3, 2);
    assert_string_equal(grow(*state, &record, LAYOUT_VALKEY_CLI, 4, 2), "01220133");
}

/* Replicas of shardwarden see different versions of the record, and must agree all the same. */
static void recording_some_positions_changes_no_other(void **state)
{
    const struct record *first = NULL;
    grow(*state, &first, LAYOUT_VALKEY_CLI, 3, 2);
    const struct workload *workload = stateful_set(*state, "c", 15, LAYOUT_GROUPED, 2, 0);
    const struct position *expected = line_up(*state, workload, first);
    for (unsigned later = 0; later < 1U << 9; later++) {
        struct arena arena = {0};
        const struct record *record = record_of(&arena, workload, first, later << 6 | 0x3f);
        assert_memory_equal(line_up(&arena, workload, record), expected, 15 * sizeof *expected);
        for (int i = 0; i < 15; i++) {
            struct pod pod = {.meta.owner_kind = "StatefulSet",
                              .member = arena_printf(&arena, "c-%d", i),
                              .settings = workload->settings};
            struct position position = position_of_pod(&arena, &pod, 0, record);
            assert_memory_equal(&position, &expected[i], sizeof position);
        }
        arena_free(&arena);
    }
}

static void the_desired_members_are_as_cautious_as_their_workloads(void **state)
{
    struct workload *followers = stateful_set(*state, "c-follower", 3, LAYOUT_LEADER_FOLLOWER, 1, 0);
    struct workload *leaders = stateful_set(*state, "c-leader", 4, LAYOUT_LEADER_FOLLOWER, 1, 0);
    struct cluster_objects objects = {.workloads = (const struct workload *[]){followers, leaders},
                                      .workload_count = 2};
    const struct desired_members *desired = desired_members_build(*state, &objects);
    assert_int_equal(desired->count, 7);
    assert_int_equal(desired->shard_count, 4);
    assert_string_equal(desired->disagreement, "");

    leaders->settings.manage = MANAGE_HEAL;
    desired = desired_members_build(*state, &objects);
    assert_int_equal(desired->settings.manage, MANAGE_HEAL);
    assert_contains(desired->disagreement, "disagree on shardwarden.io/manage");

    leaders->meta.deleting = true;
    assert_int_equal(desired_members_build(*state, &objects)->count, 3);
}

static const char *grow_followers(struct arena *arena, const struct record **record, int shards, int each)
{
    const struct workload *workload =
        stateful_set(arena, "c-follower", shards * each, LAYOUT_LEADER_FOLLOWER, each, shards);
    *record = record_of(arena, workload, *record, ~0U);
    return shards_of(arena, workload, *record);
}

static void followers_fill_the_shards_that_are_short(void **state)
{
    const struct record *record = NULL;
    assert_string_equal(grow_followers(*state, &record, 3, 2), "012012");
    assert_string_equal(grow_followers(*state, &record, 4, 2), "01201233");
    assert_string_equal(grow_followers(*state, &record, 4, 3), "012012330123");
    record = NULL;
    grow_followers(*state, &record, 3, 1);
    assert_string_equal(grow_followers(*state, &record, 3, 3), "012012012");

    /* Two replicas that were swapped by hand leave a node index free in a shard that is full. */
    record = NULL;
    grow_followers(*state, &record, 3, 1);
    record->members[0].shard = 1;
    record->members[0].node_index = 2;
    record->members[1].shard = 0;
    assert_string_equal(grow_followers(*state, &record, 4, 1), "1023");
}

static void recording_some_followers_changes_no_other(void **state)
{
    const struct record *grown = NULL;
    grow_followers(*state, &grown, 2, 2);
    /* Two more than the shards have room for. */
    const struct workload *workload = stateful_set(*state, "c-follower", 10, LAYOUT_LEADER_FOLLOWER, 2, 4);
    assert_string_equal(shards_of(*state, workload, grown), "0101232301");
    for (unsigned members = 0; members < 1U << 11; members++) {
        struct arena arena = {0};
        const struct record *first = members >> 10 ? grown : NULL;
        const struct position *expected = line_up(&arena, workload, first);
        struct record *record = record_of(&arena, workload, first, first ? members | 0xf : members);
        for (int i = 0; i < (int)(members % 5); i++)
            *ARENA_PUSH(&arena, record->members, record->member_count) =
                (struct record_member){.name = arena_printf(&arena, "c-leader-%d", i), .shard = i};
        for (int i = 0; i < 10; i++) {
            struct pod pod = {.meta.owner_kind = "StatefulSet",
                              .member = arena_printf(&arena, "c-follower-%d", i),
                              .settings = workload->settings};
            struct position position = position_of_pod(&arena, &pod, 0, record);
            assert_memory_equal(&position, &expected[i], sizeof position);
        }
        arena_free(&arena);
    }
}

static void followers_are_placed_anew_until_the_cluster_forms(void **state)
{
    struct record *record =
        record_of(*state, stateful_set(*state, "c-follower", 6, LAYOUT_LEADER_FOLLOWER, 2, 0), NULL, ~0U);
    const struct workload *mended = stateful_set(*state, "c-follower", 6, LAYOUT_LEADER_FOLLOWER, 2, 3);
    record->layout = "leader-follower";
    record->replicas_per_shard = 2;
    assert_string_equal(shards_of(*state, mended, record), "012345");
    record->formed = false;
    assert_string_equal(shards_of(*state, mended, record), "012012");
}

/* Three nodes, and shard 2 is made of c-2 and c-4, which took the nodes of c-8 and c-7. */
static struct record *shrunk_record(struct arena *arena)
{
    static const char *const hosts[] = {"a", "b", "c", "a", "b", "c", "a", "b", "c"};
    static const int shards[] = {0, 0, 2, 1, 2, 1};
    struct record *record = ARENA_NEW(arena, struct record, 1);
    record->formed = true;
    for (int i = 0; i < (int)COUNT_OF(hosts); i++) {
        const char *name = arena_printf(arena, "c-%d", i);
        if (i >= (int)COUNT_OF(shards)) {
            *ARENA_PUSH(arena, record->departures, record->departure_count) =
                (struct record_departure){name, hosts[i]};
            continue;
        }
        *ARENA_PUSH(arena, record->members, record->member_count) =
            (struct record_member){.name = name, .shard = shards[i], .node_index = i, .node_id = name};
        *ARENA_PUSH(arena, record->identities, record->identity_count) =
            (struct record_identity){.id = name, .host = hosts[i]};
    }
    return record;
}

static void members_that_come_back_join_a_shard_that_lacks_their_node(void **state)
{
    struct record *record = shrunk_record(*state);
    struct workload *workload = stateful_set(*state, "c", 12, LAYOUT_GROUPED, 2, 0);
    assert_string_equal(shards_of(*state, workload, record), "002121210333");
    *ARENA_PUSH(*state, record->members, record->member_count) =
        (struct record_member){.name = "c-7", .shard = 1, .node_id = ""};
    assert_string_equal(shards_of(*state, workload, record), "002121210333");
    record->departure_count = 0;
    assert_string_equal(shards_of(*state, workload, record), "002121012333");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_layout_has_its_formula),
        ARENA_TEST(layouts_take_the_names_that_people_use),
        ARENA_TEST(the_pod_of_a_shards_statefulset_has_its_position),
        ARENA_TEST(members_that_come_back_join_a_shard_that_lacks_their_node),
        ARENA_TEST(growth_keeps_every_member_where_it_is),
        ARENA_TEST(recording_some_positions_changes_no_other),
        ARENA_TEST(the_desired_members_are_as_cautious_as_their_workloads),
        ARENA_TEST(followers_fill_the_shards_that_are_short),
        ARENA_TEST(recording_some_followers_changes_no_other),
        ARENA_TEST(followers_are_placed_anew_until_the_cluster_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
