/* Schedules with a name. Each is played with many seeds, which choose what it leaves open. */
#include "base/memory.h"
#include "tests/sim/replication_mode/blind_spots.h"
#include "tests/sim/replication_mode/coincidences.h"
#include "tests/sim/replication_mode/stage.h"

static void home_is_killed_and_returns_empty_at_once(struct world *world)
{
    keep_nothing(world);
    faults_kill(world, plain_form(world, WEATHER_SHOWERS));
    world->pods[HOME].restart_ms = 0;
    plain_wait(world, 2000);
}

static void primary_that_is_not_the_home_is_killed(struct world *world)
{
    faults_kill(world, plain_form_away_from_home(world, WEATHER_SHOWERS));
}

static void pods_are_drained_rolled_and_scaled(struct world *world)
{
    const struct process *primary = plain_form(world, WEATHER_PLANNED);
    if (!primary)
        return;
    struct sim_host *host = &world->hosts[primary->host];
    host->cordoned = true;
    plain_run_for(world, 8000);
    host->cordoned = false;
    faults_roll(world);
    plain_settle(world);
    plain_scale(world, world->host_count);
    plain_settle(world);
    plain_scale(world, world->plain->min_replicas > 1 ? 3 : 2);
}

static void primary_loses_power_together_with_shardwarden(struct world *world)
{
    const struct process *primary = plain_form(world, WEATHER_SHOWERS);
    if (!primary)
        return;
    plain_cut_power(world, primary->host, 120000);
    plain_restart_reconciler(world, 15000);
    /* The replicas have been timing the silence meanwhile. */
    plain_run_for(world, 17000);
    if (!judge_chosen(world) && !world->plain->min_replicas)
        world_violate(world, "the new leader waits out a silence that is over");
    plain_run_for(world, 23000);
    if (!judge_chosen(world))
        world_violate(world, "no replica is promoted");
}

static void primary_is_cut_off_and_returns(struct world *world)
{
    world->plain->min_replicas = 1;
    const struct process *primary = plain_form(world, WEATHER_SPLIT);
    if (!primary)
        return;
    world->hosts[primary->host].cut = true;
    plain_run_for(world, 25000);
    if (judge_chosen(world) == primary)
        world_violate(world, "no replica is promoted");
}

static void primary_is_busy_and_then_hidden_from_us(struct world *world)
{
    struct process *primary = plain_form(world, WEATHER_FOG);
    if (!primary)
        return;
    world->plain->is_foggy = true;
    faults_freeze(world, primary);
    plain_run_for(world, 10000);
    faults_freeze(world, primary);
    plain_run_for(world, 2000);
    world->hosts[primary->host].hidden = true;
    plain_run_for(world, 60000);
}

static void replicas_need_a_full_sync_while_the_primary_is_hidden_from_us(struct world *world)
{
    const struct process *primary = plain_form(world, WEATHER_FOG);
    if (!primary)
        return;
    world->plain->is_foggy = world->hosts[primary->host].hidden = true;
    plain_run_for(world, world_random(world, 20000));
    EACH_SERVER (replica, world)
        replica->plain.can_resume = false;
    links_drop_replicas(world, primary);
    plain_run_for(world, 40000);
}

static void every_pod_stops_and_the_oldest_disk_returns_first(struct world *world)
{
    keep_a_log(world);
    world->plain->min_replicas = 0;
    const struct process *home = plain_form(world, WEATHER_BLACKOUT);
    if (!home)
        return;
    int host = home->host;
    plain_cut_power(world, host, 60000);
    plain_run_for(world, 20000);
    plain_stop_everything(world, world_chance(world, 50));
    world->hosts[host].boot_ms = world->now_ms + 1;
    plain_run_for(world, 60000);
}

static void running_primary_is_adopted(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    plain_wait(world, 30000);
    const struct process *home = world_process_in(world, &world->pods[HOME]);
    plain_settle(world);
    if (home && judge_chosen(world) != home)
        world_violate(world, "the primary is replaced");
}

static void two_primaries_with_keys_are_left_alone(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->plain->min_replicas = 0;
    world->plain->write_percent = 80;
    plain_wait(world, 40000);
    struct process *home = world_process_in(world, &world->pods[HOME]),
                   *rival = world_process_in(world, &world->pods[1]);
    if (!home || !rival || !copy_key_count(&rival->data))
        return;
    plain_lead(world, rival);
    plain_run_for(world, 30000);
    if (home->plain.is_replica || rival->plain.is_replica || !world->plain->warned_of_rivals)
        world_violate(world, "two primaries are not left alone with a warning");
    world_tell(world, "a person makes v-1 a replica");
    plain_follow(world, rival, home->address);
}

static void primary_is_killed_while_the_api_server_is_away(struct world *world)
{
    struct process *primary = plain_form_away_from_home(world, WEATHER_STORM);
    int chosen = world->plain->oracle.chosen;
    plain_stop_api(world, 20000);
    faults_kill(world, primary);
    plain_run_for(world, 19000);
    if (world->plain->oracle.chosen != chosen)
        world_violate(world, "a replica is promoted without the API server");
}

static void run_with_home_at(struct world *world, int address, int duration_ms)
{
    struct sim_pod *pod = &world->pods[HOME];
    for (int passed_ms = 0; passed_ms < duration_ms; passed_ms += PLAIN_TICK_MS) {
        plain_run_for(world, PLAIN_TICK_MS);
        pod->actual.address = pod->uid ? address : 0;
    }
}

/* Clients behind a slow proxy fill the new volume meanwhile. */
static void primary_is_deleted_with_its_volume_while_shardwarden_is_away(struct world *world)
{
    keep_a_log(world);
    world->plain->route_lag_ms = SLOW_ROUTE_MS;
    const struct process *home = plain_form(world, WEATHER_STORM);
    if (!home)
        return;
    int address = home->address;
    plain_restart_reconciler(world, 4000 + world_random(world, 14000));
    kube_remove_with_volume(world, HOME);
    run_with_home_at(world, address, 20000);
}

static void primary_restarts_and_copies_the_home_out_of_our_sight(struct world *world)
{
    keep_a_log(world);
    world->plain->min_replicas = 0;
    const struct process *primary = plain_form_away_from_home(world, WEATHER_STORM);
    if (!primary)
        return;
    struct sim_pod *pod = &world->pods[primary->ordinal];
    int home_host = world->pods[HOME].host;
    plain_cut_power(world, home_host, 60000);
    plain_run_for(world, 8000);
    plain_restart_reconciler(world, 30000);
    world->hosts[home_host].boot_ms = world->now_ms + 1;
    faults_kill(world, world_process_in(world, pod));
    plain_run_for(world, 25000);
    faults_kill(world, world_process_in(world, pod));
    plain_run_for(world, 10000);
}

static void shardwarden_pauses_before_the_service_has_moved(struct world *world)
{
    world->plain->route_lag_ms = QUICK_ROUTE_MS;
    const struct process *primary = plain_form(world, WEATHER_PLANNED);
    if (!primary)
        return;
    world->hosts[primary->host].cordoned = true;
    for (int i = 0; i < 1000 && judge_chosen(world) == primary; i++)
        plain_run_for(world, 1);
    /* As if the call that moved it had failed. */
    world->plain->routed_uid = world->plain->selected_uid = primary->pod_uid;
    plain_lose_touch(world, 8000);
    plain_wait(world, 8000);
    plain_run_for(world, 5000);
}

static void home_is_deleted_and_gets_its_address_back_behind_a_slow_proxy(struct world *world)
{
    world->plain->route_lag_ms = SLOW_ROUTE_MS;
    const struct process *home = plain_form(world, WEATHER_PLANNED);
    if (!home)
        return;
    world->pods[HOME].terminating = true;
    world->pods[HOME].stops_ms = world->now_ms + DELETION_WAIT_MS;
    run_with_home_at(world, home->address, 10000);
}

static void home_restarts_from_an_old_snapshot_just_before_its_adoption(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->aof = false;
    world->plain->saves_snapshots = true;
    world->plain->write_percent = 10;
    plain_wait(world, 30000);
    struct process *home = world_process_in(world, &world->pods[HOME]);
    if (!home)
        return;
    plain_save(world, home);
    world->plain->saves_snapshots = false;
    plain_wait(world, 10000);
    world->plain->saves_snapshots = true;
    int keys = copy_key_count(&home->data);
    faults_kill(world, home);
    world->plain->write_percent = 0;
    while (!world_process_in(world, &world->pods[HOME]))
        plain_wait(world, PLAIN_TICK_MS);
    plain_run_for(world, 25000);
    if (!judge_chosen(world) || copy_key_count(&judge_chosen(world)->data) < keys - 1)
        world_violate(world, "the home wipes a replica that had more");
    world->plain->write_percent = 10;
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

const struct scenario plain_scenarios[] = {
    SCENARIO(long_storm),
    SCENARIO(a_person_promotes_one_member_after_another),
    SCENARIO(a_person_pauses_planned_work_again_and_again),
    SCENARIO(home_is_killed_and_returns_empty_at_once),
    SCENARIO(primary_that_is_not_the_home_is_killed),
    SCENARIO(pods_are_drained_rolled_and_scaled),
    SCENARIO(primary_loses_power_together_with_shardwarden),
    SCENARIO(primary_is_cut_off_and_returns),
    SCENARIO(primary_is_busy_and_then_hidden_from_us),
    SCENARIO(replicas_need_a_full_sync_while_the_primary_is_hidden_from_us),
    SCENARIO(every_pod_stops_and_the_oldest_disk_returns_first),
    SCENARIO(running_primary_is_adopted),
    SCENARIO(two_primaries_with_keys_are_left_alone),
    SCENARIO(primary_is_killed_while_the_api_server_is_away),
    SCENARIO(primary_is_deleted_with_its_volume_while_shardwarden_is_away),
    SCENARIO(primary_restarts_and_copies_the_home_out_of_our_sight),
    SCENARIO(shardwarden_pauses_before_the_service_has_moved),
    SCENARIO(home_is_deleted_and_gets_its_address_back_behind_a_slow_proxy),
    SCENARIO(home_restarts_from_an_old_snapshot_just_before_its_adoption),
    SCENARIO(new_pod_of_a_replica_takes_the_address_of_a_primary_that_is_off),
    SCENARIO(replicas_copy_a_restarted_primary_that_is_hidden_from_us),
    SCENARIO(old_primary_returns_beside_a_replica_that_stalled_before_the_failover),
    SCENARIO(replica_is_asked_to_leave_as_its_primary_returns_with_an_old_snapshot),
    SCENARIO(home_syncs_and_every_node_stops_while_shardwarden_is_away),
    SCENARIO(replica_stalls_and_is_cut_off_just_before_the_leader_changes),
    SCENARIO(hidden_replica_keeps_up_while_the_other_stalls),
    SCENARIO(home_restarts_empty_just_before_its_adoption),
    SCENARIO(deposed_primary_wakes_during_the_next_vacancy),
    SCENARIO(new_home_pings_a_replica_as_soon_as_it_starts),
    SCENARIO(writes_of_a_deposed_primary_have_the_length_of_pings),
    SCENARIO(api_server_goes_away_before_the_proxies_follow_a_handover),
    SCENARIO(elected_home_restarts_and_writes_before_the_old_primary_returns),
    SCENARIO(empty_home_syncs_unseen_and_is_the_best_copy_left),
    SCENARIO(new_claim_of_the_primary_has_the_only_copy_of_the_homes_snapshot),
    SCENARIO(neighbour_starts_at_the_primarys_address_soon_after_its_restart),
    SCENARIO(replica_that_overtook_an_absent_one_is_lost_with_the_primary),
    SCENARIO(silent_member_returns_with_keys_that_the_others_have_deleted),
    SCENARIO(primary_copies_the_home_unseen_while_the_one_before_it_is_cut_off),
    SCENARIO(every_pod_restarts_while_the_first_primary_is_disputed),
    SCENARIO(primary_before_last_wakes_while_the_api_server_is_away),
    SCENARIO(home_takes_a_write_twice_within_a_second),
    SCENARIO(deposed_primary_has_more_keys_than_a_replica_that_synced_unseen),
    SCENARIO(primary_is_back_with_its_log_before_its_kubelet_says_so),
    SCENARIO(replica_hangs_with_a_copy_of_a_second_primary),
    SCENARIO(primarys_member_syncs_in_a_pod_that_no_leader_sees),
    SCENARIO(hidden_replica_is_between_two_pods_while_the_home_is_away),
    SCENARIO(only_copy_of_the_primarys_next_process_is_on_one_replica),
    SCENARIO(primary_copies_the_home_while_the_vote_for_its_log_is_on_its_way),
    SCENARIO(new_leader_finds_the_primarys_log_replaced_by_an_old_home),
    SCENARIO(fenced_replica_is_the_only_pod_before_the_first_reign),
    SCENARIO(home_returns_with_deleted_keys_as_the_primary_loses_power),
    SCENARIO(every_pod_and_shardwarden_are_stopped_for_the_night),
    SCENARIO(overtaken_replica_returns_and_syncs_while_shardwarden_is_away),
    SCENARIO(replica_fills_a_new_volume_and_restarts_unseen),
    SCENARIO(replica_that_never_answered_is_pending_as_the_home_loses_its_volume),
};

const size_t plain_scenario_count = COUNT_OF(plain_scenarios);
