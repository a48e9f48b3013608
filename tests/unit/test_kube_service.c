#include <pthread.h>
#include <string.h>

#include "server/kube/service.h"
#include "tests/unit/support/api_peer.h"

#define NOT_FOUND "{'kind':'Status','reason':'NotFound'}"
#define OURS "'labels':{'shardwarden.io/service':'cache'},'resourceVersion':'7'"
#define OWNED OURS ",'ownerReferences':[{'uid':'w'}]"

struct keeping {
    struct arena own;
    struct api_peer *peer;
    struct kube *kube;
    bool may_write;
    pthread_t thread;
    enum service_outcome outcome;
    struct error error;
};

static bool may_write(const void *context)
{
    return ((const struct keeping *)context)->may_write;
}

static void *keep(void *context)
{
    static const struct kept_service wanted = {
        "shop", "cache-rw", "cache", {"shardwarden.io/pod-uid", "new"}, 6379, true, "[{\"uid\":\"w\"}]"};
    struct keeping *job = context;
    job->outcome = service_keep(job->kube, &job->own, &wanted, may_write, job, &job->error);
    return NULL;
}

static struct keeping *start(struct arena *arena, bool may, const char *status, const char *present)
{
    struct keeping *job = ARENA_NEW(arena, struct keeping, 1);
    *job = (struct keeping){.peer = api_peer_start(arena), .may_write = may};
    job->kube = api_peer_client(job->peer, "{}", &job->error);
    assert_int_equal(pthread_create(&job->thread, NULL, keep, job), 0);
    api_reply(api_expect(job->peer, "GET /api/v1/namespaces/shop/services/cache-rw"), status, present);
    return job;
}

static const char *answer_write(struct keeping *job, const char *start_of_request, const char *status)
{
    struct api_request *request = api_expect(job->peer, start_of_request);
    api_reply(request, status, "{}");
    return request->text;
}

/* A write that the test has not answered ends as SERVICE_FAILED. */
static enum service_outcome finish(struct keeping *job)
{
    pthread_join(job->thread, NULL);
    arena_free(&job->own);
    return job->outcome;
}

static const char *service(struct arena *arena, const char *metadata, const char *pod_uid)
{
    return arena_printf(arena,
                        "{'metadata':{%s},'spec':{'type':'LoadBalancer','publishNotReadyAddresses':true,"
                        "'ports':[{'port':443,'targetPort':6379}],"
                        "'selector':{'shardwarden.io/cluster':'cache','shardwarden.io/pod-uid':'%s'}}}",
                        metadata, pod_uid);
}

static void a_missing_service_is_created_with_its_owners(void **state)
{
    struct keeping *job = start(*state, true, "404 No", NOT_FOUND);
    const char *request = answer_write(job, "POST /api/v1/namespaces/shop/services ", "201 Created");
    assert_contains(request, "\"ownerReferences\":[{\"uid\":\"w\"}]");
    assert_contains(request, "\"shardwarden.io/pod-uid\":\"new\"");
    assert_contains(request, "\"targetPort\":6379");
    assert_int_equal(finish(job), SERVICE_KEPT);
}

static void it_moves_by_compare_and_swap_and_keeps_what_the_user_set(void **state)
{
    struct keeping *job = start(*state, true, "200 OK", service(*state, OWNED, "old"));
    const char *request = answer_write(job, "PATCH ", "409 Conflict");
    assert_contains(request, "\"resourceVersion\":\"7\"");
    assert_contains(request, "\"shardwarden.io/pod-uid\":\"new\"");
    assert_null(strstr(request, "ports"));
    assert_null(strstr(request, "ownerReferences"));
    assert_int_equal(finish(job), SERVICE_FAILED);
}

static void a_new_target_port_keeps_the_port_that_clients_dial(void **state)
{
    struct keeping *job = start(*state, true, "200 OK",
                                "{'metadata':{" OWNED "},'spec':{'ports':[{'name':'metrics','port':9121},"
                                "{'name':'tcp-valkey','port':7000,'targetPort':7000}]}}");
    assert_contains(
        answer_write(job, "PATCH ", "200 OK"),
        "[{\"name\":\"metrics\",\"port\":9121},{\"name\":\"tcp-valkey\",\"port\":7000,\"targetPort\":6379}]");
    assert_int_equal(finish(job), SERVICE_KEPT);
}

static void one_that_is_right_is_not_written(void **state)
{
    assert_int_equal(finish(start(*state, true, "200 OK", service(*state, OWNED, "new"))), SERVICE_KEPT);
}

static void one_with_old_owners_leads_right_even_if_it_can_get_no_others(void **state)
{
    struct keeping *job =
        start(*state, true, "200 OK", service(*state, OURS ",'ownerReferences':[{'uid':'earlier'}]", "new"));
    assert_contains(answer_write(job, "PATCH ", "403 No"), "ownerReferences");
    assert_int_equal(finish(job), SERVICE_KEPT);
}

static void anothers_service_is_left_alone(void **state)
{
    static const char *const others[] = {"'name':'cache-rw'", "'labels':{'shardwarden.io/service':'other'}"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        struct keeping *job = start(*state, true, "200 OK", service(*state, others[i], "old"));
        assert_int_equal(finish(job), SERVICE_REFUSED);
        assert_contains(job->error.text, "is not shardwarden's");
    }
}

static void a_leader_that_may_have_been_replaced_writes_nothing(void **state)
{
    struct keeping *job = start(*state, false, "200 OK", service(*state, OWNED, "old"));
    assert_int_equal(finish(job), SERVICE_FAILED);
    assert_contains(job->error.text, "too slow");
}

static void a_missing_permission_names_the_chart_value(void **state)
{
    struct keeping *job =
        start(*state, true, "403 No", "{'kind':'Status','message':'User sw cannot get resource'}");
    assert_int_equal(finish(job), SERVICE_REFUSED);
    assert_contains(job->error.text, "rbac.services");
    job = start(*state, true, "403 No", "{'kind':'Status','message':'exceeded quota'}");
    assert_int_equal(finish(job), SERVICE_REFUSED);
    assert_null(strstr(job->error.text, "rbac.services"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_missing_service_is_created_with_its_owners),
        ARENA_TEST(it_moves_by_compare_and_swap_and_keeps_what_the_user_set),
        ARENA_TEST(a_new_target_port_keeps_the_port_that_clients_dial),
        ARENA_TEST(one_that_is_right_is_not_written),
        ARENA_TEST(one_with_old_owners_leads_right_even_if_it_can_get_no_others),
        ARENA_TEST(anothers_service_is_left_alone),
        ARENA_TEST(a_leader_that_may_have_been_replaced_writes_nothing),
        ARENA_TEST(a_missing_permission_names_the_chart_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
