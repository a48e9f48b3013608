/* The text of a watch, a JSON event on each line, turned into calls. It does no I/O. */
#pragma once

#include "server/kube/pages.h"

/* Valid during a call only. */
struct watch_item {
    const char *namespace, *name, *resource_version;
    struct span text; /* the whole object, as valid JSON */
};

struct watch_handler {
    void (*changed)(void *context, const struct watch_item *item, bool deleted);

    /* Optional. Between the two, `changed` is called for every object that exists. A listing that fails
     * begins again without ending. */
    void (*listing_begins)(void *context);
    void (*listing_ended)(void *context);
    void (*listing_forbidden)(void *context);
    void *context;
};

struct watch_stream {
    const struct watch_handler *handler;
    struct resource_version version; /* of the last event; "" when only a new list can go on */
    size_t searched;                 /* how much of the pending text is known to hold no line end */
    bool failed;
    bool expired; /* it failed because the version is too old, which is routine */
    struct error error;
};

/* Hands one object of a list to the handler. */
bool watch_stream_item(struct watch_stream *stream, struct span object, struct error *error);

/* Consumes every whole line of `pending`. False, and `failed`, if the watch must end. */
bool watch_stream_feed(struct watch_stream *stream, struct buf *pending);
