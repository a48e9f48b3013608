/* A member's position, as a pure function of its workload's name, its settings and the record. Recording one
 * position changes no other, so admissions that run side by side agree. */
#pragma once

#include "policy/model/cluster_objects.h"

struct position {
    int shard, node_index; /* both NO_INDEX if nothing gives the member a position */
};

/* The pods of one workload. */
struct lineup {
    const char *name;
    bool ordered; /* its members are <name>-<ordinal>; otherwise <name> is its only member */
    int first_ordinal;
    const struct settings *settings;
};

struct lineup lineup_of_workload(const struct workload *workload);

/* Whether the layout puts all shards in this one StatefulSet. */
bool lineup_is_whole_cluster(const struct lineup *lineup);

/* Whether these are the followers of layout leader-follower. */
bool lineup_is_followers(const struct lineup *lineup);

/* How many members it has at this replica count. */
int lineup_size(const struct lineup *lineup, int replicas);

/* The name of the member at `index`, which counts from the first ordinal. */
const char *lineup_member(struct arena *arena, const struct lineup *lineup, int index);

/* The positions of the first `count` members, at most MAX_MEMBERS. `record` may be NULL. */
struct position *position_lineup(struct arena *arena, const struct lineup *lineup,
                                 const struct record *record, int count);

/* The lineup that a pod belongs to. `first_ordinal` is spec.ordinals.start of its StatefulSet. */
struct lineup lineup_of_pod(struct arena *arena, const struct pod *pod, int first_ordinal);

struct position position_of_pod(struct arena *arena, const struct pod *pod, int first_ordinal,
                                const struct record *record);

/* The record's entry for a member, unless the record no longer binds a member with these settings. */
const struct record_member *position_recorded(const struct record *record, const struct settings *settings,
                                              const char *member);

/* Whether there may be data in the cluster's shards. `record` may be NULL. */
bool position_is_settled(const struct record *record);

/* Whether the pod's rule by node is to be required, and not merely preferred. */
bool position_needs_required_rule(const struct record *record, const struct pod *pod);
