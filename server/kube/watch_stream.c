#include "server/kube/watch_stream.h"

#include <string.h>

static const struct json_shape identity_shape[] = {
    {"namespace", NULL}, {"name", NULL}, {"resourceVersion", NULL}, {0}};
static const struct json_shape object_shape[] = {
    {"metadata", identity_shape}, {"code", NULL}, {"message", NULL}, {0}};
static const struct json_shape event_shape[] = {{"type", NULL}, {"object", object_shape}, {0}};

static bool deliver(struct watch_stream *stream, struct arena *arena, json_object *object, struct span text,
                    bool deleted, struct error *error)
{
    struct watch_item item = {
        .namespace = json_copy(arena, object, "metadata.namespace"),
        .name = json_copy(arena, object, "metadata.name"),
        .resource_version = json_copy(arena, object, "metadata.resourceVersion"),
        .text = text,
    };
    if (!*item.name || !*item.resource_version)
        return error_set(error, "the API server sent an object without a name or a version");
    stream->handler->changed(stream->handler->context, &item, deleted);
    return true;
}

bool watch_stream_item(struct watch_stream *stream, struct span object, struct error *error)
{
    struct arena arena = {0};
    json_object *identity = json_parse(&arena, object, object_shape, error);
    bool sound = identity && deliver(stream, &arena, identity, object, false, error);
    arena_free(&arena);
    return sound;
}

static bool read_event(struct watch_stream *stream, struct arena *arena, struct span line, bool *resumable)
{
    struct error *error = &stream->error;
    json_object *event = json_parse(arena, line, event_shape, error);
    if (!event)
        return error_wrap(error, "a watch event");
    const char *type = json_text(event, "type");
    json_object *object = json_member(event, "object");
    if (text_equal(type, "ERROR")) {
        int code = (int)json_int(object, "code", 0);
        *resumable = code == 429;
        stream->expired = code == 410;
        return error_set(error, "%s (code %d)", json_copy(arena, object, "message"), code);
    }
    bool deleted = text_equal(type, "DELETED");
    struct span text;
    if (deleted || text_equal(type, "ADDED") || text_equal(type, "MODIFIED")) {
        if (!json_find(line, "object", &text, error) || !deliver(stream, arena, object, text, deleted, error))
            return false;
    } else if (!text_equal(type, "BOOKMARK")) {
        return error_set(error, "a watch event has an unknown type");
    }
    struct span version = span_of(json_text(object, "metadata.resourceVersion"));
    return (version.length && text_copy(stream->version.text, sizeof stream->version.text, version)) ||
           error_set(error, "a watch event has no usable version");
}

bool watch_stream_feed(struct watch_stream *stream, struct buf *pending)
{
    const char *text = buf_text(pending), *line_end;
    size_t used = 0;
    while (!stream->failed &&
           (line_end = memchr(text + stream->searched, '\n', pending->length - stream->searched))) {
        struct span line = span_trim((struct span){text + used, (size_t)(line_end - text) - used});
        struct arena arena = {0};
        bool resumable = false;
        stream->failed = line.length && !read_event(stream, &arena, line, &resumable);
        if (stream->failed && !resumable)
            stream->version.text[0] = '\0';
        arena_free(&arena);
        used = stream->searched = (size_t)(line_end - text) + 1;
    }
    if (used)
        buf_consume(pending, used);
    stream->searched = pending->length;
    return !stream->failed;
}
