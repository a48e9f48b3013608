/* What we create for a cluster is owned by its workloads, and goes with them. */
#pragma once

#include "policy/model/cluster_objects.h"

/* The JSON array for metadata.ownerReferences. */
const char *owners_text(struct arena *arena, const struct cluster_objects *objects);
