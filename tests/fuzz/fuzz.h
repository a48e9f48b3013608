/* What the fuzz targets share. Each defines `exercise`, and checks promises with REQUIRE. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : ((void)fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition), abort()))

/* `input` is not NUL-terminated. */
static void exercise(struct arena *arena, struct span input);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct arena arena = {0};
    exercise(&arena, (struct span){(const char *)bytes, length});
    arena_free(&arena);
    return 0;
}

/* Text for a terminal has no control characters but line ends. */
static inline bool is_plain_text(const struct buf *text)
{
    for (size_t i = 0; i < text->length; i++)
        if ((unsigned char)text->data[i] < ' ' && text->data[i] != '\n')
            return false;
    return true;
}
