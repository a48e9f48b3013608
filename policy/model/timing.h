/* Every duration that the planner uses. Time schedules work, and proves nothing: the only waits that count as
 * evidence are the functions at the end, which follow from a server's own configuration. */
#pragma once

#include "policy/model/report.h"

/* Promise 3 allows the loss of this much of a crashed primary's writes. */
enum {
    LAST_SECOND_MS = 1000,
    /* A primary that starts takes no write for 2 s. Half of that is for seeing, and half for acting. */
    RESTART_TAKES_MS = 1000,
    SNAPSHOT_LIFETIME_MS = 1000,
    /* Without cluster mode the primary is asked this often. The two together make the last second. */
    SOLE_PRIMARY_GLANCE_MS = 200,
    EARLIER_ANSWER_MS = 800,
};

/* When to look again, unless something wakes us. */
enum {
    LOOK_AT_REST_MS = 4000,
    LOOK_WHILE_UNWELL_MS = 2000,
    LOOK_AFTER_ACTION_MS = 20,
    LOOK_CLOSELY_MS = 50, /* for what sends no event: a link going down, a port opening, a job ending */
    LOOK_WHILE_WORKING_MS = 100,
    CLOSE_WATCH_LASTS_MS = 20000, /* what drags on for longer is looked at a tenth as often */
};

/* How long a command gets to show its effect before it is sent again. */
enum {
    MEET_AGAIN_MS = 300,
    BLOCKED_MEET_AGAIN_MS = 5000,
    JOIN_AGAIN_MS = 500,
    COMMAND_AGAIN_MS = 1000, /* ADDSLOTS, RESET and FORGET */
    CONFIG_AGAIN_MS = 5000,
    EVICT_AGAIN_MS = 2000,
    STEP_AGAIN_MS = 2000,
    FAILED_STEP_AGAIN_MS = 15000, /* each try forks the source */
    FORCED_ELECTION_MS = 300,
    FAILOVER_TIMEOUT_MS = 5500, /* Valkey gives up after 5 s */
    HEIR_TAKES_OVER_MS = 12000, /* a promotion that comes later than this after our try is not ours */
    /* A primary that restarted empty wipes its replica after repl-diskless-sync-delay, 5 s by default. */
    GIVE_UP_ON_VOTES_MS = 1500,
};

/* Reports are not taken at one instant, and gossip takes a moment, so a state counts only once it has lasted.
 */
enum {
    STALE_IS_REAL_MS = 150,
    DEPOSED_IS_REAL_MS = 1000,
    STALL_IS_REAL_MS = 1500,
    UNANSWERED_PING_IS_REAL_MS = 2000,
    STREAM_STARTS_MS = 1500, /* after a full sync, writes wait for the replica's next acknowledgement */
    IGNORED_IS_REAL_MS = 2000,
    SHORTAGE_IS_REAL_MS = 2000,
    UNOWNED_IS_REAL_MS = 3000,
    CALM_IS_REAL_MS = 3000,
    RECOVERY_IS_REAL_MS = 15000, /* a crash loop and a failing sync both have good moments */
    SWAP_IS_REAL_MS = 10000,     /* of ids between pods; a kubelet reports new addresses sooner */
};

/* Patience with others, who may be about to do the job. */
enum {
    AWAIT_REPLICA_MS = 1000,    /* one that missed a probe may have the best copy */
    AWAIT_REDIRECTS_MS = 1000,  /* clients that connect for each request show only by their redirects */
    AWAIT_EPOCH_MS = 5000,      /* for an owner to take one that outranks a stale view */
    AWAIT_OWN_LOGIN_MS = 8000,  /* a replica's own login gets this long before it is replaced */
    AWAIT_RESHARD_MS = 10000,   /* an open slot that is not ours may be a person's reshard */
    AWAIT_LISTENING_MS = 10000, /* a server that refuses for longer is let go */
    AWAIT_RESTART_MS = 15000,   /* a start script may keep a primary from listening until it is replaced */
    AWAIT_CHART_MS = 30000,     /* a chart assigns the slots first, and attaches the replicas later */
    AWAIT_DELETIONS_MS = 30000, /* for a replica to hear that its primary has dropped its keys */
    AWAIT_DRAIN_MS = 60000,     /* for a replica on a cordoned node to be moved */
    /* A member that could not save forgets that when it restarts, and its disk is as full as before. */
    AWAIT_NEXT_SAVE_MS = 300000,
    AWAIT_EVICTION_MS = 120000, /* for a handover, and for a disruption budget */
    /* Later, a primary that loaded a stale RDB file has taken enough writes to be the better copy. */
    JUST_RESTARTED_MS = 20000,
};

/* For how long a handover that a person made is left alone. `promote --for` has the same default. */
enum {
    MANUAL_CHOICE_LASTS_MS = 3600000,
    JUST_SEEN_MS = LOOK_AT_REST_MS + 2000, /* by the last pass or so */
};

/* Pods start and stop, so a fault is news only once it has outlasted that. */
enum {
    VACANCY_IS_NEWS_MS = 2000,
    PENDING_IS_NEWS_MS = 3000,
    OBSTACLE_IS_NEWS_MS = 5000,
    SILENCE_IS_NEWS_MS = 10000,
    BLOCKED_BUS_IS_NEWS_MS = 15000,
    DOWN_LINK_IS_NEWS_MS = 20000,
    SLOW_FORMING_IS_NEWS_MS = 30000,
    EXPOSURE_IS_NEWS_MS = 60000, /* while a member is away, as in any rollout */
    LOSS_STAYS_NEWS_MS = 60000,
};

/* Without cluster mode. */
enum {
    SOLE_PRIMARY_PING_MS = 1000, /* Valkey's own 10 s would make any shorter silence mean nothing */
    /* Once a successor is promoted, the pause must outlast any absence of ours. We end it ourselves. */
    LONGEST_PAUSE_MS = 24 * 3600 * 1000,
    BUSY_FACTOR = 6,             /* of failover-after, for a server whose host still answers */
    HOST_ANSWER_LASTS_MS = 2000, /* through the gaps between two connections */
    FIRST_ANSWER_MS = 500,       /* by then a host that is there has taken a new connection */
    SYNC_BEGINS_MS = 5000,       /* repl-diskless-sync-delay, by default */
    AWAIT_STATUS_MS = 3000,      /* for a pod that may be running already, before keys are given up */
    AWAIT_CATCH_UP_MS = 2000,    /* writes are paused meanwhile */
    SWITCH_AGAIN_MS = 10000,     /* after that was not enough */
    FAILBACK_AGAIN_MS = 60000,   /* the same, where nobody waits for it */
    LOOK_WHILE_PAUSED_MS = 5,
    FENCE_AGAIN_MS = 100,
    /* Nothing tells when each node's proxy has followed a Service. Most do at once, but may pace themselves
     * to one change a second. */
    SERVICE_MOSTLY_MOVES_MS = 200,
    SERVICE_SURELY_MOVES_MS = 1500,
    SLOWEST_SERVICE_MOVES_MS = 5000, /* allowed for only where no client waits meanwhile */
    LONGEST_HOMECOMING_MS = 3000,    /* the API server gives up on the hook for new pods after 5 s */
    STEP_DOWN_TAKES_MS = 5000,       /* at the most, also if the Service cannot be moved */
    UNRECORDED_LASTS_MS = 300000,    /* what a pass saw and could not write down */
    STRAY_CLIENTS_LAST_MS = 300000,  /* one may have connected to a demoted primary, and be slow to write */
};

/* A repair costs a full sync, so it waits out the drains of a node upgrade, and is slow to try again. */
enum {
    REPAIR_CALM_MS = 60000,
    HOUR_MS = 3600000,
    EAGER_REPAIRS = 3, /* until so many have failed, a new node is tried at once */
};

/* 1 after the first failure, and twice as many after each further one, up to a day. */
int timing_hours_after_failed_repairs(int failures);

/* For how long a MIGRATE of so much freezes its source, and for part of that its target. */
int64_t timing_freeze_ms(int64_t bytes);

/* How long a MIGRATE of so much waits for its target, after so many in a row have timed out. */
int64_t timing_migrate_timeout_ms(int64_t bytes, int timeouts, int64_t longest_freeze_ms);

/* The rest after the last of those, which had frozen the source for `frozen_ms`. */
int64_t timing_rest_after_timeouts_ms(int timeouts, int64_t frozen_ms);

int64_t timing_node_timeout_ms(const struct report *report);

/* By then each node has pinged every other. */
int64_t timing_all_pinged_ms(const struct report *report);

/* For how long a dead node, or an old address, can seem alive to its peers. */
int64_t timing_seems_alive_ms(const struct report *report);

/* A replica's link that has been idle for so long has missed a ping. */
int64_t timing_dead_link_ms(const struct report *report);

/* For how long a replica can show a link as up whose other end lost power. */
int64_t timing_half_open_link_ms(const struct report *report);

/* The shortest silence that says anything of a primary. By then it has missed a ping; and, with a
 * `max_lag_ms` for min-replicas-to-write, has stopped taking writes if it still runs. */
int64_t timing_telling_silence_ms(int64_t ping_ms, int64_t max_lag_ms);

/* The same from its report. */
int64_t timing_telling_silence_of(const struct report *report);
