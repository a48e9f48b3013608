/* What every Kubernetes object has. In all of policy/objects a string is never NULL: absent is "". */
#pragma once

#include "base/json_scan.h"

struct pair {
    const char *key, *value;
};

struct pairs {
    struct pair *items;
    size_t count;
};

struct meta {
    const char *namespace, *name, *uid, *resource_version;
    struct pairs labels;
    struct pairs annotations; /* may hold only the keys that shardwarden reads */
    const char *owner_api, *owner_kind, *owner_name, *owner_uid; /* the controlling owner */
    int64_t created_ms, generation;
    bool deleting;
};

/* NULL if the key is absent. */
const char *pairs_get(const struct pairs *pairs, const char *key);

/* From an object of strings, such as labels. */
void pairs_decode(struct arena *arena, json_object *object, struct pairs *pairs);

/* The strings of an array, copied; anything else in it becomes "". Returns the count. */
size_t strings_decode(struct arena *arena, json_object *array, const char ***strings);

/* A number from 0 to INT32_MAX, as Kubernetes has counts and ports; anything else is `otherwise`. */
int count_decode(json_object *object, const char *path, int otherwise);

/* A quantity as the API server writes it, such as 1536Mi, 2G or 129e6, rounded down; anything else is 0. */
int64_t quantity_decode(json_object *object, const char *path);

extern const struct json_shape meta_shape[];
void meta_decode(struct arena *arena, json_object *metadata, struct meta *meta);

/* For metadata that is read without a tree: where to start, and the parts that need rules. */
extern const struct meta meta_empty;
void meta_read_owners(struct json_reader *reader, struct arena *arena, struct meta *meta);
void meta_decode_pairs(struct arena *arena, json_object *labels, json_object *annotations, struct meta *meta);
