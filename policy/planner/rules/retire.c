/* Taking an emptied shard out of the cluster. */
#include "policy/planner/rules.h"

enum {
    RESET_AGAIN_MS = 1000,
    AWAIT_DELETIONS_MS = 30000
};

static bool is_emptied(const struct topology *topology, const struct shard *shard)
{
    if (shard->owner || topology->unowned.count || topology_is_moving_slots(topology))
        return false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *member = shard->members[i];
        if (member->up && !node_is_empty(member))
            return false;
        /* Nothing refreshes the view of a member that is itself left over. */
        EACH_NODE (viewer, topology) {
            const struct peer *seen =
                node_is_meshed(viewer) ? report_find_peer(viewer->report, member->id) : NULL;
            if (seen && seen->slots.count)
                return false;
        }
    }
    return true;
}

/* RESET empties a replica's memory but not its append-only file, from which the keys would return with the
 * next scale-out. So the replica first gets time to hear that its primary has deleted them. */
static bool awaits_deletions(struct plan *plan, const struct shard *shard)
{
    bool awaits = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        awaits |= node->up && node->report->aof && node->report->keys > 0 &&
                  topology_node(plan->topology, node->parent_id) &&
                  !plan_has_lasted(plan, "obsolete keys", node->id, AWAIT_DELETIONS_MS);
    }
    return awaits;
}

/* RESET HARD gives a new id, so the old one becomes a ghost and is forgotten. After a soft one the others
 * would pull the node back in. */
void rule_retire(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (!shard->draining ||
            !GUARD(INVARIANT_RETIRE_EMPTY_ONLY, !shard->busy && is_emptied(plan->topology, shard)))
            continue;
        if (awaits_deletions(plan, shard)) {
            plan_announce(plan, "once the replicas of shard %d have dropped their keys", shard->index);
            continue;
        }
        for (size_t i = 0; i < shard->member_count; i++) {
            const struct node *node = shard->members[i];
            if (node->up && node->report->peer_count > 1)
                plan_add_paced(plan, (struct action){.kind = ACTION_RESET, .node = node},
                               plan_announce(plan, "%s of shard %d", node->name, shard->index),
                               RESET_AGAIN_MS);
        }
    }
}
