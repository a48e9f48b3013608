#include "policy/model/pod.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "policy/model/keys.h"
#include "policy/model/scheduling.h"

static const struct json_shape name_shape[] = {{"name", NULL}, {0}};
static const struct json_shape port_shape[] = {{"name", NULL}, {"containerPort", NULL}, {0}};
static const struct json_shape key_shape[] = {{"name", NULL}, {"key", NULL}, {0}};
static const struct json_shape field_shape[] = {{"fieldPath", NULL}, {"resource", NULL}, {0}};
static const struct json_shape source_shape[] = {{"secretKeyRef", key_shape},
                                                 {"configMapKeyRef", key_shape},
                                                 {"fieldRef", field_shape},
                                                 {"resourceFieldRef", field_shape},
                                                 {0}};
static const struct json_shape env_shape[] = {
    {"name", NULL}, {"value", NULL}, {"valueFrom", source_shape}, {0}};
static const struct json_shape env_from_shape[] = {
    {"prefix", NULL}, {"secretRef", name_shape}, {"configMapRef", name_shape}, {0}};
static const struct json_shape mount_shape[] = {{"name", NULL}, {"mountPath", NULL}, {"subPath", NULL}, {0}};
static const struct json_shape memory_shape[] = {{"memory", NULL}, {0}};
static const struct json_shape limits_shape[] = {{"limits", memory_shape}, {0}};
static const struct json_shape container_shape[] = {
    {"name", NULL},
    {"image", NULL},
    {"command", NULL},
    {"args", NULL},
    {"workingDir", NULL},
    {"ports", port_shape},
    {"env", env_shape},
    {"envFrom", env_from_shape},
    {"volumeMounts", mount_shape},
    {"resources", limits_shape},
    {0},
};

static const struct json_shape item_shape[] = {{"key", NULL}, {"path", NULL}, {0}};
static const struct json_shape files_shape[] = {
    {"secretName", NULL}, {"name", NULL}, {"items", item_shape}, {0}};
static const struct json_shape projection_shape[] = {
    {"secret", files_shape}, {"configMap", files_shape}, {0}};
static const struct json_shape projected_shape[] = {{"sources", projection_shape}, {0}};
static const struct json_shape claim_shape[] = {{"claimName", NULL}, {0}};
static const struct json_shape no_fields[] = {{0}};
static const struct json_shape volume_shape[] = {
    {"name", NULL},
    {"secret", files_shape},
    {"projected", projected_shape},
    {"persistentVolumeClaim", claim_shape},
    {"emptyDir", no_fields},
    {"configMap", files_shape},
    {"downwardAPI", no_fields},
    {"ephemeral", no_fields},
    {"image", no_fields},
    {0},
};
static const struct json_shape spec_shape[] = {
    {"nodeName", NULL},
    {"hostNetwork", NULL},
    {"containers", container_shape},
    {"initContainers", container_shape},
    {"volumes", volume_shape},
    {"resources", limits_shape},
    {"affinity", anti_affinity_shape},
    {0},
};

static const struct json_shape phase_shape[] = {
    {"containerID", NULL}, {"startedAt", NULL}, {"reason", NULL}, {"exitCode", NULL}, {0}};
static const struct json_shape state_shape[] = {
    {"running", phase_shape},
    {"waiting", phase_shape},
    {"terminated", phase_shape},
    {0},
};
static const struct json_shape container_status_shape[] = {
    {"name", NULL},         {"containerID", NULL},
    {"state", state_shape}, {"lastState", state_shape},
    {"restartCount", NULL}, {0},
};
static const struct json_shape condition_shape[] = {{"type", NULL}, {"status", NULL}, {"message", NULL}, {0}};
static const struct json_shape status_shape[] = {
    {"phase", NULL},
    {"podIP", NULL},
    {"conditions", condition_shape},
    {"containerStatuses", container_status_shape},
    {"initContainerStatuses", container_status_shape},
    {0},
};

const struct json_shape pod_shape[] = {
    {"metadata", meta_shape}, {"spec", spec_shape}, {"status", status_shape}, {0}};

static void decode_words(struct arena *arena, json_object *object, struct container *container)
{
    json_object *command = json_member(object, "command"), *args = json_member(object, "args");
    size_t split = json_count(command);
    container->command_count = split;
    container->working_dir = json_copy(arena, object, "workingDir");
    container->word_count = split + json_count(args);
    container->words = ARENA_NEW(arena, const char *, container->word_count);
    for (size_t i = 0; i < container->word_count; i++)
        container->words[i] =
            json_copy(arena, i < split ? json_item(command, i) : json_item(args, i - split), "");
}

static void decode_env(struct arena *arena, json_object *object, struct container *container)
{
    json_object *env = json_member(object, "env"), *sources = json_member(object, "envFrom");
    container->env_count = json_count(env);
    container->env = ARENA_NEW(arena, struct env_var, container->env_count);
    for (size_t i = 0; i < container->env_count; i++) {
        json_object *item = json_item(env, i), *from = json_member(item, "valueFrom");
        json_object *secret = json_member(from, "secretKeyRef"),
                    *source = secret ? secret : json_member(from, "configMapKeyRef");
        container->env[i] = (struct env_var){
            json_copy(arena, item, "name"),
            json_copy(arena, item, "value"),
            json_copy(arena, source, "name"),
            json_copy(arena, source, "key"),
            secret != NULL,
            json_copy(arena, from,
                      json_member(from, "fieldRef") ? "fieldRef.fieldPath" : "resourceFieldRef.resource")};
    }
    container->env_source_count = json_count(sources);
    container->env_sources = ARENA_NEW(arena, struct env_source, container->env_source_count);
    for (size_t i = 0; i < container->env_source_count; i++) {
        json_object *item = json_item(sources, i);
        bool is_secret = json_member(item, "secretRef") != NULL;
        container->env_sources[i] =
            (struct env_source){json_copy(arena, item, is_secret ? "secretRef.name" : "configMapRef.name"),
                                json_copy(arena, item, "prefix"), is_secret};
    }
}

static void decode_state(struct arena *arena, json_object *statuses, struct container *container)
{
    json_object *status = NULL;
    for (size_t i = 0; i < json_count(statuses) && !status; i++)
        if (text_equal(json_text(json_item(statuses, i), "name"), container->name))
            status = json_item(statuses, i);
    json_object *running = json_at(status, "state.running"),
                *terminated = json_at(status, "state.terminated");
    const char *last_id = json_copy(arena, status, "lastState.terminated.containerID");
    const char *started = json_text(running ? running : terminated, "startedAt");

    container->id = json_copy(arena, status, "containerID");
    container->running = running != NULL;
    /* The kubelet also calls a container terminated when it has merely lost sight of it. */
    bool seen_to_end = terminated && !text_equal(json_text(terminated, "reason"), "ContainerStatusUnknown");
    container->ended = *container->id && !running && (seen_to_end || text_equal(last_id, container->id));
    container->ended_id = container->ended ? container->id : last_id;
    container->waiting_reason = json_copy(arena, status, "state.waiting.reason");
    container->started_ms = started ? timestamp_parse(started) : 0;
    json_object *end = seen_to_end ? terminated : json_at(status, "lastState.terminated");
    container->restart_count = count_decode(status, "restartCount", 0);
    container->exit_code = count_decode(end, "exitCode", 0);
    container->out_of_memory = text_equal(json_text(end, "reason"), "OOMKilled");
}

static void decode_container(struct arena *arena, json_object *object, struct container *container)
{
    json_object *ports = json_member(object, "ports"), *mounts = json_member(object, "volumeMounts");
    container->name = json_copy(arena, object, "name");
    container->image = json_copy(arena, object, "image");
    container->memory_limit = quantity_decode(object, "resources.limits.memory");
    decode_words(arena, object, container);
    decode_env(arena, object, container);
    container->port_count = json_count(ports);
    container->ports = ARENA_NEW(arena, struct container_port, container->port_count);
    for (size_t i = 0; i < container->port_count; i++)
        container->ports[i] = (struct container_port){json_copy(arena, json_item(ports, i), "name"),
                                                      count_decode(json_item(ports, i), "containerPort", 0)};
    container->mount_count = json_count(mounts);
    container->mounts = ARENA_NEW(arena, struct mount, container->mount_count);
    for (size_t i = 0; i < container->mount_count; i++) {
        json_object *mount = json_item(mounts, i);
        container->mounts[i] =
            (struct mount){json_copy(arena, mount, "name"), json_copy(arena, mount, "mountPath"),
                           json_copy(arena, mount, "subPath")};
    }
}

static size_t decode_containers(struct arena *arena, json_object *list, json_object *statuses,
                                struct container **containers)
{
    *containers = ARENA_NEW(arena, struct container, json_count(list));
    for (size_t i = 0; i < json_count(list); i++) {
        decode_container(arena, json_item(list, i), &(*containers)[i]);
        decode_state(arena, statuses, &(*containers)[i]);
    }
    return json_count(list);
}

/* Claims, host paths, network shares, and any kind that is yet to be invented. */
static bool outlives_pod(json_object *volume)
{
    static const char *const fleeting[] = {"emptyDir",    "configMap", "secret", "projected",
                                           "downwardAPI", "ephemeral", "image"};
    for (size_t i = 0; i < COUNT_OF(fleeting); i++)
        if (json_member(volume, fleeting[i]))
            return false;
    return true;
}

bool pod_has_lasting_volume(const struct pod *pod)
{
    for (size_t i = 0; i < pod->spec.volume_count; i++)
        if (pod->spec.volumes[i].outlives_pod)
            return true;
    return false;
}

/* `holder` has the `secret` or the `configMap`, if any: it is the volume, or one source of a projected one.
 */
static void add_volume(struct arena *arena, json_object *object, json_object *holder, struct pod_spec *spec)
{
    json_object *secret = json_member(holder, "secret"),
                *source = secret ? secret : json_member(holder, "configMap");
    json_object *items = json_member(source, "items");
    struct volume *volume = ARENA_PUSH(arena, spec->volumes, spec->volume_count);
    volume->name = json_copy(arena, object, "name");
    volume->claim_name = json_copy(arena, object, "persistentVolumeClaim.claimName");
    volume->outlives_pod = outlives_pod(object);
    volume->source_name = json_copy(arena, source, secret && holder == object ? "secretName" : "name");
    volume->is_secret = secret != NULL;
    volume->items = (struct pairs){ARENA_NEW(arena, struct pair, json_count(items)), json_count(items)};
    for (size_t i = 0; i < json_count(items); i++)
        volume->items.items[i] = (struct pair){json_copy(arena, json_item(items, i), "key"),
                                               json_copy(arena, json_item(items, i), "path")};
}

static void decode_volumes(struct arena *arena, json_object *volumes, struct pod_spec *spec)
{
    for (size_t i = 0; i < json_count(volumes); i++) {
        json_object *volume = json_item(volumes, i), *sources = json_at(volume, "projected.sources");
        if (!sources)
            add_volume(arena, volume, volume, spec);
        for (size_t j = 0; j < json_count(sources); j++) {
            json_object *source = json_item(sources, j);
            if (json_member(source, "secret") || json_text(source, "configMap.name"))
                add_volume(arena, volume, source, spec);
        }
    }
}

static int index_label(const struct meta *meta, const char *key)
{
    int64_t index = NO_INDEX;
    span_to_int(span_of(pairs_get(&meta->labels, key)), 0, MAX_MEMBERS - 1, &index);
    return (int)index;
}

/* A ReplicaSet is named after its Deployment and the hash of its template. */
static const char *deployment_name(struct arena *arena, const struct meta *meta)
{
    const char *hash = pairs_get(&meta->labels, "pod-template-hash"), *dash = strrchr(meta->owner_name, '-');
    if (!hash || !dash || !text_equal(dash + 1, hash))
        return meta->owner_name;
    return arena_strndup(arena, meta->owner_name, (size_t)(dash - meta->owner_name));
}

struct pod *pod_identify(struct arena *arena, const struct meta *meta)
{
    struct pod *pod = ARENA_NEW(arena, struct pod, 1);
    *pod = (struct pod){.meta = *meta,
                        .spec.node_name = "",
                        .rule_shard = NO_INDEX,
                        .phase = "",
                        .ip = "",
                        .unschedulable = ""};
    settings_read(&pod->meta, NULL, &pod->settings);
    bool of_deployment = text_equal(pod->meta.owner_kind, "ReplicaSet");
    pod->workload = of_deployment ? deployment_name(arena, &pod->meta) : pod->meta.owner_name;
    pod->member = of_deployment ? pod->workload : pod->meta.name;
    pod->shard = index_label(&pod->meta, LABEL_SHARD_INDEX);
    pod->node_index = index_label(&pod->meta, LABEL_NODE_INDEX);
    return pod;
}

struct pod *pod_decode_identity(struct arena *arena, json_object *object)
{
    struct meta meta;
    meta_decode(arena, json_member(object, "metadata"), &meta);
    return pod_identify(arena, &meta);
}

static void find_node_rule(json_object *spec, struct pod *pod)
{
    struct arena scratch = {0};
    struct scheduling scheduling;
    scheduling_decode(&scratch, spec, &scheduling);
    const struct terms *terms = &scheduling.anti_affinity;
    pod->has_node_rule = terms_find_rule(terms, LABEL_HOSTNAME, pod->settings.cluster, pod->shard) != NULL;
    pod->rule_shard = pod->has_node_rule ? pod->shard : NO_INDEX;
    for (size_t i = 0; i < terms->count && pod->rule_shard == NO_INDEX; i++)
        if (text_equal(terms->items[i].topology_key, LABEL_HOSTNAME))
            pod->rule_shard = term_shard(&terms->items[i], pod->settings.cluster);
    arena_free(&scratch);
}

static const char *scheduler_complaint(struct arena *arena, json_object *conditions)
{
    for (size_t i = 0; i < json_count(conditions); i++) {
        json_object *condition = json_item(conditions, i);
        if (text_equal(json_text(condition, "type"), "PodScheduled") &&
            text_equal(json_text(condition, "status"), "False"))
            return json_copy(arena, condition, "message");
    }
    return "";
}

struct pod *pod_decode(struct arena *arena, json_object *object)
{
    json_object *spec = json_member(object, "spec"), *status = json_member(object, "status");
    struct pod *pod = pod_decode_identity(arena, object);
    pod->spec.node_name = json_copy(arena, spec, "nodeName");
    pod->spec.host_network = json_is_true(spec, "hostNetwork");
    pod->spec.container_count =
        decode_containers(arena, json_member(spec, "containers"), json_member(status, "containerStatuses"),
                          &pod->spec.containers);
    for (size_t i = 0; i < pod->spec.container_count; i++)
        if (!pod->spec.containers[i].memory_limit)
            pod->spec.containers[i].memory_limit = quantity_decode(spec, "resources.limits.memory");
    pod->spec.init_container_count =
        decode_containers(arena, json_member(spec, "initContainers"),
                          json_member(status, "initContainerStatuses"), &pod->spec.init_containers);
    decode_volumes(arena, json_member(spec, "volumes"), &pod->spec);
    find_node_rule(spec, pod);
    pod->phase = json_copy(arena, status, "phase");
    pod->ip = json_copy(arena, status, "podIP");
    pod->finished = text_equal(pod->phase, "Succeeded") || text_equal(pod->phase, "Failed");
    pod->unschedulable = scheduler_complaint(arena, json_member(status, "conditions"));
    return pod;
}

bool pod_is_of_job(const struct pod *pod)
{
    return text_equal(pod->meta.owner_kind, "Job");
}

bool pod_has_foreign_owner(const struct pod *pod)
{
    const struct meta *meta = &pod->meta;
    if (text_is_empty(meta->owner_kind) || pod_is_of_job(pod))
        return false;
    bool of_deployment = !text_equal(pod->workload, meta->owner_name);
    return !text_starts_with(meta->owner_api, "apps/") ||
           !(of_deployment || text_equal(meta->owner_kind, "StatefulSet"));
}
