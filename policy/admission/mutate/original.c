#include "policy/admission/mutate/original.h"

#include "policy/model/keys.h"
#include "policy/model/scheduling.h"

static const struct json_shape labels_shape[] = {{KEY_PREFIX "*", NULL},
                                                 {"valkey.io/*", NULL},
                                                 {"pod-template-hash", NULL},
                                                 {LABEL_MANAGED_BY, NULL},
                                                 {0}};
static const struct json_shape annotations_shape[] = {
    {KEY_PREFIX "*", NULL}, {"valkey.io/*", NULL}, {ANNOTATION_OT_OPERATOR, NULL}, {0}};

/* Of duplicate keys the last wins, so each function here first forgets what an earlier one gave. */

static void read_metadata(struct json_reader *reader, struct arena *arena, struct original_metadata *metadata)
{
    struct meta *meta = &metadata->meta;
    struct span key;
    *metadata = (struct original_metadata){.type = json_read_type(reader), .meta = meta_empty};
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "namespace"))
            meta->namespace = json_read_copy(reader, arena);
        else if (json_is(key, "name"))
            meta->name = json_read_copy(reader, arena);
        else if (json_is(key, "uid"))
            meta->uid = json_read_copy(reader, arena);
        else if (json_is(key, "labels"))
            metadata->labels = json_keep(reader, arena, labels_shape);
        else if (json_is(key, "annotations"))
            metadata->annotations = json_keep(reader, arena, annotations_shape);
        else if (json_is(key, "ownerReferences"))
            meta_read_owners(reader, arena, meta);
        else
            json_read_skip(reader);
    meta_decode_pairs(arena, metadata->labels, metadata->annotations, meta);
}

static bool read_is_named(struct json_reader *reader, struct span name)
{
    bool is_named = false;
    struct span key;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key)) {
        if (json_is(key, "name")) {
            struct span text = json_read_text(reader);
            is_named = text.length == name.length && memcmp(text.at, name.at, name.length) == 0;
        } else {
            json_read_skip(reader);
        }
    }
    return is_named;
}

/* A list of any length costs no memory. */
static bool read_has_named(struct json_reader *reader, const char *name)
{
    struct span wanted = span_of(name);
    bool found = false;
    for (bool more = json_read_first_element(reader); more; more = json_read_next_element(reader))
        found |= read_is_named(reader, wanted);
    return found;
}

static struct original_container read_container(struct json_reader *reader, struct span *resources)
{
    struct original_container container = {.type = json_read_type(reader)};
    struct span key;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key)) {
        if (json_is(key, "name")) {
            container.is_waiter = json_is(json_read_text(reader), ZONE_WAITER);
        } else if (json_is(key, "env")) {
            container.env_type = json_read_type(reader);
            container.has_zone_env = read_has_named(reader, ZONE_ENV);
        } else if (json_is(key, "resources") && resources) {
            *resources = json_read_skip(reader);
        } else {
            json_read_skip(reader);
        }
    }
    return container;
}

static void read_containers(struct json_reader *reader, struct arena *arena, struct original_containers *list)
{
    *list = (struct original_containers){.type = json_read_type(reader)};
    for (bool more = json_read_first_element(reader); more; more = json_read_next_element(reader)) {
        /* Each may add to the patch, so it counts for far more than its struct. */
        json_read_charge(reader, JSON_OBJECT_COST);
        struct original_container container =
            read_container(reader, list->count ? NULL : &list->first_resources);
        *ARENA_PUSH(arena, list->items, list->count) = container;
    }
}

static bool read_runs_as_root(struct json_reader *reader)
{
    bool is_root = false;
    struct span key;
    int64_t user;
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "runAsUser"))
            is_root = span_to_int(json_read_skip(reader), 0, 0, &user);
        else
            json_read_skip(reader);
    return is_root;
}

static void read_spec(struct json_reader *reader, struct arena *arena, struct original_spec *spec)
{
    struct span key;
    *spec = (struct original_spec){.type = json_read_type(reader)};
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key)) {
        if (json_is(key, "affinity")) {
            spec->affinity = json_keep(reader, arena, patched_affinity_shape);
        } else if (json_is(key, "topologySpreadConstraints")) {
            spec->spread_constraints = json_keep(reader, arena, spread_shape);
        } else if (json_is(key, "containers")) {
            read_containers(reader, arena, &spec->containers);
        } else if (json_is(key, "initContainers")) {
            read_containers(reader, arena, &spec->init_containers);
        } else if (json_is(key, "volumes")) {
            spec->volumes_type = json_read_type(reader);
            spec->has_waiter_volume = read_has_named(reader, ZONE_WAITER);
        } else if (json_is(key, "securityContext")) {
            spec->runs_as_root = read_runs_as_root(reader);
        } else {
            json_read_skip(reader);
        }
    }
}

void original_read(struct json_reader *reader, struct arena *arena, struct original *original)
{
    struct span key;
    *original = (struct original){.metadata.meta = meta_empty, .target = ""};
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key))
        if (json_is(key, "metadata"))
            read_metadata(reader, arena, &original->metadata);
        else if (json_is(key, "spec"))
            read_spec(reader, arena, &original->spec);
        else if (json_is(key, "target"))
            original->target = json_read_member_copy(reader, arena, "name");
        else
            json_read_skip(reader);
}
