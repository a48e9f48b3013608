#include "policy/admission/mutate/patch_write.h"

#include <json-c/json_util.h>
#include <string.h>

enum {
    USUAL_SIZE = 2000,
    MAX_SIZE = 1 << 20
};

static void put_step(struct buf *out, const char *key)
{
    buf_add(out, "/", 1);
    while (*key) {
        size_t plain = strcspn(key, "/~");
        buf_add(out, key, plain);
        key += plain;
        if (*key)
            buf_add(out, *key++ == '/' ? "~1" : "~0", 2);
    }
}

/* The keys of places are names of fields and indexes, which need no escapes. */
static void put_path(struct buf *out, const struct place *place)
{
    if (place->parent) {
        put_path(out, place->parent);
        buf_add(out, "/", 1);
        buf_puts(out, place->key);
    }
}

static struct place checked(struct place place, bool may_be_absent)
{
    place.exists = place.value != NULL;
    if (!json_object_is_type(place.value, place.type) && (place.exists || !may_be_absent) &&
        !place.patch->failed) {
        struct buf *path = buf_new(place.patch->arena, sizeof place.patch->error->text);
        put_path(path, &place);
        error_set(place.patch->error, "object%s must be an %s", buf_text(path),
                  json_type_to_name(place.type));
        place.patch->failed = true;
    }
    return place;
}

struct place patch_open(struct patch *patch, struct arena *arena, json_object *document, struct error *error)
{
    *patch = (struct patch){arena, buf_new(arena, MAX_SIZE), error, false};
    buf_reserve(patch->out, USUAL_SIZE);
    json_open_array(patch->out, NULL);
    return checked((struct place){.patch = patch, .type = json_type_object, .value = document}, false);
}

bool patch_close(struct patch *patch, const char **text)
{
    json_close_array(patch->out);
    *text = patch->out->length > strlen("[]") ? buf_text(patch->out) : NULL;
    if (patch->out->overflowed && !patch->failed)
        return error_set(patch->error, "the patch passes the limit of %d MiB", MAX_SIZE >> 20);
    return !patch->failed;
}

struct place place_member(struct place *parent, const char *key, json_type type)
{
    return checked((struct place){parent->patch, parent, key, type, json_member(parent->value, key), false},
                   true);
}

struct place place_item(struct place *parent, size_t index)
{
    const char *key = arena_printf(parent->patch->arena, "%zu", index);
    return checked(
        (struct place){parent->patch, parent, key, json_type_object, json_item(parent->value, index), false},
        false);
}

struct buf *place_add(struct place *place, const char *key)
{
    struct buf *out = place->patch->out;
    if (!place->exists && place->parent) {
        buf_puts(place_add(place->parent, place->key),
                 place->type == json_type_array ? ",\"value\":[]}" : ",\"value\":{}}");
        place->exists = true;
    }
    /* The keys are our own constants and indexes, so they need no JSON escapes. */
    json_put_raw(out, NULL, "{\"op\":\"add\",\"path\":\"");
    put_path(out, place);
    put_step(out, key);
    buf_add(out, "\"", 1);
    return out;
}

void place_default(struct place *place, const char *key, const char *text)
{
    if (json_member(place->value, key))
        return;
    json_put_text(place_add(place, key), "value", text);
    json_close_object(place->patch->out);
}
