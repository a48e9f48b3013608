/* `shardwarden serve`: starts every part, waits for a signal, and stops them in an order that drops nothing.
 */
#pragma once

#include "server/cli/flags.h"

/* Returns the exit status. */
int serve_run(const struct options *options);
