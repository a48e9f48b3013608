#include "policy/offline/field_types.h"

#include <json-c/linkhash.h>

#include "policy/model/scheduling.h"

enum type {
    STRING,
    COUNT,
    MAPPING,    /* with `members` */
    STRING_MAP, /* with any keys */
    LIST        /* of mappings with `members`, or else of strings */
};

/* A list of these is ended by {0}. */
struct field {
    const char *key;
    enum type type;
    const struct field *members;
};

static const struct field any[] = {{0}};
static const struct field metadata[] = {{"labels", STRING_MAP, NULL}, {"annotations", STRING_MAP, NULL}, {0}};
static const struct field expression[] = {{"key", STRING, NULL}, {"values", LIST, NULL}, {0}};
static const struct field selector[] = {
    {"matchLabels", STRING_MAP, NULL}, {"matchExpressions", LIST, expression}, {0}};

static const struct field named_value[] = {{"name", STRING, NULL}, {"value", STRING, NULL}, {0}};
static const struct field exec[] = {{"command", LIST, NULL}, {0}};
static const struct field handler[] = {{"exec", MAPPING, exec}, {0}};
static const struct field lifecycle[] = {{"postStart", MAPPING, handler}, {"preStop", MAPPING, handler}, {0}};
static const struct field container[] = {
    {"name", STRING, NULL},
    {"image", STRING, NULL},
    {"command", LIST, NULL},
    {"args", LIST, NULL},
    {"env", LIST, named_value},
    {"envFrom", LIST, any},
    {"ports", LIST, any},
    {"volumeMounts", LIST, any},
    {"readinessProbe", MAPPING, handler},
    {"livenessProbe", MAPPING, handler},
    {"startupProbe", MAPPING, handler},
    {"lifecycle", MAPPING, lifecycle},
    {0},
};

static const struct field term[] = {
    {"topologyKey", STRING, NULL},
    {"labelSelector", MAPPING, selector},
    {"namespaces", LIST, NULL},
    {"namespaceSelector", MAPPING, selector},
    {0},
};
static const struct field weighted_term[] = {{"podAffinityTerm", MAPPING, term}, {0}};
static const struct field pod_affinity[] = {
    {REQUIRED_TERMS, LIST, term}, {PREFERRED_TERMS, LIST, weighted_term}, {0}};
static const struct field node_term[] = {
    {"matchExpressions", LIST, expression}, {"matchFields", LIST, expression}, {0}};
static const struct field node_terms[] = {{"nodeSelectorTerms", LIST, node_term}, {0}};
static const struct field weighted_node_term[] = {{"preference", MAPPING, node_term}, {0}};
static const struct field node_affinity[] = {
    {REQUIRED_TERMS, MAPPING, node_terms}, {PREFERRED_TERMS, LIST, weighted_node_term}, {0}};
static const struct field affinity[] = {
    {"podAffinity", MAPPING, pod_affinity},
    {"podAntiAffinity", MAPPING, pod_affinity},
    {"nodeAffinity", MAPPING, node_affinity},
    {0},
};

static const struct field pod_spec[] = {
    {"containers", LIST, container},
    {"initContainers", LIST, container},
    {"volumes", LIST, any},
    {"nodeName", STRING, NULL},
    {"nodeSelector", STRING_MAP, NULL},
    {"tolerations", LIST, named_value},
    {"affinity", MAPPING, affinity},
    {"topologySpreadConstraints", LIST, term},
    {0},
};
static const struct field pod[] = {{"metadata", MAPPING, metadata}, {"spec", MAPPING, pod_spec}, {0}};

static const struct field ordinals[] = {{"start", COUNT, NULL}, {0}};
static const struct field claim[] = {{"metadata", MAPPING, metadata}, {0}};
static const struct field workload_spec[] = {
    {"replicas", COUNT, NULL},  {"ordinals", MAPPING, ordinals},       {"selector", MAPPING, selector},
    {"template", MAPPING, pod}, {"volumeClaimTemplates", LIST, claim}, {0},
};
static const struct field workload[] = {
    {"metadata", MAPPING, metadata}, {"spec", MAPPING, workload_spec}, {0}};

static void check_string(json_object *value, const char *path, struct findings *findings)
{
    json_type type = json_object_get_type(value);
    const char *reading = type == json_type_boolean                           ? "a boolean"
                          : type == json_type_int || type == json_type_double ? "a number"
                                                                              : "a list or a mapping";
    if (type != json_type_string)
        findings_add(findings, CHECK_NOT_A_STRING, arena_strdup(findings->arena, path), "quote it",
                     "the value must be a string, but without quotes it is %s", reading);
}

static void wrong_type(const char *path, const char *right, const char *fix, struct findings *findings)
{
    findings_add(findings, CHECK_WRONG_TYPE, arena_strdup(findings->arena, path), fix, "it must be %s",
                 right);
}

/* Paths are made in `scratch`. A null is an absent value, wherever it stands. */
static void check_value(struct arena *scratch, json_object *value, enum type type,
                        const struct field *members, const char *path, struct findings *findings)
{
    struct json_object_iter entry;
    if (!value)
        return;
    if (type == STRING) {
        check_string(value, path, findings);
    } else if (type == COUNT) {
        if (count_decode(value, "", -1) < 0)
            wrong_type(path, "a whole number", "write a number of 0 or more, without quotes", findings);
    } else if (type == LIST) {
        if (!json_object_is_type(value, json_type_array))
            wrong_type(path, "a list", "start each item with `- `", findings);
        for (size_t i = 0; i < json_count(value); i++)
            check_value(scratch, json_item(value, i), members ? MAPPING : STRING, members,
                        arena_printf(scratch, "%s[%zu]", path, i), findings);
    } else if (!json_object_is_type(value, json_type_object)) {
        wrong_type(path, "a mapping", "write it as lines of `key: value`", findings);
    } else if (type == STRING_MAP) {
        json_object_object_foreachC(value, entry)
        {
            check_value(scratch, entry.val, STRING, NULL,
                        arena_printf(scratch, "%s[%.317s]", path, entry.key), findings);
        }
    } else {
        for (const struct field *field = members; field && field->key; field++)
            if (json_member(value, field->key))
                check_value(scratch, json_member(value, field->key), field->type, field->members,
                            arena_join(scratch, path, ".", field->key), findings);
    }
}

void field_types_check(json_object *object, bool is_pod, struct findings *findings)
{
    struct arena scratch = {0};
    check_value(&scratch, object, MAPPING, is_pod ? pod : workload, "", findings);
    arena_free(&scratch);
    if (text_is_empty(json_text(object, "metadata.name")) && !json_text(object, "metadata.generateName"))
        wrong_type("metadata.name", "a string", "give the object a name, in quotes if it is a number",
                   findings);
}
