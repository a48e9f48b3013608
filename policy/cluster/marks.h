/* The labels and annotations that the reconciler keeps true on a pod. */
#pragma once

#include "policy/cluster/plan.h"

/* What differs from the truth; a NULL value removes the key. */
struct marks {
    struct pairs labels, annotations;
};

/* `next` is the record that this pass has written. */
struct marks marks_plan(struct arena *arena, const struct plan *plan, const struct record *next,
                        const struct node *node);
