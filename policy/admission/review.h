/* AdmissionReview v1: reads a request into a struct, and writes the answer. */
#pragma once

#include "base/buf.h"
#include "policy/admission/mutate/original.h"
#include "policy/admission/validate/traits.h"
#include "policy/admission/verdict.h"
#include "policy/model/workload.h"

enum review_kind {
    REVIEW_OTHER, /* none of our business */
    REVIEW_NEW_POD,
    REVIEW_BINDING,
    REVIEW_PLACED_POD, /* a new pod, after mutation */
    REVIEW_POD_EDIT,
    REVIEW_WORKLOAD,
    REVIEW_SCALE,
    REVIEW_EVICTION,
    REVIEW_POD_DELETE,
};

struct review {
    enum review_kind kind;
    const char *uid, *namespace, *name, *user;
    bool dry_run;
    struct original original; /* of a new pod or a Binding */

    /* Of pods; only their identity is decoded. `pod` is NULL for a DELETE. */
    const struct pod *pod, *old_pod;
    struct scheduling scheduling;

    /* Of workloads. */
    enum workload_kind workload_kind;
    const struct workload *workload, *old_workload;
    const struct traits *traits, *old_traits;

    /* Of a Binding or a Scale, which stand for the pod or the workload. */
    const char *subject_uid, *subject_version;
    const char *node;
    int replicas, old_replicas;
};

/* All that validation reads of an object, and so of a workload and its traits. */
extern const struct json_shape review_validated_shape[];

/* `mutating` tells which of the two routes it came by. False if the body is not a review. */
bool review_parse(struct arena *arena, struct span body, bool mutating, struct review *review,
                  struct error *error);

/* A constant, for metrics. */
const char *review_kind_name(enum review_kind kind);

/* The cluster that the reviewed object names, or "". */
const char *review_cluster(const struct review *review);

void review_answer(struct buf *out, const struct review *review, const struct verdict *verdict);
