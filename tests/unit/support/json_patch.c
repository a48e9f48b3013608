#include "tests/unit/support/json_patch.h"

#include <json-c/json_tokener.h>
#include <json-c/linkhash.h>

#include "base/text.h"

/* Through text, since json-c's own deep copy refuses values that remember their line. */
static json_object *copy_of(json_object *value)
{
    return value ? json_tokener_parse(json_object_to_json_string(value)) : NULL;
}

static bool take_step(struct span *path, char *key, size_t size)
{
    struct span step = span_cut(path, '/');
    size_t length = 0;
    while (step.length && length + 1 < size) {
        if (span_skip(&step, "~1") || span_skip(&step, "~0")) {
            key[length++] = step.at[-1] == '1' ? '/' : '~';
        } else {
            key[length++] = *step.at++;
            step.length--;
        }
    }
    key[length] = '\0';
    return step.length == 0;
}

static bool insert(json_object *array, const char *key, json_object *value)
{
    size_t count = json_count(array);
    int64_t index = (int64_t)count;
    if (!text_equal(key, "-") && !span_to_int(span_of(key), 0, index, &index))
        return false;
    for (size_t i = count; i > (size_t)index; i--)
        json_object_array_put_idx(array, i, json_object_get(json_item(array, i - 1)));
    return json_object_array_put_idx(array, (size_t)index, copy_of(value)) == 0;
}

static bool add(json_object *parent, struct span path, json_object *value)
{
    char key[256];
    int64_t index;
    if (!take_step(&path, key, sizeof key))
        return false;
    bool is_array = json_object_is_type(parent, json_type_array);
    if (path.length && is_array)
        return span_to_int(span_of(key), 0, INT32_MAX, &index) &&
               add(json_item(parent, (size_t)index), path, value);
    if (path.length)
        return add(json_member(parent, key), path, value);
    if (is_array)
        return insert(parent, key, value);
    return json_object_is_type(parent, json_type_object) && !json_member(parent, key) &&
           json_object_object_add(parent, key, copy_of(value)) == 0;
}

bool json_patch_add_only(json_object *document, json_object *patch)
{
    for (size_t i = 0; i < json_count(patch); i++) {
        json_object *operation = json_item(patch, i);
        struct span path = span_of(json_text(operation, "path"));
        if (!text_equal(json_text(operation, "op"), "add") || !span_skip(&path, "/") ||
            !add(document, path, json_member(operation, "value")))
            return false;
    }
    return json_count(patch) > 0;
}

static json_object *merge(json_object *target, json_object *patch)
{
    struct json_object_iter member;
    if (!json_object_is_type(patch, json_type_object))
        return copy_of(patch);
    json_object *merged =
        json_object_is_type(target, json_type_object) ? copy_of(target) : json_object_new_object();
    json_object_object_foreachC(patch, member)
    {
        if (member.val)
            json_object_object_add(merged, member.key, merge(json_member(target, member.key), member.val));
        else
            json_object_object_del(merged, member.key);
    }
    return merged;
}

json_object *json_merged(struct arena *arena, json_object *target, json_object *patch)
{
    return json_adopt(arena, patch ? merge(target, patch) : copy_of(target));
}
