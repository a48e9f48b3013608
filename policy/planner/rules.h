/* The rules say what we want, and the gate what is allowed. rules.c has their order and their sentences. */
#pragma once

#include "policy/planner/gate.h"

/* In order of precedence. */
extern const struct rule rules[];
extern const size_t rule_count;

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
void rule_regroup(struct plan *plan);

void rule_finish_slots(struct plan *plan);
void rule_reunite(struct plan *plan);
void rule_move_slots(struct plan *plan);
void rule_retire(struct plan *plan);

void rule_hand_over_on_request(struct plan *plan);
void rule_hand_over(struct plan *plan);
void rule_spread(struct plan *plan);

void rule_release(struct plan *plan);
void rule_repair(struct plan *plan);
void rule_restart(struct plan *plan);

/* Without cluster mode, in rules/replication. */
void rule_promote(struct plan *plan);
void rule_fence(struct plan *plan);

void rule_set_ping_period(struct plan *plan);
void rule_set_tls_replication(struct plan *plan);
void rule_copy_login(struct plan *plan);

void rule_switch_on_request(struct plan *plan);
void rule_switch_over(struct plan *plan);
void rule_fail_back(struct plan *plan);
void rule_resume(struct plan *plan);

void rule_step_down(struct plan *plan);
void rule_follow(struct plan *plan);
void rule_disconnect(struct plan *plan);
