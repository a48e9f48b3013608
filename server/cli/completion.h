/* Shell completion. Each shell's script only passes the line to the program, which answers from its tables.
 */
#pragma once

#include "server/cli/flags.h"

/* The first argument of such a call. */
#define COMPLETION_REQUEST "__complete"

/* Completes the last of `words`, which follow the program's name. The answer is as kubectl expects it of a
 * plugin: a line for each candidate, with any description after a tab, and then ":0" if the shell should
 * offer files, or else ":4". After --flag= the candidates are bare values. */
void completion_answer(struct buf *out, char *const *words, size_t count);

/* `shardwarden completion SHELL` */
int completion_run(const struct options *options);
