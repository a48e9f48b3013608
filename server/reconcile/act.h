/* Sends the commands of actions, in the order that commands_of gives. It decides nothing. */
#pragma once

#include "server/reconcile/cluster_worker.h"

/* Zeroed but for the first three. */
struct execution {
    struct arena *arena;
    struct plan *plan;
    bool urgent;    /* the plan's urgent actions, or all the others */
    bool overtaken; /* by a crash or a failover: nothing more is sent */

    struct progress *started;
    size_t count, finished;
};

/* False while keys are on their way. The execution and its plan must then be kept, for a call once the
 * mover's errand has ended. Urgent actions send no keys. */
bool cluster_act(struct cluster_worker *worker, struct execution *execution);
