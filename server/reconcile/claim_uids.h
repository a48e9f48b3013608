/* Tells one volume from another, for the snapshot. A claim cannot be replaced while a pod on a node uses it,
 * so each pod's are read once. No pass waits for that. */
#pragma once

#include "server/reconcile/cluster_worker.h"

void claim_uids_fill(struct cluster_worker *worker, struct arena *arena, struct snapshot *snapshot);
void claim_uids_end(struct cluster_worker *worker);
