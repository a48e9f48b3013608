/* The state of the thread that keeps one cluster, and the steps of its pass: observe, plan, act. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "policy/planner/commands.h"
#include "policy/planner/plan.h"
#include "server/kube/record_store.h"
#include "server/valkey/pool.h"

/* A failure that the planner is told of until it expires. */
struct setback {
    struct error error;
    int64_t until_ms;
};

struct cluster_worker {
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

#define CLUSTER_DONE (-1)

/* pass.c: one pass. Returns how long to wait for the next, or CLUSTER_DONE if the cluster is not ours. */
int cluster_pass(struct cluster_worker *worker);

/* pass.c: whether we hold the Lease and own the cluster, right now. Ask before every action. */
bool cluster_may_act(struct cluster_worker *worker);

/* adopt.c: labels pods that passed no webhook, so that the watch sees them. False while some are yet to
 * arrive. */
bool cluster_adopt_pods(struct cluster_worker *worker, struct arena *arena,
                        const struct cluster_objects *objects);

/* adopt.c: takes those labels off again, from pods whose workload has opted out. False if it must be tried
 * again. */
bool cluster_disown_pods(struct cluster_worker *worker, struct arena *arena,
                         const struct cluster_objects *objects);

/* observe.c */
struct snapshot *cluster_observe(struct cluster_worker *worker, struct arena *arena,
                                 const struct cluster_objects *objects);

/* act.c: sends the plan's urgent actions, or all the others. */
void cluster_act(struct cluster_worker *worker, struct arena *arena, struct plan *plan, bool urgent);

enum sending {
    SENDING_DONE, /* the source has no key left in the slots */
    SENDING_UNFINISHED,
    SENDING_FAILED
};

/* move_keys.c: carries out COMMAND_SEND_KEYS for a short while. */
enum sending cluster_send_keys(struct cluster_worker *worker, const struct command *command,
                               struct error *error);

/* tell.c: log lines, Events and metrics, without repeats. `failure` is NULL if the action was accepted. */
void cluster_tell_action(struct cluster_worker *worker, const struct action *action, const char *failure);
void cluster_tell_status(struct cluster_worker *worker, const struct plan *plan, const struct record *next);
void cluster_tell_trouble(struct cluster_worker *worker, const char *message);
