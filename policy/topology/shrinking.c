/* What a lower replicas-per-shard means for each shard and pod. */
#include "policy/model/regrouping.h"
#include "policy/topology/steps.h"

static bool keep_shards(struct arena *arena, struct topology *topology)
{
    const struct snapshot *snapshot = topology->snapshot;
    struct shard_headcount *counts = ARENA_NEW(arena, struct shard_headcount, topology->shard_count);
    EACH_SHARD (shard, topology)
        counts[shard - topology->shards] = (struct shard_headcount){
            .index = shard->index, .staying = (int)shard->desired_count, .has_slots = shard->owner != NULL};
    if (!regrouping_applies(snapshot->objects) ||
        !regrouping_choose(topology->settings, (int)snapshot->desired->count, counts, topology->shard_count))
        return false;
    EACH_SHARD (shard, topology)
        shard->draining = !counts[shard - topology->shards].is_kept;
    return true;
}

/* With the rule of its shard, its next pod could not start where this one runs. A node that a leaving pod has
 * comes free; one that a volume ties it to is for a person to change. */
static bool would_be_shut_out(const struct topology *topology, const struct node *node)
{
    const struct shard *shard = node->shard;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *mate = shard->members[i];
        if (mate != node && text_equal(mate->pod->spec.node_name, node->pod->spec.node_name) &&
            (!mate->wanted || topology->snapshot->tied_to_host[node - topology->nodes]))
            return topology->settings->node_spread == SPREAD_REQUIRED;
    }
    return false;
}

/* Not one that has wandered off from a shard that misses it. */
static bool has_rule_of_former_shard(const struct topology *topology, const struct node *node)
{
    const struct shard *former = topology_shard(topology, node->pod->rule_shard);
    return node->pod->rule_shard != NO_INDEX && former != node->shard &&
           !(former && shard_lacks_members(topology, former) &&
             shard_has_extra_members(topology, node->shard));
}

/* A rule also keeps the pods that it names off the node of the pod that has it. */
static bool may_keep_a_member_pending(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (other->wanted && *other->pod->unschedulable && other->pod->shard == node->pod->rule_shard)
            return true;
    return false;
}

static enum restart_cause restart_cause_of(const struct topology *topology, const struct node *node)
{
    const struct settings *settings = topology->settings;
    const struct shard *shard = node->shard;
    /* Without a replica, the rollout would lose the keys that are not on a volume. */
    bool is_optional = settings->repair == REPAIR_OFF && settings->replicas_per_shard > 0;
    if (is_optional || !node->desired || !node->workload || !node->workload->template_opted_in || !shard ||
        !shard->owner || shard->draining || would_be_shut_out(topology, node))
        return RESTART_NOT_NEEDED;
    bool has_wrong_rule = has_rule_of_former_shard(topology, node);
    if (has_wrong_rule && may_keep_a_member_pending(topology, node))
        return RESTART_FOR_ROOM;
    if (!shard_has_spare_pods(topology, shard))
        return RESTART_NOT_NEEDED;
    /* Under OnDelete or a partition, a person chooses when a pod gets the new template. */
    bool is_outdated = regrouping_has_outdated(node->pod, node->workload);
    if (is_outdated)
        return node->workload->rolls_by_itself ? RESTART_FOR_TEMPLATE : RESTART_NOT_NEEDED;
    return has_wrong_rule ? RESTART_FOR_RULE : RESTART_NOT_NEEDED;
}

void shrinking_weigh(struct arena *arena, struct topology *topology)
{
    topology->replicas_were_lowered = regrouping_finds_lowering(topology->snapshot->objects);
    if (!topology->replicas_were_lowered)
        return;
    topology->regroups = keep_shards(arena, topology);
    EACH_NODE (node, topology)
        node->restart_cause = restart_cause_of(topology, node);
}
