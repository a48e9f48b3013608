/* All that one pass knows of one cluster: the planner's only input besides its history. */
#pragma once

#include "policy/model/desired_members.h"
#include "policy/model/host.h"
#include "policy/model/report.h"

/* The Kubernetes node of a recorded pod that no longer exists. */
struct abandoned_host {
    const char *name;
    const struct host *host;
    int64_t heartbeat_ms; /* not above 0 if it cannot be read */
};

/* The last COMMAND_PAUSE_WRITES or COMMAND_RESUME_WRITES that was sent, if it succeeded. Before Valkey 8.1 no
 * report shows a pause. */
struct pause_receipt {
    const char *run_id; /* NULL or "" if there is none */
    bool paused;
};

struct snapshot {
    const struct cluster_objects *objects; /* with at least one workload */
    const struct desired_members *desired;

    /* One of each for every pod, in the same order. */
    const struct report *reports;
    const struct host *const *hosts;
    const bool *tied_to_host; /* by a volume; needed only for pods that share a node with a shard-mate */
    /* Without cluster mode, the uids of its claims, comma-separated. NULL while they are being read, and ""
     * if it has none or they cannot be read. */
    const char *const *claim_uids;

    const struct abandoned_host *abandoned_hosts;
    size_t abandoned_host_count;

    const struct sighting *sightings; /* at most one for each run id */
    size_t sighting_count;

    const struct survey *survey;  /* NULL unless the last plan wanted one, and it has come */
    const char *eviction_failure; /* why one of ours was lately refused; may be NULL */

    struct pause_receipt pause;
    const char
        *routed_pod_uid; /* that the Service for writes was last found or made to select; may be NULL */
    const char *service_failure; /* why a Service cannot be kept; may be NULL */
    bool cannot_route;           /* that for writes is not ours to move, so nothing waits for it */

    const char *move_failure;   /* why slots lately failed to move, or "" */
    const char *big_key;        /* the key that has stopped them, with its size and its pod; may be NULL */
    bool big_key_lacks_room;    /* in a container's memory; otherwise it would freeze them for too long */
    const char *job_refusal;    /* why CLUSTER MIGRATESLOTS was lately refused; may be NULL */
    const char *denial;         /* a command that an ACL lately refused us, or "" */
    bool only_fails_over;       /* the pass will drop all else, as it is still waiting for the API server */
    int64_t in_touch_ms;        /* for how long the API server has answered without a break */
    int slot_count;             /* SLOT_COUNT, but fewer in the simulator */
    int64_t steady_ms, wall_ms; /* when the last report came in */
};
