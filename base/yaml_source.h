/* The text before libyaml sees it. What kubectl reads but libyaml does not is rewritten, line for line:
 * byte-order marks between joined files, JSON documents in a row, and JSON's surrogate pairs. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* A run of text that libyaml can take as one stream. */
struct yaml_source {
    struct span text;
    int first_line;
};

/* Returns the count. */
size_t yaml_source_split(struct arena *arena, struct span text, struct yaml_source **sources);

/* Looks at the line of a syntax error, and the two before, for a slip that libyaml's own message would not
 * name. Returns the cause and the fix, and moves `*line` to the slip. NULL if there is none. */
const char *yaml_source_find_slip(struct yaml_source source, int *line);
