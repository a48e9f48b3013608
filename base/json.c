#include "base/json.h"

#include <string.h>

#include "base/text.h"

json_object *json_member(json_object *object, const char *key)
{
    json_object *value = NULL;
    if (json_object_is_type(object, json_type_object))
        json_object_object_get_ex(object, key, &value);
    return value;
}

json_object *json_at(json_object *object, const char *path)
{
    if (*path && !strchr(path, '.'))
        return json_member(object, path);
    for (struct span rest = span_of(path); object && rest.length;) {
        char key[128];
        object = text_copy(key, sizeof key, span_cut(&rest, '.')) ? json_member(object, key) : NULL;
    }
    return object;
}

const char *json_text(json_object *object, const char *path)
{
    json_object *value = json_at(object, path);
    if (!json_object_is_type(value, json_type_string))
        return NULL;
    const char *text = json_object_get_string(value);
    return strlen(text) == (size_t)json_object_get_string_len(value) ? text : NULL;
}

const char *json_copy(struct arena *arena, json_object *object, const char *path)
{
    const char *text = json_text(object, path);
    return text_is_empty(text) ? "" : arena_strdup(arena, text);
}

int64_t json_int(json_object *object, const char *path, int64_t otherwise)
{
    json_object *value = json_at(object, path);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : otherwise;
}

bool json_is_true(json_object *object, const char *path)
{
    json_object *value = json_at(object, path);
    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

size_t json_count(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_item(json_object *array, size_t index)
{
    return index < json_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

static void release(void *object)
{
    json_object_put(object);
}

json_object *json_adopt(struct arena *arena, json_object *object)
{
    if (object)
        arena_defer(arena, release, object);
    return object;
}
