#include "tests/sim/replication_mode/coincidences.h"

#include "tests/sim/replication_mode/stage.h"

void new_pod_of_a_replica_takes_the_address_of_a_primary_that_is_off(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    struct process *primary = judge_chosen(world);
    int third = third_ordinal(world), address = primary->address;
    struct sim_pod *pod = &world->pods[primary->ordinal], *neighbour = &world->pods[third];
    member(world, HOME)->stalled = member(world, third)->stalled = true;
    plain_run_for(world, 4000);
    faults_kill(world, primary);
    pod->reported = pod->actual;
    plain_cut_power(world, pod->host, 20000);
    kube_remove_pod(world, neighbour);
    for (int passed_ms = 0; passed_ms < 8000; passed_ms += PLAIN_TICK_MS) {
        plain_run_for(world, PLAIN_TICK_MS);
        neighbour->actual.address = neighbour->uid ? address : 0;
    }
}

void replicas_copy_a_restarted_primary_that_is_hidden_from_us(struct world *world)
{
    keep_a_log(world);
    world->volumes = false;
    struct process *home = form_three(world);
    world->hosts[member(world, 2)->host].cut = true;
    plain_run_for(world, 5000);
    world->hosts[home->host].hidden = true;
    faults_kill(world, home);
    plain_wait(world, 12000);
    world->pods[HOME].terminating = true;
    plain_run_for(world, 3000);
}

void old_primary_returns_beside_a_replica_that_stalled_before_the_failover(struct world *world)
{
    keep_nothing(world);
    struct process *home = form_three(world), *laggard = member(world, 2);
    laggard->lag_ms = 60000;
    plain_run_for(world, 3000);
    world->hosts[home->host].cut = true;
    plain_run_for(world, 7000);
    plain_cut_power(world, world->pods[1].host, 30000);
    plain_run_for(world, 8000);
    world->hosts[home->host].cut = false;
    plain_run_for(world, 8000);
}

void replica_is_asked_to_leave_as_its_primary_returns_with_an_old_snapshot(struct world *world)
{
    keep_snapshots(world);
    world->volumes = false;
    fail_over_from_home(world);
    struct process *primary = judge_chosen(world);
    int host = primary->host, third = third_ordinal(world);
    plain_save(world, primary);
    world->plain->saves_snapshots = false;
    plain_run_for(world, 4000);
    world->plain->saves_snapshots = true;
    world->hosts[host].hidden = true;
    world->hosts[world->pods[third].host].cordoned = true;
    plain_restart_reconciler(world, 0);
    world->pods[HOME].terminating = true;
    plain_run_for(world, 1200);
    /* Its kubelet has yet to tell of the restart when the server answers. */
    world->hosts[host].cut = true;
    faults_kill(world, primary);
    plain_wait(world, 4800);
    world->hosts[host].cut = world->hosts[host].hidden = false;
    plain_run_for(world, 5000);
}

void home_syncs_and_every_node_stops_while_shardwarden_is_away(struct world *world)
{
    keep_a_log(world);
    world->failback = false;
    struct process *home = form_three(world);
    world->pods[HOME].terminating = true;
    world->hosts[home->host].cordoned = true;
    plain_run_for(world, 5000);
    const struct process *primary = judge_chosen(world);
    if (!primary || primary->ordinal == HOME)
        return;
    member(world, third_ordinal(world))->stalled = true;
    plain_run_for(world, 8000);
    world->hosts[world->disks[HOME].host].cordoned = false;
    while (!*world->violation && !(member(world, HOME) && member(world, HOME)->plain.link))
        plain_run_for(world, PLAIN_TICK_MS);
    plain_restart_reconciler(world, 15000);
    plain_run_for(world, 8000);
    kube_remove_with_volume(world, primary->ordinal);
    plain_stop_everything(world, false);
    plain_run_for(world, 10000);
}

void replica_stalls_and_is_cut_off_just_before_the_leader_changes(struct world *world)
{
    keep_a_log(world);
    struct process *home = form_three(world), *replica = member(world, 1);
    plain_scale(world, 2);
    plain_settle(world);
    plain_run_for(world, 12000 + world_random(world, 4000));
    replica->stalled = true;
    plain_run_for(world, 2000 + world_random(world, 3000));
    world->hosts[replica->host].cut = true;
    plain_run_for(world, 1000 + world_random(world, 4000));
    plain_cut_power(world, home->host, 40000);
    plain_restart_reconciler(world, 5000);
    plain_run_for(world, 12000);
    world->hosts[replica->host].cut = replica->stalled = false;
    plain_run_for(world, 5000);
}

void hidden_replica_keeps_up_while_the_other_stalls(struct world *world)
{
    keep_nothing(world);
    struct process *home = form_three(world);
    world->hosts[member(world, 2)->host].hidden = true;
    plain_run_for(world, 8000);
    member(world, 1)->stalled = true;
    plain_run_for(world, 4000);
    plain_cut_power(world, home->host, 30000);
    plain_run_for(world, 15000);
}

void home_restarts_empty_just_before_its_adoption(struct world *world)
{
    keep_nothing(world);
    run_before_adoption(world);
    if (!member(world, HOME) || !member(world, 1) || !links_joins(member(world, 1), member(world, HOME)))
        return;
    int keys = copy_key_count(&member(world, 1)->data);
    faults_kill(world, member(world, HOME));
    await_start(world, HOME, plain_wait);
    plain_wait(world, 1000);
    plain_run_for(world, 10000);
    if (!judge_chosen(world) || copy_key_count(&judge_chosen(world)->data) < keys)
        world_violate(world, "the home wipes a replica that had more");
}

void deposed_primary_wakes_during_the_next_vacancy(struct world *world)
{
    keep_a_log(world);
    struct process *home = form_three(world);
    faults_freeze(world, home);
    while (!*world->violation && judge_chosen(world) == home)
        plain_run_for(world, PLAIN_TICK_MS);
    const struct process *primary = judge_chosen(world);
    member(world, third_ordinal(world))->stalled = true;
    plain_run_for(world, 3000);
    plain_cut_power(world, primary->host, 8000);
    plain_run_for(world, 1000);
    /* A client that waited in it all along. */
    faults_freeze(world, home);
    take_writes(world, home, 1);
    plain_run_for(world, 3000);
}

void new_home_pings_a_replica_as_soon_as_it_starts(struct world *world)
{
    keep_a_log(world);
    hand_over_from_home(world);
    faults_kill(world, member(world, HOME));
    struct process *home = await_start(world, HOME, plain_wait);
    home->loading_until_ms = 0;
    world->pods[HOME].reported = world->pods[HOME].actual;
    plain_follow(world, member(world, third_ordinal(world)), FOLLOWS_HOME);
    home->data.offset = PING_BYTES;
    plain_run_for(world, 3000);
}

void writes_of_a_deposed_primary_have_the_length_of_pings(struct world *world)
{
    keep_a_log(world);
    struct process *home = form_three(world);
    world->plain->write_percent = 0;
    plain_run_for(world, 1000);
    faults_freeze(world, home);
    while (!*world->violation && judge_chosen(world) == home)
        plain_run_for(world, PLAIN_TICK_MS);
    plain_run_for(world, 2000);
    faults_freeze(world, home);
    /* Clients that waited in it all along. */
    take_writes(world, home, PING_BYTES);
    plain_run_for(world, 3000);
    world->plain->write_percent = 80;
}

/* A client that writes again only much later would find itself on a replica. */
void api_server_goes_away_before_the_proxies_follow_a_handover(struct world *world)
{
    keep_a_log(world);
    world->failback = false;
    world->plain->route_lag_ms = PACED_ROUTE_MS;
    const struct process *home = form_three(world);
    world->weather = WEATHER_PLANNED;
    world->hosts[home->host].cordoned = true;
    while (!*world->violation && judge_chosen(world) == home)
        plain_run_for(world, 1);
    world->hosts[home->host].cordoned = false;
    world->pods[HOME].leave_request = (struct leave_request){0};
    world->plain->write_percent = 0;
    plain_run_for(world, 300);
    plain_stop_api(world, 8000);
    plain_run_for(world, 25000);
    world->plain->write_percent = 80;
    plain_run_for(world, 2000);
}

/* Each has writes that the other lacks, and the promotion changes the ids that show the home's. */
void elected_home_restarts_and_writes_before_the_old_primary_returns(struct world *world)
{
    keep_snapshots(world);
    world->volumes = true;
    hand_over_from_home(world);
    plain_scale(world, 2);
    plain_form(world, WEATHER_STORM);
    struct process *old = judge_chosen(world), *home = member(world, HOME);
    world->plain->write_percent = 0;
    plain_run_for(world, 2000);
    home->stalled = true;
    take_writes(world, old, 1);
    plain_save(world, old);
    faults_kill(world, old);
    world->pods[old->ordinal].restart_ms = world->now_ms + 20000;
    home->wire = home->data;
    home->stalled = false;
    while (!*world->violation && judge_chosen(world) != home)
        plain_run_for(world, 1);
    plain_save(world, home);
    faults_kill(world, home);
    world->pods[1].restart_ms = 0;
    world->pods[HOME].restart_ms = world->now_ms + 3000;
    while (!member(world, HOME) || !member(world, 1))
        plain_wait(world, PLAIN_TICK_MS);
    home = member(world, HOME);
    take_writes(world, home, 5);
    plain_run_for(world, 30000);
    world->plain->write_percent = 80;
}
