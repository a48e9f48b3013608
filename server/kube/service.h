/* Creates a Service of ours, or mends what matters of it. All else, such as its type, is the user's to
 * change. */
#pragma once

#include "policy/model/meta.h"
#include "server/kube/client.h"

struct kept_service {
    const char *namespace, *name, *cluster;
    struct pair selects; /* among the cluster's pods */
    int port;
    bool ignores_readiness;
    const char *owners; /* see owners.h */
};

enum service_outcome {
    SERVICE_KEPT,
    SERVICE_FAILED,
    SERVICE_REFUSED, /* until a person acts: it is not ours, or we lack the permission */
};

/* `may_write` is asked between reading and writing, which is by compare-and-swap. The error is a sentence for
 * users. */
enum service_outcome service_keep(struct kube *kube, struct arena *arena, const struct kept_service *wanted,
                                  bool (*may_write)(const void *context), const void *context,
                                  struct error *error);
