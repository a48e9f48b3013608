#include "policy/model/timing.h"

/* Valkey's own, for a server that does not show its configuration. */
enum {
    DEFAULT_NODE_TIMEOUT_MS = 15000,
    DEFAULT_REPLICA_PING_MS = 10000,
    DEFAULT_REPLICATION_TIMEOUT_MS = 60000,
    DEFAULT_MAX_LAG_MS = 10000,
};

/* Valkey checks its timers once a second, and INFO rounds to seconds. */
enum {
    ROUNDING_MS = 2000
};

static int64_t or_default(int64_t configured_ms, int64_t default_ms)
{
    return configured_ms > 0 ? configured_ms : default_ms;
}

int64_t timing_node_timeout_ms(const struct report *report)
{
    return or_default(report->node_timeout_ms, DEFAULT_NODE_TIMEOUT_MS);
}

int64_t timing_all_pinged_ms(const struct report *report)
{
    return timing_node_timeout_ms(report) / 2 + ROUNDING_MS / 4;
}

int64_t timing_seems_alive_ms(const struct report *report)
{
    return timing_all_pinged_ms(report) + timing_node_timeout_ms(report) + ROUNDING_MS;
}

int64_t timing_dead_link_ms(const struct report *report)
{
    return or_default(report->replica_ping_ms, DEFAULT_REPLICA_PING_MS) + ROUNDING_MS;
}

int64_t timing_half_open_link_ms(const struct report *report)
{
    return or_default(report->replication_timeout_ms, DEFAULT_REPLICATION_TIMEOUT_MS) * 3 / 2;
}

int64_t timing_telling_silence_ms(int64_t ping_ms, int64_t max_lag_ms)
{
    /* Its last ping may have come that long before the last acknowledgement reached it. */
    return ping_ms + max_lag_ms + ROUNDING_MS;
}

int64_t timing_telling_silence_of(const struct report *report)
{
    return timing_telling_silence_ms(or_default(report->replica_ping_ms, DEFAULT_REPLICA_PING_MS),
                                     report->min_replicas ? or_default(report->max_lag_ms, DEFAULT_MAX_LAG_MS)
                                                          : 0);
}

int timing_hours_after_failed_repairs(int failures)
{
    return failures > 5 ? 24 : failures > 0 ? 1 << (failures - 1) : 0;
}

/* A third of what a hash of small fields, the slowest kind, makes on one idle core. */
enum {
    MIGRATE_BYTES_PER_MS = (32 << 20) / 1000,
    SHORTEST_MIGRATE_TIMEOUT_MS = 3000,
    LONGEST_REST_MS = 300000,
};

static int64_t doubled(int64_t value, int times, int64_t most)
{
    for (; times > 0 && value < most; times--)
        value *= 2;
    return value < most ? value : most;
}

int64_t timing_freeze_ms(int64_t bytes)
{
    return bytes / MIGRATE_BYTES_PER_MS;
}

/* A target that hangs freezes the source for all of it, so it stays under the time after which the source
 * would be voted out. */
int64_t timing_migrate_timeout_ms(int64_t bytes, int timeouts, int64_t longest_freeze_ms)
{
    return doubled(SHORTEST_MIGRATE_TIMEOUT_MS + 2 * timing_freeze_ms(bytes), timeouts,
                   longest_freeze_ms / 5 * 4);
}

int64_t timing_rest_after_timeouts_ms(int timeouts, int64_t frozen_ms)
{
    return doubled(frozen_ms > COMMAND_AGAIN_MS ? frozen_ms : COMMAND_AGAIN_MS, timeouts - 1,
                   LONGEST_REST_MS);
}
