/* `shardwarden status`. */
#pragma once

#include "server/cli/flags.h"

/* 0; 1 if the cluster does not exist or --wait ran out of time; 2 if the API cannot be read. */
int status_run(const struct options *options);
