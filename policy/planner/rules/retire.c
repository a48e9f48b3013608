/* Taking an emptied shard out of the cluster. */
#include "policy/planner/rules.h"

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

/* Before Valkey 9, a replica that is promoted during a move keeps the keys that its primary had just sent
 * away. They are old copies, unless the primary had lost them; only a person can tell. */
static void report_leftovers(struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    if (!shard->draining || shard->owner || shard->operation.phase != PHASE_IDLE || plan->move_count ||
        topology->unowned.count || !topology->settled || topology_is_moving_slots(topology))
        return;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node->up && !node->report->replica && node->report->keys &&
            plan_has_lasted(plan, "leftovers", node->id, OBSTACLE_IS_NEWS_MS))
            plan_problem(
                plan, PROBLEM_STRAY_KEYS, node,
                "%s has given up all its slots, but still has keys that no client can reach. Save what you "
                "need, then send it FLUSHALL, so that shard %d can be removed",
                node->name, shard->index);
    }
}

/* RESET HARD gives a new id, so the old one becomes a ghost and is forgotten. After a soft one the others
 * would pull the node back in. */
void rule_retire(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        report_leftovers(plan, shard);
        if (shard->operation.phase != PHASE_RETIRING || shard->busy)
            continue;
        if (awaits_deletions(plan, shard)) {
            plan_announce(plan, "once the replicas of shard %d have dropped their keys", shard->index);
            continue;
        }
        for (size_t i = 0; i < shard->member_count; i++) {
            const struct node *node = shard->members[i];
            if (node->up && node->report->peer_count > 1)
                gate_admit_paced(plan, (struct action){.kind = ACTION_RESET, .node = node},
                                 plan_announce(plan, "%s of shard %d", node->name, shard->index),
                                 COMMAND_AGAIN_MS);
        }
    }
}
