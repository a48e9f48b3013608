#include "policy/planner/record_reign.h"

#include "policy/planner/record_identity.h"
#include "policy/status/losses.h"
#include "policy/topology/replication/streams.h"

#define IN_SYNC "in sync"

static struct record_reign reign_of(struct arena *arena, const struct plan *plan, const struct node *primary)
{
    const struct topology *topology = plan->topology;
    const struct report *report = primary->report;
    struct record_reign reign = {.member = primary->pod->member,
                                 .run_id = primary->id,
                                 .term = plan->crowned || !topology->reigning ||
                                                 text_equal(plan->vote.run_id, primary->id)
                                             ? plan->vote.term
                                             : topology->record->reign.term,
                                 .telling_silence_ms = timing_telling_silence_of(report),
                                 .min_replicas = report->min_replicas,
                                 .streams = streams_led_by(arena, topology->streams, primary)};
    return reign;
}

/* After a change of leader the record must stand in for the primary's last answer, so it goes by that. */
static bool is_keeping_up(const struct topology *topology, const struct node *node)
{
    const struct sighting *last =
        node->shard->head ? topology_sighting(topology, node->shard->head->id) : NULL;
    return node_is_in_sync(node) && !(last && node->report->offset < last->earlier_offset);
}

/* As the primary last showed it. One that is away cannot, but a replica that has restarted since is not. */
static bool is_in_sync(const struct topology *topology, const struct node *node, const struct node *primary)
{
    const struct shard *shard = node->shard;
    if (node == primary || node == shard->head || is_keeping_up(topology, node))
        return true;
    bool was = node->identity && node->identity->in_sync;
    if (shard->head)
        return was && shard->operation.phase == PHASE_SWITCHING;
    return !node->copy.is_behind && (was || node->report->link_up);
}

static bool may_be_paused(const struct topology *topology, const struct node *node)
{
    const struct pause_receipt *pause = &topology->snapshot->pause;
    if (node == node->shard->head && node->shard->operation.phase == PHASE_SWITCHING)
        return true;
    return node->identity && node->identity->may_be_paused &&
           (pause->paused || !text_equal(pause->run_id, node->id));
}

/* A replica takes its new primary's id at once, though it may still lack writes from before the promotion. */
static const char *stream_of(const struct node *node, const struct node *primary)
{
    const struct report *report = node->report;
    if (!primary || !text_equal(report->replication_id, primary->report->replication_id))
        return node->copy.stream;
    return stream_has_writes(report->offset, primary->report->previous_offset)
               ? primary->report->previous_replication_id
               : report->replication_id;
}

/* While they cannot be read, keys from a disk are still taken to be those of the claims on record. */
static const char *claims_of(const struct node *node, bool is_live)
{
    const struct record_identity *before = node->before;
    if (!text_is_empty(node->claim_uids))
        return node->claim_uids;
    bool is_from_disk = !is_live && !report_has_copied(node->report);
    return before && (is_from_disk || (before == node->identity && before->is_live)) ? before->claim_uids
                                                                                     : "";
}

static struct record_identity identity_of(const struct plan *plan, const struct node *node,
                                          const struct node *primary)
{
    const struct topology *topology = plan->topology;
    const struct report *report = node->report;
    struct record_identity identity = record_identity_of(topology, node);
    identity.stream = stream_of(node, primary);
    identity.replication_id = report->replication_id;
    if (text_equal(identity.stream, node->copy.stream) &&
        !text_equal(identity.stream, report->replication_id) && node->copy.position != NO_POSITION)
        identity.position = node->copy.position;
    identity.in_sync = is_in_sync(topology, node, primary);
    if (identity.in_sync)
        history_stamp(plan->history, IN_SYNC, node->id);
    identity.is_live = identity.in_sync || node->copy.is_live;
    identity.is_left_behind = primary ? !identity.in_sync : !node->before || node->before->is_left_behind;
    identity.claim_uids = claims_of(node, identity.is_live);
    identity.is_resting = node != primary && report->replica && !report->link_up;
    identity.resting_keys = identity.is_resting ? report->keys : 0;
    identity.was_deposed = !identity.in_sync && node->before && node->before->was_deposed;
    identity.ended_first = !primary && node->before && node->before->ended_first;
    identity.is_resynced = node != primary && node->copy.is_resynced;
    identity.is_padded = node != primary && node->copy.is_padded;
    identity.has_primarys_log = !primary && node->copy.has_primarys_log;
    identity.is_in_doubt = !primary && node->copy.is_in_doubt;
    identity.has_log = report_has_log(report);
    identity.keeps_nothing &= !identity.has_log;
    identity.starts_as_primary = node->starts_as_primary;
    identity.may_be_paused = may_be_paused(topology, node);
    bool was_told = node->identity && node->identity->loss_told && !node->linked;
    bool has_own_writes = losses_has_own_writes(plan, node);
    identity.has_own_writes = !primary && !was_told && has_own_writes;
    identity.loss_told = node != primary && (was_told || (primary && has_own_writes));
    identity.voted_out_ms = node->before ? node->before->voted_out_ms : 0;
    identity.elected_ms = node == plan->crowned ? topology->snapshot->wall_ms
                          : node->identity      ? node->identity->elected_ms
                                                : 0;
    return identity;
}

/* A member's last process tells what its disk has, and that it is no stranger. */
static bool is_worth_remembering(const struct topology *topology, const struct missing_node *missing,
                                 const struct record *next)
{
    const struct record_identity *identity = missing->identity;
    if (text_equal(identity->id, next->reign.run_id))
        return true;
    EACH_NODE (node, topology)
        if (node->before && node->before != identity && text_equal(node->pod->member, identity->member))
            return false;
    EACH_NODE (node, topology)
        if (node_is_identified(node) && text_equal(node->pod->member, identity->member))
            return false;
    return record_find_member(next, identity->member) || missing->may_return;
}

/* It may be hidden only from us, as its node is ready and the primary has a link that we cannot place. */
static bool may_be_following(const struct topology *topology, const struct missing_node *missing)
{
    const struct node *head = topology->shards->head;
    if (!head || missing->proof || !missing->holder || !missing->holder->host->ready)
        return false;
    int64_t links = head->report->replica_count;
    EACH_NODE (node, topology)
        links -= node->linked;
    return links > 0;
}

/* The offset stands until its member starts again, so that the record does not change with each write. */
static void note_overtaking(const struct plan *plan, const struct missing_node *missing,
                            struct record_identity *identity)
{
    const struct node *head = plan->topology->shards->head;
    if (missing_is_overtaken(missing) && !may_be_following(plan->topology, missing))
        return;
    bool is_overtaken = head && !may_be_following(plan->topology, missing) &&
                        history_lasting(plan->history, "overtaken", missing->id) >= STALL_IS_REAL_MS;
    identity->overtaken_in = is_overtaken ? head->report->replication_id : "";
    identity->overtaken_at = is_overtaken ? head->report->offset : 0;
    identity->overtaken_start = is_overtaken ? missing_last_start(missing) : "";
}

/* In a full stop a replica may end a moment before its primary, and one missed probe says no more than that.
 */
static bool has_dropped_out(const struct plan *plan, const struct missing_node *missing)
{
    int64_t age_ms = history_age(plan->history, IN_SYNC, missing->id);
    return history_lasting(plan->history, "unseen replica", missing->id) >= STALL_IS_REAL_MS ||
           (age_ms != HISTORY_NEVER && age_ms > LOOK_AT_REST_MS + SOLE_PRIMARY_GLANCE_MS);
}

static const char *unheard_pod_of(const struct topology *topology)
{
    const struct record_identity *primary = topology->reigning;
    const char *uid = primary->unheard_pod_uid;
    EACH_NODE (node, topology) {
        const char *its_uid = node->pod->meta.uid;
        if (node_is_of_reigning_member(topology, node) && *node->pod->ip &&
            !text_equal(its_uid, primary->pod_uid) && (text_is_empty(uid) || text_equal(uid, its_uid)))
            return node_is_identified(node) ? "" : its_uid;
    }
    return uid;
}

static void record_identities(struct arena *arena, const struct plan *plan, const struct node *primary,
                              struct record *next)
{
    const struct topology *topology = plan->topology;
    for (const struct missing_node *missing = topology->missing;
         missing != topology->missing + topology->missing_count; missing++) {
        if (!is_worth_remembering(topology, missing, next))
            continue;
        struct record_identity *identity = ARENA_PUSH(arena, next->identities, next->identity_count);
        *identity = *missing->identity;
        if (topology->reigning && missing->identity == topology->reigning) {
            identity->ended_in_sight |= missing->gone && topology->is_primary_watched;
            identity->may_have_served_again = topology->may_have_served_again && missing->proof;
            identity->unheard_pod_uid = unheard_pod_of(topology);
        }
        identity->gone = missing->gone;
        /* Without a reign, a stream on record stands for a dispute. */
        if (!topology->reigning && !missing->recency)
            identity->stream = "";
        bool had_own_writes = losses_had_own_writes(plan, missing->identity);
        identity->has_own_writes = had_own_writes && !primary;
        identity->loss_told |= had_own_writes && primary;
        note_overtaking(plan, missing, identity);
        if (topology->shards->head && has_dropped_out(plan, missing))
            identity->in_sync = false;
        identity->is_left_behind |= primary && !identity->in_sync;
        identity->ended_first |= primary && missing->proof;
    }
    EACH_NODE (node, topology)
        if (node->up && !node->is_contested &&
            (!node->is_presumed || node == primary || text_equal(plan->vote.run_id, node->id)))
            *ARENA_PUSH(arena, next->identities, next->identity_count) = identity_of(plan, node, primary);
}

void record_reign(struct arena *arena, const struct plan *plan, struct record *next)
{
    const struct topology *topology = plan->topology;
    const struct node *primary = plan->crowned ? plan->crowned : topology->shards->head;
    next->vote = plan->vote;
    /* Also before the first reign: once a member is fenced, nothing else shows that it starts as a primary.
     */
    if (!primary && !topology->reigning) {
        record_identities(arena, plan, NULL, next);
        return;
    }
    next->reign = primary ? reign_of(arena, plan, primary) : topology->record->reign;
    if (!primary)
        next->reign.streams = topology->streams;
    next->reign.strays = streams_strays_beside(arena, topology, primary);
    next->formed = true;
    record_identities(arena, plan, primary, next);
    for (struct record_identity *one = next->identities; one != next->identities + next->identity_count;
         one++) {
        one->holds_slots = text_equal(one->id, next->reign.run_id);
        if (plan->crowned && topology->reigning && text_equal(one->member, topology->reigning->member) &&
            !one->holds_slots) {
            one->voted_out_ms = topology->snapshot->wall_ms;
            one->was_deposed = topology->shards->vacancy.missing != NULL;
        }
    }
    for (size_t i = 0; i < next->member_count; i++)
        next->members[i].holds_slots = text_equal(next->members[i].name, next->reign.member);
}
