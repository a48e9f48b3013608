/* Trees for json-c, made with json_read. This checks a whole document strictly, and hands json-c only the
 * members that a shape names: json-c alone is slow, lenient, and takes up to 250 times a document's size.
 *
 * Keys and strings are as json_read gives them. Of duplicate keys the last wins, as it does for kubectl. An
 * integer past 64 bits becomes a double. */
#pragma once

#include "base/json.h"
#include "base/json_read.h"

/* A list of the members to keep, ended by {0}. An array applies its shape to each element. */
struct json_shape {
    const char *key;                  /* not empty; a `*` after its other bytes stands for any more */
    const struct json_shape *members; /* NULL keeps the whole value */
};

/* The pruned document, owned by the arena; NULL with an error if the text is not JSON, is a bare null, or
 * passes a limit. A NULL shape keeps everything. The shape's keys must outlive the arena. */
json_object *json_parse(struct arena *arena, struct span text, const struct json_shape *shape,
                        struct error *error);

/* The same of a reader's next value. It is NULL for a null, and of no use if the reader fails. */
json_object *json_keep(struct json_reader *reader, struct arena *arena, const struct json_shape *shape);

/* The most memory that json_parse can take for this text. */
size_t json_parse_cost(struct span text);

/* Checks an object without keeping any of it, and finds the text of its member `wanted`; empty if it has
 * none.
 */
bool json_find(struct span text, const char *wanted, struct span *value, struct error *error);

/* Takes the next element off the text of an array that json_find gave. False at its end, or if it is no
 * array.
 */
bool json_next_element(struct span *array, struct span *element);
