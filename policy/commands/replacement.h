/* Whether a member may be thrown away with its claims, and what that takes: `shardwarden replace`. */
#pragma once

#include "base/error.h"
#include "policy/model/record.h"
#include "policy/model/workload.h"

struct replace_case {
    const struct record *record; /* the caller has found it fresh */
    const struct pod *pod;
    const struct workload *workload;
    const char **claim_templates; /* the names of the workload's volumeClaimTemplates */
    size_t claim_template_count;
    const struct pod **pods; /* all in the namespace */
    size_t pod_count;
    bool host_is_silent; /* its node is deleted, or its kubelet has stopped reporting */
};

struct replacement {
    int shard;
    const char *group;           /* for messages: "shard 2", or in mode replication "the cluster" */
    const char *source;          /* the primary that has the shard's keys, or "" if the shard has none */
    bool hands_over;             /* the member is that primary, so nothing may be deleted yet */
    bool needs_grant;            /* the reconciler must let it go, as it would for an eviction */
    bool by_force;               /* no kubelet will confirm the end of its pod */
    const char **claims, **kept; /* the claims to delete, and the volumes that stay as they are */
    size_t claim_count, kept_count;
};

/* False, with the reason and the way on, if it would not be safe. */
bool replacement_decide(struct arena *arena, const struct replace_case *request, struct replacement *plan,
                        struct error *refusal);

/* What the deletion still waits for, or NULL. `wall_ms` is by the API server's clock. */
const char *replacement_awaited(struct arena *arena, const struct replace_case *request,
                                const struct replacement *plan, int64_t wall_ms);

/* What the member's next pod meets. */
struct rebuild_case {
    const struct record *record; /* NULL unless it is fresh */
    const char *old_uid;
    const struct pod *pod; /* NULL while the member has none */
    const char *lingering; /* a deleted claim that is still there, or NULL */
    const char *missing;   /* one that is gone and has not been made again, or NULL */
};

struct rebuild {
    enum {
        REBUILD_WAIT,
        REBUILD_DELETE_AGAIN, /* the pod has never run, and cannot */
        REBUILD_FAILED,
        REBUILD_DONE
    } step;
    const char *message;
};

struct rebuild replacement_follow(struct arena *arena, const struct rebuild_case *now);
