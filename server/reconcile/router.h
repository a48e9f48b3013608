/* Keeps the two Services of a primary and its replicas, by an errand. */
#pragma once

#include "server/reconcile/cluster_worker.h"

/* Tells the snapshot what the last errand found. */
void router_fill(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot);

bool router_is_due(struct cluster_worker *worker, const struct plan *plan);

/* Only once the plan's record is written. */
void router_send(struct cluster_worker *worker, const struct plan *plan);

void router_end(struct cluster_worker *worker);
