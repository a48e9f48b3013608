/* A snapshot made sense of: which nodes are ours, who owns the slots, and which shard each pod is in.
 * Rules decide on this, never on raw reports. */
#pragma once

#include "policy/model/history.h"
#include "policy/model/leave_request.h"
#include "policy/model/snapshot.h"
#include "policy/topology/index.h"

#define NO_POSITION (-1)
#define STREAM_PING_BYTES 14

/* Without cluster mode: what the keys of a member that is up are worth. */
struct data_copy {
    const char *stream; /* the one of the topology's `streams` that they came from, or "" */
    int64_t position;   /* how much of it they have; NO_POSITION after a start from an append-only file */
    bool is_latest;     /* that stream */

    /* Where they part from the line that leads to the latest stream. */
    int recency;       /* of that line's last stream that they have some of: higher is later, 0 is for none */
    int64_t shared;    /* how much of it, or NO_POSITION */
    int64_t most_keys; /* that they can have of the line's, or 0 if there is no such limit */
    bool goes_further; /* they include writes that the line has not */

    bool is_live;          /* from the stream itself, and not from a disk */
    bool has_primarys_log; /* the last primary's member is back with its append-only file */
    bool is_in_doubt;      /* unless a process of that member which we never saw has copied another */
    bool is_primarys;      /* so the best copy: that file, or one that others have copied for long */
    bool is_resynced;   /* replaced, since they were of `stream`, by those of a server that we did not see */
    bool is_padded;     /* a home's, whose writes as a second primary may make them look the most */
    bool awaits_claims; /* they may turn out to be on another volume */
    bool has_kept_up;   /* with the vacant primary, for as long as we saw it */
    bool has_all_that_we_saw; /* of that primary's, whose member cannot have served again unseen */
    bool is_behind;           /* they may lack more than the last second of its writes */
};

/* Why a pod that stays is to be made anew, after a lower replicas-per-shard. */
enum restart_cause {
    RESTART_NOT_NEEDED,
    RESTART_FOR_TEMPLATE, /* the rollout would come when its shard has no copy to spare */
    RESTART_FOR_RULE,     /* its anti-affinity names the shard that it has moved from */
    RESTART_FOR_ROOM,     /* and a member of that shard finds no node */
};

/* A pod, and the Valkey process in it. */
struct node {
    const char *name;
    const struct pod *pod;
    const struct report *report;
    const struct host *host;
    const struct workload *workload;      /* NULL if it is missing */
    const struct desired_member *desired; /* NULL if no workload asks for it just now */
    const char *zone;

    bool up;             /* it answered in the cluster's mode, and is one of ours */
    const char *foreign; /* why what answered at its address is not taken for one of ours, or NULL */
    const char *id;      /* when it is not up: the id that it may have, or "" */
    const struct record_identity *identity;
    const struct peer **sees; /* when up: its line for each node that is up, or NULL; indexed like `nodes` */
    bool sees_strangers;

    struct shard *shard; /* NULL until its place is known */
    int node_index;
    const char *parent_id; /* the primary that it follows; "" for a primary */
    struct slots slots;    /* those of its claims that no later claim overrides */
    bool linked;           /* a replica that is in sync with the very node that it means to follow */
    bool streaming;        /* linked, and its primary's writes are reaching it */
    bool syncing;          /* a replica whose primary is preparing or sending it a copy */
    bool admitted; /* a replica without a link that its primary has let in, though the copy may yet wait */
    bool stalled;  /* linked, but it has stopped applying its primary's writes */
    bool heir;     /* a replica that could fill its shard's vacancy */
    bool current; /* a replica that is shown to have all but the last second of its vacant primary's writes */
    bool wrong_data, restarted; /* see record_identity */
    bool obsolete;              /* a replica in a shard whose slots have all moved on, with their keys */
    const struct node
        *overlaps; /* an earlier one that started with keys in some of the same slots, or NULL */

    /* Without cluster mode. */
    const struct record_identity *before; /* `identity`, or else that of its member's last process; or NULL */
    const char *claim_uids;               /* see struct snapshot */
    struct data_copy copy;
    bool is_presumed;  /* up, but it may be the new process of a neighbour that has taken this address */
    bool is_parked;    /* it follows nobody: it takes no writes, serves no sync, and keeps its keys */
    bool is_contested; /* it has keys of its own that no record can weigh, so it is left alone */
    bool starts_as_primary;
    bool serves_reads;

    bool wanted;  /* false once a scale-in has removed its member */
    bool astray;  /* a replica in a shard that is short, whose pod was made for another that is short too */
    bool leaving; /* terminating, or let go */
    enum restart_cause restart_cause;
    const struct shard *bound_for; /* that it is the next to move to, or NULL */
    struct leave_request leave_request;
    const char *hold;    /* what its leave request waits for, or NULL */
    const char *release; /* set in the pass that lets it go: the message */
};

/* An id that the record or some node knows, and that no pod answers with. */
struct missing_node {
    const char *id, *ip;
    const struct record_identity *identity;
    const struct node *holder; /* a pod that is not up, and may have this id */
    const struct peer **lines; /* each node's line for it, or NULL; indexed like `nodes` */
    bool listed;               /* in some view */
    bool seems_alive;          /* in some view; a dead node seems so for up to 1.5 node timeouts */
    bool claims_slots;         /* in some view */
    bool outranks_head; /* on record as its shard's primary, with a later epoch than the owner that we see */
    bool answers;       /* at the address of a pod that we do not take it for */
    bool stranger;      /* seems alive, and was never ours */

    const char *proof; /* that no process has this id, or NULL */
    bool has_moved; /* its process ended, and `holder` has since started from its volume, out of our sight */
    bool gone;      /* the proof is final: the pod will not restart */
    bool data_lost; /* and no volume can bring its data back */
    bool keys_lost; /* if it comes back, it is without keys; or it cannot come back by itself */
    bool lost_its_address; /* to another member, which its replicas now dial */
    bool may_return;       /* without cluster mode: its member may yet come back with its keys */
    int recency;           /* of those; see struct data_copy */
    bool given_up;         /* no proof, but silent for longer than takeover-after */
};

/* A primary with slots. Only these vote. */
struct owner {
    const char *id;
    int64_t epoch;
    struct slots slots;
    struct node *node;            /* if it is up, ... */
    struct missing_node *missing; /* ... or else */
    int shard;                    /* NO_INDEX for a stranger that none of our pods follows */
};

/* A primary that must come back or be replaced. */
struct vacancy {
    const char *id;                     /* NULL if there is none */
    const struct owner *owner;          /* NULL while it was still importing its first slots */
    const struct missing_node *missing; /* NULL if it is back, without its keys */
    const char *proof;                  /* that it takes no more writes, or NULL */
    bool keys_lost;                     /* waiting cannot bring back its copy */
    bool wipes_replicas;                /* what answers at its address does so within seconds */

    /* Without cluster mode. */
    bool by_silence;            /* `proof` is only that nobody has heard from it for long enough */
    int64_t silence_left_ms;    /* until that is so, or INT64_MAX */
    bool is_overdue;            /* for longer than takeover-after, so no absent member is waited for */
    const char *unheard_member; /* it has run on a volume of which the record knows nothing; or NULL */
    bool is_homes;              /* the primary's member leads again as soon as it restarts */
    bool awaits_everyone;       /* no record tells which of them may have keys */
};

struct shard {
    int index;
    const struct owner *owner; /* NULL while it has no slots */
    const struct owner *rival; /* a second one, which kept slots that its successor had not heard of */
    struct vacancy vacancy;
    struct record_operation operation; /* as on record, until the planner advances it */
    struct node *head;       /* the primary that members should follow, if it is up; it may lack slots */
    bool head_lost_data;     /* it restarted without the keys that a replica still has */
    bool head_may_lack_keys; /* it restarted without AOF, and a replica may have the copy from before */
    bool head_is_deposed;    /* and does not know it yet, as it cannot reach its successor either */
    struct node **members;
    size_t member_count;
    size_t desired_count, podless_count;
    bool draining; /* the user has asked for it to go */
    bool busy;     /* a rule is changing its roles or slots in this pass */
};

struct topology {
    const struct snapshot *snapshot;
    const struct settings *settings;
    const struct record *record; /* never NULL */

    struct node *nodes; /* in the order of the pods */
    size_t node_count;
    struct missing_node *missing;
    size_t missing_count;
    struct owner *owners;
    size_t owner_count;
    struct shard *shards; /* by rising index */
    size_t shard_count;
    struct index node_ids, missing_ids, owner_ids;

    /* Without cluster mode. */
    const struct record_identity *reigning; /* of the record's reign, or NULL */
    struct streams streams;                 /* as in the reign, and up to date */
    bool is_primary_watched; /* since it last answered, its member has not been out of sight for a sync's time
                              */
    bool may_have_served_again; /* see struct record_identity */
    bool has_primary_synced;    /* a later process of its member has copied another */
    struct node *home;          /* the one member that starts as a primary, or NULL */

    struct {
        const struct node *viewer, *subject;
    } twin; /* the first two of which topology_may_see_twin holds, or NULL */

    struct slots unowned;
    bool formed;
    bool is_apart;    /* no record calls it formed, and no member has met another: each has only what it was
                         given */
    bool has_overlap; /* some node `overlaps` */
    bool standalone;  /* the pods run without cluster mode, though the mode is `cluster` */
    bool stopped;     /* a workload is at 0 replicas, being deleted, missing, or only a stand-in */
    bool settled;     /* all nodes that are up agree on each other */
    bool replicas_were_lowered;
    bool regroups; /* so the count says which shards stay, and members move to fill them; see regrouping.h */
};

#define EACH_NODE(name, topology)                                                            \
    for (struct node *name = (topology)->nodes, *name##_end = name + (topology)->node_count; \
         name != name##_end; name++)
#define EACH_SHARD(name, topology)                                                              \
    for (struct shard *name = (topology)->shards, *name##_end = name + (topology)->shard_count; \
         name != name##_end; name++)

/* For the tables of rules, transitions and checks: the modes that a row is for. */
enum {
    IN_CLUSTER = 1 << MODE_CLUSTER,
    IN_REPLICATION = 1 << MODE_REPLICATION,
    IN_BOTH = IN_CLUSTER | IN_REPLICATION,
};

static inline bool topology_is_in(const struct topology *topology, unsigned modes)
{
    return modes >> topology->settings->mode & 1;
}

/* Each is NULL if there is none. topology_node finds only nodes that are up. */
struct node *topology_node(const struct topology *topology, const char *id);
struct node *topology_pod_of(const struct topology *topology, const struct desired_member *member);
struct missing_node *topology_missing(const struct topology *topology, const char *id);
struct shard *topology_shard(const struct topology *topology, int index);
const struct owner *topology_owner(const struct topology *topology, const char *id);
const struct owner *topology_owner_of(const struct topology *topology, int slot);
const struct sighting *topology_sighting(const struct topology *topology, const char *run_id);

/* The line that `viewer`, which is up, has for an id; or NULL. */
const struct peer *topology_line(const struct topology *topology, const struct node *viewer, const char *id);

/* Those of the slots that have an owner in the view of `viewer`. */
struct slots node_sees_assigned(struct arena *arena, const struct node *viewer, struct slots slots);

/* Like history_lasting, for a condition that only news from Kubernetes can end. None comes while the API
 * server is away, so the time then starts anew. */
int64_t topology_lasting_in_touch(const struct topology *topology, struct history *history, const char *topic,
                                  const char *subject);

/* The name of the pod that has or had this id, or else the id. */
const char *topology_name_of(const struct topology *topology, const char *id);

/* Some pod does not let us in, is busy, or has yet to be asked, so the cluster may be well though we cannot
 * see it.
 */
bool topology_is_shut_out(const struct topology *topology);

/* Every desired member has a pod, and every pod is up. */
bool topology_is_all_up(const struct topology *topology);

/* Some pod is not up, or some id without a pod may come back, with the view that it left with. */
bool topology_is_any_member_away(const struct topology *topology);

/* The votes that an election needs. */
size_t topology_majority(const struct topology *topology);

/* Whether `viewer` knows `subject`, with the role and the slots that it has now. Both are up. */
bool topology_view_is_current(const struct topology *topology, const struct node *viewer,
                              const struct node *subject);

/* Whether `viewer` has a working address for `subject`. Both are up. */
bool topology_knows_address(const struct topology *topology, const struct node *viewer,
                            const struct node *subject);

/* The address at which `viewer` seems to reach `subject`, if that neither has nor announces it; or NULL. Both
 * are up. */
const char *topology_false_address(const struct topology *topology, const struct node *viewer,
                                   const struct node *subject);

/* The same, though that may be only an old address which has yet to time out. */
bool topology_may_see_twin(const struct topology *topology, const struct node *viewer,
                           const struct node *subject);

/* Up, and with cluster-replica-no-failover set. That stops Valkey's own election, and no command. */
bool node_declines_failover(const struct node *node);

/* A primary with slots that answers NOREPLICAS to writes. */
bool node_lacks_good_replicas(const struct node *node);

/* Up, and meant to know and be known by all others: neither terminating nor left over from a removed shard.
 */
bool node_is_meshed(const struct node *node);

bool node_runs_job(const struct node *node);

/* It has a slot open, or a migration running. An importing node looks empty. */
bool node_is_moving_slots(const struct node *node);
bool topology_is_moving_slots(const struct topology *topology);

/* Some shard has yet to finish a step of a move. */
bool topology_is_in_step(const struct topology *topology);

/* Up, with no slots, no keys that matter, and nothing on its way in. */
bool node_is_empty(const struct node *node);

/* The layout and the record put it in a shard that is wanted, and all of whose members have wandered off. */
bool node_is_missed_by_empty_shard(const struct topology *topology, const struct node *node);

/* Without cluster mode: its pod shows a container that no process on record has answered from. */
bool node_has_unrecorded_container(const struct node *node);

/* Without cluster mode: the id of its member's last container, or else of its pod; or "". */
const char *missing_last_start(const struct missing_node *missing);

/* The record has an offset that its copy cannot have passed, and its member has not started since. */
bool missing_is_overtaken(const struct missing_node *missing);

/* Up, a replica, and following this id. */
bool node_follows(const struct node *node, const char *id);

/* A linked replica that lacks no more of its primary's writes than it can apply in a moment. */
bool node_is_close_behind(const struct node *node, const struct node *primary);

/* Such a replica of its shard's head, which has not stalled either. */
bool node_is_in_sync(const struct node *node);

/* Of two replicas that are up, whether the first has the better copy. */
bool node_is_ahead_of(const struct node *node, const struct node *other);

/* Up, and surely with the process of this very pod. */
static inline bool node_is_identified(const struct node *node)
{
    return node->up && !node->is_presumed;
}

static inline bool node_is_of_reigning_member(const struct topology *topology, const struct node *node)
{
    return topology->reigning && text_equal(topology->reigning->member, node->pod->member);
}

/* A replica that has had a link since it started. */
static inline bool report_has_copied(const struct report *report)
{
    return report->replica && !report->never_synced;
}

/* Its head is up, and has the shard's data. */
static inline bool shard_is_serving(const struct shard *shard)
{
    return shard->head && !shard->head_lost_data && !shard->head_is_deposed;
}

/* It is to stay, with fewer members than replicas-per-shard asks for; or with more. */
static inline bool shard_lacks_members(const struct topology *topology, const struct shard *shard)
{
    return !shard->draining && (int)shard->desired_count <= topology->settings->replicas_per_shard;
}

static inline bool shard_has_extra_members(const struct topology *topology, const struct shard *shard)
{
    return (int)shard->desired_count > topology->settings->replicas_per_shard + 1;
}

/* The same, counting the pods that are scaled away and still there. */
static inline bool shard_has_spare_pods(const struct topology *topology, const struct shard *shard)
{
    return (int)(shard->member_count + shard->podless_count) > topology->settings->replicas_per_shard + 1;
}

/* Every desired member has a pod, and every pod is up. */
bool shard_is_all_up(const struct shard *shard);

/* It has members, each has a pod that stays, and each is up and empty. Silence never counts as empty. */
bool shard_is_empty(const struct shard *shard);

/* Whatever held or was importing this shard's slots is back, or is gone with its data; and no replica
 * of it may still run unseen. */
bool shard_has_lost_its_data(const struct topology *topology, const struct shard *shard);

const struct container *node_container(const struct node *node);
const struct peer *report_find_peer(const struct report *report, const char *id);
/* It keeps an append-only file, though a full sync may have stopped that for now. */
bool report_has_log(const struct report *report);

/* Whether a promoted replica has gone on from all that its old primary has written, but for pings. */
bool report_has_all_writes_of(const struct report *successor, const struct report *old);

/* Whether a replication stream has more than pings between two offsets. */
bool stream_has_writes(int64_t from_offset, int64_t to_offset);

/* The port of a primary that this replica has to dial. */
int report_port_for(const struct report *primary, const struct report *replica);
bool peer_seems_alive(const struct peer *peer);
