/* What validation reads of a workload beyond struct workload. It is never cached. */
#pragma once

#include "policy/admission/validate/commands.h"
#include "policy/model/pod.h"
#include "policy/model/scheduling.h"

struct traits {
    const struct pod_spec *spec; /* with what traits_container_shape keeps of its containers */
    bool starts_in_order;        /* as a StatefulSet */
    bool surges;                 /* as a Deployment */
    const char *state_probe;     /* the field of a probe that reads the cluster's state, or NULL */
    bool state_probe_is_strict;  /* it cannot pass before the cluster is formed */
    const char *home_probe;      /* the field of a probe that needs the chart's own primary, or NULL */
    struct server_signs server;
    struct host_limit host_limit, zone_limit;
    struct scheduling scheduling;
};

/* Of a template's containers. */
extern const struct json_shape traits_container_shape[];

struct traits *traits_decode(struct arena *arena, json_object *workload);
