/* Reading a whole file, up to a limit. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

/* The contents live in the arena, and are NUL-terminated. The error names the file and the cause. */
bool file_read(struct arena *arena, const char *path, size_t max, struct span *contents, struct error *error);
bool file_read_stream(struct arena *arena, FILE *stream, const char *name, size_t max, struct span *contents,
                      struct error *error);
