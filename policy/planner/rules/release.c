/* Letting pods go. The grant in the record is what the webhook obeys, and a shard has one at most. */
#include "policy/planner/grace.h"
#include "policy/planner/rules.h"

static const char *obstacle_to_leaving(struct plan *plan, const struct node *node, enum leave_kind kind)
{
    return gate_refusal(plan, &(struct action){.kind = ACTION_RELEASE, .node = node, .leave = kind});
}

static const struct record_leaving *grant_in_shard(const struct plan *plan, int shard)
{
    for (size_t i = 0; i < plan->leaving_count; i++)
        if (plan->leaving[i].shard == shard)
            return &plan->leaving[i];
    return NULL;
}

static bool has_mate_waiting(const struct plan *plan, const struct node *node)
{
    for (size_t i = 0; node->shard && i < node->shard->member_count; i++)
        if (node->shard->members[i] != node && plan_asks_to_leave(plan, node->shard->members[i]))
            return true;
    return false;
}

static void review_grant(struct plan *plan, struct node *node, struct record_leaving *grant)
{
    int64_t now_ms = plan->topology->snapshot->wall_ms;
    bool asks = plan_asks_to_leave(plan, node);
    if (asks && node->leave_request.kind == LEAVE_SCALE_IN)
        grant->kind = LEAVE_SCALE_IN;
    node->hold = obstacle_to_leaving(plan, node, grant->kind);
    grant->revoked = node->hold != NULL;
    if (node->hold || !asks || now_ms < grant->expires_ms - GRANT_MARGIN_MS)
        return;
    if (has_mate_waiting(plan, node))
        node->hold = "it was let go and did not go, so another member of its shard has its turn first";
    else if (node->leave_request.made_ms > grant->expires_ms - GRANT_LIFETIME_MS)
        grant->expires_ms = now_ms + GRANT_LIFETIME_MS;
}

/* A grant lasts until its pod is gone or it expires: the eviction that we allowed may yet be refused by a
 * disruption budget, and we are not told. */
static void review_grants(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->record->leaving_count; i++) {
        struct record_leaving grant = topology->record->leaving[i];
        EACH_NODE (node, topology) {
            if (!text_equal(node->pod->meta.uid, grant.pod_uid) ||
                grant.expires_ms <= topology->snapshot->wall_ms)
                continue;
            if (!node->pod->meta.deleting)
                review_grant(plan, node, &grant);
            *ARENA_PUSH(plan->arena, plan->leaving, plan->leaving_count) = grant;
            plan_look_again(plan, LOOK_WHILE_WORKING_MS);
        }
    }
}

static bool stops_writes(const struct node *node)
{
    const struct report *primary =
        node->linked && node->shard && node->shard->head ? node->shard->head->report : NULL;
    return primary && primary->min_replicas && primary->good_replicas <= primary->min_replicas;
}

static void consider_request(struct plan *plan, struct node *node)
{
    int shard = node->shard ? node->shard->index : NO_INDEX;
    const struct record_leaving *taken = grant_in_shard(plan, shard);
    if (taken && text_equal(taken->pod_uid, node->pod->meta.uid))
        return;
    bool has_clients = grace_keeps_demoted(plan, node);
    const char *obstacle = obstacle_to_leaving(plan, node, node->leave_request.kind);
    if (!obstacle && has_clients)
        obstacle = "it has handed over, and redirects its clients until they have moved";
    if (!obstacle)
        obstacle = taken ? arena_printf(plan->arena, "%s of the same shard is leaving first", taken->pod)
                   : node->shard && node->shard->busy && !node_is_empty(node)
                       ? topology_is_in(plan->topology, IN_CLUSTER) ? "its shard is changing roles or slots"
                                                                    : "the primary is changing"
                       : NULL;
    node->hold = obstacle;
    if (obstacle)
        return;
    *ARENA_PUSH(plan->arena, plan->leaving, plan->leaving_count) = (struct record_leaving){
        .shard = shard,
        .pod = node->name,
        .pod_uid = node->pod->meta.uid,
        .kind = node->leave_request.kind,
        .expires_ms = plan->topology->snapshot->wall_ms + GRANT_LIFETIME_MS,
    };
    node->leaving = true;
    node->release = plan_announce(
        plan, "%s, for its %s%s", node->name, leave_kind_name(node->leave_request.kind),
        stops_writes(node) ? "; its keys are safe, but min-replicas-to-write stops writes until it is back"
                           : "");
}

void rule_release(struct plan *plan)
{
    review_grants(plan);
    /* A pod whose grant has just lapsed comes last, so that a disruption budget on it starves no shard-mate.
     */
    for (int late = 0; late <= 1; late++) {
        EACH_NODE (node, plan->topology) {
            bool had_turn = record_find_leaving(plan->topology->record, node->pod->meta.uid) != NULL;
            if (had_turn != late || !plan_asks_to_leave(plan, node))
                continue;
            consider_request(plan, node);
            if (node->hold)
                plan_watch(plan, "held", node->pod->meta.uid, LOOK_WHILE_WORKING_MS);
            if (!node->hold || node->leave_request.kind == LEAVE_DELETION)
                continue;
            plan_problem(plan, PROBLEM_HELD, node, "The %s of %s is held: %s. %s lets it go",
                         leave_kind_name(node->leave_request.kind), node->name, node->hold,
                         node->workload && node->workload->stand_in
                             ? "`kubectl delete pod`"
                             : "shardwarden.io/manage=observe on its workload");
        }
    }
}
