/* The quick way over JSON without white space, as the API server writes it. For json_read. */
#pragma once

/* Where the value at `at` ends, if it is sound and nested at most `most_depth` deep. NULL says nothing: it
 * may also have white space, be very deep, or end close to `end`. */
const char *json_compact_skip(const char *at, const char *end, int most_depth);
