/* One cluster's record as its owner sees it: its own last write counts at once, without waiting for the
 * watch. A store belongs to one thread. Records that it returns stay valid until record_store_tidy. */
#pragma once

#include "policy/model/cluster_objects.h"
#include "server/kube/client.h"

struct record_store;

/* Borrows the names. */
struct record_store *record_store_new(struct kube *kube, const char *namespace, const char *cluster);
void record_store_free(struct record_store *store);

/* Frees the records that newer ones have replaced. */
void record_store_tidy(struct record_store *store);

/* The latest record that it knows, or NULL if there is none. */
const struct record *record_store_get(const struct record_store *store);

/* The steady-clock time just before the API server last showed that record to be current. */
int64_t record_store_confirmed_ms(const struct record_store *store);

/* Asks the API server, if `cached` (which may be NULL) shows a change that is not our own. */
bool record_store_follow(struct record_store *store, const struct record *cached, struct error *error);

/* Asks the API server. */
bool record_store_refresh(struct record_store *store, struct error *error);

/* Writes by compare-and-swap, unless nothing has changed. The ConfigMap is owned by the live workloads. */
bool record_store_save(struct record_store *store, const struct record *next,
                       const struct cluster_objects *objects, struct error *error);
