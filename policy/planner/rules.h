/* The rules, and what they are written with. rules.c has their order and their sentences. */
#pragma once

#include "policy/planner/guard.h"
#include "policy/planner/plan.h"
#include "policy/status/problem.h"

enum {
    FAILOVER_TIMEOUT_MS = 5500 /* Valkey gives up after 5 s */
};

void rule_fast_failover(struct plan *plan);
void rule_takeover(struct plan *plan);

void rule_stop_replica_migration(struct plan *plan);
void rule_set_zone(struct plan *plan);
void rule_set_primary_auth(struct plan *plan);

void rule_form(struct plan *plan);
void rule_revive_shard(struct plan *plan);
void rule_reclaim_slots(struct plan *plan);

void rule_meet(struct plan *plan);
void rule_refresh(struct plan *plan);
void rule_raise_epoch(struct plan *plan);
void rule_forget(struct plan *plan);

void rule_join(struct plan *plan);
void rule_rehome(struct plan *plan);

void rule_finish_slots(struct plan *plan);
void rule_move_slots(struct plan *plan);
void rule_retire(struct plan *plan);

void rule_hand_over(struct plan *plan);
void rule_spread(struct plan *plan);

void rule_release(struct plan *plan);

/* Adds the problems that no rule deals with, and decides whether the cluster is healthy. */
void diagnose(struct plan *plan);

/* Shows in the status that the current rule is at work on `detail`, and returns the whole message. */
const char *plan_announce(struct plan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));

void plan_add(struct plan *plan, struct action action, const char *message);

/* Adds the action, unless this rule gave that node one within `interval_ms`. Returns whether it did. */
bool plan_add_paced(struct plan *plan, struct action action, const char *message, int interval_ms);

/* Messages must not count seconds or keys: each change is a write to the record, and an Event. */
void plan_problem(struct plan *plan, enum problem_id problem, const struct node *about, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

void plan_look_again(struct plan *plan, int within_ms);

/* Whether a condition has held for `duration_ms`; if not, looks again when it would have. */
bool plan_has_lasted(struct plan *plan, const char *topic, const char *subject, int64_t duration_ms);

/* The name of the pod that has or had this id, or else the id. */
const char *plan_name_of(const struct plan *plan, const char *id);

/* The node has a leave request that is still to be acted on. */
bool plan_asks_to_leave(const struct plan *plan, const struct node *node);

/* When a failover, whoever began it, last made this process a primary, or replaced this id; or 0. The record
 * keeps both, since a drain often changes the reconciler too. */
int64_t election_last_won(const struct topology *topology, const struct node *node);
int64_t election_last_lost(const struct topology *topology, const struct record_identity *identity);

/* Before Valkey 9, voters ignore a second election against one primary for twice the node timeout. A
 * candidate stands only once in four times that timeout; sooner, it may even count its old votes, and win
 * with an epoch that the others reject. */
bool election_is_barred(const struct plan *plan, const struct node *replica);

/* Elections share one epoch counter, so two at once spoil each other. */
void election_begin(struct plan *plan, const struct node *candidate);
bool election_is_running(const struct plan *plan, int64_t for_at_most_ms);
bool election_may_be_won_by(const struct plan *plan, const struct node *replica);

/* The replica would claim exactly the slots that its primary owns. With a stale view it would take back slots
 * that have moved on, and their new owner would delete the keys; with a stale epoch, the old primary would
 * win them back. */
bool election_claim_is_current(const struct plan *plan, const struct node *replica);

/* The best head for each shard, by primaries_choose, indexed like the shards; NULL for one with no choice.
 * `options` says whether a member may be chosen. A shard's head, if it has one, is its incumbent. */
struct choice {
    struct node **heads;
    bool improves; /* fewer nodes, or else fewer zones, would hold a blocking share */
};

struct choice choice_make(struct plan *plan, bool (*is_option)(const struct node *node, const void *context),
                          const void *context);

/* Up, and not leaving, terminating or scaled away. An eligible one is not cordoned either. */
bool choice_is_staying(const struct plan *plan, const struct node *node);
bool choice_is_eligible(const struct plan *plan, const struct node *node);

/* Heads for the shards that have neither slots nor a head, among their empty primaries. */
struct node **choice_of_new_heads(struct plan *plan);
