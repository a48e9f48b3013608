/* The files that a container sees: those of its ConfigMaps and Secrets, and those that scripts of the pod
 * have written during this reading. A source is read only when a path leads into it. */
#pragma once

#include "policy/startup/reading.h"

struct file {
    const char *text;            /* NULL if there is surely none; a stand-in if nothing is known */
    const struct origin *origin; /* NULL for one that a script wrote */
    bool is_known;               /* it surely exists, or surely does not */
};

/* Absolute, and without `.`, `..` or a slash too many. Every other function takes such a path. */
const char *files_path(struct reading *reading, const char *directory, const char *path);

/* Where a container starts. Valkey's images have /data. */
const char *files_start_directory(struct reading *reading, const struct container *container);

struct file files_read(struct reading *reading, const struct container *container, const char *path);
void files_write(struct reading *reading, const struct container *container, const char *path,
                 const char *text, bool appends);

/* The known files below a directory, at any depth and sorted. Returns their count. */
size_t files_below(struct reading *reading, const struct container *container, const char *directory,
                   const char ***paths);

/* The same for those that a pattern matches. */
size_t files_matching(struct reading *reading, const struct container *container, const char *pattern,
                      const char ***paths);

/* Whether a mount, or a known file, makes it a directory. */
bool files_is_directory(struct reading *reading, const struct container *container, const char *path);

/* Where a key of a volume's source shows under a mount; NULL if it does not. */
const char *files_path_of_key(struct reading *reading, const struct mount *mount, const struct volume *volume,
                              const char *key);

/* As fnmatch, within the budget. */
bool files_pattern_fits(struct reading *reading, const char *pattern, const char *text, int flags);
