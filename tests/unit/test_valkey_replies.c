/* Replies as Valkey 9.1 and Redis 7.0 give them, and as nothing should. */
#include <string.h>

#include "base/memory.h"
#include "policy/access/fault.h"
#include "server/valkey/parse.h"
#include "server/valkey/probe.h"
#include "tests/unit/support/unit.h"

#define A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define C "cccccccccccccccccccccccccccccccccccccccc"
#define MYSELF A " 10.0.0.1:6379@16379 myself,master - 0 0 1 connected"
#define INFO_HEAD "# Server\r\nrun_id:" A "\r\nuptime_in_seconds:8\r\n\r\n# Cluster\r\ncluster_enabled:1\r\n"
#define PRIMARY_INFO INFO_HEAD "role:master\r\n# Keyspace\r\n"
#define TEXT(literal) ((struct reply){.kind = REPLY_TEXT, .text = span_of(literal)})
#define ERROR(literal) ((struct reply){.kind = REPLY_ERROR, .text = span_of(literal)})

static void release_stream(void *stream)
{
    arena_free(&((struct reply_stream *)stream)->arena);
}

/* A byte at a time, as the network may deliver it. NULL if it is refused. */
static const struct reply *decode(struct arena *arena, const char *bytes)
{
    struct reply_stream *stream = ARENA_NEW(arena, struct reply_stream, 1);
    arena_defer(arena, release_stream, stream);
    struct error error;
    for (const char *at = bytes; *at; at++) {
        if (!reply_stream_feed(stream, (struct span){at, 1}, 1024, &error))
            return NULL;
        assert_int_equal(stream->partial, at[1] != '\0');
    }
    assert_int_equal(stream->count, 1);
    return stream->replies;
}

static void the_codec_reads_resp2_within_limits(void **state)
{
    const struct reply *reply = decode(*state, "*4\r\n:-7\r\n$-1\r\n$2\r\n\r\n\r\n*1\r\n-ERR no\r\n");
    assert_int_equal(reply->items[0].integer, -7);
    assert_int_equal(reply->items[1].kind, REPLY_NIL);
    assert_string_equal(reply->items[2].text.at, "\r\n");
    assert_true(reply_is_error(&reply->items[3].items[0], "ERR"));
    static const char *const refused[] = {
        "*2147483647\r\n", "*60000\r\n*60000\r\n",           "*-2\r\n",     "$x\r\n",
        "#t\r\n",          "*1\r\n*1\r\n*1\r\n*1\r\n*1\r\n", "\x15\x03\x01"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_null(decode(*state, refused[i]));
}

static void cluster_nodes_has_odd_lines(void **state)
{
    struct report report = report_blank();
    struct error error;
    assert_true(parse_cluster_nodes(
        *state,
        span_of(B " fd00::2:6380@16379,cache-1.cache,shard-id=x slave,fail?,novel " A
                  " 0 17 3 disconnected\r\n" A
                  " :6379@7000, myself,master - 0 0 3 connected 9 0-8 100 [5->-" B "] [77-<-" C "]\n" C
                  " :0@0 master,fail,noaddr - 1 2 9000000000 disconnected 16000-16383\n" C
                  " 10.0.0.4:6379@16379 slave,nofailover - 0 0 0 connected\n" C
                  " 10.0.0.5:6379@16379 handshake - 0 0 0 connected\n\n"),
        &report, &error));
    assert_int_equal(report.peer_count, 5);
    const struct peer *peers = report.peers;
    assert_string_equal(peers[0].ip, "fd00::2");
    assert_int_equal(peers[0].port, 6380);
    assert_int_equal(peers[0].flags, PEER_REPLICA | PEER_SUSPECTED);
    assert_string_equal(peers[0].primary_id, A);
    assert_false(peers[0].connected);
    assert_ptr_equal(report.self, &peers[1]);
    assert_string_equal(report.self->ip, "");
    assert_int_equal(report.bus_port, 7000);
    assert_string_equal(slots_format(*state, report.self->slots), "0-9,100");
    assert_int_equal(report.open_slot_count, 2);
    assert_false(report.open_slots[0].importing);
    assert_true(report.open_slots[1].importing && report.open_slots[1].slot == 77);
    assert_string_equal(report.open_slots[1].peer_id, C);
    assert_int_equal(peers[2].flags, PEER_PRIMARY | PEER_FAILED | PEER_NO_ADDRESS);
    assert_int_equal(peers[2].epoch, 9000000000);
    assert_int_equal(slots_size(peers[2].slots), 384);
    assert_string_equal(peers[3].primary_id, "");
    assert_int_equal(peers[4].flags, PEER_HANDSHAKE);
}

static void half_a_view_is_no_view(void **state)
{
    static const char *const texts[] = {"",
                                        MYSELF "\n" MYSELF,
                                        MYSELF " 16384",
                                        MYSELF " 9-3",
                                        MYSELF " 5-",
                                        MYSELF " [5->-short]",
                                        MYSELF "\n" B " 10.0.0.2:6379@16379 master - 0 0 1",
                                        "short 10.0.0.1:6379@16379 myself - 0 0 1 connected",
                                        A " 10.0.0.1:70000@1 myself - 0 0 1 connected",
                                        B " 10.0.0.2:6379@16379 master - 0 0 1 connected"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct report report = report_blank();
        struct error error;
        assert_false(parse_cluster_nodes(*state, span_of(texts[i]), &report, &error));
    }
}

static void info_counts_every_database_and_never_guesses_zero(void **state)
{
    struct report report = report_blank();
    struct error error;
    assert_true(parse_info(
        *state,
        span_of("used_memory:30\r\nused_memory_rss:99\r\nmaxmemory:50\r\nmaxmemory_policy:allkeys-lru\r\n"
                "expired_keys:3\r\nrdb_last_load_keys_expired:4\r\n"
                "aof_enabled:1\r\nasync_loading:1\r\nconnected_slaves:2\r\n" PRIMARY_INFO
                "db0:keys=2,expires=0\r\ndb11:keys=40,expires=0,avg_ttl=0\r\n"),
        &report, &error));
    assert_int_equal(report.keys, 42);
    assert_int_equal(report.expired_keys, 7);
    assert_int_equal(report.replica_count, 2);
    assert_int_equal(report.reach, REACH_LOADING);
    assert_true(report.used_memory == 30 && report.max_memory == 50 && report.aof);
    assert_false(report.replica || report.never_synced);
    assert_true(parse_info(
        *state,
        span_of(INFO_HEAD
                "role:slave\r\nmaster_link_status:up\r\nmaster_last_io_seconds_ago:13\r\n# Keyspace\r\n"),
        &report, &error));
    assert_int_equal(report.link_idle_s, 13);
    static const char *const refused[] = {INFO_HEAD "role:master\r\n", PRIMARY_INFO "db0:keys=many\r\n",
                                          PRIMARY_INFO "db0:keys=9223372036854775807\r\ndb1:keys=1\r\n",
                                          "role:master\r\n# Keyspace\r\n"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        report = report_blank();
        assert_false(parse_info(*state, span_of(refused[i]), &report, &error));
    }
}

static void lag_counts_only_replicas_that_have_acknowledged_a_sync(void **state)
{
    struct report report = report_blank();
    struct error error;
    assert_true(parse_info(
        *state,
        span_of(INFO_HEAD "role:master\r\n"
                          "slave0:ip=10.0.0.1,port=6379,state=online,offset=900,lag=7,type=replica\r\n"
                          "slave1:ip=fd00::2,port=6379,state=online,offset=400,lag=1\r\n"
                          "slave2:ip=10.0.0.3,port=6379,state=wait_bgsave,offset=1,lag=50\r\n"
                          "slave3:ip=10.0.0.4,port=6379,state=online,offset=0,lag=40\r\n"
                          "master_repl_offset:1000\r\n# Keyspace\r\n"),
        &report, &error));
    assert_int_equal(report.replica_lag_bytes, 600);
    assert_int_equal(report.replica_lag_s, 7);
}

static void an_unknown_job_state_is_still_running(void **state)
{
    const struct reply *jobs =
        decode(*state, "*2\r\n*8\r\n+operation\r\n+IMPORT\r\n+slot_ranges\r\n+1-5 "
                       "9-9\r\n+cow_size\r\n:0\r\n+state\r\n+waiting-for-paused\r\n"
                       "*10\r\n+operation\r\n+EXPORT\r\n+slot_ranges\r\n+7-7\r\n+target_node\r\n+" B
                       "\r\n+state\r\n+failed\r\n+message\r\n+OOM\r\n");
    struct report report = report_blank();
    struct error error;
    assert_true(parse_slot_jobs(*state, jobs, &report, &error));
    assert_true(report.jobs[0].importing && report.jobs[0].state == JOB_RUNNING);
    assert_string_equal(report.jobs[0].target_id, "");
    assert_int_equal(report.jobs[1].state, JOB_FAILED);
    assert_string_equal(report.jobs[1].target_id, B);
    assert_false(parse_slot_jobs(*state, decode(*state, "*1\r\n:1\r\n"), &report, &error));
}

static struct report probe(struct arena *arena, struct probe_memory *memory, struct reply others,
                           struct reply nodes, struct reply info)
{
    struct report report;
    memory->skipped = 0;
    const struct reply replies[] = {others, nodes, TEXT("cluster_state:ok\r\n"), others, others, others,
                                    others, info};
    probe_read(arena, replies, (struct probe_login){"warden", "secret"}, memory, &report);
    return report;
}

static void refusals_say_what_kind_they_are(void **state)
{
    struct probe_memory memory = {0};
    struct reply loading = ERROR("LOADING Redis is loading"), busy = ERROR("BUSY running a script"),
                 denied = ERROR("NOPERM no");
    struct report report = probe(*state, &memory, loading, loading, TEXT(PRIMARY_INFO));
    assert_true(report.reach == REACH_LOADING && !report.self && report.uptime_s == 8 && memory.skipped == 0);
    report = probe(*state, &memory, busy, busy, busy);
    assert_true(report.reach == REACH_UNKNOWN && !*report.problem);
    report = probe(*state, &memory, denied, denied, denied);
    assert_string_equal(report.problem, FAULT_COMMAND_DENIED);
    assert_contains(report.reason, "grant it +cluster|nodes +info,");
    report = probe(*state, &memory, denied, denied, TEXT(PRIMARY_INFO));
    assert_string_equal(report.problem, FAULT_COMMAND_DENIED);
    report = probe(*state, &memory, denied, denied,
                   TEXT("run_id:" B "\r\nrole:master\r\ncluster_enabled:0\r\n# Keyspace\r\n"));
    assert_true(report.reach == REACH_UP && !*report.problem);

    report = probe(*state, &memory, ERROR("ERR unknown command"), TEXT(MYSELF), TEXT(PRIMARY_INFO));
    assert_true(report.reach == REACH_UP && report.state_ok && !report.config_readable &&
                !report.has_slot_jobs);
    assert_int_equal(probe_encode(buf_new(*state, 4096), &memory), 3);
}

static void a_promoted_replica_tells_how_much_it_had_and_its_timing(void **state)
{
    struct probe_memory memory = {0};
    struct reply config = *decode(
        *state, "*6\r\n+save\r\n+3600 1\r\n+repl-timeout\r\n+60\r\n+repl-ping-replica-period\r\n+10\r\n");
    struct report report = probe(*state, &memory, ERROR("ERR"), TEXT(MYSELF),
                                 TEXT("master_replid2:" B "\r\nsecond_repl_offset:101\r\n"
                                      "repl_backlog_first_byte_offset:5000000001\r\n" PRIMARY_INFO));
    assert_string_equal(report.previous_replication_id, B);
    assert_int_equal(report.previous_offset, 100);
    assert_int_equal(report.backlog_start, 5000000000);
    assert_true(!report.saves_snapshots && report.replica_ping_ms == 0);

    const struct reply replies[] = {ERROR("ERR"),
                                    TEXT(MYSELF),
                                    TEXT(""),
                                    config,
                                    config,
                                    config,
                                    ERROR("NOPERM"),
                                    TEXT("master_replid2:0000000000000000000000000000000000000000\r\nsecond_"
                                         "repl_offset:-1\r\n" PRIMARY_INFO)};
    probe_read(*state, replies, (struct probe_login){"", ""}, &(struct probe_memory){0}, &report);
    assert_string_equal(report.previous_replication_id, "");
    assert_int_equal(report.previous_offset, 0);
    assert_true(report.saves_snapshots);
    assert_int_equal(report.replica_ping_ms, 10000);
    assert_int_equal(report.replication_timeout_ms, 60000);
}

static void a_server_that_is_too_old_is_called_so(void **state)
{
    /* The answers of Redis 6.2.6. */
    struct report report = probe(*state, &(struct probe_memory){0},
                                 ERROR("ERR Unknown subcommand or wrong number of arguments for 'GET'."),
                                 TEXT(MYSELF), ERROR("ERR syntax error"));
    assert_string_equal(report.problem, FAULT_NOT_VALKEY);
    assert_contains(report.reason, "too old");
    report =
        probe(*state, &(struct probe_memory){0}, ERROR("ERR"), TEXT(MYSELF), ERROR("ERR unknown command"));
    assert_contains(report.reason, "under their own names");
}

static void a_busy_server_tells_what_ends_that(void **state)
{
    static const char *const refusals[] = {
        [BUSY_SCRIPT] =
            "BUSY Valkey is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.",
        [BUSY_FUNCTION] =
            "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.",
        [BUSY_MODULE] = "BUSY Slow module operation",
    };
    for (enum busy busy = BUSY_SCRIPT; busy <= BUSY_MODULE; busy++) {
        struct reply refusal = ERROR(refusals[busy]);
        assert_int_equal(probe(*state, &(struct probe_memory){0}, refusal, refusal, refusal).busy, busy);
    }
}

/* `config` is a reply to CONFIG GET, or NULL where that is denied. */
static struct report probe_with(struct arena *arena, const char *config, const char *info)
{
    struct report report;
    struct reply settings = config ? *decode(arena, config) : ERROR("NOPERM");
    const struct reply replies[] = {
        ERROR("ERR"), TEXT(MYSELF), TEXT(""),        settings,
        settings,     settings,     ERROR("NOPERM"), TEXT(arena_printf(arena, "%s" PRIMARY_INFO, info))};
    probe_read(arena, replies, (struct probe_login){"", ""}, &(struct probe_memory){0}, &report);
    assert_int_equal(report.reach, REACH_UP);
    return report;
}

static void a_failed_save_counts_only_where_it_stops_writes(void **state)
{
    static const char snapshot[] = "rdb_last_bgsave_status:err\r\n";
    static const struct {
        const char *config, *info;
        enum save_failure failure;
    } rows[] = {
        {"*2\r\n+save\r\n+60 1\r\n", snapshot, SAVE_FAILURE_SNAPSHOT},
        {NULL, snapshot, SAVE_FAILURE_SNAPSHOT},
        {"*2\r\n+save\r\n+\r\n", snapshot, SAVE_FAILURE_NONE},
        {"*4\r\n+save\r\n+60 1\r\n+stop-writes-on-bgsave-error\r\n+no\r\n", snapshot, SAVE_FAILURE_NONE},
        {"*0\r\n", "aof_enabled:1\r\naof_last_write_status:err\r\n", SAVE_FAILURE_AOF},
        {"*0\r\n", "aof_enabled:0\r\naof_last_write_status:err\r\n", SAVE_FAILURE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(probe_with(*state, rows[i].config, rows[i].info).save_failure, rows[i].failure);
}

static void limits_and_versions_are_read(void **state)
{
    static const char two[] = "*2\r\n+min-replicas-to-write\r\n+2\r\n",
                      good[] = "min_slaves_good_slaves:1\r\n";
    assert_int_equal(probe_with(*state, two, good).min_replicas, 2);
    assert_int_equal(probe_with(*state, two, good).good_replicas, 1);
    assert_int_equal(probe_with(*state, NULL, good).min_replicas, 1);
    assert_int_equal(probe_with(*state, two, "").min_replicas, 0); /* min-replicas-max-lag 0 turns it off */

    for (int most = 16; most <= 17; most++) {
        const char *info = arena_printf(
            *state,
            "connected_clients:5\r\ncluster_connections:10\r\nconnected_slaves:1\r\nmaxclients:%d\r\n", most);
        assert_int_equal(probe_with(*state, NULL, info).at_max_clients, most == 16);
    }
    struct version version =
        probe_with(*state, NULL, "redis_version:7.2.4\r\nvalkey_version:9.1.3\r\n").version;
    assert_true(version.valkey && version.major == 9 && version.minor == 1 && version.patch == 3);
    version = probe_with(*state, NULL, "redis_version:7.0.15\r\n").version;
    assert_true(!version.valkey && version.major == 7 && version.patch == 15);
}

static bool never_synced(struct arena *arena, struct probe_memory *memory, const char *primary,
                         const char *replication, const char *link)
{
    const char *nodes = arena_printf(arena, A " :1@2 myself,slave %s 0 0 1 connected", primary);
    const char *info = arena_printf(arena, INFO_HEAD "role:slave\r\nmaster_replid:%s\r\n%s\r\n# Keyspace\r\n",
                                    replication, link);
    struct report report = probe(arena, memory, ERROR("ERR"), TEXT(nodes), TEXT(info));
    assert_int_equal(report.reach, REACH_UP);
    return report.never_synced;
}

static void a_replica_is_synced_only_with_the_primary_that_it_linked_to(void **state)
{
    struct probe_memory memory = {0};
    assert_true(never_synced(*state, &memory, B, A, "master_link_down_since_seconds:-1"));
    assert_false(never_synced(*state, &memory, B, B, "master_link_status:up"));
    assert_false(never_synced(*state, &memory, B, B, "master_link_down_since_seconds:0"));
    assert_true(never_synced(*state, &memory, C, B, "master_link_down_since_seconds:1"));
    assert_false(
        never_synced(*state, &memory, C, C, "master_link_down_since_seconds:0")); /* between probes */
}

static void the_ports_are_those_that_it_listens_on(void **state)
{
    struct report report =
        probe_with(*state, "*6\r\n+port\r\n+7000\r\n+tls-port\r\n+7001\r\n+tls-cluster\r\n+yes\r\n", "");
    assert_true(report.tls_cluster && report.plain_port == 7000 && report.tls_port == 7001);
    assert_int_equal(report.bus_port, 17001);
    assert_int_equal(probe_with(*state, "*4\r\n+port\r\n+7000\r\n+cluster-port\r\n+9\r\n", "").bus_port, 9);
    assert_int_equal(probe_with(*state, NULL, "").bus_port, 16379);
}

static void a_primary_user_is_ours_or_another(void **state)
{
    assert_int_equal(probe_with(*state, "*2\r\n+masteruser\r\n+repl\r\n", "").primary_auth,
                     PRIMARY_AUTH_OTHER_USER);
    assert_int_equal(
        probe_with(*state, "*4\r\n+masteruser\r\n+default\r\n+masterauth\r\n+\r\n", "").primary_auth,
        PRIMARY_AUTH_OURS);
    /* Left from a password that has been removed, it is refused by a primary that has none. */
    assert_int_equal(probe_with(*state, "*2\r\n+masterauth\r\n+stale\r\n", "").primary_auth,
                     PRIMARY_AUTH_OTHER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_codec_reads_resp2_within_limits),
        ARENA_TEST(cluster_nodes_has_odd_lines),
        ARENA_TEST(half_a_view_is_no_view),
        ARENA_TEST(info_counts_every_database_and_never_guesses_zero),
        ARENA_TEST(lag_counts_only_replicas_that_have_acknowledged_a_sync),
        ARENA_TEST(an_unknown_job_state_is_still_running),
        ARENA_TEST(refusals_say_what_kind_they_are),
        ARENA_TEST(a_server_that_is_too_old_is_called_so),
        ARENA_TEST(a_busy_server_tells_what_ends_that),
        ARENA_TEST(a_failed_save_counts_only_where_it_stops_writes),
        ARENA_TEST(limits_and_versions_are_read),
        ARENA_TEST(a_promoted_replica_tells_how_much_it_had_and_its_timing),
        ARENA_TEST(a_replica_is_synced_only_with_the_primary_that_it_linked_to),
        ARENA_TEST(the_ports_are_those_that_it_listens_on),
        ARENA_TEST(a_primary_user_is_ours_or_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
