/* The shards that a replica count stands for, where the ordinals no longer tell.
 *
 * A StatefulSet removes its highest ordinals. With a lower replicas-per-shard those can be whole shards that
 * are meant to stay, so members with lower ordinals take their places. A shard's ordinals are no longer
 * adjacent after that, so each later scale-in may have to move members too. */
#pragma once

#include "policy/model/cluster_objects.h"

struct shard_headcount {
    int index;
    int staying; /* its members that the replica count includes */
    bool has_slots;
    bool is_kept; /* the result */
};

/* Whether replicas-per-shard is, or ever was, lowered while the cluster had data. */
bool regrouping_finds_lowering(const struct cluster_objects *objects);

/* And one StatefulSet has all the shards. */
bool regrouping_applies(const struct cluster_objects *objects);

/* Whether the pod is from a template with a higher replicas-per-shard than its workload has now. */
bool regrouping_has_outdated(const struct pod *pod, const struct workload *workload);

/* Marks the shards that `count` pods are to fill. False if they make no whole shards, or more than there are.
 * `shards` are by rising index. No move of a member into a kept shard changes the choice. */
bool regrouping_choose(const struct settings *settings, int count, struct shard_headcount *shards,
                       size_t shard_count);
