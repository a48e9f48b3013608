/* The status in numbers, for the metrics. */
#pragma once

#include "policy/model/cause.h"
#include "policy/planner/plan.h"

enum gauge {
    GAUGE_HEALTHY,
    GAUGE_SHARDS_WITHOUT_PRIMARY,
    GAUGE_SHARDS_WITHOUT_SYNCED_REPLICA,
    GAUGE_LAG_BYTES,
    GAUGE_LAG_SECONDS,
    GAUGE_SLOTS_TO_MOVE,
    GAUGE_HOLDS,
    GAUGE_OLDEST_HOLD_SECONDS,
    GAUGE_SURVIVES_NODE_LOSS,
    GAUGE_SURVIVES_ZONE_LOSS,
    GAUGE_PAUSED,
    GAUGE_PAUSED_SINCE_SECONDS,
    GAUGE_COUNT
};

/* It points into no arena, so it may outlive its pass. */
struct gauges {
    const char *phase; /* one of `status_phases` */
    int64_t values[GAUGE_COUNT];
    int64_t failovers[CAUSE_COUNT]; /* as on record, so that a write that fails takes none back */
};

/* `status` is what status_describe made of the plan. */
struct gauges gauges_measure(const struct plan *plan, const struct status *status);
