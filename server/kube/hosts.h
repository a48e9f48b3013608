/* Kubernetes nodes, by point GET behind a cache: a list of a large cluster's nodes is huge. Safe from any
 * thread. Best effort: a failure is cached briefly too, and gives HOST_UNKNOWN. */
#pragma once

#include "policy/model/host.h"
#include "server/kube/client.h"

struct hosts;

struct hosts *hosts_new(struct kube *kube);
void hosts_free(struct hosts *hosts);

/* No older than `max_age_ms`; waits for the API server for 1 s at most. Never NULL; lives in the arena. */
const struct host *hosts_get(struct hosts *hosts, struct arena *arena, const char *name, int64_t max_age_ms);

/* Of the named nodes that are cached, reads again those older than `max_age_ms`, the oldest first. It stops
 * once `budget_ms` is spent, but reads one at least. hosts_get with HOSTS_ANY_AGE then waits only for new
 * nodes. */
void hosts_refresh(struct hosts *hosts, const char *const *names, size_t count, int64_t max_age_ms,
                   int budget_ms);
#define HOSTS_ANY_AGE INT64_MAX

/* When the node last renewed its Lease, by its own clock, so compare it only with an earlier value. No older
 * than `max_age_ms`. 0 if it has none or we may not read it; HEARTBEAT_UNANSWERED if the call failed. */
int64_t hosts_heartbeat(struct hosts *hosts, const char *name, int64_t max_age_ms);

/* The rest never ask the API server. */

/* NULL unless it was read within `max_age_ms`. */
const struct host *hosts_peek(struct hosts *hosts, struct arena *arena, const char *name, int64_t max_age_ms);

/* Whether hosts_get would answer from the cache. */
bool hosts_is_fresh(struct hosts *hosts, const char *name, int64_t max_age_ms);

/* HEARTBEAT_UNANSWERED unless it was asked for at the steady-clock time `since_ms` or later. */
int64_t hosts_peek_heartbeat(struct hosts *hosts, const char *name, int64_t since_ms);
