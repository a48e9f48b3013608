#include "policy/planner/vote.h"

#include "policy/planner/choice.h"
#include "policy/planner/gate.h"
#include "policy/status/losses.h"

/* A snapshot that names no stream of ours may be older than the record says. */
static bool is_of_doubtful_age(const struct node *node)
{
    return node->copy.position == NO_POSITION && !report_has_log(node->report);
}

/* Keys that were replaced out of our sight may be of any age. But where a member that was not the home led,
 * the server that they came from was most likely the home, with old ones. */
static bool may_be_newer(const struct node *resynced, const struct node *other)
{
    return resynced->copy.is_resynced && other->copy.is_behind &&
           !(other->copy.has_kept_up && report_has_log(resynced->report) && !other->shard->vacancy.is_homes);
}

/* What a deposed primary went on to take does not count. */
static int64_t keys_that_count(const struct node *node)
{
    int64_t most = node->copy.most_keys;
    return most && most < node->report->keys ? most : node->report->keys;
}

/* A snapshot of doubtful age may have any number of writes of its own, and then all keys count on both sides.
 * A limit is only what a copy has at most. */
static bool has_more_keys(const struct node *node, const struct node *other)
{
    int64_t all = node->report->keys, others_all = other->report->keys;
    int64_t own = keys_that_count(node), others = keys_that_count(other);
    if (is_of_doubtful_age(node) || is_of_doubtful_age(other) ||
        (own == others && (own < all) == (others < others_all)))
        return all > others_all;
    return own == others ? own == all : own > others;
}

/* A log that was left behind may have more keys only because the others have deleted some since. */
static bool outlasts(const struct node *node, const struct node *other)
{
    return node->copy.has_all_that_we_saw && !other->copy.is_resynced && other->before &&
           other->before->is_left_behind;
}

/* With as many keys, a copy that was replaced out of our sight is the home's, or a newer one. */
static bool is_as_good_as_stale_home(const struct node *node, const struct node *other)
{
    return node->copy.is_resynced && !other->copy.is_resynced && other->starts_as_primary && other->before &&
           other->before->is_left_behind && node->report->keys == other->report->keys;
}

static bool outranks_padding(const struct data_copy *copy, const struct data_copy *other)
{
    return other->is_padded && !copy->is_padded && !other->is_resynced &&
           (copy->has_kept_up ||
            (copy->is_resynced && other->goes_further && copy->recency >= other->recency));
}

bool vote_has_better_copy(const struct node *node, const struct node *other)
{
    const struct data_copy *a = &node->copy, *b = &other->copy;
    if (a->is_primarys != b->is_primarys)
        return a->is_primarys;
    const struct node *later = a->recency > b->recency ? node : other,
                      *earlier = later == node ? other : node;
    if (a->recency != b->recency && !is_of_doubtful_age(later) && !may_be_newer(earlier, later))
        return later == node;
    if (text_equal(node->report->replication_id, other->report->replication_id) && node->report->keys &&
        other->report->keys)
        return node->report->offset > other->report->offset;
    if (a->shared != NO_POSITION && b->shared != NO_POSITION && a->shared != b->shared)
        return a->shared > b->shared;
    if (a->shared != NO_POSITION && b->shared != NO_POSITION)
        return a->goes_further && (!b->goes_further || node->report->keys > other->report->keys);
    if (node->current != other->current)
        return node->current;
    if (outlasts(node, other) != outlasts(other, node))
        return outlasts(node, other);
    if (outranks_padding(a, b) || outranks_padding(b, a))
        return b->is_padded;
    if (is_as_good_as_stale_home(node, other))
        return true;
    return has_more_keys(node, other);
}

size_t vote_count_better_copies(const struct node *node)
{
    size_t count = 0;
    for (size_t i = 0; i < node->shard->member_count; i++)
        count += node->shard->members[i]->heir && vote_has_better_copy(node->shard->members[i], node);
    return count;
}

/* Between equal copies: the fewest commands, the fewest changes of mind, and the fewest handovers to come. */
static int merit_of(const struct plan *plan, const struct node *node)
{
    const struct topology *topology = plan->topology;
    const struct node *demoted = topology->reigning ? topology_node(topology, topology->reigning->id) : NULL;
    /* A person's FAILOVER demotes the primary first. */
    bool is_named = demoted && node_follows(demoted, node->id);
    return 32 * is_named + 16 * !node->report->replica +
           8 * text_equal(topology->record->vote.run_id, node->id) + 4 * node->copy.is_live +
           2 * choice_is_eligible(plan, node) + (node == topology->home);
}

/* The pods of a workload that stops do not all turn terminating at one instant. */
static bool is_about_to_end(const struct node *node)
{
    return node->pod->meta.deleting || (node->workload && node->workload->replicas == 0);
}

static bool is_preferred(const struct plan *plan, const struct node *node, const struct node *other)
{
    size_t own = vote_count_better_copies(node), others = vote_count_better_copies(other);
    if (own != others)
        return own < others;
    /* Doubt can make each copy seem worse than another. A log's stream is then the surer sign. */
    if (own && node->copy.recency != other->copy.recency && report_has_log(node->report) &&
        node->copy.recency && other->copy.recency)
        return node->copy.recency > other->copy.recency;
    return own && has_more_keys(node, other) != has_more_keys(other, node)
               ? has_more_keys(node, other)
               : merit_of(plan, node) > merit_of(plan, other);
}

const struct node *vote_favourite(const struct plan *plan, const struct shard *shard)
{
    const struct node *best = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (node->heir && !is_about_to_end(node) && (!best || is_preferred(plan, node, best)))
            best = node;
    }
    return best;
}

bool vote_must_park(const struct node *node, const struct node *successor)
{
    if (!node->heir || node->is_parked)
        return false;
    bool leads_already = successor && !successor->report->replica;
    return !leads_already || (node != successor && !node_follows(node, successor->id));
}

static const struct node *allowed_successor(struct plan *plan, const struct shard *shard)
{
    const struct node *best = vote_favourite(plan, shard);
    return best && !gate_refusal(plan, &(struct action){.kind = ACTION_ELECT, .node = best}) ? best : NULL;
}

bool vote_must_wait(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    next->from = shard->vacancy.id;
    next->to = "";
    return shard->vacancy.id && !allowed_successor(plan, shard);
}

bool vote_can_be_cast(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    const struct node *successor = shard->vacancy.id ? allowed_successor(plan, shard) : NULL;
    next->from = shard->vacancy.id;
    next->to = successor ? successor->id : "";
    return successor != NULL;
}

static struct record_vote next_vote(const struct topology *topology)
{
    const struct shard *shard = topology->shards;
    const struct record_vote *last = &topology->record->vote;
    bool is_changing = shard->operation.phase == PHASE_ELECTING || shard->operation.phase == PHASE_SWITCHING;
    const struct node *node = is_changing ? topology_node(topology, shard->operation.to) : shard->head;
    if (!node || text_equal(last->run_id, node->id))
        return *last;
    return (struct record_vote){node->pod->member, node->id, last->term + 1};
}

/* Each change of a Service can cost a second, so it goes straight from the old primary to the new where that
 * is soon. Otherwise it must lead nowhere: whatever starts in the old one's pod may call itself a primary. */
static const char *writer_pod_uid(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct shard *shard = topology->shards;
    const struct node *primary = plan->crowned ? plan->crowned : shard->head;
    const char *routed = topology->snapshot->routed_pod_uid;
    if (primary)
        return primary->pod->meta.uid;
    if (!topology->reigning || (routed && !*routed))
        return "";
    bool has_ended = shard->vacancy.proof && !shard->vacancy.by_silence;
    return has_ended && plan_has_lasted(plan, "no successor", shard->vacancy.id, SERVICE_MOSTLY_MOVES_MS) &&
                   shard->operation.phase != PHASE_ELECTING
               ? ""
               : topology->reigning->pod_uid;
}

void vote_conclude(struct plan *plan)
{
    plan->vote = next_vote(plan->topology);
    plan->writer_pod_uid = writer_pod_uid(plan);
    if (plan->crowned || plan->vote.term != plan->topology->record->vote.term)
        plan_look_again(plan, 0);
    losses_find_in_replication(plan);
}
