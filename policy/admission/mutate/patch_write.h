/* Writes a JSON Patch that only adds, making the parents that the object lacks. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/json_write.h"

struct patch {
    struct arena *arena;
    struct buf *out;
    struct error *error;
    bool failed;
};

/* An object or an array in the patched document, which may not be there yet. */
struct place {
    struct patch *patch;
    struct place *parent;
    const char *key;
    json_type type;
    json_object *value; /* in the original, if it was kept as a tree */
    bool exists;
};

/* Starts a patch, and gives the top of the document. */
struct place patch_open(struct patch *patch, struct arena *arena, struct error *error);

/* `*text` is NULL if nothing was added. False if a place held a value of another type. */
bool patch_close(struct patch *patch, const char **text);

/* A child that must be of `type`, and was `found` to be of some type, or json_type_null. Its key must have no
 * `/` or `~`. The parent must outlive it, and must be asked for each child only once. */
struct place place_found(struct place *parent, const char *key, json_type type, json_type found);
struct place place_item(struct place *parent, size_t index, json_type found);

/* The same for a child that was kept as a tree, and for a member of such a one. */
struct place place_holding(struct place *parent, const char *key, json_type type, json_object *value);
struct place place_member(struct place *parent, const char *key, json_type type);

/* Starts to add at `key` of the place: a member's name, "0" for the front of an array, or "-" for its end.
 * The caller writes the member "value" into the result, and then calls json_close_object. */
struct buf *place_add(struct place *place, const char *key);

/* Adds a string to an object, unless it has the key. */
void place_default(struct place *place, const char *key, const char *text);
