#include "policy/topology/index.h"

#include <stdint.h>
#include <string.h>

struct index_entry {
    const char *key; /* NULL in a free one */
    size_t position;
};

/* FNV-1a of a key's first bytes, as ids are random. The table is never full. */
static struct index_entry *place_of(const struct index *index, const char *key)
{
    enum {
        HASHED_BYTES = 16
    };
    uint32_t hash = 0x811c9dc5U;
    for (size_t i = 0; i < HASHED_BYTES && key[i]; i++)
        hash = (hash ^ (unsigned char)key[i]) * 0x01000193U;
    for (size_t i = hash;; i++) {
        struct index_entry *entry = &index->entries[i & (index->capacity - 1)];
        if (!entry->key || strcmp(entry->key, key) == 0)
            return entry;
    }
}

static void grow(struct arena *arena, struct index *index)
{
    struct index old = *index;
    index->capacity = old.capacity ? 4 * old.capacity : 32;
    index->entries = ARENA_NEW(arena, struct index_entry, index->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *place_of(index, old.entries[i].key) = old.entries[i];
}

void index_add(struct arena *arena, struct index *index, const char *key, size_t position)
{
    if (2 * index->count >= index->capacity)
        grow(arena, index);
    struct index_entry *entry = place_of(index, key);
    if (entry->key)
        return;
    *entry = (struct index_entry){key, position};
    index->count++;
}

size_t index_find(const struct index *index, const char *key)
{
    const struct index_entry *entry = index->count && key ? place_of(index, key) : NULL;
    return entry && entry->key ? entry->position : INDEX_NONE;
}
