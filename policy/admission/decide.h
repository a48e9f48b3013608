/* The verdict on a review, from facts that the caller has gathered. Evictions and deletions are in hold.h. */
#pragma once

#include "policy/admission/review.h"
#include "policy/model/cluster_objects.h"
#include "policy/model/host.h"

struct installation {
    const char *controller_id;
    const char *namespace, *name; /* of its service account */
    const char *image;            /* its own, or NULL if it was not told */
};

/* Each is NULL if it is not known, or not needed. */
struct facts {
    const struct cluster_objects *cluster; /* of review_cluster, or of the scaled workload */
    const struct record *old_record;       /* of the cluster that a workload named before its update */
    const struct workload *workload;       /* a new pod's StatefulSet, or the scaled workload */
    const struct pod *pod;                 /* that is being bound */
    const struct host *host;               /* that it is being bound to */
    const struct traits *traits;           /* of the scaled workload */
};

/* False if the review itself shows that this installation has nothing to say. */
bool decide_is_concerned(const struct installation *installation, const struct review *review);

/* Whether a stored pod is this installation's to act on. */
bool decide_owns_pod(const struct installation *installation, const struct pod *pod);

struct verdict decide_review(struct arena *arena, const struct installation *installation,
                             const struct review *review, const struct facts *facts);
