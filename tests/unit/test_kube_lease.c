#include <pthread.h>
#include <string.h>

#include "server/kube/lease.h"
#include "tests/unit/support/api_peer.h"

#define PATH "/apis/coordination.k8s.io/v1/namespaces/home/leases"
#define NOT_FOUND "{'kind':'Status','reason':'NotFound'}"
#define OK "200 OK\r\nDate: Sat, 01 Jan 2000 00:10:00 GMT"
#define LONG_AGO "2000-01-01T00:00:00Z"
#define JUST_NOW "2000-01-01T00:10:00Z"

struct scene {
    struct arena *arena;
    struct api_peer *peer;
    struct lease *lease;
    struct api_request *watch;
};

static struct scene open_scene(struct arena *arena)
{
    struct scene scene = {.arena = arena, .peer = api_peer_start(arena)};
    struct error error;
    scene.lease = lease_start(api_peer_client(scene.peer, "{}", &error), "home", "sw");
    api_reply(api_expect(scene.peer, "?fieldSelector=metadata.name%3Dsw&limit"), OK,
              "{'metadata':{'resourceVersion':'1'},'items':[]}");
    scene.watch = api_expect(scene.peer, "watch=true");
    return scene;
}

/* `written` is by the API server's clock, and `renewed` by the holder's. */
static const char *lease_of(struct scene *scene, const char *holder, const char *written, const char *renewed)
{
    return arena_printf(scene->arena,
                        "{'metadata':{'name':'sw','resourceVersion':'v-%s','managedFields':[{'time':'%s'}]},"
                        "'spec':{'holderIdentity':'%s','leaseDurationSeconds':15,'renewTime':'%s'}}",
                        holder, written, holder, renewed);
}

static void announce(struct scene *scene, const char *type, const char *object)
{
    api_stream(scene->watch, arena_printf(scene->arena, "{'type':'%s','object':%s}\n", type, object));
}

/* The next call on the Lease itself, which must be this one. */
static struct api_request *next(struct scene *scene, const char *method)
{
    struct api_request *request = api_expect(scene->peer, PATH);
    assert_true(text_starts_with(request->text, method));
    return request;
}

static const char *accept_write(struct api_request *request)
{
    const char *body = strstr(request->text, "\r\n\r\n") + 4;
    api_reply(request, OK, body);
    return body;
}

static void *stop_lease(void *lease)
{
    lease_stop(lease);
    return NULL;
}

/* `as_stored` is the Lease while it is ours. */
static void give_up(struct scene *scene, const char *as_stored)
{
    pthread_t thread;
    EVENTUALLY(lease_is_held(scene->lease));
    pthread_create(&thread, NULL, stop_lease, scene->lease);
    for (bool released = false; !released;) {
        struct api_request *request = api_expect(scene->peer, PATH);
        released = strstr(request->text, "\"holderIdentity\":\"\"") != NULL;
        api_reply(request, OK, as_stored);
    }
    pthread_join(thread, NULL);
}

static void the_first_creates_it_and_gives_it_up_when_stopped(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(next(&scene, "GET"), "404 No", NOT_FOUND);
    struct api_request *create = next(&scene, "POST");
    assert_false(lease_is_held(scene.lease));
    give_up(&scene, accept_write(create));
}

static void a_standby_waits_for_a_live_holder_whatever_its_clock(void **state)
{
    struct scene scene = open_scene(*state);
    const char *held = lease_of(&scene, "other", JUST_NOW, LONG_AGO);
    api_reply(next(&scene, "GET"), OK, held);
    /* Nor does deleting the Lease end the holder's claim. */
    announce(&scene, "DELETED", held);
    api_reply(next(&scene, "GET"), "404 No", NOT_FOUND);
    const char *given_up = lease_of(&scene, "", JUST_NOW, LONG_AGO);
    announce(&scene, "MODIFIED", given_up);
    api_reply(next(&scene, "GET"), OK, given_up);
    struct api_request *update = next(&scene, "PUT");
    assert_contains(update->text, "\"v-\"");
    give_up(&scene, accept_write(update));
}

static void a_lease_that_ran_out_before_we_started_is_taken_at_once(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(next(&scene, "GET"), OK, lease_of(&scene, "other", LONG_AGO, LONG_AGO));
    give_up(&scene, accept_write(next(&scene, "PUT")));
}

static void a_holder_stops_once_another_has_it(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(next(&scene, "GET"), "404 No", NOT_FOUND);
    accept_write(next(&scene, "POST"));
    EVENTUALLY(lease_is_held(scene.lease));
    const char *taken = lease_of(&scene, "other", LONG_AGO, LONG_AGO);
    announce(&scene, "MODIFIED", taken);
    api_reply(next(&scene, "PUT"), "409 Conflict", "");
    api_reply(next(&scene, "GET"), OK, taken);
    announce(&scene, "DELETED", taken);
    struct api_request *look = next(&scene, "GET");
    assert_false(lease_is_held(scene.lease));
    api_reply(look, OK, taken);
    lease_stop(scene.lease);
}

static void a_missed_renewal_breaks_the_time_in_touch(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(next(&scene, "GET"), "404 No", NOT_FOUND);
    assert_int_equal(lease_unbroken_ms(scene.lease), 0);
    accept_write(next(&scene, "POST"));
    struct api_request *renewal = next(&scene, "PUT");
    assert_in_range(lease_unbroken_ms(scene.lease), 1, LEASE_MISSED_MS);
    api_reply(renewal, "500 Away", "");
    EVENTUALLY(lease_unbroken_ms(scene.lease) == 0);
    assert_true(lease_is_held(scene.lease));
    lease_stop(scene.lease);
}

static void an_abstaining_holder_gives_it_up_and_takes_it_again_afterwards(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(next(&scene, "GET"), "404 No", NOT_FOUND);
    const char *stored = accept_write(next(&scene, "POST"));
    EVENTUALLY(lease_is_held(scene.lease));
    lease_abstain(scene.lease, true);
    assert_false(lease_is_held(scene.lease));
    struct api_request *request;
    while (!strstr((request = api_expect(scene.peer, PATH))->text, "\"holderIdentity\":\"\""))
        api_reply(request, OK, stored);
    const char *given_up = accept_write(request);
    assert_false(lease_was_ours_last(scene.lease));
    lease_abstain(scene.lease, false);
    api_reply(next(&scene, "GET"), OK, given_up);
    give_up(&scene, accept_write(next(&scene, "PUT")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_first_creates_it_and_gives_it_up_when_stopped),
        ARENA_TEST(a_standby_waits_for_a_live_holder_whatever_its_clock),
        ARENA_TEST(a_lease_that_ran_out_before_we_started_is_taken_at_once),
        ARENA_TEST(a_holder_stops_once_another_has_it),
        ARENA_TEST(a_missed_renewal_breaks_the_time_in_touch),
        ARENA_TEST(an_abstaining_holder_gives_it_up_and_takes_it_again_afterwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
