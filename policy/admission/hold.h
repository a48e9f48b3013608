/* Holds: an eviction, or a delete by a pod's controller, is refused until the pod can go.
 * The webhook decides only what needs no live state. Otherwise it writes a wish on the pod, and the
 * reconciler, which alone sees the cluster, hands over and lets one pod of a shard go at a time, by a grant
 * in the record. */
#pragma once

#include "policy/admission/verdict.h"
#include "policy/objects/cluster_objects.h"

enum {
    WISH_REFRESH_MS = 15000, /* the webhook writes a wish again once it is this old */
    WISH_LIFETIME_MS = 60000,
    GRANT_LIFETIME_MS = 25000,
    GRANT_MARGIN_MS =
        10000, /* a grant is not honoured in its last seconds: clocks differ, and deletes take time */
};

struct leave_wish {
    enum leave_kind kind; /* LEAVE_NONE if there is none */
    int64_t made_ms;
};

struct leave_wish hold_read_wish(const struct pod *pod);
const char *hold_write_wish(struct arena *arena, struct leave_wish wish);

struct hold_case {
    const struct pod *pod;
    const struct workload *workload; /* fresh from the API; NULL if it is gone */
    const struct cluster_objects *objects;
    const char *controller_id;
    bool eviction, dry_run;
    int64_t wall_ms;
};

/* False if the pod is none of this installation's to hold, whatever its state. */
bool hold_applies(const struct hold_case *request);

/* A denial means that the pod is held, and that a wish of kind `*kind` should stand on it. */
struct verdict hold_decide(struct arena *arena, const struct hold_case *request, enum leave_kind *kind);
