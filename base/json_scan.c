#include "base/json_scan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    FIRST_ARRAY_SIZE = 4,
    MARKS_PER_OPENER = JSON_OBJECT_COST / (JSON_MEMBER_COST + JSON_VALUE_COST) + 2
};

static const struct json_shape *find_member(const struct json_shape *shape, struct span key)
{
    for (; shape->key && key.length; shape++) {
        if (shape->key[0] != key.at[0])
            continue;
        size_t length = strlen(shape->key);
        bool is_prefix = shape->key[length - 1] == '*';
        length -= is_prefix;
        if ((is_prefix ? key.length >= length : key.length == length) &&
            memcmp(shape->key, key.at, length) == 0)
            return shape;
    }
    return NULL;
}

/* The result is the caller's to release, after a fault too. */
static json_object *keep_value(struct json_reader *reader, const struct json_shape *shape);

static void keep_member(struct json_reader *reader, const struct json_shape *member, json_object *object)
{
    struct span key = reader->written_key;
    json_read_charge(reader, JSON_MEMBER_COST + key.length);
    json_object *value = keep_value(reader, member ? member->members : NULL);
    bool is_constant = member && member->key[strlen(member->key) - 1] != '*';
    if (is_constant ? json_object_object_add_ex(object, member->key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)
                    : json_object_object_add(object, json_read_unescape(reader, key).at, value))
        memory_exhausted();
}

static json_object *keep_object(struct json_reader *reader, const struct json_shape *shape)
{
    json_object *object = memory_checked(json_object_new_object());
    struct span key;
    json_read_charge(reader, JSON_OBJECT_COST);
    for (bool more = json_read_first_key(reader, &key); more; more = json_read_next_key(reader, &key)) {
        const struct json_shape *member = shape ? find_member(shape, key) : NULL;
        if (member || !shape)
            keep_member(reader, member, object);
        else
            json_read_skip(reader);
    }
    return object;
}

static json_object *keep_array(struct json_reader *reader, const struct json_shape *shape)
{
    json_object *array = memory_checked(json_object_new_array_ext(FIRST_ARRAY_SIZE));
    json_read_charge(reader, JSON_ARRAY_COST);
    for (bool more = json_read_first_element(reader); more; more = json_read_next_element(reader))
        if (json_object_array_add(array, keep_value(reader, shape)) != 0)
            memory_exhausted();
    return array;
}

static json_object *new_number(struct json_reader *reader, struct span text)
{
    int64_t integer;
    if (span_to_int(text, INT64_MIN, INT64_MAX, &integer))
        return json_object_new_int64(integer);
    const char *digits = json_read_unescape(reader, text).at;
    return json_object_new_double_s(strtod(digits, NULL), digits);
}

static json_object *keep_value(struct json_reader *reader, const struct json_shape *shape)
{
    json_type type = json_read_type(reader);
    if (type == json_type_object || type == json_type_array)
        return type == json_type_object ? keep_object(reader, shape) : keep_array(reader, shape);
    const char *start = reader->at;
    struct span text = type == json_type_string ? json_read_text(reader) : json_read_skip(reader);
    if (!json_read_charge(reader, JSON_VALUE_COST + (size_t)(reader->at - start)) || type == json_type_null)
        return NULL;
    if (type == json_type_string)
        return memory_checked(json_object_new_string_len(text.at, (int)text.length));
    return memory_checked(type == json_type_boolean ? json_object_new_boolean(*start == 't')
                                                    : new_number(reader, text));
}

json_object *json_keep(struct json_reader *reader, struct arena *arena, const struct json_shape *shape)
{
    return json_adopt(arena, keep_value(reader, shape));
}

json_object *json_parse(struct arena *arena, struct span text, const struct json_shape *shape,
                        struct error *error)
{
    struct json_reader reader = json_read_open(text, error);
    json_object *document = keep_value(&reader, shape);
    if (!json_read_close(&reader)) {
        json_object_put(document);
        return NULL;
    }
    if (!document)
        error_set(error, "the JSON document is null");
    return json_adopt(arena, document);
}

/* Every object, array and further member or element shows as one of these bytes. */
static inline unsigned count_marks(const char *at, size_t length)
{
    unsigned char commas = 0, openers = 0;
    for (size_t i = 0; i < length; i++) {
        commas += at[i] == ',';
        openers += (at[i] | 0x20) == '{';
    }
    return commas + openers * MARKS_PER_OPENER;
}

size_t json_parse_cost(struct span text)
{
    enum {
        BLOCK = 128 /* a fixed length, which compilers turn into vector code */
    };
    size_t marks = 1, i = 0;
    for (; i + BLOCK <= text.length; i += BLOCK)
        marks += count_marks(text.at + i, BLOCK);
    marks += count_marks(text.at + i, text.length - i);
    size_t kept = marks * (JSON_MEMBER_COST + JSON_VALUE_COST) + text.length;
    return (kept < JSON_MAX_KEPT ? kept : JSON_MAX_KEPT) + text.length;
}

bool json_find(struct span text, const char *wanted, struct span *value, struct error *error)
{
    struct json_reader reader = json_read_open(text, error);
    struct span key;
    *value = span_of("");
    if (json_read_type(&reader) != json_type_object)
        json_read_refuse(&reader, "expected an object");
    for (bool more = json_read_first_key(&reader, &key); more; more = json_read_next_key(&reader, &key)) {
        bool is_wanted = span_is(key, wanted);
        struct span written = json_read_skip(&reader);
        *value = is_wanted ? written : *value;
    }
    return json_read_close(&reader);
}

bool json_next_element(struct span *array, struct span *element)
{
    struct error error;
    struct span rest = span_trim(*array);
    if (!span_skip(&rest, "[") && !span_skip(&rest, ","))
        return false;
    struct json_reader reader = json_read_open(rest, &error);
    struct span written = json_read_skip(&reader);
    if (reader.failed)
        return false;
    *element = written;
    *array = (struct span){reader.at, (size_t)(reader.end - reader.at)};
    return true;
}
