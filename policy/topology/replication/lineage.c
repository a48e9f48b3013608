/* Whose keys are the newest. Offsets compare only within one replication stream, and a start from an
 * append-only file forgets both. So the record lists the streams of the last reigns, and which of them each
 * member's keys came from. */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

enum {
    MOST_STREAMS = 12
};

/* A primary takes a new replication id when its first replica comes, so the record may be a step behind. */
static const char *latest_stream(const struct topology *topology)
{
    if (!topology->reigning)
        return adoption_disputed_stream(topology);
    const struct node *primary = topology_node(topology, topology->reigning->id);
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    if (primary && !primary->report->replica)
        return primary->report->replication_id;
    return last ? last->replication_id : NULL;
}

static int recency_of(const struct topology *topology, const char *stream)
{
    for (size_t i = 0; i < topology->stream_count; i++)
        if (text_equal(topology->streams[i], stream))
            return (int)(topology->stream_count - i);
    return 0;
}

static void list_streams(struct arena *arena, struct topology *topology)
{
    const struct record_reign *reign = &topology->record->reign;
    const char *latest = latest_stream(topology);
    bool is_new = !text_is_empty(latest);
    for (size_t i = 0; i < reign->stream_count; i++)
        is_new &= !text_equal(reign->streams[i], latest);
    if (is_new)
        *ARENA_PUSH(arena, topology->streams, topology->stream_count) = latest;
    for (size_t i = 0; topology->reigning && i < reign->stream_count && topology->stream_count < MOST_STREAMS;
         i++)
        *ARENA_PUSH(arena, topology->streams, topology->stream_count) = reign->streams[i];
}

static bool is_reigning_member(const struct topology *topology, const char *member)
{
    return topology->reigning && text_equal(topology->reigning->member, member);
}

/* Whatever the primary's member has on its disk is of the latest stream. */
static const char *recorded_stream(const struct topology *topology, const struct record_identity *identity)
{
    return identity == topology->reigning && topology->stream_count ? topology->streams[0] : identity->stream;
}

/* For keys whose replication id says nothing. Those that a sync has replaced since are of unknown origin. */
static const char *inherited_stream(const struct topology *topology, const struct node *node)
{
    const struct report *report = node->report;
    bool has_copied_nobody = !report->replica || report->never_synced;
    if (node->identity)
        return has_copied_nobody || text_equal(node->identity->replication_id, report->replication_id)
                   ? recorded_stream(topology, node->identity)
                   : "";
    /* A snapshot has no id if its primary had no replica yet, and an unknown one after a restart. */
    const struct record_identity *before = node->before;
    bool has_kept_keys = before && (before->has_volume || text_equal(before->pod_uid, node->pod->meta.uid)) &&
                         (before->has_log ? report_has_log(report) : !before->keeps_nothing);
    return has_kept_keys && has_copied_nobody ? recorded_stream(topology, node->before) : "";
}

/* A key that expires moves the offset too, but is no change. */
static bool has_written_since_snapshot(const struct report *report)
{
    return (!report->replica || report->never_synced) && !text_is_empty(report->previous_replication_id) &&
           stream_has_writes(report->previous_offset, report->offset) &&
           (report->changes || !report->expired_keys);
}

/* A promotion, and a primary's start from a snapshot, keep the old id as the previous one. A second change of
 * id, as when that primary is fenced and then promoted, leaves it only on record. */
static struct data_copy copy_of(const struct topology *topology, const struct node *node)
{
    const struct report *report = node->report;
    bool was_in_sync = node->identity && node->identity->in_sync;
    struct data_copy copy = {.stream = report->replication_id, .position = report->offset};
    if (!recency_of(topology, copy.stream))
        copy = (struct data_copy){.stream = report->previous_replication_id,
                                  .position = report->previous_offset,
                                  .goes_further = has_written_since_snapshot(report)};
    if (!recency_of(topology, copy.stream))
        copy = (struct data_copy){
            .stream = inherited_stream(topology, node),
            .position = node->identity && node->identity->position ? node->identity->position : NO_POSITION};
    copy.recency = recency_of(topology, copy.stream);
    /* A full sync that fails halfway leaves the old id, and no key. */
    if (!copy.recency || (report->keys == 0 && !was_in_sync && !report->link_up) ||
        (copy.position == NO_POSITION && disks_is_another(topology, node)))
        return (struct data_copy){.stream = "", .position = NO_POSITION};
    copy.awaits_claims = copy.position == NO_POSITION && disks_awaits_claims(topology, node);
    copy.is_resynced = copy.position == NO_POSITION && disks_was_synced_unseen(node);
    copy.is_live = copy.position != NO_POSITION && ((node->identity && node->identity->is_live) ||
                                                    (report->replica && !report->never_synced));
    return copy;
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
        if (node->up && node->report->replica && !node->report->never_synced && node->report->keys &&
            !node->copy.recency)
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
    bool is_latest = copy->recency == (int)topology->stream_count;
    if (is_reigning_member(topology, node->pod->member) && !text_equal(node->id, topology->reigning->id)) {
        bool has_its_log = is_latest && copy->position == NO_POSITION && report_has_log(node->report) &&
                           !copy->awaits_claims;
        copy->is_primarys = has_its_log || has_gone_on(topology, node);
        copy->is_in_doubt = has_its_log && disks_may_be_overwritten(topology, node);
    }
    copy->is_behind =
        !is_latest || has_unknown_stream(topology) ||
        (last ? copy->position < last->earlier_offset : !(node->identity && node->identity->in_sync));
    node->current =
        last && !copy->is_behind && was_watched(node, vacant_ms) &&
        last->unseen_ms + (copy->position < last->offset ? EARLIER_ANSWER_MS : 0) <= LAST_SECOND_MS;
}

/* To prefer a member that was in sync costs little if the doubt is wrong. */
static bool is_doubt_borne_out(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (other->up && other->copy.recency == node->copy.recency && other->before &&
            !other->before->is_left_behind && (other->current || other->report->keys > node->report->keys))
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
                         (node->up || disks_has_other_claims(node, identity));
    }
    missing->recency = recency_of(topology, recorded_stream(topology, identity));
    missing->may_return = !is_superseded && !missing->keys_lost && (has_pod || identity->has_volume);
}

void lineage_trace(struct arena *arena, struct topology *topology, struct history *history)
{
    list_streams(arena, topology);
    EACH_NODE (node, topology)
        node->copy =
            node->up ? copy_of(topology, node) : (struct data_copy){.stream = "", .position = NO_POSITION};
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
        if (node->copy.is_in_doubt && is_doubt_borne_out(topology, node))
            node->copy.is_primarys = false;
}
