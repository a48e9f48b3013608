/* From a review to its patch: the patch applies, only adds, and a second pass adds nothing. */
#include <string.h>

#include "base/base64.h"
#include "base/json_scan.h"
#include "policy/admission/review.h"
#include "server/webhook/admit.h"
#include "tests/fuzz/fuzz.h"

/* The `response`, or NULL if the body was refused as no review. */
static json_object *admit(struct arena *arena, enum admit_route route, struct span body)
{
    static const struct services standalone = {
        .controller_id = "default", .namespace = "sw", .name = "sw", .image = "sw:1"};
    struct buf *out = buf_new(arena, 8 << 20);
    struct error error;
    int status = admit_review(&standalone, route, body, out).status;
    REQUIRE(status == 200 || (status == 400 && out->length > 1));
    json_object *response = json_member(json_parse(arena, buf_span(out), NULL, &error), "response");
    REQUIRE(status != 200 || json_text(response, "uid"));
    return response;
}

static const char *take_step(struct arena *arena, struct span *path)
{
    struct buf *key = buf_new(arena, path->length);
    for (struct span step = span_cut(path, '/'); step.length;) {
        if (span_skip(&step, "~1"))
            buf_puts(key, "/");
        else if (span_skip(&step, "~0"))
            buf_puts(key, "~");
        else
            buf_add(key, step.at++, 1), step.length--;
    }
    return buf_text(key);
}

static size_t index_in(json_object *array, const char *step)
{
    int64_t index = (int64_t)json_count(array);
    REQUIRE(text_equal(step, "-") || span_to_int(span_of(step), 0, index, &index));
    return (size_t)index;
}

static void apply(struct arena *arena, json_object *target, json_object *operation)
{
    struct span path = span_of(json_text(operation, "path"));
    REQUIRE(text_equal(json_text(operation, "op"), "add") && span_skip(&path, "/"));
    const char *step = take_step(arena, &path);
    for (; path.length; step = take_step(arena, &path))
        target = json_object_is_type(target, json_type_array) ? json_item(target, index_in(target, step))
                                                              : json_member(target, step);
    json_object *value = json_object_get(json_member(operation, "value"));
    if (json_object_is_type(target, json_type_array)) {
        size_t index = index_in(target, step);
        for (size_t i = json_count(target); i > index; i--)
            json_object_array_put_idx(target, i, json_object_get(json_item(target, i - 1)));
        json_object_array_put_idx(target, index, value);
    } else {
        REQUIRE(json_object_is_type(target, json_type_object));
        REQUIRE(!json_member(target, step));
        json_object_object_add(target, step, value);
    }
}

/* The two routes read a new pod apart, one of them without a tree, and must agree on who it is. */
static void compare_routes(struct arena *arena, struct span body)
{
    struct review mutating, validating;
    struct error error;
    if (!review_parse(arena, body, true, &mutating, &error) || mutating.kind != REVIEW_NEW_POD ||
        !review_parse(arena, body, false, &validating, &error))
        return;
    const struct meta *read = &mutating.pod->meta, *decoded = &validating.pod->meta;
    REQUIRE(text_equal(read->namespace, decoded->namespace) && text_equal(read->name, decoded->name) &&
            text_equal(read->uid, decoded->uid));
    REQUIRE(text_equal(read->owner_api, decoded->owner_api) &&
            text_equal(read->owner_kind, decoded->owner_kind) &&
            text_equal(read->owner_name, decoded->owner_name) &&
            text_equal(read->owner_uid, decoded->owner_uid));
    for (size_t i = 0; i < settings_table_size; i++)
        REQUIRE(setting_agrees(&settings_table[i], &mutating.pod->settings, &validating.pod->settings));
}

static void exercise(struct arena *arena, struct span input)
{
    struct error error;
    struct span text;
    compare_routes(arena, input);
    REQUIRE(!json_member(admit(arena, ADMIT_VALIDATE, input), "patch"));
    const char *encoded = json_text(admit(arena, ADMIT_MUTATE, input), "patch");
    json_object *review = encoded ? json_parse(arena, input, NULL, &error) : NULL;
    if (!review)
        return;
    REQUIRE(base64_decode(arena, span_of(encoded), &text));
    json_object *patch = json_parse(arena, text, NULL, &error);
    REQUIRE(json_count(patch) > 0);
    for (size_t i = 0; i < json_count(patch); i++)
        apply(arena, json_at(review, "request.object"), json_item(patch, i));

    text = span_of(json_object_to_json_string_ext(review, JSON_C_TO_STRING_PLAIN));
    json_object *again = admit(arena, ADMIT_MUTATE, text);
    REQUIRE(json_is_true(again, "allowed") && !json_member(again, "patch"));
    REQUIRE(json_is_true(admit(arena, ADMIT_VALIDATE, text), "allowed"));
}
