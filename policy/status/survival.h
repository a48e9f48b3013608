/* What the loss of each node and zone would do. */
#pragma once

#include "policy/topology/topology.h"

/* Fills in the status's losses, and whether it survives any one node and any one zone. The loss is taken to
 * be the worst kind, a power cut, where there is no proof and only Valkey's own election helps. */
void survival_assess(struct arena *arena, const struct topology *topology, struct status *status);
