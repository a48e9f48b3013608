#include "policy/access/identity.h"

static const struct container *container_named(const struct pod *pod, const char *name)
{
    for (size_t i = 0; i < pod->spec.container_count; i++)
        if (text_equal(pod->spec.containers[i].name, name))
            return &pod->spec.containers[i];
    return NULL;
}

bool identity_may_run(const struct identity_claim *claim, const struct pod *pod)
{
    const struct container *container = container_named(pod, claim->container);
    return container && container->running;
}

const char *identity_doubt_pod(struct arena *arena, const struct identity_claim *claim, const struct pod *pod)
{
    if (!pod || !text_equal(pod->meta.uid, claim->uid))
        return "the pod is gone";
    if (!text_equal(pod->ip, claim->ip))
        return "the pod's IP has changed";
    if (pod->finished)
        return "the pod has finished";
    /* Its container may end at any moment, and the kubelet frees the IP before it says so. */
    if (pod->meta.deleting)
        return "the pod is terminating";
    if (!identity_may_run(claim, pod))
        return arena_printf(arena, "container %s is not running", claim->container);
    return NULL;
}

/* A pod keeps its uid through a reboot of its node, and then gets a new IP, so its age alone says little. */
static int64_t last_start_ms(const struct pod *pod)
{
    int64_t latest = pod->meta.created_ms;
    for (size_t i = 0; i < pod->spec.container_count; i++)
        if (pod->spec.containers[i].started_ms > latest)
            latest = pod->spec.containers[i].started_ms;
    return latest;
}

static bool has_newer_claimant(const struct identity_facts *facts)
{
    for (size_t i = 0; i < facts->claimant_count; i++) {
        const struct pod *other = facts->claimants[i];
        bool shared_by_design = other->spec.host_network && facts->pod->spec.host_network;
        if (!text_equal(other->meta.uid, facts->pod->meta.uid) && !other->finished && !shared_by_design &&
            last_start_ms(other) > last_start_ms(facts->pod))
            return true;
    }
    return false;
}

const char *identity_doubt(struct arena *arena, const struct identity_claim *claim,
                           const struct identity_facts *facts, struct identity_history *history)
{
    const char *doubt = identity_doubt_pod(arena, claim, facts->pod);
    if (doubt)
        return doubt;
    if (has_newer_claimant(facts))
        return "a newer pod has its IP";

    const char *node = facts->pod->spec.node_name;
    const struct host *host = facts->host;
    if (host->presence == HOST_UNKNOWN && !host->forbidden)
        return arena_printf(arena, "its node %s cannot be checked just now", node);
    if (host->presence == HOST_DELETED)
        return arena_printf(arena, "its node %s is deleted", node);
    if (host->presence == HOST_PRESENT && !host->ready)
        return arena_printf(arena, "its node %s is not ready", node);

    struct identity_history now = {0};
    text_copy(now.container_id, sizeof now.container_id,
              span_of(container_named(facts->pod, claim->container)->id));
    text_copy(now.boot_id, sizeof now.boot_id, span_of(host->presence == HOST_PRESENT ? host->boot_id : ""));
    if (text_equal(now.container_id, history->container_id)) {
        if (!*now.boot_id)
            text_copy(now.boot_id, sizeof now.boot_id, span_of(history->boot_id));
        if (*history->boot_id && !text_equal(now.boot_id, history->boot_id))
            return arena_printf(arena, "its node %s has rebooted, and has not reported the pod since", node);
        if (history->went_silent && facts->heartbeat == HEARTBEAT_UNANSWERED)
            return arena_printf(arena, "it went silent, and its node %s cannot be checked just now", node);
        if (history->went_silent && history->heartbeat <= 0)
            history->heartbeat = facts->heartbeat;
        if (history->went_silent && facts->heartbeat && facts->heartbeat <= history->heartbeat)
            return arena_printf(arena, "it went silent, and its node %s has sent no heartbeat since", node);
    }
    *history = now;
    return NULL;
}
