/* One pass over one cluster: observe, plan, fail over, write the record, act, label. */
#pragma once

#include "server/reconcile/cluster_worker.h"

#define CLUSTER_DONE (-1)

/* Returns how long to wait for the next, or CLUSTER_DONE if the cluster is not ours. */
int cluster_pass(struct cluster_worker *worker);

/* After the last pass: ends the errands, and frees all that passes have left in the worker. */
void cluster_end_passes(struct cluster_worker *worker);
