/* A pod, or a pod template, as plain structs. */
#pragma once

#include "policy/model/settings.h"

struct container_port {
    const char *name;
    int number;
};

struct env_var {
    const char *name, *value;
    const char *source_name, *key; /* from a secretKeyRef or a configMapKeyRef */
    bool from_secret;
    const char *field_path; /* from a fieldRef, or the resource of a resourceFieldRef */
};

struct env_source { /* of envFrom: a Secret or a ConfigMap */
    const char *name, *prefix;
    bool is_secret;
};

struct mount {
    const char *volume, *path, *sub_path;
};

struct container {
    const char *name, *image;
    const char **words; /* command, then args */
    size_t word_count, command_count;
    const char *working_dir;
    struct container_port *ports;
    size_t port_count;
    struct env_var *env;
    size_t env_count;
    struct env_source *env_sources;
    size_t env_source_count;
    struct mount *mounts;
    size_t mount_count;
    int64_t memory_limit; /* in bytes: its own, or else the pod's, or else 0 */

    /* From the pod's status. */
    const char *id; /* of the running or last container */
    bool running;
    bool ended; /* the kubelet says that container `id` is over: terminated, or waiting to restart */
    const char *ended_id; /* the latest container known to be over: `id`, or the one in lastState */
    const char *waiting_reason;
    int64_t started_ms;
    int restart_count;
    int exit_code;      /* of `ended_id` */
    bool out_of_memory; /* `ended_id` was killed at its memory limit */
};

struct volume { /* a projected volume gives one entry for each Secret and ConfigMap in it */
    const char *name;
    const char *source_name; /* of its Secret or ConfigMap */
    bool is_secret;
    struct pairs items; /* key to path; none means every key under its own name */
    const char *claim_name;
    bool outlives_pod;
};

struct pod_spec {
    const char *node_name;
    struct container *containers, *init_containers;
    size_t container_count, init_container_count;
    struct volume *volumes;
    size_t volume_count;
    bool host_network;
};

struct pod {
    struct meta meta;
    struct pod_spec spec;
    struct settings settings; /* from its own labels and annotations */
    const char *member;       /* a StatefulSet pod's name, or its Deployment's name */
    const char *workload;     /* the name of its StatefulSet or Deployment */
    int shard, node_index;    /* from its labels, or NO_INDEX */
    bool has_node_rule;       /* our node anti-affinity for the shard in its label, required or preferred */
    int rule_shard;           /* the shard that its rule names, or NO_INDEX */

    const char *phase, *ip;
    bool finished;             /* Succeeded or Failed */
    const char *unschedulable; /* the scheduler's message while it finds no node */
};

/* Job pods inherit a chart's pod annotations, but are never members. */
bool pod_is_of_job(const struct pod *pod);

/* Whether its owner is neither a Job, nor a StatefulSet or a Deployment of Kubernetes itself. Other API
 * groups have kinds of the same names. */
bool pod_has_foreign_owner(const struct pod *pod);

/* Its data may come back in another pod. */
bool pod_has_lasting_volume(const struct pod *pod);

/* A pod with all that follows from its metadata, and the rest empty. */
struct pod *pod_identify(struct arena *arena, const struct meta *meta);
struct pod *pod_decode_identity(struct arena *arena, json_object *object);

/* All that pod_decode reads of a stored pod. */
extern const struct json_shape pod_shape[];

/* Copies all that it keeps into the arena. */
struct pod *pod_decode(struct arena *arena, json_object *object);
