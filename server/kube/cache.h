/* The opted-in workloads, their pods and the records, kept current by watches. Safe from any thread.
 * Cached objects never change. What a function returns stays valid until its arena is freed. */
#pragma once

#include "policy/model/cluster_objects.h"
#include "server/kube/client.h"

struct cache;

/* `namespaces` is comma-separated, or NULL for all. */
struct cache *cache_start(struct kube *kube, const char *namespaces);
void cache_stop(struct cache *cache);

/* Every watch has listed once, but for namespaces that are forbidden: deleting one takes our Role there with
 * it, and must not stop the others. */
bool cache_is_synced(struct cache *cache);
bool cache_has_listed(struct cache *cache, const char *namespace);

/* Never NULL; empty if nothing is known of the cluster. */
struct cluster_objects *cache_cluster(struct cache *cache, struct arena *arena, const char *namespace,
                                      const char *name);

/* NULL if it is not there, or did not opt in. */
const struct pod *cache_pod(struct cache *cache, struct arena *arena, const char *namespace,
                            const char *name);
const struct workload *cache_workload(struct cache *cache, struct arena *arena, enum workload_kind kind,
                                      const char *namespace, const char *name);

/* Across clusters. Each returns the count. */
size_t cache_workloads_in(struct cache *cache, struct arena *arena, const char *namespace,
                          const struct workload ***workloads);
size_t cache_pods_at(struct cache *cache, struct arena *arena, const char *ip, const struct pod ***pods);

/* Waits until the cache has changed since `*version`, and updates that. False at the steady-clock deadline.
 * Start with a version of 0, which returns at once. */
bool cache_await_change(struct cache *cache, uint64_t *version, int64_t deadline_ms);

/* Calls `changed` now for every known cluster, and then from a watch thread whenever an object of a cluster
 * comes, changes or goes. It must be quick, and must not call the cache. There is one listener; NULL removes
 * it, and returns once no call is under way. */
void cache_listen(struct cache *cache,
                  void (*changed)(void *context, const char *namespace, const char *name), void *context);
