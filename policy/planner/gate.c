#include "policy/planner/gate.h"

enum {
    SNAPSHOT_LIFETIME_MS = 1000
};

bool gate_has_expired(const struct snapshot *snapshot, const struct action *action, int64_t steady_ms)
{
    bool is_harmless = action->kind == ACTION_STOP_REPLICA_MIGRATION || action->kind == ACTION_SET_ZONE ||
                       action->kind == ACTION_SET_PRIMARY_AUTH;
    return !is_harmless && steady_ms - snapshot->steady_ms > SNAPSHOT_LIFETIME_MS;
}
