#include "policy/model/workload.h"

#include <string.h>

#include "policy/model/keys.h"
#include "policy/model/scheduling.h"

static const struct json_shape container_shape[] = {
    {"name", NULL}, {"volumeMounts", storage_mount_shape}, {0}};
static const struct json_shape pod_spec_shape[] = {
    {"containers", container_shape}, {"volumes", storage_volume_shape}, {"nodeName", NULL},
    {"nodeSelector", NULL},          {"affinity", affinity_shape},      {0},
};
static const struct json_shape template_shape[] = {{"metadata", meta_shape}, {"spec", pod_spec_shape}, {0}};
static const struct json_shape ordinals_shape[] = {{"start", NULL}, {0}};
static const struct json_shape partition_shape[] = {{"partition", NULL}, {0}};
static const struct json_shape strategy_shape[] = {{"type", NULL}, {"rollingUpdate", partition_shape}, {0}};
static const struct json_shape spec_shape[] = {
    {"replicas", NULL},
    {"ordinals", ordinals_shape},
    {"selector", selector_shape},
    {"template", template_shape},
    {"updateStrategy", strategy_shape},
    {"volumeClaimTemplates", storage_claim_shape},
    {0},
};
static const struct json_shape status_shape[] = {
    {"replicas", NULL},
    {"updatedReplicas", NULL},
    {0},
};

const struct json_shape workload_shape[] = {
    {"metadata", meta_shape},
    {"spec", spec_shape},
    {"status", status_shape},
    {0},
};

const char *workload_kind_name(enum workload_kind kind)
{
    return kind == WORKLOAD_STATEFULSET ? "StatefulSet" : "Deployment";
}

static bool has_ordinal(const struct workload *workload, const char *pod_name, int64_t least, int64_t most)
{
    struct span rest = span_of(pod_name);
    int64_t ordinal;
    return span_skip(&rest, workload->meta.name) && span_skip(&rest, "-") &&
           span_to_int(rest, least, most, &ordinal);
}

bool workload_counts_pod(const struct workload *workload, const char *pod_name)
{
    return has_ordinal(workload, pod_name, workload->first_ordinal,
                       (int64_t)workload->first_ordinal + workload->replicas - 1);
}

const char *workload_kind_resource(enum workload_kind kind)
{
    return kind == WORKLOAD_STATEFULSET ? "statefulsets" : "deployments";
}

enum workload_kind workload_kind_of(const struct pod *pod)
{
    return text_equal(pod->meta.owner_kind, "StatefulSet") ? WORKLOAD_STATEFULSET : WORKLOAD_DEPLOYMENT;
}

bool workload_names_pod(const struct workload *workload, const char *pod_name)
{
    enum {
        LONGEST_GENERATED_PREFIX = 58
    };
    struct span rest = span_of(pod_name);
    if (workload->kind == WORKLOAD_STATEFULSET)
        return has_ordinal(workload, pod_name, 0, INT32_MAX);
    /* <name>-<hash>-<five characters>, which the API server cuts short before those five. */
    if (rest.length == LONGEST_GENERATED_PREFIX + 5) {
        size_t length = strnlen(workload->meta.name, LONGEST_GENERATED_PREFIX);
        return memcmp(pod_name, workload->meta.name, length) == 0;
    }
    return span_skip(&rest, workload->meta.name) && span_skip(&rest, "-") && span_cut(&rest, '-').length &&
           rest.length == 5;
}

static bool has_claims(json_object *spec)
{
    json_object *volumes = json_at(spec, "template.spec.volumes");
    for (size_t i = 0; i < json_count(volumes); i++)
        if (json_member(json_item(volumes, i), "persistentVolumeClaim"))
            return true;
    return json_count(json_member(spec, "volumeClaimTemplates")) > 0;
}

struct workload *workload_decode(struct arena *arena, enum workload_kind kind, json_object *object)
{
    json_object *spec = json_member(object, "spec"), *status = json_member(object, "status");
    struct workload *workload = ARENA_NEW(arena, struct workload, 1);
    struct host_limit limit = scheduling_host_limit(arena, json_at(spec, "template.spec"));

    workload->kind = kind;
    meta_decode(arena, json_member(object, "metadata"), &workload->meta);
    meta_decode(arena, json_at(spec, "template.metadata"), &workload->template_meta);
    settings_read(&workload->template_meta, &workload->meta, &workload->settings);
    workload->template_opted_in = settings_written(&workload->template_meta, LABEL_CLUSTER) != NULL;
    workload->replicas = count_decode(spec, "replicas", 1);
    workload->first_ordinal = count_decode(spec, "ordinals.start", 0);
    selector_decode(arena, json_member(spec, "selector"), &workload->pod_selector);
    workload->selector = selector_text(arena, &workload->pod_selector);
    workload->has_claims = has_claims(spec);
    workload->folders = storage_decode(arena, spec);
    workload->sole_host = limit.count == 1 ? limit.first : "";
    workload->status_replicas = count_decode(status, "replicas", 0);
    workload->rolling = count_decode(status, "updatedReplicas", 0) < workload->status_replicas;
    workload->rolls_by_itself = count_decode(spec, "updateStrategy.rollingUpdate.partition", 1) == 0;
    workload->rolls_only_in_order = text_equal(json_text(spec, "updateStrategy.type"), "RollingUpdate") &&
                                    !json_at(spec, "updateStrategy.rollingUpdate");
    return workload;
}
