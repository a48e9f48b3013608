/* What a snapshot says of nodes and volumes. Errands read them, and a pass takes what has come. */
#pragma once

#include "server/reconcile/cluster_worker.h"

/* Each returns false while something has never been read. */
bool lookups_fill_hosts(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot);
bool lookups_fill_volumes(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot);
