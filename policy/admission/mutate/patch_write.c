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

static void refuse_type(const struct place *place)
{
    struct patch *patch = place->patch;
    if (patch->failed)
        return;
    struct buf *path = buf_new(patch->arena, sizeof patch->error->text);
    put_path(path, place);
    error_set(patch->error, "object%s must be an %s", buf_text(path), json_type_to_name(place->type));
    patch->failed = true;
}

struct place patch_open(struct patch *patch, struct arena *arena, struct error *error)
{
    *patch = (struct patch){arena, buf_new(arena, MAX_SIZE), error, false};
    buf_reserve(patch->out, USUAL_SIZE);
    json_open_array(patch->out, NULL);
    return (struct place){.patch = patch, .type = json_type_object, .exists = true};
}

bool patch_close(struct patch *patch, const char **text)
{
    json_close_array(patch->out);
    *text = patch->out->length > strlen("[]") ? buf_text(patch->out) : NULL;
    if (patch->out->overflowed && !patch->failed)
        return error_set(patch->error, "the patch passes the limit of %d MiB", MAX_SIZE >> 20);
    return !patch->failed;
}

struct place place_found(struct place *parent, const char *key, json_type type, json_type found)
{
    struct place place = {parent->patch, parent, key, type, NULL, found != json_type_null};
    if (place.exists && found != type)
        refuse_type(&place);
    return place;
}

struct place place_item(struct place *parent, size_t index, json_type found)
{
    const char *key = arena_printf(parent->patch->arena, "%zu", index);
    struct place place = place_found(parent, key, json_type_object, found);
    if (!place.exists)
        refuse_type(&place);
    return place;
}

struct place place_holding(struct place *parent, const char *key, json_type type, json_object *value)
{
    struct place place = place_found(parent, key, type, json_object_get_type(value));
    place.value = value;
    return place;
}

struct place place_member(struct place *parent, const char *key, json_type type)
{
    return place_holding(parent, key, type, json_member(parent->value, key));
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
