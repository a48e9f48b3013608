#include "server/reconcile/command.h"

void batch_word(struct batch *batch, struct span word)
{
    struct pool_call *call = &batch->calls[batch->count - 1];
    *ARENA_PUSH(batch->arena, batch->words, call->word_count) = word;
    call->words = batch->words;
}

void batch_command(struct batch *batch, const struct node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct span text = span_of(arena_vprintf(batch->arena, format, arguments));
    va_end(arguments);
    ARENA_PUSH(batch->arena, batch->calls, batch->count)->pod_uid = node->pod->meta.uid;
    while (text.length)
        batch_word(batch, span_cut(&text, ' '));
}

void batch_ranges(struct batch *batch, struct slots slots)
{
    for (size_t i = 0; i < slots.count; i++) {
        batch_word(batch, span_of(arena_printf(batch->arena, "%d", slots.ranges[i].first)));
        batch_word(batch, span_of(arena_printf(batch->arena, "%d", slots.ranges[i].last)));
    }
}

const char *batch_failure(const struct batch *batch, size_t index)
{
    const struct pool_call *call = &batch->calls[index];
    if (call->reply.kind != REPLY_ERROR && call->reply.kind != REPLY_NONE)
        return NULL;
    bool has_subcommand = span_is(call->words[0], "CLUSTER") || span_is(call->words[0], "CONFIG");
    struct span subcommand = has_subcommand ? call->words[1] : span_of("");
    return arena_printf(batch->arena, "%.*s%s%.*s: %.*s", SPAN_ARGS(call->words[0]),
                        has_subcommand ? " " : "", SPAN_ARGS(subcommand), SPAN_ARGS(call->reply.text));
}
