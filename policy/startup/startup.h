/* Reads the configuration that a pod's server starts with: through its init containers, its command and their
 * scripts, to its files and options. docs/access.md states the limits.
 * Where a script tests what cannot be known, the pod is read twice: with every such test true, and false. */
#pragma once

#include "policy/startup/directives.h"

struct startup {
    struct directives ways[2]; /* those that reached the server */
    size_t way_count;
    bool is_complete; /* the server has no directive but these */
};

/* Leaves the files of the last way in the reading, and a fresh budget. */
struct startup startup_read(struct reading *reading, const struct container *container);

/* The value of a directive; NULL if it is not set, not known, or differs between the ways that set it. */
const char *startup_value(const struct startup *startup, const char *name);

/* Whether it is complete, and no way has that directive. */
bool startup_lacks(const struct startup *startup, const char *name);

/* The word after `flag` wherever the container's command, its arguments or VALKEY_EXTRA_FLAGS have it, or "".
 * This is all that shows of a server which something in the image starts. */
const char *startup_mentioned(struct reading *reading, const struct container *container, const char *flag);
