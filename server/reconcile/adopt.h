/* The watch sees only labelled pods. Those that passed no webhook, because they are older than the opt-in or
 * were admitted while it was down, and those that still carry an earlier name of the cluster, are found
 * through their workload's selector. */
#pragma once

#include "server/reconcile/cluster_worker.h"

/* Has such pods labelled, by an errand. False while some may be yet to arrive. */
bool cluster_adopt_pods(struct cluster_worker *worker, const struct cluster_objects *objects);

/* Takes those labels off again, from pods whose workload has opted out. It waits for the API server, as no
 * cluster is left to fail over. False if it must be tried again. */
bool cluster_disown_pods(struct cluster_worker *worker, struct arena *arena,
                         const struct cluster_objects *objects);
