#pragma once

#include "policy/topology/topology.h"

/* Lives in the arena, and points into the snapshot. */
struct topology *topology_build(struct arena *arena, const struct snapshot *snapshot,
                                struct history *history);
