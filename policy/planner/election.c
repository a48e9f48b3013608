#include "policy/planner/election.h"

struct electorate election_count_voters(const struct topology *topology, const char *vacant_id)
{
    struct electorate voters = {0};
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (owner->node)
            voters.up++;
        else if (!owner->missing->proof && !owner->missing->given_up && !text_equal(owner->id, vacant_id))
            voters.silent++;
    }
    return voters;
}

/* It copied the very process that the record has for its primary's slots. */
static bool has_recorded_stream(const struct topology *topology, const struct node *replica)
{
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        const struct sighting *last = topology_sighting(topology, holding->run_id);
        if (last && node_follows(replica, holding->id) &&
            (text_equal(last->replication_id, replica->report->replication_id) ||
             text_equal(last->replication_id, replica->report->previous_replication_id)))
            return true;
    }
    return false;
}

/* Without AOF, each run of a primary starts a dataset of its own, and the larger need not hold the smaller.
 */
bool election_has_better_copy(const struct topology *topology, const struct node *node,
                              const struct node *other)
{
    bool is_recorded = has_recorded_stream(topology, node);
    if (!node->report->aof && node->report->keys && other->report->keys &&
        node_follows(other, node->parent_id) && is_recorded != has_recorded_stream(topology, other))
        return is_recorded;
    return node_is_ahead_of(node, other);
}

/* Whether `winner` has the slots that the record gives to `loser`. */
static bool has_succeeded(const struct node *winner, const struct record_identity *loser)
{
    return winner->slots.count && winner->identity && !winner->identity->holds_slots && loser->holds_slots &&
           loser->shard == winner->identity->shard;
}

int64_t election_last_won(const struct topology *topology, const struct node *node)
{
    for (size_t i = 0; i < topology->record->identity_count; i++)
        if (has_succeeded(node, &topology->record->identities[i]))
            return topology->snapshot->wall_ms;
    return node->identity && text_equal(node->identity->run_id, node->report->run_id)
               ? node->identity->elected_ms
               : 0;
}

int64_t election_last_lost(const struct topology *topology, const struct record_identity *identity)
{
    if (!identity)
        return 0;
    EACH_NODE (node, topology)
        if (has_succeeded(node, identity))
            return topology->snapshot->wall_ms;
    return identity->voted_out_ms;
}

static bool bars_second_election(struct version version)
{
    return !version.valkey || version.major < 8 || (version.major == 8 && version.minor < 1);
}

static bool any_bars_second_election(const struct topology *topology, const struct node *candidate)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (topology->owners[i].node && bars_second_election(topology->owners[i].node->report->version))
            return true;
    return bars_second_election(candidate->report->version);
}

bool election_is_barred(const struct plan *plan, const struct node *replica)
{
    const struct topology *topology = plan->topology;
    int64_t timeout_ms = timing_node_timeout_ms(replica->report);
    int64_t now_ms = topology->snapshot->wall_ms, won_ms = election_last_won(topology, replica);
    int64_t lost_ms =
        election_last_lost(topology, record_find_identity(topology->record, replica->parent_id));
    return ((lost_ms && now_ms - lost_ms <= 2 * timeout_ms) ||
            (won_ms && now_ms - won_ms <= 4 * timeout_ms)) &&
           any_bars_second_election(topology, replica);
}

void election_begin(struct plan *plan, const struct node *candidate)
{
    history_stamp(plan->history, "stood for election", candidate->report->run_id);
    history_stamp(plan->history, "election", "");
    /* Tells this election from an earlier one that the candidate won, before it became a replica again. */
    history_stamp(plan->history, candidate->parent_id, candidate->id);
}

bool election_is_unrecorded(const struct plan *plan, const struct record_identity *identity)
{
    return !identity->epoch && !identity->elected_ms &&
           history_age(plan->history, "stood for election", identity->run_id) < HEIR_TAKES_OVER_MS;
}

bool election_may_be_won_by(const struct plan *plan, const struct node *replica)
{
    return history_age(plan->history, replica->parent_id, replica->id) < FAILOVER_TIMEOUT_MS;
}

bool election_is_running(const struct plan *plan, int64_t for_at_most_ms)
{
    int64_t age_ms = history_age(plan->history, "election", "");
    if (age_ms >= for_at_most_ms)
        return false;
    EACH_NODE (node, plan->topology)
        if (node->up && *node->parent_id && history_age(plan->history, node->parent_id, node->id) == age_ms)
            return true;
    return false;
}
