/* The paths and queries of API calls. Results live in the arena. */
#pragma once

#include "base/arena.h"

/* Percent-encodes one path segment or query value. */
const char *kube_escape(struct arena *arena, const char *text);

/* `path` with one more query parameter. */
const char *kube_with_query(struct arena *arena, const char *path, const char *name, const char *value);
