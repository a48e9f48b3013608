/* The pool against scripted peers on loopback, with Kubernetes replaced by two pods in memory. */
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/valkey/directory.h"
#include "server/valkey/pool.h"
#include "tests/unit/support/peer.h"
#include "tests/unit/support/unit.h"

#define RUN_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define PASSWORD "hunter2-first"

enum {
    PODS = 2,
    GIVE_UP_MS = 20000
};

static struct world {
    struct arena arena;
    struct pool *pool;
    struct fake_peer peers[PODS], stranger;
    struct pod pods[PODS];
    struct settings settings[PODS];
    struct report reports[PODS];

    _Atomic(const char *) secret, previous, configuration;
    atomic_bool api_hangs, pod_replaced;
    int refusing_socket;
    atomic_int api_calls, heartbeat;
} * world;

static bool look_up(const void *context, struct arena *arena, const char *namespace, const char *name,
                    struct identity_facts *facts, struct error *error)
{
    (void)context, (void)arena, (void)namespace, (void)error;
    static const struct host host = {.presence = HOST_PRESENT, .ready = true, .boot_id = "boot"};
    world->api_calls++;
    while (world->api_hangs)
        (void)poll(NULL, 0, 2);
    facts->pod = world->pod_replaced ? NULL : &world->pods[text_equal(name, "pod-1")];
    facts->host = &host;
    return true;
}

static void read_source(const void *context, struct arena *arena, const char *namespace,
                        enum source_kind kind, const char *name, struct source *secret)
{
    (void)context, (void)namespace, (void)name;
    world->api_calls++;
    if (kind == SOURCE_CONFIG_MAP && !world->configuration) {
        *secret = (struct source){.error = "too many requests", .passing = true};
        return;
    }
    if (kind == SOURCE_CONFIG_MAP) {
        *ARENA_PUSH(arena, secret->data.items, secret->data.count) =
            (struct pair){"valkey.conf", world->configuration};
        return;
    }
    *ARENA_PUSH(arena, secret->data.items, secret->data.count) = (struct pair){"password", world->secret};
    if (world->previous)
        *ARENA_PUSH(arena, secret->data.items, secret->data.count) =
            (struct pair){"previous-password", world->previous};
}

static int64_t heartbeat(const void *context, const char *node)
{
    (void)context, (void)node;
    return world->heartbeat;
}

static const struct directory DIRECTORY = {NULL, look_up, read_source, heartbeat};

static int set_up(void **state)
{
    static struct env_var password = {"VALKEY_PASSWORD", "", "auth", "password", true, ""};
    static struct container container = {
        .name = "valkey", .image = "valkey", .env = &password, .env_count = 1, .id = "c1", .running = true};
    const char *ip = *state ? *state : "127.0.0.1";
    world = memory_alloc(sizeof *world);
    world->secret = PASSWORD;
    world->heartbeat = 1;
    for (int i = 0; i < PODS; i++) {
        const char *name = i ? "pod-1" : "pod-0";
        world->peers[i].password = PASSWORD;
        fake_peer_start(&world->peers[i], ip);
        world->pods[i] =
            (struct pod){.meta = {.namespace = "test", .name = name, .uid = name},
                         .spec = {.node_name = "node", .containers = &container, .container_count = 1},
                         .ip = ip};
        world->settings[i] = (struct settings){.container = "",
                                               .auth_secret = "",
                                               .auth_user = "",
                                               .tls_secret = "",
                                               .tls_server_name = "",
                                               .port = world->peers[i].port};
    }
    world->pool = pool_open(&DIRECTORY);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    world->api_hangs = false;
    pool_free(world->pool);
    for (int i = 0; i < PODS; i++)
        fake_peer_stop(&world->peers[i]);
    fake_peer_stop(&world->stranger);
    if (world->refusing_socket)
        close(world->refusing_socket);
    arena_free(&world->arena);
    free(world);
    return 0;
}

static void observe(void)
{
    const struct pool_target targets[PODS] = {{&world->pods[0], &world->settings[0]},
                                              {&world->pods[1], &world->settings[1]}};
    pool_observe(world->pool, &world->arena, targets, PODS, world->reports);
    assert_null(strstr(world->reports[0].reason, "hunter2"));
}

#define FIRST (world->reports[0])
#define SECOND (world->reports[1])
#define OBSERVE_UNTIL(condition)                                                     \
    for (int64_t limit_ms = clock_steady_ms() + GIVE_UP_MS; observe(), !(condition); \
         pool_wait(world->pool, -1, 20))                                             \
        if (clock_steady_ms() > limit_ms)                                            \
    fail_msg("never: %s; last: %s", #condition, FIRST.reason)
#define BOTH_UP (FIRST.reach == REACH_UP && SECOND.reach == REACH_UP)

static struct reply call(const char *command, const char *argument, int timeout_ms)
{
    const struct span words[] = {span_of(command), span_of(argument)};
    struct pool_call one = {.pod_uid = "pod-0", .words = words, .word_count = 2};
    pool_call(world->pool, &world->arena, &one, 1, timeout_ms);
    return one.reply;
}

static void a_connection_is_kept_and_costs_no_api_call(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(FIRST.run_id, RUN_A);
    assert_int_equal(FIRST.bus_port, 7000);
    assert_int_equal(FIRST.primary_auth, PRIMARY_AUTH_OURS);
    assert_int_equal(FIRST.password_group, SECOND.password_group);
    assert_int_equal(world->api_calls, PODS + 1);
    for (int i = 0; i < 5; i++)
        OBSERVE_UNTIL(BOTH_UP);
    assert_int_equal(world->api_calls, PODS + 1);
    assert_int_equal(world->peers[0].connections, 1);
}

static void calls_keep_their_order_and_errors_show_no_password(void **state)
{
    (void)state;
    assert_int_equal(call("ECHO", "early", GIVE_UP_MS).kind, REPLY_NONE);
    OBSERVE_UNTIL(BOTH_UP);
    struct pool_call calls[2000];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct span *words = ARENA_NEW(&world->arena, struct span, 2);
        words[0] = span_of("ECHO");
        words[1] = span_of(arena_printf(&world->arena, "%01000zu", i));
        calls[i] = (struct pool_call){.pod_uid = i % 3 ? "pod-0" : "pod-1", .words = words, .word_count = 2};
    }
    pool_call(world->pool, &world->arena, calls, COUNT_OF(calls), GIVE_UP_MS);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_string_equal(calls[i].reply.text.at, calls[i].words[1].at);
    assert_string_equal(call("MIGRATE", PASSWORD, GIVE_UP_MS).text.at, "ERR syntax error near '[password]");
    assert_string_equal(call("CONFIG", PASSWORD, GIVE_UP_MS).text.at, "ERR unknown command 'CONFIG'");
}

static void a_close_and_a_refusal_prove_the_end_without_the_api(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->api_hangs = true;
    fake_peer_stop(&world->peers[0]);
    pool_wait(world->pool, -1, 100 * GIVE_UP_MS);
    observe();
    assert_int_equal(FIRST.reach, REACH_REFUSED);
    assert_string_equal(FIRST.ended_run_id, RUN_A);

    world->peers[0].run_id = 'b';
    fake_peer_start(&world->peers[0], "127.0.0.1");
    OBSERVE_UNTIL(FIRST.reach == REACH_UNKNOWN && SECOND.reach == REACH_UP && world->api_calls > PODS + 1);
    world->api_hangs = false;
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(FIRST.ended_run_id, RUN_A);
}

static void a_process_that_answers_again_has_not_ended(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(text_equal(FIRST.ended_run_id, RUN_A));
    fake_peer_start(&world->peers[0], "127.0.0.1");
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(FIRST.ended_run_id, "");
}

static void a_terminating_pod_that_exits_on_a_probe_has_ended(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->pods[0].meta.deleting = true;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].mood = MOOD_EXITING;
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    assert_string_equal(FIRST.ended_run_id, RUN_A);
}

static void a_close_proves_the_end_only_with_another_run_id(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].kick = true;
    OBSERVE_UNTIL(BOTH_UP && world->peers[0].connections == 2);
    assert_string_equal(FIRST.ended_run_id, "");
    fake_peer_stop(&world->peers[0]);
    world->peers[0].run_id = 'b';
    fake_peer_start(&world->peers[0], "127.0.0.1");
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(FIRST.ended_run_id, RUN_A);
}

static void a_hung_node_keeps_its_connection_and_a_reset_after_silence_proves_nothing(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].mood = MOOD_HUNG;
    OBSERVE_UNTIL(FIRST.reach == REACH_UNKNOWN && SECOND.reach == REACH_UP);
    assert_string_equal(FIRST.reason, "it does not answer");
    assert_int_equal(call("ECHO", "x", GIVE_UP_MS).kind, REPLY_NONE);
    world->peers[0].mood = MOOD_SOUND;
    OBSERVE_UNTIL(BOTH_UP);
    assert_int_equal(world->peers[0].connections, 1);

    world->peers[0].mood = MOOD_HUNG;
    OBSERVE_UNTIL(FIRST.reach == REACH_UNKNOWN);
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    assert_string_equal(FIRST.ended_run_id, "");
}

static void after_silence_a_login_waits_for_the_nodes_heartbeat(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].mood = MOOD_HUNG;
    assert_int_equal(call("ECHO", "x", 20).kind, REPLY_NONE);
    world->peers[0].mood = MOOD_SOUND;
    OBSERVE_UNTIL(strstr(FIRST.reason, "no heartbeat since"));
    assert_int_equal(world->peers[0].passwords_heard, 1);
    world->heartbeat++;
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(FIRST.ended_run_id, "");
}

static void a_stale_cache_gets_no_password_sent(void **state)
{
    (void)state;
    world->pod_replaced = true;
    OBSERVE_UNTIL(text_equal(FIRST.reason, "not logged in: the pod is gone"));
    assert_true(FIRST.unasked);
    assert_int_equal(world->peers[0].passwords_heard, 0);
}

static void a_rotated_password_is_picked_up(void **state)
{
    (void)state;
    world->peers[0].password = "hunter2-second\n";
    OBSERVE_UNTIL(text_equal(FIRST.problem, FAULT_WRONG_PASSWORD) && SECOND.reach == REACH_UP);
    assert_contains(FIRST.reason, "key password of Secret auth");
    world->secret = "hunter2-second\n";
    OBSERVE_UNTIL(BOTH_UP);

    /* One that has not restarted still takes the old one, and is followed when it changes in place. */
    world->peers[1].kick = true;
    OBSERVE_UNTIL(BOTH_UP && world->peers[1].connections == 2);
    assert_string_equal(pool_login(world->pool, "pod-1").password.at, PASSWORD);
    assert_int_not_equal(FIRST.password_group, SECOND.password_group);
    world->peers[1].password = "hunter2-second";
    OBSERVE_UNTIL(SECOND.primary_auth == PRIMARY_AUTH_OURS &&
                  span_is(pool_login(world->pool, "pod-1").password, "hunter2-second"));
    assert_int_equal(world->peers[1].connections, 2);
}

static void a_previous_password_is_tried_at_first_sight(void **state)
{
    (void)state;
    world->secret = world->peers[0].password = "hunter2-second";
    OBSERVE_UNTIL(FIRST.reach == REACH_UP && text_equal(SECOND.problem, FAULT_WRONG_PASSWORD));
    assert_contains(SECOND.reason, "previous-password");
    world->previous = PASSWORD;
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(pool_login(world->pool, "pod-1").password.at, PASSWORD);
}

/* The first pod's spec shows one port, and its ConfigMap names another. */
static void configure_first(int shown, int configured)
{
    static const char *words[] = {"valkey-server", "/conf/valkey.conf"};
    static struct mount mount = {"conf", "/conf", ""};
    static struct volume volume = {.name = "conf", .source_name = "conf"};
    struct container *container = ARENA_NEW(&world->arena, struct container, 1);
    *container = (struct container){.name = "valkey",
                                    .image = "valkey",
                                    .words = words,
                                    .word_count = 2,
                                    .command_count = 2,
                                    .ports = ARENA_NEW(&world->arena, struct container_port, 1),
                                    .port_count = 1,
                                    .mounts = &mount,
                                    .mount_count = 1,
                                    .id = "c1",
                                    .running = true};
    *container->ports = (struct container_port){"valkey", shown};
    world->pods[0].spec = (struct pod_spec){.node_name = "node",
                                            .containers = container,
                                            .container_count = 1,
                                            .volumes = &volume,
                                            .volume_count = 1};
    world->settings[0].port = 0;
    world->configuration = arena_printf(&world->arena, "port %d\nrequirepass " PASSWORD, configured);
}

/* Bound, so that nobody else takes it, but not listening. */
static int refusing_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    world->refusing_socket = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(world->refusing_socket, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(
        getsockname(world->refusing_socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    return ntohs(address.sin_port);
}

static void configure_first_with_its_variable(void)
{
    const struct container *plain = world->pods[0].spec.containers;
    configure_first(world->peers[0].port, world->peers[0].port);
    world->pods[0].spec.containers->env = plain->env;
    world->pods[0].spec.containers->env_count = 1;
}

static void observe_until_up_and_never_refused(void)
{
    bool was_refused = false;
    OBSERVE_UNTIL((was_refused |= FIRST.reach == REACH_REFUSED, BOTH_UP));
    assert_false(was_refused);
    assert_int_equal(FIRST.port, world->peers[0].port);
    assert_false(FIRST.port_is_presumed);
}

static void a_refusal_means_nothing_until_the_configuration_is_read(void **state)
{
    (void)state;
    configure_first(refusing_port(), world->peers[0].port);
    world->api_hangs = true;
    observe();
    assert_int_equal(FIRST.reach, REACH_UNKNOWN);
    assert_true(FIRST.port_is_presumed);
    world->api_hangs = false;
    observe_until_up_and_never_refused();

    /* From then on it costs no API call, neither at rest nor to prove the end. */
    int calls = world->api_calls;
    for (int i = 0; i < 5; i++)
        OBSERVE_UNTIL(BOTH_UP);
    assert_int_equal(world->api_calls, calls);
    world->api_hangs = true;
    fake_peer_stop(&world->peers[0]);
    pool_wait(world->pool, -1, 100 * GIVE_UP_MS);
    observe();
    assert_int_equal(FIRST.reach, REACH_REFUSED);
    assert_string_equal(FIRST.ended_run_id, RUN_A);
}

static void a_port_that_has_answered_stays_refused_without_the_configuration(void **state)
{
    (void)state;
    configure_first_with_its_variable();
    world->configuration = NULL;
    OBSERVE_UNTIL(BOTH_UP);
    world->api_hangs = true;
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    for (int i = 0; i < 10; i++) {
        pool_wait(world->pool, -1, 20);
        observe();
        assert_int_equal(FIRST.reach, REACH_REFUSED);
    }
}

static void what_listens_at_the_shown_port_gets_no_password(void **state)
{
    (void)state;
    struct fake_peer *other = ARENA_NEW(&world->arena, struct fake_peer, 1);
    fake_peer_start(other, "127.0.0.1");
    configure_first(other->port, world->peers[0].port);
    observe_until_up_and_never_refused();
    fake_peer_stop(other);
    assert_int_equal(other->passwords_heard, 0);
}

static void a_pod_that_started_with_an_older_port_is_still_reached(void **state)
{
    (void)state;
    configure_first(world->peers[0].port, refusing_port());
    observe_until_up_and_never_refused();
    int connections = world->peers[0].connections;
    world->peers[0].kick = true;
    OBSERVE_UNTIL(BOTH_UP && world->peers[0].connections > connections);
    assert_string_equal(FIRST.ended_run_id, "");
}

static struct fake_peer *start_stranger(enum peer_mood mood, const char *raw)
{
    fake_peer_stop(&world->stranger);
    world->stranger = (struct fake_peer){.mood = mood, .raw = raw};
    fake_peer_start(&world->stranger, "127.0.0.1");
    return &world->stranger;
}

#define HTTP_ERROR "HTTP/1.1 400 Bad Request\r\n\r\n"

static void a_stranger_at_the_configured_port_does_not_hide_the_server(void **state)
{
    (void)state;
    static const struct {
        enum peer_mood mood;
        const char *raw;
    } strangers[] = {{MOOD_RAW, HTTP_ERROR}, {MOOD_HANG_UP, ""}, {MOOD_RAW, "+OK\r\n"}};
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        pool_free(world->pool);
        world->pool = pool_open(&DIRECTORY);
        configure_first(world->peers[0].port, start_stranger(strangers[i].mood, strangers[i].raw)->port);
        observe_until_up_and_never_refused();
        assert_true(world->stranger.connections > 0);
    }
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(text_equal(FIRST.ended_run_id, RUN_A));
}

static void a_fault_stands_while_the_shown_port_is_closed(void **state)
{
    (void)state;
    struct fake_peer *stranger = start_stranger(MOOD_RAW, HTTP_ERROR);
    configure_first(refusing_port(), stranger->port);
    OBSERVE_UNTIL(text_equal(FIRST.problem, FAULT_NOT_VALKEY));
    bool stands = true;
    OBSERVE_UNTIL((stands &= text_equal(FIRST.problem, FAULT_NOT_VALKEY) && FIRST.reach == REACH_UNKNOWN &&
                             FIRST.port == stranger->port,
                   stranger->connections > 2));
    assert_true(stands);
    stranger->mood = MOOD_SOUND;
    OBSERVE_UNTIL(BOTH_UP);
}

static void the_fault_of_a_server_found_past_a_stranger_stands(void **state)
{
    (void)state;
    configure_first(world->peers[0].port, start_stranger(MOOD_RAW, HTTP_ERROR)->port);
    world->peers[0].password = "hunter2-second";
    OBSERVE_UNTIL(text_equal(FIRST.problem, FAULT_WRONG_PASSWORD));
    int strays = world->stranger.connections, tries = world->peers[0].connections;
    OBSERVE_UNTIL(world->peers[0].connections > tries && text_equal(FIRST.problem, FAULT_WRONG_PASSWORD));
    assert_int_equal(world->stranger.connections, strays);
    assert_int_equal(FIRST.port, world->peers[0].port);
}

static void a_changed_config_map_is_read_again(void **state)
{
    (void)state;
    int port = refusing_port();
    configure_first(port, port);
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    world->peers[0].password = "hunter2-second";
    world->configuration =
        arena_printf(&world->arena, "port %d\nrequirepass hunter2-typo", world->peers[0].port);
    OBSERVE_UNTIL(text_equal(FIRST.problem, FAULT_WRONG_PASSWORD));
    assert_contains(FIRST.reason, "key valkey.conf of ConfigMap conf");
    world->configuration =
        arena_printf(&world->arena, "port %d\nrequirepass hunter2-second", world->peers[0].port);
    OBSERVE_UNTIL(BOTH_UP);
}

static void the_port_is_known_before_any_pod_runs(void **state)
{
    (void)state;
    configure_first(refusing_port(), world->peers[0].port);
    world->pods[0].ip = world->pods[1].ip = "";
    world->settings[1].port = 0;
    OBSERVE_UNTIL(!FIRST.port_is_presumed);
    assert_int_equal(FIRST.port, world->peers[0].port);
}

static void a_name_is_tried_where_the_configuration_misleads(void **state)
{
    (void)state;
    configure_first_with_its_variable();
    world->configuration =
        arena_printf(&world->arena, "port %d\nrequirepass placeholder", world->peers[0].port);
    OBSERVE_UNTIL(BOTH_UP);
    assert_string_equal(pool_login(world->pool, "pod-0").password.at, PASSWORD);
}

static void a_server_without_a_password_needs_none(void **state)
{
    (void)state;
    world->peers[0].password = NULL;
    world->secret = "";
    OBSERVE_UNTIL(FIRST.reach == REACH_UP && text_equal(SECOND.problem, FAULT_NO_PASSWORD));
    assert_contains(SECOND.reason, "shardwarden.io/auth-secret");
    world->secret = PASSWORD;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].kick = true;
    OBSERVE_UNTIL(BOTH_UP && world->peers[0].passwords_heard);
    assert_int_equal(pool_login(world->pool, "pod-0").password.length, 0);
}

static void garbage_is_refused_and_gets_no_password(void **state)
{
    (void)state;
    static const struct {
        enum peer_mood mood;
        const char *raw, *problem, *reason;
    } cases[] = {
        {MOOD_RAW, "HTTP/1.1 400 Bad Request\r\n\r\n", FAULT_NOT_VALKEY, "not Valkey's protocol"},
        {MOOD_RAW, "*2147483647\r\n", FAULT_NOT_VALKEY, "more than 65536 items"},
        {MOOD_RAW, "+OK\r\n+OK\r\n", FAULT_NOT_VALKEY, "not asked for"},
        {MOOD_RAW, "-DENIED Running in protected mode\r\n", FAULT_PROTECTED_MODE, "protected-mode no"},
        {MOOD_RAW, "-ERR max number of clients reached\r\n", FAULT_MAX_CLIENTS, "maxclients"},
        {MOOD_ENDLESS, "$400000000\r\n", FAULT_NOT_VALKEY, "more than 4 KiB"},
        {MOOD_HANG_UP, "", FAULT_TLS_REQUIRED, "shardwarden.io/tls-secret"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pool_observe(world->pool, &world->arena, NULL, 0, NULL);
        world->peers[0].raw = cases[i].raw;
        world->peers[0].mood = cases[i].mood;
        OBSERVE_UNTIL(strstr(FIRST.reason, cases[i].reason) && SECOND.reach == REACH_UP);
        assert_string_equal(FIRST.problem, cases[i].problem);
    }
    assert_int_equal(world->peers[0].passwords_heard, 0);
}

static void an_endless_answer_to_a_probe_is_cut_off(void **state)
{
    (void)state;
    OBSERVE_UNTIL(BOTH_UP);
    world->peers[0].raw = "+";
    world->peers[0].mood = MOOD_ENDLESS_AFTER_LOGIN;
    OBSERVE_UNTIL(strstr(FIRST.reason, "more than 1024 KiB") && SECOND.reach == REACH_UP);
    assert_string_equal(FIRST.ended_run_id, "");
}

static struct sighting sighting_of(const char *run_id)
{
    const struct sighting *list;
    size_t count = pool_sightings(world->pool, &world->arena, &list);
    for (size_t i = 0; i < count; i++)
        if (text_equal(list[i].run_id, run_id))
            return list[i];
    return (struct sighting){.offset = -1};
}

/* With no probe. */
#define WAIT_UNTIL(condition)                                                                             \
    for (int64_t limit_ms = clock_steady_ms() + GIVE_UP_MS; !(condition); pool_wait(world->pool, -1, 20)) \
        if (clock_steady_ms() > limit_ms)                                                                 \
    fail_msg("never: %s", #condition)

static bool is_unseen_time_growing(void)
{
    int64_t before_ms = sighting_of(RUN_A).unseen_ms;
    (void)poll(NULL, 0, 3);
    return sighting_of(RUN_A).unseen_ms > before_ms;
}

static void sight_the_first(void)
{
    world->peers[1].run_id = 'c';
    OBSERVE_UNTIL(BOTH_UP);
    assert_int_equal(sighting_of(RUN_A).offset, 0);
}

static void a_primary_is_sighted_between_probes_and_outlives_its_pod(void **state)
{
    (void)state;
    sight_the_first();
    world->peers[0].info = "db0:keys=7\r\nmaster_replid:abc\r\nmaster_repl_offset:500\r\n";
    WAIT_UNTIL(sighting_of(RUN_A).offset == 500);
    assert_int_equal(sighting_of(RUN_A).keys, 7);
    assert_string_equal(sighting_of(RUN_A).replication_id, "abc");

    pool_observe(world->pool, &world->arena, NULL, 0, NULL);
    world->peers[0].info = "master_repl_offset:600\r\n";
    WAIT_UNTIL(sighting_of(RUN_A).offset == 600);
    fake_peer_stop(&world->peers[0]);
    WAIT_UNTIL(!is_unseen_time_growing());
    pool_observe(world->pool, &world->arena, NULL, 0, NULL);
    assert_int_equal(sighting_of(RUN_A).offset, 600);
    assert_false(is_unseen_time_growing());
}

static void a_primary_that_hangs_is_not_unseen_and_its_late_glance_is_not_taken_for_a_reply(void **state)
{
    (void)state;
    sight_the_first();
    world->peers[0].mood = MOOD_HUNG;
    WAIT_UNTIL(!is_unseen_time_growing());
    world->peers[0].mood = MOOD_SOUND;
    assert_string_equal(call("ECHO", "mine", GIVE_UP_MS).text.at, "mine");

    world->peers[0].mood = MOOD_HUNG;
    WAIT_UNTIL(!is_unseen_time_growing());
    int64_t unseen_ms = sighting_of(RUN_A).unseen_ms;
    OBSERVE_UNTIL(FIRST.reach == REACH_UNKNOWN);
    assert_false(FIRST.unasked);
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    assert_int_equal(sighting_of(RUN_A).unseen_ms, unseen_ms);
}

static void a_primary_that_closed_and_still_listens_is_unseen_and_unasked(void **state)
{
    (void)state;
    sight_the_first();
    world->api_hangs = true;
    world->peers[0].kick = true;
    OBSERVE_UNTIL(FIRST.unasked);
    assert_true(is_unseen_time_growing());
    fake_peer_stop(&world->peers[0]);
    OBSERVE_UNTIL(FIRST.reach == REACH_REFUSED);
    assert_false(FIRST.unasked);
    assert_false(is_unseen_time_growing());
}

static void a_demoted_primary_keeps_its_last_sighting(void **state)
{
    (void)state;
    sight_the_first();
    world->peers[0].info = "role:slave\r\nmaster_repl_offset:900\r\n";
    OBSERVE_UNTIL(FIRST.replica);
    assert_int_equal(sighting_of(RUN_A).offset, 0);
    assert_false(is_unseen_time_growing());
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(a_connection_is_kept_and_costs_no_api_call),
        {"over_ipv6", a_connection_is_kept_and_costs_no_api_call, set_up, tear_down, "::1"},
        POOL_TEST(calls_keep_their_order_and_errors_show_no_password),
        POOL_TEST(a_close_and_a_refusal_prove_the_end_without_the_api),
        POOL_TEST(a_process_that_answers_again_has_not_ended),
        POOL_TEST(a_terminating_pod_that_exits_on_a_probe_has_ended),
        POOL_TEST(a_close_proves_the_end_only_with_another_run_id),
        POOL_TEST(a_hung_node_keeps_its_connection_and_a_reset_after_silence_proves_nothing),
        POOL_TEST(after_silence_a_login_waits_for_the_nodes_heartbeat),
        POOL_TEST(a_stale_cache_gets_no_password_sent),
        POOL_TEST(a_rotated_password_is_picked_up),
        POOL_TEST(a_previous_password_is_tried_at_first_sight),
        POOL_TEST(a_refusal_means_nothing_until_the_configuration_is_read),
        POOL_TEST(what_listens_at_the_shown_port_gets_no_password),
        POOL_TEST(a_port_that_has_answered_stays_refused_without_the_configuration),
        POOL_TEST(a_pod_that_started_with_an_older_port_is_still_reached),
        POOL_TEST(a_changed_config_map_is_read_again),
        POOL_TEST(a_stranger_at_the_configured_port_does_not_hide_the_server),
        POOL_TEST(a_fault_stands_while_the_shown_port_is_closed),
        POOL_TEST(the_fault_of_a_server_found_past_a_stranger_stands),
        POOL_TEST(the_port_is_known_before_any_pod_runs),
        POOL_TEST(a_name_is_tried_where_the_configuration_misleads),
        POOL_TEST(a_server_without_a_password_needs_none),
        POOL_TEST(garbage_is_refused_and_gets_no_password),
        POOL_TEST(an_endless_answer_to_a_probe_is_cut_off),
        POOL_TEST(a_primary_is_sighted_between_probes_and_outlives_its_pod),
        POOL_TEST(a_primary_that_hangs_is_not_unseen_and_its_late_glance_is_not_taken_for_a_reply),
        POOL_TEST(a_primary_that_closed_and_still_listens_is_unseen_and_unasked),
        POOL_TEST(a_demoted_primary_keeps_its_last_sighting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
