#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/kube/events.h"
#include "server/kube/hosts.h"
#include "server/kube/record_store.h"
#include "tests/unit/support/api_peer.h"

#define NOT_FOUND "{'kind':'Status','reason':'NotFound','message':'it is not there'}"

/* A call made on another thread, while the test plays the server. */
struct job {
    struct kube *kube;
    struct hosts *hosts;
    struct kube_call call;
    enum kube_lane lane;
    pthread_t thread;
    struct arena arena;
    struct kube_answer answer;
    bool succeeded;
    const char *names;
    const struct host *host;
};

static void *call(void *context)
{
    struct job *job = context;
    kube_use_lane(job->lane);
    job->succeeded = kube_call(job->kube, &job->arena, &job->call, &job->answer);
    return NULL;
}

static void note_name(void *context, json_object *item)
{
    struct job *job = context;
    job->names = arena_join(&job->arena, job->names, ",", json_copy(&job->arena, item, "name"));
}

static void *list(void *context)
{
    struct job *job = context;
    job->succeeded = kube_list(job->kube, job->call.path, NULL, note_name, job, &job->answer);
    return NULL;
}

static void *get_host(void *context)
{
    struct job *job = context;
    job->host = hosts_get(job->hosts, &job->arena, job->call.path, 0);
    return NULL;
}

static void release(void *arena)
{
    arena_free(arena);
}

static struct job *begin(struct arena *arena, void *(*run)(void *), struct job plan)
{
    struct job *job = ARENA_NEW(arena, struct job, 1);
    *job = plan;
    job->call.timeout_ms = plan.call.timeout_ms ? plan.call.timeout_ms : 60000;
    arena_defer(arena, release, &job->arena);
    assert_int_equal(pthread_create(&job->thread, NULL, run, job), 0);
    return job;
}

static struct job *finish(struct job *job)
{
    pthread_join(job->thread, NULL);
    return job;
}

static struct kube *client(struct api_peer *peer, const char *user)
{
    struct error error;
    struct kube *kube = api_peer_client(peer, user, &error);
    if (!kube)
        fail_msg("%s", error.text);
    return kube;
}

static void a_patch_is_sent_and_tried_again_after_429(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct job *job = begin(*state, call,
                            (struct job){.kube = client(peer, "{token: abc}"),
                                         .call = {.verb = KUBE_MERGE_PATCH, .path = "/p", .body = "{}"}});
    api_reply(api_expect(peer, "PATCH /p "), "429 Wait\r\nRetry-After: 0", "");
    struct api_request *request = api_expect(peer, "PATCH /p ");
    assert_contains(request->text, "Authorization: Bearer abc\r\n");
    assert_contains(request->text, "application/merge-patch+json");
    assert_true(text_ends_with(request->text, "\r\n\r\n{}"));
    api_reply(request, "200 OK\r\nDate: Thu, 01 Jan 1970 00:01:00 GMT", "{'a':1}");
    assert_true(finish(job)->succeeded);
    assert_int_equal(json_int(job->answer.object, "a", 0), 1);
    assert_int_equal(job->answer.date_ms, 60000);
}

static void failures_say_why(void **state)
{
    static const struct {
        const char *status, *body, *error;
        bool not_found;
    } cases[] = {
        {"404 No", NOT_FOUND, "it is not there (HTTP 404)", true},
        {"404 No", "<html>a proxy</html>", "refused (HTTP 404)", false},
        {"200 OK", "{'a':", "not valid JSON", false},
        {"200 OK\r\nContent-Length: 99", "{}", "no answer from the API server", false},
    };
    struct api_peer *peer = api_peer_start(*state);
    struct kube *kube = client(peer, "{}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job *job = begin(*state, call, (struct job){.kube = kube, .call.path = "/x"});
        api_reply(api_expect(peer, "GET /x "), cases[i].status, cases[i].body);
        assert_false(finish(job)->succeeded);
        assert_contains(job->answer.error.text, cases[i].error);
        assert_int_equal(job->answer.not_found, cases[i].not_found);
    }
}

static void a_rotated_token_is_read_again(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    api_peer_file(peer, "token", "old\n");
    struct job *job =
        begin(*state, call, (struct job){.kube = client(peer, "{tokenFile: token}"), .call.path = "/x"});
    struct api_request *request = api_expect(peer, "Bearer old\r\n");
    api_peer_file(peer, "token", "new\n");
    api_reply(request, "401 No", "");
    api_reply(api_expect(peer, "Bearer new\r\n"), "200 OK", "{}");
    assert_true(finish(job)->succeeded);
}

static void a_plugin_gives_the_token_or_the_reason(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    const char *script = api_peer_file(
        peer, "login",
        "case $KUBERNETES_EXEC_INFO in *'\"apiVersion\":\"v1\"'*api.test*) ;; *) exit 3 ;; esac\n"
        "echo \"{\\\"status\\\": {\\\"token\\\": \\\"$HOME\\\"}}\"\n");
    const char *user =
        arena_printf(*state,
                     "{exec: {apiVersion: v1, command: sh, args: [%s], provideClusterInfo: true,"
                     " env: [{name: HOME, value: given}]}}",
                     script);
    struct job *job = begin(*state, call, (struct job){.kube = client(peer, user), .call.path = "/x"});
    api_reply(api_expect(peer, "Bearer given\r\n"), "200 OK", "{}");
    assert_true(finish(job)->succeeded);

    static const char *const cases[][2] = {
        {"{exec: {apiVersion: v1, command: sh, args: [-c, exit 3]}}",
         "plugin sh: it failed with exit status 3"},
        {"{exec: {apiVersion: v1, command: echo, args: ['{}']}}", "neither a token nor"},
        {"{exec: {apiVersion: v1, command: 'yes'}}", "more than 1 MiB"},
        {"{exec: {apiVersion: v1, command: ./absent, installHint: Get it}}", "Get it: No such file"},
        {"{token: \"a\\r\\nHeader: b\"}", "control characters"},
        {"{client-key: absent.key}", "absent.key: No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_null(api_peer_client(peer, cases[i][0], &error));
        assert_contains(error.text, cases[i][1]);
    }
}

static void lists_page_by_page_and_never_takes_nonsense_for_empty(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct job plan = {.kube = client(peer, "{}"), .call.path = "/l?a=b"}, *job = begin(*state, list, plan);
    char *huge = memset(arena_alloc(*state, (17 << 20) + 1, 1), ' ', 17 << 20);
    api_reply(api_expect(peer, "GET /l?a=b&limit=200 "), "200 OK",
              "{'metadata':{'resourceVersion':'1','continue':'x/+'},'items':[{'name':'a'},{'name':'b'}]}");
    api_reply(api_expect(peer, "limit=200&continue=x%2F%2B "), "200 OK", huge);
    api_reply(api_expect(peer, "limit=50&continue=x%2F%2B "), "200 OK",
              "{'metadata':{'resourceVersion':'1'},'items':[{'name':'c'}]}");
    assert_true(finish(job)->succeeded);
    assert_string_equal(job->names, "a,b,c");

    job = begin(*state, list, plan);
    api_reply(api_expect(peer, "GET /l"), "200 OK", "{}");
    assert_false(finish(job)->succeeded);
}

static void stuck_background_calls_leave_the_other_lanes_free(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct kube *kube = client(peer, "{}");
    struct job *stuck[16];
    struct api_request *unanswered[COUNT_OF(stuck)];
    for (size_t i = 0; i < COUNT_OF(stuck); i++) {
        stuck[i] = begin(*state, call, (struct job){.kube = kube, .call.path = "/slow"});
        unanswered[i] = api_expect(peer, "/slow");
    }
    struct job *job =
        finish(begin(*state, call, (struct job){.kube = kube, .call = {.path = "/x", .timeout_ms = 20}}));
    assert_contains(job->answer.error.text, "stayed busy");
    for (enum kube_lane lane = KUBE_LANE_WEBHOOK; lane < KUBE_LANE_COUNT; lane++) {
        job = begin(*state, call, (struct job){.kube = kube, .call.path = "/urgent", .lane = lane});
        api_reply(api_expect(peer, "/urgent"), "200 OK", "{}");
        assert_true(finish(job)->succeeded);
    }
    for (size_t i = 0; i < COUNT_OF(stuck); i++) {
        api_hang_up(unanswered[i]);
        assert_int_equal(finish(stuck[i])->answer.status, 0);
    }
}

static const struct host *ask_host(struct arena *arena, struct api_peer *peer, struct hosts *hosts,
                                   const char *name, const char *status, const char *body)
{
    struct job *job = begin(arena, get_host, (struct job){.hosts = hosts, .call.path = name});
    api_reply(api_expect(peer, arena_printf(arena, "GET /api/v1/nodes/%s ", name)), status, body);
    return finish(job)->host;
}

static void a_node_is_cached_and_deleted_only_on_the_api_servers_word(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct hosts *hosts = hosts_new(client(peer, "{}"));
    ask_host(*state, peer, hosts, "n1", "200 OK",
             "{'metadata':{'labels':{'z':'a'}},'spec':{'unschedulable':true,'taints':[{'key':'node."
             "kubernetes.io/out-of-service'}]},"
             "'status':{'nodeInfo':{'bootID':'b'},'conditions':[{'type':'Ready','status':'True','"
             "lastTransitionTime':'1970-01-01T00:00:02Z'}]}}");
    const struct host *host = hosts_get(hosts, *state, "n1", 600000);
    assert_true(host->presence == HOST_PRESENT && host->ready && host->cordoned && host->out_of_service);
    assert_string_equal(pairs_get(&host->labels, "z"), "a");
    assert_string_equal(host->boot_id, "b");

    assert_int_equal(ask_host(*state, peer, hosts, "n1", "404 No", NOT_FOUND)->presence, HOST_DELETED);
    assert_int_equal(ask_host(*state, peer, hosts, "n2", "404 No", "a proxy")->presence, HOST_UNKNOWN);
    assert_int_equal(ask_host(*state, peer, hosts, "n3", "403 No", "")->presence, HOST_UNKNOWN);
    assert_int_equal(hosts_get(hosts, *state, "", 0)->presence, HOST_UNKNOWN);
    hosts_free(hosts);
}

static void *refresh_hosts(void *context)
{
    struct job *job = context;
    hosts_refresh(job->hosts, (const char *const[]){"new", "", "old", "older"}, 4, 0, 0);
    return NULL;
}

static void with_no_time_to_spare_only_the_oldest_node_is_read_again(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct hosts *hosts = hosts_new(client(peer, "{}"));
    const char *const names[] = {"older", "old"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ask_host(*state, peer, hosts, names[i], "200 OK", "{}");
        int64_t answered_ms = clock_steady_ms();
        EVENTUALLY(clock_steady_ms() > answered_ms);
    }
    struct job *job = begin(*state, refresh_hosts, (struct job){.hosts = hosts});
    api_reply(api_expect(peer, "/nodes/older "), "200 OK", "{'spec':{'unschedulable':true}}");
    finish(job);
    assert_true(hosts_get(hosts, *state, "older", HOSTS_ANY_AGE)->cordoned);
    assert_int_equal(hosts_get(hosts, *state, "old", HOSTS_ANY_AGE)->presence, HOST_PRESENT);
    hosts_free(hosts);
}

static void *save_record(void *context)
{
    struct job *job = context;
    struct record_store *store = record_store_new(job->kube, "shop", "cache", true);
    const struct workload *workload = &(struct workload){.meta = {.name = "cache", .uid = "w"}};
    struct cluster_objects objects = {.workloads = &workload, .workload_count = 1};
    record_store_refresh(store);
    errand_wait(record_store_errand(store));
    job->succeeded = record_store_collect(store, &job->answer.error) == RECORD_CHANGED &&
                     record_store_save(store, &(struct record){.formed = true}, &objects, &job->answer.error);
    errand_wait(record_store_errand(store));
    job->succeeded &= record_store_collect(store, &job->answer.error) == RECORD_SETTLED;
    record_store_free(store);
    return NULL;
}

static void the_record_is_written_also_where_its_owners_may_not_change(void **state)
{
    static const char record[] =
        "{'metadata':{'resourceVersion':'5','labels':{'shardwarden.io/record':'cache'}}}";
    struct api_peer *peer = api_peer_start(*state);
    struct job *job = begin(*state, save_record, (struct job){.kube = client(peer, "{}")});
    api_reply(api_expect(peer, "GET "), "200 OK", record);
    api_reply(api_expect(peer, "ownerReferences"), "403 Forbidden", "");
    struct api_request *again = api_expect(peer, "PATCH ");
    assert_null(strstr(again->text, "ownerReferences"));
    assert_contains(again->text, "\"resourceVersion\":\"5\"");
    assert_contains(again->text, "\"shardwarden.io/heartbeat\":\"2");
    api_reply(again, "200 OK", record);
    assert_true(finish(job)->succeeded);
}

static void an_event_outlasts_a_failing_server_and_stays_text(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct events *events = events_start(client(peer, "{}"));
    events_post(events, &(struct event){"Pod", "shop", "cache-0", "u", true, "first", "say \"\x1b[2J"});
    api_reply(api_expect(peer, "POST /api/v1/namespaces/shop/events "), "503 Later", "");
    events_post(events, &(struct event){"Pod", "shop", "cache-0", "u", false, "second", ""});
    struct api_request *request = api_expect(peer, "POST");
    assert_contains(request->text,
                    "\"type\":\"Warning\",\"reason\":\"first\",\"message\":\"say \\\"\\\\x1b[2J\"");
    api_reply(request, "201 Created", "{}");
    api_reply(api_expect(peer, "second"), "201 Created", "{}");
    events_stop(events);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_patch_is_sent_and_tried_again_after_429),
        ARENA_TEST(failures_say_why),
        ARENA_TEST(a_rotated_token_is_read_again),
        ARENA_TEST(a_plugin_gives_the_token_or_the_reason),
        ARENA_TEST(lists_page_by_page_and_never_takes_nonsense_for_empty),
        ARENA_TEST(stuck_background_calls_leave_the_other_lanes_free),
        ARENA_TEST(a_node_is_cached_and_deleted_only_on_the_api_servers_word),
        ARENA_TEST(with_no_time_to_spare_only_the_oldest_node_is_read_again),
        ARENA_TEST(the_record_is_written_also_where_its_owners_may_not_change),
        ARENA_TEST(an_event_outlasts_a_failing_server_and_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
