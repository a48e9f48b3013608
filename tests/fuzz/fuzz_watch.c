/* A watch stream, through to the decoders of the cache. How it is cut into chunks must not matter. */
#include "policy/model/record.h"
#include "policy/model/workload.h"
#include "server/kube/watch_stream.h"
#include "tests/fuzz/fuzz.h"

static void transcribe(void *transcript, const struct watch_item *item, bool deleted)
{
    buf_printf(transcript, "%d %s/%s %s %.*s\n", deleted, item->namespace, item->name, item->resource_version,
               SPAN_ARGS(item->text));
}

static void decode(void *transcript, const struct watch_item *item, bool deleted)
{
    struct arena arena = {0};
    struct error error;
    json_object *pod = json_parse(&arena, item->text, pod_shape, &error);
    REQUIRE(pod && pod_decode(&arena, pod)->member);
    json_object *workload = json_parse(&arena, item->text, workload_shape, &error);
    REQUIRE(workload_decode(&arena, WORKLOAD_STATEFULSET, workload)->selector);
    REQUIRE(workload_decode(&arena, WORKLOAD_DEPLOYMENT, workload)->replicas >= 0);
    REQUIRE(record_decode(&arena, json_parse(&arena, item->text, record_shape, &error))->cluster);
    arena_free(&arena);
    transcribe(transcript, item, deleted);
}

static const char *follow(struct arena *arena, struct span input, size_t chunk, struct watch_handler handler)
{
    struct buf *transcript = handler.context = buf_new(arena, SIZE_MAX / 2),
               *pending = buf_new(arena, input.length);
    struct watch_stream stream = {.handler = &handler};
    for (size_t at = 0; at < input.length && !stream.failed; at += chunk) {
        buf_add(pending, input.at + at, chunk < input.length - at ? chunk : input.length - at);
        watch_stream_feed(&stream, pending);
    }
    buf_printf(transcript, "%s %s", stream.version.text, stream.error.text);
    return buf_text(transcript);
}

static void exercise(struct arena *arena, struct span input)
{
    REQUIRE(text_equal(
        follow(arena, input, input.length, (struct watch_handler){.changed = decode}),
        follow(arena, input, 1 + input.length % 61, (struct watch_handler){.changed = transcribe})));
}
