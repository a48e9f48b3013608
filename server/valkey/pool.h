/* The connections to the pods of one cluster. A pool belongs to one thread.
 * It finds each pod's port, password and TLS settings, and dials only the pod's current IP. */
#pragma once

#include "base/text.h"
#include "policy/model/pod.h"
#include "policy/model/report.h"
#include "server/runtime/services.h"
#include "server/valkey/reply.h"

struct pool;

struct pool *pool_new(const struct services *services);
void pool_free(struct pool *pool);

struct pool_target {
    const struct pod *pod;
    const struct settings *settings; /* its workload's */
};

/* Probes all targets at once, and fills one report for each, in the arena. Connections to other pods are
 * closed, but for a while not that to a primary, which may outlive its pod. Every report answers commands
 * sent during this call, never an older probe. A node that missed the last deadline is not waited for again
 * until it answers, so one hung node costs the others one deadline, once. */
void pool_observe(struct pool *pool, struct arena *arena, const struct pool_target *targets, size_t count,
                  struct report *reports);

/* What each primary last said, up to now. Whenever the pool waits, it keeps these fresh. Returns the count.
 */
size_t pool_sightings(struct pool *pool, struct arena *arena, const struct sighting **sightings);

/* Sleeps until `wake_fd` is readable, a connection breaks, a late node answers, or the time is up.
 * It does not read `wake_fd`. */
void pool_wait(struct pool *pool, int wake_fd, int timeout_ms);

/* Whether a connection has broken, or a process is known to have ended, since the last pool_observe. */
bool pool_is_alarmed(const struct pool *pool);

/* How many calls of pool_observe have ended such an alarm. */
uint64_t pool_alarm_count(const struct pool *pool);

/* As pool_wait, but of all that can happen to a node only an alarm ends it. */
void pool_watch(struct pool *pool, int wake_fd, int64_t deadline_ms);

/* pool_call gives up once `stop_fd` is readable. */
void pool_stop_with(struct pool *pool, int stop_fd);

/* Lets a second pool in wherever `from` got in, also with a password or a CA that its Secret no longer has.
 */
void pool_copy_logins(struct pool *pool, const struct pool *from, const struct pool_target *targets,
                      size_t count);

struct pool_call {
    const char *pod_uid;
    const struct span *words;
    size_t word_count;
    struct reply reply; /* filled in, in the arena */
};

/* Sends all calls at once, pipelined in order for each pod, and waits for their replies.
 * It never dials: a command goes only to the very process that the last pool_observe reported as up or
 * loading. A connection that misses the deadline is closed, so that nothing runs late. */
void pool_call(struct pool *pool, struct arena *arena, struct pool_call *calls, size_t count, int timeout_ms);

struct pool_login {
    const char *user;     /* "" for the default user */
    struct span password; /* empty if there is none */
};

/* How we log in to that pod; valid until the next pool_observe. */
struct pool_login pool_login(struct pool *pool, const char *pod_uid);
