#include "policy/admission/decide.h"

#include "policy/admission/mutate/patch.h"
#include "policy/admission/validate/validate.h"
#include "policy/model/keys.h"

static const struct cluster_objects unknown_cluster;

bool decide_owns_pod(const struct installation *installation, const struct pod *pod)
{
    return settings_written(&pod->meta, LABEL_CLUSTER) && !pod_is_of_job(pod) &&
           text_equal(pod->settings.controller, installation->controller_id);
}

/* An id that stands only on the workload also routes it here, so that it can be told to move it. */
static bool owns_workload(const struct installation *installation, const struct workload *workload)
{
    return validate_is_opted_in(workload) && !workload->meta.deleting &&
           (text_equal(workload->settings.controller, installation->controller_id) ||
            (!settings_written(&workload->template_meta, LABEL_CONTROLLER) &&
             text_equal(pairs_get(&workload->meta.annotations, LABEL_CONTROLLER),
                        installation->controller_id)));
}

static bool is_own_account(const struct installation *installation, const char *user)
{
    struct span rest = span_of(user);
    return span_skip(&rest, "system:serviceaccount:") && installation->namespace &&
           span_is(span_cut(&rest, ':'), installation->namespace) && span_is(rest, installation->name);
}

bool decide_is_concerned(const struct installation *installation, const struct review *review)
{
    switch (review->kind) {
    case REVIEW_NEW_POD:
    case REVIEW_PLACED_POD:
        return decide_owns_pod(installation, review->pod);
    case REVIEW_POD_EDIT:
        return decide_owns_pod(installation, review->old_pod) && !is_own_account(installation, review->user);
    case REVIEW_POD_DELETE:
        return decide_owns_pod(installation, review->old_pod);
    case REVIEW_WORKLOAD:
        return owns_workload(installation, review->workload);
    default:
        return review->kind != REVIEW_OTHER;
    }
}

static struct verdict refuse(struct arena *arena, int code, const char *cause)
{
    return (struct verdict){.denial_code = code, .denial = arena_strdup(arena, cause)};
}

static struct verdict place_pod(const struct installation *installation, const struct review *review,
                                const struct facts *facts, const struct record *record,
                                struct findings *findings)
{
    struct arena *arena = findings->arena;
    const struct pod *pod = review->pod;
    struct placement placement = {
        .settings = &pod->settings,
        .position = position_of_pod(arena, pod, facts->workload ? facts->workload->first_ordinal : 0, record),
        .required = position_needs_required_rule(record, pod),
        .scheduling = &review->scheduling,
        .image = installation->image,
        .repair = record && text_equal(record->repair.member, pod->member) ? &record->repair : NULL,
    };
    validate_new_pod(pod, placement.position, &review->scheduling, record, findings);
    struct verdict verdict = findings_verdict(findings);
    struct error error;
    if (verdict.denial)
        return verdict;
    if (pod->settings.wait_for_zone && text_is_empty(installation->image))
        return refuse(arena, 500,
                      KEY_PREFIX "wait-for-zone needs shardwarden's own image; start it with --image");
    return patch_pod(arena, &review->original, &placement, &verdict.patch, &error)
               ? verdict
               : refuse(arena, 400, error.text);
}

/* A binding is never refused: if the zone cannot be stamped now, the reconciler does it. */
static struct verdict stamp_zone(struct arena *arena, const struct installation *installation,
                                 const struct review *review, const struct facts *facts)
{
    struct verdict verdict = {0};
    struct error error;
    if (!facts->pod || !decide_owns_pod(installation, facts->pod) || !facts->host ||
        facts->host->presence != HOST_PRESENT)
        return verdict;
    const char *zone = settings_zone(arena, &facts->pod->settings, &facts->host->labels);
    return patch_binding(arena, &review->original, zone, &verdict.patch, &error) ? verdict
                                                                                 : (struct verdict){0};
}

static void judge_scale(const struct review *review, const struct facts *facts,
                        const struct cluster_objects *cluster, struct findings *findings)
{
    struct workload after = *facts->workload, before = *facts->workload;
    after.replicas = review->replicas;
    before.replicas = review->old_replicas;
    validate_workload(&(struct proposal){.workload = &after,
                                         .old = &before,
                                         .cluster = cluster,
                                         .old_record = cluster->record,
                                         .scaled_traits = facts->traits},
                      findings);
}

struct verdict decide_review(struct arena *arena, const struct installation *installation,
                             const struct review *review, const struct facts *facts)
{
    const struct cluster_objects *cluster = facts->cluster ? facts->cluster : &unknown_cluster;
    struct findings findings = {.arena = arena};
    if (!decide_is_concerned(installation, review))
        return (struct verdict){0};
    switch (review->kind) {
    case REVIEW_NEW_POD:
        return place_pod(installation, review, facts, cluster->record, &findings);
    case REVIEW_BINDING:
        return stamp_zone(arena, installation, review, facts);
    case REVIEW_PLACED_POD:
        validate_placed_pod(review->pod, &review->scheduling, cluster->record, &findings);
        break;
    case REVIEW_POD_EDIT:
        /* Once its workload has opted out, the labels are the user's to clean up. */
        if (!facts->cluster || cluster->workload_count || !*review->old_pod->meta.owner_kind)
            validate_pod_edit(review->pod, review->old_pod, cluster->record, &findings);
        break;
    case REVIEW_WORKLOAD:
        validate_workload(&(struct proposal){review->workload, review->old_workload, review->traits,
                                             review->old_traits, cluster, facts->old_record, NULL},
                          &findings);
        break;
    case REVIEW_SCALE:
        if (facts->workload && owns_workload(installation, facts->workload))
            judge_scale(review, facts, cluster, &findings);
        break;
    default:
        break;
    }
    return findings_verdict(&findings);
}
