/* Without cluster mode: what keeps a primary from being named, or from being found by its clients. */
#include "policy/status/symptoms.h"

static bool tell_of_contest(struct plan *plan)
{
    const struct node *head = plan->topology->shards->head;
    const char *names = head ? head->name : NULL;
    bool any = false;
    EACH_NODE (node, plan->topology) {
        if (node->is_contested)
            names = arena_join(plan->arena, names, " and ", node->name);
        any |= node->is_contested;
    }
    if (any && plan_has_lasted(plan, "contest", "", SHORTAGE_IS_REAL_MS))
        plan_problem(
            plan, PROBLEM_TWO_PRIMARIES, NULL,
            "%s each have keys of their own, and no record tells which are the newer, so they are left "
            "alone. Save "
            "what you need; then send the one whose keys may go REPLICAOF with the other's IP and port",
            names);
    return any;
}

static void tell_why_unformed(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    EACH_NODE (node, topology) {
        if (!node->up && *node->pod->ip) {
            plan_problem(plan, PROBLEM_AWAITING_MEMBERS, NULL, "No primary is named until %s answers",
                         node->name);
            return;
        }
    }
    EACH_NODE (node, topology) {
        if (node->up && node->report->replica && !topology_node(topology, node->parent_id)) {
            plan_problem(plan, PROBLEM_AWAITING_MEMBERS, NULL,
                         "No primary is named while %s follows %s, which is no member that is up", node->name,
                         node->report->primary_ip);
            return;
        }
    }
    plan_problem(plan, PROBLEM_AWAITING_MEMBERS, NULL, "No member is up as the primary yet");
}

void symptoms_of_reign(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct snapshot *snapshot = topology->snapshot;
    const struct vacancy *vacancy = &topology->shards->vacancy;
    bool observes = settings_are_passive(topology->settings);
    if (!tell_of_contest(plan) && !topology->formed && (observes || !vacancy->id) && snapshot->desired->count)
        tell_why_unformed(plan);
    if (observes && topology->formed && vacancy->proof && snapshot->desired->count &&
        plan_has_lasted(plan, "vacancy", vacancy->id, VACANCY_IS_NEWS_MS))
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "%s, the primary, is away, and under manage: %s shardwarden promotes no replica. Set "
                     "shardwarden.io/manage to full",
                     topology->reigning->member, settings_manage_shown(topology->settings));
    if (!text_is_empty(snapshot->service_failure))
        plan_problem(plan, PROBLEM_SERVICE_FAILED, NULL, "%s", snapshot->service_failure);
}
