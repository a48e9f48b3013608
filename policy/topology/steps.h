/* The steps of topology_build, in their order. Each has a file of its own. */
#pragma once

#include "policy/topology/topology.h"

/* A stamp on a run that is on record, though a later one has answered: a failover does not wait for the
 * record. */
#define RESTARTED_SINCE "restarted since"

/* Sets `up` or `foreign` on every node that answered. */
void membership_decide(struct arena *arena, struct topology *topology, struct history *history);

/* For a node that is not up: the id last seen in its pod, or else the one on its member's volume. */
void membership_guess_identity(const struct topology *topology, struct node *node);

/* Of a node that answered: it knows no other. */
bool files_is_alone(const struct node *node);

/* No record calls the cluster formed, and each node that is up so far is alone. */
bool files_are_all_alone(const struct topology *topology);

/* Sets `is_apart`, and finds the members whose files overlap. */
void files_weigh(struct topology *topology);

/* The entry for an id that no pod answers with, which is added if need be. */
struct missing_node *claims_note_missing(struct arena *arena, struct topology *topology, const char *id);

/* Fills in the views, the missing nodes, the owners and `unowned`. */
void claims_resolve(struct arena *arena, struct topology *topology);

/* Decides what can be proved of each missing node, and what each replica's copy is worth. */
void evidence_weigh(struct topology *topology, struct history *history);

/* A kubelet that has lost power leaves its last report standing, and the address in it is free. So what
 * answers there after a silence may be a neighbour. */
void evidence_note_silence(const struct node *node, struct history *history);
bool evidence_has_fallen_silent(const struct node *node, const struct history *history);
bool evidence_has_started_in_silence(const struct node *node, const struct history *history);

/* Builds the shards, and gives each node its position. */
void positions_assign(struct arena *arena, struct topology *topology);

/* The same where every node is in shard 0. */
void positions_assign_to_one_shard(struct arena *arena, struct topology *topology);

/* Gives each shard its owner, its head and its operation. */
void shards_lead(struct arena *arena, struct topology *topology);

/* After a lower replicas-per-shard: decides anew which shards stay, and finds the pods to restart. */
void shrinking_weigh(struct arena *arena, struct topology *topology);

/* Finds the heads that have restarted without their keys. */
void restarts_weigh(struct topology *topology);

/* Finds the primaries that must be replaced, and the replicas that are shown to be current. */
void vacancies_find(struct topology *topology, struct history *history);

/* Without cluster mode, in policy/topology/replication. The result reads as a cluster of one shard whose
 * primary has every slot and whose views all agree, so that whatever is the same in both modes need not ask
 * which it is. */

/* Sets `up` or `foreign`, finds whom each replica follows, and lists the missing nodes. */
void members_identify(struct arena *arena, struct topology *topology, struct history *history);

/* Fills in the streams, and what the keys of each member are worth, also of those that are away. */
void lineage_trace(struct arena *arena, struct topology *topology);
bool lineage_has_copied_unknown_stream(const struct topology *topology, const struct node *node);

/* While the primary is away: which copy is its own, which are current, and which are behind. */
void standing_weigh(struct topology *topology, struct history *history);

/* For those, of a member that has started from its disk. The first two are for any; the rest need a reign. */
bool disks_has_other_claims(const struct node *node, const struct record_identity *identity);
bool disks_was_synced_unseen(const struct node *node);
bool disks_awaits_claims(const struct topology *topology, const struct node *node);
bool disks_is_another(const struct topology *topology, const struct node *node);

/* A primary that is not the home restarts as the home's replica. The first is called in each pass, and the
 * second for the process that its member is back with. */
void disks_watch_primary(struct topology *topology, struct history *history);
bool disks_may_be_overwritten(const struct topology *topology, const struct node *node);

/* It has just as many keys as a home that had fallen behind. */
bool disks_mirrors_stale_home(const struct topology *topology, const struct node *node);

/* Gives the shard its owner, and its head or its vacancy. */
void reign_find(struct arena *arena, struct topology *topology, struct history *history);

/* The primary to start the first reign with, or NULL. Marks the nodes that are contested. */
struct node *adoption_find_primary(struct topology *topology);

/* Before the first reign: the stream of which a replica has more than the home that has just restarted; or
 * NULL. */
const char *adoption_disputed_stream(const struct topology *topology);

/* Whether there is no such primary because a replica has to become it. */
bool adoption_needs_election(const struct topology *topology);

/* The first primary has never had a key, and a member that is new to the record has brought some. */
bool late_files_void_reign(const struct topology *topology);

/* There is no reign, and a replica has keys that only a fence keeps from an empty primary. */
bool late_files_need_election(const struct topology *topology);

/* Whether the process of the reign, which does not answer as a primary, is to be taken for gone. */
struct vacancy silence_judge(struct topology *topology, struct missing_node *primary,
                             struct history *history);
