/* Whether the process at the other end of a new connection is still the pod that we dialled.
 * An IP is reused within seconds, and the pods of a node without power go on showing Running. Whoever has the
 * address now must get no password, and must not be taken for a member. */
#pragma once

#include "policy/model/host.h"
#include "policy/model/pod.h"

/* What we know from earlier connections to one pod. Zeroed at first. */
struct identity_history {
    char container_id[96], boot_id[48]; /* at the last accepted connection */
    bool went_silent;                   /* that connection ended, and not by an orderly close */
    int64_t heartbeat;                  /* of its node, first read after that; not above 0 until then */
};

/* All read after the connection was made. */
struct identity_facts {
    const struct pod *pod;        /* NULL if it is gone */
    const struct pod **claimants; /* the cached pods that show the same IP */
    size_t claimant_count;
    const struct host *host;
    int64_t heartbeat; /* as from hosts_heartbeat */
};

struct identity_claim {
    const char *uid, *ip, *container;
};

/* Whether the pod shows the container as running, also while it terminates. */
bool identity_may_run(const struct identity_claim *claim, const struct pod *pod);

/* Each returns why it may be someone else, or NULL. */

/* From the pod alone, so a cached pod can spare the API calls. */
const char *identity_doubt_pod(struct arena *arena, const struct identity_claim *claim,
                               const struct pod *pod);

/* Also brings the history up to date. */
const char *identity_doubt(struct arena *arena, const struct identity_claim *claim,
                           const struct identity_facts *facts, struct identity_history *history);
