#include <string.h>

#include "base/base64.h"
#include "base/clock.h"
#include "certs/authority.h"
#include "server/tls/ca_keeper.h"
#include "tests/unit/support/api_peer.h"

enum {
    DAY_MS = 86400000
};

struct scene {
    struct arena *arena;
    struct api_peer *peer;
    struct identity *identity;
    struct ca_keeper *keeper;
    struct authority theirs; /* what another replica made */
};

static struct scene open_scene(struct arena *arena)
{
    static const char *const names[] = {"sw.home.svc", "sw.home.svc.cluster.local", "sw.home", "sw", NULL};
    struct scene scene = {.arena = arena, .peer = api_peer_start(arena), .identity = identity_new()};
    struct authority_terms terms = {names, DAY_MS, DAY_MS, clock_wall_ms(), 0};
    struct error error;
    const char *change;
    assert_true(authority_renew(arena, &scene.theirs, &terms, &change, &error));
    scene.keeper = ca_keeper_start(api_peer_client(scene.peer, "{}", &error), scene.identity,
                                   &(struct ca_keeper_options){"home", "sw", "hooks", DAY_MS, DAY_MS});
    return scene;
}

static const char *encoded(struct scene *scene, const char *text)
{
    return base64_encode(scene->arena, span_of(text));
}

static struct api_request *next(struct scene *scene, const char *method, const char *part)
{
    struct api_request *request = api_expect(scene->peer, part);
    assert_true(text_starts_with(request->text, method));
    return request;
}

static struct api_request *show_configurations_until_the_secret_is_read(struct scene *scene)
{
    for (int i = 0; i < 2; i++)
        api_reply(next(scene, "GET", "configurations/hooks "), "200 OK",
                  "{'metadata':{'resourceVersion':'7'},'webhooks':["
                  "{'clientConfig':{'service':{'name':'sw','namespace':'elsewhere'}}},"
                  "{'clientConfig':{'service':{'name':'sw','namespace':'home'}}}]}");
    return next(scene, "GET", "/api/v1/namespaces/home/secrets/sw-ca ");
}

static void expect_their_ca_to_be_served(struct scene *scene, const char *format, const char *more)
{
    const struct authority *theirs = &scene->theirs;
    api_reply(
        show_configurations_until_the_secret_is_read(scene), "200 OK",
        arena_printf(scene->arena,
                     "{'metadata':{},'data':{'format':'%s','ca.crt':'%s','tls.crt':'%s','tls.key':'%s'%s}}",
                     encoded(scene, format), encoded(scene, theirs->bundle),
                     encoded(scene, theirs->serving.certificate), encoded(scene, theirs->serving.key), more));
    for (int i = 0; i < 2; i++) {
        struct api_request *patch = next(scene, "PATCH", "Content-Type");
        assert_contains(patch->text, "/metadata/resourceVersion\",\"value\":\"7\"");
        assert_contains(patch->text,
                        arena_printf(scene->arena, "/webhooks/1/clientConfig/caBundle\",\"value\":\"%s\"",
                                     encoded(scene, theirs->bundle)));
        assert_null(strstr(patch->text, "/webhooks/0"));
        assert_false(ca_keeper_has_published(scene->keeper));
        api_reply(patch, "200 OK", "{}");
    }
    EVENTUALLY(ca_keeper_has_published(scene->keeper));
    assert_true(identity_is_usable(scene->identity));
    ca_keeper_stop(scene->keeper);
    identity_free(scene->identity);
}

static void the_replica_that_loses_the_race_takes_the_winners_ca(void **state)
{
    struct scene scene = open_scene(*state);
    api_reply(show_configurations_until_the_secret_is_read(&scene), "404 No",
              "{'kind':'Status','reason':'NotFound'}");
    api_reply(next(&scene, "POST", "Content-Type"), "409 Conflict", "");
    expect_their_ca_to_be_served(&scene, "1",
                                 arena_printf(*state, ",'signer.crt':'%s','signer.key':'%s'",
                                              encoded(&scene, scene.theirs.signer.certificate),
                                              encoded(&scene, scene.theirs.signer.key)));
}

static void a_secret_of_a_later_format_is_served_and_never_written(void **state)
{
    struct scene scene = open_scene(*state);
    expect_their_ca_to_be_served(&scene, "2", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_replica_that_loses_the_race_takes_the_winners_ca),
        ARENA_TEST(a_secret_of_a_later_format_is_served_and_never_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
