/* A small model of Kubernetes and of Valkey Cluster, with the hazards that the real ones have: replication
 * that lags and follows addresses, status that lags, views that go stale. replication_mode/ puts Valkey
 * without cluster mode on the same Kubernetes. */
#pragma once

#include "base/buf.h"
#include "policy/planner/commands.h"

enum {
    SLOTS = 12,
    MAX_IDS = 64,
    MAX_HOSTS = 5,
    MAX_PODS = 12,
    MAX_PROCESSES = 24,
    MAX_ADDRESSES = 40,
    MAX_WRITES = 64, /* to one slot */
    MAX_SIGHTINGS = 16,
    TICK_MS = 500,
    NODE_TIMEOUT_MS = 15000,
    FULL_SYNC_DELAY_MS = 5000,
    NOT_READY_AFTER_MS = 40000,
    REPL_TIMEOUT_MS = 60000,
    FAILOVER_AFTER_MS = 5000,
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

/* Each write makes a key of its own. Bit n stands for the nth write to a slot. */
struct keys {
    uint64_t in[SLOTS];
};

/* A dataset at one point of a replication stream. */
struct copy {
    struct keys keys;
    int64_t offset;
    unsigned unfinished; /* slots that an atomic import has yet to hand over */
};

struct disk {
    struct config config; /* with id 0 on a blank one */
    struct keys keys;     /* none without AOF, which is modelled with `appendfsync always` */
    int host;             /* that a volume is bound to, or -1 */
    int stream;           /* that an RDB file is of, or 0 */
    int64_t offset;
};

/* What only a process without cluster mode has. */
struct plain_server {
    bool is_replica;
    struct plain_link *link; /* to its primary, or NULL */
    bool can_resume;         /* it has a "cached master" */
    bool has_backlog;
    int64_t backlog_start;
    int64_t ping_ms, cron_ms;
    bool paused;
    int refusals; /* its READONLY answers */
    int full_syncs;
    int saved_keys; /* how many it had when it last loaded or saved a snapshot */
};

struct process {
    int run; /* 0 for an unused entry */
    int ordinal, pod_uid, host, address;
    bool foreign, frozen, keeps_replicas;
    int64_t started_ms, loading_until_ms;
    struct config config;
    int64_t ran_ms; /* the last time that it did not hang */
    struct copy data;

    int stream, previous_stream; /* replication ids */
    int64_t previous_offset;
    struct copy wire; /* what has reached a replica's socket; it is applied at `wire_due_ms` */
    int64_t wire_due_ms, lag_ms;
    bool stalled; /* it answers, but nothing gets through its link */
    int primary_address, linked_run;
    int half_open_to; /* the address of a primary that died without a FIN, while the link still shows as up */
    int64_t linked_ms, link_lost_ms, sync_since_ms;
    bool has_synced;
    bool is_deposed; /* it lost its slots to the primary that it now follows, and Valkey will drop its keys */

    unsigned disclaimed, job_slots;
    int job_target; /* a run */

    struct plain_server plain;
};

struct pod_status {
    int address, container, ended_container;
    int64_t started_ms;
    bool running;
};

struct sim_pod {
    int uid;  /* 0 if there is none */
    int host; /* -1 while unscheduled */
    int shard, node_index, revision;
    int rule_shard, members_per_shard; /* as when it was made */
    unsigned preferred_hosts;
    int64_t admitted_ms; /* while there is none: when the hook lets the next be created, or 0 */
    int64_t created_ms;
    bool terminating;
    int64_t deleted_ms; /* when the hook lets a person's delete through at the latest, or 0 */
    int64_t stops_ms;   /* a preStop hook keeps the server running until then */
    bool is_stopping;   /* its kubelet has heard that it is terminating */
    struct pod_status actual, reported;
    int64_t restart_ms;
    struct leave_request leave_request;
    int connected_run, ended_run; /* as the reconciler's connection saw them */
    bool is_claim_read;           /* by this shardwarden process */
};

struct sim_host {
    bool off, cut, cordoned, has_rebooted;
    bool hidden;  /* from shardwarden alone */
    bool is_open; /* to new pods, as the API has it since `changed_ms` */
    int64_t changed_ms;
    int64_t heartbeat_ms, boot_ms; /* it powers on by itself at `boot_ms`, unless that is 0 */
};

enum weather {
    WEATHER_STORM,   /* any faults, on top of each other */
    WEATHER_SHOWERS, /* one crash at a time, which may lose only its last second */
    WEATHER_SQUALL,  /* one crash during a move, while replicas lag */
    WEATHER_PLANNED, /* drains, rollouts and scaling, which may lose nothing */

    /* Only without cluster mode. */
    WEATHER_SPLIT,    /* one partition at a time */
    WEATHER_FOG,      /* the primary only seems to be gone */
    WEATHER_BLACKOUT, /* every pod stops */
    WEATHER_COUNT,
};

/* What the reconciler last heard from a primary. */
struct last_word {
    int run, stream, keys;
    int64_t offset, asked_ms, stopped_ms; /* `stopped_ms` is 0 while it may be taking writes */
    bool closed;
    struct answer {
        int64_t offset, asked_ms;
    } older, newer; /* about half of EARLIER_ANSWER_MS apart */
};

struct world;

/* A script plays on a world whose shape is chosen at random, and which it may change. */
typedef void script(struct world *world);

struct scenario {
    const char *name;
    script *play;
};

/* All that differs between the modes. */
struct model {
    enum mode mode;
    script *prepare, *at_random;
    void (*conclude)(struct world *world, bool was_random); /* lifts all faults, and judges the outcome */
    const struct scenario *scenarios;
    const size_t *scenario_count;
    unsigned invariants; /* a bit for each that it must fail without */

    void (*start)(struct world *world, struct process *process);
    /* `disk` is NULL if what it wrote to is gone. */
    void (*stop)(struct world *world, struct process *process, struct disk *disk, bool is_clean);
    void (*describe)(struct world *world, struct arena *arena, const struct process *process,
                     struct report *report);
    void (*see_hang)(struct world *world, const struct process *process);
    script *see_fault;
};

extern const struct model cluster_model, plain_model;

struct world {
    const struct model *model;
    uint64_t random;
    int64_t now_ms;
    enum weather weather;
    bool volumes, aof, unreliable;
    bool atomic_moves; /* Valkey 9; otherwise Redis 7.0 */
    bool starts_in_order, failback;
    /* Labels follow the members, volumes excuse no pod from a rule, and a rollout waits for a scale-in. */
    bool follows_positions;
    bool replaces_when_told; /* a person runs `shardwarden replace` */
    int64_t api_back_ms;
    int64_t
        in_touch_since_ms; /* the end of the last absence, ours or the API server's, that the Lease shows */
    int members_per_shard, replicas, most_replicas, revision, host_count;

    struct sim_host hosts[MAX_HOSTS];
    struct sim_pod pods[MAX_PODS];
    struct disk disks[MAX_PODS];
    int deleted_claims[MAX_PODS];
    struct process processes[MAX_PROCESSES];
    struct process *processes_end; /* past the last that was ever used */
    int last_id, last_number;
    struct oracle *oracle;
    struct plain *plain; /* NULL in cluster mode */

    struct history history;
    struct arena record_arenas[2];
    int record_turn;
    const struct record *record;
    struct last_word last_words[MAX_SIGHTINGS];
    struct history told; /* the notes that have been Events */
    int64_t reconciler_back_ms;
    bool lost_last_failover;
    int64_t paused_ms; /* since when it has been about to act, or 0 */
    bool healthy, is_reinstalling, wants_survey;
    int next_pause_ms;   /* a scenario's: between the next plan that has an action, and acting on it */
    int evictions;       /* of ours */
    unsigned full_hosts; /* that have no room for another pod */

    struct buf *story; /* NULL unless it is wanted */
    enum {
        PERSON_IDLE,
        PERSON_PROMOTES,
        PERSON_PAUSES
    } person;
    bool has_persons_choice; /* of a primary */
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
struct process *world_process_of(struct world *world, int run);
struct process *world_process_in(struct world *world, const struct sim_pod *pod);
bool world_is_reachable(const struct world *world, const struct process *process);
bool world_is_in_sight(const struct world *world, int host); /* of shardwarden */
bool world_can_talk(const struct world *world, const struct process *a, const struct process *b);

/* Stable texts for numbers, so that a record can point at them. `prefix` is one letter. */
const char *world_name(char prefix, int number);
const char *world_pod_name(int ordinal);
int world_number(const char *name);

/* lifecycle.c: a process in cluster mode. */
void lifecycle_start(struct world *world, struct process *process);
void lifecycle_stop(struct world *world, struct process *process, struct disk *disk, bool is_clean);

/* gossip.c */
void gossip_step(struct world *world);
void gossip_meet(struct world *world, struct process *from, int address);
void gossip_greet(struct world *world, struct process *from);
void gossip_broadcast(struct world *world, struct process *from);
void gossip_follow(struct world *world, struct process *process, int parent);
void gossip_bump_epoch(struct process *process);
void gossip_promote(struct world *world, struct process *replica); /* it has yet to tell anyone */
bool gossip_can_win_votes(struct world *world, const struct process *replica);
unsigned gossip_slots_of(const struct config *config, int id);

/* replication.c */
void replication_step(struct world *world);
void replication_send(struct world *world, struct process *primary); /* after any change to its keys */
void replication_lose_primary(struct world *world, const struct process *primary);
bool replication_catch_up(struct world *world, struct process *replica);
int copy_key_count(const struct copy *copy);
void copy_drop_slots(struct copy *copy, unsigned slots);

/* migration.c */
void migration_step(struct world *world);
void migration_send_keys(struct world *world, struct process *source, struct process *target, int slot,
                         uint64_t keys);

/* clients.c */
void clients_step(struct world *world);
bool clients_are_served_by(const struct world *world, const struct process *process);

/* The running claimant of a slot with the latest epoch, or NULL. */
struct process *clients_primary_of(struct world *world, int slot);

/* commands.c: false if it got an error, or no answer. A command goes to the run that was probed. */
bool commands_apply(struct world *world, const struct command *command);

/* kube.c */
void kube_step(struct world *world);
void kube_kill(struct world *world, struct process *process);
void kube_load(struct world *world, struct process *process); /* from its disk, which may take a while */
void kube_power_off(struct world *world, int host);
void kube_remove_pod(struct world *world, struct sim_pod *pod);
void kube_remove_with_volume(struct world *world, int ordinal);
void kube_evict(struct world *world, int pod_uid);
int kube_free_address(struct world *world);
struct process *kube_spawn(struct world *world, int host, int address);
bool kube_is_settled(const struct world *world);

/* observe.c */
struct cluster_objects *observe_objects(struct world *world, struct arena *arena);
struct snapshot *observe_snapshot(struct world *world, struct arena *arena);
void observe_cluster_node(struct world *world, struct arena *arena, const struct process *process,
                          struct report *report);

/* placement.c */
const struct survey *placement_survey(const struct world *world, struct arena *arena,
                                      const struct settings *settings);
void placement_await_repair(struct world *world); /* if one is in sight, so that the next fault meets it */
bool placement_is_protected(struct world *world);
void placement_judge(struct world *world); /* once the cluster has converged */

/* glance.c: the reconciler asks each primary for its offset, between probes too. */
void glance_at(struct world *world, const struct process *process);
void glance_step(struct world *world);
void glance_see_close(struct world *world, const struct process *process);
size_t glance_sightings(const struct world *world, struct arena *arena, const struct sighting **sightings);

/* invariants.c */
void invariants_check_command(struct world *world, const struct command *command);
void invariants_check_release(struct world *world, int ordinal);
void invariants_check_healthy(struct world *world);
bool invariants_is_converged(struct world *world);

/* reconciler.c: one pass. Returns when the planner wants the next. */
int reconciler_pass(struct world *world);
void reconciler_restart(struct world *world);
void reconciler_forget(struct world *world);                               /* all that it keeps in memory */
bool reconciler_post(struct world *world, const struct status_note *note); /* false if it makes no Event */
void reconciler_save_record(struct world *world, const struct record *next);

/* faults.c */
void faults_inject(struct world *world);
void faults_interrupt(struct world *world); /* in the middle of a pass */
void faults_lift(struct world *world);
void faults_hinder_replica(struct world *world);
void faults_scale(struct world *world, int replicas);
void faults_kill(struct world *world, struct process *process);
void faults_freeze(struct world *world, struct process *process);
void faults_follow_advice_to_flush(struct world *world, int ordinal);
void faults_follow_advice_to_delete(struct world *world, int ordinal);
void faults_follow_advice_to_replace(struct world *world, int ordinal);
void faults_reinstall(struct world *world);

/* Those that are the same in both modes. Each picks its victim at random. */
script faults_kill_container, faults_delete_pod, faults_delete_pod_slowly, faults_force_delete_pod,
    faults_delete_all_pods, faults_lose_volume, faults_toggle_power, faults_toggle_partition,
    faults_cut_off_and_force_delete, faults_toggle_freeze, faults_toggle_drain, faults_roll;

/* schedule.c. `story` may be NULL. */
struct world *schedule_new(uint64_t seed, struct buf *story);
void schedule_free(struct world *world);

/* Lets time pass with no pass of the reconciler, or with one at the start. */
void schedule_wait(struct world *world, int duration_ms);
void schedule_step(struct world *world);
void schedule_run_for(struct world *world, int duration_ms);
void schedule_settle(struct world *world);

/* Plays the script, lifts all faults, and judges the outcome. If false, `violation` says what broke. */
bool schedule_run(const struct model *model, script *play, uint64_t seed, struct buf *story,
                  struct error *violation);

/* people.c */
script a_person_promotes_one_member_after_another, a_person_pauses_planned_work_again_and_again;
bool people_have_paused(const struct world *world);
const char *people_request_for(const struct world *world, struct arena *arena, int ordinal); /* or NULL */

/* scenarios.c */
extern const struct scenario scenarios[];
extern const size_t scenario_count;
