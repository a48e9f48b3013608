/* What a pod's spec tells the scheduler, and how to recognise shardwarden's rules in it. */
#pragma once

#include "policy/model/selector.h"

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

/* A term of pod affinity or anti-affinity, or a spread constraint. */
struct term {
    bool required;
    size_t index; /* in its list */
    const char *topology_key;
    struct selector selector;
    bool keyed; /* by matchLabelKeys or mismatchLabelKeys, so the selector alone does not say whom it means */
    size_t namespace_count;

    /* Only of a required term from scheduling_decode_template. */
    const char **namespaces;
    struct selector namespace_selector;
};

struct terms {
    struct term *items;
    size_t count;
};

struct scheduling {
    struct terms affinity, anti_affinity, spread;
};

/* The nodes that a spec allows by name. */
struct host_limit {
    const char *field; /* what sets the limit, below the spec; NULL if nothing does */
    size_t count;
    const char *first;
};

extern const struct json_shape anti_affinity_shape[];    /* of spec.affinity, for anti-affinity alone */
extern const struct json_shape patched_affinity_shape[]; /* for all that a new pod may be given */
extern const struct json_shape affinity_shape[];
extern const struct json_shape spread_shape[];

void scheduling_decode(struct arena *arena, json_object *spec, struct scheduling *scheduling);

/* The same, from the spec's `affinity` and `topologySpreadConstraints`. */
void scheduling_decode_fields(struct arena *arena, json_object *affinity, json_object *constraints,
                              struct scheduling *scheduling);

/* The same, with the namespaces of its required terms, which the review of a pod can do without. */
void scheduling_decode_template(struct arena *arena, json_object *spec, struct scheduling *scheduling);
struct host_limit scheduling_host_limit(struct arena *arena, json_object *spec);

/* The same for the values of a node label, such as the zone. */
struct host_limit scheduling_label_limit(struct arena *arena, json_object *spec, const char *label);

enum reach {
    REACH_NEVER,
    REACH_MAYBE, /* it depends on labels of the namespace, or the term reaches other namespaces too */
    REACH_ONLY
};

/* Whether a required term of a template in `namespace` selects among the pods there. */
enum reach term_reach(const struct term *term, const char *namespace);

/* The shard of `cluster` that the term selects, if it selects exactly as shardwarden's rules do, or -1. */
int term_shard(const struct term *term, const char *cluster);

/* Our rule for a shard over `topology_key`; a required one if there are both. NULL if there is none. */
const struct term *terms_find_rule(const struct terms *terms, const char *topology_key, const char *cluster,
                                   int shard);

/* Any required term over `topology_key`, or NULL. */
const struct term *terms_find_required(const struct terms *terms, const char *topology_key);
