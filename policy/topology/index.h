/* Finds a thing by its id in constant time. Every node lists every other, so a search for each line would
 * make a pass grow with the cube of the cluster. A zeroed index is empty. */
#pragma once

#include "base/arena.h"

struct index {
    struct index_entry *entries;
    size_t count, capacity;
};

/* The first position given for a key stays. The key is not copied. */
void index_add(struct arena *arena, struct index *index, const char *key, size_t position);

#define INDEX_NONE ((size_t)-1)

size_t index_find(const struct index *index, const char *key);
