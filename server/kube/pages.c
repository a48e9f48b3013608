#include "server/kube/pages.h"

#include "server/kube/url.h"

enum {
    PAGE_ITEMS = 200,
    PAGE_TIMEOUT_MS = 30000
};

/* Gives the token of the next page, "" after the last, or NULL with an error. */
static const char *visit_page(struct arena *arena, struct span text, struct listing *listing,
                              struct error *error)
{
    static const struct json_shape shape[] = {{"metadata", NULL}, {0}};
    json_object *page = json_parse(arena, text, shape, error);
    struct span items, item;
    if (!page || !json_find(text, "items", &items, error))
        return NULL;
    /* An answer that is no list must not pass for an empty one. */
    const char *version = json_text(page, "metadata.resourceVersion");
    if (text_is_empty(version) || !(span_is(items, "null") || *items.at == '[') ||
        !text_copy(listing->version.text, sizeof listing->version.text, span_of(version))) {
        error_set(error, "the API server's answer is not a list");
        return NULL;
    }
    while (json_next_element(&items, &item))
        if (!listing->visit(listing->context, item, error))
            return NULL;
    return json_copy(arena, page, "metadata.continue");
}

bool pages_read(struct connection *connection, struct listing *listing, struct kube_answer *answer)
{
    struct buf reply = BUF_INIT(MAX_REPLY), token = BUF_INIT(MAX_REPLY);
    bool sound = true, more = true;
    for (int limit = PAGE_ITEMS; sound && more;) {
        struct arena arena = {0};
        const char *path = kube_with_query(&arena, listing->path, "limit", arena_printf(&arena, "%d", limit));
        struct exchange exchange = {
            .path = token.length ? kube_with_query(&arena, path, "continue", buf_text(&token)) : path,
            .timeout_ms = PAGE_TIMEOUT_MS,
            .worker = listing->worker,
            .reply = &reply,
        };
        if (connection_send(connection, &exchange, answer)) {
            const char *next = visit_page(&arena, buf_span(&reply), listing, &answer->error);
            sound = next != NULL;
            more = sound && *next;
            buf_clear(&token);
            buf_puts(&token, more ? next : "");
        } else {
            sound = reply.overflowed && limit > 1;
            limit = (limit + 3) / 4;
        }
        arena_free(&arena);
    }
    buf_free(&reply);
    buf_free(&token);
    return sound;
}
