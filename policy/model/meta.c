#include "policy/model/meta.h"

#include <stdlib.h>

#include "base/memory.h"
#include <json-c/linkhash.h>
#include <string.h>

#include "base/clock.h"
#include "policy/model/keys.h"

static const struct json_shape owner_shape[] = {
    {"apiVersion", NULL}, {"kind", NULL}, {"name", NULL}, {"uid", NULL}, {"controller", NULL}, {0},
};

const struct json_shape meta_shape[] = {
    {"namespace", NULL},
    {"name", NULL},
    {"uid", NULL},
    {"resourceVersion", NULL},
    {"labels", NULL},
    {"annotations", NULL},
    {"ownerReferences", owner_shape},
    {"creationTimestamp", NULL},
    {"deletionTimestamp", NULL},
    {"generation", NULL},
    {0},
};

const char *pairs_get(const struct pairs *pairs, const char *key)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (strcmp(pairs->items[i].key, key) == 0)
            return pairs->items[i].value;
    return NULL;
}

static bool any_key(const char *key)
{
    (void)key;
    return true;
}

/* Other annotations can be large: kubectl keeps a copy of the whole object in one. */
static bool is_read_by_us(const char *key)
{
    return text_starts_with(key, KEY_PREFIX) || text_equal(key, LABEL_SHARD_INDEX) ||
           text_equal(key, LABEL_NODE_INDEX) || text_equal(key, ANNOTATION_OT_OPERATOR);
}

static void decode_some(struct arena *arena, json_object *object, bool (*wanted)(const char *key),
                        struct pairs *pairs)
{
    struct json_object_iter member;
    size_t count = 0;
    *pairs = (struct pairs){0};
    if (!json_object_is_type(object, json_type_object))
        return;
    json_object_object_foreachC(object, member) count += wanted(member.key);
    pairs->items = ARENA_NEW(arena, struct pair, count);
    json_object_object_foreachC(object, member)
    {
        if (wanted(member.key))
            pairs->items[pairs->count++] =
                (struct pair){arena_strdup(arena, member.key), json_copy(arena, member.val, "")};
    }
}

void pairs_decode(struct arena *arena, json_object *object, struct pairs *pairs)
{
    decode_some(arena, object, any_key, pairs);
}

size_t strings_decode(struct arena *arena, json_object *array, const char ***strings)
{
    size_t count = json_count(array);
    *strings = ARENA_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        (*strings)[i] = json_copy(arena, json_item(array, i), "");
    return count;
}

int count_decode(json_object *object, const char *path, int otherwise)
{
    int64_t count = json_int(object, path, -1);
    return count < 0 || count > INT32_MAX ? otherwise : (int)count;
}

/* A Job counts even if it is not the controller, as it does in the webhooks' match conditions. */
static bool outranks(const char *kind, bool controls, const char *earlier_kind)
{
    return !text_equal(earlier_kind, "Job") && (controls || text_equal(kind, "Job"));
}

static json_object *find_owner(json_object *owners)
{
    json_object *found = NULL;
    for (size_t i = 0; i < json_count(owners); i++) {
        json_object *owner = json_item(owners, i);
        if (outranks(json_text(owner, "kind"), json_is_true(owner, "controller"), json_text(found, "kind")))
            found = owner;
    }
    return found;
}

void meta_decode(struct arena *arena, json_object *metadata, struct meta *meta)
{
    json_object *owner = find_owner(json_member(metadata, "ownerReferences"));
    const char *created = json_text(metadata, "creationTimestamp");
    *meta = (struct meta){
        .namespace = json_copy(arena, metadata, "namespace"),
        .name = json_copy(arena, metadata, "name"),
        .uid = json_copy(arena, metadata, "uid"),
        .resource_version = json_copy(arena, metadata, "resourceVersion"),
        .owner_api = json_copy(arena, owner, "apiVersion"),
        .owner_kind = json_copy(arena, owner, "kind"),
        .owner_name = json_copy(arena, owner, "name"),
        .owner_uid = json_copy(arena, owner, "uid"),
        .created_ms = created ? timestamp_parse(created) : 0,
        .generation = json_int(metadata, "generation", 0),
        .deleting = json_text(metadata, "deletionTimestamp") != NULL,
    };
    meta_decode_pairs(arena, json_member(metadata, "labels"), json_member(metadata, "annotations"), meta);
}

void meta_decode_pairs(struct arena *arena, json_object *labels, json_object *annotations, struct meta *meta)
{
    pairs_decode(arena, labels, &meta->labels);
    decode_some(arena, annotations, is_read_by_us, &meta->annotations);
}

const struct meta meta_empty = {.namespace = "",
                                .name = "",
                                .uid = "",
                                .resource_version = "",
                                .owner_api = "",
                                .owner_kind = "",
                                .owner_name = "",
                                .owner_uid = ""};

struct owner {
    const char *api, *kind, *name, *uid;
    bool controls;
};

static const struct owner nobody = {"", "", "", "", false};

static struct owner read_owner(struct json_reader *reader, struct arena *arena)
{
    struct owner owner = nobody;
    struct span key;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "apiVersion"))
            owner.api = json_read_copy(reader, arena);
        else if (json_is(key, "kind"))
            owner.kind = json_read_copy(reader, arena);
        else if (json_is(key, "name"))
            owner.name = json_read_copy(reader, arena);
        else if (json_is(key, "uid"))
            owner.uid = json_read_copy(reader, arena);
        else if (json_is(key, "controller"))
            owner.controls = json_is(json_read_skip(reader), "true");
        else
            json_read_skip(reader);
    return owner;
}

void meta_read_owners(struct json_reader *reader, struct arena *arena, struct meta *meta)
{
    struct owner found = nobody;
    for (bool more = json_read_first_element(reader); more; more = json_read_next_element(reader)) {
        json_read_charge(reader, JSON_OBJECT_COST); /* as in a tree */
        struct owner owner = read_owner(reader, arena);
        if (outranks(owner.kind, owner.controls, found.kind))
            found = owner;
    }
    meta->owner_api = found.api;
    meta->owner_kind = found.kind;
    meta->owner_name = found.name;
    meta->owner_uid = found.uid;
}

int64_t quantity_decode(json_object *object, const char *path)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = {{"", 1},     {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},
                 {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
    char *suffix;
    double number = strtod(span_of(json_text(object, path)).at, &suffix);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(suffix, units[i].suffix) && number > 0 && number * units[i].factor < 0x1p62)
            return (int64_t)(number * units[i].factor);
    return 0;
}
