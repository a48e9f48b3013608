/* A replica obeys REPLICATE and RESET even when it holds the only copy of its keys. */
#include "policy/planner/gate/invariants.h"

const char *check_may_follow(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node, *head = action->other;
    if (node->report->keys == 0 || node_is_empty(node))
        return NULL;
    /* Its keys are those of the primary that it follows, or of the one that replaced it. */
    const struct owner *followed = topology_owner(plan->topology, node->parent_id);
    bool is_kept = followed ? followed->node && followed->node->report->keys > 0
                            : head->slots.count > 0 && head->report->keys > 0;
    if (node->report->replica && is_kept)
        return NULL;
    return arena_printf(plan->arena, "%s has keys that %s, the primary of shard %d, may lack", node->name,
                        head->name, head->shard->index);
}

const char *check_may_reset(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *node = action->node, *parent = topology_node(topology, node->parent_id);
    if (!node_is_empty(node) || (parent && parent->slots.count))
        return arena_printf(plan->arena, "%s has keys, or a slot that is half migrated", node->name);
    /* Nothing refreshes the view of a member that is itself left over. */
    EACH_NODE (viewer, topology) {
        const struct peer *seen = node_is_meshed(viewer) ? viewer->sees[node - topology->nodes] : NULL;
        if (seen && seen->slots.count)
            return arena_printf(plan->arena, "%s still takes %s for a primary with slots", viewer->name,
                                node->name);
    }
    return NULL;
}

/* Of two primaries that meet with one slot, the loser deletes its keys there. */
const char *check_files_are_known(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    (void)action;
    return topology->has_overlap || (topology->is_apart && !topology->formed)
               ? "two members may have started with keys in one slot"
               : NULL;
}
