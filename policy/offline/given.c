#include "policy/offline/given.h"

#include "base/memory.h"

static const char *spec_field(json_object *object)
{
    static const char *const fields[] = {"spec.template.spec", "spec.jobTemplate.spec.template.spec", "spec"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (json_member(json_at(object, fields[i]), "containers"))
            return fields[i];
    return NULL;
}

static struct given_object *find(const struct given *given, const char *key)
{
    int64_t index = json_int(json_member(given->indexes, key), "", -1);
    return index < 0 ? NULL : &given->objects[index];
}

void given_add(struct given *given, struct arena *arena, const char *kind, const char *namespace,
               json_object *object)
{
    bool has_own_pods = spec_field(object) && !json_count(json_at(object, "metadata.ownerReferences"));
    if (!has_own_pods && !text_equal(kind, "ConfigMap") && !text_equal(kind, "Secret"))
        return;
    given->arena = arena;
    if (!given->indexes)
        given->indexes = json_adopt(arena, memory_checked(json_object_new_object()));
    const char *name = json_copy(
        arena, object, json_text(object, "metadata.name") ? "metadata.name" : "metadata.generateName");
    const char *key = arena_printf(arena, "%s/%s/%s", kind, namespace, name);
    struct given_object *entry = find(given, key);
    if (!entry && json_object_object_add(given->indexes, key,
                                         memory_checked(json_object_new_int64((int64_t)given->count))) != 0)
        memory_exhausted();
    entry = entry ? entry : ARENA_PUSH(arena, given->objects, given->count);
    *entry = (struct given_object){.kind = kind, .namespace = namespace, .name = name, .object = object};
}

struct subject given_subject(struct given *given, struct arena *arena, const char *namespace,
                             json_object *object)
{
    const char *field = spec_field(object) ? spec_field(object) : "spec.template.spec";
    bool is_pod = text_equal(field, "spec");
    json_object *template =
        is_pod ? object
               : json_at(object, text_starts_with(field, "spec.job") ? "spec.jobTemplate.spec.template"
                                                                     : "spec.template");
    struct pod *pod = pod_decode(arena, template);
    /* The first pod of a StatefulSet stands for all. */
    if (!is_pod)
        pod->meta.name =
            json_at(object, "spec.serviceName") || text_equal(json_text(object, "kind"), "StatefulSet")
                ? arena_printf(arena, "%s-%d", json_copy(arena, object, "metadata.name"),
                               count_decode(object, "spec.ordinals.start", 0))
                : UNKNOWN_TEXT;
    return (struct subject){.given = given,
                            .namespace = namespace,
                            .object = object,
                            .spec = json_at(object, field),
                            .field = field,
                            .pod = pod};
}

static const struct source *read_source(void *context, enum source_kind kind, const char *name)
{
    static const struct source not_given = {.error = "it is not given", .not_given = true};
    const struct subject *subject = context;
    struct arena scratch = {0};
    struct given_object *entry = find(
        subject->given, arena_printf(&scratch, "%s/%s/%s", source_kind_name(kind), subject->namespace, name));
    arena_free(&scratch);
    if (!entry)
        return &not_given;
    if (!entry->source) {
        entry->source = ARENA_NEW(subject->given->arena, struct source, 1);
        source_decode(subject->given->arena, kind, entry->object, entry->source);
    }
    /* An empty Secret is there for something else to fill. */
    return entry->source->data.count || kind != SOURCE_SECRET ? entry->source : &not_given;
}

struct sources given_sources(const struct subject *subject)
{
    return (struct sources){read_source, (void *)subject};
}

struct reading given_reading(struct arena *arena, const struct subject *subject)
{
    return (struct reading){.arena = arena,
                            .spec = &subject->pod->spec,
                            .pod_name = subject->pod->meta.name,
                            .sources = given_sources(subject)};
}
