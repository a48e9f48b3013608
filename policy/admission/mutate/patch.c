#include "policy/admission/mutate/patch.h"

#include "base/memory.h"
#include "policy/admission/mutate/patch_write.h"
#include "policy/model/keys.h"

#define WAITER_FOLDER "/var/run/shardwarden"

enum {
    STRONGEST_WEIGHT = 100,
    NONROOT_USER = 65532
};

/* What the rules of one pod share. */
struct rule_writer {
    const struct placement *placement;
    const char *shard;
    const char *zone_keys[MAX_ZONE_KEYS];
    size_t zone_key_count;
};

/* Every new pod gets these, so what never changes is written in one piece. The name of a cluster and the key
 * of a label have been checked, and need no escapes. */
static void put_scope(struct buf *out, const struct rule_writer *writer, const char *topology_key)
{
    json_put_raw(out, NULL, "\"labelSelector\":{\"matchLabels\":{\"" LABEL_CLUSTER "\":\"");
    buf_puts(out, writer->placement->settings->cluster);
    buf_puts(out, "\",\"" LABEL_SHARD_INDEX "\":\"");
    buf_puts(out, writer->shard);
    buf_puts(out, "\"}},\"topologyKey\":\"");
    buf_puts(out, topology_key);
    buf_puts(out, "\"");
}

static void add_term(struct place *list, const struct rule_writer *writer, const char *topology_key,
                     bool required)
{
    const struct placement *placement = writer->placement;
    const struct term *present = terms_find_rule(&placement->scheduling->anti_affinity, topology_key,
                                                 placement->settings->cluster, placement->position.shard);
    if (present && (present->required || !required))
        return;
    struct buf *out = place_add(list, "-");
    json_open_object(out, "value");
    if (!required) {
        json_put_int(out, "weight", STRONGEST_WEIGHT);
        json_open_object(out, "podAffinityTerm");
    }
    put_scope(out, writer, topology_key);
    if (!required)
        json_close_object(out);
    json_close_object(out);
    json_close_object(out);
}

static bool prefers_host(json_object *preferences, const char *host)
{
    for (size_t i = 0; i < json_count(preferences); i++) {
        json_object *fields = json_at(json_item(preferences, i), "preference.matchFields");
        json_object *values = json_member(json_item(fields, 0), "values");
        for (size_t j = 0; j < json_count(values); j++)
            if (text_equal(json_text(json_item(values, j), ""), host))
                return true;
    }
    return false;
}

/* Only a preference, so that a node without room leaves no pod Pending. A field takes just one value. */
static void add_steering(struct place *affinity, const struct record_repair *repair)
{
    struct place by_node = place_member(affinity, "nodeAffinity", json_type_object);
    struct place preferred = place_member(&by_node, PREFERRED_TERMS, json_type_array);
    for (size_t i = 0; i < repair->target_count; i++) {
        if (prefers_host(preferred.value, repair->targets[i]))
            continue;
        struct buf *out = place_add(&preferred, "-");
        json_open_object(out, "value");
        json_put_int(out, "weight", STRONGEST_WEIGHT);
        json_open_object(out, "preference");
        json_open_array(out, "matchFields");
        json_open_object(out, NULL);
        json_put_text(out, "key", "metadata.name");
        json_put_text(out, "operator", "In");
        json_open_array(out, "values");
        json_put_text(out, NULL, repair->targets[i]);
        json_close_array(out);
        json_close_object(out);
        json_close_array(out);
        json_close_object(out);
        json_close_object(out);
        json_close_object(out);
    }
}

static void add_anti_affinity(struct place *affinity, const struct rule_writer *writer)
{
    struct place anti = place_member(affinity, "podAntiAffinity", json_type_object);
    struct place required = place_member(&anti, REQUIRED_TERMS, json_type_array);
    struct place preferred = place_member(&anti, PREFERRED_TERMS, json_type_array);
    bool is_required = writer->placement->required;
    add_term(is_required ? &required : &preferred, writer, LABEL_HOSTNAME, is_required);
    for (size_t i = 0; i < writer->zone_key_count; i++)
        if (!text_equal(writer->zone_keys[i], LABEL_HOSTNAME))
            add_term(&preferred, writer, writer->zone_keys[i], false);
}

/* A required anti-affinity by zone could not be met by a shard with more members than there are zones. */
static void add_spread(struct place *spec, json_object *present, const struct rule_writer *writer)
{
    struct place constraints = place_holding(spec, "topologySpreadConstraints", json_type_array, present);
    for (size_t i = 0; i < writer->zone_key_count; i++) {
        /* The API server refuses two constraints with the same key and action. */
        if (terms_find_required(&writer->placement->scheduling->spread, writer->zone_keys[i]))
            continue;
        struct buf *out = place_add(&constraints, "-");
        json_open_object(out, "value");
        put_scope(out, writer, writer->zone_keys[i]);
        json_put_int(out, "maxSkew", writer->placement->settings->max_skew);
        json_put_text(out, "whenUnsatisfiable", "DoNotSchedule");
        json_close_object(out);
        json_close_object(out);
    }
}

/* First in each list, because a variable can refer only to those before it. */
static void add_zone_env(struct place *containers, const struct original_containers *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct original_container *item = &list->items[i];
        struct place container = place_item(containers, i, item->type);
        struct place env = place_found(&container, "env", json_type_array, item->env_type);
        if (item->has_zone_env || item->is_waiter)
            continue;
        struct buf *out = place_add(&env, "0");
        json_put_raw(out, "value",
                     "{\"name\":\"" ZONE_ENV "\",\"valueFrom\":{\"fieldRef\":{\"apiVersion\":\"v1\","
                     "\"fieldPath\":\"metadata.annotations['" ANNOTATION_ZONE "']\"}}}");
        json_close_object(out);
    }
}

/* A pod is charged the larger of its init containers and its other containers. So with the first container's
 * resources the waiter costs nothing, keeps the QoS class, and passes any quota or limit range that the pod
 * does. */
static void put_resources(struct buf *out, json_object *model)
{
    static const char *const bounds[] = {"requests", "limits"};
    static const char *const resources[] = {"cpu", "memory", "ephemeral-storage"};
    json_open_object(out, "resources");
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        json_open_object(out, bounds[i]);
        for (size_t j = 0; j < COUNT_OF(resources); j++) {
            const char *amount = json_text(json_member(model, bounds[i]), resources[j]);
            if (amount)
                json_put_text(out, resources[j], amount);
        }
        json_close_object(out);
    }
    json_close_object(out);
}

/* Meets the `restricted` Pod Security level. It names a user only against a pod-wide root, since some
 * platforms allot the user themselves. */
static void put_security(struct buf *out, bool pod_runs_as_root)
{
    json_open_object(out, "securityContext");
    json_put_bool(out, "runAsNonRoot", true);
    if (pod_runs_as_root)
        json_put_int(out, "runAsUser", NONROOT_USER);
    json_put_bool(out, "allowPrivilegeEscalation", false);
    json_put_bool(out, "readOnlyRootFilesystem", true);
    json_put_raw(out, "capabilities", "{\"drop\":[\"ALL\"]}");
    json_put_raw(out, "seccompProfile", "{\"type\":\"RuntimeDefault\"}");
    json_close_object(out);
}

static bool has_waiter(const struct original_containers *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].is_waiter)
            return true;
    return false;
}

/* Few pods wait for their zone, so only theirs have their resources parsed. */
static json_object *model_resources(struct patch *patch, struct span written)
{
    if (!written.length || span_is(written, "null") || patch->failed)
        return NULL;
    json_object *resources = json_parse(patch->arena, written, NULL, patch->error);
    patch->failed = !resources;
    return resources;
}

/* The waiter is our own image, as the pod's may have no shell. It reads all annotations from a volume: a
 * variable never changes, and a single annotation looks the same when it is empty and when it is absent. */
static void add_zone_waiter(struct place *spec, struct place *init_containers,
                            const struct original_spec *original, const char *image)
{
    struct place volumes = place_found(spec, "volumes", json_type_array, original->volumes_type);
    if (!original->has_waiter_volume) {
        struct buf *out = place_add(&volumes, "-");
        json_put_raw(out, "value",
                     "{\"name\":\"" ZONE_WAITER "\",\"downwardAPI\":{\"items\":[{\"path\":\"annotations\","
                     "\"fieldRef\":{\"apiVersion\":\"v1\",\"fieldPath\":\"metadata.annotations\"}}]}}");
        json_close_object(out);
    }
    if (has_waiter(&original->init_containers))
        return;
    struct buf *out = place_add(init_containers, "0");
    json_open_object(out, "value");
    json_put_text(out, "name", ZONE_WAITER);
    json_put_text(out, "image", image);
    json_put_text(out, "imagePullPolicy", "IfNotPresent");
    json_put_raw(out, "command",
                 "[\"/usr/local/bin/shardwarden\",\"wait-for-zone\",\"" WAITER_FOLDER "/annotations\"]");
    json_put_raw(out, "volumeMounts",
                 "[{\"name\":\"" ZONE_WAITER "\",\"mountPath\":\"" WAITER_FOLDER "\",\"readOnly\":true}]");
    put_resources(out, model_resources(spec->patch, original->containers.first_resources));
    put_security(out, original->runs_as_root);
    json_close_object(out);
    json_close_object(out);
}

bool patch_pod(struct arena *arena, const struct original *pod, const struct placement *placement,
               const char **patch, struct error *error)
{
    const struct settings *settings = placement->settings;
    struct patch writing;
    struct place top = patch_open(&writing, arena, error);
    struct place metadata = place_found(&top, "metadata", json_type_object, pod->metadata.type);
    struct place labels = place_holding(&metadata, "labels", json_type_object, pod->metadata.labels);
    struct place spec = place_found(&top, "spec", json_type_object, pod->spec.type);
    struct place containers = place_found(&spec, "containers", json_type_array, pod->spec.containers.type);
    struct place init_containers =
        place_found(&spec, "initContainers", json_type_array, pod->spec.init_containers.type);
    struct rule_writer writer = {.placement = placement,
                                 .shard = arena_printf(arena, "%d", placement->position.shard)};
    if (settings->zone_spread != SPREAD_OFF)
        writer.zone_key_count = settings_zone_keys(arena, settings, writer.zone_keys);

    place_default(&labels, LABEL_CLUSTER, settings->cluster);
    place_default(&labels, LABEL_SHARD_INDEX, writer.shard);
    place_default(&labels, LABEL_NODE_INDEX, arena_printf(arena, "%d", placement->position.node_index));
    struct place affinity = place_holding(&spec, "affinity", json_type_object, pod->spec.affinity);
    add_anti_affinity(&affinity, &writer);
    if (placement->repair)
        add_steering(&affinity, placement->repair);
    if (settings->zone_spread == SPREAD_REQUIRED)
        add_spread(&spec, pod->spec.spread_constraints, &writer);
    add_zone_env(&containers, &pod->spec.containers);
    add_zone_env(&init_containers, &pod->spec.init_containers);
    /* Last, as it shifts the indexes of the init containers. */
    if (settings->wait_for_zone)
        add_zone_waiter(&spec, &init_containers, &pod->spec, placement->image);
    return patch_close(&writing, patch);
}

/* The API server copies a Binding's annotations to the pod, in time for its first container. */
bool patch_binding(struct arena *arena, const struct original *binding, const char *zone, const char **patch,
                   struct error *error)
{
    struct patch writing;
    struct place top = patch_open(&writing, arena, error);
    struct place metadata = place_found(&top, "metadata", json_type_object, binding->metadata.type);
    struct place annotations =
        place_holding(&metadata, "annotations", json_type_object, binding->metadata.annotations);
    place_default(&annotations, ANNOTATION_ZONE, zone);
    return patch_close(&writing, patch);
}
