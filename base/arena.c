#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Under AddressSanitizer each allocation gets a block of its own, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__)
#define ONE_BLOCK_EACH 1
#elif defined(__has_feature)
#define ONE_BLOCK_EACH __has_feature(address_sanitizer)
#else
#define ONE_BLOCK_EACH 0
#endif

/* Blocks start small because thousands of cached objects have an arena each. */
enum {
    FIRST_BLOCK = 1024,
    LARGEST_BLOCK = 32 * 1024,
    ALIGNMENT = alignof(uint64_t),
    FIRST_CAPACITY = 4
};

struct arena_block {
    struct arena_block *next;
    size_t size, used;
    alignas(ALIGNMENT) char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*release)(void *);
    void *resource;
};

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->blocks ? arena->blocks->size * 2 : FIRST_BLOCK;
    if (size > LARGEST_BLOCK)
        size = LARGEST_BLOCK;
    if (size < needed || ONE_BLOCK_EACH)
        size = needed;
    struct arena_block *block = memory_checked(malloc(sizeof *block + size));
    *block = (struct arena_block){.next = arena->blocks, .size = size};
    arena->blocks = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        memory_exhausted();
    if (!ONE_BLOCK_EACH)
        bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct arena_block *block = arena->blocks;
    if (!block || ONE_BLOCK_EACH || block->size - block->used < bytes)
        block = add_block(arena, bytes);
    void *memory = block->bytes + block->used;
    block->used += bytes;
    return memset(memory, 0, bytes);
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    /* The capacity is implied: an array is full when its count is a power of two. */
    if (count != 0 && (count < FIRST_CAPACITY || (count & (count - 1)) != 0)) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    void *grown = arena_alloc(arena, count ? count * 2 : FIRST_CAPACITY, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char usual[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(usual, sizeof usual, format, arguments);
    if (length < 0)
        memory_exhausted();
    char *text = arena_alloc(arena, (size_t)length + 1, 1);
    if ((size_t)length < sizeof usual)
        memcpy(text, usual, (size_t)length);
    else
        (void)vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

const char *arena_join(struct arena *arena, const char *list, const char *separator, const char *item)
{
    return list && *list ? arena_printf(arena, "%s%s%s", list, separator, item) : item;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *resource)
{
    struct arena_cleanup *cleanup = ARENA_NEW(arena, struct arena_cleanup, 1);
    *cleanup = (struct arena_cleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

static void release_arena(void *arena)
{
    arena_free(arena);
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena *held = ARENA_NEW(arena, struct arena, 1);
    *held = *other;
    *other = (struct arena){0};
    arena_defer(arena, release_arena, held);
}

void arena_free(struct arena *arena)
{
    for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->cleanups = NULL;
}
