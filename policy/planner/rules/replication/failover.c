/* Replacing the primary, and keeping every other member from acting as one. */
#include "policy/planner/rules.h"
#include "policy/planner/switchover.h"
#include "policy/planner/tenure.h"
#include "policy/planner/vote.h"

static const char *name_of_vacant(const struct topology *topology)
{
    return topology->reigning ? topology->reigning->member : "the primary";
}

static void explain_silence(struct plan *plan, const struct vacancy *vacancy)
{
    const char *name = name_of_vacant(plan->topology);
    const struct node *holder = vacancy->missing->holder;
    /* One that only we cannot reach has a problem of its own. */
    if (holder && (holder->report->unasked || holder->report->busy || *holder->report->problem))
        return;
    if (vacancy->silence_left_ms == INT64_MAX && !vacancy->missing->seems_alive)
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "%s, the primary, is silent. There is no proof that it is gone, and "
                     "shardwarden.io/failover-after is "
                     "never. Bring it back; if its node is dead, taint that out-of-service",
                     name);
    else
        plan_problem(
            plan, PROBLEM_AWAITING_FAILOVER, NULL,
            "%s, the primary, does not answer. It keeps its role until there is proof that it is gone, or no "
            "replica has heard from it for shardwarden.io/failover-after",
            name);
}

static void explain_wait(struct plan *plan, const struct shard *shard)
{
    const struct vacancy *vacancy = &shard->vacancy;
    const struct node *best = vote_favourite(plan, shard);
    const char *name = name_of_vacant(plan->topology);
    if (!plan_has_lasted(plan, "vacancy", vacancy->id, VACANCY_IS_NEWS_MS) ||
        plan->topology->snapshot->desired->count == 0)
        return;
    if (!vacancy->proof)
        explain_silence(plan, vacancy);
    else if (!best && !plan->topology->reigning)
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL, "No member is up. Bring them back");
    else if (!best)
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "%s, the primary, is down, and no other member is up. Bring them back", name);
    else
        plan_problem(
            plan, PROBLEM_NO_GOOD_REPLICA, NULL,
            "%s yet: %s. Bring every member back; shardwarden.io/takeover-after ends the wait, and accepts "
            "the loss",
            plan->topology->reigning
                ? arena_printf(plan->arena, "%s, the primary, is down, and no member may replace it", name)
                : "No primary has the keys, and no replica may lead",
            gate_refusal(plan, &(struct action){.kind = ACTION_ELECT, .node = best}));
}

void rule_promote(struct plan *plan)
{
    struct shard *shard = plan->topology->shards;
    const struct vacancy *vacancy = &shard->vacancy;
    if (!vacancy->id)
        return;
    plan_watch(plan, "vacancy", vacancy->id, LOOK_CLOSELY_MS);
    if (!vacancy->proof && vacancy->silence_left_ms < LOOK_AT_REST_MS)
        plan_look_again(plan, (int)vacancy->silence_left_ms);
    if (shard->operation.phase != PHASE_ELECTING) {
        explain_wait(plan, shard);
        return;
    }
    const struct node *successor = topology_node(plan->topology, shard->operation.to);
    const char *name = name_of_vacant(plan->topology), *proof = span_of(vacancy->proof).at;
    const char *message = text_equal(successor->pod->member, name)
                              ? plan_announce(plan, "%s leads again; %s", successor->name, proof)
                              : plan_announce(plan, "%s replaces %s; %s", successor->name, name, proof);
    shard->busy = true;
    /* A primary that still runs was made a replica by a person, unless it had no reign. */
    if (vacancy->missing || !plan->topology->reigning)
        tenure_expect(plan, successor, CAUSE_FAILOVER, proof);
    else
        tenure_expect(plan, successor, CAUSE_MANUAL, "");
    /* To one that leads already the command does nothing, but it is what makes the Event. */
    struct action action = {.kind = ACTION_PROMOTE, .node = successor};
    if (successor->report->replica)
        gate_admit_paced(plan, action, message, FENCE_AGAIN_MS);
    else if (gate_admit(plan, action, message))
        plan->crowned = successor;
}

/* Replicas dial an address, and whatever answers there next may be empty. A primary that is merely silent may
 * be serving them, so they stay with it until another is about to take its place. */
static const char *reason_to_fence(const struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    bool is_changing = shard->operation.phase == PHASE_ELECTING || shard->operation.phase == PHASE_SWITCHING;
    const struct node *successor = is_changing ? topology_node(plan->topology, shard->operation.to) : NULL;
    if (!node->up || node == shard->head)
        return NULL;
    if (!node->report->replica)
        return node == successor || switchover_is_stepping_down(plan, node)
                   ? NULL
                   : "calls itself a primary, and is not";
    const struct node *parent = topology_node(plan->topology, node->parent_id);
    if (shard->vacancy.id && parent && parent != successor &&
        !text_equal(parent->report->replication_id, node->report->replication_id))
        return "is about to copy a member that is not the primary";
    bool is_over = shard->vacancy.proof && (!shard->vacancy.by_silence || successor);
    return is_over && vote_must_park(node, successor) ? "has lost its primary" : NULL;
}

void rule_fence(struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        const char *reason = reason_to_fence(plan, node);
        struct action action = {.kind = ACTION_FENCE, .node = node};
        if (reason && !gate_refusal(plan, &action))
            gate_admit_paced(plan, action, plan_announce(plan, "%s %s", node->name, reason), FENCE_AGAIN_MS);
    }
}
