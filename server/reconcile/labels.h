/* Brings the labels and annotations of pods in line with a plan, by an errand. */
#pragma once

#include "server/reconcile/cluster_worker.h"

bool labels_are_due(struct cluster_worker *worker, struct arena *arena, const struct plan *plan,
                    const struct record *next);

/* While earlier ones are on their way, it leaves these to the pass that their end starts. */
void labels_send(struct cluster_worker *worker, struct arena *arena, const struct plan *plan,
                 const struct record *next);
