/* Kubernetes Events, posted from a thread of their own so that nobody waits for them. */
#pragma once

#include "server/kube/client.h"

struct events;

struct event {
    const char *kind, *namespace, *name, *uid; /* the core v1 object that it is about */
    bool warning;
    const char *reason, *message;
};

struct events *events_start(struct kube *kube);

/* Posts what is queued first, for a short while. */
void events_stop(struct events *events);

/* Copies the event. The queue is bounded, and drops what does not fit. Callers avoid repeats. */
void events_post(struct events *events, const struct event *event);
