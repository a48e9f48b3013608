/* Which installation may act on a cluster. The record names one owner, and changes only by compare-and-swap.
 */
#pragma once

#include "policy/model/cluster_objects.h"

/* An owner acts only within OWNERSHIP_TRUST_MS of reading its name in the record, from the API server itself.
 * A successor seizes a record that was not released within OWNERSHIP_PATIENCE_MS, and then waits for
 * OWNERSHIP_FENCE_MS, by when a predecessor that still lives has noticed. */
enum {
    OWNERSHIP_TRUST_MS = 2000,
    OWNERSHIP_FENCE_MS = 4000,
    OWNERSHIP_PATIENCE_MS = 10000
};

enum ownership {
    OWNERSHIP_NONE,    /* another installation's, or nobody's */
    OWNERSHIP_KEEP,    /* ours; or free, and ours with the next write */
    OWNERSHIP_RELEASE, /* ours on record, but the workloads name another */
    OWNERSHIP_AWAIT,   /* the workloads name us, but another has yet to release it */
};

enum ownership ownership_decide(const struct cluster_objects *objects, const struct record_owner *self);

bool ownership_is_recorded(const struct record *record, const struct record_owner *self);
