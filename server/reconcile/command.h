/* Building Valkey commands, word by word, into a batch for pool_call. */
#pragma once

#include "policy/planner/commands.h"
#include "server/valkey/pool.h"

struct batch {
    struct arena *arena;
    struct pool_call *calls;
    size_t count;
    struct span *words; /* of the last call */
};

/* Starts a command to a node. The formatted text is split at spaces, so it must not quote outside text. */
void batch_command(struct batch *batch, const struct node *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds to the last command. */
void batch_word(struct batch *batch, struct span word);

/* Adds the calls that make up a command. One whose calls depend on replies has none. */
void batch_add(struct batch *batch, struct pool *pool, const struct command *command);

/* Why a call failed, naming its command but no argument, as one may be a password. NULL if it did not. */
const char *batch_failure(const struct batch *batch, size_t index);

/* It reads something from `other`, and gives that to `node`. */
bool command_is_copy(enum command_kind kind);

/* Carries such a command out. Returns NULL, or a failure and in `culprit` whose it is. */
const char *command_copy(struct pool *pool, struct arena *arena, const struct command *command,
                         int timeout_ms, const struct node **culprit);
