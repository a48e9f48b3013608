/* Memory that is released all at once: one arena for each request, pass or cached object.
 * A zeroed struct is an empty arena. An arena belongs to one thread at a time. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
};

/* Zeroed memory, aligned for any of our structs. Never NULL. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Appends one zeroed element to an array that was built by this macro alone, and gives its address.
 * `count` is a size_t. Earlier elements may move. */
#define ARENA_PUSH(arena, items, count) \
    ((items) = arena_grow(arena, items, count, sizeof *(items)), &(items)[(count)++])
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* `list`, `separator` and `item` in a row; `item` alone when the list is NULL or empty. */
const char *arena_join(struct arena *arena, const char *list, const char *separator, const char *item);

/* Calls release(resource) when the arena is freed, last in first out. */
void arena_defer(struct arena *arena, void (*release)(void *), void *resource);

/* Takes over all that `other` holds, and leaves it empty. */
void arena_adopt(struct arena *arena, struct arena *other);

/* Releases everything. The arena is then empty, and can be used again. */
void arena_free(struct arena *arena);
