/* The state of the thread that keeps one cluster, and what the steps of its pass share.
 * That thread calls no API and sends no MIGRATE, so that it is always free to fail over. Errands do. */
#pragma once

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
    struct worker *thread;
    _Atomic uint64_t *pulse; /* counts up while the thread is not stuck */
    struct record_owner self;

    struct pool *pool;
    struct record_store *store;
    struct history planner_history;
    struct history history; /* of the steps around the planner */
    struct setback move_failure, big_key, job_refusal, eviction_failure, denial;
    bool big_key_lacks_room;
    char pause_run_id[41]; /* see struct pause_receipt */
    bool is_paused;
    int64_t fenced_until_ms; /* after seizing the record from another installation */
    bool was_healthy;
    int64_t measured_ms; /* when its gauges were last set */

    struct errand nodes, volumes, adoption, labels, eviction;
    struct surveyor *surveyor;         /* NULL while no survey is wanted */
    struct router *router;             /* NULL until a plan wants Services */
    struct claim_reader *claim_reader; /* NULL in cluster mode */
    struct key_mover *mover;
    int64_t patient_until_ms;
    struct pass *unfinished; /* it waits for the record or for keys; until then, passes only fail over */
    int64_t record_failing_ms, record_retry_ms; /* since when, or 0; and no read before this */
};

/* Whether we hold the Lease, right now. Safe from any thread. */
bool cluster_is_led(const struct cluster_worker *worker);

/* Until when the last read or write of the record shows that the cluster is ours. */
int64_t cluster_owned_until_ms(const struct cluster_worker *worker);

/* Whether we hold the Lease and own the cluster, right now. Ask before every action. */
bool cluster_may_act(const struct cluster_worker *worker);

/* The same for a failover, which takes the word of the record that it was planned on. */
bool cluster_may_fail_over(const struct cluster_worker *worker, const struct record *record);

/* Allows cluster_await one short wait, for all errands from now on together. */
void cluster_renew_patience(struct cluster_worker *worker);

/* Gives a running errand what is left of that wait, or none once a connection to Valkey has broken. False if
 * it has not ended by then. */
bool cluster_await(struct cluster_worker *worker, struct errand *errand);

/* The same, and an errand that takes longer starts a pass when it ends. */
void cluster_await_or_return(struct cluster_worker *worker, struct errand *errand);

/* For an errand that calls the API, first of all: cancelling it ends its calls. */
void cluster_begin_errand(struct errand *errand, enum kube_lane lane);

/* A copy of as much of a pod's metadata as names it. */
struct meta cluster_copy_name(struct arena *arena, const struct meta *pod);

/* tell.c: log lines, Events and metrics, without repeats. `failure` is NULL if the action was accepted. */
void cluster_tell_action(struct cluster_worker *worker, const struct action *action, const char *failure);
void cluster_tell_status(struct cluster_worker *worker, const struct plan *plan, const struct record *next);
void cluster_tell_gauges(struct cluster_worker *worker, const struct plan *plan, const struct status *status);
void cluster_tell_trouble(struct cluster_worker *worker, const char *message);
