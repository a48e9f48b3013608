/* Runs the checks on a workload or a pod. The webhook and `shardwarden check` both come here. */
#pragma once

#include "policy/admission/validate/checks.h"
#include "policy/admission/validate/traits.h"
#include "policy/model/position.h"

/* A workload that is being created, updated or scaled. */
struct proposal {
    const struct workload *workload, *old;    /* `old` is NULL on creation */
    const struct traits *traits, *old_traits; /* both NULL for a scale, which changes only the count */
    const struct cluster_objects *cluster;    /* as it is now, and possibly empty */
    const struct record *old_record;          /* of the cluster that `old` names, or NULL */
    const struct traits *scaled_traits; /* for a scale, those of the stored workload if they are known */
};

/* An update is refused only for a fault that it adds; one that was there before is a warning. */
void validate_workload(const struct proposal *proposal, struct findings *findings);

/* Whether the workload or its template has the `cluster` key, even with a bad value. */
bool validate_is_opted_in(const struct workload *workload);

/* For opted-in pods whose owner is of this other kind. */
void validate_foreign_owner(const char *api_version, const char *kind, const char *field,
                            struct findings *findings);

/* A pod that is about to be given `position`. */
void validate_new_pod(const struct pod *pod, struct position position, const struct scheduling *scheduling,
                      const struct record *record, struct findings *findings);

/* A new pod after every mutating webhook has had its turn. */
void validate_placed_pod(const struct pod *pod, const struct scheduling *scheduling,
                         const struct record *record, struct findings *findings);

/* An update by anyone but shardwarden. */
void validate_pod_edit(const struct pod *pod, const struct pod *old, const struct record *record,
                       struct findings *findings);
