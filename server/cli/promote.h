/* `shardwarden promote POD`: asks the reconciler for a handover to this pod, and follows it. */
#pragma once

#include "server/cli/flags.h"

/* Returns the exit status. */
int promote_run(const struct options *options);
