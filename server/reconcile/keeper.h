/* The state of the thread that keeps one cluster, and the steps of its pass: observe, plan, act. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "policy/cluster/plan.h"
#include "server/kube/record_store.h"
#include "server/valkey/pool.h"

/* A failure that the planner is told of until it expires. */
struct setback {
    struct error error;
    int64_t until_ms;
};

struct keeper {
    const struct services *services;
    const char *namespace, *cluster;
    const char *subject; /* of its log lines */
    const atomic_bool *stopping;
    struct record_owner self;

    struct pool *pool;
    struct record_store *store;
    struct history planner_history;
    struct history history; /* of the steps around the planner */
    struct setback move_failure, denial;
    int64_t fenced_until_ms; /* after seizing the record from another installation */
    bool was_healthy;
};

#define KEEPER_DONE (-1)

/* pass.c: one pass. Returns how long to wait for the next, or KEEPER_DONE if the cluster is not ours. */
int keeper_pass(struct keeper *keeper);

/* pass.c: whether we hold the Lease and own the cluster, right now. Ask before every action. */
bool keeper_may_act(struct keeper *keeper);

/* adopt.c: labels pods that passed no webhook, so that the watch sees them. False while some are yet to
 * arrive. */
bool keeper_adopt_pods(struct keeper *keeper, struct arena *arena, const struct cluster_objects *objects);

/* adopt.c: takes those labels off again, from pods whose workload has opted out. False if it must be tried
 * again. */
bool keeper_disown_pods(struct keeper *keeper, struct arena *arena, const struct cluster_objects *objects);

/* observe.c */
struct snapshot *keeper_observe(struct keeper *keeper, struct arena *arena,
                                const struct cluster_objects *objects);

/* act.c: sends the plan's urgent actions, or all the others. */
void keeper_act(struct keeper *keeper, struct arena *arena, const struct plan *plan, bool urgent);

/* move_keys.c: carries out ACTION_MOVE_KEYS for a short while; the next pass resumes it. */
bool keeper_move_keys(struct keeper *keeper, const struct action *action, struct error *error);

/* tell.c: log lines, Events and metrics, without repeats. `failure` is NULL if the action was accepted. */
void keeper_tell_action(struct keeper *keeper, const struct action *action, const char *failure);
void keeper_tell_status(struct keeper *keeper, const struct plan *plan, const struct record *next);
void keeper_tell_trouble(struct keeper *keeper, const char *message);
