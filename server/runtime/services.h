/* What the webhooks and the reconciler share. `serve` owns all of it. */
#pragma once

#include <stdbool.h>

struct services {
    /* All NULL with --standalone. */
    struct kube *kube;
    struct cache *cache;
    struct hosts *hosts;
    struct host_list *host_list;
    struct events *events;
    struct lease *lease;

    const char *controller_id;
    const char *image;            /* its own, or NULL */
    const char *namespace, *name; /* of this installation, and so of its Lease and its service account */
    bool heartbeat;               /* whether records get one */
};
