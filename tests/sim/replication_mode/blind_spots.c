#include "tests/sim/replication_mode/blind_spots.h"

#include "tests/sim/replication_mode/stage.h"

static void keep_away(struct world *world, int ordinal, int duration_ms)
{
    faults_kill(world, member(world, ordinal));
    world->pods[ordinal].restart_ms = world->now_ms + duration_ms;
}

/* No write of a short scenario makes these, so they stand for keys that the others have deleted. */
static void add_keys_deleted_since(struct world *world, int ordinal)
{
    for (int slot = SLOTS - 2; slot < SLOTS; slot++)
        world->disks[ordinal].keys.in[slot] = UINT64_MAX;
}

void empty_home_syncs_unseen_and_is_the_best_copy_left(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    int primary = judge_chosen(world)->ordinal, third = third_ordinal(world);
    member(world, third)->stalled = true;
    kube_remove_with_volume(world, HOME);
    while (!*world->violation && !(member(world, HOME) && member(world, HOME)->plain.link))
        plain_run_for(world, PLAIN_TICK_MS);
    plain_wait(world, 8000);
    kube_remove_with_volume(world, primary);
    faults_kill(world, member(world, HOME));
    faults_kill(world, member(world, third));
    plain_run_for(world, 10000);
}

void new_claim_of_the_primary_has_the_only_copy_of_the_homes_snapshot(struct world *world)
{
    keep_snapshots(world);
    world->volumes = true;
    fail_over_from_home(world);
    int primary = judge_chosen(world)->ordinal, third = third_ordinal(world);
    plain_save(world, member(world, third));
    world->plain->saves_snapshots = false;
    keep_away(world, third, 30000);
    plain_run_for(world, 5000);
    plain_save(world, member(world, HOME));
    world->plain->write_percent = 0;
    kube_remove_with_volume(world, primary);
    faults_kill(world, member(world, HOME));
    plain_wait(world, 18000);
    kube_remove_with_volume(world, HOME);
    plain_run_for(world, 15000);
    world->plain->write_percent = 80;
}

void neighbour_starts_at_the_primarys_address_soon_after_its_restart(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    int primary = judge_chosen(world)->ordinal, third = third_ordinal(world);
    struct sim_pod *pod = &world->pods[primary], *neighbour = &world->pods[third];
    int address = pod->actual.address;
    keep_away(world, third, 60000);
    plain_run_for(world, 3000);
    faults_kill(world, member(world, HOME));
    faults_kill(world, member(world, primary));
    await_start(world, primary, plain_wait);
    pod->reported = pod->actual;
    plain_cut_power(world, pod->host, 20000);
    plain_run_for(world, 1000);
    /* Its kubelet is slow to tell of the new address. */
    struct pod_status shown = neighbour->reported;
    neighbour->actual.address = address;
    neighbour->restart_ms = 0;
    for (int passed_ms = 0; passed_ms < 8000; passed_ms += PLAIN_TICK_MS) {
        plain_run_for(world, PLAIN_TICK_MS);
        neighbour->reported = shown;
    }
}

void replica_that_overtook_an_absent_one_is_lost_with_the_primary(struct world *world)
{
    keep_a_log(world);
    form_three(world);
    plain_scale(world, 4);
    plain_form(world, WEATHER_STORM);
    world->hosts[member(world, 1)->host].cut = true;
    plain_run_for(world, 4000);
    keep_away(world, 2, 40000);
    plain_run_for(world, 8000);
    kube_remove_with_volume(world, HOME);
    kube_remove_with_volume(world, 3);
    world->hosts[member(world, 1)->host].cut = false;
    plain_run_for(world, 15000);
}

/* Its log may as well be the newer one, if it has gone on copying behind the partition. */
void silent_member_returns_with_keys_that_the_others_have_deleted(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    int third = third_ordinal(world), absent = world_chance(world, 50) ? HOME : third;
    int host = member(world, absent)->host;
    bool goes_on = world_chance(world, 50);
    world->hosts[host].cut = true;
    if (goes_on) {
        kube_remove_pod(world, &world->pods[absent]);
    } else {
        kube_power_off(world, host);
        add_keys_deleted_since(world, absent);
    }
    plain_run_for(world, 5000);
    const struct process *primary = judge_chosen(world);
    world->hosts[primary->host].cut = true;
    plain_run_for(world, 2000);
    world->hosts[host].cut = world->hosts[host].off = false;
    plain_run_for(world, 8000);
    if (!goes_on)
        kube_remove_with_volume(world, primary->ordinal);
}

void primary_copies_the_home_unseen_while_the_one_before_it_is_cut_off(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    const struct process *old = judge_chosen(world);
    int third = third_ordinal(world);
    plain_run_for(world, 20000);
    keep_away(world, HOME, 60000);
    plain_run_for(world, 1500);
    world->hosts[old->host].cut = true;
    while (!*world->violation && judge_chosen(world) == old)
        plain_run_for(world, PLAIN_TICK_MS);
    world->pods[HOME].restart_ms = 0;
    faults_kill(world, member(world, third));
    plain_wait(world, 14000);
    faults_kill(world, member(world, third));
    plain_run_for(world, 8000);
}

void every_pod_restarts_while_the_first_primary_is_disputed(struct world *world)
{
    keep_snapshots(world);
    world->volumes = true;
    run_before_adoption(world);
    if (!member(world, HOME) || !member(world, 1) || !links_joins(member(world, 1), member(world, HOME)))
        return;
    plain_save(world, member(world, HOME));
    world->plain->saves_snapshots = false;
    plain_wait(world, 10000);
    world->plain->saves_snapshots = true;
    int keys = copy_key_count(&member(world, 1)->data);
    faults_kill(world, member(world, HOME));
    await_start(world, HOME, plain_wait)->loading_until_ms = 0;
    plain_run_for(world, 1);
    faults_delete_all_pods(world);
    plain_wait(world, 600);
    plain_settle(world);
    plain_run_for(world, 1000);
    if (judge_chosen(world) && judge_chosen(world)->plain.saved_keys < keys - 1)
        world_violate(world, "the home wipes a replica that had more");
}

void primary_before_last_wakes_while_the_api_server_is_away(struct world *world)
{
    keep_snapshots(world);
    struct process *home = form_three(world);
    faults_freeze(world, home);
    while (!*world->violation && judge_chosen(world) == home)
        plain_run_for(world, PLAIN_TICK_MS);
    plain_run_for(world, 3000);
    world->pods[judge_chosen(world)->ordinal].terminating = true;
    plain_run_for(world, 8000);
    plain_stop_api(world, 2000);
    faults_freeze(world, home);
    /* A client that waited in it all along. */
    take_writes(world, home, 1);
    plain_run_for(world, 5000);
}

void home_takes_a_write_twice_within_a_second(struct world *world)
{
    keep_nothing(world);
    fail_over_from_home(world);
    for (int turn = 0; turn < 2; turn++) {
        keep_away(world, HOME, 0);
        struct process *home = await_start(world, HOME, plain_wait);
        world->pods[HOME].reported = world->pods[HOME].actual;
        take_writes(world, home, 1);
        plain_run_for(world, 100);
    }
}

void deposed_primary_has_more_keys_than_a_replica_that_synced_unseen(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    const struct process *old = judge_chosen(world);
    int ordinal = old->ordinal, host = old->host;
    world->hosts[host].cut = true;
    plain_run_for(world, 20000);
    if (judge_chosen(world) != member(world, HOME))
        return;
    faults_kill(world, member(world, HOME));
    plain_wait(world, 16000);
    kube_remove_with_volume(world, HOME);
    faults_kill(world, member(world, ordinal));
    world->hosts[host].cut = false;
    plain_run_for(world, 15000);
}

void primary_is_back_with_its_log_before_its_kubelet_says_so(struct world *world)
{
    keep_a_log(world);
    form_three(world);
    plain_cut_power(world, member(world, 1)->host, 40000);
    plain_run_for(world, 3000);
    plain_stop_api(world, 8000);
    keep_away(world, HOME, 0);
    struct process *home = await_start(world, HOME, plain_run_for);
    faults_freeze(world, home);
    faults_freeze(world, member(world, 2));
    plain_run_for(world, 12000);
    faults_lift(world);
    take_writes(world, home, 1);
    plain_run_for(world, 5000);
}

void replica_hangs_with_a_copy_of_a_second_primary(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    int primary = judge_chosen(world)->ordinal, third = third_ordinal(world);
    faults_kill(world, member(world, HOME));
    struct process *home = await_start(world, HOME, plain_wait);
    /* Clients of the chart's own Service. */
    take_writes(world, home, 150);
    kube_remove_with_volume(world, third);
    plain_wait(world, 16000);
    faults_freeze(world, member(world, third));
    plain_run_for(world, 8000);
    faults_kill(world, home);
    kube_remove_with_volume(world, primary);
    plain_run_for(world, 5000);
}

void primarys_member_syncs_in_a_pod_that_no_leader_sees(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    int primary = judge_chosen(world)->ordinal;
    keep_away(world, HOME, 5000);
    keep_away(world, third_ordinal(world), 60000);
    plain_run_for(world, 4000);
    world->pods[primary].terminating = true;
    plain_run_for(world, 900);
    plain_restart_reconciler(world, 25000);
    plain_run_for(world, 18000);
    world->pods[primary].terminating = true;
    plain_run_for(world, 15000);
}

void hidden_replica_is_between_two_pods_while_the_home_is_away(struct world *world)
{
    keep_snapshots(world);
    world->volumes = world->starts_in_order = true;
    world->replicas = world->most_replicas = 2;
    world->weather = WEATHER_STORM;
    world->plain->min_replicas = 0;
    world->plain->write_percent = 80;
    await_start(world, 1, plain_wait);
    struct sim_host *host = &world->hosts[world->pods[1].host];
    host->hidden = true;
    plain_run_for(world, 10000);
    plain_save(world, member(world, HOME));
    world->plain->saves_snapshots = false;
    plain_run_for(world, 8000);
    world->plain->saves_snapshots = true;
    keep_away(world, HOME, 30000);
    plain_run_for(world, 3000);
    world->pods[1].terminating = true;
    plain_run_for(world, 25000);
    host->hidden = false;
}

void only_copy_of_the_primarys_next_process_is_on_one_replica(struct world *world)
{
    keep_a_log(world);
    world->volumes = false;
    struct process *home = form_three(world);
    faults_kill(world, home);
    member(world, 1)->stalled = true;
    await_start(world, HOME, plain_wait);
    plain_stop_api(world, 2000);
    plain_run_for(world, 1);
    plain_wait(world, 12000);
    world->pods[HOME].terminating = true;
    world->pods[HOME].stops_ms = world->now_ms + 2000;
    plain_run_for(world, 8000);
}

void primary_copies_the_home_while_the_vote_for_its_log_is_on_its_way(struct world *world)
{
    keep_a_log(world);
    world->failback = false;
    form_three(world);
    plain_scale(world, 2);
    plain_settle(world);
    int primary = 1;
    keep_away(world, HOME, 60000);
    plain_run_for(world, 4000);
    faults_kill(world, member(world, primary));
    plain_run_for(world, 1);
    await_start(world, primary, plain_wait)->loading_until_ms = 0;
    world->pods[primary].reported = world->pods[primary].actual;
    world->pods[HOME].restart_ms = 0;
    world->next_pause_ms = 12000;
    plain_run_for(world, 1);
    plain_stop_api(world, 5000);
    /* Once the home is fenced, the vote decides between the two equal copies. */
    plain_follow(world, member(world, HOME), FOLLOWS_NOBODY);
    plain_run_for(world, 10000);
}

void new_leader_finds_the_primarys_log_replaced_by_an_old_home(struct world *world)
{
    keep_a_log(world);
    form_three(world);
    keep_away(world, HOME, 90000);
    plain_run_for(world, 25000);
    int first = judge_chosen(world)->ordinal, second = third_ordinal(world);
    keep_away(world, first, 40000);
    plain_run_for(world, 3000);
    world->pods[HOME].restart_ms = 0;
    faults_kill(world, member(world, second));
    plain_restart_reconciler(world, 22000);
    plain_run_for(world, 18000);
    faults_kill(world, member(world, second));
    world->pods[first].restart_ms = 0;
    plain_run_for(world, 15000);
}

void fenced_replica_is_the_only_pod_before_the_first_reign(struct world *world)
{
    keep_snapshots(world);
    world->volumes = world->failback = true;
    world->starts_in_order = false;
    world->replicas = world->most_replicas = 2;
    world->plain->saves_snapshots = false;
    run_before_adoption(world);
    plain_save(world, member(world, 1));
    faults_kill(world, member(world, 1));
    faults_kill(world, member(world, HOME));
    world->plain->write_percent = 0;
    await_start(world, HOME, plain_wait);
    await_start(world, 1, plain_wait)->loading_until_ms = 0;
    plain_follow(world, member(world, 1), FOLLOWS_NOBODY);
    world->pods[1].reported = world->pods[1].actual;
    kube_remove_with_volume(world, HOME);
    plain_run_for(world, 5000);
    world->plain->write_percent = 80;
}

void home_returns_with_deleted_keys_as_the_primary_loses_power(struct world *world)
{
    keep_a_log(world);
    fail_over_from_home(world);
    keep_away(world, HOME, 60000);
    add_keys_deleted_since(world, HOME);
    plain_run_for(world, 5000);
    plain_cut_power(world, judge_chosen(world)->host, 60000);
    world->pods[HOME].restart_ms = 0;
    plain_run_for(world, 20000);
    if (!judge_chosen(world))
        world_violate(world, "no replica is promoted");
}

/* The reign began with many keys, and nearly all of them have been deleted. */
void every_pod_and_shardwarden_are_stopped_for_the_night(struct world *world)
{
    keep_a_log(world);
    hand_over_from_home(world);
    if (world_chance(world, 50)) {
        keep_away(world, HOME, 60000);
        add_keys_deleted_since(world, HOME);
        plain_run_for(world, 5000);
    }
    world->record->reign.streams.items->keys = MAX_PLAIN_WRITES;
    world->plain->write_percent = 0;
    plain_run_for(world, 2000);
    for (int host = 0; host < world->host_count; host++)
        world->hosts[host].cordoned = true;
    faults_delete_all_pods(world);
    plain_run_for(world, 10000);
    plain_restart_reconciler(world, 20000);
    plain_run_for(world, 21000);
}

void overtaken_replica_returns_and_syncs_while_shardwarden_is_away(struct world *world)
{
    keep_a_log(world);
    form_three(world);
    keep_away(world, 1, 6000);
    plain_run_for(world, 5000);
    member(world, 2)->stalled = true;
    plain_wait(world, 15000);
    keep_away(world, 1, 30000);
    kube_remove_with_volume(world, HOME);
    plain_run_for(world, 25000);
}

void replica_fills_a_new_volume_and_restarts_unseen(struct world *world)
{
    keep_a_log(world);
    form_three(world);
    member(world, 2)->stalled = true;
    plain_run_for(world, 3000);
    kube_remove_with_volume(world, 1);
    plain_wait(world, 18000);
    faults_kill(world, member(world, 1));
    kube_remove_with_volume(world, HOME);
    plain_run_for(world, 20000);
}

void replica_that_never_answered_is_pending_as_the_home_loses_its_volume(struct world *world)
{
    keep_a_log(world);
    world->replicas = world->most_replicas = 2;
    run_before_adoption(world);
    world->hosts[world->pods[1].host].cordoned = true;
    world->pods[1].terminating = true;
    faults_kill(world, member(world, 1));
    plain_run_for(world, 20000);
    kube_remove_with_volume(world, HOME);
    plain_run_for(world, 30000);
}
