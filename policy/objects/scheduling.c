#include "policy/objects/scheduling.h"

#include "policy/objects/keys.h"
#include "policy/objects/settings.h"

static const struct json_shape term_shape[] = {
    {"topologyKey", NULL},    {"labelSelector", selector_shape},
    {"matchLabelKeys", NULL}, {"mismatchLabelKeys", NULL},
    {"namespaces", NULL},     {0},
};
static const struct json_shape weighted_shape[] = {{"podAffinityTerm", term_shape}, {0}};
static const struct json_shape lists_shape[] = {
    {REQUIRED_TERMS, term_shape}, {PREFERRED_TERMS, weighted_shape}, {0}};
static const struct json_shape node_affinity_shape[] = {{REQUIRED_TERMS, NULL}, {0}};

const struct json_shape anti_affinity_shape[] = {{"podAntiAffinity", lists_shape}, {0}};
const struct json_shape affinity_shape[] = {
    {"podAntiAffinity", lists_shape},
    {"podAffinity", lists_shape},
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
    term->narrowed = json_count(json_member(object, "matchLabelKeys")) ||
                     json_count(json_member(object, "mismatchLabelKeys")) ||
                     json_count(json_member(object, "namespaces"));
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

void scheduling_decode(struct arena *arena, json_object *spec, struct scheduling *scheduling)
{
    json_object *constraints = json_member(spec, "topologySpreadConstraints");
    *scheduling = (struct scheduling){0};
    decode_lists(arena, json_at(spec, "affinity.podAffinity"), &scheduling->affinity);
    decode_lists(arena, json_at(spec, "affinity.podAntiAffinity"), &scheduling->anti_affinity);
    for (size_t i = 0; i < json_count(constraints); i++) {
        json_object *constraint = json_item(constraints, i);
        bool required = !text_equal(json_text(constraint, "whenUnsatisfiable"), "ScheduleAnyway");
        add_term(arena, constraint, required, i, &scheduling->spread);
    }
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

/* The terms are alternatives, so there is a limit only if each of them lists its nodes. */
static struct host_limit affinity_limit(struct arena *arena, json_object *terms)
{
    enum {
        PLENTY = 100 /* no shard has more members */
    };
    const char *hosts[PLENTY];
    size_t count = 0;
    for (size_t i = 0; i < json_count(terms); i++) {
        json_object *names = listed_values(json_at(json_item(terms, i), "matchExpressions"), LABEL_HOSTNAME);
        if (!names)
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

struct host_limit scheduling_host_limit(struct arena *arena, json_object *spec)
{
    const char *name = json_copy(arena, spec, "nodeName");
    const char *selected =
        json_copy(arena, json_member(json_member(spec, "nodeSelector"), LABEL_HOSTNAME), "");
    if (*name)
        return (struct host_limit){"nodeName", 1, name};
    if (*selected)
        return (struct host_limit){"nodeSelector[" LABEL_HOSTNAME "]", 1, selected};
    return affinity_limit(arena, json_at(spec, "affinity.nodeAffinity." REQUIRED_TERMS ".nodeSelectorTerms"));
}

int term_shard(const struct term *term, const char *cluster)
{
    const char *named = selector_value(&term->selector, LABEL_CLUSTER);
    int64_t shard = NO_INDEX;
    if (term->selector.count == 2 && !term->narrowed && named && text_equal(named, cluster))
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
