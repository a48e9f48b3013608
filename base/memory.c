#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void memory_exhausted(void)
{
    static const char message[] = "shardwarden: out of memory, exiting\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(MEMORY_EXIT_STATUS);
}

void *memory_checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

void *memory_alloc(size_t size)
{
    return memory_checked(calloc(1, size ? size : 1));
}

void *memory_resize(void *memory, size_t size)
{
    return memory_checked(realloc(memory, size ? size : 1));
}

char *memory_strdup(const char *text)
{
    return memory_checked(strdup(text));
}

void memory_replace_text(char **text, const char *with)
{
    char *copy = with ? memory_strdup(with) : NULL;
    free(*text);
    *text = copy;
}
