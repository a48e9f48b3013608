/* `shardwarden promote` asks in an annotation on the pod. The reconciler answers in the shard's tenure on the
 * record, and then removes the annotation. */
#pragma once

#include "policy/model/pod.h"

enum {
    PROMOTION_REQUEST_REFRESH_MS = 5000,
    /* So that the request of a command that was interrupted is not carried out much later. */
    PROMOTION_REQUEST_LIFETIME_MS = 15000,
};

#define LONGEST_KEEP_MS (365 * 24 * 3600000LL)

struct promotion_request {
    int64_t made_ms; /* 0 if there is none, or it cannot be read */
    int64_t keep_ms; /* for how long the pod is then to stay primary */
};

struct promotion_request promotion_request_read(const struct pod *pod);
const char *promotion_request_write(struct arena *arena, struct promotion_request request);

bool promotion_request_stands(struct promotion_request request, int64_t wall_ms);
