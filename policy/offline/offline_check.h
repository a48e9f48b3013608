/* Judges manifests without a cluster: as the webhooks would if the objects were applied one after another. */
#pragma once

#include "policy/admission/validate/checks.h"
#include "policy/model/desired_members.h"
#include "policy/offline/access_check.h"
#include "policy/offline/given.h"

/* An object that opted in, or that has a finding. */
struct checked {
    const char *file, *kind, *namespace, *name;
    json_object *object; /* for the lines of its fields */
    bool opted_in;
    struct findings findings;
    const struct pod *pod;                /* of an accepted Pod, with the position that it would get */
    const struct access_summary *summary; /* NULL if it has no containers, or a later version is accepted */
    const char *cluster;                  /* that it names */
};

/* An object that names a cluster, but is of a kind that is not checked. */
struct skipped {
    const char *file, *api_version, *kind, *namespace, *name;
    int line;
};

/* A zeroed struct with `arena` and `namespace` set is ready for use. */
struct offline_check {
    struct arena *arena;
    const char *namespace; /* of objects that name none */
    size_t object_count;   /* of any kind */
    struct checked *objects;
    size_t checked_count;
    struct skipped *skipped;
    size_t skipped_count;
    struct cluster_objects *clusters; /* the accepted workloads, and any record among the input */
    size_t cluster_count;
    struct applied *applied; /* every workload, opted in or not */
    size_t applied_count;
    json_object *applied_indexes; /* from "kind/namespace/name" into `applied` */
    struct given given;
    json_object **previewed; /* arrays of documents */
    size_t previewed_count;
};

/* `documents` is an array from yaml_read. False, with the line, if one of them is not a Kubernetes object. */
bool offline_check_documents(struct offline_check *offline, const char *file, json_object *documents,
                             struct error *error);

/* Makes the ConfigMaps, Secrets and Jobs of a later file known to the workloads of an earlier one. */
bool offline_check_preview(struct offline_check *offline, json_object *documents, struct error *error);

/* A sentence on what a cluster still lacks once all of the input is applied, or "". */
const char *offline_check_shortfall(struct arena *arena, const struct desired_members *desired);
