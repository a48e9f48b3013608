/* What the Kubernetes API holds of one cluster. */
#pragma once

#include "policy/model/record.h"
#include "policy/model/workload.h"

struct cluster_objects {
    const char *namespace, *name;
    const struct workload **workloads; /* sorted by name */
    size_t workload_count;
    const struct pod **pods; /* sorted by name; never a Job's */
    size_t pod_count;
    const struct record *record; /* or NULL */
};
