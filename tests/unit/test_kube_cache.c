#include <stdatomic.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/kube/cache.h"
#include "tests/unit/support/api_peer.h"

struct scene {
    struct arena *arena;
    struct api_peer *peer;
    struct cache *cache;
    atomic_int told[2]; /* of clusters "a" and "b" */
};

static const char *pod(struct arena *arena, const char *name, const char *cluster, int version)
{
    return arena_printf(arena,
                        "{'metadata':{'namespace':'shop','name':'%s','resourceVersion':'%d',"
                        "'labels':{'shardwarden.io/cluster':'%s'}},'status':{'podIP':'10.0.0.%d'}}",
                        name, version, cluster, version);
}

static const char *event(struct arena *arena, const char *type, const char *object)
{
    return arena_printf(arena, "{'type':'%s','object':%s}\n", type, object);
}

static void answer_list(struct scene *scene, const char *request, int version, const char *items)
{
    api_reply(
        api_expect(scene->peer, request), "200 OK",
        arena_printf(scene->arena, "{'metadata':{'resourceVersion':'%d'},'items':[%s]}", version, items));
}

#define PODS "GET /api/v1/namespaces/shop/pods?labelSelector=shardwarden.io%2Fcluster&"

static struct api_request *pod_watch(struct scene *scene, int version)
{
    return api_expect(scene->peer,
                      arena_printf(scene->arena, "%sresourceVersion=%d&watch=true", PODS, version));
}

static void on_changed(void *context, const char *namespace, const char *name)
{
    struct scene *scene = context;
    scene->told[text_equal(name, "b")] += text_equal(namespace, "shop");
}

static struct scene *open_scene(struct arena *arena)
{
    struct scene *scene = ARENA_NEW(arena, struct scene, 1);
    struct error error;
    scene->arena = arena;
    scene->peer = api_peer_start(arena);
    scene->cache = cache_start(api_peer_client(scene->peer, "{}", &error), "shop, shop");
    answer_list(scene, "statefulsets?limit", 1,
                "{'metadata':{'namespace':'shop','name':'ours','resourceVersion':'1'},"
                " 'spec':{'template':{'metadata':{'annotations':{'shardwarden.io/cluster':'a'}}}}},"
                "{'metadata':{'namespace':'shop','name':'other','resourceVersion':'1'}}");
    answer_list(scene, "deployments?limit", 1,
                "{'metadata':{'namespace':'shop','name':'ours','resourceVersion':'1',"
                " 'annotations':{'note':'shardwarden.io/cluster'}}}");
    answer_list(scene, "configmaps?labelSelector=shardwarden.io%2Frecord&limit", 1,
                "{'metadata':{'namespace':'shop','name':'shardwarden-a','resourceVersion':'1','labels':{'"
                "shardwarden.io/record':'a'}}},"
                "{'metadata':{'namespace':'shop','name':'copy','resourceVersion':'1','labels':{'shardwarden."
                "io/record':'b'}}}");
    assert_false(cache_is_synced(scene->cache));
    answer_list(
        scene, PODS "limit", 5,
        arena_printf(arena,
                     "%s,%s,{'metadata':{'namespace':'shop','name':'job','resourceVersion':'4','labels':"
                     "{'shardwarden.io/"
                     "cluster':'a'},'ownerReferences':[{'kind':'Job','name':'j','controller':true}]}}",
                     pod(arena, "p0", "a", 2), pod(arena, "p1", "a", 3)));
    EVENTUALLY(cache_is_synced(scene->cache));
    return scene;
}

static void keeps_and_indexes_only_what_opted_in(void **state)
{
    struct scene *scene = open_scene(*state);
    const struct cluster_objects *cluster = cache_cluster(scene->cache, *state, "shop", "a");
    const struct workload **workloads;
    const struct pod **pods;
    assert_true(cluster->record && cluster->workload_count == 1 && cluster->pod_count == 2);
    assert_null(cache_cluster(scene->cache, *state, "shop", "b")->record);
    assert_int_equal(cache_cluster(scene->cache, *state, "elsewhere", "a")->pod_count, 0);
    assert_non_null(cache_workload(scene->cache, *state, WORKLOAD_STATEFULSET, "shop", "ours"));
    assert_null(cache_workload(scene->cache, *state, WORKLOAD_DEPLOYMENT, "shop", "ours"));
    assert_int_equal(cache_workloads_in(scene->cache, *state, "shop", &workloads), 1);
    assert_int_equal(cache_pods_at(scene->cache, *state, "10.0.0.3", &pods), 1);
    cache_stop(scene->cache);
    assert_string_equal(pods[0]->meta.name, "p1");
    assert_string_equal(cluster->pods[0]->meta.name, "p0");
}

static void a_forbidden_namespace_stops_no_other(void **state)
{
    static const char *const resources[] = {"pods", "statefulsets", "deployments", "configmaps"};
    struct scene scene = {.arena = *state, .peer = api_peer_start(*state)};
    struct error error;
    struct cache *cache = cache_start(api_peer_client(scene.peer, "{}", &error), "gone,shop");
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        api_reply(api_expect(scene.peer, arena_printf(*state, "/gone/%s?", resources[i])), "403 Forbidden",
                  "{}");
        assert_false(cache_is_synced(cache));
        answer_list(&scene, arena_printf(*state, "/shop/%s?", resources[i]), 1, "");
    }
    EVENTUALLY(cache_is_synced(cache));
    assert_true(cache_has_listed(cache, "shop"));
    assert_false(cache_has_listed(cache, "gone"));
    cache_stop(cache);
}

static void a_pod_that_moves_tells_both_clusters(void **state)
{
    struct scene *scene = open_scene(*state);
    const struct pod **pods;
    uint64_t version = 0;
    cache_listen(scene->cache, on_changed, scene);
    assert_true(scene->told[0] > 0 && scene->told[1] == 0);
    scene->told[0] = 0;
    assert_true(cache_await_change(scene->cache, &version, 0));
    assert_false(cache_await_change(scene->cache, &version, clock_steady_ms() + 5));

    struct api_request *watch = pod_watch(scene, 5);
    const char *line = event(*state, "MODIFIED", pod(*state, "p0", "b", 6));
    api_stream(watch, arena_strndup(*state, line, 30));
    api_stream(watch, line + 30);
    assert_true(cache_await_change(scene->cache, &version, clock_steady_ms() + 60000));
    assert_true(scene->told[0] == 1 && scene->told[1] == 1);
    assert_int_equal(cache_cluster(scene->cache, *state, "shop", "a")->pod_count, 1);
    assert_int_equal(cache_pods_at(scene->cache, *state, "10.0.0.2", &pods), 0);

    api_stream(watch, event(*state, "DELETED", pod(*state, "p0", "b", 7)));
    EVENTUALLY(scene->told[1] == 2);
    assert_null(cache_pod(scene->cache, *state, "shop", "p0"));
    cache_stop(scene->cache);
}

static void resumes_from_the_last_whole_event_or_bookmark(void **state)
{
    struct scene *scene = open_scene(*state);
    api_reply(
        pod_watch(scene, 5), "200 OK",
        arena_printf(*state, "%s{'type':'DELETED','obj", event(*state, "ADDED", pod(*state, "p2", "a", 6))));
    api_reply(pod_watch(scene, 6), "200 OK",
              event(*state, "BOOKMARK", "{'metadata':{'resourceVersion':'9'}}"));
    api_reply(pod_watch(scene, 9), "429 Wait\r\nRetry-After: 0", "");
    api_reply(pod_watch(scene, 9), "200 OK", event(*state, "ERROR", "{'code':429}"));
    api_hang_up(pod_watch(scene, 9));
    pod_watch(scene, 9);
    assert_int_equal(cache_cluster(scene->cache, *state, "shop", "a")->pod_count, 3);
    cache_stop(scene->cache);
}

static void lists_again_when_it_cannot_resume_and_tells_only_of_changes(void **state)
{
    static const char *const endings[][2] = {{"200 OK", "{'type':'ERROR','object':{'code':410}}\n"},
                                             {"410 Gone", ""},
                                             {"504 Too large", ""},
                                             {"200 OK", "garbage\n"}};
    struct scene *scene = open_scene(*state);
    cache_listen(scene->cache, on_changed, scene);
    scene->told[0] = 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        api_reply(pod_watch(scene, 5), endings[i][0], endings[i][1]);
        api_reply(api_expect(scene->peer, PODS "limit"), "500 Broken", "");
        assert_non_null(cache_pod(scene->cache, *state, "shop", "p1"));
        answer_list(scene, PODS "limit", 5, pod(*state, "p1", "a", 3));
    }
    pod_watch(scene, 5);
    assert_int_equal(scene->told[0], 1);
    assert_null(cache_pod(scene->cache, *state, "shop", "p0"));
    assert_int_equal(cache_cluster(scene->cache, *state, "shop", "a")->workload_count, 1);
    cache_stop(scene->cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(keeps_and_indexes_only_what_opted_in),
        ARENA_TEST(a_forbidden_namespace_stops_no_other),
        ARENA_TEST(a_pod_that_moves_tells_both_clusters),
        ARENA_TEST(resumes_from_the_last_whole_event_or_bookmark),
        ARENA_TEST(lists_again_when_it_cannot_resume_and_tells_only_of_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
