/* One schedule: the clock, the faults, and the kinds of weather that combine them. */
#include "base/memory.h"
#include "policy/planner/gate.h"
#include "tests/sim/replication_mode/plain.h"

enum {
    KUBE_STEP_MS = 3 * PLAIN_TICK_MS,
    PATIENCE_MS = 400000,
    LONGEST_HARMLESS_HANG_MS = 10000
};

static void glance(struct world *world)
{
    glance_step(world);
    const struct process *chosen = judge_chosen(world);
    if (world_is_reachable(world, chosen) && world->plain->oracle.runs[chosen->run].seen_ms)
        judge_see_glance(world, chosen);
}

/* To the next tick, or to `until_ms` if that comes first. */
static void advance(struct world *world, int64_t until_ms)
{
    int64_t tick_ms = (world->now_ms / PLAIN_TICK_MS + 1) * PLAIN_TICK_MS;
    world->now_ms = until_ms > world->now_ms && until_ms < tick_ms ? until_ms : tick_ms;
    if (world->now_ms <= world->reconciler_back_ms || world->now_ms <= world->api_back_ms)
        world->plain->hindered_ms = world->now_ms;
    if (world->now_ms % KUBE_STEP_MS == 0)
        kube_step(world);
    plain_servers_step(world);
    if (world->now_ms == tick_ms && world->now_ms > world->reconciler_back_ms)
        glance(world);
    service_step(world);
}

void plain_wait(struct world *world, int duration_ms)
{
    for (int64_t end_ms = world->now_ms + duration_ms; world->now_ms < end_ms;)
        advance(world, end_ms);
    world->plain->hindered_ms = world->now_ms;
}

/* Returns whether the cluster had converged, by a pass in this step. */
static bool step(struct world *world)
{
    bool is_due = plain_is_pass_due(world);
    if (is_due)
        plain_pass(world);
    bool has_converged = is_due && world->plain->planned_ms == world->now_ms && checks_is_converged(world);
    advance(world, world->plain->next_pass_ms);
    return has_converged;
}

void plain_run_for(struct world *world, int duration_ms)
{
    for (int64_t end_ms = world->now_ms + duration_ms; world->now_ms < end_ms && !*world->violation;)
        step(world);
}

void plain_settle(struct world *world)
{
    int64_t deadline_ms = world->now_ms + PATIENCE_MS;
    while (!*world->violation && !step(world))
        if (world->now_ms >= deadline_ms)
            world_violate(world, "the cluster does not converge");
}

static void see_fault(struct world *world)
{
    world->plain->hindered_ms = world->now_ms;
    world->healthy = false;
}

static int any_host(struct world *world)
{
    const struct process *chosen = judge_chosen(world);
    return chosen && world_chance(world, 60) ? chosen->host : world_random(world, world->host_count);
}

void plain_cut_power(struct world *world, int host, int duration_ms)
{
    world_tell(world, "FAULT: h%d loses power for %d ms", host + 1, duration_ms);
    kube_power_off(world, host);
    world->hosts[host].boot_ms = world->now_ms + duration_ms;
}

void plain_stop_api(struct world *world, int duration_ms)
{
    world_tell(world, "FAULT: the API server is away for %d ms", duration_ms);
    world->api_back_ms = world->now_ms + duration_ms;
    plain_lose_touch(world, duration_ms);
}

void plain_scale(struct world *world, int replicas)
{
    if (replicas < 2 || replicas <= world->plain->min_replicas || replicas > world->host_count)
        return;
    world_tell(world, "the StatefulSet is scaled to %d", replicas);
    world->replicas = replicas;
    world->most_replicas = replicas > world->most_replicas ? replicas : world->most_replicas;
}

/* The hosts return one by one, in any order. */
void plain_stop_everything(struct world *world, bool is_clean)
{
    if (is_clean) {
        faults_delete_all_pods(world);
        for (int host = 0; host < world->host_count; host++)
            world->hosts[host].cordoned = true;
        plain_run_for(world, 3000);
    }
    for (int host = 0; host < world->host_count; host++) {
        world->hosts[host].cordoned = false;
        plain_cut_power(world, host, 1000 + world_random(world, world_chance(world, 70) ? 10000 : 50000));
    }
}

static void kill_primary(struct world *world)
{
    faults_kill(world, judge_chosen(world));
}

static void hang_primary(struct world *world)
{
    faults_freeze(world, judge_chosen(world));
}

static void reboot(struct world *world)
{
    plain_cut_power(world, any_host(world),
                    2000 + world_random(world, world_chance(world, 70) ? 15000 : 70000));
}

static void reboot_with_reconciler(struct world *world)
{
    plain_cut_power(world, any_host(world), 25000 + world_random(world, 15000));
    plain_restart_reconciler(world, world_random(world, 15000));
}

static void cut_off(struct world *world)
{
    int host = any_host(world);
    world_tell(world, "FAULT: h%d is cut off", host + 1);
    world->hosts[host].cut = true;
}

static void toggle_hiding(struct world *world)
{
    int host = any_host(world);
    world->hosts[host].hidden = !world->hosts[host].hidden;
    world_tell(world, "FAULT: h%d is %s shardwarden", host + 1,
               world->hosts[host].hidden ? "hidden from" : "seen again by");
}

static void restart_reconciler(struct world *world)
{
    plain_restart_reconciler(world, world_chance(world, 50) ? 0 : world_random(world, 15000));
}

static void stop_api(struct world *world)
{
    plain_stop_api(world, world_random(world, 20000));
}

static void scale(struct world *world)
{
    plain_scale(world, 2 + world_random(world, MAX_HOSTS - 1));
}

static void toggle_failback(struct world *world)
{
    world->failback = !world->failback;
    world_tell(world, "failback is turned %s", world->failback ? "on" : "off");
}

static void stop_everything(struct world *world)
{
    plain_stop_everything(world, world_chance(world, 50));
}

static void mend_faults(struct world *world)
{
    bool was_unreliable = world->unreliable;
    plain_lift(world);
    world->unreliable = was_unreliable;
}

/* The hook delays a delete only briefly, so that is planned work only in a cluster that is well. */
static void delete_when_well(struct world *world)
{
    bool was_unreliable = world->unreliable;
    plain_lift(world);
    plain_settle(world);
    plain_run_for(world, 2000);
    world->plain->is_deleting = true;
    faults_delete_pod_slowly(world);
    plain_run_for(world, 3000);
    plain_settle(world);
    world->plain->is_deleting = false;
    world->unreliable = was_unreliable;
}

enum {
    STORM = 1 << WEATHER_STORM,
    SHOWERS = 1 << WEATHER_SHOWERS,
    PLANNED = 1 << WEATHER_PLANNED,
    HEAVIEST = 6
};

static const struct {
    script *happen;
    unsigned weathers;
    int weight;
} faults[] = {
    {kill_primary, STORM | SHOWERS, 6},
    {faults_kill_container, STORM | SHOWERS, 5},
    {faults_delete_pod, STORM | SHOWERS, 4},
    {faults_lose_volume, STORM | SHOWERS, 2},
    {faults_force_delete_pod, STORM | SHOWERS, 2},
    {reboot, STORM | SHOWERS, 3},
    {reboot_with_reconciler, STORM | SHOWERS, 1},
    {faults_delete_pod_slowly, STORM, 3},
    {faults_delete_all_pods, STORM, 1},
    {stop_everything, STORM, 1},
    {faults_toggle_power, STORM, 2},
    {faults_toggle_partition, STORM, 2},
    {cut_off, STORM, 2},
    {toggle_hiding, STORM, 2},
    {faults_cut_off_and_force_delete, STORM, 2},
    {faults_toggle_freeze, STORM, 2},
    {hang_primary, STORM, 1},
    {mend_faults, STORM, 2},
    {delete_when_well, PLANNED, 2},
    {faults_hinder_replica, STORM | PLANNED, 3},
    {restart_reconciler, STORM | PLANNED, 3},
    {stop_api, STORM | PLANNED, 2},
    {faults_toggle_drain, STORM | PLANNED, 4},
    {faults_roll, STORM | PLANNED, 2},
    {scale, STORM | PLANNED, 3},
    {toggle_failback, STORM | PLANNED, 1},
};

static void inject(struct world *world)
{
    for (;;) {
        size_t pick = (size_t)world_random(world, COUNT_OF(faults));
        if (faults[pick].weathers >> world->weather & 1 &&
            world_random(world, HEAVIEST) < faults[pick].weight) {
            faults[pick].happen(world);
            see_fault(world);
            return;
        }
    }
}

void plain_interrupt(struct world *world)
{
    static script *const sudden[] = {faults_kill_container, faults_toggle_freeze, faults_toggle_partition,
                                     faults_toggle_power};
    sudden[world_random(world, COUNT_OF(sudden))](world);
    see_fault(world);
}

void plain_lift(struct world *world)
{
    faults_lift(world);
    see_fault(world);
}

static void idle_for_a_while(struct world *world)
{
    plain_run_for(world, world_random(world, world_chance(world, 75) ? 4000 : 20000));
}

static void split(struct world *world)
{
    cut_off(world);
    /* A minority may have replicas of its own. */
    if (world_chance(world, 30))
        faults_toggle_partition(world);
    see_fault(world);
    plain_run_for(world, 2000 + world_random(world, world_chance(world, 80) ? 20000 : 70000));
    mend_faults(world);
}

static void fog(struct world *world)
{
    struct process *primary = judge_chosen(world);
    bool hangs = world_chance(world, 50);
    world->plain->is_foggy = true;
    if (hangs) {
        faults_freeze(world, primary);
    } else {
        world_tell(world, "FAULT: h%d is hidden from shardwarden", primary->host + 1);
        world->hosts[primary->host].hidden = true;
    }
    see_fault(world);
    if (world_chance(world, 20))
        plain_restart_reconciler(world, 0);
    plain_run_for(world, hangs ? LONGEST_HARMLESS_HANG_MS : world_random(world, 40000));
    mend_faults(world);
}

/* One member goes first, so that its disk is the oldest. */
static void blackout(struct world *world)
{
    const struct sim_pod *first = &world->pods[world_chance(world, 70) ? HOME : world->replicas - 1];
    plain_cut_power(world, first->host, PATIENCE_MS);
    plain_run_for(world, world_random(world, 25000));
    stop_everything(world);
    if (world_chance(world, 50))
        restart_reconciler(world);
}

static void play_episode(struct world *world)
{
    switch (world->weather) {
    case WEATHER_SPLIT:
        split(world);
        break;
    case WEATHER_FOG:
        fog(world);
        break;
    case WEATHER_BLACKOUT:
        blackout(world);
        break;
    default:
        inject(world);
    }
    if (world->weather != WEATHER_STORM && world->weather != WEATHER_PLANNED)
        plain_settle(world);
    idle_for_a_while(world);
}

/* Half of the schedules that start without failback start with another member than the home as primary. */
static void form(struct world *world)
{
    if (world_chance(world, 20))
        plain_restart_reconciler(world, world_random(world, 20000));
    if (world->weather == WEATHER_STORM && world_chance(world, 5))
        return;
    plain_settle(world);
    if (!world->failback && world_chance(world, 50) && !*world->violation) {
        struct sim_host *host = &world->hosts[world->pods[HOME].host];
        world_tell(world, "the home's node is drained for a while");
        host->cordoned = true;
        plain_run_for(world, 5000);
        host->cordoned = false;
        plain_settle(world);
    }
    plain_run_for(world, world_random(world, 4000));
}

static void begin(struct world *world)
{
    const struct plain *plain = world->plain;
    world_tell(world,
               "%d members on %d nodes, %s volumes, %s, %s start, failback %s, min-replicas %d, weather %d",
               world->replicas, world->host_count, world->volumes ? "with" : "without",
               world->aof               ? "AOF"
               : plain->saves_snapshots ? "RDB"
                                        : "no persistence",
               world->starts_in_order ? "ordered" : "parallel", world->failback ? "on" : "off",
               plain->min_replicas, world->weather);
    form(world);
    world->unreliable = true;
}

static void play_at_random(struct world *world)
{
    begin(world);
    bool is_brief = world->weather == WEATHER_FOG || world->weather == WEATHER_BLACKOUT;
    int most = is_brief ? 1 : world->weather == WEATHER_STORM || world->weather == WEATHER_PLANNED ? 6 : 2;
    for (int count = 1 + world_random(world, most); count > 0 && !*world->violation; count--)
        play_episode(world);
}

/* The worst seventh of the random schedules, where nearly all rare faults show. */
void long_storm(struct world *world)
{
    world->weather = WEATHER_STORM;
    begin(world);
    for (int count = 5 + world_random(world, 2); count > 0 && !*world->violation; count--)
        play_episode(world);
}

static void prepare(struct world *world)
{
    static const enum weather weathers[] = {
        WEATHER_STORM,   WEATHER_STORM,   WEATHER_STORM,   WEATHER_STORM, WEATHER_STORM, WEATHER_SHOWERS,
        WEATHER_SHOWERS, WEATHER_PLANNED, WEATHER_PLANNED, WEATHER_SPLIT, WEATHER_FOG,   WEATHER_BLACKOUT};
    static const int sizes[] = {2, 2, 3, 3, 3, 3, 4, 5}, lags_ms[] = {2000, 5000, 10000};
    struct plain *plain = world->plain = memory_alloc(sizeof *plain);
    world->weather = weathers[world_random(world, COUNT_OF(weathers))];
    world->members_per_shard = 2;
    world->replicas = world->most_replicas = sizes[world_random(world, COUNT_OF(sizes))];
    world->host_count = world->replicas + world_random(world, MAX_HOSTS + 1 - world->replicas);
    world->volumes = world->weather == WEATHER_BLACKOUT || world_chance(world, 55);
    world->aof = world_chance(world, world->volumes ? 60 : 25);
    plain->saves_snapshots = !world->aof && (world->weather == WEATHER_BLACKOUT || world_chance(world, 55));
    world->starts_in_order = world_chance(world, 50);
    world->failback = world_chance(world, 60);
    if (world_chance(world, world->weather == WEATHER_SPLIT ? 70 : 25))
        plain->min_replicas = world->replicas > 3 && world_chance(world, 30) ? 2 : 1;
    plain->max_lag_ms = lags_ms[world_random(world, COUNT_OF(lags_ms))];
    plain->write_percent = world_chance(world, 85) ? 80 : 4;
    plain->route_lag_ms = world_chance(world, 60)   ? QUICK_ROUTE_MS
                          : world_chance(world, 70) ? PACED_ROUTE_MS
                                                    : SLOW_ROUTE_MS;
    plain->parses_record = world_chance(world, 2);
    plain->routed_uid = -1;
}

static void tell_state(struct world *world)
{
    EACH_SERVER (process, world)
        world_tell(world, "  %s is r%d in u%d at a%d: %s%s, stream s%d at %d, %d keys",
                   world_pod_name(process->ordinal), process->run, process->pod_uid, process->address,
                   !process->plain.is_replica ? "primary"
                   : process->plain.link      ? "replica"
                                              : "without a link",
                   process->plain.paused ? ", paused" : "", process->stream, (int)process->data.offset,
                   copy_key_count(&process->data));
}

static void conclude(struct world *world, bool was_random)
{
    (void)was_random;
    if (!*world->violation) {
        plain_lift(world);
        plain_settle(world);
    }
    if (!*world->violation)
        judge_outcome(world);
    tell_state(world);
}

const struct model plain_model = {
    .mode = MODE_REPLICATION,
    .prepare = prepare,
    .at_random = play_at_random,
    .conclude = conclude,
    .scenarios = plain_scenarios,
    .scenario_count = &plain_scenario_count,
    .invariants = 1U << INVARIANT_PROOF | 1U << INVARIANT_CURRENT_COPY | 1U << INVARIANT_HANDOVER_NEEDS_LINK |
                  1U << INVARIANT_KEEP_A_COPY | 1U << INVARIANT_VOTE_FIRST,
    .start = plain_start,
    .stop = plain_stop,
    .describe = plain_describe,
    .see_hang = judge_see_halt,
    .see_fault = see_fault,
};
