/* Valkey's configuration, as the server's own config.c and server.c read it: a file with what it includes,
 * then standard input, then the options of the command line. */
#pragma once

#include "policy/startup/reading.h"

struct directive {
    const char **words; /* the first is its name, in any case */
    size_t count;
    const struct origin *file; /* NULL for an option, and for a file that a script wrote */
};

/* A zeroed struct has none. */
struct directives {
    struct directive *items; /* in order, with the lines of the `aclfile` last */
    size_t count;
    const char *directory;       /* that relative paths start from */
    bool has_gap;                /* there may be more than these */
    const struct origin *unread; /* the first file that could not be read, or NULL */
    bool unread_is_included;     /* by `include` or `aclfile` */
};

/* Splits a line as sdssplitargs does. False if a quote is not closed. */
bool directives_split(struct reading *reading, struct span line, struct directive *directive);

/* `arguments` are those after the program's name. `input` may be NULL. */
struct directives directives_read(struct reading *reading, const struct container *container,
                                  const char *directory, const char *const *arguments, size_t count,
                                  const char *input);

bool directive_is(const struct directive *directive, const char *name);

/* The last of that name that has a value, or NULL. */
const struct directive *directives_find(const struct directives *directives, const char *name);
