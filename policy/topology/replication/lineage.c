/* Whose keys are the newest. Offsets compare only within one replication stream, and a start from an
 * append-only file forgets both. So the record lists the streams of the last reigns, and which of them each
 * member's keys came from. */
#include "policy/model/timing.h"
#include "policy/topology/replication/streams.h"
#include "policy/topology/steps.h"

/* A primary takes a new replication id when its first replica comes, so the record may be a step behind. */
static struct streams list_streams(struct arena *arena, const struct topology *topology)
{
    struct streams streams = topology->reigning ? topology->record->reign.streams : (struct streams){0};
    struct record_stream latest = {adoption_disputed_stream(topology), streams.count ? streams.items->id : "",
                                   0};
    if (topology->reigning) {
        const struct node *primary = topology_node(topology, topology->reigning->id);
        const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
        latest.id = primary && !primary->report->replica ? primary->report->replication_id
                    : last                               ? last->replication_id
                                                         : NULL;
    }
    return streams_find(streams, latest.id) ? streams : streams_with_latest(arena, streams, latest);
}

static bool is_reigning_member(const struct topology *topology, const char *member)
{
    return topology->reigning && text_equal(topology->reigning->member, member);
}

/* Whatever the primary's member has on its disk is of the latest stream. */
static const char *recorded_stream(const struct topology *topology, const struct record_identity *identity)
{
    return identity == topology->reigning && topology->streams.count ? topology->streams.items->id
                                                                     : identity->stream;
}

static bool has_copied_somebody(const struct report *report)
{
    return report->replica && !report->never_synced;
}

/* Whether the record's entry for its member still describes its keys. */
static bool has_recorded_keys(const struct node *node)
{
    const struct report *report = node->report;
    const struct record_identity *before = node->before;
    if (node->identity)
        return !has_copied_somebody(report) || text_equal(before->replication_id, report->replication_id);
    return before && !has_copied_somebody(report) &&
           (before->has_volume || text_equal(before->pod_uid, node->pod->meta.uid)) &&
           (before->has_log ? report_has_log(report) : !before->keeps_nothing);
}

/* The server that it has copied, if that still has the replication id. */
static const struct node *source_of(const struct topology *topology, const struct node *replica)
{
    EACH_NODE (node, topology)
        if (node_is_identified(node) && !has_copied_somebody(node->report) &&
            !(node->report->replica && !node->identity) &&
            text_equal(node->report->replication_id, replica->report->replication_id))
            return node;
    return NULL;
}

/* The id under which its snapshot was saved, or "": there is none if its primary had no replica yet. */
static const char *snapshot_id_of(const struct node *node)
{
    const struct report *report = node->report;
    if (node->identity || report_has_log(report) || has_copied_somebody(report))
        return "";
    return text_is_empty(report->previous_replication_id) && report->replica && report->offset
               ? report->replication_id
               : report->previous_replication_id;
}

/* Where the record places its keys in their stream, if they have gone on from there under another id. */
static int64_t recorded_position(const struct node *node)
{
    const struct record_identity *before = node->before;
    return before->position && (node->identity || text_equal(snapshot_id_of(node), before->replication_id))
               ? before->position
               : NO_POSITION;
}

/* A key that expires moves the offset too, but is no change. */
static bool has_written_since_snapshot(const struct report *report)
{
    return !has_copied_somebody(report) && !text_is_empty(report->previous_replication_id) &&
           stream_has_writes(report->previous_offset, report->offset) &&
           (report->changes || !report->expired_keys);
}

/* It has taken writes since it started, or had fallen behind and so has more keys only if it did. */
static bool has_led_unelected(const struct topology *topology, const struct node *node, bool is_resynced)
{
    const struct record_identity *before = node->before;
    return node->starts_as_primary && !is_reigning_member(topology, node->pod->member) &&
           (node->report->offset > node->report->previous_offset || before->has_own_writes ||
            (before->is_left_behind && !is_resynced));
}

/* For keys whose replication ids say nothing. */
static struct data_copy inherited_copy(const struct topology *topology, const struct node *node)
{
    const struct record_identity *before = has_recorded_keys(node) ? node->before : NULL;
    struct data_copy copy = streams_weigh(topology->streams, before ? recorded_stream(topology, before) : "",
                                          before ? recorded_position(node) : NO_POSITION);
    if (copy.position != NO_POSITION)
        return copy;
    if (before && topology->reigning && disks_is_another(topology, node))
        return streams_weigh(topology->streams, "", NO_POSITION);
    copy.awaits_claims = copy.recency && disks_awaits_claims(topology, node);
    const char *saved_id = snapshot_id_of(node);
    copy.is_resynced =
        (*saved_id && !(node->before && text_equal(node->before->replication_id, saved_id))) ||
        (before ? before->is_resynced || disks_was_synced_unseen(node) : has_copied_somebody(node->report));
    copy.goes_further |= before && before->has_own_writes;
    copy.is_padded = before && (before->is_padded || has_led_unelected(topology, node, copy.is_resynced));
    return copy;
}

/* A promotion, and a primary's start from a snapshot, keep the old id as the previous one. A second change of
 * id, as when that primary is fenced and then promoted, leaves it only on record. */
static struct data_copy copy_by_own_account(const struct topology *topology, const struct node *node)
{
    const struct report *report = node->report;
    /* A full sync that fails halfway leaves the old id, and no key. */
    if (report->keys == 0 && !(node->identity && node->identity->in_sync) && !report->link_up)
        return streams_weigh(topology->streams, "", NO_POSITION);
    struct data_copy copy = streams_weigh(topology->streams, report->replication_id, report->offset);
    if (!copy.recency) {
        copy = streams_weigh(topology->streams, report->previous_replication_id, report->previous_offset);
        copy.goes_further |= has_written_since_snapshot(report);
    }
    if (!copy.recency)
        copy = inherited_copy(topology, node);
    copy.is_live = copy.position != NO_POSITION &&
                   ((node->identity && node->identity->is_live) || has_copied_somebody(report));
    return copy;
}

static bool has_copied_unknown_stream(const struct topology *topology, const struct node *node)
{
    return node->up && has_copied_somebody(node->report) && node->report->keys &&
           !streams_find(topology->streams, node->report->replication_id) &&
           !streams_find(topology->streams, node->report->previous_replication_id);
}

static struct data_copy copy_of(const struct topology *topology, const struct node *node)
{
    if (!node->up)
        return streams_weigh(topology->streams, "", NO_POSITION);
    const struct node *source = has_copied_unknown_stream(topology, node) ? source_of(topology, node) : NULL;
    return copy_by_own_account(topology, source ? source : node);
}

/* It restarted while we were away, a replica has copied it, and it has served for a while: its new writes now
 * count as much as the old ones. */
static bool has_gone_on(const struct topology *topology, const struct node *node)
{
    if (node->report->replica || node->report->keys == 0 || node->report->uptime_s * 1000 < JUST_RESTARTED_MS)
        return false;
    EACH_NODE (replica, topology)
        if (replica->up && replica->report->replica &&
            text_equal(replica->report->replication_id, node->report->replication_id))
            return true;
    return false;
}

/* Some replica has copied a process that we never saw, which may have been the primary's member. */
static bool has_unknown_stream(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (has_copied_unknown_stream(topology, node) ||
            (node->copy.is_resynced && !(node->copy.recency && report_has_log(node->report))))
            return true;
    return false;
}

/* While we looked away for long, a whole process of the primary's member can have come and gone. */
static bool was_watched(const struct node *node, int64_t vacant_ms)
{
    return node->report->link_down_s * 1000 <= vacant_ms + RESTART_TAKES_MS + SNAPSHOT_LIFETIME_MS;
}

static void compare_with_primary(const struct topology *topology, struct node *node, int64_t vacant_ms)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    struct data_copy *copy = &node->copy;
    bool is_latest = copy->recency == (int)topology->streams.count;
    if (is_reigning_member(topology, node->pod->member) && !text_equal(node->id, topology->reigning->id)) {
        copy->has_primarys_log = is_latest && copy->position == NO_POSITION && report_has_log(node->report) &&
                                 !has_copied_somebody(node->report) &&
                                 (node->before == topology->reigning || node->before->has_primarys_log);
        copy->is_primarys = (copy->has_primarys_log && !copy->awaits_claims) || has_gone_on(topology, node);
        copy->is_in_doubt = copy->has_primarys_log && disks_may_be_overwritten(topology, node);
    }
    copy->has_kept_up = is_latest && (last ? copy->shared >= last->earlier_offset
                                           : node->identity && node->identity->in_sync);
    copy->is_behind = !copy->has_kept_up || has_unknown_stream(topology);
    node->current =
        last && !copy->is_behind && was_watched(node, vacant_ms) &&
        last->unseen_ms + (copy->position < last->offset ? EARLIER_ANSWER_MS : 0) <= LAST_SECOND_MS;
}

/* Another member comes nearer to the number of keys that the primary last had. */
static bool is_outnumbered(const struct topology *topology, const struct node *node)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    EACH_NODE (other, topology)
        if (last && other->up && other->copy.recency && !other->copy.is_padded &&
            other->report->keys > node->report->keys + node->report->expired_keys &&
            other->report->keys <= last->keys)
            return true;
    return false;
}

/* To prefer a member that was in sync costs little if the doubt is wrong. */
static bool is_doubt_borne_out(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (other->up && other->copy.recency == node->copy.recency && other->before &&
            !other->before->is_left_behind && !other->copy.is_padded &&
            (other->current || other->report->keys > node->report->keys))
            return true;
    return false;
}

/* Only the last process of a member speaks for its disk. */
static void weigh_absent(const struct topology *topology, struct missing_node *missing)
{
    const struct record_identity *identity = missing->identity;
    bool has_pod = false, is_superseded = false;
    for (const struct record_identity *later = identity + 1;
         later != topology->record->identities + topology->record->identity_count; later++)
        is_superseded |= text_equal(later->member, identity->member);
    EACH_NODE (node, topology) {
        has_pod |= text_equal(node->pod->meta.uid, identity->pod_uid);
        is_superseded |= text_equal(node->pod->member, identity->member) &&
                         (node_is_identified(node) || disks_has_other_claims(node, identity));
    }
    missing->recency =
        streams_weigh(topology->streams, recorded_stream(topology, identity), NO_POSITION).recency;
    missing->may_return = !is_superseded && !missing->keys_lost && (has_pod || identity->has_volume);
}

void lineage_trace(struct arena *arena, struct topology *topology, struct history *history)
{
    topology->streams = list_streams(arena, topology);
    EACH_NODE (node, topology)
        node->copy = copy_of(topology, node);
    for (size_t i = 0; i < topology->missing_count; i++)
        weigh_absent(topology, &topology->missing[i]);
    if (!topology->reigning)
        return;
    disks_watch_primary(topology, history);
    const struct node *primary = topology_node(topology, topology->reigning->id);
    if (primary && !primary->report->replica)
        return;
    int64_t vacant_ms = history_lasting(history, "vacant", topology->reigning->id);
    EACH_NODE (node, topology)
        if (node->up)
            compare_with_primary(topology, node, vacant_ms);
    EACH_NODE (node, topology)
        if (node->copy.is_in_doubt && is_outnumbered(topology, node))
            node->copy = (struct data_copy){.stream = "",
                                            .position = NO_POSITION,
                                            .shared = NO_POSITION,
                                            .is_resynced = true,
                                            .is_behind = true};
        else if (node->copy.is_in_doubt && is_doubt_borne_out(topology, node))
            node->copy.is_primarys = false;
}
