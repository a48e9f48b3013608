/* Time in milliseconds. policy/ may convert times, but never reads a clock. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* For deadlines and intervals. */
int64_t clock_steady_ms(void);

/* Since 1970, for what other processes read. */
int64_t clock_wall_ms(void);

struct timestamp {
    char text[40];
};

/* RFC 3339 in UTC, with 0, 3 or 6 decimals: Kubernetes wants 0 in a Time and 6 in a MicroTime. */
struct timestamp timestamp_format(int64_t wall_ms, int decimals);

/* RFC 3339, or 0 if the text is anything else. */
int64_t timestamp_parse(const char *text);
