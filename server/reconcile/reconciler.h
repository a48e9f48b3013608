/* Keeps every cluster that this installation owns, while it holds the Lease. Each cluster has a thread of its
 * own, so that a stuck one stalls no other. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "server/runtime/services.h"

struct reconciler;

/* `*stuck` is true while a cluster's thread is stuck. The reconciler then stops the others, and leaves the
 * Lease to a standby. Both arguments must outlive it. */
struct reconciler *reconciler_start(const struct services *services, atomic_bool *stuck);

/* Returns once nothing acts any more. Only then may the Lease be given up. False if a stuck thread is left
 * behind, so that the services must not be freed. */
bool reconciler_stop(struct reconciler *reconciler);
