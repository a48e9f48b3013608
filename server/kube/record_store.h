/* One cluster's record as its owner sees it: its own last write counts at once, without waiting for the
 * watch. A store belongs to one thread, and never makes it wait: each read or write is an errand, one at a
 * time. Records that it returns stay valid until record_store_tidy. */
#pragma once

#include "policy/model/cluster_objects.h"
#include "server/kube/client.h"
#include "server/runtime/errand.h"

struct record_store;

/* Borrows the names. Without `beats` it removes a heartbeat, which would be left to age. */
struct record_store *record_store_new(struct kube *kube, const char *namespace, const char *cluster,
                                      bool beats);
void record_store_free(struct record_store *store);

/* Frees the records that newer ones have replaced. */
void record_store_tidy(struct record_store *store);

/* The last record that it read or wrote, or NULL if there is none. */
const struct record *record_store_get(const struct record_store *store);

/* The same, unless `cached` (which may be NULL) shows a change that it has yet to read: then that. */
const struct record *record_store_latest(const struct record_store *store, const struct record *cached);

/* The steady-clock time just before the API server last showed its record to be current. */
int64_t record_store_confirmed_ms(const struct record_store *store);

/* These three start the errand, which must be idle. */

/* Reads, if the last call failed or `cached` shows a change that is not our own. */
void record_store_follow(struct record_store *store, const struct record *cached);

void record_store_refresh(struct record_store *store);

/* Writes by compare-and-swap, unless nothing has changed and no heartbeat is due. The ConfigMap is owned by
 * the live workloads. False if `next` cannot be written at all. */
bool record_store_save(struct record_store *store, const struct record *next,
                       const struct cluster_objects *objects, struct error *error);

struct errand *record_store_errand(struct record_store *store);

enum record_outcome {
    RECORD_BUSY,
    RECORD_SETTLED, /* it succeeded, or no errand was running */
    RECORD_FAILED,
    RECORD_CHANGED /* a read found another record than the last one */
};

/* Takes in the errand's result, if it has ended. */
enum record_outcome record_store_collect(struct record_store *store, struct error *error);
