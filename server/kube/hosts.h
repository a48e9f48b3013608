/* Kubernetes nodes, by point GET behind a cache: a list of a large cluster's nodes is huge. Safe from any
 * thread. Best effort: a failure is cached briefly too, and gives HOST_UNKNOWN. */
#pragma once

#include "policy/objects/host.h"
#include "server/kube/client.h"

struct hosts;

struct hosts *hosts_new(struct kube *kube);
void hosts_free(struct hosts *hosts);

/* No older than `max_age_ms`; waits for the API server for 1 s at most. Never NULL; lives in the arena. */
const struct host *hosts_get(struct hosts *hosts, struct arena *arena, const char *name, int64_t max_age_ms);

/* When the node last renewed its Lease, by its own clock, so compare it only with an earlier value. No older
 * than `max_age_ms`. 0 if it cannot be read. */
int64_t hosts_heartbeat(struct hosts *hosts, const char *name, int64_t max_age_ms);
