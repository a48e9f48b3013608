/* `shardwarden wait-for-zone FILE`: the init container that the setting wait-for-zone adds. */
#pragma once

#include "server/cli/flags.h"

/* Returns the exit status once FILE, a pod's annotations from the downward API, has the zone. */
int wait_for_zone_run(const struct options *options);
