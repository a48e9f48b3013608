#include <string.h>

#include "base/clock.h"
#include "server/cli/status_render.h"
#include "tests/unit/support/unit.h"

static const struct moment NOW = {.wall_ms = 1800000000000, .steady_ms = 50000};
static const struct heartbeat_watch NO_HEARTBEAT;

/* Shards of two, each pod on the next of the nodes, which go round three zones. */
static struct record *make_record(struct arena *arena, int shards, int nodes, const char *node_suffix)
{
    struct record *record = record_parse(arena, span_of("{\"format\":1}"));
    struct status *status = &record->status;
    record->namespace = "shop";
    record->cluster = "cache";
    record->layout = "grouped";
    record->manage = "full";
    record->owner = (struct record_owner){"default", "shardwarden", "shardwarden"};
    *status = (struct status){
        .phase = "Healthy", .summary = "All is well.", .survives_node_loss = true, .generation = 4};
    for (int pod = 0; pod < 2 * shards; pod++) {
        const char *name = arena_printf(arena, "cache-%d", pod);
        *ARENA_PUSH(arena, status->members, status->member_count) =
            (struct status_member){.member = name,
                                   .pod = name,
                                   .shard = pod / 2,
                                   .role = pod % 2 ? "replica" : "primary",
                                   .state = "up",
                                   .link = pod % 2 ? "up" : "",
                                   .host = arena_printf(arena, "node%d%s", pod % nodes + 1, node_suffix),
                                   .zone = arena_printf(arena, "%c", 'a' + pod % nodes % 3),
                                   .ip = "",
                                   .detail = "",
                                   .hold = ""};
    }
    for (int shard = 0; shard < shards; shard++) {
        const char **zones = ARENA_NEW(arena, const char *, 2);
        zones[0] = status->members[2 * shard].zone;
        zones[1] = status->members[2 * shard + 1].zone;
        *ARENA_PUSH(arena, status->shards, status->shard_count) =
            (struct status_shard){shard, 16384 / shards, "", "", zones, 2};
    }
    for (int node = 0; node < nodes; node++)
        *ARENA_PUSH(arena, status->losses, status->loss_count) =
            (struct status_loss){"node", status->members[node].host, true, "The cluster keeps serving."};
    return record;
}

static const char *draw(struct arena *arena, const struct record *record, size_t width, bool colour)
{
    struct page page = {.arena = arena, .out = buf_new(arena, 1 << 20), .width = width, .colour = colour};
    status_render_cluster(&page, &(struct view){.record = record, .doubt = ""});
    return buf_text(page.out);
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void three_shards_are_drawn_by_name(void **state)
{
    assert_string_equal(draw(*state, make_record(*state, 3, 3, ""), 80, false),
                        "shop/cache: Healthy\n"
                        "All is well.\n"
                        "layout grouped, manage full, controller default\n"
                        "\n"
                        "           shard 0    shard 1    shard 2\n"
                        "  zone a\n"
                        "    node1  P cache-0  r cache-3  .\n"
                        "  zone b\n"
                        "    node2  r cache-1  .          P cache-4\n"
                        "  zone c\n"
                        "    node3  .          P cache-2  r cache-5\n"
                        "\n"
                        "  P primary, r replica, ~ not in sync, x not up, ! its loss is not survived\n"
                        "\n"
                        "Shards\n"
                        "  0    5461 slots in a, b: primary cache-0, replica cache-1\n"
                        "  1    5461 slots in c, a: primary cache-2, replica cache-3\n"
                        "  2    5461 slots in b, c: primary cache-4, replica cache-5\n"
                        "\n"
                        "If a node is lost\n"
                        "  node1  The cluster keeps serving.\n"
                        "  node2  The cluster keeps serving.\n"
                        "  node3  The cluster keeps serving.\n"
                        "\n"
                        "What shardwarden is doing\n"
                        "  Nothing needs doing.\n");
}

/* One primary, cache-0, with three replicas. */
static struct record *make_replicated(struct arena *arena, const char *node_suffix)
{
    struct record *record = make_record(arena, 2, 4, node_suffix);
    record->mode = "replication";
    record->reign = (struct record_reign){.member = "cache-0", .run_id = "run", .term = 7};
    record->status.shard_count = 1;
    record->status.shards[0].slot_count = 0;
    record->status.loss_count = 0;
    record->status.members[2].role = "replica";
    record->status.members[2].link = "syncing";
    record->status.members[2].shard = record->status.members[3].shard = 0;
    return record;
}

static void a_primary_is_drawn_with_its_replicas_and_services(void **state)
{
    struct record *record = make_replicated(*state, "");
    record->status.members[3] =
        (struct status_member){"cache-3", "", 0, 3, "", "missing", "", "", "", "", "", "", 0};
    assert_string_equal(draw(*state, record, 80, false),
                        "shop/cache: Healthy\n"
                        "All is well.\n"
                        "mode replication, term 7, manage full, controller default\n"
                        "\n"
                        "  zone a\n"
                        "    node1      P cache-0\n"
                        "  zone b\n"
                        "    node2      r cache-1\n"
                        "  zone c\n"
                        "    node3      ~ cache-2\n"
                        "  (no node)    x cache-3\n"
                        "\n"
                        "  P primary, r replica, ~ not in sync, x not up, ! its loss is not survived\n"
                        "\n"
                        "Members\n"
                        "  primary   cache-0\n"
                        "  replicas  cache-1, cache-2 (syncing)\n"
                        "  no role   cache-3 (missing)\n"
                        "\n"
                        "Services\n"
                        "  cache-rw  for the primary\n"
                        "  cache-ro  for the replicas that are in sync\n"
                        "\n"
                        "What shardwarden is doing\n"
                        "  Nothing needs doing.\n");
}

static void services_are_named_under_observe_too_and_doubted_when_they_fail(void **state)
{
    struct record *record = make_replicated(*state, "");
    *ARENA_PUSH(*state, record->status.notes, record->status.note_count) =
        (struct status_note){"warning", "ServiceFailed", "It is not ours."};
    assert_contains(draw(*state, record, 80, false), "Do not rely on them now");
    record->manage = "observe";
    assert_contains(draw(*state, record, 80, false), "cache-rw");
}

static void a_narrow_page_without_names_has_no_shards_either(void **state)
{
    struct record *record = make_replicated(*state, "-10-120-33-201.compute.internal");
    record->status.members[0].pod = "a-very-long-release-name-0";
    const char *text = draw(*state, record, 40, false);
    assert_contains(text, "  P\n");
    assert_null(strstr(text, " shard "));
    assert_null(strstr(text, "slot"));
}

static void the_list_and_json_show_the_mode(void **state)
{
    const struct view plain = {.record = make_replicated(*state, ""), .doubt = ""},
                      sharded = {.record = make_record(*state, 3, 3, ""), .doubt = ""};
    struct page page = {.arena = *state, .out = buf_new(*state, 1 << 20), .width = 80};
    status_render_list(&page, &plain, 1, false);
    assert_contains(buf_text(page.out), "cache   Healthy   -        4/4");
    buf_clear(page.out);
    status_render_json(page.out, &plain);
    assert_contains(buf_text(page.out), "\"mode\":\"replication\",\"term\":7,");
    assert_int_equal(occurrences(buf_text(page.out), "\"mode\""), 1);
    buf_clear(page.out);
    status_render_json(page.out, &sharded);
    assert_contains(buf_text(page.out), "\"mode\":\"cluster\",\"format\"");
}

static void a_bad_placement_stands_out(void **state)
{
    for (int shards = 3; shards <= 30; shards += 27) {
        struct record *record = make_record(*state, shards, 3, "");
        struct status *status = &record->status;
        status->members[1].host = "node1";
        status->members[1].zone = "a";
        status->members[3].link = "syncing";
        status->members[5] = (struct status_member){
            "cache-5", "cache-5", 2, 1, "", "pending", "", "", "", "", "no node fits", "", 0};
        status->members[4].hold = "waits for a replica";
        status->losses[0] = (struct status_loss){"node", "node1", false, "Shard 0 loses every copy."};
        const char *text = draw(*state, record, 80, false);
        assert_contains(text, shards == 3
                                  ? "!   node1      P cache-0  ~ cache-3  .\n               r cache-1\n"
                                  : "!   node1      # ~ . P r");
        assert_contains(text, shards == 3 ? "  (no node)    .          .          x cache-5\n"
                                          : "  (no node)    . . x . .");
        assert_contains(text, "node1  Shard 0 loses every copy.");
        assert_contains(text, "replica cache-3 (syncing)");
        assert_contains(text, "pending  cache-5: no node fits");
        assert_contains(text, "holding  cache-4: waits for a replica");
    }
}

static void every_size_fits_the_terminal_and_shows_every_pod(void **state)
{
    static const int sizes[][2] = {{1, 2}, {3, 6}, {8, 3}, {30, 3}, {30, 60}, {120, 7}};
    for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
        struct record *record = make_record(*state, sizes[i / 2][0], sizes[i / 2][1],
                                            i % 2 ? "-10-120-33-201.ap-southeast-2.compute.internal" : "");
        const char *text = draw(*state, record, 80, false);
        for (struct span rest = span_of(text); rest.length;) {
            struct span line = span_cut(&rest, '\n');
            assert_in_range(line.length, 0, 80);
            assert_true(line.length == 0 || line.at[line.length - 1] != ' ');
        }
        assert_int_equal(occurrences(text, " P ") + occurrences(text, " P\n"), sizes[i / 2][0] + 1);
        assert_int_equal(occurrences(text, " r ") + occurrences(text, " r\n"), sizes[i / 2][0] + 1);
    }
    assert_contains(draw(*state, make_record(*state, 30, 60, ""), 80, false), "any one of the 60 nodes");
}

static void text_from_the_record_stays_text(void **state)
{
    struct record *record = make_record(*state, 3, 3, "\033[2J");
    record->status.summary = "a\033]0;title\007b\nc";
    *ARENA_PUSH(*state, record->status.notes, record->status.note_count) =
        (struct status_note){"warning", "Id\r", "\xe2\x80\xaeup"};
    const char *text = draw(*state, record, 80, false);
    assert_null(strpbrk(text, "\033\007\r\xe2"));
    assert_contains(text, "a\\x1b]0;title\\x07b\\x0ac");
    assert_null(strstr(draw(*state, record, 80, true), "\033[2J"));
    assert_contains(draw(*state, record, 80, true), "\033[32mHealthy\033[0m");
}

static void read_lease(struct arena *arena, struct lease_watch *watch, const char *holder, int64_t renewed_ms,
                       struct moment now)
{
    struct error error;
    const char *text = arena_printf(
        arena, "{\"spec\":{\"holderIdentity\":\"%s\",\"renewTime\":\"%s\",\"leaseDurationSeconds\":15}}",
        holder, timestamp_format(renewed_ms, 6).text);
    lease_watch_update(watch, 200, json_parse(arena, span_of(text), NULL, &error), now);
}

static struct view judge(struct arena *arena, const struct lease_watch *watch, struct moment now)
{
    return view_judge(arena, make_record(arena, 1, 2, ""), watch, &NO_HEARTBEAT, (struct workload_tally){0},
                      now);
}

static void only_a_renewal_proves_a_reconciler_alive(void **state)
{
    struct lease_watch watch = {0};
    read_lease(*state, &watch, "a", NOW.wall_ms - 1000, NOW);
    assert_int_equal(judge(*state, &watch, NOW).freshness, FRESHNESS_CURRENT);
    assert_true(judge(*state, &watch, NOW).provisional);
    read_lease(*state, &watch, "b", NOW.wall_ms, NOW);
    assert_true(judge(*state, &watch, NOW).provisional);
    read_lease(*state, &watch, "b", NOW.wall_ms + 2000, NOW);
    assert_false(judge(*state, &watch, NOW).provisional);
    struct moment later = {NOW.wall_ms + 16000, NOW.steady_ms + 16000};
    assert_int_equal(judge(*state, &watch, later).freshness, FRESHNESS_STALE);
}

static void a_wrong_clock_does_not_make_a_record_stale(void **state)
{
    struct lease_watch watch = {0};
    read_lease(*state, &watch, "a", NOW.wall_ms - 3600000, NOW);
    assert_contains(judge(*state, &watch, NOW).doubt, "was last renewed at 2027-01-15T07:00:00Z");
    read_lease(*state, &watch, "a", NOW.wall_ms - 3598000, NOW);
    assert_int_equal(judge(*state, &watch, NOW).freshness, FRESHNESS_CURRENT);
}

/* A read, `after_ms` from NOW, by a user who gets `lease_status` for the Lease. */
static struct view hear(struct arena *arena, struct heartbeat_watch *watch, int lease_status, int64_t beat_ms,
                        int64_t after_ms)
{
    struct record *record = make_record(arena, 1, 2, "");
    struct moment now = {NOW.wall_ms + after_ms, NOW.steady_ms + after_ms};
    record->heartbeat_ms = beat_ms;
    heartbeat_watch_update(watch, record, now);
    return view_judge(arena, record, &(struct lease_watch){.status = lease_status}, watch,
                      (struct workload_tally){0}, now);
}

static void without_the_lease_only_a_recent_beat_proves_a_reconciler_alive(void **state)
{
    static const struct {
        int64_t beat_ms, after_ms;
        enum freshness freshness;
        bool provisional;
    } reads[] = {
        {-5000, 0, FRESHNESS_CURRENT, true},      {3000, 3000, FRESHNESS_CURRENT, false},
        {3000, 13000, FRESHNESS_CURRENT, false},  {3000, 13001, FRESHNESS_CURRENT, true},
        {3000, 33000, FRESHNESS_CURRENT, true},   {3000, 33001, FRESHNESS_STALE, true},
        {40000, 40000, FRESHNESS_CURRENT, false},
    };
    struct heartbeat_watch watch = {0};
    for (size_t i = 0; i < sizeof reads / sizeof *reads; i++) {
        struct view view = hear(*state, &watch, 403, NOW.wall_ms + reads[i].beat_ms, reads[i].after_ms);
        assert_int_equal(view.freshness, reads[i].freshness);
        assert_int_equal(view.provisional, reads[i].provisional);
    }
}

static void an_old_heartbeat_is_stale_until_it_is_seen_to_move(void **state)
{
    struct heartbeat_watch watch = {0};
    assert_contains(hear(*state, &watch, 403, NOW.wall_ms - 3600000, 0).doubt,
                    "its last heartbeat was at 2027-01-15T07:00:00Z");
    assert_int_equal(hear(*state, &watch, 403, NOW.wall_ms - 3592000, 8000).freshness, FRESHNESS_CURRENT);
    assert_int_equal(hear(*state, &watch, 403, 0, 9000).freshness, FRESHNESS_UNKNOWN);
}

static void the_lease_counts_before_the_heartbeat(void **state)
{
    struct heartbeat_watch watch = {0};
    assert_contains(hear(*state, &watch, 200, NOW.wall_ms, 0).doubt, "nobody holds");
    assert_contains(hear(*state, &watch, 404, NOW.wall_ms + 1, 1).doubt, "does not exist");
}

static void a_record_is_not_healthy_while_stale_or_behind(void **state)
{
    static const struct {
        struct lease_watch lease;
        struct workload_tally workloads;
        bool healthy, provisional;
        const char *doubt;
    } cases[] = {
        {{.status = 404}, {0}, false, false, "Lease shardwarden/shardwarden does not exist"},
        {{.status = 200}, {0}, false, false, "nobody holds"},
        {{.status = 403}, {4, true}, true, false, "you may not read Lease"},
        {{.status = 503}, {4, true}, true, true, "could not read Lease"},
        {{.status = 403}, {5, false}, false, false, "workloads have changed"},
        {{.status = 403}, {1, true}, false, false, "workloads have changed"},
        {{.status = 403}, {1, false}, true, false, "Cannot tell"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct view view = view_judge(*state, make_record(*state, 1, 2, ""), &cases[i].lease, &NO_HEARTBEAT,
                                      cases[i].workloads, NOW);
        assert_contains(view.doubt, cases[i].doubt);
        assert_int_equal(view_is_healthy(&view), cases[i].healthy);
        assert_int_equal(view.provisional, cases[i].provisional);
    }
}

static void the_list_and_json_show_doubts(void **state)
{
    struct record *broken = record_parse(*state, span_of("{"));
    broken->namespace = "x";
    broken->cluster = "broken";
    const struct lease_watch gone = {.status = 404};
    const struct view views[] = {judge(*state, &gone, NOW), view_judge(*state, broken, &gone, &NO_HEARTBEAT,
                                                                       (struct workload_tally){0}, NOW)};
    struct page page = {.arena = *state, .out = buf_new(*state, 1 << 20), .width = 80};
    status_render_list(&page, views, 2, true);
    assert_string_equal(buf_text(page.out),
                        "NAMESPACE   NAME     PHASE             SHARDS   UP    SURVIVES   NOTES\n"
                        "shop        cache    Healthy (stale)   1        2/2   node       0\n"
                        "x           broken   Unreadable        0        0/0   neither    0\n");
    buf_clear(page.out);
    page.width = 60;
    status_render_list(&page, views, 2, true);
    assert_contains(buf_text(page.out), "NAMESPACE NAME   PHASE           SHARDS UP  SURVIVES NOTES\n");
    buf_clear(page.out);
    status_render_json(page.out, &views[0]);
    struct error error;
    json_object *json = json_parse(*state, buf_span(page.out), NULL, &error);
    assert_string_equal(json_text(json, "freshness"), "stale");
    assert_string_equal(json_text(json, "status.phase"), "Healthy");
    assert_false(json_is_true(json, "healthy"));
}

static void exposure_is_any_loss_that_is_not_survived(void **state)
{
    struct record *record = make_record(*state, 3, 3, "");
    struct status *status = &record->status;
    const struct view view = {.record = record};
    assert_null(view_exposure(*state, &view));
    status->losses[1] = (struct status_loss){"node", "node2", false, "No copy is left."};
    assert_contains(view_exposure(*state, &view), "the loss of node node2. No copy is left.");
    *ARENA_PUSH(*state, status->notes, status->note_count) =
        (struct status_note){"warning", "Exposed", "Add a node"};
    assert_string_equal(view_exposure(*state, &view), "Add a node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(three_shards_are_drawn_by_name),
        ARENA_TEST(a_primary_is_drawn_with_its_replicas_and_services),
        ARENA_TEST(services_are_named_under_observe_too_and_doubted_when_they_fail),
        ARENA_TEST(a_narrow_page_without_names_has_no_shards_either),
        ARENA_TEST(the_list_and_json_show_the_mode),
        ARENA_TEST(a_bad_placement_stands_out),
        ARENA_TEST(every_size_fits_the_terminal_and_shows_every_pod),
        ARENA_TEST(text_from_the_record_stays_text),
        ARENA_TEST(only_a_renewal_proves_a_reconciler_alive),
        ARENA_TEST(a_wrong_clock_does_not_make_a_record_stale),
        ARENA_TEST(without_the_lease_only_a_recent_beat_proves_a_reconciler_alive),
        ARENA_TEST(an_old_heartbeat_is_stale_until_it_is_seen_to_move),
        ARENA_TEST(the_lease_counts_before_the_heartbeat),
        ARENA_TEST(a_record_is_not_healthy_while_stale_or_behind),
        ARENA_TEST(the_list_and_json_show_doubts),
        ARENA_TEST(exposure_is_any_loss_that_is_not_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
