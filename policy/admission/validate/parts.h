/* The groups of checks behind validate.h. */
#pragma once

#include "policy/admission/validate/validate.h"
#include "policy/model/keys.h"

#define POD_SPEC "spec.template.spec."
#define FIELD_REPLICAS "spec.replicas"
#define KEY_REPLICAS_PER_SHARD KEY_PREFIX "replicas-per-shard"
#define KEY_SHARDS KEY_PREFIX "shards"
#define KEY_LAYOUT KEY_PREFIX "layout"
#define KEY_MANAGE KEY_PREFIX "manage"
#define KEY_MODE KEY_PREFIX "mode"

enum {
    FEWEST_SAFE_SHARDS = 3 /* that keep a majority when one is lost */
};

#define AS_REPLICATION "for one primary with replicas set " KEY_MODE ": replication"
#define KEEP_RUNNING "without volumes what only they hold is lost, so to keep it leave them running"

/* For a fix in a field that an update cannot change. */
#define RECREATE "delete it with --cascade=orphan and create it again"

/* Where a workload sets a setting, or else where it would. */
const char *setting_field(struct arena *arena, const struct workload *workload, const char *key);

/* What decides the shard of a workload's members. */
const char *position_field(struct arena *arena, const struct workload *workload);

void validate_workload_settings(const struct workload *workload, struct findings *findings);
void validate_pod_settings(const struct pod *pod, struct findings *findings);

/* A workload among the other workloads of its cluster. */
struct standing {
    const struct workload *workload;
    struct lineup lineup;
    struct position *positions; /* of its members */
    int count;
    struct standing *others;
    size_t other_count;
    const struct record *record;
    bool is_stored; /* so most of its spec can no longer change */
};

/* What a template shows of its server. The strings are "" where it does not. */
struct server {
    const char *container, *image;
    const char *dir;   /* of its data */
    bool dir_may_vary; /* from pod to pod, as it has a variable whose value the template does not show */
    size_t index;      /* of the container */
};

struct server validate_find_server(struct arena *arena, const struct workload *workload,
                                   const struct traits *traits);

/* Faults that show in one state. */
void validate_template(const struct standing *standing, const struct traits *traits,
                       struct findings *findings);
void validate_placement(const struct standing *standing, const struct traits *traits,
                        struct findings *findings);
void validate_own_spread(const struct settings *settings, const struct scheduling *scheduling,
                         const char *spec, struct findings *findings);
void validate_version(const struct server *server, struct findings *findings);
void validate_storage(const struct standing *standing, const struct server *server,
                      struct findings *findings);
void validate_among_others(const struct standing *standing, struct findings *findings);
void validate_mode(const struct workload *workload, const struct traits *traits, struct findings *findings);

/* Faults of a change. `before` is NULL if the workload was not in this cluster. */
void validate_counts(const struct standing *after, const struct standing *before, bool live,
                     struct findings *findings);

/* In its place under mode replication, where any count from two will do. */
void validate_pod_count(const struct standing *after, const struct standing *before,
                        struct findings *findings);

/* False if the proposal would change the mode of a live cluster. `old` is NULL if it was not in that one. */
bool validate_mode_stays(const struct proposal *proposal, const struct workload *old,
                         struct findings *findings);

/* Of members against `shards`. False if they are in the wrong shards, so that counting them tells nothing.
 * `regrouped` is the number of shards that they will be moved to fill, or 0. */
bool validate_shards(const struct standing *after, const struct standing *before, int regrouped,
                     struct findings *findings);

/* Whether the workload's first `count` members, which are in `with_members` shards, are as many as `shards`
 * asks.
 */
bool validate_count_fits(const struct standing *standing, int count, int with_members);

/* How many of its pods the workload should have in each shard, or 0 if it is in only one. */
int validate_pods_in_each(const struct standing *standing);

/* Says why a lineup's member has no position. `standing` is NULL for a pod. */
void validate_explain_no_position(const struct lineup *lineup, const struct standing *standing,
                                  struct findings *findings);
