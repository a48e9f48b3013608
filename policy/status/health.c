#include "policy/status/health.h"

#include "base/memory.h"

/* Each of these returns what is amiss, or NULL. */

static const char *flaw_of_server(const struct node *node)
{
    const struct report *report = node->report;
    if (node->pod->meta.deleting)
        return "is terminating";
    if (!node->wanted)
        return "is scaled away, and has yet to go";
    if (report->reach == REACH_LOADING)
        return "is loading its data";
    if (report->reach != REACH_UP)
        return *node->pod->ip ? "is not up" : "has not started";
    if (!node->shard)
        return "is in no shard";
    return report->save_failure ? "cannot save" : NULL;
}

static const char *flaw_of_member(const struct topology *topology, const struct node *node)
{
    const struct report *report = node->report;
    const char *flaw = flaw_of_server(node);
    if (flaw)
        return flaw;
    if (topology->standalone)
        return report->replica ? (report->link_up ? NULL : "is not in sync with its primary")
               : report->good_replicas < report->min_replicas ? "has too few replicas to take writes"
                                                              : NULL;
    if (!node->up)
        return "does not answer as a member of this cluster";
    if (node->shard->draining)
        return node_is_empty(node) && report->peer_count == 1 ? NULL : "has yet to leave the cluster";
    if (node_is_moving_slots(node))
        return "has slots that are moving";
    if (!node->shard->owner)
        return "is in a shard that has no slots";
    if (!shard_is_serving(node->shard))
        return "is in a shard that has no working primary";
    if (node != node->shard->head && !node->linked)
        return !report->replica ? "follows no primary"
               : node->syncing  ? "is copying its primary's data"
                                : "is not in sync with its primary";
    if (node->stalled)
        return "has stopped applying its primary's writes";
    if (node_lacks_good_replicas(node))
        return "has too few replicas to take writes";
    return report->state_ok ? NULL : "does not report the cluster as ok";
}

static const char *flaw_of_shard(const struct topology *topology, const struct shard *shard)
{
    if (shard->podless_count)
        return "has a member without a pod";
    if (shard->rival)
        return "has two primaries";
    if (shard->operation.phase != PHASE_IDLE)
        return "is changing roles or slots";
    bool is_short = shard->owner && !shard->draining &&
                    (int)shard->member_count <= topology->settings->replicas_per_shard;
    return is_short ? "has fewer replicas than shardwarden.io/replicas-per-shard asks for" : NULL;
}

static bool has_note(const struct plan *plan, const char *kind, const char *id)
{
    for (size_t i = 0; i < plan->note_count; i++)
        if (text_equal(plan->notes[i].shown.kind, kind) && (!id || text_equal(plan->notes[i].shown.id, id)))
            return true;
    return false;
}

static const char *flaw_of_cluster(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    bool observes = settings_are_passive(topology->settings);
    if (topology->standalone)
        return topology->settings->manage == MANAGE_OBSERVE ? NULL : "The servers run without cluster mode";
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        if (missing->listed && (!observes || missing->claims_slots))
            return arena_printf(plan->arena, "Members still list node %s, which no pod answers as",
                                missing->id);
    }
    if (has_note(plan, "doing", NULL))
        return "A rule is at work";
    if (has_note(plan, "warning", problems[PROBLEM_MEMBER_COPIED].id))
        return "A copy of a member runs elsewhere";
    if (has_note(plan, "warning", problems[PROBLEM_BUS_BLOCKED].id))
        return "Members cannot reach each other";
    if (topology->unowned.count)
        return "Some slots have no owner";
    if (!topology->formed)
        return "The cluster is not formed yet";
    if (!topology->settled)
        return "The members have yet to agree on each other's roles and slots";
    return plan->move_count ? "Slots are still to move" : NULL;
}

static const char *flaw_of_reign(const struct plan *plan)
{
    const struct snapshot *snapshot = plan->topology->snapshot;
    const struct shard *shard = plan->topology->shards;
    if (shard->podless_count)
        return "A member has no pod";
    if (!shard->head)
        return "There is no primary";
    if (shard->operation.phase != PHASE_IDLE)
        return "The primary is changing";
    if (shard->member_count < 2)
        return "The primary has no replica";
    EACH_NODE (node, plan->topology) {
        if (node->up && node->identity && node->identity->may_be_paused)
            return "A member's writes may still be paused";
        if (node->linked && !node_follows(node, shard->head->id))
            return "A replica follows another than the primary";
    }
    bool is_routed = text_equal(snapshot->routed_pod_uid, shard->head->pod->meta.uid);
    return is_routed || snapshot->cannot_route ? NULL : "The Service has yet to lead to the primary";
}

/* A server that is away is the cause of what its shard-mates lack, so those come first. */
static const char *first_flaw(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const char *flaw;
    EACH_NODE (node, topology)
        if ((flaw = flaw_of_server(node)) != NULL)
            return arena_printf(plan->arena, "%s %s", node->name, flaw);
    if (topology_is_in(topology, IN_REPLICATION) && (flaw = flaw_of_reign(plan)) != NULL)
        return flaw;
    EACH_SHARD (shard, topology)
        if ((flaw = flaw_of_shard(topology, shard)) != NULL)
            return arena_printf(plan->arena, "Shard %d %s", shard->index, flaw);
    EACH_NODE (node, topology)
        if ((flaw = flaw_of_member(topology, node)) != NULL)
            return arena_printf(plan->arena, "%s %s", node->name, flaw);
    return flaw_of_cluster(plan);
}

/* A healthy cluster can have these too, so they do not say why one is not. */
static bool is_beside_the_point(const struct status_note *note)
{
    static const enum problem_id standing[] = {
        PROBLEM_RULE_MISSING,     PROBLEM_SHARED_NODE,        PROBLEM_TIED_TO_NODE,
        PROBLEM_NO_AOF,           PROBLEM_CONFIG_DISABLED,    PROBLEM_DATA_LOST,
        PROBLEM_FILE_DISCARDED,   PROBLEM_WORKLOADS_DISAGREE, PROBLEM_HELD,
        PROBLEM_NO_SPARE_REPLICA, PROBLEM_MANUAL_FAILOVER,    PROBLEM_WORKLOAD_MISSING,
        PROBLEM_EXPOSED,          PROBLEM_USERS_MISSING,      PROBLEM_SERVICE_FAILED,
        PROBLEM_PAUSED,           PROBLEM_PROMOTION_WAITING,
    };
    for (size_t i = 0; i < COUNT_OF(standing); i++)
        if (text_equal(note->id, problems[standing[i]].id))
            return true;
    return false;
}

const struct status_note *health_reason(const struct plan *plan)
{
    for (size_t i = 0; !plan->healthy && i < plan->note_count; i++)
        if (!is_beside_the_point(&plan->notes[i].shown))
            return &plan->notes[i].shown;
    return NULL;
}

void health_judge(struct plan *plan)
{
    const char *flaw = first_flaw(plan);
    plan->healthy = !flaw;
    if (!flaw || health_reason(plan))
        return;
    if (plan->topology->snapshot->desired->count == 0)
        flaw = "No workload asks for a pod. Scale up to start the cluster again";
    plan_problem(plan, PROBLEM_NOT_HEALTHY, NULL, "%s", flaw);
}
