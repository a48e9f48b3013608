/* Base64 with padding, as Kubernetes uses it for bytes in JSON. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

const char *base64_encode(struct arena *arena, struct span bytes);

/* Line ends are skipped. The bytes live in the arena, and are NUL-terminated. */
bool base64_decode(struct arena *arena, struct span text, struct span *bytes);
