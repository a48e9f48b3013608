/* Reads the records that `shardwarden status` shows, and what tells whether they are fresh. */
#pragma once

#include "server/cli/flags.h"
#include "server/cli/status_view.h"
#include "server/kube/client.h"

/* Zero all but the first four fields. It remembers signs of life from one fetch to the next, in `arena`. */
struct status_query {
    struct kube *kube;
    const char *namespace, *cluster; /* NULL for all */
    bool check_workloads;

    struct arena arena;
    struct known_lease *leases;
    size_t lease_count;
    struct known_heartbeat *heartbeats;
    size_t heartbeat_count;
    int64_t clock_offset_ms; /* of the API server */
    unsigned fetches;
};

struct status_result {
    struct view *views; /* in the API's order: by namespace and name */
    size_t count;
    struct kube_answer failure;
};

/* A cluster that does not exist gives no view, and is no failure. */
bool status_fetch(struct status_query *query, struct arena *arena, struct status_result *result);

/* After a long gap between fetches, a change no longer shows that the reconciler lives now. */
void status_forget_signs_of_life(struct status_query *query);

/* Opens `kube`, and takes the namespace and the cluster from the command line. Disconnect either way. */
bool status_connect(struct status_query *query, const struct options *options, struct error *error);
void status_disconnect(struct status_query *query);

/* The sentence for a result without a view. */
const char *status_nothing_found(const struct status_query *query, struct arena *arena);
