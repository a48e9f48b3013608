/* What the planner can ask for, and the rules that ask. */
#pragma once

#include "policy/topology/topology.h"

enum action_kind {
    ACTION_MEET,      /* `other` */
    ACTION_FORGET,    /* `id` */
    ACTION_REPLICATE, /* `other` */
    ACTION_FAILOVER,
    ACTION_FAILOVER_FORCE,
    ACTION_FAILOVER_TAKEOVER, /* also of `slots`, which its primary owned without its knowing */
    ACTION_RESET,
    ACTION_RAISE_EPOCH,
    ACTION_ADD_SLOTS,     /* `slots`, while forming; with config epoch `epoch` unless that is 0 */
    ACTION_SEIZE_SLOTS,   /* `slots`, with a new epoch */
    ACTION_MIGRATE_SLOTS, /* `slots` to `other`, atomically */
    ACTION_CANCEL_MIGRATION,
    ACTION_MOVE_KEYS,   /* `slots` to `other`, by SETSLOT and MIGRATE */
    ACTION_OPEN_SLOTS,  /* the start of that, which sends no key but lets clients find them all */
    ACTION_CLOSE_SLOTS, /* `slots` */
    ACTION_STOP_REPLICA_MIGRATION,
    ACTION_SET_ZONE,
    ACTION_SET_PRIMARY_AUTH, /* to the password that `other` takes from us */
    ACTION_RELEASE,          /* for `leave`; a grant in the record carries it out */
    ACTION_EVICT,            /* through the API server, as `leave` */

    /* Without cluster mode. */
    ACTION_ELECT,   /* to fill a vacancy; a vote in the record carries it out */
    ACTION_PROMOTE, /* by that vote */
    ACTION_PAUSE,   /* the primary's writes, so that `other` can catch up */
    ACTION_SWITCH,  /* the promotion that follows */
    ACTION_RESUME,
    ACTION_FENCE,  /* it follows nobody from then on */
    ACTION_FOLLOW, /* `other` */
    ACTION_DISCONNECT,
    ACTION_SET_PING_PERIOD,
    ACTION_SET_TLS_REPLICATION,
    ACTION_COPY_LOGIN, /* from `other` */
};

struct action {
    enum action_kind kind;
    const struct node *node; /* that gets the command */
    const struct node *other;
    const char *id;
    struct slots slots;
    struct slots stale_slots;                        /* those of them that the taker's own view has wrong */
    struct slots closed_on_source, closed_on_target; /* those of them that are yet to be opened for MIGRATE */
    int epoch;
    enum leave_kind leave;
    int64_t room_for_key;              /* see room.h */
    const struct node *functions_from; /* whose libraries the taker of the slots gets too; may be NULL */
    int64_t longest_freeze_ms;         /* that one MIGRATE may cause */

    const struct rule *rule;
    const char *message; /* the rule's sentence, and who it is about; NULL if it is no news */
};

struct plan;

struct rule {
    const char *id; /* the reason of its Event */
    /* MANAGE_HEAL; MANAGE_FULL for a rule that `heal` leaves to the chart; or MANAGE_OBSERVE for one that
     * only ends a pause of ours, which must not outlast a change of the setting. */
    enum manage needs;
    unsigned modes;
    unsigned flags;
    void (*apply)(struct plan *plan);
    const char *sentence; /* its log line and its Event */
};

enum {
    RULE_URGENT = 1 << 0,   /* acts before the record is written; all others only after */
    RULE_WARNING = 1 << 1,  /* its Event is a Warning */
    RULE_ANY_TIME = 1 << 2, /* also applies while a chart forms its own cluster */
    RULE_GUARD = 1 << 3,    /* also applies under `manage: paused`, as it sends no command */
};
