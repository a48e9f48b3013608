/* A validating scanner in front of json-c. It checks a whole document strictly, and hands json-c only the
 * members that a shape names: json-c alone is slow, lenient, and takes up to 250 times a document's size.
 *
 * Keys are compared after unescaping. Of duplicate keys the last wins, as it does for kubectl. A member whose
 * key holds a NUL is dropped, so that it cannot pass for another. Half a surrogate pair becomes U+FFFD, and
 * an integer past 64 bits becomes a double. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum {
    JSON_MAX_DEPTH = 100,
    JSON_MAX_KEPT = 6 << 20 /* bytes of memory for what one json_parse keeps */
};

/* A list of the members to keep, ended by {0}. An array applies its shape to each element. */
struct json_shape {
    const char *key;                  /* not empty; a `*` after its other bytes stands for any more */
    const struct json_shape *members; /* NULL keeps the whole value */
};

/* Asks which of some names a list has, and costs no memory for the others. With the shape
 * {"name", {{"a", json_listed}, {"b", json_listed}}}, an array of objects becomes an array of those of "a"
 * and "b" that are the `name` of one. */
extern const struct json_shape json_listed[];

/* The pruned document, owned by the arena; NULL with an error if the text is not JSON, is a bare null, or
 * passes a limit. A NULL shape keeps everything. The shape's keys must outlive the arena. */
json_object *json_parse(struct arena *arena, struct span text, const struct json_shape *shape,
                        struct error *error);

/* The most memory that json_parse can take for this text. */
size_t json_parse_cost(struct span text);

/* Checks an object without keeping any of it, and finds the text of its member `key`; empty if it has none.
 */
bool json_find(struct span text, const char *key, struct span *value, struct error *error);

/* Takes the next element off the text of an array that json_find gave. False at its end, or if it is no
 * array.
 */
bool json_next_element(struct span *array, struct span *element);
