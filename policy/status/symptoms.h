/* The steps of diagnose.c. Each adds the problems of one kind, with their cure. */
#pragma once

#include "policy/planner/plan.h"

/* Why a member is not up, if it crashes again and again or is busy. Returns whether it said
 * so. To be called for every member in every pass, as it also keeps count. */
bool symptoms_of_process(struct plan *plan, const struct node *node);

/* Members that cannot save, take no more clients, or need more replicas to take writes. */
void symptoms_of_writes(struct plan *plan);

/* Replicas that do not get in sync. */
void symptoms_of_replication(struct plan *plan);

/* Members that started with keys in the same slots. */
void symptoms_of_overlaps(struct plan *plan);

/* Members that have started from a file which a sync overwrites. */
void symptoms_of_discarded_files(struct plan *plan);

/* Processes elsewhere that have the ids of members. */
void symptoms_of_copies(struct plan *plan);

/* Members that have been introduced, and cannot reach each other. */
void symptoms_of_bus(struct plan *plan);

/* Members that lack ACL users which others have. */
void symptoms_of_users(struct plan *plan);

/* Shards whose replicas all have cluster-replica-no-failover set. */
void symptoms_of_disabled_failover(struct plan *plan);

/* Without cluster mode: why there is no primary where no rule says, and Services that cannot be kept. */
void symptoms_of_reign(struct plan *plan);

/* What the rules would say, were they not off under `observe`. */
void symptoms_under_observe(struct plan *plan);

/* For the failover rule, before it says what a shard without a primary waits for. True if no election will
 * come, for a cause that another note names. */
bool symptoms_explain_vacancy(struct plan *plan, const struct shard *shard);
