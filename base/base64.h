/* Base64 with padding, as Kubernetes uses it for bytes in JSON. */
#pragma once

#include "base/buf.h"

size_t base64_length(size_t byte_count);
void base64_put(struct buf *out, struct span bytes);
const char *base64_encode(struct arena *arena, struct span bytes);

/* Line ends are skipped. The bytes live in the arena, and are NUL-terminated. */
bool base64_decode(struct arena *arena, struct span text, struct span *bytes);
