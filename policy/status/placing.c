#include "policy/status/placing.h"

#include <string.h>

#include "policy/placement/survey.h"

static const struct node *shard_mate_on(const struct plan *plan, const struct node *node, const char *host)
{
    EACH_NODE (mate, plan->topology)
        if (mate != node && mate->pod->shard == node->pod->shard &&
            text_equal(mate->pod->spec.node_name, host))
            return mate;
    return NULL;
}

static bool has_free_site(const struct plan *plan, const struct node *node, const struct sites *sites)
{
    for (size_t i = 0; i < sites->count; i++)
        if (!shard_mate_on(plan, node, sites->items[i].host))
            return true;
    return false;
}

/* NULL unless a claim is what keeps it from every node. */
static const char *blame_claim(struct plan *plan, const struct node *node)
{
    const struct prospect *prospect = survey_find(plan->topology->snapshot->survey, node->pod->meta.uid, "");
    if (!prospect || !prospect->claim || has_free_site(plan, node, &prospect->options))
        return NULL;
    const struct node *mate =
        prospect->options.count ? shard_mate_on(plan, node, prospect->options.items[0].host) : NULL;
    const char *state =
        prospect->claim_is_stranded ? "which is gone. To rebuild it from its primary,"
        : mate ? arena_printf(plan->arena, "where %s of its shard runs. To rebuild it elsewhere,", mate->name)
               : "which takes no pods just now. If that is for good,";
    return arena_printf(plan->arena, " Its claim %s ties it to %s, %s %s%s.", prospect->claim,
                        prospect->claim_place, state,
                        has_free_site(plan, node, &prospect->options_without_claims) ? "" : "add a node and ",
                        text_equal(node->pod->meta.owner_kind, "StatefulSet")
                            ? arena_printf(plan->arena, "run `shardwarden replace %s`", node->name)
                            : "delete the claim and create it again");
}

static const char *blame_rule(struct plan *plan, const struct pod *pod)
{
    if (!pod->has_node_rule || !strstr(pod->unschedulable, "anti-affinity") ||
        plan->topology->settings->node_spread != SPREAD_REQUIRED)
        return "";
    return arena_printf(plan->arena,
                        " Its anti-affinity keeps it off every node that has a member of shard %d; add a "
                        "node, or set shardwarden.io/node-spread: preferred.",
                        pod->rule_shard);
}

void placing_tell_pending(struct plan *plan, const struct node *node)
{
    const struct pod *pod = node->pod;
    /* The survey has until the note is due to find out about its volumes. */
    plan->wants_survey |= pod_has_lasting_volume(pod);
    if (!plan_has_lasted(plan, "pending", pod->meta.uid, PENDING_IS_NEWS_MS))
        return;
    const char *claim = blame_claim(plan, node);
    plan_problem(plan, PROBLEM_MEMBER_PENDING, node, "%s is Pending.%s The scheduler says: %s", node->name,
                 claim ? claim : blame_rule(plan, pod), pod->unschedulable);
}

static bool has_opted_in(const struct node *node)
{
    return node->workload && node->workload->template_opted_in;
}

static void tell_shared_node(struct plan *plan, const struct node *mate, const struct node *node)
{
    const bool *tied = plan->topology->snapshot->tied_to_host;
    const struct node *replica = node == node->shard->head ? mate : node;
    const char *pair = arena_printf(plan->arena, "%s and %s of shard %d share node %s", mate->name,
                                    node->name, node->shard->index, node->pod->spec.node_name);
    const char *first = has_opted_in(node) ? "" : "put the annotations on the pod template, and then ";
    if (tied[node - plan->topology->nodes] && tied[mate - plan->topology->nodes])
        plan_problem(plan, PROBLEM_TIED_TO_NODE, node,
                     "%s, and their volumes tie them to it, so their rule is only preferred. To part them, "
                     "%srun `shardwarden replace %s`",
                     pair, first, replica->name);
    else
        plan_problem(
            plan, PROBLEM_SHARED_NODE, node,
            "%s. To part them, %ssee that another node can take one; unless shardwarden.io/repair is "
            "off, shardwarden then moves it",
            pair, first);
}

static void tell_of_shard(struct plan *plan, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        const char *host = node->pod->spec.node_name;
        if (node->pod->meta.deleting || node->bound_for)
            continue;
        if (node->pod->rule_shard != shard->index && node->wanted && !node->restart_cause)
            plan_problem(plan, PROBLEM_RULE_MISSING, node, "%s lacks the anti-affinity rule of shard %d. %s",
                         node->name, shard->index,
                         has_opted_in(node)
                             ? "A restart gives it the rule"
                             : "Put the annotations on the pod template, and the rollout gives it the rule");
        for (size_t j = 0; *host && j < i; j++) {
            const struct node *mate = shard->members[j];
            if (text_equal(mate->pod->spec.node_name, host) && !mate->pod->meta.deleting &&
                !mate->bound_for) {
                tell_shared_node(plan, mate, node);
                break;
            }
        }
    }
}

void placing_tell(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology)
        tell_of_shard(plan, shard);
}
