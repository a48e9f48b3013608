#include "policy/topology/replication/streams.h"

enum {
    LONGEST_LINE = 12,
    MOST_ABANDONED = 6,
    MOST_STRAYS = 3
};

const struct record_stream *streams_find(struct streams streams, const char *id)
{
    for (size_t i = 0; !text_is_empty(id) && i < streams.count; i++)
        if (text_equal(streams.items[i].id, id))
            return &streams.items[i];
    return NULL;
}

struct streams streams_with_latest(struct arena *arena, struct streams streams, struct record_stream latest)
{
    const struct record_stream *stream = streams_find(streams, latest.id);
    if (text_is_empty(latest.id) || (stream && stream == streams.items))
        return streams;
    struct streams line = {0}, next = {0};
    for (stream = stream ? stream : &latest; stream && !streams_find(line, stream->id);
         stream = streams_find(streams, stream->parent))
        *ARENA_PUSH(arena, line.items, line.count) = *stream;
    for (size_t i = 0; i < line.count && i < LONGEST_LINE; i++)
        *ARENA_PUSH(arena, next.items, next.count) = line.items[i];
    for (size_t i = 0, most = next.count + MOST_ABANDONED; i < streams.count && next.count < most; i++)
        if (!streams_find(line, streams.items[i].id))
            *ARENA_PUSH(arena, next.items, next.count) = streams.items[i];
    return next;
}

/* Its previous id is new to us if it started from its disk, and was fenced before it was promoted. */
struct streams streams_led_by(struct arena *arena, struct streams streams, const struct node *primary)
{
    const struct report *report = primary->report;
    struct record_stream stream = {report->replication_id, primary->copy.stream,
                                   primary->copy.position == NO_POSITION ? 0 : primary->copy.position,
                                   report->keys};
    if (text_is_empty(report->previous_replication_id) || streams_find(streams, stream.id))
        return streams_with_latest(arena, streams, stream);
    stream.id = report->previous_replication_id;
    return streams_with_latest(
        arena, streams_with_latest(arena, streams, stream),
        (struct record_stream){report->replication_id, stream.id, report->previous_offset, report->keys});
}

static bool has_given_copy_as_stray(const struct topology *topology, const struct node *node)
{
    return node_is_identified(node) && node != node->shard->head && !node->is_contested &&
           node->report->full_syncs && !report_has_copied(node->report) &&
           !streams_find(topology->streams, node->report->replication_id);
}

static bool may_be_the_best(const struct data_copy *copy)
{
    return copy->has_primarys_log || copy->is_primarys || copy->is_resynced;
}

struct streams streams_strays_beside(struct arena *arena, const struct topology *topology,
                                     const struct node *primary)
{
    struct streams known = topology->record->reign.strays, strays = {0};
    EACH_NODE (node, topology) {
        const struct report *report = node->report;
        if (node != primary && has_given_copy_as_stray(topology, node) &&
            (primary || !may_be_the_best(&node->copy)) && !streams_find(known, report->replication_id))
            *ARENA_PUSH(arena, strays.items, strays.count) =
                (struct record_stream){.id = report->replication_id,
                                       .parent = node->copy.stream,
                                       .offset = node->copy.position == NO_POSITION ? 0 : node->copy.position,
                                       .keys = primary ? primary->report->keys : 0};
    }
    for (size_t i = 0; i < known.count && strays.count < MOST_STRAYS; i++)
        *ARENA_PUSH(arena, strays.items, strays.count) = known.items[i];
    return strays;
}

static bool is_on_line(struct streams streams, const struct record_stream *stream)
{
    for (; stream != streams.items; stream--)
        if (!text_equal(stream[-1].parent, stream->id))
            return false;
    return true;
}

/* Each walk is bounded, as a person may have edited the record. */
struct data_copy streams_weigh(struct streams streams, const char *id, int64_t position)
{
    const struct record_stream *stream = streams_find(streams, id);
    if (!stream)
        return (struct data_copy){.stream = "", .position = NO_POSITION, .shared = NO_POSITION};
    /* A replica takes its new primary's id at once, though it may still lack writes from before the
     * promotion. */
    for (size_t i = 0; i < streams.count && position != NO_POSITION && position < stream->offset; i++) {
        const struct record_stream *parent = streams_find(streams, stream->parent);
        stream = parent ? parent : stream;
    }
    struct data_copy copy = {
        .stream = stream->id, .position = position, .is_latest = stream == streams.items, .shared = position};
    for (size_t i = 0; i < streams.count; i++) {
        const struct record_stream *parent = streams_find(streams, stream->parent);
        bool has_none_of_it = stream->offset && copy.shared == stream->offset;
        if (!has_none_of_it && is_on_line(streams, stream))
            break;
        copy.goes_further |= !has_none_of_it;
        if (!parent)
            break;
        if (copy.shared != NO_POSITION)
            copy.shared = stream->offset ? stream->offset : NO_POSITION;
        stream = parent;
    }
    const struct record_stream *next =
        stream != streams.items && is_on_line(streams, stream) ? stream - 1 : NULL;
    int64_t fork = next ? next->offset : 0;
    copy.most_keys = next ? next->keys : 0;
    if (fork && copy.shared > fork) {
        copy.goes_further |= stream_has_writes(fork, copy.shared);
        copy.shared = fork;
    }
    copy.recency = (int)(streams.items + streams.count - stream);
    return copy;
}
