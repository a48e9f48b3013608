#include "policy/status/exposure.h"

#include "policy/model/keys.h"
#include "policy/placement/primaries.h"
#include "policy/planner/tenure.h"

enum {
    MOST_NAMES = 3
};

/* NULL if it survives them all. */
static const char *cause_of(struct arena *arena, const struct status *survival)
{
    const struct status_loss *first = NULL;
    const char *names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < survival->loss_count; i++) {
        const struct status_loss *loss = &survival->losses[i];
        if (loss->survives)
            continue;
        first = first ? first : loss;
        if (++count <= MOST_NAMES)
            names = arena_join(arena, names, " or ", arena_printf(arena, "%s %s", loss->kind, loss->name));
    }
    if (!first)
        return NULL;
    return arena_printf(arena, "The cluster would not survive the loss of %s%s. %s", names,
                        count > MOST_NAMES ? ", among others" : "", first->outcome);
}

static const char *why_replication_is_exposed(const struct topology *topology,
                                              const struct prognosis *prognosis)
{
    const struct settings *settings = topology->settings;
    if (settings_are_passive(settings))
        return "Set " KEY_PREFIX "manage to full";
    if (settings->failover_after_ms == TAKEOVER_NEVER)
        return "Set " KEY_PREFIX "failover-after to a duration, such as 5s";
    if (settings->zone_spread == SPREAD_OFF && prognosis->survival.survives_node_loss)
        return "Pods are spread over zones only if " KEY_PREFIX "zone-spread is preferred or required";
    return prognosis->survival.survives_node_loss
               ? "These nodes allow nothing better, given where each pod and its volumes can run. Add nodes "
                 "in other zones"
               : "These nodes allow nothing better, given where each pod and its volumes can run. Add nodes";
}

static const char *why_nothing_is_better(struct plan *plan, const struct prognosis *prognosis)
{
    const struct topology *topology = plan->topology;
    size_t shards = topology->owner_count, needed = primaries_domains_needed(shards);
    if (topology->standalone)
        return "No placement of the pods changes that";
    if (topology->settings->replicas_per_shard == 0)
        return "Raise " KEY_PREFIX "replicas-per-shard, and the number of pods with it";
    if (needed == 0)
        return "With fewer than three shards no placement leaves a majority. Scale out to three";
    bool lacks_hosts = prognosis->hosts < needed;
    if (!lacks_hosts && topology->settings->zone_spread == SPREAD_OFF &&
        prognosis->survival.survives_node_loss)
        return "Pods are spread over zones only if " KEY_PREFIX "zone-spread is preferred or required";
    if (!lacks_hosts && (prognosis->zones >= needed || prognosis->zones == 0))
        return "These nodes allow nothing better, given where each pod and its volumes can run";
    const char *kind = lacks_hosts ? "node" : "zone";
    size_t have = lacks_hosts ? prognosis->hosts : prognosis->zones;
    return arena_printf(
        plan->arena,
        "These nodes allow nothing better: %zu shards need %zu %ss, so that most primaries outlive "
        "any one, and the pods can use %zu. Add %s%s",
        shards, needed, kind, have, lacks_hosts ? "nodes" : "nodes in other zones",
        have >= primaries_domains_needed(shards + 1) ? ", or use one shard more or one fewer" : "");
}

static const char *cure_by_handover(struct plan *plan)
{
    if (settings_are_passive(plan->topology->settings))
        return "Other primaries would cure that. Set " KEY_PREFIX "manage to heal or full";
    EACH_SHARD (shard, plan->topology)
        if (tenure_kept_until(plan, shard))
            return arena_printf(plan->arena, "The pods are placed well. %s",
                                tenure_describe_keeping(plan, shard));
    return "The pods are placed well, and the primaries are spread once the cluster is calm";
}

static const char *cure_of(struct plan *plan, const struct prognosis *prognosis)
{
    struct arena *arena = plan->arena;
    const struct node *mover = prognosis->mover;
    if (topology_is_in(plan->topology, IN_REPLICATION) &&
        (prognosis->cure == CURE_NONE || prognosis->cure == CURE_HANDOVER))
        return why_replication_is_exposed(plan->topology, prognosis);
    switch (prognosis->cure) {
    case CURE_WHOLENESS:
        return "No pod is moved until every member is up and in sync";
    case CURE_UNDER_WAY:
        return arena_printf(arena, "shardwarden is moving %s to a better node", plan->repair.member);
    case CURE_UNKNOWN_YET:
        return "shardwarden is looking for better nodes";
    case CURE_UNKNOWN:
        return arena_printf(arena, "shardwarden cannot look for better nodes: %s",
                            plan->topology->snapshot->survey->failure);
    case CURE_HANDOVER:
        return cure_by_handover(plan);
    case CURE_EVICTION:
        return arena_printf(
            arena, "It survives more with %s on node %s. %s", mover->name, prognosis->target,
            prognosis->obstacle
                ? prognosis->obstacle
                : "shardwarden moves it once the cluster and its nodes have been calm for a minute");
    case CURE_REPLACEMENT:
        return arena_printf(
            arena,
            "It survives more with %s on node %s, but claim %s ties that pod to %s. If a new volume "
            "can be made there, `shardwarden replace %s` moves it",
            mover->name, prognosis->target, prognosis->prospect->claim, prognosis->prospect->claim_place,
            mover->name);
    default:
        return why_nothing_is_better(plan, prognosis);
    }
}

void exposure_tell(struct plan *plan, const struct prognosis *prognosis)
{
    const char *cause = cause_of(plan->arena, &prognosis->survival);
    size_t before = plan->note_count;
    if (cause)
        plan_problem(plan, PROBLEM_EXPOSED, NULL, "%s %s", cause, cure_of(plan, prognosis));
    if (plan->note_count > before)
        plan->notes[before].is_passing =
            prognosis->cure == CURE_UNKNOWN_YET || prognosis->cure == CURE_UNDER_WAY;
}
