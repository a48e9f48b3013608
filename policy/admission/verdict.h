/* An answer to an admission review. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed verdict allows, and changes nothing. */
struct verdict {
    int denial_code; /* an HTTP status: 429 makes an eviction retry */
    const char *denial;
    const char **warnings;
    size_t warning_count;
    const char *patch; /* JSON Patch text, or NULL */
};
