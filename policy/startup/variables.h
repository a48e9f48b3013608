/* A container's environment and command line, as the kubelet makes them. A source is read only when one of
 * its variables is asked for. */
#pragma once

#include "policy/startup/reading.h"

/* From `env`, or else the last `envFrom` that has it. NULL if it is not set. */
const char *variables_get(struct reading *reading, const struct container *container, const char *name);

/* For a name that the pod may not use at all. NULL also if only an `envFrom` that is not given could have it.
 */
const char *variables_get_if_shown(struct reading *reading, const struct container *container,
                                   const char *name);

/* VALKEY_<suffix>, or else REDIS_<suffix>, or else "". Each only if it is shown. */
const char *variables_of_server(struct reading *reading, const struct container *container,
                                const char *suffix);

/* The names in `env`, and then those of each `envFrom` that can be read. Returns their count. */
size_t variables_list(struct reading *reading, const struct container *container, const char ***names);

/* A word of the command or the arguments, with each $(NAME) replaced. */
const char *variables_expand(struct reading *reading, const struct container *container, const char *word);
