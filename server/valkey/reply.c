#include "server/valkey/reply.h"

#include <hiredis/hiredis.h>

#include "base/memory.h"

#if HIREDIS_MAJOR >= 1
typedef size_t item_count;
#else
typedef int item_count;
#endif

struct decoder {
    redisReader *reader;
    redisReplyObjectFunctions functions;
    void *(*create_array)(const redisReadTask *, item_count);
    size_t items;
    bool over_limit;
};

bool reply_is_error(const struct reply *reply, const char *prefix)
{
    return reply->kind == REPLY_ERROR && text_starts_with(reply->text.at, prefix);
}

const char *reply_field(const struct reply *map, const char *key)
{
    for (size_t i = 0; i + 1 < map->item_count; i += 2)
        if (span_is(map->items[i].text, key) && map->items[i + 1].kind == REPLY_TEXT)
            return map->items[i + 1].text.at;
    return NULL;
}

void command_encode(struct buf *out, const struct span *words, size_t count)
{
    struct arena arena = {0};
    const char **starts = ARENA_NEW(&arena, const char *, count);
    size_t *lengths = ARENA_NEW(&arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = words[i].at ? words[i].at : "";
        lengths[i] = words[i].length;
    }
    char *command;
    long long length = redisFormatCommandArgv(&command, (int)count, starts, lengths);
    if (length < 0)
        memory_exhausted();
    buf_add(out, command, (size_t)length);
    redisFreeCommand(command);
    arena_free(&arena);
}

/* hiredis reserves an array as soon as it reads its length: 16 GiB for "*2147483647". */
static void *create_bounded_array(const redisReadTask *task, item_count count)
{
    struct decoder *decoder = task->privdata;
    int depth = 1;
    for (const redisReadTask *parent = task->parent; parent; parent = parent->parent)
        depth++;
    decoder->over_limit = depth > REPLY_MAX_DEPTH || (size_t)count > REPLY_MAX_ITEMS - decoder->items;
    if (decoder->over_limit)
        return NULL;
    decoder->items += (size_t)count;
    return decoder->create_array(task, count);
}

static void release_reader(void *reader)
{
    redisReaderFree(reader);
}

static struct decoder *new_decoder(struct arena *arena)
{
    struct decoder *decoder = ARENA_NEW(arena, struct decoder, 1);
    decoder->reader = memory_checked(redisReaderCreate());
    arena_defer(arena, release_reader, decoder->reader);
    decoder->functions = *decoder->reader->fn;
    decoder->create_array = decoder->functions.createArray;
    decoder->functions.createArray = create_bounded_array;
    decoder->reader->fn = &decoder->functions;
    decoder->reader->privdata = decoder;
    return decoder;
}

static bool convert(struct arena *arena, const redisReply *from, struct reply *to)
{
    to->text = span_of("");
    switch (from->type) {
    case REDIS_REPLY_ERROR:
    case REDIS_REPLY_STATUS:
    case REDIS_REPLY_STRING:
        to->kind = from->type == REDIS_REPLY_ERROR ? REPLY_ERROR : REPLY_TEXT;
        to->text = (struct span){arena_strndup(arena, from->str, from->len), from->len};
        return true;
    case REDIS_REPLY_INTEGER:
        to->kind = REPLY_INTEGER;
        to->integer = from->integer;
        return true;
    case REDIS_REPLY_NIL:
        to->kind = REPLY_NIL;
        return true;
    case REDIS_REPLY_ARRAY:
        to->kind = REPLY_ARRAY;
        to->item_count = from->elements;
        to->items = ARENA_NEW(arena, struct reply, from->elements);
        for (size_t i = 0; i < from->elements; i++)
            if (!convert(arena, from->element[i], &to->items[i]))
                return false;
        return true;
    default:
        return false;
    }
}

bool reply_stream_feed(struct reply_stream *stream, struct span bytes, size_t max_bytes, struct error *error)
{
    stream->bytes += bytes.length;
    if (stream->bytes > max_bytes)
        return error_set(error, "an answer of more than %zu KiB", max_bytes / 1024);
    if (!stream->decoder)
        stream->decoder = new_decoder(&stream->arena);
    redisReader *reader = stream->decoder->reader;
    void *reply = NULL;
    stream->partial |= bytes.length > 0;
    bool sound = redisReaderFeed(reader, bytes.at, bytes.length) == REDIS_OK;
    while (sound && (sound = redisReaderGetReply(reader, &reply) == REDIS_OK) && reply) {
        struct reply converted = {0};
        sound = convert(&stream->arena, reply, &converted);
        freeReplyObject(reply);
        stream->partial = reader->pos < reader->len;
        stream->decoder->over_limit = stream->count == REPLY_MAX_ITEMS;
        sound = sound && !stream->decoder->over_limit;
        if (sound)
            *ARENA_PUSH(&stream->arena, stream->replies, stream->count) = converted;
    }
    if (stream->decoder->over_limit)
        return error_set(error, "an answer of more than %d items or %d levels", REPLY_MAX_ITEMS,
                         REPLY_MAX_DEPTH);
    return sound || error_set(error, "bytes that are not Valkey's protocol");
}
