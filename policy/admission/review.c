#include "policy/admission/review.h"

#include <string.h>

#include "base/base64.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "policy/admission/request.h"

enum {
    LONGEST_NAME = 253,
    USUAL_ENVELOPE = 255,
    MAX_TEMPLATE_LABELS = 1000 /* each is compared with every selector */
};

/* Validation has one shape for all that it is sent, so that a body is scanned only once. */
static const struct json_shape template_spec_shape[] = {
    {"containers", traits_container_shape},
    {"initContainers", traits_container_shape},
    {"volumes", storage_volume_shape},
    {"nodeName", NULL},
    {"nodeSelector", NULL},
    {"affinity", affinity_shape},
    {"topologySpreadConstraints", spread_shape},
    {0},
};
static const struct json_shape template_shape[] = {
    {"metadata", meta_shape}, {"spec", template_spec_shape}, {0}};
static const struct json_shape validated_spec_shape[] = {
    {"affinity", anti_affinity_shape},
    {"replicas", NULL},
    {"ordinals", NULL},
    {"selector", selector_shape},
    {"template", template_shape},
    {"strategy", NULL},
    {"updateStrategy", NULL},
    {"podManagementPolicy", NULL},
    {"volumeClaimTemplates", storage_claim_shape},
    {0},
};
static const struct json_shape status_shape[] = {{"replicas", NULL}, {0}};
static const struct json_shape options_shape[] = {{"dryRun", NULL}, {0}};
const struct json_shape review_validated_shape[] = {
    {"metadata", meta_shape},
    {"spec", validated_spec_shape},
    {"status", status_shape},
    {"deleteOptions", options_shape},
    {0},
};

static const struct hook {
    enum review_kind kind;
    bool mutating;
    const char *group, *resource, *subresource, *operation;
} hooks[] = {
    {REVIEW_BINDING, true, "", "pods", "binding", "CREATE"},
    {REVIEW_NEW_POD, true, "", "pods", "", "CREATE"},
    {REVIEW_PLACED_POD, false, "", "pods", "", "CREATE"},
    {REVIEW_POD_EDIT, false, "", "pods", "", "UPDATE"},
    {REVIEW_POD_DELETE, false, "", "pods", "", "DELETE"},
    {REVIEW_EVICTION, false, "", "pods", "eviction", "CREATE"},
    {REVIEW_WORKLOAD, false, "apps", "statefulsets", "", "CREATE"},
    {REVIEW_WORKLOAD, false, "apps", "statefulsets", "", "UPDATE"},
    {REVIEW_WORKLOAD, false, "apps", "deployments", "", "CREATE"},
    {REVIEW_WORKLOAD, false, "apps", "deployments", "", "UPDATE"},
    {REVIEW_SCALE, false, "apps", "statefulsets", "scale", "UPDATE"},
    {REVIEW_SCALE, false, "apps", "deployments", "scale", "UPDATE"},
};

const char *review_kind_name(enum review_kind kind)
{
    static const char *const names[] = {
        [REVIEW_OTHER] = "other",           [REVIEW_NEW_POD] = "pod",       [REVIEW_BINDING] = "binding",
        [REVIEW_PLACED_POD] = "placed-pod", [REVIEW_POD_EDIT] = "labels",   [REVIEW_WORKLOAD] = "workload",
        [REVIEW_SCALE] = "scale",           [REVIEW_EVICTION] = "eviction", [REVIEW_POD_DELETE] = "delete",
    };
    return names[kind];
}

static const struct hook *find_hook(const struct request *request, bool mutating)
{
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
        if (hook->mutating == mutating && text_equal(hook->resource, request->resource) &&
            text_equal(hook->group, request->group) && text_equal(hook->subresource, request->subresource) &&
            text_equal(hook->operation, request->operation))
            return hook;
    return NULL;
}

static void decode_objects(struct arena *arena, json_object *object, json_object *old, struct review *review)
{
    const struct original *original = &review->original;
    switch (review->kind) {
    case REVIEW_NEW_POD:
        review->pod = pod_identify(arena, &original->metadata.meta);
        scheduling_decode_fields(arena, original->spec.affinity, original->spec.spread_constraints,
                                 &review->scheduling);
        break;
    case REVIEW_BINDING:
        review->subject_uid = original->metadata.meta.uid;
        review->node = original->target;
        break;
    case REVIEW_PLACED_POD:
        review->pod = pod_decode_identity(arena, object);
        scheduling_decode(arena, json_member(object, "spec"), &review->scheduling);
        break;
    case REVIEW_POD_EDIT:
    case REVIEW_POD_DELETE:
        review->pod = object ? pod_decode_identity(arena, object) : NULL;
        review->old_pod = pod_decode_identity(arena, old);
        break;
    case REVIEW_WORKLOAD:
        review->workload = workload_decode(arena, review->workload_kind, object);
        review->traits = traits_decode(arena, object);
        review->old_workload = old ? workload_decode(arena, review->workload_kind, old) : NULL;
        review->old_traits = old ? traits_decode(arena, old) : NULL;
        break;
    case REVIEW_SCALE:
        review->subject_uid = json_copy(arena, old, "metadata.uid");
        review->subject_version = json_copy(arena, old, "metadata.resourceVersion");
        review->replicas = count_decode(object, "spec.replicas", 0);
        review->old_replicas = count_decode(old, "spec.replicas", 0);
        break;
    case REVIEW_EVICTION:
        /* `kubectl drain --dry-run=server` says so only here. */
        review->dry_run |= json_count(json_at(object, "deleteOptions.dryRun")) > 0;
        break;
    case REVIEW_OTHER:
        break;
    }
}

static bool is_object(json_type type, const char *key, struct error *error)
{
    return type == json_type_object || error_set(error, "request.%s must be an object", key);
}

static bool take_name(const char *text, const char *key, const char **name, struct error *error)
{
    *name = text ? text : "";
    return strlen(*name) <= LONGEST_NAME ||
           error_set(error, "request.%s passes the limit of %d characters", key, LONGEST_NAME);
}

static bool has_few_labels(const struct workload *workload)
{
    return !workload || workload->template_meta.labels.count <= MAX_TEMPLATE_LABELS;
}

bool review_parse(struct arena *arena, struct span body, bool mutating, struct review *review,
                  struct error *error)
{
    struct request request;
    *review = (struct review){0};
    if (!request_read(arena, body, mutating ? NULL : review_validated_shape, &request, error) ||
        !take_name(request.uid, "uid", &review->uid, error) ||
        !take_name(request.name, "name", &review->name, error) ||
        !take_name(request.namespace, "namespace", &review->namespace, error))
        return false;
    if (!*review->uid)
        return error_set(error, "request.uid is missing");

    const struct hook *hook = find_hook(&request, mutating);
    if (!hook)
        return true;
    review->kind = hook->kind;
    review->user = span_of(request.user).at;
    review->dry_run = request.dry_run;
    review->original = request.original;
    review->workload_kind =
        text_equal(hook->resource, "deployments") ? WORKLOAD_DEPLOYMENT : WORKLOAD_STATEFULSET;
    bool has_new = !text_equal(hook->operation, "DELETE"), has_old = !text_equal(hook->operation, "CREATE");
    if ((has_new && !is_object(request.object_type, "object", error)) ||
        (has_old && !is_object(json_object_get_type(request.old), "oldObject", error)))
        return false;
    decode_objects(arena, has_new ? request.object : NULL, has_old ? request.old : NULL, review);
    return (has_few_labels(review->workload) && has_few_labels(review->old_workload)) ||
           error_set(error, "the pod template passes the limit of %d labels", MAX_TEMPLATE_LABELS);
}

const char *review_cluster(const struct review *review)
{
    const struct pod *pod = review->old_pod ? review->old_pod : review->pod;
    return pod ? pod->settings.cluster : review->workload ? review->workload->settings.cluster : "";
}

void review_answer(struct buf *out, const struct review *review, const struct verdict *verdict)
{
    struct span patch = span_of(verdict->patch);
    buf_reserve(out, USUAL_ENVELOPE + base64_length(patch.length));
    json_put_raw(out, NULL, "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\"");
    json_open_object(out, "response");
    json_put_text(out, "uid", review->uid);
    json_put_bool(out, "allowed", !verdict->denial);
    if (verdict->denial) {
        json_open_object(out, "status");
        json_put_int(out, "code", verdict->denial_code);
        if (verdict->denial_code == 429)
            json_put_text(out, "reason", "TooManyRequests");
        json_put_text(out, "message", verdict->denial);
        json_close_object(out);
    } else if (verdict->patch) {
        /* Base64 needs no escapes. */
        json_put_raw(out, NULL, "\"patchType\":\"JSONPatch\",\"patch\":\"");
        base64_put(out, patch);
        buf_puts(out, "\"");
    }
    if (verdict->warning_count) {
        json_open_array(out, "warnings");
        for (size_t i = 0; i < verdict->warning_count; i++)
            json_put_text(out, NULL, verdict->warnings[i]);
        json_close_array(out);
    }
    json_close_object(out);
    json_close_object(out);
}
