/* Whether a member can be made primary without loss, and how far that has come: `shardwarden promote`. */
#pragma once

#include "base/error.h"
#include "policy/model/pod.h"
#include "policy/model/record.h"

struct promotion {
    int shard;
    const char *role;    /* for messages: "the primary of shard 2", or in mode replication "the primary" */
    const char *primary; /* the pod that has that role now, which may be the one that is to get it */
    const char *caution; /* what the cluster would no longer survive, or NULL */
};

/* False, with the reason and the way on, if it would not be safe. The caller has found the record fresh. */
bool promotion_decide(struct arena *arena, const struct record *record, const struct pod *pod,
                      struct promotion *plan, struct error *refusal);

struct promotion_progress {
    enum {
        PROMOTION_ASKED,
        PROMOTION_SETTLING, /* it leads, and the old primary has yet to follow */
        PROMOTION_DONE,
        PROMOTION_FAILED
    } step;
    const char *message;
};

/* `asked_ms` is when the command first asked. */
struct promotion_progress promotion_follow(struct arena *arena, const struct record *record,
                                           const struct pod *pod, const struct promotion *plan,
                                           int64_t asked_ms);
