/* Who follows whom. */
#include "policy/planner/choice.h"
#include "policy/planner/rules.h"
#include "policy/planner/step.h"

static void replicate(struct plan *plan, const struct node *node, const struct node *head)
{
    const char *message =
        plan_announce(plan, "%s follows %s in shard %d", node->name, head->name, head->shard->index);

    /* Replication dials the address in the node's own view, whoever has that now. */
    if (topology_knows_address(plan->topology, node, head) &&
        !(node->sees[head - plan->topology->nodes]->flags & PEER_REPLICA))
        gate_admit_paced(plan, (struct action){.kind = ACTION_REPLICATE, .node = node, .other = head},
                         message, JOIN_AGAIN_MS);
}

static void join(struct plan *plan, const struct node *node, const struct node *head)
{
    /* One that still claims slots steps down by itself, once it hears of the later claim. */
    if (!node_is_meshed(node) || node == head || node_follows(node, head->id) ||
        node->report->self->slots.count > 0 ||
        (node_is_moving_slots(node) && !node->shard->owner && !node->shard->operation.incoming.count))
        return;
    const char *refusal =
        gate_refusal(plan, &(struct action){.kind = ACTION_REPLICATE, .node = node, .other = head});
    if (!refusal)
        replicate(plan, node, head);
    else if (plan_has_lasted(plan, "stray keys", node->id, OBSTACLE_IS_NEWS_MS))
        plan_problem(plan, PROBLEM_STRAY_KEYS, node,
                     "%s, so it is not made a replica. Save what you need, then %s", refusal,
                     step_has_left_keys_on(plan, node) ? "send it FLUSHALL"
                                                       : "delete the pod and its volume");
}

/* Only a primary can be followed, and only RESET turns a replica into one. */
static void reset_one_to_lead(struct plan *plan, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (!shard->members[i]->report->replica)
            return;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node_is_empty(node)) {
            gate_admit_paced(plan, (struct action){.kind = ACTION_RESET, .node = node},
                             plan_announce(plan, "%s is reset to lead shard %d", node->name, shard->index),
                             JOIN_AGAIN_MS);
            return;
        }
    }
}

static const struct node *new_head(struct plan *plan, const struct shard *shard)
{
    /* The choice waits for all members, since their places decide it. */
    if (shard->draining || !plan->topology->formed || !shard_is_all_up(shard))
        return NULL;
    const struct node *head = choice_of_new_heads(plan)[shard - plan->topology->shards];
    if (!head)
        reset_one_to_lead(plan, shard);
    return head;
}

void rule_join(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (shard->busy || (shard->head && !shard_is_serving(shard)))
            continue;
        const struct node *head = shard->head;
        if (!head && !shard->owner)
            head = new_head(plan, shard);
        if (!head || head->pod->meta.deleting)
            continue;
        for (size_t i = 0; i < shard->member_count; i++)
            join(plan, shard->members[i], head);
    }
}

static bool shares_host_with(const struct node *node, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (text_equal(shard->members[i]->pod->spec.node_name, node->pod->spec.node_name))
            return true;
    return false;
}

/* Best is the replica whose own anti-affinity was made for the shard; next, one that is apart from it. */
static const struct node *spare_replica_for(const struct plan *plan, const struct shard *needy,
                                            size_t members)
{
    const struct node *best = NULL;
    int best_fit = -1;
    EACH_NODE (node, plan->topology) {
        const struct shard *shard = node->shard;
        if (!shard || shard == needy || shard->busy || !node->desired || node->leaving)
            continue;
        /* Regroup moves these where it applies, since it also waits for a free node and a spare copy. */
        bool is_extra = !plan->topology->regroups && shard->desired_count > members &&
                        shard_is_serving(shard) && node_follows(node, shard->head->id);
        bool is_astray = shard->desired_count < members &&
                         (shard->owner ? node->astray : node_is_empty(node)) &&
                         node->pod->rule_shard == needy->index;
        if (!is_extra && !is_astray)
            continue;
        int fit = 2 * (node->pod->rule_shard == needy->index) + !shares_host_with(node, needy);
        if (fit > best_fit) {
            best = node;
            best_fit = fit;
        }
    }
    return best;
}

static size_t count_streaming(const struct shard *shard)
{
    size_t count = 0;
    for (size_t i = 0; i < shard->member_count; i++)
        count += shard->members[i]->streaming && !shard->members[i]->leaving;
    return count;
}

/* Only RESET makes a primary of a replica, and that leaves the other shard's keys in its append-only file. */
static void report_shard_without_members(struct plan *plan, size_t members)
{
    EACH_NODE (node, plan->topology) {
        if (!node->streaming || node->leaving || !node->shard || node->shard->busy ||
            !node_is_missed_by_empty_shard(plan->topology, node) || count_streaming(node->shard) < members)
            continue;
        if (plan_has_lasted(plan, "shard without members", node->id, OBSTACLE_IS_NEWS_MS))
            plan_problem(plan, PROBLEM_STRAY_KEYS, node,
                         "Shard %d has no member, as %s has become a spare replica in shard %d. Its keys are "
                         "only a copy: delete the pod and its volume, and it starts the shard anew",
                         node->desired->shard, node->name, node->shard->index);
        return;
    }
}

/* A replica that someone re-parented stays where it is, unless that leaves its old shard short. */
void rule_rehome(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    size_t members = (size_t)topology->settings->replicas_per_shard + 1;
    if (!topology->settled || topology->stopped || *topology->snapshot->desired->disagreement)
        return;
    EACH_SHARD (shard, topology) {
        if (shard->desired_count >= members || shard->draining || shard->busy || !shard_is_serving(shard))
            continue;
        const struct node *spare = spare_replica_for(plan, shard, members);
        if (spare && plan_has_lasted(plan, "short shard", shard->head->id, SHORTAGE_IS_REAL_MS)) {
            shard->busy = spare->shard->busy = true;
            replicate(plan, spare, shard->head);
        }
    }
    report_shard_without_members(plan, members);
}
