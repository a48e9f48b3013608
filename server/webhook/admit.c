#include "server/webhook/admit.h"

#include <poll.h>

#include "base/clock.h"
#include "policy/admission/decide.h"
#include "policy/admission/homecoming.h"
#include "policy/model/position.h"
#include "server/kube/cache.h"
#include "server/kube/hosts.h"
#include "server/webhook/leave.h"

enum {
    FETCH_TIMEOUT_MS = 1000,
    ZONE_MAX_AGE_MS = 10000
};

struct inquiry {
    const struct services *services;
    const struct installation *installation;
    const struct review *review;
    struct arena *arena;
    struct facts facts;
    struct kube_answer answer; /* of the last fetch */
};

/* Reads past the cache, which can be behind: a pod follows its workload, and a binding its pod, within
 * milliseconds. */
static bool fetch(struct inquiry *inquiry, const char *api, const char *resource, const char *name,
                  const struct json_shape *shape)
{
    struct kube_name object = {api, inquiry->review->namespace, resource, name};
    return kube_get(inquiry->services->kube, inquiry->arena, object, shape, FETCH_TIMEOUT_MS,
                    &inquiry->answer);
}

static const struct workload *fetch_workload(struct inquiry *inquiry, enum workload_kind kind,
                                             const char *name, const struct json_shape *shape)
{
    if (!fetch(inquiry, "/apis/apps/v1", workload_kind_resource(kind), name, shape))
        return NULL;
    return workload_decode(inquiry->arena, kind, inquiry->answer.object);
}

static const struct cluster_objects *find_cluster(struct inquiry *inquiry, const char *name)
{
    return cache_cluster(inquiry->services->cache, inquiry->arena, inquiry->review->namespace, name);
}

/* Only the StatefulSet knows its first ordinal. False if it should be there but cannot be read. */
static bool gather_owner(struct inquiry *inquiry)
{
    const struct pod *pod = inquiry->review->pod;
    const struct cluster_objects *cluster = inquiry->facts.cluster;
    if (!text_equal(pod->meta.owner_kind, "StatefulSet") || pod_has_foreign_owner(pod) ||
        position_recorded(cluster->record, &pod->settings, pod->member))
        return true;
    for (size_t i = 0; i < cluster->workload_count; i++) {
        const struct workload *workload = cluster->workloads[i];
        if (text_equal(workload->meta.uid, pod->meta.owner_uid) &&
            workload_counts_pod(workload, pod->meta.name)) {
            inquiry->facts.workload = workload;
            return true;
        }
    }
    inquiry->facts.workload = fetch_workload(inquiry, WORKLOAD_STATEFULSET, pod->workload, workload_shape);
    return inquiry->facts.workload || inquiry->answer.status == 404;
}

static bool may_be_a_member(struct inquiry *inquiry)
{
    const struct workload **workloads;
    size_t count =
        cache_workloads_in(inquiry->services->cache, inquiry->arena, inquiry->review->namespace, &workloads);
    for (size_t i = 0; i < count; i++)
        if (workload_names_pod(workloads[i], inquiry->review->name))
            return true;
    return false;
}

/* Every pod's binding comes here, so one that is not named like a member costs no call and no wait. */
static void gather_binding(struct inquiry *inquiry)
{
    const struct review *review = inquiry->review;
    const struct pod *pod =
        cache_pod(inquiry->services->cache, inquiry->arena, review->namespace, review->name);
    bool is_stale = pod && *review->subject_uid && !text_equal(pod->meta.uid, review->subject_uid);
    if (is_stale || (!pod && may_be_a_member(inquiry)))
        pod = fetch(inquiry, "/api/v1", "pods", review->name, pod_shape)
                  ? pod_decode(inquiry->arena, inquiry->answer.object)
                  : NULL;
    if (pod && *review->node && decide_owns_pod(inquiry->installation, pod)) {
        inquiry->facts.pod = pod;
        inquiry->facts.host =
            hosts_get(inquiry->services->hosts, inquiry->arena, review->node, ZONE_MAX_AGE_MS);
    }
}

static void gather_scaled(struct inquiry *inquiry)
{
    const struct review *review = inquiry->review;
    const struct workload *workload = cache_workload(inquiry->services->cache, inquiry->arena,
                                                     review->workload_kind, review->namespace, review->name);
    if (!workload)
        return;
    /* The cache keeps no traits, and more pods can bring out a fault in them. */
    if (review->replicas > review->old_replicas ||
        !text_equal(workload->meta.resource_version, review->subject_version)) {
        const struct workload *fresh =
            fetch_workload(inquiry, review->workload_kind, review->name, review_validated_shape);
        if (fresh) {
            workload = fresh;
            inquiry->facts.traits = traits_decode(inquiry->arena, inquiry->answer.object);
        }
    }
    inquiry->facts.workload = workload;
    inquiry->facts.cluster = find_cluster(inquiry, workload->settings.cluster);
}

/* NULL, or why no verdict can be given yet. */
static const char *gather(struct inquiry *inquiry)
{
    const struct review *review = inquiry->review;
    if (review->kind == REVIEW_BINDING) {
        gather_binding(inquiry);
    } else if (review->kind == REVIEW_SCALE) {
        gather_scaled(inquiry);
    } else if (!cache_has_listed(inquiry->services->cache, review->namespace)) {
        return "shardwarden is not allowed to list this namespace; upgrade its release to get its Role back";
    } else {
        inquiry->facts.cluster = find_cluster(inquiry, review_cluster(review));
    }
    if (review->old_workload)
        inquiry->facts.old_record = find_cluster(inquiry, review->old_workload->settings.cluster)->record;
    if (review->kind == REVIEW_NEW_POD && !gather_owner(inquiry))
        return arena_printf(inquiry->arena, "shardwarden cannot read the pod's StatefulSet: %s",
                            inquiry->answer.error.text);
    return NULL;
}

static struct installation installation_of(const struct services *services)
{
    return (struct installation){services->controller_id, services->namespace, services->name,
                                 services->image};
}

static struct verdict judge(const struct services *services, struct arena *arena, const struct review *review)
{
    struct installation installation = installation_of(services);
    struct inquiry inquiry = {
        .services = services, .installation = &installation, .review = review, .arena = arena};
    if (!services->cache || !decide_is_concerned(&installation, review))
        return decide_review(arena, &installation, review, &inquiry.facts);
    if (review->kind == REVIEW_EVICTION || review->kind == REVIEW_POD_DELETE) {
        const char *name = *review->name || !review->old_pod ? review->name : review->old_pod->meta.name;
        struct leave_call request = {review->kind == REVIEW_EVICTION, review->namespace, name,
                                     review->dry_run};
        return leave_review(services, arena, &request);
    }
    const char *obstacle = gather(&inquiry);
    if (obstacle)
        return (struct verdict){.denial_code = 503, .denial = obstacle};
    if (review->kind == REVIEW_NEW_POD && !review->dry_run)
        (void)poll(
            NULL, 0,
            (int)homecoming_wait_ms(inquiry.facts.cluster->record, review->pod->member, clock_wall_ms()));
    return decide_review(arena, &installation, review, &inquiry.facts);
}

static struct verdict hand_over(const struct services *services, struct arena *arena,
                                const struct review *review)
{
    struct installation installation = installation_of(services);
    if (services->cache && review->kind == REVIEW_POD_DELETE && decide_is_concerned(&installation, review))
        leave_delay_deletion(services, arena, review->old_pod, review->dry_run);
    return (struct verdict){0};
}

static const char *result_name(const struct review *review, const struct verdict *verdict)
{
    if (!verdict->denial)
        return verdict->patch ? "patched" : "allowed";
    return review->kind == REVIEW_EVICTION || review->kind == REVIEW_POD_DELETE ? "held" : "denied";
}

struct admit_outcome admit_review(const struct services *services, enum admit_route route, struct span body,
                                  struct buf *out)
{
    struct arena arena = {0};
    struct review review;
    struct error error;
    struct admit_outcome outcome = {.status = 400, .result = "invalid"};
    if (review_parse(&arena, body, route == ADMIT_MUTATE, &review, &error)) {
        struct verdict verdict = (route == ADMIT_HAND_OVER ? hand_over : judge)(services, &arena, &review);
        review_answer(out, &review, &verdict);
        outcome = (struct admit_outcome){.status = 200, .result = result_name(&review, &verdict)};
    } else {
        buf_printf(out, "%s\n", error.text);
    }
    outcome.hook = route == ADMIT_HAND_OVER ? "handover" : review_kind_name(review.kind);
    arena_free(&arena);
    return outcome;
}
