/* All that a Valkey peer can say: CLUSTER NODES, INFO, and the RESP around them. */
#include "server/valkey/parse.h"
#include "server/valkey/probe.h"
#include "tests/fuzz/fuzz.h"

static void read_replies(struct arena *arena, struct span input)
{
    struct reply_stream whole = {0}, halves = {0};
    struct error error;
    size_t half = input.length / 2;
    bool sound = reply_stream_feed(&whole, input, 1 << 20, &error);
    bool sound_in_halves =
        reply_stream_feed(&halves, (struct span){input.at, half}, 1 << 20, &error) &&
        reply_stream_feed(&halves, (struct span){input.at + half, input.length - half}, 1 << 20, &error);
    REQUIRE(sound == sound_in_halves);
    REQUIRE(!sound || whole.count == halves.count);

    struct probe_memory memory = {0};
    if (sound && whole.count >= probe_encode(buf_new(arena, 4096), &memory)) {
        struct report report = report_blank();
        probe_read(arena, whole.replies, (struct probe_login){"", "secret"}, &memory, &report);
        REQUIRE(report.reach == REACH_UP || report.reach == REACH_LOADING || *report.reason);
    }
    arena_free(&whole.arena);
    arena_free(&halves.arena);
}

static void exercise(struct arena *arena, struct span input)
{
    struct error error;
    struct report report = report_blank();
    if (parse_cluster_nodes(arena, input, &report, &error))
        REQUIRE(report.self >= report.peers && report.self < report.peers + report.peer_count);
    report = report_blank();
    if (parse_info(arena, input, &report, &error))
        REQUIRE(report.keys >= 0 && (report.reach == REACH_UP || report.reach == REACH_LOADING));
    read_replies(arena, input);
}
