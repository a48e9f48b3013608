#include <string.h>

#include "server/kube/cache.h"
#include "server/kube/record_store.h"
#include "tests/unit/support/api_peer.h"

#define BEAT "'shardwarden.io/heartbeat':'2027-01-15T08:00:00.250Z'"

static const char *config_map(struct arena *arena, int version, const char *annotations, int format)
{
    return arena_printf(arena,
                        "{'metadata':{'namespace':'shop','name':'shardwarden-cache','resourceVersion':'%d',"
                        "'labels':{'shardwarden.io/record':'cache'},'annotations':{%s}},"
                        "'data':{'record.json':'{\\'format\\':%d}'}}",
                        version, annotations, format);
}

static enum record_outcome answer(struct record_store *store, struct api_request *request, const char *status,
                                  const char *body)
{
    struct error error;
    api_reply(request, status, body);
    errand_wait(record_store_errand(store));
    return record_store_collect(store, &error);
}

static struct record_store *open_store(struct arena *arena, struct api_peer *peer, bool beats,
                                       const char *annotations)
{
    struct error error;
    struct record_store *store =
        record_store_new(api_peer_client(peer, "{}", &error), "shop", "cache", beats);
    record_store_refresh(store);
    assert_int_equal(answer(store, api_expect(peer, "GET "), "200 OK", config_map(arena, 5, annotations, 1)),
                     RECORD_CHANGED);
    return store;
}

static bool writes_unchanged_record(struct record_store *store)
{
    struct error error;
    assert_true(record_store_save(store, record_store_get(store), &(struct cluster_objects){0}, &error));
    return record_store_errand(store)->running;
}

static void an_unchanged_record_gets_only_a_beat_and_not_on_every_pass(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct record_store *store = open_store(*state, peer, true, "");
    assert_true(writes_unchanged_record(store));
    struct api_request *beat = api_expect(peer, "PATCH ");
    assert_contains(beat->text,
                    "{\"resourceVersion\":\"5\",\"annotations\":{\"shardwarden.io/heartbeat\":\"2");
    assert_null(strstr(beat->text, "record.json"));
    assert_int_equal(answer(store, beat, "200 OK", config_map(*state, 6, BEAT, 1)), RECORD_SETTLED);
    assert_int_equal(record_store_get(store)->heartbeat_ms, 1800000000250);
    assert_false(writes_unchanged_record(store));
    record_store_free(store);
}

static void a_refused_beat_does_not_hold_up_the_next_pass(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct record_store *store = open_store(*state, peer, true, "");
    assert_true(writes_unchanged_record(store));
    assert_int_equal(answer(store, api_expect(peer, "PATCH "), "500 No space", ""), RECORD_FAILED);
    assert_false(writes_unchanged_record(store));
    record_store_free(store);
}

static void without_beats_nothing_is_written_but_to_remove_the_last(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct record_store *store = open_store(*state, peer, false, "");
    assert_false(writes_unchanged_record(store));
    record_store_refresh(store);
    answer(store, api_expect(peer, "GET "), "200 OK", config_map(*state, 6, BEAT, 1));
    assert_true(writes_unchanged_record(store));
    answer(store, api_expect(peer, "\"shardwarden.io/heartbeat\":null"), "200 OK",
           config_map(*state, 7, "", 1));
    record_store_free(store);
}

static void count(void *context, const char *namespace, const char *cluster)
{
    *(int *)context += text_equal(namespace, "shop") && text_equal(cluster, "cache");
}

static void a_beat_reaches_the_cache_and_starts_no_pass(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct error error;
    struct cache *cache = cache_start(api_peer_client(peer, "{}", &error), "shop");
    int told = 0;
    api_reply(api_expect(peer, "configmaps?"), "200 OK",
              arena_printf(*state, "{'metadata':{'resourceVersion':'5'},'items':[%s]}",
                           config_map(*state, 5, "", 1)));
    struct api_request *watch = api_expect(peer, "resourceVersion=5&watch=true");
    cache_listen(cache, count, &told);
    told = 0;

    api_stream(watch,
               arena_printf(*state, "{'type':'MODIFIED','object':%s}\n", config_map(*state, 6, BEAT, 1)));
    EVENTUALLY(cache_cluster(cache, *state, "shop", "cache")->record->heartbeat_ms);
    assert_int_equal(told, 0);
    api_stream(watch,
               arena_printf(*state, "{'type':'MODIFIED','object':%s}\n", config_map(*state, 7, "", 2)));
    EVENTUALLY(cache_cluster(cache, *state, "shop", "cache")->record->from_later_release);
    assert_int_equal(told, 1);
    cache_stop(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(an_unchanged_record_gets_only_a_beat_and_not_on_every_pass),
        ARENA_TEST(a_refused_beat_does_not_hold_up_the_next_pass),
        ARENA_TEST(without_beats_nothing_is_written_but_to_remove_the_last),
        ARENA_TEST(a_beat_reaches_the_cache_and_starts_no_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
