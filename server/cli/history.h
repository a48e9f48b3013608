/* `shardwarden history [CLUSTER]`. */
#pragma once

#include "server/cli/flags.h"

/* Returns the exit status. */
int history_run(const struct options *options);
