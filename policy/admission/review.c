#include "policy/admission/review.h"

#include <string.h>

#include "base/base64.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "policy/admission/mutate/patch.h"
#include "policy/model/keys.h"

enum {
    LONGEST_NAME = 253,
    USUAL_ENVELOPE = 255,
    MAX_TEMPLATE_LABELS = 1000 /* each is compared with every selector */
};

/* Each route has one shape for all that it is sent, so that a body is scanned only once. */
static const struct json_shape name_shape[] = {{"name", NULL}, {0}};
static const struct json_shape user_id_shape[] = {{"runAsUser", NULL}, {0}};
static const struct json_shape labels_shape[] = {{KEY_PREFIX "*", NULL},
                                                 {"valkey.io/*", NULL},
                                                 {"pod-template-hash", NULL},
                                                 {LABEL_MANAGED_BY, NULL},
                                                 {0}};
static const struct json_shape annotations_shape[] = {
    {KEY_PREFIX "*", NULL}, {"valkey.io/*", NULL}, {ANNOTATION_OT_OPERATOR, NULL}, {0}};
static const struct json_shape mutated_meta_shape[] = {
    {"namespace", NULL},
    {"name", NULL},
    {"uid", NULL},
    {"labels", labels_shape},
    {"annotations", annotations_shape},
    {"ownerReferences", meta_owner_shape},
    {0},
};
#define NEW_POD_MEMBERS                                                                \
    {"affinity", patched_affinity_shape}, {"topologySpreadConstraints", spread_shape}, \
    {                                                                                  \
        "initContainers", patch_container_shape                                        \
    }
static const struct json_shape new_pod_spec_shape[] = {
    NEW_POD_MEMBERS, {"containers", patch_container_shape}, {0}};
static const struct json_shape mutated_shape[] = {
    {"metadata", mutated_meta_shape},
    {"spec", new_pod_spec_shape},
    {"target", name_shape},
    {0},
};

/* Few pods wait for their zone, so only theirs are scanned again, for what the waiter needs. */
static const struct json_shape waiting_spec_shape[] = {NEW_POD_MEMBERS,
                                                       {"containers", patch_model_shape},
                                                       {"volumes", patch_volume_shape},
                                                       {"securityContext", user_id_shape},
                                                       {0}};
static const struct json_shape waiting_pod_shape[] = {
    {"metadata", mutated_meta_shape}, {"spec", waiting_spec_shape}, {0}};
static const struct json_shape waiting_request_shape[] = {{"object", waiting_pod_shape}, {0}};
static const struct json_shape waiting_shape[] = {{"request", waiting_request_shape}, {0}};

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

static const struct json_shape resource_shape[] = {{"group", NULL}, {"resource", NULL}, {0}};
static const struct json_shape user_shape[] = {{"username", NULL}, {0}};
#define REQUEST_MEMBERS                                                                      \
    {"uid", NULL}, {"resource", resource_shape}, {"subResource", NULL}, {"operation", NULL}, \
        {"namespace", NULL},                                                                 \
    {                                                                                        \
        "name", NULL                                                                         \
    }
static const struct json_shape mutating_request_shape[] = {REQUEST_MEMBERS, {"object", mutated_shape}, {0}};
static const struct json_shape validating_request_shape[] = {
    REQUEST_MEMBERS,
    {"userInfo", user_shape},
    {"dryRun", NULL},
    {"object", review_validated_shape},
    {"oldObject", review_validated_shape},
    {0},
};
static const struct json_shape mutating_shape[] = {
    {"apiVersion", NULL}, {"kind", NULL}, {"request", mutating_request_shape}, {0}};
static const struct json_shape validating_shape[] = {
    {"apiVersion", NULL}, {"kind", NULL}, {"request", validating_request_shape}, {0}};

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

static const struct hook *find_hook(json_object *request, bool mutating)
{
    const char *group = json_text(request, "resource.group"),
               *resource = json_text(request, "resource.resource");
    const char *subresource = json_text(request, "subResource"), *operation = json_text(request, "operation");
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
        if (hook->mutating == mutating && text_equal(hook->resource, resource) &&
            text_equal(hook->group, group) && text_equal(hook->subresource, subresource) &&
            text_equal(hook->operation, operation))
            return hook;
    return NULL;
}

static const struct pod *decode_pod(struct arena *arena, json_object *object)
{
    struct pod *pod = ARENA_NEW(arena, struct pod, 1);
    pod_decode_identity(arena, json_member(object, "metadata"), pod);
    return pod;
}

static void decode_objects(struct arena *arena, json_object *object, json_object *old, struct review *review)
{
    switch (review->kind) {
    case REVIEW_NEW_POD:
    case REVIEW_PLACED_POD:
        review->pod = decode_pod(arena, object);
        scheduling_decode(arena, json_member(object, "spec"), &review->scheduling);
        break;
    case REVIEW_POD_EDIT:
    case REVIEW_POD_DELETE:
        review->pod = object ? decode_pod(arena, object) : NULL;
        review->old_pod = decode_pod(arena, old);
        break;
    case REVIEW_WORKLOAD:
        review->workload = workload_decode(arena, review->workload_kind, object);
        review->traits = traits_decode(arena, object);
        review->old_workload = old ? workload_decode(arena, review->workload_kind, old) : NULL;
        review->old_traits = old ? traits_decode(arena, old) : NULL;
        break;
    case REVIEW_BINDING:
    case REVIEW_SCALE:
        review->subject_uid = json_copy(arena, old ? old : object, "metadata.uid");
        review->subject_version = json_copy(arena, old, "metadata.resourceVersion");
        review->node = json_copy(arena, object, "target.name");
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

static bool take_object(json_object *request, const char *key, json_object **object, struct error *error)
{
    *object = json_member(request, key);
    return json_object_is_type(*object, json_type_object) ||
           error_set(error, "request.%s must be an object", key);
}

static bool take_name(json_object *request, const char *key, const char **name, struct error *error)
{
    const char *text = json_text(request, key);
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
    json_object *root = json_parse(arena, body, mutating ? mutating_shape : validating_shape, error);
    json_object *request = json_member(root, "request"), *old = NULL;
    *review = (struct review){0};
    if (!root)
        return false;
    if (!text_equal(json_text(root, "apiVersion"), "admission.k8s.io/v1") ||
        !text_equal(json_text(root, "kind"), "AdmissionReview"))
        return error_set(error, "the body must be an AdmissionReview of admission.k8s.io/v1");
    if (!take_name(request, "uid", &review->uid, error) ||
        !take_name(request, "name", &review->name, error) ||
        !take_name(request, "namespace", &review->namespace, error))
        return false;
    if (!*review->uid)
        return error_set(error, "request.uid is missing");

    const struct hook *hook = find_hook(request, mutating);
    if (!hook)
        return true;
    review->kind = hook->kind;
    review->user = json_copy(arena, request, "userInfo.username");
    review->dry_run = json_is_true(request, "dryRun");
    review->workload_kind =
        text_equal(hook->resource, "deployments") ? WORKLOAD_DEPLOYMENT : WORKLOAD_STATEFULSET;
    if (!text_equal(hook->operation, "DELETE") && !take_object(request, "object", &review->object, error))
        return false;
    if (!text_equal(hook->operation, "CREATE") && !take_object(request, "oldObject", &old, error))
        return false;
    decode_objects(arena, review->object, old, review);
    if (review->kind == REVIEW_NEW_POD && review->pod->settings.wait_for_zone) {
        review->object = json_at(json_parse(arena, body, waiting_shape, error), "request.object");
        return review->object != NULL;
    }
    return (has_few_labels(review->workload) && has_few_labels(review->old_workload)) ||
           error_set(error, "the pod template passes the limit of %d labels", MAX_TEMPLATE_LABELS);
}

const char *review_cluster(const struct review *review)
{
    const struct pod *pod = review->old_pod ? review->old_pod : review->pod;
    return pod ? pod->settings.cluster : review->workload ? review->workload->settings.cluster : "";
}

void review_answer(struct arena *arena, struct buf *out, const struct review *review,
                   const struct verdict *verdict)
{
    buf_reserve(out, USUAL_ENVELOPE + (verdict->patch ? strlen(verdict->patch) / 3 * 4 : 0));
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
        buf_puts(out, base64_encode(arena, span_of(verdict->patch)));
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
