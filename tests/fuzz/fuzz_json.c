/* The scanner, with json-c's own parser as the oracle. */
#include <json-c/json_tokener.h>
#include <json-c/json_visit.h>
#include <json-c/linkhash.h>
#include <string.h>

#include "base/json_scan.h"
#include "tests/fuzz/fuzz.h"

/* From the sanitizer's runtime. */
size_t allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

static json_object *oracle(struct arena *arena, struct span text)
{
    json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH + 1);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *value =
        json_tokener_parse_ex(tokener, arena_strndup(arena, text.at, text.length), (int)text.length + 1);
    json_tokener_free(tokener);
    return json_adopt(arena, value);
}

/* json-c saturates a large integer, where we give a double. */
static bool same(json_object *ours, json_object *theirs)
{
    if (json_object_is_type(ours, json_type_double) && json_object_is_type(theirs, json_type_int))
        return json_object_get_double(ours) >= 9e18 || json_object_get_double(ours) <= -9e18;
    if (json_object_is_type(ours, json_type_array) && json_object_is_type(theirs, json_type_array)) {
        bool equal = json_count(ours) == json_count(theirs);
        for (size_t i = 0; equal && i < json_count(ours); i++)
            equal = same(json_item(ours, i), json_item(theirs, i));
        return equal;
    }
    if (!json_object_is_type(ours, json_type_object) || !json_object_is_type(theirs, json_type_object))
        return json_object_equal(ours, theirs);
    bool equal = json_object_object_length(ours) == json_object_object_length(theirs);
    for (struct lh_entry *entry = lh_table_head(json_object_get_object(ours)); equal && entry;
         entry = lh_entry_next(entry)) {
        json_object *other = NULL;
        equal =
            json_object_object_get_ex(theirs, lh_entry_k(entry), &other) && same(lh_entry_v(entry), other);
    }
    return equal;
}

/* json-c cuts a key short at a NUL, which we refuse to do. */
static bool has_escaped_nul(struct span text)
{
    return memmem(text.at, text.length, "\\u0000", 6);
}

/* It also writes back whatever it took for a double, such as NaN. */
/* NOLINTNEXTLINE(readability-non-const-parameter): json-c's signature */
static int find_double(json_object *value, int flags, json_object *parent, const char *key, size_t *index,
                       void *found)
{
    (void)flags, (void)parent, (void)key, (void)index;
    *(bool *)found |= json_object_is_type(value, json_type_double);
    return JSON_C_VISIT_RETURN_CONTINUE;
}

static bool is_utf8(struct span text)
{
    for (size_t length = 0; text.length; text.at += length, text.length -= length)
        if (!(length = text_utf8_length(text)))
            return false;
    return true;
}

static void accept_what_json_c_writes(struct arena *arena, json_object *theirs)
{
    struct error error;
    bool has_double = false;
    json_c_visit(theirs, 0, find_double, &has_double);
    struct span text = span_of(json_object_to_json_string_ext(theirs, JSON_C_TO_STRING_PRETTY));
    if (!has_double && is_utf8(text))
        REQUIRE(json_parse(arena, text, NULL, &error) || strstr(error.text, "limit"));
}

static void agree_when_pruning(struct arena *arena, struct span input, json_object *whole)
{
    static const struct json_shape shape[] = {{"a", NULL}, {0}};
    struct error error;
    struct span member, element;
    json_object *pruned = json_parse(arena, input, shape, &error), *kept = json_member(whole, "a");
    REQUIRE(!pruned == !whole);
    REQUIRE(json_object_equal(json_member(pruned, "a"), kept));
    REQUIRE(json_find(input, "a", &member, &error) == json_object_is_type(whole, json_type_object));
    if (!kept)
        return;
    REQUIRE(json_object_equal(json_parse(arena, member, NULL, &error), kept));
    size_t count = 0;
    for (; json_next_element(&member, &element); count++)
        REQUIRE(json_object_equal(json_parse(arena, element, NULL, &error), json_item(kept, count)));
    REQUIRE(count == json_count(kept));
}

static void exercise(struct arena *arena, struct span input)
{
    struct error error;
    size_t before = allocated_bytes();
    json_object *ours = json_parse(arena, input, NULL, &error);
    REQUIRE(allocated_bytes() <= before + json_parse_cost(input) + 1024);
    json_object *theirs = oracle(arena, input);
    if (ours)
        REQUIRE(theirs && (has_escaped_nul(input) || same(ours, theirs)));
    if (theirs)
        accept_what_json_c_writes(arena, theirs);
    agree_when_pruning(arena, input, ours);
}
