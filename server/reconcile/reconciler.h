/* Keeps every cluster that this installation owns, while it holds the Lease. Each cluster has a thread of its
 * own, so that a stuck one stalls no other. */
#pragma once

#include "server/runtime/services.h"

struct reconciler;

/* `services` must outlive it. */
struct reconciler *reconciler_start(const struct services *services);

/* Returns once nothing acts any more. Only then may the Lease be given up. */
void reconciler_stop(struct reconciler *reconciler);
