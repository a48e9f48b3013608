/* What one Valkey process said of itself and of its peers, in one probe. Strings are never NULL. */
#pragma once

#include <stdint.h>

#include "policy/model/slots.h"

/* A server that follows this address takes no writes and serves no sync, as nothing can listen there. */
#define NOBODY_HOST "127.0.0.1"
#define NOBODY_PORT 0

enum peer_flag {
    PEER_MYSELF = 1 << 0,
    PEER_PRIMARY = 1 << 1,
    PEER_REPLICA = 1 << 2,
    PEER_SUSPECTED = 1 << 3, /* fail? */
    PEER_FAILED = 1 << 4,
    PEER_HANDSHAKE = 1 << 5, /* its id is temporary */
    PEER_NO_ADDRESS = 1 << 6,
    PEER_NO_FAILOVER = 1 << 7,
};

/* A line of CLUSTER NODES. */
struct peer {
    const char *id, *ip;
    int port, bus_port;
    unsigned flags;
    const char *primary_id; /* "" for a primary, and for a replica whose primary is not known */
    int64_t epoch;
    bool connected, has_hostname;
    bool awaits_pong;
    struct slots slots;
};

/* A slot that SETSLOT left open. Only a node's own line shows these. */
struct open_slot {
    int slot;
    bool importing; /* from `peer_id`; otherwise migrating to it */
    const char *peer_id;
};

enum job_state {
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_CANCELLED
};

/* An entry of CLUSTER GETSLOTMIGRATIONS. */
struct slot_job {
    const char *target_id, *message;
    bool importing;
    enum job_state state;
};

enum reach {
    REACH_UNKNOWN, /* silent, busy, shut out or not dialled: says nothing of its life or its data */
    REACH_REFUSED, /* its address refuses connections */
    REACH_LOADING, /* run_id is set, and `self` if it answers CLUSTER NODES while loading */
    REACH_UP,      /* everything is set, and `self` if cluster_enabled */
};

enum primary_auth {
    PRIMARY_AUTH_UNKNOWN, /* CONFIG is not available */
    PRIMARY_AUTH_UNSET,
    PRIMARY_AUTH_OURS, /* the password that we log in with, or none like ours */
    PRIMARY_AUTH_OTHER,
    PRIMARY_AUTH_OTHER_USER, /* `primaryuser` is not the user that we log in as, so no password of ours fits
                              */
};

/* What a server is in the middle of, while it answers BUSY to all else. */
enum busy {
    BUSY_NOT,
    BUSY_SCRIPT,
    BUSY_FUNCTION,
    BUSY_MODULE,
};

/* Why it answers MISCONF to writes. A replica in that state ends at its primary's next write. */
enum save_failure {
    SAVE_FAILURE_NONE,
    SAVE_FAILURE_SNAPSHOT,
    SAVE_FAILURE_AOF,
};

struct version { /* zeroed if it is not known */
    bool valkey; /* otherwise Redis */
    int major, minor, patch;
};

struct report {
    enum reach reach;
    const char *reason;  /* why it is not up; for a fault of access, also what to set */
    const char *problem; /* a stable id for a fault that a person must mend, such as "WrongPassword", or "" */

    /* Its port took our connection, but we have not logged in, as Kubernetes has yet to vouch for the pod. It
     * is then we who did not ask, and not the server that did not answer. */
    bool unasked;
    enum busy busy;
    bool host_answers; /* its kernel has taken what the server leaves unanswered, so it hangs or is busy */

    /* A process that we were talking to closed the connection, and its address then refused a new one, or
     * answered with another run_id. Stays set until the next such event, or until that process answers after
     * all. */
    const char *ended_run_id;

    const char *container; /* the name of the Valkey container, also when it is not up */
    int port, bus_port;    /* that it listens on, whatever it announces; `port` is the one that we dial */
    bool port_is_presumed; /* it is from the pod's spec, and the configuration has yet to be read */
    const char *run_id;
    int64_t uptime_s;
    bool cluster_enabled;
    int64_t keys; /* in all databases */
    bool aof;     /* false also while a replica takes a full sync, and after one that failed */
    enum save_failure save_failure;
    int64_t used_memory, max_memory;
    struct version version;
    bool at_max_clients;
    int64_t other_clients; /* connected to it, but for ourselves, its primary and its replicas */
    int64_t redirects;     /* the MOVED answers that it has given; without cluster mode, the READONLY ones */
    int64_t changes;       /* to its keys, since it started or last saved a snapshot */
    int64_t expired_keys;  /* since it started, also as it loaded its snapshot */
    int64_t backlog_start; /* the offset from which it can resume a replica, or 0 */
    int64_t function_libraries;
    const char **users; /* of its ACL; none if we may not ask */
    size_t user_count;

    /* Since it started. `buffer_overflows` is of all kinds of clients, and stays 0 on Redis 7.0. */
    int64_t full_syncs, buffer_overflows;
    /* It takes writes only with `min_replicas` good ones. That is 0 for no limit, and 1 for any without
     * CONFIG. */
    int64_t min_replicas, good_replicas;

    int64_t replica_count; /* connected to it, also those that are still syncing */
    /* The most that one of those past its sync has left unacknowledged, and the longest that one is silent.
     */
    int64_t replica_lag_bytes, replica_lag_s;
    bool replica;
    const char *primary_ip; /* as INFO has it: a host name outside cluster mode */
    int primary_port;
    bool link_up, syncing;
    bool has_followed; /* this process has been sent data by some primary, whatever its role now */
    /* A replica whose link has not been up since it started, was demoted, or was given this primary. It may
     * hold keys all the same. INFO shows the first two. The last takes an earlier probe, so it is missed just
     * after shardwarden starts; `replication_id` then still tells whose data the replica has. */
    bool never_synced;
    int64_t link_idle_s;        /* since the primary last sent anything, while the link is up */
    int64_t link_down_s;        /* 0 while it is up; -1 if it has not been up since a start or a demotion */
    const char *replication_id; /* a replica has that of the primary that it last synced from */
    int64_t offset;             /* of replication: produced by a primary, or applied by a replica */
    /* The stream that a promoted replica went on from, and how much of it it had. Otherwise "" and 0. */
    const char *previous_replication_id;
    int64_t previous_offset;

    bool state_ok;
    int64_t current_epoch;
    const struct peer *self; /* one of `peers` */
    struct peer *peers;
    size_t peer_count;
    struct open_slot *open_slots;
    size_t open_slot_count;
    bool has_slot_jobs;    /* it knows CLUSTER MIGRATESLOTS */
    struct slot_job *jobs; /* newest first */
    size_t job_count;

    bool config_readable; /* the rest needs CONFIG GET */
    bool replica_migration;
    bool has_availability_zone;
    const char *availability_zone;
    enum primary_auth primary_auth;
    size_t password_group;    /* the same for all pods that we log in to with one password */
    bool default_user;        /* we log in as `default`, as replicas do unless primaryuser is set */
    bool saves_snapshots;     /* `save` is set */
    bool wants_aof;           /* `appendonly` is set */
    bool announces_ip;        /* `cluster-announce-ip` is set, so its own line does not show an old address */
    bool tls_cluster;         /* its MIGRATE speaks TLS */
    int plain_port, tls_port; /* 0 if it has none */
    int64_t node_timeout_ms, replica_ping_ms, replication_timeout_ms; /* 0 if not known */
    int64_t max_lag_ms;       /* after which a replica is no longer a good one; 0 if not known */
    const char *primary_user; /* that it logs in to a primary as, or "" */
    bool has_primary_password;
    bool tls_replication;
};

/* The last time that a process answered as a primary. Primaries are asked this much between probes too, since
 * nothing else can show afterwards how far a replica was behind. It outlives the process and its pod. */
struct sighting {
    const char *run_id, *replication_id;
    int64_t offset, keys;
    int64_t earlier_offset; /* by an answer at most EARLIER_ANSWER_MS before, or else `offset` */
    /* For how long after it was asked it may have gone on taking writes. This stops growing once it has
     * closed the connection, or has answered as a replica; and while a later question that its kernel
     * acknowledged goes unanswered, as a server that hangs answers no client either. */
    int64_t unseen_ms;
};
