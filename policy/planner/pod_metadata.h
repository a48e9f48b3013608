/* The labels and annotations that the reconciler keeps true on a pod. */
#pragma once

#include "policy/planner/plan.h"

/* What differs from the truth; a NULL value removes the key. */
struct pod_metadata {
    struct pairs labels, annotations;
};

/* `next` is the record that this pass has written. */
struct pod_metadata pod_metadata_changes(struct arena *arena, const struct plan *plan,
                                         const struct record *next, const struct node *node);
