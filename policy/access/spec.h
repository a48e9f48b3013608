/* What a pod's spec shows of how a container starts: its flags, its environment and its Secret files. */
#pragma once

#include "policy/model/pod.h"

/* NULL if the container does not set it. */
const struct env_var *spec_env(const struct container *container, const char *name);

/* The plain value of VALKEY_<suffix> or REDIS_<suffix>, or "". */
const char *spec_server_env(const struct container *container, const char *suffix);

/* The word after `flag` in the command, the arguments, or a shell script among them, without its quotes.
 * "" if there is none. */
const char *spec_flag(struct arena *arena, const struct container *container, const char *flag);

/* NAME, if the word is $NAME, ${NAME} or $(NAME); otherwise NULL. */
const char *spec_variable(struct arena *arena, const char *word);

/* As spec_flag, with a variable replaced by its plain value. */
const char *spec_flag_value(struct arena *arena, const struct container *container, const char *flag);

/* Through a volume, a secretKeyRef or envFrom, in any of its containers. */
bool spec_refers_to_secret(const struct pod_spec *spec, const char *name);

/* Where key `key` of a Secret volume shows under a mount; NULL if it does not. */
const char *spec_file_path(struct arena *arena, const struct mount *mount, const struct volume *volume,
                           const char *key);
