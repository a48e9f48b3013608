/* The first primary, where no record names one. Nothing can then tell which of two sets of keys is the newer.
 */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

static bool is_primary_with_keys(const struct node *node)
{
    return node->up && !node->report->replica && node->report->keys > 0;
}

static bool is_copy_of(const struct node *node, const struct node *primary)
{
    const struct report *own = node->report, *theirs = primary->report;
    return own->replica &&
           (node_follows(node, primary->id) || text_equal(own->replication_id, theirs->replication_id) ||
            text_equal(own->replication_id, theirs->previous_replication_id));
}

static size_t count_linked(const struct topology *topology, const struct node *primary)
{
    size_t count = 0;
    EACH_NODE (node, topology)
        count += node->linked && node_follows(node, primary->id);
    return count;
}

/* It may be the real primary. */
static bool is_any_out_of_sight(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (!node->up && *node->pod->ip && !node->pod->finished && node->report->reach != REACH_REFUSED)
            return true;
    return false;
}

/* It has keys that its primary is about to wipe, or has no primary among the members. */
static bool has_keys_at_risk(const struct node *node)
{
    return node->up && node->report->replica && node->report->keys > 0 && !node->linked;
}

static bool has_seen_stream(const struct snapshot *snapshot, const char *id)
{
    for (size_t i = 0; i < snapshot->sighting_count; i++)
        if (text_equal(snapshot->sightings[i].replication_id, id))
            return true;
    return false;
}

/* Writes that the home has taken since would survive without us, so it then yields only to more keys. */
static bool has_outrun(const struct snapshot *snapshot, const struct report *replica,
                       const struct report *home)
{
    bool has_more_keys = replica->keys > home->keys;
    /* A file that names no stream may have been restored on purpose, unless we saw the replica's being
     * written. */
    bool is_newer = (!replica->never_synced && home->keys <= home->changes) ||
                    has_seen_stream(snapshot, replica->replication_id);
    if (text_is_empty(home->previous_replication_id))
        return has_more_keys && is_newer && !report_has_log(home) &&
               !text_equal(replica->replication_id, home->replication_id);
    if (!text_equal(replica->replication_id, home->previous_replication_id))
        return false;
    return has_more_keys ? replica->offset > home->previous_offset
                         : stream_has_writes(home->previous_offset, replica->offset) &&
                               (home->replica || !stream_has_writes(home->previous_offset, home->offset));
}

/* It is on record with the members that have some of it, and so outlasts their restarts. */
static const char *recorded_dispute(const struct record *record)
{
    for (size_t i = 0; !record->formed && i < record->identity_count; i++)
        if (!text_is_empty(record->identities[i].stream))
            return record->identities[i].stream;
    return NULL;
}

/* The home has just started, empty or from a snapshot, and is about to wipe a replica that has more. Once it
 * has served for a while, that is for a person to decide. */
const char *adoption_disputed_stream(const struct topology *topology)
{
    const struct node *home = topology->home;
    bool is_up = home && home->up;
    if (topology->reigning || topology->settings->manage == MANAGE_OBSERVE ||
        (is_up && home->report->uptime_s * 1000 >= JUST_RESTARTED_MS && !home->is_parked))
        return NULL;
    const char *recorded =
        settings_are_passive(topology->settings) ? NULL : recorded_dispute(topology->record);
    if (recorded || !is_up)
        return recorded;
    EACH_NODE (node, topology)
        if (node != home && has_keys_at_risk(node) &&
            has_outrun(topology->snapshot, node->report, home->report))
            return node->report->replication_id;
    return NULL;
}

static struct node *sole_primary_with_keys(struct topology *topology, struct node *primary)
{
    EACH_NODE (node, topology)
        if (node != primary && node->up && node->report->keys > 0 && !is_copy_of(node, primary))
            node->is_contested = primary->is_contested = true;
    return primary->is_contested ? NULL : primary;
}

static struct node *best_empty_primary(const struct topology *topology)
{
    struct node *best = NULL;
    EACH_NODE (node, topology) {
        if (has_keys_at_risk(node))
            return NULL;
        if (node->up && !node->report->replica &&
            (!best || count_linked(topology, node) > count_linked(topology, best)))
            best = node;
    }
    return best;
}

struct node *adoption_find_primary(struct topology *topology)
{
    struct node *elected = topology->reigning ? NULL : topology_node(topology, topology->record->vote.run_id);
    if (elected && !elected->report->replica)
        return elected;
    if (adoption_disputed_stream(topology))
        return NULL;
    struct node *with_keys = NULL;
    EACH_NODE (node, topology)
        with_keys = !with_keys && is_primary_with_keys(node) ? node : with_keys;
    struct node *primary =
        with_keys ? sole_primary_with_keys(topology, with_keys) : best_empty_primary(topology);
    /* Under `observe`, one that was in sync has been promoted by whoever decides. */
    return primary && (count_linked(topology, primary) || primary->copy.is_live ||
                       !is_any_out_of_sight(topology))
               ? primary
               : NULL;
}

bool adoption_needs_election(const struct topology *topology)
{
    if (adoption_disputed_stream(topology))
        return true;
    EACH_NODE (node, topology) {
        /* One that follows an outsider may be in the middle of a migration. */
        bool follows_outsider = node->up && node->report->replica && !node->is_parked &&
                                !topology_node(topology, node->parent_id);
        if (!node->up || is_primary_with_keys(node) || follows_outsider)
            return false;
    }
    return topology->node_count > 0;
}
