/* Whose keys are the newest. Offsets compare only within one replication stream, and a start from an
 * append-only file forgets both. So the record has the streams of the last reigns, and which of them each
 * member's keys came from. */
#include "policy/topology/replication/streams.h"
#include "policy/topology/steps.h"

/* A primary takes a new replication id when its first replica comes, so the record may be a step behind. */
static struct streams list_streams(struct arena *arena, const struct topology *topology)
{
    struct streams streams = topology->reigning ? topology->record->reign.streams : (struct streams){0};
    struct record_stream latest = {.id = adoption_disputed_stream(topology),
                                   .parent = streams.count ? streams.items->id : ""};
    if (topology->reigning) {
        const struct node *primary = topology_node(topology, topology->reigning->id);
        const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
        latest.id = primary && !primary->report->replica ? primary->report->replication_id
                    : last                               ? last->replication_id
                                                         : NULL;
    }
    return streams_find(streams, latest.id) ? streams : streams_with_latest(arena, streams, latest);
}

/* Whatever the primary's member has on its disk is of the latest stream. */
static const char *recorded_stream(const struct topology *topology, const struct record_identity *identity)
{
    bool is_primary = topology->reigning && identity == topology->reigning;
    return is_primary && topology->streams.count ? topology->streams.items->id : identity->stream;
}

/* The id under which its snapshot was saved, or "": there is none if its primary had no replica yet. */
static const char *snapshot_id_of(const struct node *node)
{
    const struct report *report = node->report;
    if (node->identity || report_has_log(report) || report_has_copied(report))
        return "";
    return text_is_empty(report->previous_replication_id) && report->replica && report->offset
               ? report->replication_id
               : report->previous_replication_id;
}

/* Whether the record's entry for its member still describes its keys. Even a server that saves nothing finds
 * the file of its last full sync. */
static bool has_recorded_keys(const struct node *node)
{
    const struct report *report = node->report;
    const struct record_identity *before = node->before;
    if (node->identity)
        return !report_has_copied(report) || text_equal(before->replication_id, report->replication_id);
    const char *saved_id = snapshot_id_of(node);
    return before && !report_has_copied(report) &&
           (before->has_volume || text_equal(before->pod_uid, node->pod->meta.uid)) &&
           (before->has_log
                ? report_has_log(report)
                : !before->keeps_nothing || (*saved_id && text_equal(saved_id, before->replication_id)));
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
    return !report_has_copied(report) && !text_is_empty(report->previous_replication_id) &&
           stream_has_writes(report->previous_offset, report->offset) &&
           (report->changes || !report->expired_keys);
}

/* It has taken writes since it started, or had fallen behind and so has more keys only if it did. */
static bool has_led_unelected(const struct topology *topology, const struct node *node, bool is_resynced)
{
    const struct record_identity *before = node->before;
    return node->starts_as_primary && !node_is_of_reigning_member(topology, node) &&
           (node->report->offset > node->report->previous_offset || before->has_own_writes ||
            (before->is_left_behind && !is_resynced));
}

/* Without a volume, a replica's new pod can have keys only from a sync. */
static bool has_unrecorded_copy(const struct node *node)
{
    const struct record_identity *before = node->before;
    return report_has_copied(node->report) || (before && !before->has_volume && !before->starts_as_primary &&
                                               !text_equal(before->pod_uid, node->pod->meta.uid));
}

/* A home copies only whom we tell it to, and by then the record has it without a link. So any other id is of
 * a process of its own. */
static bool has_saved_unseen_sync(const struct node *node)
{
    const struct record_identity *before = node->before;
    const char *saved_id = snapshot_id_of(node);
    return *saved_id && !(before && (text_equal(before->replication_id, saved_id) ||
                                     (before->starts_as_primary && before->is_live && !before->is_resting)));
}

/* A replica fills one by a sync. That of the home or of the primary may have been filled in any way. */
static struct data_copy copy_on_new_volume(const struct topology *topology, const struct node *node)
{
    struct data_copy copy = streams_weigh(topology->streams, "", NO_POSITION);
    copy.is_resynced = !node->starts_as_primary && !node_is_of_reigning_member(topology, node);
    return copy;
}

/* For keys whose replication ids say nothing. */
static struct data_copy inherited_copy(const struct topology *topology, const struct node *node)
{
    const struct record_identity *before = has_recorded_keys(node) ? node->before : NULL;
    struct data_copy copy = streams_weigh(topology->streams, before ? recorded_stream(topology, before) : "",
                                          before ? recorded_position(node) : NO_POSITION);
    copy.goes_further |= before && before->has_own_writes;
    if (copy.position != NO_POSITION)
        return copy;
    if (before && topology->reigning && !report_has_copied(node->report) && disks_is_another(topology, node))
        return copy_on_new_volume(topology, node);
    copy.awaits_claims = copy.recency && disks_awaits_claims(topology, node);
    copy.is_resynced =
        has_saved_unseen_sync(node) ||
        (before ? before->is_resynced || disks_was_synced_unseen(node) : has_unrecorded_copy(node));
    copy.most_keys = copy.is_resynced ? 0 : copy.most_keys;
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
                   ((node->identity && node->identity->is_live) || report_has_copied(report));
    return copy;
}

bool lineage_has_copied_unknown_stream(const struct topology *topology, const struct node *node)
{
    return node->up && report_has_copied(node->report) && node->report->keys &&
           !streams_find(topology->streams, node->report->replication_id) &&
           !streams_find(topology->streams, node->report->previous_replication_id);
}

static bool has_all_of(const struct report *source, const struct report *copy)
{
    if (text_equal(source->replication_id, copy->replication_id))
        return source->offset >= copy->offset;
    return text_equal(source->previous_replication_id, copy->replication_id) &&
           source->previous_offset >= copy->offset;
}

/* Keys from a server that the record does not list are worth what that server's are, or were when it was
 * found beside the primary. */
static struct data_copy copy_of(const struct topology *topology, const struct node *node)
{
    if (!node->up)
        return streams_weigh(topology->streams, "", NO_POSITION);
    struct data_copy own = copy_by_own_account(topology, node);
    if (!own.is_resynced && !lineage_has_copied_unknown_stream(topology, node))
        return own;
    EACH_NODE (source, topology) {
        if (source == node || !node_is_identified(source) || report_has_copied(source->report) ||
            !has_all_of(source->report, node->report))
            continue;
        struct data_copy its = copy_by_own_account(topology, source);
        if (source->starts_as_primary || !its.is_resynced)
            return its;
    }
    const struct record_stream *stray =
        streams_find(topology->record->reign.strays, node->report->replication_id);
    if (!stray)
        return own;
    struct data_copy its =
        streams_weigh(topology->streams, stray->parent, stray->offset ? stray->offset : NO_POSITION);
    its.goes_further = its.is_padded = true;
    its.most_keys = its.most_keys ? its.most_keys : stray->keys;
    return its;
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

void lineage_trace(struct arena *arena, struct topology *topology)
{
    topology->streams = list_streams(arena, topology);
    EACH_NODE (node, topology)
        node->copy = copy_of(topology, node);
    for (size_t i = 0; i < topology->missing_count; i++)
        weigh_absent(topology, &topology->missing[i]);
}
