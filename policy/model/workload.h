/* A StatefulSet or a Deployment. */
#pragma once

#include "policy/model/pod.h"
#include "policy/model/selector.h"
#include "policy/model/storage.h"

enum workload_kind {
    WORKLOAD_STATEFULSET,
    WORKLOAD_DEPLOYMENT
};

struct workload {
    enum workload_kind kind;
    struct meta meta;
    struct settings settings; /* the template's, under the workload's own live keys */
    bool template_opted_in;   /* false while only the workload is annotated: its pods pass no webhook */
    bool stand_in;            /* it is gone, and this is what the record has of it; see orphans.h */
    struct meta template_meta;
    int replicas, first_ordinal;
    const char *selector;     /* as the labelSelector parameter of a list, not yet URL-encoded */
    bool has_claims;          /* volumeClaimTemplates, or a claim in the template */
    bool rolling;             /* by its status, some pod is still to be replaced by the current template */
    bool rolls_by_itself;     /* a StatefulSet that gives every pod a new template without being asked */
    bool rolls_only_in_order; /* so does this, but a deleted pod keeps the old one until its turn has come */
    int status_replicas;
    struct selector pod_selector; /* `selector`, to match with */
    const char *sole_host;        /* the one node that its template allows, or "" */
    struct folders folders;
};

const char *workload_kind_name(enum workload_kind kind); /* "StatefulSet" or "Deployment" */

const char *workload_kind_resource(enum workload_kind kind); /* as in an API path */
enum workload_kind workload_kind_of(const struct pod *pod);

/* Whether a pod of this name could be one of the workload's. */
bool workload_names_pod(const struct workload *workload, const char *pod_name);

/* Whether a pod of this name is among those that a StatefulSet asks for now. */
bool workload_counts_pod(const struct workload *workload, const char *pod_name);

/* All that workload_decode reads. */
extern const struct json_shape workload_shape[];

/* Copies all that it keeps into the arena. */
struct workload *workload_decode(struct arena *arena, enum workload_kind kind, json_object *object);
