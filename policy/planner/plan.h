/* The planner: a pure function from a snapshot to what should be done now. An OK from Valkey is not
 * completion; the next pass looks again, so a crash after any step is safe. */
#pragma once

#include "policy/topology/topology.h"

enum action_kind {
    ACTION_MEET,      /* `other` */
    ACTION_FORGET,    /* `id` */
    ACTION_REPLICATE, /* `other` */
    ACTION_FAILOVER,
    ACTION_FAILOVER_FORCE,
    ACTION_FAILOVER_TAKEOVER,
    ACTION_RESET,
    ACTION_RAISE_EPOCH,
    ACTION_ADD_SLOTS,     /* `slots`, while forming; with config epoch `epoch` unless that is 0 */
    ACTION_SEIZE_SLOTS,   /* `slots`, with a new epoch, after dropping `stale_slots` from its own view */
    ACTION_MIGRATE_SLOTS, /* `slots` to `other`, atomically */
    ACTION_MOVE_KEYS,   /* `slots` to `other`, by SETSLOT and MIGRATE; `other` has lost track of `stale_slots`
                         */
    ACTION_CLOSE_SLOTS, /* `slots` */
    ACTION_STOP_REPLICA_MIGRATION,
    ACTION_SET_ZONE,
    ACTION_SET_PRIMARY_AUTH, /* to the password that `other` takes from us */
};

struct action {
    enum action_kind kind;
    const struct node *node; /* that gets the command */
    const struct node *other;
    const char *id;
    struct slots slots, stale_slots;
    int epoch;

    const struct rule *rule;
    const char *message; /* the rule's sentence, and who it is about; NULL if it is no news */
};

struct note {
    struct status_note shown;
    const struct node *about; /* or NULL for the cluster */
};

struct plan {
    struct topology *topology;
    struct action *actions;
    size_t action_count;
    struct note *notes;
    size_t note_count;
    int again_ms; /* when to look again, unless something wakes us */

    /* For the next record. */
    struct record_leaving *leaving;
    size_t leaving_count;
    const struct record_move *moves;
    size_t move_count;
    bool unformed; /* all data is gone, so forming starts over */
    bool healthy;

    /* For the rules. */
    struct arena *arena;
    struct history *history;
    const struct rule *rule;
};

struct rule {
    const char *id;    /* the reason of its Event */
    enum manage needs; /* MANAGE_HEAL, or MANAGE_FULL for a rule that `heal` leaves to the chart */
    unsigned flags;
    void (*apply)(struct plan *plan);
    const char *sentence; /* its log line and its Event */
};

enum {
    RULE_URGENT = 1 << 0,   /* acts before the record is written; all others only after */
    RULE_WARNING = 1 << 1,  /* its Event is a Warning */
    RULE_ANY_TIME = 1 << 2, /* also applies while a chart forms its own cluster */
};

/* In order of precedence. */
extern const struct rule rules[];
extern const size_t rule_count;

/* Lives in the arena, and points into the snapshot. */
struct plan *plan_make(struct arena *arena, const struct snapshot *snapshot, struct history *history);
