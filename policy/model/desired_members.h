/* The members that a cluster's workloads ask for, and the position of each. */
#pragma once

#include "policy/model/cluster_objects.h"

struct desired_member {
    const char *member;
    int shard, node_index; /* from the record, a pin or the layout; NO_INDEX if none applies */
    const struct workload *workload;
};

struct desired_members {
    struct settings settings; /* the first workload's, with the most cautious `manage` of them all */
    const char *disagreement; /* a sentence on a setting that the workloads disagree on, or "" */
    int shard_count;          /* `shards`, or else the number of shards that have a member */
    struct desired_member
        *members; /* for every pod that spec.replicas asks for; none for a workload being deleted */
    size_t count;
    int to_move; /* how many of them are yet to change shards; see regrouping.h */
};

/* `objects` has at least one workload. */
struct desired_members *desired_members_build(struct arena *arena, const struct cluster_objects *objects);

/* A sentence on the first setting that two workloads of a cluster disagree on, or "". `key` may be NULL. */
const char *workloads_disagreement(struct arena *arena, const struct workload *a, const struct workload *b,
                                   const char **key);
