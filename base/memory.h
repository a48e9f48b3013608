/* Allocation that cannot fail. Out of memory, the process says so and exits: all state lives in the
 * Kubernetes API and in Valkey, so a restart is safe, whereas a decision on half an object is not. */
#pragma once

#include <stddef.h>

#define MEMORY_EXIT_STATUS 70
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void memory_exhausted(void);

/* Zeroed memory; the caller frees it. */
void *memory_alloc(size_t size);
void *memory_resize(void *memory, size_t size);
char *memory_strdup(const char *text);

/* Passes through what a library allocated, and treats NULL as exhaustion. */
void *memory_checked(void *memory);

/* Frees `*text`, and puts a copy of `with` there. Either may be NULL. */
void memory_replace_text(char **text, const char *with);
