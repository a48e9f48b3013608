/* A small model of Kubernetes and of Valkey Cluster, with the hazards that the real ones have: replication
 * that follows addresses, status that lags, views that go stale. Replication itself is modelled as instant.
 */
#pragma once

#include "base/buf.h"
#include "policy/planner/plan.h"

enum {
    SLOTS = 12,
    MAX_IDS = 64,
    MAX_HOSTS = 5,
    MAX_PODS = 12,
    MAX_PROCESSES = 24,
    MAX_ADDRESSES = 40,
    NODE_TIMEOUT_MS = 15000,
    FULL_SYNC_DELAY_MS = 5000,
    REPL_TIMEOUT_MS = 60000,
};

/* Ids, addresses, runs and uids count from 1, so 0 is none. */
struct contact {
    bool known, no_address;
    int address, parent, epoch;
    int64_t heard_ms, banned_until_ms;
};

/* What nodes.conf holds. */
struct config {
    int id, parent, epoch, current_epoch;
    struct contact contacts[MAX_IDS];
    int owners[SLOTS];
    int migrating_to[SLOTS], importing_from[SLOTS];
};

struct disk {
    struct config config; /* with id 0 on a blank one */
    int writes[SLOTS];    /* empty without AOF */
    int host;             /* that a volume is bound to, or -1 */
};

struct process {
    int run; /* 0 for an unused entry */
    int ordinal, pod_uid, host, address;
    bool foreign, frozen, keeps_replicas;
    int64_t started_ms, loading_until_ms;
    struct config config;
    int writes[SLOTS]; /* how many of each slot's acknowledged writes it has */

    int stream, previous_stream; /* replication ids */
    int primary_address, linked_run;
    int half_open_to; /* the address of a primary that died without a FIN, while the link still shows as up */
    int64_t offset, link_lost_ms, sync_since_ms;
    bool has_synced;
    bool is_deposed; /* it lost its slots to the primary that it now follows, and Valkey will drop its keys */

    unsigned disclaimed, job_slots;
    int job_target;
};

struct pod_status {
    int address, container, ended_container;
    bool running;
};

struct sim_pod {
    int uid;  /* 0 if there is none */
    int host; /* -1 while unscheduled */
    int shard, node_index, revision;
    bool terminating;
    struct pod_status actual, reported;
    int64_t restart_ms;
    struct leave_request leave_request;
    int connected_run, ended_run; /* as the reconciler's connection saw them */
};

struct sim_host {
    bool off, cut, cordoned, has_rebooted;
    int64_t heartbeat_ms, boot_ms; /* it powers on by itself at `boot_ms`, unless that is 0 */
};

enum weather {
    WEATHER_STORM,   /* any faults, on top of each other */
    WEATHER_SHOWERS, /* one crash at a time, which may lose nothing */
    WEATHER_PLANNED, /* drains, rollouts and scaling, which may lose nothing */
    WEATHER_COUNT,
};

struct world {
    uint64_t random;
    int64_t now_ms;
    enum weather weather;
    bool volumes, atomic_moves, unreliable;
    int members_per_shard, replicas, most_replicas, revision, host_count;

    struct sim_host hosts[MAX_HOSTS];
    struct sim_pod pods[MAX_PODS];
    struct disk disks[MAX_PODS];
    struct process processes[MAX_PROCESSES];
    int last_id, last_number;
    int acknowledged[SLOTS];

    struct history history;
    struct arena record_arenas[2];
    int record_turn;
    const struct record *record;
    int64_t reconciler_back_ms;
    bool healthy;

    struct buf *story; /* NULL unless it is wanted */
    char violation[300];
};

#define EACH_PROCESS(name, world) \
    for (struct process *name = (world)->processes; name != (world)->processes + MAX_PROCESSES; name++)
#define EACH_POD(name, world) \
    for (struct sim_pod *name = (world)->pods; name != (world)->pods + MAX_PODS; name++)

/* world.c */
int world_random(struct world *world, int below);
bool world_chance(struct world *world, int percent);
void world_tell(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));
void world_violate(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));
struct process *world_process_at(struct world *world, int address);
struct process *world_process_with(struct world *world, int id);
struct process *world_process_in(struct world *world, const struct sim_pod *pod);
bool world_is_reachable(const struct world *world, const struct process *process);
bool world_can_talk(const struct world *world, const struct process *a, const struct process *b);

/* Stable texts for numbers, so that a record can point at them. `prefix` is one letter. */
const char *world_name(char prefix, int number);
const char *world_pod_name(int ordinal);
int world_number(const char *name);

/* gossip.c */
void gossip_step(struct world *world);
void gossip_meet(struct world *world, struct process *from, int address);
void gossip_broadcast(struct world *world, struct process *from);
void gossip_follow(struct world *world, struct process *process, int parent);
void gossip_bump_epoch(struct process *process);
void gossip_promote(struct world *world, struct process *replica);
bool gossip_can_win_votes(struct world *world, const struct process *replica);
unsigned gossip_slots_of(const struct config *config, int id);

/* data.c: replication, slot jobs and clients */
void data_step(struct world *world);
int data_key_count(const struct process *process);
struct process *data_serving(struct world *world, int slot);
void data_copy_to_replicas(struct world *world, const struct process *primary);

/* commands.c */
void commands_apply(struct world *world, const struct action *action);

/* kube.c */
void kube_step(struct world *world);
void kube_kill(struct world *world, struct process *process);
void kube_power_off(struct world *world, int host);
void kube_remove_pod(struct world *world, struct sim_pod *pod);
int kube_free_address(struct world *world);
struct process *kube_spawn(struct world *world, int host, int address);
bool kube_is_settled(const struct world *world);

/* observe.c */
struct cluster_objects *observe_objects(struct world *world, struct arena *arena);
struct snapshot *observe_snapshot(struct world *world, struct arena *arena);

/* invariants.c */
void invariants_check_action(struct world *world, const struct action *action);
void invariants_check_release(struct world *world, const struct node *node);
void invariants_check_no_loss(struct world *world);
bool invariants_is_converged(struct world *world);

/* faults.c */
void faults_inject(struct world *world);
void faults_lift(struct world *world);

/* schedule.c: false if an invariant broke; `violation` then says which. `story` may be NULL. */
bool schedule_run(uint64_t seed, struct buf *story, struct error *violation);

/* schedule.c: runs a world that tells no story until it has converged; and frees one from memory_alloc. */
void schedule_settle(struct world *world);
void schedule_free(struct world *world);
