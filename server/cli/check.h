/* `shardwarden check`: the verdicts of admission on manifests, offline. */
#pragma once

#include "server/cli/flags.h"

/* Returns the exit status: 0 if all is accepted, 1 if anything is refused, 2 if an input is unreadable. */
int check_run(const struct options *options);
