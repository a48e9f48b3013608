#include "policy/model/scheduling.h"

#include "policy/model/keys.h"
#include "policy/model/settings.h"

#define TERM_MEMBERS                                                                    \
    {"topologyKey", NULL}, {"labelSelector", selector_shape}, {"matchLabelKeys", NULL}, \
        {"mismatchLabelKeys", NULL},                                                    \
    {                                                                                   \
        "namespaces", NULL                                                              \
    }
static const struct json_shape term_shape[] = {TERM_MEMBERS, {0}};
static const struct json_shape template_term_shape[] = {
    TERM_MEMBERS, {"namespaceSelector", selector_shape}, {0}};
static const struct json_shape weighted_shape[] = {{"podAffinityTerm", term_shape}, {0}};
static const struct json_shape lists_shape[] = {
    {REQUIRED_TERMS, term_shape}, {PREFERRED_TERMS, weighted_shape}, {0}};
static const struct json_shape template_lists_shape[] = {
    {REQUIRED_TERMS, template_term_shape}, {PREFERRED_TERMS, weighted_shape}, {0}};
static const struct json_shape node_affinity_shape[] = {{REQUIRED_TERMS, NULL}, {0}};
static const struct json_shape node_preference_shape[] = {{PREFERRED_TERMS, NULL}, {0}};

const struct json_shape anti_affinity_shape[] = {{"podAntiAffinity", lists_shape}, {0}};
const struct json_shape patched_affinity_shape[] = {
    {"podAntiAffinity", lists_shape}, {"nodeAffinity", node_preference_shape}, {0}};
const struct json_shape affinity_shape[] = {
    {"podAntiAffinity", template_lists_shape},
    {"podAffinity", template_lists_shape},
    {"nodeAffinity", node_affinity_shape},
    {0},
};
const struct json_shape spread_shape[] = {
    {"topologyKey", NULL},
    {"whenUnsatisfiable", NULL},
    {"labelSelector", selector_shape},
    {0},
};

static void add_term(struct arena *arena, json_object *object, bool required, size_t index,
                     struct terms *terms)
{
    struct term *term = ARENA_PUSH(arena, terms->items, terms->count);
    term->required = required;
    term->index = index;
    term->topology_key = json_copy(arena, object, "topologyKey");
    term->keyed = json_count(json_member(object, "matchLabelKeys")) ||
                  json_count(json_member(object, "mismatchLabelKeys"));
    term->namespace_count = json_count(json_member(object, "namespaces"));
    selector_decode(arena, json_member(object, "labelSelector"), &term->selector);
}

static void decode_lists(struct arena *arena, json_object *lists, struct terms *terms)
{
    json_object *required = json_member(lists, REQUIRED_TERMS),
                *preferred = json_member(lists, PREFERRED_TERMS);
    for (size_t i = 0; i < json_count(required); i++)
        add_term(arena, json_item(required, i), true, i, terms);
    for (size_t i = 0; i < json_count(preferred); i++)
        add_term(arena, json_member(json_item(preferred, i), "podAffinityTerm"), false, i, terms);
}

void scheduling_decode_fields(struct arena *arena, json_object *affinity, json_object *constraints,
                              struct scheduling *scheduling)
{
    *scheduling = (struct scheduling){0};
    decode_lists(arena, json_member(affinity, "podAffinity"), &scheduling->affinity);
    decode_lists(arena, json_member(affinity, "podAntiAffinity"), &scheduling->anti_affinity);
    for (size_t i = 0; i < json_count(constraints); i++) {
        json_object *constraint = json_item(constraints, i);
        bool required = !text_equal(json_text(constraint, "whenUnsatisfiable"), "ScheduleAnyway");
        add_term(arena, constraint, required, i, &scheduling->spread);
    }
}

void scheduling_decode(struct arena *arena, json_object *spec, struct scheduling *scheduling)
{
    scheduling_decode_fields(arena, json_member(spec, "affinity"),
                             json_member(spec, "topologySpreadConstraints"), scheduling);
}

static void decode_namespaces(struct arena *arena, json_object *required, struct terms *terms)
{
    /* Required terms come first. */
    for (size_t i = 0; i < json_count(required); i++) {
        json_object *object = json_item(required, i);
        strings_decode(arena, json_member(object, "namespaces"), &terms->items[i].namespaces);
        selector_decode(arena, json_member(object, "namespaceSelector"), &terms->items[i].namespace_selector);
    }
}

void scheduling_decode_template(struct arena *arena, json_object *spec, struct scheduling *scheduling)
{
    scheduling_decode(arena, spec, scheduling);
    decode_namespaces(arena, json_at(spec, "affinity.podAffinity." REQUIRED_TERMS), &scheduling->affinity);
    decode_namespaces(arena, json_at(spec, "affinity.podAntiAffinity." REQUIRED_TERMS),
                      &scheduling->anti_affinity);
}

static json_object *listed_values(json_object *expressions, const char *key)
{
    for (size_t i = 0; i < json_count(expressions); i++) {
        json_object *expression = json_item(expressions, i);
        if (text_equal(json_text(expression, "key"), key) &&
            text_equal(json_text(expression, "operator"), "In"))
            return json_member(expression, "values");
    }
    return NULL;
}

/* The terms are alternatives, so there is a limit only if each of them lists its values. */
static struct host_limit affinity_limit(struct arena *arena, json_object *spec, const char *label)
{
    json_object *terms = json_at(spec, "affinity.nodeAffinity." REQUIRED_TERMS ".nodeSelectorTerms");
    enum {
        PLENTY = 100 /* no shard has more members */
    };
    const char *hosts[PLENTY];
    size_t count = 0;
    for (size_t i = 0; i < json_count(terms); i++) {
        json_object *names = listed_values(json_at(json_item(terms, i), "matchExpressions"), label);
        if (!names && text_equal(label, LABEL_HOSTNAME))
            names = listed_values(json_at(json_item(terms, i), "matchFields"), "metadata.name");
        if (!names)
            return (struct host_limit){0};
        for (size_t j = 0; j < json_count(names) && count < PLENTY; j++) {
            size_t same = 0;
            hosts[count] = json_copy(arena, json_item(names, j), "");
            while (same < count && !text_equal(hosts[same], hosts[count]))
                same++;
            count += same == count;
        }
    }
    return count ? (struct host_limit){"affinity.nodeAffinity", count, hosts[0]} : (struct host_limit){0};
}

struct host_limit scheduling_label_limit(struct arena *arena, json_object *spec, const char *label)
{
    const char *selected = json_copy(arena, json_member(json_member(spec, "nodeSelector"), label), "");
    return *selected ? (struct host_limit){arena_printf(arena, "nodeSelector[%s]", label), 1, selected}
                     : affinity_limit(arena, spec, label);
}

struct host_limit scheduling_host_limit(struct arena *arena, json_object *spec)
{
    const char *name = json_copy(arena, spec, "nodeName");
    return *name ? (struct host_limit){"nodeName", 1, name}
                 : scheduling_label_limit(arena, spec, LABEL_HOSTNAME);
}

/* Of a namespace's labels, only the one that holds its name is known. */
static bool may_select(const struct selector *selector, const char *namespace)
{
    for (size_t i = 0; i < selector->count; i++)
        if (text_equal(selector->requirements[i].key, LABEL_NAMESPACE_NAME) &&
            !requirement_is_met(&selector->requirements[i], namespace))
            return false;
    return selector->present;
}

enum reach term_reach(const struct term *term, const char *namespace)
{
    const struct selector *selector = &term->namespace_selector;
    size_t listed = 0;
    for (size_t i = 0; i < term->namespace_count; i++)
        listed += text_equal(term->namespaces[i], namespace);
    if (!listed && (selector->present ? !may_select(selector, namespace) : term->namespace_count > 0))
        return REACH_NEVER;
    bool by_name =
        selector->count == 1 && text_equal(selector_value(selector, LABEL_NAMESPACE_NAME), namespace);
    return listed == term->namespace_count && (!selector->present || by_name) ? REACH_ONLY : REACH_MAYBE;
}

int term_shard(const struct term *term, const char *cluster)
{
    const char *named = selector_value(&term->selector, LABEL_CLUSTER);
    int64_t shard = NO_INDEX;
    if (term->selector.count == 2 && !term->keyed && !term->namespace_count && named &&
        text_equal(named, cluster))
        span_to_int(span_of(selector_value(&term->selector, LABEL_SHARD_INDEX)), 0, MAX_MEMBERS - 1, &shard);
    return (int)shard;
}

const struct term *terms_find_rule(const struct terms *terms, const char *topology_key, const char *cluster,
                                   int shard)
{
    /* Required terms come first. */
    for (size_t i = 0; i < terms->count && shard != NO_INDEX; i++)
        if (text_equal(terms->items[i].topology_key, topology_key) &&
            term_shard(&terms->items[i], cluster) == shard)
            return &terms->items[i];
    return NULL;
}

const struct term *terms_find_required(const struct terms *terms, const char *topology_key)
{
    for (size_t i = 0; i < terms->count; i++)
        if (terms->items[i].required && text_equal(terms->items[i].topology_key, topology_key))
            return &terms->items[i];
    return NULL;
}
