/* A record, and whether it can be believed. Pure. */
#pragma once

#include "policy/model/record.h"

enum freshness {
    FRESHNESS_CURRENT,
    FRESHNESS_BEHIND,  /* a reconciler is alive, but has not yet seen the latest workloads */
    FRESHNESS_STALE,   /* no reconciler keeps it */
    FRESHNESS_UNKNOWN, /* the Lease cannot be read, and there is no heartbeat to go by */
};

/* What repeated reads of one Lease have shown. Zeroed at first. */
struct lease_watch {
    int status; /* HTTP, of the last read */
    char holder[256];
    int64_t renewed_ms, duration_ms; /* by the holder's clock */
    int64_t changed_ms;              /* when we saw that change, by our steady clock */
    bool seen_renewing;              /* by this holder, which proves it alive whatever the clocks say */
};

struct moment {
    int64_t wall_ms; /* by the API server, as the user's clock may be far from the reconciler's */
    int64_t steady_ms;
};

/* `lease` is NULL unless `status` is 200. */
void lease_watch_update(struct lease_watch *watch, int status, json_object *lease, struct moment now);

/* What repeated reads of one record's heartbeat have shown. Zeroed at first. */
struct heartbeat_watch {
    int64_t beat_ms;    /* by the reconciler's clock, or 0 */
    int64_t changed_ms; /* when we saw that change, by our steady clock */
    bool seen_beating;
};

void heartbeat_watch_update(struct heartbeat_watch *watch, const struct record *record, struct moment now);

/* The cluster's workloads, as far as they could be listed. */
struct workload_tally {
    int64_t generation; /* their sum */
    bool complete;
};

struct view {
    const struct record *record;
    enum freshness freshness;
    const char *doubt; /* a sentence, unless it is current */
    bool provisional;  /* judged by clocks or on a failed read, so another look may tell better */
};

/* The heartbeat counts only if the user may not read the Lease, which tells sooner. */
struct view view_judge(struct arena *arena, const struct record *record, const struct lease_watch *lease,
                       const struct heartbeat_watch *heartbeat, struct workload_tally workloads,
                       struct moment now);

/* Healthy, and not known to be out of date. */
bool view_is_healthy(const struct view *view);

/* Why some one node or zone must not be lost, or NULL. */
const char *view_exposure(struct arena *arena, const struct view *view);

const char *freshness_name(enum freshness freshness);
