#include "server/valkey/directory.h"

#include "server/kube/cache.h"
#include "server/kube/hosts.h"
#include "server/valkey/pool.h"

enum {
    CALL_TIMEOUT_MS = 3000,
    HOST_MAX_AGE_MS = 1000
};

static bool get(const struct services *services, struct arena *arena, const char *namespace, const char *kind,
                const char *name, const struct json_shape *shape, struct kube_answer *answer)
{
    return kube_get(services->kube, arena, (struct kube_name){"/api/v1", namespace, kind, name}, shape,
                    CALL_TIMEOUT_MS, answer);
}

static int64_t heartbeat(const void *context, const char *node)
{
    const struct services *services = context;
    return hosts_heartbeat(services->hosts, node, 0);
}

static bool look_up(const void *context, struct arena *arena, const char *namespace, const char *name,
                    struct identity_facts *facts, struct error *error)
{
    const struct services *services = context;
    struct kube_answer answer;
    if (!get(services, arena, namespace, "pods", name, pod_shape, &answer))
        return answer.not_found || error_set(error, "%s", answer.error.text);
    facts->pod = pod_decode(arena, answer.object);
    facts->claimant_count = cache_pods_at(services->cache, arena, facts->pod->ip, &facts->claimants);
    facts->host = hosts_get(services->hosts, arena, facts->pod->spec.node_name, HOST_MAX_AGE_MS);
    return true;
}

static void read_source(const void *context, struct arena *arena, const char *namespace,
                        enum source_kind kind, const char *name, struct source *source)
{
    static const struct json_shape shape[] = {{"data", NULL}, {"binaryData", NULL}, {0}};
    struct arena scratch = {0};
    struct kube_answer answer;
    if (get(context, &scratch, namespace, kind == SOURCE_SECRET ? "secrets" : "configmaps", name, shape,
            &answer)) {
        source_decode(arena, kind, answer.object, source);
    } else {
        source->error = answer.status == 404   ? "it does not exist"
                        : answer.status == 403 ? "forbidden"
                        : answer.status        ? arena_printf(arena, "HTTP status %d", answer.status)
                                               : "the API server does not answer";
        source->passing = answer.status != 404 && answer.status != 403;
    }
    arena_free(&scratch);
}

struct pool *pool_new(const struct services *services)
{
    return pool_open(&(struct directory){services, look_up, read_source, heartbeat});
}
