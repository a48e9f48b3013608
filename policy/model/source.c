#include "policy/model/source.h"

#include <string.h>

#include "base/base64.h"

const char *source_kind_name(enum source_kind kind)
{
    return kind == SOURCE_SECRET ? "Secret" : "ConfigMap";
}

static void add_keys(struct arena *arena, json_object *map, bool is_encoded, json_object *overrides,
                     struct source *source)
{
    struct arena scratch = {0};
    struct pairs written = {0};
    pairs_decode(&scratch, map, &written);
    for (size_t i = 0; i < written.count; i++) {
        struct span value = span_of(written.items[i].value);
        if (!json_member(overrides, written.items[i].key) &&
            (!is_encoded || base64_decode(&scratch, value, &value)))
            *ARENA_PUSH(arena, source->data.items, source->data.count) =
                (struct pair){arena_strdup(arena, written.items[i].key), arena_strdup(arena, value.at)};
    }
    arena_free(&scratch);
}

void source_decode(struct arena *arena, enum source_kind kind, json_object *object, struct source *source)
{
    json_object *plain = json_member(object, kind == SOURCE_SECRET ? "stringData" : "data");
    *source = (struct source){0};
    add_keys(arena, plain, false, NULL, source);
    add_keys(arena, json_member(object, kind == SOURCE_SECRET ? "data" : "binaryData"), true, plain, source);
}

size_t source_size(const struct source *source)
{
    size_t size = 0;
    for (size_t i = 0; i < source->data.count; i++)
        size += strlen(source->data.items[i].key) + strlen(source->data.items[i].value);
    return size;
}
