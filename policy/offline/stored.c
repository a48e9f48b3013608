#include "policy/offline/stored.h"

/* Generators write `status: {}` and `status: {replicas: 0}` into new manifests. */
bool stored_is_from_api(json_object *object)
{
    return !text_is_empty(json_text(object, "metadata.uid")) || json_int(object, "status.replicas", 0) > 0 ||
           json_int(object, "status.observedGeneration", 0) > 0;
}

static json_object *last_applied_annotations(struct arena *arena, json_object *object)
{
    static const struct json_shape shape[] = {{"metadata", meta_shape}, {0}};
    struct error error;
    const char *text = json_text(json_member(json_at(object, "metadata.annotations"),
                                             "kubectl.kubernetes.io/last-applied-configuration"),
                                 "");
    return text ? json_at(json_parse(arena, span_of(text), shape, &error), "metadata.annotations") : NULL;
}

static bool is_managed_by_a_manifest(struct arena *arena, json_object *object, const char *key)
{
    json_object *managers = json_at(object, "metadata.managedFields");
    const char *field = arena_printf(arena, "f:%s", key);
    for (size_t i = 0; i < json_count(managers); i++) {
        json_object *manager = json_item(managers, i);
        if ((text_equal(json_text(manager, "manager"), "helm") ||
             text_equal(json_text(manager, "operation"), "Apply")) &&
            json_member(json_at(manager, "fieldsV1.f:metadata.f:annotations"), field))
            return true;
    }
    return false;
}

struct pairs stored_kept_annotations(struct arena *arena, json_object *object,
                                     const struct workload *workload)
{
    struct arena scratch = {0};
    struct pairs kept = {0};
    json_object *applied = last_applied_annotations(&scratch, object);
    for (size_t i = 0; i < settings_table_size; i++) {
        const char *key = settings_table[i].key, *value = pairs_get(&workload->meta.annotations, key);
        if (value && !json_member(applied, key) && !is_managed_by_a_manifest(&scratch, object, key))
            *ARENA_PUSH(arena, kept.items, kept.count) = (struct pair){key, value};
    }
    arena_free(&scratch);
    return kept;
}

struct pairs stored_carry_over(struct arena *arena, const struct pairs *kept, struct workload *workload)
{
    const struct pairs own = workload->meta.annotations;
    struct pairs carried = {0}, all = {0};
    for (size_t i = 0; i < kept->count; i++)
        if (!pairs_get(&own, kept->items[i].key))
            *ARENA_PUSH(arena, carried.items, carried.count) = kept->items[i];
    if (!carried.count)
        return carried;
    for (size_t i = 0; i < own.count + carried.count; i++)
        *ARENA_PUSH(arena, all.items, all.count) =
            i < own.count ? own.items[i] : carried.items[i - own.count];
    workload->meta.annotations = all;
    settings_read(&workload->template_meta, &workload->meta, &workload->settings);
    return carried;
}
