/* The Valkey commands that carry an action out, in their order. The server and the simulator both follow it.
 */
#pragma once

#include "policy/planner/action.h"

enum command_kind {
    COMMAND_MEET,      /* `other` */
    COMMAND_FORGET,    /* `id` */
    COMMAND_REPLICATE, /* `other` */
    COMMAND_FAILOVER,
    COMMAND_FAILOVER_FORCE,
    COMMAND_FAILOVER_TAKEOVER,
    COMMAND_RESET,
    COMMAND_SET_EPOCH, /* `epoch` */
    COMMAND_BUMP_EPOCH,
    COMMAND_DELETE_SLOTS,  /* `slots` */
    COMMAND_ADD_SLOTS,     /* `slots` */
    COMMAND_MIGRATE_SLOTS, /* `slots` to `other` */
    COMMAND_CANCEL_MIGRATIONS,
    COMMAND_SLOTS_IMPORTING, /* `slots` from `other` */
    COMMAND_SLOTS_MIGRATING, /* `slots` to `other` */
    COMMAND_SLOTS_NODE,      /* `slots` belong to `other` */
    COMMAND_SLOTS_STABLE,    /* `slots` */
    COMMAND_COPY_FUNCTIONS,  /* from `other` */
    COMMAND_WEIGH_KEYS,      /* of `slots`; it fails if one is too big to send to `other` */
    COMMAND_SEND_KEYS,       /* of `slots` to `other`, by MIGRATE; it succeeds only once none is left */
    COMMAND_STOP_REPLICA_MIGRATION,
    COMMAND_SET_ZONE,
    COMMAND_SET_PRIMARY_AUTH, /* to the password that `other` takes from us */

    /* Without cluster mode. */
    COMMAND_LEAD,          /* REPLICAOF NO ONE */
    COMMAND_FOLLOW,        /* REPLICAOF the pod IP of `other` */
    COMMAND_FOLLOW_NOBODY, /* REPLICAOF NOBODY_HOST NOBODY_PORT */
    COMMAND_PAUSE_WRITES,  /* CLIENT PAUSE for LONGEST_PAUSE_MS */
    COMMAND_RESUME_WRITES,
    COMMAND_DROP_CLIENTS,    /* CLIENT KILL of all normal and pubsub ones but ours */
    COMMAND_DROP_REPLICAS,   /* also those that wait for a full sync */
    COMMAND_SET_PING_PERIOD, /* to SOLE_PRIMARY_PING_MS */
    COMMAND_SET_TLS_REPLICATION,
    COMMAND_COPY_LOGIN, /* the `primaryuser` and `primaryauth` of `other` */
};

struct command {
    enum command_kind kind;
    const struct node *node, *other; /* `node` gets it */
    const char *id;
    struct slots slots;
    int epoch;
    /* It is sent only once all before it have succeeded. Otherwise it goes in one write with the last one,
     * and runs whatever became of that. */
    bool waits;
    int64_t longest_freeze_ms, room_for_key;
};

enum {
    MAX_COMMANDS = 7
};

struct commands {
    struct command items[MAX_COMMANDS];
    size_t count;
    size_t preparations; /* the first so many change no slot and no key, and may take a while */
};

struct commands commands_of(const struct action *action);
