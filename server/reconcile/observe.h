/* Gathers a snapshot. It changes nothing. */
#pragma once

#include "server/reconcile/cluster_worker.h"

/* Clears `*complete` if a node or a volume is yet to be read. The snapshot is then good for a failover only.
 */
struct snapshot *cluster_observe(struct cluster_worker *worker, struct arena *arena,
                                 const struct cluster_objects *objects, bool *complete);

/* Asks Valkey alone. Returns a report for each pod. */
const struct report *cluster_probe(struct cluster_worker *worker, struct arena *arena,
                                   const struct cluster_objects *objects);
