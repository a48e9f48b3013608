#include "policy/status/gauges.h"

#include "policy/status/status.h"

static void raise_to(int64_t *most, int64_t value)
{
    *most = value > *most ? value : *most;
}

/* Only the record knows of a shard's slots while no member answers that could tell. */
static bool has_slots(const struct topology *topology, const struct shard *shard)
{
    for (size_t i = 0; !shard->owner && i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        if (holding->shard == shard->index && slots_overlap(holding->slots, topology->unowned))
            return true;
    }
    return shard->owner || topology_is_in(topology, IN_REPLICATION);
}

static bool has_synced_replica(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (node_is_in_sync(shard->members[i]))
            return true;
    return false;
}

static void measure_shards(const struct plan *plan, struct gauges *gauges)
{
    const struct topology *topology = plan->topology;
    bool is_down = text_equal(gauges->phase, "Down");
    if (!topology->formed || topology->standalone || text_equal(gauges->phase, "Stopped"))
        return;
    EACH_SHARD (shard, topology) {
        if (!has_slots(topology, shard))
            continue;
        gauges->values[GAUGE_SHARDS_WITHOUT_PRIMARY] += is_down && status_lacks_primary(plan, shard);
        gauges->values[GAUGE_SHARDS_WITHOUT_SYNCED_REPLICA] += !has_synced_replica(shard);
    }
}

/* The primaries' word covers a replica that hangs, which is when lag matters most. */
static void measure_lag(const struct topology *topology, struct gauges *gauges)
{
    EACH_NODE (node, topology) {
        if (node->report->reach != REACH_UP || node->foreign)
            continue;
        raise_to(&gauges->values[GAUGE_LAG_BYTES], node->report->replica_lag_bytes);
        raise_to(&gauges->values[GAUGE_LAG_SECONDS], node->report->replica_lag_s);
    }
}

static void measure_holds(const struct status *status, int64_t wall_ms, struct gauges *gauges)
{
    for (size_t i = 0; i < status->member_count; i++) {
        if (!*status->members[i].hold)
            continue;
        gauges->values[GAUGE_HOLDS]++;
        raise_to(&gauges->values[GAUGE_OLDEST_HOLD_SECONDS],
                 (wall_ms - status->members[i].held_since_ms) / 1000);
    }
}

struct gauges gauges_measure(const struct plan *plan, const struct status *status)
{
    struct gauges gauges = {
        .phase = status->phase,
        .values = {[GAUGE_HEALTHY] = plan->healthy,
                   [GAUGE_SLOTS_TO_MOVE] = status->slots_to_move,
                   [GAUGE_SURVIVES_NODE_LOSS] = status->survives_node_loss,
                   [GAUGE_SURVIVES_ZONE_LOSS] = status->survives_zone_loss,
                   [GAUGE_PAUSED] = status->paused_ms != 0,
                   [GAUGE_PAUSED_SINCE_SECONDS] = status->paused_ms / 1000},
    };
    const struct record *record = plan->topology->record;
    for (size_t i = 0; i < record->tally_count; i++)
        raise_to(&gauges.failovers[cause_parse(record->tallies[i].cause)], record->tallies[i].count);
    measure_shards(plan, &gauges);
    measure_lag(plan->topology, &gauges);
    measure_holds(status, plan->topology->snapshot->wall_ms, &gauges);
    return gauges;
}
