/* The record: one ConfigMap for each cluster, holding its owner, its members and its status.
 * docs/architecture.md describes the format. Every later release must read what this one writes. */
#pragma once

#include "base/buf.h"
#include "policy/model/settings.h"
#include "policy/model/slots.h"

#define RECORD_FORMAT 1
#define RECORD_NAME_PREFIX "shardwarden-"
#define RECORD_DATA_KEY "record.json"
#define RECORD_MAX_BYTES (1000 * 1000) /* a ConfigMap holds 1 MiB */
#define RECORD_MAX_INDEX 16383

struct record_owner {
    const char *controller; /* "" once the owner has let go */
    const char *lease_namespace, *lease_name;
};

/* As much of a StatefulSet as orphans.h needs. */
struct record_workload {
    const char *name, *uid;
    int64_t replicas, first_ordinal;
    struct pairs annotations, pod_labels, pod_annotations;
};

struct record_member {
    const char *name;
    int shard, node_index;
    const char *node_id; /* its last known id in the Valkey Cluster */
    bool holds_slots;
    bool
        node_rule_preferred; /* its volume ties it to a shard-mate's node: a required rule could not be met */
};

/* A member that was scaled away, and left a volume that may tie it to its node. */
struct record_departure {
    const char *member, *host;
};

/* A Valkey node id of this cluster, and where it last answered. It outlives its pod until every node has
 * forgotten it, because proving that a process is gone needs to know where it ran. Without cluster mode the
 * id is the run id, and an identity lasts until its member answers with the next. */
struct record_identity {
    const char *id, *member;
    int shard;
    const char *pod_uid, *container_id, *host, *run_id;
    int64_t epoch;
    int64_t elected_ms,
        voted_out_ms; /* when a failover last gave this process the slots, or took them; or 0 */
    bool has_volume;  /* one from which the id may return in another pod */
    bool holds_slots;
    bool restarted;     /* it holds them from an earlier process, and may have come back without their keys */
    bool gone;          /* its pod is over for good, with proof that the process ended */
    bool may_lead;      /* a replica that we were promoting when it last answered */
    bool keeps_nothing; /* it has neither an append-only file nor snapshots */
    /* Part of the format, and no longer set. */
    bool behind;
    const char *behind_replication_id;
    int64_t behind_offset;
    bool wrong_data; /* a replica that loaded the data of whoever took its primary's address */
    bool has_moved;  /* out of `former_shard`, which the volume of a removed member may not know */
    int former_shard;

    /* Without cluster mode. */
    const char *stream;         /* the one of the reign's `streams` that its keys came from, or "" */
    const char *replication_id; /* that it had then */
    int64_t position;           /* in `stream`, if it has gone on from there under another id; otherwise 0 */
    const char *claim_uids;     /* of the volumes that hold those keys, comma-separated; "" if not known */
    const char
        *unheard_pod_uid;     /* it led, and this later pod of its member ran and has not answered; or "" */
    int64_t resting_keys;     /* of one that `is_resting`; otherwise 0 */
    const char *overtaken_in; /* of one that is away: a stream that has gone on without it, or "" */
    int64_t overtaken_at;     /* an offset in that which it cannot have passed */
    const char *overtaken_start; /* the last start of its member then; a later one may have synced */
    bool is_resting;             /* a replica without a link, whose keys only a sync can change */
    bool is_live;                /* this process has had them from that stream itself, and not from a disk */
    bool in_sync;                /* when its primary last answered */
    bool is_left_behind;         /* its member was not in sync when a primary last answered */
    bool has_log;                /* an append-only file */
    bool starts_as_primary;      /* by its configuration */
    bool may_be_paused;          /* by us, for a handover */
    bool has_own_writes;   /* taken during a vacancy, so that only its end shows whether they are lost */
    bool loss_told;        /* of writes that it took while it was not the primary */
    bool has_primarys_log; /* a later process of the member that led, with the file that it left */
    bool is_in_doubt, is_resynced, is_padded; /* see struct data_copy */
    bool may_have_served_again; /* it led, and a replica has since copied a process not on record */
    bool was_deposed;    /* its member led, was away when another was elected, and has not synced since */
    bool ended_first;    /* its member's process had ended, with proof, while a primary still answered */
    bool ended_in_sight; /* it led, and no later process ran unseen in its pod, which is gone */
};

/* Without cluster mode the record is the vote: no other process is promoted, or sent any client. */
struct record_vote {
    const char *member, *run_id; /* "" before the first */
    int64_t term;
};

/* What one primary wrote under one replication id. policy/topology/replication/streams.h has their order. */
struct record_stream {
    const char *id;
    const char *parent; /* the stream that its first keys came from, or "" */
    int64_t offset;     /* in that, from which it counts on; 0 if it counts anew */
    int64_t keys; /* that it began with, or that the primary had beside a stray; 0 if that is not known */
};

struct streams {
    struct record_stream *items;
    size_t count;
};

/* The last process that was seen to lead by a vote. It differs from the vote while a promotion is under way.
 */
struct record_reign {
    const char *member, *run_id; /* "" before the first */
    int64_t term;
    /* From its configuration, for when it no longer answers. */
    int64_t telling_silence_ms; /* see timing.h */
    int64_t min_replicas;
    struct streams streams; /* its own, and those of the last reigns */
    struct streams strays;  /* of the last second primaries that gave a copy of their keys to some replica */
};

/* Slots on their way from one shard to another. */
struct record_move {
    int from, to;
    int first, last;
    bool keys_sent; /* MIGRATE may have brought keys to `to`, which no slot or marker need show */
};

/* The shard that some slots are meant for, and the process that last served their keys. */
struct record_holding {
    int shard;
    const char *id, *run_id;
    struct slots slots;
    bool was_replaced; /* by a primary that we have not seen serve them */
    bool served_again; /* by a later process of the id, which took writes and ended before it could hold them
                        */
};

/* policy/planner/operations.c has the transitions. */
enum phase {
    PHASE_IDLE,
    PHASE_AWAITING_SUCCESSOR,
    PHASE_ELECTING,
    PHASE_TAKING_OVER,
    PHASE_HANDING_OVER,
    PHASE_SPREADING,
    PHASE_RETURNING,
    PHASE_SWITCHING,
    PHASE_SENDING,
    PHASE_IMPORTING,
    PHASE_REUNITING,
    PHASE_COPYING,
    PHASE_RETIRING,
    PHASE_COUNT,
};

/* What one shard is in the middle of. */
struct record_operation {
    int shard;
    enum phase phase;
    const char *from, *to; /* the ids of the members that a role passes between, or "" */

    /* A step of a move, in the shard that it goes to. It outlasts a failover. */
    struct slots incoming;
    int64_t keys; /* about how many are in those slots */
    bool by_key;  /* by SETSLOT and MIGRATE, so that it cannot be called off */
    const char *source_run, *target_id, *target_run; /* the processes that it runs between, or "" */
};

struct record_loss {
    const char *message;
    int64_t seen_ms;
};

/* A member's time as its shard's primary. */
struct record_tenure {
    int shard;
    const char *member, *run_id; /* "" before the first */
    int64_t kept_until_ms;       /* a person chose it, so nothing optional moves the role before; or 0 */
    int64_t asked_ms;            /* when the last promotion that was carried out here was asked for; or 0 */

    /* The id that we last set out to promote, for what cause (see cause.h), and when; or "" and 0. */
    const char *heir, *heir_cause, *heir_detail;
    int64_t heir_ms;
};

/* An entry of `shardwarden history`. */
struct record_change {
    int64_t time_ms;
    const char *kind; /* "primary", "phase", "shape", "manage" or "loss" */
    int shard;        /* or NO_INDEX */
    const char *from, *to, *cause, *message;
};

/* How often a shard has had another primary for one cause, since the record was made. */
struct record_tally {
    const char *cause;
    int64_t count;
};

enum leave_kind {
    LEAVE_NONE,
    LEAVE_EVICTION,
    LEAVE_ROLLOUT,
    LEAVE_SCALE_IN,
    LEAVE_DELETION, /* by anyone but its controller: it goes in a moment, granted or not */
};

/* The one pod of a shard that may go. */
struct record_leaving {
    int shard;
    const char *pod, *pod_uid;
    enum leave_kind kind;
    int64_t expires_ms;
    bool revoked; /* it may no longer go, but may have been let go already: its shard-mates still wait */
};

/* The pod that should be on another node. A cluster moves one at a time. */
struct record_repair {
    const char *member;   /* "" if there is none */
    const char **targets; /* the nodes that admission steers its next pod to */
    size_t target_count;

    /* The try that is under way; otherwise "" and 0. */
    const char *pod_uid; /* of the pod to evict */
    int64_t started_ms;
    int distance; /* see struct relocation */

    int failures; /* of tries, in a row */
    int64_t failed_ms;
    const char *failure;
};

/* One row for each pod, and for each member that has none. */
struct status_member {
    const char *member, *pod; /* pod is "" when there is none */
    int shard, node_index;
    const char *role;  /* "primary", "replica", or "" */
    const char *state; /* "up", "loading", "down", "unknown", "pending" or "missing" */
    const char *link;  /* of a replica: "up", "syncing" or "down"; otherwise "" */
    const char *host, *zone, *ip;
    const char *detail;    /* why it is not up, or "" */
    const char *hold;      /* what its eviction or deletion waits for, or "" */
    int64_t held_since_ms; /* without a break, whatever for; or 0 */
};

struct status_shard {
    int index, slot_count;
    const char *slots; /* "0-5460,6000" */
    const char *primary;
    const char **zones; /* sorted, without repeats */
    size_t zone_count;
};

/* What the loss of one node or zone would do. */
struct status_loss {
    const char *kind; /* "node" or "zone" */
    const char *name;
    bool survives;
    const char *outcome; /* a sentence */
};

/* Something that shardwarden is doing, waiting for, or warning about. */
struct status_note {
    const char *kind; /* "doing", "waiting" or "warning" */
    const char *id;   /* a rule or a problem; also the reason of its Event */
    const char *message;
};

struct status {
    const char *phase; /* "Forming", "Healthy", "Scaling", "Degraded", "Down" or "Stopped" */
    const char *summary;
    bool survives_node_loss, survives_zone_loss;
    int slots_to_move;
    int64_t paused_ms;  /* since when `manage` is paused, or 0 */
    const char *shape;  /* that the workloads ask for, such as "3 shards, 6 members" */
    int64_t generation; /* the sum of the workloads' generations that this status reflects */
    struct status_member *members;
    size_t member_count;
    struct status_shard *shards;
    size_t shard_count;
    struct status_loss *losses;
    size_t loss_count;
    struct status_note *notes;
    size_t note_count;
};

struct record {
    const char *namespace, *cluster, *uid, *resource_version; /* of the ConfigMap */
    int64_t heartbeat_ms;    /* also of the ConfigMap, or 0; see heartbeat.h */
    const char *unreadable;  /* why its data cannot be used, or ""; then all below is empty */
    bool from_later_release; /* unreadable, and never to be overwritten */

    struct record_owner owner;
    const char *workload_uids; /* comma-separated: the owners of the ConfigMap */
    struct record_workload *workloads;
    size_t workload_count;
    const char *layout, *manage;
    const char *mode; /* "replication", or "" for cluster mode */
    int replicas_per_shard;
    bool replicas_were_lowered; /* ever, while it had data; see regrouping.h */
    bool formed; /* every slot has had an owner; without cluster mode, there has been a reign */
    struct record_member *members;
    size_t member_count;
    struct record_departure *departures;
    size_t departure_count;
    struct record_identity *identities;
    size_t identity_count;
    struct record_move *moves; /* what is left of a resharding */
    size_t move_count;
    struct record_holding *holdings; /* no slot is in two */
    size_t holding_count;
    struct record_operation *operations; /* of the shards that are not idle */
    size_t operation_count;
    struct record_loss *lost; /* lately */
    size_t lost_count;
    struct record_leaving *leaving;
    size_t leaving_count;
    struct record_repair repair;
    struct record_vote vote;
    struct record_reign reign;
    struct record_tenure *tenures; /* by rising shard */
    size_t tenure_count;
    struct status status;
    struct record_change *changes; /* the oldest first */
    size_t change_count;
    struct record_tally *tallies; /* of the causes that have occurred */
    size_t tally_count;
};

/* All that record_decode reads of a ConfigMap. */
extern const struct json_shape record_shape[];

/* Never NULL: a ConfigMap with bad data gives a record that is `unreadable`. */
struct record *record_decode(struct arena *arena, json_object *config_map);

/* The same from the text of record.json; the fields that come from the ConfigMap are "". */
struct record *record_parse(struct arena *arena, struct span text);

/* The text of record.json. Equal records give equal text. */
void record_encode(struct buf *out, const struct record *record);

/* NULL if there is none. `record` may be NULL. */
const struct record_member *record_find_member(const struct record *record, const char *name);
const struct record_identity *record_find_identity(const struct record *record, const char *id);
const struct status_member *record_find_row(const struct record *record, const char *pod);
const struct status_note *status_find_note(const struct status *status, const char *id); /* the first */
const struct record_tenure *record_find_tenure(const struct record *record, int shard);
const struct record_leaving *record_find_leaving(const struct record *record, const char *pod_uid);

/* `record` may be NULL. */
enum mode record_mode(const struct record *record);

/* Idle if there is none. A record without holdings does not say which step of a move is under way, so all
 * that is left of the move then counts as one. */
struct record_operation record_operation_of(struct arena *arena, const struct record *record, int shard);

/* Such as "failover/electing": the kind of operation, and its phase. */
const char *phase_name(enum phase phase);

/* "eviction", "rollout", "scale-in" or "deletion", and back. */
const char *leave_kind_name(enum leave_kind kind);
enum leave_kind leave_kind_parse(struct span name);
