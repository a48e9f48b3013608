/* Says what was lost whenever slots pass from one process to another without all their keys. */
#pragma once

#include "policy/planner/plan.h"

/* Takes up the losses on record that are still news. Comes first. */
void losses_recall(struct plan *plan);

/* `what` follows the time of day in a sentence. */
void losses_add(struct plan *plan, const char *what);

/* Without cluster mode, after the rules: what a new reign lacks, and the writes that other members took
 * meanwhile. */
void losses_find_in_replication(struct plan *plan);

/* Whether this member has such writes. It loses them once it follows. */
bool losses_has_own_writes(const struct plan *plan, const struct node *node);

/* The same of a process that may have ended, as long as nobody has been told. */
bool losses_had_own_writes(const struct plan *plan, const struct record_identity *identity);

/* Compares the record's holdings with who serves the slots now. Comes before the operations advance. */
void losses_find(struct plan *plan);

/* For a cluster whose members have all come back empty. */
void losses_report_everything(struct plan *plan);

/* For slots that are given an owner after a time without one. */
void losses_report_reclaimed(struct plan *plan, const struct node *heir, struct slots slots);

/* For a step whose target shard has come back empty before it had any slot. */
void losses_report_step(struct plan *plan, const struct shard *target);

/* Adds a note for each loss that is still news. */
void losses_tell(struct plan *plan);

/* An owner that is up, and is not about to be replaced for want of its keys. */
bool losses_is_keeper(const struct owner *owner);

/* A later process of the holder's id, other than `heir`, took writes and never became the holder. */
bool losses_has_served_again(const struct topology *topology, const struct record_holding *holding,
                             const struct node *heir);
