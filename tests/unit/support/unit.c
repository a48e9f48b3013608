#include "tests/unit/support/unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

int unit_arena_open(void **state)
{
    *state = memory_alloc(sizeof(struct arena));
    return 0;
}

int unit_arena_close(void **state)
{
    arena_free(*state);
    free(*state);
    return 0;
}

const char *unit_read(struct arena *arena, const char *path)
{
    struct span text = {0};
    struct error error;
    if (!file_read(arena, arena_printf(arena, "%s/%s", SOURCE_DIR, path), 16 << 20, &text, &error))
        fail_msg("%s", error.text);
    return text.at;
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}
