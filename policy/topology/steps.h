/* The steps of topology_build, in their order. Each has a file of its own. */
#pragma once

#include "policy/topology/topology.h"

/* A stamp on a run that is on record, though a later one has answered: a failover does not wait for the
 * record. */
#define RESTARTED_SINCE "restarted since"

/* Sets `up` or `foreign` on every node that answered. */
void membership_decide(struct arena *arena, struct topology *topology, struct history *history);

/* Fills in the views, the missing nodes, the owners and `unowned`. */
void claims_resolve(struct arena *arena, struct topology *topology);

/* Decides what can be proved of each missing node, and what each replica's copy is worth. */
void evidence_weigh(struct topology *topology, struct history *history);

/* Builds the shards, and gives each node its position. */
void positions_assign(struct arena *arena, struct topology *topology);

/* Gives each shard its owner, its head and its operation. */
void shards_lead(struct arena *arena, struct topology *topology);

/* Finds the heads that have restarted without their keys. */
void restarts_weigh(struct topology *topology);

/* Finds the primaries that must be replaced, and the replicas that are shown to be current. */
void vacancies_find(struct topology *topology, struct history *history);
