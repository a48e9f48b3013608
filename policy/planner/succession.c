#include "policy/planner/succession.h"

#include "policy/planner/choice.h"
#include "policy/planner/election.h"
#include "policy/planner/gate.h"

/* Those that only the record knows to have been that primary's. */
static struct slots unowned_slots_of(struct plan *plan, const char *id)
{
    const struct record *record = plan->topology->record;
    struct slots slots = {0};
    for (size_t i = 0; i < record->holding_count; i++)
        if (text_equal(record->holdings[i].id, id))
            slots = slots_union(plan->arena, slots, record->holdings[i].slots);
    return slots_intersect(plan->arena, slots, plan->topology->unowned);
}

/* A replica learns of slots that its primary imported only by gossip from it, and Valkey 9 drops their keys
 * when it is promoted without them. */
struct action succession_action(struct plan *plan, const struct node *replica, enum action_kind kind)
{
    struct action action = {.kind = kind, .node = replica};
    const struct owner *owner = replica->shard->vacancy.owner;
    const struct peer *parent = topology_line(plan->topology, replica, replica->parent_id);
    if (kind == ACTION_FAILOVER_TAKEOVER && owner && parent) {
        action.slots = slots_subtract(plan->arena, owner->slots, parent->slots);
        action.stale_slots = node_sees_assigned(plan->arena, replica, action.slots);
    }
    if (kind == ACTION_FAILOVER_TAKEOVER && !owner)
        action.slots = unowned_slots_of(plan, replica->shard->vacancy.id);
    return action;
}

static bool is_better(const struct plan *plan, const struct node *node, const struct node *best)
{
    const char *vacant_id = node->shard->vacancy.id;
    if (node->wrong_data != best->wrong_data)
        return best->wrong_data;
    if (node->report->never_synced != best->report->never_synced)
        return best->report->never_synced;
    if (node_follows(node, vacant_id) != node_follows(best, vacant_id) &&
        node->report->keys == best->report->keys)
        return node_follows(node, vacant_id);
    if (election_has_better_copy(plan->topology, node, best))
        return true;
    return !election_has_better_copy(plan->topology, best, node) && choice_is_eligible(plan, node) &&
           !choice_is_eligible(plan, best);
}

/* The pods of a workload that stops do not all turn terminating at one instant. */
static bool is_about_to_end(const struct node *node)
{
    return node->pod->meta.deleting || (node->workload && node->workload->replicas == 0);
}

static const struct node *best_replica(const struct plan *plan, const struct shard *shard)
{
    const struct node *best = NULL;
    for (size_t i = 0; shard->vacancy.id && i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (!node->heir || is_about_to_end(node) || node->report->self->flags & PEER_NO_FAILOVER)
            continue;
        if (!best || is_better(plan, node, best))
            best = node;
    }
    return best;
}

static const char *refusal_of(struct plan *plan, const struct node *replica, enum action_kind kind)
{
    struct action action = succession_action(plan, replica, kind);
    return gate_refusal(plan, &action);
}

const char *succession_obstacle(struct plan *plan, const struct shard *shard)
{
    const struct node *best = best_replica(plan, shard);
    return best ? refusal_of(plan, best, ACTION_FAILOVER_TAKEOVER) : NULL;
}

bool succession_have_votes_failed(struct plan *plan, const struct node *successor)
{
    return history_age(plan->history, successor->parent_id, successor->id) < 3 * GIVE_UP_ON_VOTES_MS &&
           history_lasting(plan->history, "unelected", successor->id) >= GIVE_UP_ON_VOTES_MS;
}

static enum phase phase_for(struct plan *plan, const struct node *best)
{
    const struct vacancy *vacancy = &best->shard->vacancy;
    struct electorate voters = election_count_voters(plan->topology, vacancy->id);
    bool can_vote = vacancy->owner && node_follows(best, vacancy->id) && !election_is_barred(plan, best) &&
                    voters.up + voters.silent >= topology_majority(plan->topology) &&
                    !refusal_of(plan, best, ACTION_FAILOVER_FORCE);
    if ((!can_vote || succession_have_votes_failed(plan, best)) &&
        !refusal_of(plan, best, ACTION_FAILOVER_TAKEOVER))
        return PHASE_TAKING_OVER;
    return can_vote ? PHASE_ELECTING : PHASE_AWAITING_SUCCESSOR;
}

static bool calls_for(struct plan *plan, const struct shard *shard, enum phase phase,
                      struct record_operation *next)
{
    if (!shard->vacancy.id)
        return false;
    const struct node *best = best_replica(plan, shard);
    next->from = shard->vacancy.id;
    next->to = phase == PHASE_AWAITING_SUCCESSOR || !best ? "" : best->id;
    return phase == (best ? phase_for(plan, best) : PHASE_AWAITING_SUCCESSOR);
}

bool succession_must_wait(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return calls_for(plan, shard, PHASE_AWAITING_SUCCESSOR, next);
}

bool succession_can_vote(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return calls_for(plan, shard, PHASE_ELECTING, next);
}

bool succession_cannot_vote(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return calls_for(plan, shard, PHASE_TAKING_OVER, next);
}

bool succession_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    (void)plan;
    next->from = next->to = "";
    return !shard->vacancy.id;
}

bool succession_resumes_step(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return succession_is_over(plan, shard, next) && next->incoming.count > 0;
}
