/* Plain Valkey replication, for `mode: replication`: servers that forget their role when they restart, links
 * that follow an address or a name, and clients behind a Service. */
#pragma once

#include "policy/planner/plan.h"
#include "tests/sim/world.h"

enum {
    PLAIN_TICK_MS = SOLE_PRIMARY_GLANCE_MS,
    PLAIN_PORT = 6379,
    MAX_LINKS = 32,
    MAX_RUNS = 2048,
    MAX_PLAIN_WRITES = SLOTS * MAX_WRITES, /* `struct keys` is one set here, with bit n for the nth write */
    PING_BYTES = 14,
    WRITE_BYTES = 31,
    QUICK_ROUTE_MS = 150, /* that a proxy takes to follow a Service */
    PACED_ROUTE_MS = 1000,
    SLOW_ROUTE_MS = 4000,
    LEASE_SHOWS_MS = 3000, /* an absence of this length */
    HOME = 0,              /* the ordinal that the chart makes primary */
};

/* What a replica's `primary_address` may be, besides an address. */
enum {
    FOLLOWS_NOBODY = 0,
    FOLLOWS_HOME = -1
};

enum link_state {
    LINK_AWAITING_COPY,
    LINK_COPYING,
    LINK_ONLINE
};

/* A TCP connection. An end is NULL once it has closed, which the other learns only if the network lets it. */
struct plain_link {
    struct process *source, *replica;
    int source_host, replica_host;
    enum link_state state;
    int64_t due_ms, heard_ms, acked_ms;
};

/* One on each host. It keeps its connection until that is closed, or has been silent for a while. */
struct plain_client {
    int run;     /* that it is connected to, or 0 */
    int address; /* that its host's rules send the Service to, or 0 */
    int64_t reroute_ms;
    int64_t refused_since_ms; /* with READONLY, or 0 */
    bool was_refused;         /* its last write too */
};

/* What the oracle keeps of one process. */
struct plain_run {
    bool warned_of;      /* a DataLost Event came while it was a primary without the vote */
    int64_t stray_ms;    /* since when each probe has found it calling itself primary beside the real one */
    int64_t seen_ms;     /* as a primary, the last time, by this shardwarden process */
    int64_t recorded_ms; /* the same, by a pass that wrote the record */
    int64_t probed_ms;
};

struct plain_oracle {
    struct {
        int64_t made_ms;
        int taker;
    } writes[MAX_PLAIN_WRITES];
    int write_count;
    struct plain_run runs[MAX_RUNS];
    int chosen; /* the run that the record last named as the primary */
    int chosen_ordinal;
    int overwritten_unseen;    /* a later run of that member which has synced since its last probe, or 0 */
    int reigning;              /* the run that the record names */
    struct process last_ended; /* of those with the vote */

    struct keys made;
    struct keys owed;        /* what the chosen one had, and has taken since */
    struct keys doomed;      /* owed, and left behind on some copy by a choice of ours */
    struct keys stray;       /* taken by a process that was not the chosen one */
    struct keys last_second; /* of a primary that crashed, or that we lost sight of */
    struct keys seen;        /* on a primary, by this shardwarden process */
    struct keys recorded;    /* and by a pass that then wrote the record */
    struct keys reported;
};

struct plain {
    bool saves_snapshots;
    int min_replicas, max_lag_ms;
    int write_percent; /* of the steps */
    int route_lag_ms;  /* the longest that a host takes to follow the Service */
    bool parses_record;
    bool is_foggy, is_deleting;

    struct plain_link links[MAX_LINKS];
    int link_count; /* past the last that was ever used */
    struct plain_client clients[MAX_HOSTS];
    bool has_service;
    int selected_uid;

    int64_t planned_ms, next_pass_ms;
    uint64_t watched;    /* a digest of what would wake the reconciler */
    int64_t hindered_ms; /* the last time that it was away, or lost a command or a write to the API */
    int receipt_run;     /* see struct pause_receipt */
    bool receipt_paused;
    int routed_uid;        /* as this shardwarden process knows it, or -1 */
    bool warned_of_rivals; /* by a TwoPrimaries Event */

    struct plain_oracle oracle;
};

#define EACH_SERVER(name, world)                                                            \
    for (struct process *name = (world)->processes; name != (world)->processes_end; name++) \
        if (name->run)
#define EACH_LINK(name, world)                            \
    for (struct plain_link *name = (world)->plain->links; \
         name != (world)->plain->links + (world)->plain->link_count; name++)

/* servers.c */
void plain_start(struct world *world, struct process *process);
void plain_stop(struct world *world, struct process *process, struct disk *disk, bool is_clean);
void plain_describe(struct world *world, struct arena *arena, const struct process *process,
                    struct report *report);
void plain_save(struct world *world, struct process *process);
void plain_servers_step(struct world *world);
bool plain_is_serving(const struct world *world, const struct process *process);
bool plain_takes_writes(const struct world *world, const struct process *process);
void plain_lead(struct world *world, struct process *process);
void plain_follow(struct world *world, struct process *process, int address);

/* False if it got an error, or no answer. */
bool plain_apply(struct world *world, const struct command *command);

/* links.c */
void links_step(struct world *world);
void links_dial(struct world *world, struct process *replica);
void links_hang_up(struct world *world, struct process *replica);
void links_drop_replicas(struct world *world, const struct process *source);
void links_flush(struct world *world, const struct process *source);
int links_count(const struct world *world, const struct process *source);
int links_count_good(const struct world *world, const struct process *source);
bool links_joins(const struct process *replica, const struct process *source);

/* service.c */
void service_step(struct world *world);
void service_drop_clients(struct world *world, const struct process *process);
int service_count_clients(const struct world *world, const struct process *process);

/* pass.c */
void plain_pass(struct world *world);
bool plain_is_pass_due(struct world *world);
void plain_lose_touch(struct world *world, int duration_ms);
void plain_restart_reconciler(struct world *world, int away_ms);

/* judge.c has the oracle. It reads the model, the Events, and who the record names. */
struct process *judge_chosen(struct world *world);                /* NULL unless it runs */
bool judge_see_write(struct world *world, struct process *taker); /* adds its key; false once none is left */
void judge_see_refusal(struct world *world, const struct plain_client *client);
void judge_see_glance(struct world *world, const struct process *process);
void judge_see_probe(struct world *world, const struct process *process);
void judge_see_overwrite(struct world *world, const struct process *replica, const struct plain_link *link);
void judge_see_halt(struct world *world, const struct process *process); /* a crash or a hang */
void judge_see_end(struct world *world, const struct process *process);
void judge_see_record(struct world *world, const struct keys *seen);
void judge_see_loss_event(struct world *world);
void judge_see_restart(struct world *world);
void judge_check_release(struct world *world, const struct process *process);
void judge_outcome(struct world *world);

/* checks.c: decisions that are wrong even where no key happens to be lost. */
void checks_plan(struct world *world, const struct plan *plan);
bool checks_is_converged(struct world *world);

/* weather.c */
void plain_wait(struct world *world, int duration_ms); /* with no pass */
void plain_run_for(struct world *world, int duration_ms);
void plain_settle(struct world *world);
void plain_lift(struct world *world);
void plain_interrupt(struct world *world); /* a fault in the middle of a pass */
void plain_cut_power(struct world *world, int host, int duration_ms);
void plain_stop_api(struct world *world, int duration_ms);
void plain_scale(struct world *world, int replicas);
void plain_stop_everything(struct world *world, bool is_clean);
script long_storm;

/* scenarios.c */
extern const struct scenario plain_scenarios[];
extern const size_t plain_scenario_count;
