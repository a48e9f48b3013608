#include "policy/offline/offline_check.h"

#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/admission/validate/validate.h"
#include "policy/model/keys.h"
#include "policy/offline/field_types.h"
#include "policy/offline/managers.h"
#include "policy/offline/scripts.h"
#include "policy/offline/stored.h"

/* Copies findings out of a scratch arena, but none on a field that has the wrong type: that value was a
 * guess. */
static void keep_findings(struct findings *kept, const struct findings *found)
{
    size_t mistyped = kept->count;
    for (size_t i = 0; i < found->count; i++) {
        const struct finding *finding = &found->items[i];
        size_t same = 0;
        while (same < mistyped && !text_equal(kept->items[same].field, finding->field))
            same++;
        if (same == mistyped)
            *ARENA_PUSH(kept->arena, kept->items, kept->count) = (struct finding){
                finding->check, finding->refuses, arena_strdup(kept->arena, finding->field),
                arena_strdup(kept->arena, finding->cause), arena_strdup(kept->arena, finding->fix)};
    }
}

/* The result moves when another cluster is added. */
static struct cluster_objects *find_cluster(struct offline_check *offline, const char *namespace,
                                            const char *name)
{
    for (size_t i = 0; i < offline->cluster_count; i++)
        if (text_equal(offline->clusters[i].name, name) &&
            text_equal(offline->clusters[i].namespace, namespace))
            return &offline->clusters[i];
    struct cluster_objects *cluster = ARENA_PUSH(offline->arena, offline->clusters, offline->cluster_count);
    *cluster = (struct cluster_objects){.namespace = namespace, .name = name};
    return cluster;
}

static void remove_workload(struct cluster_objects *cluster, const struct workload *workload)
{
    size_t kept = 0;
    for (size_t i = 0; i < cluster->workload_count; i++)
        if (cluster->workloads[i]->kind != workload->kind ||
            !text_equal(cluster->workloads[i]->meta.name, workload->meta.name))
            cluster->workloads[kept++] = cluster->workloads[i];
    cluster->workload_count = kept;
}

static void insert_workload(struct arena *arena, struct cluster_objects *cluster,
                            const struct workload *workload)
{
    const struct workload **slot = ARENA_PUSH(arena, cluster->workloads, cluster->workload_count);
    for (; slot > cluster->workloads && strcmp(slot[-1]->meta.name, workload->meta.name) > 0; slot--)
        slot[0] = slot[-1];
    *slot = workload;
}

/* A workload as it stands after the input so far. */
struct applied {
    const struct workload *workload;
    json_object *object;
    struct pairs kept;     /* annotations that an upgrade leaves in place */
    size_t checked_number; /* its index among the checked objects, plus 1; or 0 */
};

/* An object that stands twice is applied twice, so the second is an update. The result has no workload if it
 * is the first, and moves when another is added. */
static struct applied *find_applied(struct offline_check *offline, const struct checked *entry)
{
    const char *key = arena_printf(offline->arena, "%s/%s/%s", entry->kind, entry->namespace, entry->name);
    if (!offline->applied_indexes)
        offline->applied_indexes = json_adopt(offline->arena, memory_checked(json_object_new_object()));
    int64_t index = *entry->name ? json_int(json_member(offline->applied_indexes, key), "", -1) : -1;
    if (index >= 0)
        return &offline->applied[index];
    if (json_object_object_add(offline->applied_indexes, key,
                               memory_checked(json_object_new_int64((int64_t)offline->applied_count))) != 0)
        memory_exhausted();
    return ARENA_PUSH(offline->arena, offline->applied, offline->applied_count);
}

/* The checks that need more than the object: they read what else the input holds. */
static void look_beyond(struct offline_check *offline, struct checked *entry, const struct subject *subject,
                        struct findings *found)
{
    entry->cluster = subject->settings->cluster;
    if (!*entry->cluster || !subject->pod->spec.container_count)
        return;
    found->mode = subject->settings->mode;
    entry->summary = access_check(offline->arena, subject, found);
    managers_check(subject, found);
}

static struct traits *read_traits(struct offline_check *offline, struct arena *arena,
                                  const struct checked *entry, json_object *object)
{
    struct traits *traits = traits_decode(arena, object);
    struct subject subject = given_subject(&offline->given, arena, entry->namespace, object);
    scripts_find_state_probe(arena, &subject, traits);
    return traits;
}

static void offline_check_workload(struct offline_check *offline, enum workload_kind kind,
                                   struct checked *entry, struct findings *found)
{
    struct applied *applied = find_applied(offline, entry);
    const struct workload *earlier = applied->workload;
    struct workload *workload = workload_decode(offline->arena, kind, entry->object);
    bool stored = stored_is_from_api(entry->object);
    workload->meta.namespace = entry->namespace;
    if (earlier && !stored)
        workload->status_replicas = earlier->status_replicas;
    struct pairs kept = stored ? stored_kept_annotations(offline->arena, entry->object, workload)
                               : stored_carry_over(offline->arena, &applied->kept, workload);

    /* What is stored was admitted long ago. As an update of itself, its faults are warnings. */
    struct proposal proposal = {.workload = workload,
                                .traits = read_traits(offline, found->arena, entry, entry->object)};
    if (earlier || stored) {
        proposal.old = earlier ? earlier : workload;
        proposal.old_traits =
            earlier ? read_traits(offline, found->arena, entry, applied->object) : proposal.traits;
        proposal.old_record = find_cluster(offline, entry->namespace, proposal.old->settings.cluster)->record;
    }
    proposal.cluster = find_cluster(offline, entry->namespace, workload->settings.cluster);
    entry->opted_in = validate_is_opted_in(workload);
    validate_workload(&proposal, found);
    struct subject subject = given_subject(&offline->given, found->arena, entry->namespace, entry->object);
    subject.settings = &workload->settings;
    subject.pod_count = workload->replicas;
    subject.speaks_for_cluster = !proposal.cluster->workload_count ||
                                 text_equal(proposal.cluster->workloads[0]->meta.name, entry->name);
    look_beyond(offline, entry, &subject, found);
    keep_findings(&entry->findings, found);
    if (findings_refuse(&entry->findings))
        return;
    if (applied->checked_number)
        offline->objects[applied->checked_number - 1].summary = NULL;
    *applied =
        (struct applied){workload, entry->object, kept, entry->opted_in ? offline->checked_count + 1 : 0};
    if (earlier)
        remove_workload(find_cluster(offline, entry->namespace, earlier->settings.cluster), workload);
    if (*workload->settings.cluster)
        insert_workload(offline->arena, find_cluster(offline, entry->namespace, workload->settings.cluster),
                        workload);
}

static void offline_check_pod(struct offline_check *offline, struct checked *entry, struct findings *found)
{
    struct pod *pod = pod_decode(offline->arena, entry->object);
    /* A pod with an owner is in the input only because it was listed beside its workload. */
    entry->opted_in = settings_written(&pod->meta, LABEL_CLUSTER) && !*pod->meta.owner_kind;
    if (settings_written(&pod->meta, LABEL_CLUSTER) && pod_has_foreign_owner(pod))
        validate_foreign_owner(pod->meta.owner_api, pod->meta.owner_kind, "metadata.ownerReferences",
                               &entry->findings);
    if (!entry->opted_in)
        return;
    const struct record *record = find_cluster(offline, entry->namespace, pod->settings.cluster)->record;
    struct position position = position_of_pod(found->arena, pod, 0, record);
    struct scheduling scheduling;
    scheduling_decode(found->arena, json_member(entry->object, "spec"), &scheduling);
    validate_new_pod(pod, position, &scheduling, record, found);
    if (stored_is_from_api(entry->object))
        findings_soften(found, 0);
    struct subject subject = given_subject(&offline->given, found->arena, entry->namespace, entry->object);
    subject.settings = &pod->settings;
    look_beyond(offline, entry, &subject, found);
    keep_findings(&entry->findings, found);
    pod->shard = position.shard;
    pod->node_index = position.node_index;
    entry->pod = findings_refuse(&entry->findings) ? NULL : pod;
}

static const char *namespace_of(const struct offline_check *offline, json_object *object)
{
    const char *namespace = json_text(object, "metadata.namespace");
    return text_is_empty(namespace) ? offline->namespace : namespace;
}

static void take_record(struct offline_check *offline, const struct checked *entry)
{
    const char *cluster = json_text(json_member(json_at(entry->object, "metadata.labels"), LABEL_RECORD), "");
    if (cluster && text_equal(entry->kind, "ConfigMap"))
        find_cluster(offline, entry->namespace, cluster)->record =
            record_decode(offline->arena, entry->object);
}

/* An object with an owner, such as a ReplicaSet, only repeats its owner's template. */
static void note_skipped(struct offline_check *offline, struct checked *entry, const char *api_version)
{
    static const char *const maps[] = {"metadata.annotations", "spec.template.metadata.annotations",
                                       "spec.template.metadata.labels",
                                       "spec.jobTemplate.spec.template.metadata.annotations",
                                       "spec.jobTemplate.spec.template.metadata.labels"};
    bool opts_in = false;
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        opts_in |= json_member(json_at(entry->object, maps[i]), LABEL_CLUSTER) != NULL;
    bool has_pods = json_at(entry->object, "spec.template") || json_at(entry->object, "spec.jobTemplate");
    if (!opts_in || !has_pods || json_count(json_at(entry->object, "metadata.ownerReferences")))
        return;
    *ARENA_PUSH(offline->arena, offline->skipped, offline->skipped_count) =
        (struct skipped){entry->file,      api_version, entry->kind,
                         entry->namespace, entry->name, yaml_line(entry->object, "kind")};
    /* Jobs inherit a chart's pod annotations, and their pods are left alone. */
    if (!text_starts_with(api_version, "batch/")) {
        validate_foreign_owner(api_version, entry->kind, "kind", &entry->findings);
        *ARENA_PUSH(offline->arena, offline->objects, offline->checked_count) = *entry;
    }
}

static void offline_check_object(struct offline_check *offline, struct checked *entry,
                                 const char *api_version)
{
    bool of_apps = text_starts_with(api_version, "apps/");
    bool is_pod = text_equal(api_version, "v1") && text_equal(entry->kind, "Pod");
    bool is_stateful_set = of_apps && text_equal(entry->kind, "StatefulSet");
    if (!is_pod && !is_stateful_set && !(of_apps && text_equal(entry->kind, "Deployment"))) {
        note_skipped(offline, entry, api_version);
        return;
    }
    struct arena scratch = {0};
    struct findings found = {.arena = &scratch};
    field_types_check(entry->object, is_pod, &entry->findings);
    if (is_pod)
        offline_check_pod(offline, entry, &found);
    else
        offline_check_workload(offline, is_stateful_set ? WORKLOAD_STATEFULSET : WORKLOAD_DEPLOYMENT, entry,
                               &found);
    arena_free(&scratch);
    if (entry->opted_in || entry->findings.count)
        *ARENA_PUSH(offline->arena, offline->objects, offline->checked_count) = *entry;
}

/* `helm template oci://...` prints these ahead of the manifests, where they read as a document. */
static bool is_helm_preamble(json_object *document)
{
    static const char *const words[] = {"Pulled", "Digest", "WARNING"};
    int known = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        known += json_member(document, words[i]) != NULL;
    return known && known == json_object_object_length(document);
}

struct pending {
    struct checked entry;
    const char *api_version;
};

struct pendings {
    struct pending *items;
    size_t count;
};

/* The items of a typed list, such as a StatefulSetList, take their kind and version from it. */
static bool gather(struct offline_check *offline, json_object *object, json_object *list,
                   struct pendings *all, struct error *error)
{
    const char *kind = json_text(object, "kind"), *api_version = json_text(object, "apiVersion");
    const char *list_kind = json_text(list, "kind");
    if (!kind && !api_version && strlen(list_kind ? list_kind : "") > strlen("List")) {
        kind = arena_strndup(offline->arena, list_kind, strlen(list_kind) - strlen("List"));
        api_version = json_text(list, "apiVersion");
    }
    if (text_is_empty(kind) || text_is_empty(api_version))
        return error_set(error, "line %d: this is not a Kubernetes object, as it has no %s",
                         yaml_line(object ? object : list, ""), text_is_empty(kind) ? "kind" : "apiVersion");
    json_object *items = json_member(object, "items");
    if (text_ends_with(kind, "List") && json_object_is_type(items, json_type_array)) {
        for (size_t i = 0; i < json_count(items); i++)
            if (json_item(items, i) && !gather(offline, json_item(items, i), object, all, error))
                return false;
        return true;
    }
    *ARENA_PUSH(offline->arena, all->items, all->count) =
        (struct pending){{.kind = kind,
                          .namespace = namespace_of(offline, object),
                          .name = json_copy(offline->arena, object, "metadata.name"),
                          .object = object,
                          .findings.arena = offline->arena},
                         api_version};
    return true;
}

static bool take_in(struct offline_check *offline, json_object *documents, struct pendings *all,
                    struct error *error)
{
    for (size_t i = 0; i < json_count(documents); i++)
        if (!is_helm_preamble(json_item(documents, i)) &&
            !gather(offline, json_item(documents, i), NULL, all, error))
            return false;
    for (size_t i = 0; i < offline->previewed_count; i++)
        if (offline->previewed[i] == documents)
            return true;
    *ARENA_PUSH(offline->arena, offline->previewed, offline->previewed_count) = documents;
    for (size_t i = 0; i < all->count; i++) {
        const struct checked *entry = &all->items[i].entry;
        given_add(&offline->given, offline->arena, entry->kind, entry->namespace, entry->object);
    }
    return true;
}

bool offline_check_preview(struct offline_check *offline, json_object *documents, struct error *error)
{
    return take_in(offline, documents, &(struct pendings){0}, error);
}

bool offline_check_documents(struct offline_check *offline, const char *file, json_object *documents,
                             struct error *error)
{
    struct pendings all = {0};
    if (!take_in(offline, documents, &all, error))
        return false;
    offline->object_count += all.count;
    for (size_t i = 0; i < all.count; i++)
        take_record(offline, &all.items[i].entry);
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].entry.file = file;
        offline_check_object(offline, &all.items[i].entry, all.items[i].api_version);
    }
    return true;
}

const char *offline_check_shortfall(struct arena *arena, const struct desired_members *desired)
{
    if (desired->settings.mode == MODE_REPLICATION)
        return desired->count == 1 ? "The primary has no replica in this input." : "";
    if (desired->to_move)
        return arena_printf(arena,
                            "%d of these will move to the shards that are short, as their nodes allow.",
                            desired->to_move);
    int members[MAX_MEMBERS] = {0}, wanted = desired->settings.replicas_per_shard + 1;
    for (size_t i = 0; i < desired->count; i++)
        if (desired->members[i].shard != NO_INDEX)
            members[desired->members[i].shard]++;
    for (int shard = 0; shard < desired->shard_count && desired->count; shard++)
        if (members[shard] < wanted)
            return arena_printf(arena, "Shard %d has %d of its %d members in this input.", shard,
                                members[shard], wanted);
    return "";
}
