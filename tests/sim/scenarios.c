/* Schedules with a name. Each is a fault that was once mishandled, and is played with many seeds. */
#include <string.h>

#include "base/memory.h"
#include "tests/sim/oracle.h"
#include "tests/sim/shrinking.h"
#include "tests/sim/stage.h"

static void primary_of_a_frozen_replica_is_killed(struct world *world)
{
    world->weather = WEATHER_STORM;
    form_on_volumes(world, 3);
    world->unreliable = false;
    struct process *primary = clients_primary_of(world, 0), *replica = replica_of(world, primary);
    faults_freeze(world, replica);
    schedule_run_for(world, 5000);
    faults_kill(world, primary);
    faults_freeze(world, replica);
}

static void freeze_replica_of(struct world *world, struct process *target)
{
    faults_freeze(world, replica_of(world, target));
}

static void target_with_a_frozen_replica_is_killed(struct world *world)
{
    world->weather = WEATHER_SQUALL;
    world->atomic_moves = true;
    form_on_volumes(world, 4);
    faults_kill(world, first_target(world, 3, freeze_replica_of));
}

static void target_is_killed_as_it_gains_its_first_slots(struct world *world)
{
    world->weather = WEATHER_SQUALL;
    world->volumes = true;
    form(world, 3);
    faults_kill(world, first_target(world, 4, NULL));
}

static void chart_is_installed_again_on_its_volumes(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    form_on_volumes(world, 3);
    faults_reinstall(world);
}

static void deposed_primary_returns_while_its_successor_hangs(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true), *replica = replica_of(world, primary);
    faults_kill(world, primary);
    reconciler_pass(world);
    reconciler_pass(world);
    faults_freeze(world, replica);
    schedule_run_for(world, 15000);
}

static void primary_returns_while_its_failover_waits_to_be_sent(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true);
    replica_of(world, primary)->stalled = true;
    faults_kill(world, primary);
    world->next_pause_ms = 20000;
    schedule_run_for(world, 25000);
}

static void promoted_replica_is_cut_off_before_it_is_seen(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true), *replica = replica_of(world, primary);
    faults_kill(world, primary);
    reconciler_pass(world);
    cut_off(world, replica->host);
    schedule_run_for(world, 8000);
    world->revision++;
    schedule_run_for(world, 5000);
}

static void force_deleted_primary_starts_again_out_of_sight(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true);
    int ordinal = primary->ordinal, host = primary->host, id = primary->config.id;
    force_delete(world, ordinal);
    start_unwatched(world, ordinal);
    cut_off(world, host);
    schedule_run_for(world, 12000);
    world->hosts[host].cut = false;
    schedule_run_for(world, 3000);
    /* The oracle does not hold a process that we never saw against us. */
    if (clients_primary_of(world, 0)->config.id != id)
        world_violate(world, "a primary that had been serving again was replaced");
}

static void replica_with_the_best_copy_vanishes(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 3, true), *stalled = replica_of(world, primary);
    stalled->stalled = true;
    schedule_run_for(world, 5000);
    EACH_PROCESS (best, world) {
        if (best->run && best != primary && best != stalled) {
            cut_off(world, best->host);
            force_delete(world, best->ordinal);
        }
    }
    lose_with_volume(world, primary);
    schedule_run_for(world, 15000);
}

static void members_that_missed_two_failovers_return_first(struct world *world)
{
    struct process *first = calm_before_storm(world, 1, 3, true);
    int first_host = first->host;
    faults_kill(world, first);
    schedule_run_for(world, 12000);
    kube_power_off(world, first_host);
    schedule_run_for(world, 8000);
    lose_with_volume(world, clients_primary_of(world, 0));
    schedule_run_for(world, 15000);
    const struct process *last = clients_primary_of(world, 0);
    if (last)
        kube_power_off(world, last->host);
    world->hosts[first_host].off = false;
    oracle_review(world, BY_FAULT);
    schedule_run_for(world, 10000);
}

static void only_copy_is_on_a_replica_that_missed_a_failover(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 3, false), *absent = replica_of(world, primary);
    faults_freeze(world, absent);
    lose_with_volume(world, primary);
    schedule_run_for(world, 4000);
    if (clients_primary_of(world, 0))
        lose_with_volume(world, clients_primary_of(world, 0));
    schedule_run_for(world, 10000);
}

static void neighbour_gets_the_address_of_a_primary_that_is_off(struct world *world)
{
    struct process *primary = calm_before_storm(world, 2, 2, true), *neighbour = NULL;
    int address = primary->address;
    replica_of(world, primary)->stalled = true;
    schedule_run_for(world, 3000);
    EACH_PROCESS (process, world)
        if (process->run && process->host == primary->host && process != primary)
            neighbour = process;
    if (!neighbour)
        return;
    struct sim_pod *pod = &world->pods[neighbour->ordinal], *slow = &world->pods[primary->ordinal];
    int host = primary->host;
    kube_power_off(world, host);
    schedule_run_for(world, 13000);
    world->hosts[host].off = false;
    pod->actual.address = address;
    pod->restart_ms = 0;
    slow->reported.container = ++world->last_number; /* it had restarted just before */
    slow->restart_ms = world->now_ms + 3000;
    schedule_run_for(world, 5000);
}

static void replica_is_elected_on_the_far_side_of_a_partition(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, false);
    int host = replica_of(world, primary)->host;
    for (int i = 0; i < world->host_count; i++)
        if (i != primary->host)
            cut_off(world, i);
    schedule_run_for(world, 30000);
    world->hosts[host].cordoned = true;
    schedule_run_for(world, 5000);
}

static void cluster_is_scaled_in_while_it_forms(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->members_per_shard = 2;
    world->replicas = world->most_replicas = 6;
    world->unreliable = true;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, 0); ticks++)
        schedule_step(world);
    faults_scale(world, 4);
    faults_kill(world, world_process_in(world, &world->pods[world_random(world, 4)]));
    schedule_run_for(world, 10000);
}

static void primary_is_slow_to_start_after_a_reinstall(struct world *world)
{
    int late = calm_before_storm(world, 4, 2, true)->ordinal;
    faults_reinstall(world);
    schedule_wait(world, TICK_MS);
    world->pods[late].restart_ms = world->now_ms + 8000;
    schedule_run_for(world, TICK_MS * world_random(world, 10));
    kube_power_off(world, world_random(world, world->host_count));
    schedule_run_for(world, 5000);
}

static void replica_wakes_after_its_empty_primary_has_gone_on(struct world *world)
{
    calm_before_storm(world, 3, 2, false);
    struct process *primary = clients_primary_of(world, SLOTS - 1);
    faults_freeze(world, replica_of(world, primary));
    faults_kill(world, primary);
    schedule_wait(world, 5000);
    faults_scale(world, 4);
    schedule_run_for(world, 4000 + TICK_MS * world_random(world, 8));
}

static void shard_is_scaled_in_before_its_primary_is_seen_after_a_reinstall(struct world *world)
{
    calm_before_storm(world, 3, 2, true);
    struct process *primary = clients_primary_of(world, SLOTS - 1);
    int ordinal = primary->ordinal, mate = replica_of(world, primary)->ordinal, host = primary->host;
    faults_reinstall(world);
    start_unwatched(world, ordinal);
    cut_off(world, host);
    schedule_run_for(world, 12000);
    faults_kill(world, world_process_in(world, &world->pods[mate]));
    schedule_step(world);
    faults_scale(world, 4);
    schedule_run_for(world, 5000);
}

static void first_primary_vanishes_as_it_takes_the_slots(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->volumes = false;
    world->members_per_shard = world->replicas = world->most_replicas = 2;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, 0); ticks++)
        schedule_step(world);
    const struct process *primary = clients_primary_of(world, 0);
    cut_off(world, primary->host);
    force_delete(world, primary->ordinal);
    schedule_run_for(world, 12000);
    if (world_process_in(world, &world->pods[0]))
        lose_with_volume(world, world_process_in(world, &world->pods[0]));
    schedule_run_for(world, 10000);
}

static void old_member_follows_another_shard_as_its_own_is_added_again(struct world *world)
{
    calm_before_storm(world, 3, 2, true);
    struct process *absent = replica_of(world, clients_primary_of(world, SLOTS - 1));
    faults_freeze(world, absent);
    faults_scale(world, 4);
    schedule_run_for(world, 20000);
    world->pods[2].terminating = true;
    schedule_run_for(world, 3000 + TICK_MS * world_random(world, 8));
    faults_scale(world, 2);
    schedule_run_for(world, 1000);
    for (int ticks = 0; ticks < PATIENCE_TICKS && world->pods[2].uid; ticks++)
        schedule_step(world);
    faults_kill(world, absent);
    world->pods[absent->ordinal].restart_ms = 0;
}

static void replica_is_elected_with_the_keys_of_a_step_but_not_its_slots(struct world *world)
{
    world->atomic_moves = false;
    calm_before_storm(world, 3, 3, true);
    schedule_run_for(world, 20000);
    int source = clients_primary_of(world, SLOTS - 1)->config.id;
    const struct process *target = first_target(world, 2, NULL);
    if (!target)
        return;
    /* The keys have reached its replica, and the news has not. */
    struct process *replica = replica_of(world, target);
    for (int slot = 2 * SLOTS / 3; replica && slot < SLOTS; slot++)
        replica->config.owners[slot] = source;
    cut_off(world, target->host);
    schedule_run_for(world, 13000 + TICK_MS * world_random(world, 6));
}

static void pod_of_a_primary_comes_and_goes_unseen(struct world *world)
{
    world->volumes = true;
    world->aof = false;
    form(world, 3);
    world->unreliable = false;
    world->weather = WEATHER_STORM;
    struct process *primary = clients_primary_of(world, 0), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal, host = primary->host;
    faults_freeze(world, replica);
    world->pods[ordinal].terminating = true;
    schedule_run_for(world, 1500);
    faults_freeze(world, replica);
    world->reconciler_back_ms = world->now_ms + 13000;
    schedule_wait(world, 13000);
    cut_off(world, host);
    force_delete(world, ordinal);
    schedule_run_for(world, 5000);
}

static void last_view_has_missed_a_move_to_a_shard_that_is_down(struct world *world)
{
    world->atomic_moves = true;
    struct process *primary = calm_before_storm(world, 2, 3, true), *replica = replica_of(world, primary);
    faults_freeze(world, replica);
    faults_scale(world, 3);
    schedule_run_for(world, 8000 + TICK_MS * world_random(world, 10));
    faults_kill(world, primary);
    faults_freeze(world, replica);
    EACH_PROCESS (mate, world)
        if (mate->run && mate != replica && mate->ordinal < 3)
            lose_with_volume(world, mate);
    schedule_run_for(world, 5000);
}

static void only_copy_is_on_a_replica_that_missed_a_move(struct world *world)
{
    world->atomic_moves = true;
    struct process *absent = replica_of(world, calm_before_storm(world, 1, 2, false));
    first_target(world, 2, NULL);
    faults_freeze(world, absent);
    schedule_run_for(world, 2000);
    lose_with_volume(world, replica_of(world, clients_primary_of(world, SLOTS - 1)));
    schedule_run_for(world, 4000);
    lose_with_volume(world, clients_primary_of(world, 0));
    lose_with_volume(world, clients_primary_of(world, SLOTS - 1));
    faults_freeze(world, absent);
    schedule_run_for(world, 5000);
}

static void replica_is_elected_for_a_primary_unseen_since_a_reinstall(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, true);
    int ordinal = primary->ordinal, mate = replica_of(world, primary)->ordinal;
    faults_reinstall(world);
    schedule_wait(world, 2 * TICK_MS);
    world->pods[ordinal].restart_ms = world->now_ms + 30000;
    schedule_run_for(world, 4000);
    struct process *replica = world_process_in(world, &world->pods[mate]);
    const struct process *neighbour = clients_primary_of(world, SLOTS - 1);
    if (replica && neighbour)
        replica->primary_address = neighbour->address;
    schedule_run_for(world, 7000);
    if (replica)
        replica->primary_address = 0;
    schedule_run_for(world, 25000);
}

static void primary_restarts_empty_while_its_replica_is_cut_off(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->volumes = world->aof = false;
    world->members_per_shard = world->replicas = world->most_replicas = 2;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, 0); ticks++)
        schedule_step(world);
    schedule_run_for(world, 1000);
    struct process *primary = clients_primary_of(world, 0);
    int ordinal = primary->ordinal;
    faults_kill(world, primary);
    cut_off(world, world->pods[1 - ordinal].host);
    schedule_run_for(world, 15000);
    world->pods[ordinal].terminating = true;
    schedule_run_for(world, 1500);
}

static void source_is_lost_after_its_replica_slept_through_a_move(struct world *world)
{
    world->atomic_moves = true;
    struct process *primary = calm_before_storm(world, 1, 2, false), *absent = replica_of(world, primary);
    first_target(world, 2, NULL);
    faults_freeze(world, absent);
    schedule_run_for(world, 6000);
    lose_with_volume(world, primary);
    faults_freeze(world, absent);
    schedule_run_for(world, 5000);
}

static void deposed_primary_returns_with_the_epoch_of_a_new_member(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal, epoch = primary->config.epoch;
    faults_kill(world, primary);
    world->pods[ordinal].restart_ms = world->now_ms + 5000;
    faults_scale(world, 4);
    schedule_run_for(world, 4000);
    faults_freeze(world, replica);
    start_unwatched(world, ordinal);
    EACH_PROCESS (member, world)
        if (member->run && member->ordinal >= 2 && !member->config.parent)
            member->config.epoch = epoch;
    world->pods[ordinal].reported = world->pods[ordinal].actual;
}

static void deposed_primary_wakes_after_its_successor_moved_slots_and_died(struct world *world)
{
    world->atomic_moves = true;
    struct process *primary = calm_before_storm(world, 3, 2, false), *replica = replica_of(world, primary);
    faults_freeze(world, primary);
    faults_scale(world, 8);
    schedule_run_for(world, 30000);
    lose_with_volume(world, replica);
    schedule_run_for(world, 2000);
}

static void successor_restarts_empty_before_it_is_seen(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, false), *replica = replica_of(world, primary);
    world->hosts[primary->host].cordoned = true;
    for (int ticks = 0; ticks < PATIENCE_TICKS && replica->config.parent; ticks++)
        schedule_step(world);
    faults_kill(world, replica);
    cut_off(world, primary->host);
    schedule_run_for(world, 8000);
}

static void replicas_have_copied_different_runs_of_their_primary(struct world *world)
{
    world->volumes = false;
    world->aof = true;
    form_with(world, 1, 3);
    world->weather = WEATHER_STORM;
    struct process *primary = clients_primary_of(world, 0), *earlier = replica_of(world, primary);
    int ordinal = primary->ordinal;
    faults_freeze(world, earlier);
    faults_kill(world, primary);
    start_unwatched(world, ordinal);
    schedule_wait(world, 8000);
    schedule_run_for(world, 3000);
    if (world_process_in(world, &world->pods[ordinal]))
        lose_with_volume(world, world_process_in(world, &world->pods[ordinal]));
    faults_freeze(world, earlier);
    schedule_run_for(world, 5000);
}

static void silent_primary_is_drained_with_slots_that_its_successor_lacks(struct world *world)
{
    world->atomic_moves = false;
    calm_before_storm(world, 3, 2, true);
    schedule_run_for(world, 20000);
    int source = clients_primary_of(world, SLOTS - 1)->config.id;
    const struct process *target = first_target(world, 2, NULL);
    struct process *replica = replica_of(world, target);
    if (!replica)
        return;
    for (int slot = 2 * SLOTS / 3; slot < SLOTS; slot++)
        replica->config.owners[slot] = source;
    copy_drop_slots(&replica->data, ~0U << 2 * SLOTS / 3);
    replica->wire = replica->data;
    world->hosts[target->host].cordoned = true;
    cut_off(world, target->host);
    schedule_run_for(world, 25000);
}

static void two_replicas_are_elected_with_different_slots(struct world *world)
{
    world->atomic_moves = true;
    calm_before_storm(world, 3, 3, false);
    int source = clients_primary_of(world, SLOTS - 1)->config.id;
    schedule_run_for(world, 20000);
    const struct process *target = first_target(world, 2, NULL);
    struct process *unaware = replica_of(world, target);
    if (!unaware)
        return;
    EACH_PROCESS (replica, world) {
        if (replica->run && replica->linked_run == target->run) {
            copy_drop_slots(&replica->data, ~0U << 2 * SLOTS / 3);
            replica->wire = replica->data;
        }
    }
    for (int slot = 2 * SLOTS / 3; slot < SLOTS; slot++)
        unaware->config.owners[slot] = source;
    cut_off(world, target->host);
    schedule_run_for(world, 25000);
}

static void replica_counts_a_voter_too_many(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, false), *replica = replica_of(world, primary);
    struct process *silent = clients_primary_of(world, SLOTS - 1);
    replica->config.owners[SLOTS - 1] = replica_of(world, clients_primary_of(world, SLOTS / 2))->config.id;
    faults_freeze(world, silent);
    world->pods[primary->ordinal].leave_request = (struct leave_request){LEAVE_EVICTION, world->now_ms};
    schedule_run_for(world, 2000);
}

static void source_restarts_empty_as_a_step_begins(struct world *world)
{
    world->atomic_moves = false;
    struct process *primary = calm_before_storm(world, 1, 2, false), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal;
    faults_scale(world, 4);
    world->unreliable = true;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !world->record->operation_count; ticks++)
        schedule_step(world);
    kube_power_off(world, replica->host);
    faults_kill(world, world_process_in(world, &world->pods[ordinal]));
    schedule_run_for(world, 6000);
    world->pods[ordinal].terminating = true;
    schedule_run_for(world, 5000);
}

static void deposed_primary_wakes_while_both_its_successors_are_away(struct world *world)
{
    deposed_primary_wakes_after_its_successor_moved_slots_and_died(world);
    const struct process *target = clients_primary_of(world, SLOTS / 3 - 1);
    if (!target || target->frozen)
        return;
    kube_power_off(world, target->host);
}

static void primary_loses_slots_to_a_node_that_we_never_see(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, false), *replica = replica_of(world, primary);
    struct process *voter = clients_primary_of(world, SLOTS - 1);
    int id = replica->config.id, epoch = voter->config.current_epoch + 10;
    lose_with_volume(world, replica);
    /* It was elected just before, with some of the slots, and one primary has heard of that. */
    voter->config.current_epoch = epoch;
    voter->config.contacts[id].parent = 0;
    voter->config.contacts[id].epoch = epoch;
    voter->config.owners[0] = voter->config.owners[1] = id;
    schedule_run_for(world, 15000);
}

static void first_primary_of_a_shard_is_scaled_away_before_it_is_seen(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->volumes = true;
    world->members_per_shard = 2;
    world->replicas = world->most_replicas = 4;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, SLOTS - 1); ticks++)
        schedule_step(world);
    world->pods[2].terminating = world->pods[3].terminating = true;
    faults_scale(world, 2);
    schedule_wait(world, 3000);
    schedule_run_for(world, 15000);
}

static void lost_primary_and_its_heir_have_the_latest_epoch(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, false);
    int id = primary->config.id, ordinal = primary->ordinal, latest = 50;
    lose_with_volume(world, replica_of(world, primary));
    lose_with_volume(world, primary);
    start_unwatched(world, ordinal);
    EACH_PROCESS (process, world) {
        process->config.current_epoch = latest;
        if (process->config.contacts[id].known)
            process->config.contacts[id].epoch = latest;
        else if (process->ordinal == ordinal)
            process->config.epoch = latest;
    }
}

static void every_member_of_a_shard_that_is_added_again_follows_another(struct world *world)
{
    const struct process *kept = calm_before_storm(world, 3, 2, true);
    struct process *primary = clients_primary_of(world, SLOTS - 1), *replica = replica_of(world, primary);
    faults_scale(world, 4);
    for (int ticks = 0; ticks < PATIENCE_TICKS && gossip_slots_of(&primary->config, primary->config.id);
         ticks++) {
        reconciler_pass(world);
        schedule_wait(world, TICK_MS);
    }
    gossip_follow(world, primary, kept->config.id);
    gossip_follow(world, replica, kept->config.id);
    world->pods[4].terminating = world->pods[5].terminating = world_chance(world, 50);
    if (world->pods[4].terminating)
        schedule_run_for(world, 10000);
    faults_scale(world, 6);
    schedule_wait(world, 15000);
}

static void revive_empty_at_the_old_address(struct world *world, struct process *primary)
{
    int ordinal = primary->ordinal, address = primary->address;
    lose_with_volume(world, primary);
    for (int ticks = 0; ticks < PATIENCE_TICKS && !world_process_in(world, &world->pods[ordinal]); ticks++) {
        world->pods[ordinal].actual.address = world->pods[ordinal].uid ? address : 0;
        schedule_wait(world, TICK_MS);
    }
    schedule_wait(world, 8000);
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, 0); ticks++)
        schedule_step(world);
}

static void revived_primary_is_lost_while_the_replica_at_its_address_hangs(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal;
    revive_empty_at_the_old_address(world, primary);
    schedule_wait(world, 3000);
    faults_freeze(world, replica);
    schedule_run_for(world, 10000);
    lose_with_volume(world, world_process_in(world, &world->pods[ordinal]));
    schedule_run_for(world, 3000);
}

static void revived_primary_is_lost_before_the_replica_at_its_address_follows_it(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, false), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal, old_id = primary->config.id;
    revive_empty_at_the_old_address(world, primary);
    /* Each REPLICATE is lost. */
    for (int ticks = 0; ticks < 12 && replica->config.parent == old_id; ticks++) {
        struct process before = *replica;
        reconciler_pass(world);
        *replica = before;
        schedule_wait(world, TICK_MS);
    }
    lose_with_volume(world, world_process_in(world, &world->pods[ordinal]));
    world->aof = true;
    faults_kill(world, replica);
}

static void first_target_and_its_replica_lose_the_keys_of_a_step(struct world *world)
{
    world->atomic_moves = false;
    struct process *source = calm_before_storm(world, 1, 2, false);
    schedule_run_for(world, 20000);
    struct process *target = first_target_by_key(world, source), *replica = replica_of(world, target);
    if (!replica)
        return;
    faults_freeze(world, replica);
    schedule_wait(world, 3000);
    schedule_run_for(world, 10000);
    lose_with_volume(world, target);
    faults_kill(world, replica);
}

static void source_that_was_scaled_away_returns_after_its_target_was_forgotten(struct world *world)
{
    world->atomic_moves = true;
    calm_before_storm(world, 2, 2, true);
    struct process *target = clients_primary_of(world, 0), *replica = replica_of(world, target);
    struct config stale = replica->config;
    if (first_target(world, 1, NULL) != target)
        return;
    memcpy(replica->config.owners, stale.owners, sizeof stale.owners);
    EACH_PROCESS (process, world)
        if (process->run && process != target)
            faults_kill(world, process);
    lose_with_volume(world, target);
    force_delete(world, 2);
    force_delete(world, 3);
    schedule_run_for(world, 40000);
}

static void ghost_has_slots_in_the_view_of_a_member_that_is_set_aside(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, false);
    struct process *doubted = replica_of(world, clients_primary_of(world, SLOTS - 1));
    struct config stale = doubted->config;
    /* The record has its id for a neighbour, whose address it once took. */
    struct record_identity *identity =
        (struct record_identity *)record_find_identity(world->record, world_name('i', stale.id));
    identity->member = world_pod_name(clients_primary_of(world, SLOTS / 2)->ordinal);
    lose_with_volume(world, primary);
    for (int ticks = 0; ticks < 12 && !*world->violation; ticks++) {
        memcpy(doubted->config.owners, stale.owners, sizeof stale.owners);
        reconciler_pass(world);
        schedule_wait(world, TICK_MS);
    }
}

static void primary_restarts_empty_twice_while_its_replica_hangs(struct world *world)
{
    world->weather = WEATHER_STORM;
    world->volumes = true;
    world->aof = false;
    world->members_per_shard = world->replicas = world->most_replicas = 2;
    for (int ticks = 0; ticks < PATIENCE_TICKS && !clients_primary_of(world, 0); ticks++)
        schedule_step(world);
    schedule_run_for(world, 1500);
    struct process *primary = clients_primary_of(world, 0);
    int ordinal = primary->ordinal;
    faults_freeze(world, world_process_in(world, &world->pods[1 - ordinal]));
    faults_kill(world, primary);
    schedule_run_for(world, 13000);
    faults_kill(world, world_process_in(world, &world->pods[ordinal]));
    schedule_run_for(world, 5000);
}

static void source_is_lost_while_the_target_that_only_it_knew_of_is_cut_off(struct world *world)
{
    world->atomic_moves = false;
    struct process *source = calm_before_storm(world, 1, 2, true);
    struct process *target = first_target(world, 2, NULL);
    if (!target)
        return;
    reconciler_pass(world);
    cut_off(world, target->host);
    schedule_run_for(world, 1500);
    EACH_PROCESS (process, world)
        if (process->run && process->config.parent)
            process->config.owners[SLOTS - 1] = source->config.id;
    int ordinal = source->ordinal, host = source->host;
    lose_with_volume(world, source);
    world->disks[ordinal].host = host;
    start_unwatched(world, ordinal);
    schedule_run_for(world, 1000);
    faults_kill(world, world_process_in(world, &world->pods[ordinal]));
    schedule_run_for(world, 10000);
}

static void source_without_an_epoch_meets_a_new_pod_after_a_step(struct world *world)
{
    world->atomic_moves = false;
    struct process *first = calm_before_storm(world, 3, 2, false),
                   *second = clients_primary_of(world, SLOTS / 2);
    struct process *source = clients_primary_of(world, SLOTS - 1);
    world->weather = WEATHER_PLANNED;
    source->config.epoch = 0;
    gossip_broadcast(world, source);
    struct config stale = source->config;
    struct process *target = first_target(world, 2, NULL), *bystander = target == first ? second : first;
    struct process *replaced = replica_of(world, bystander);
    if (!target || !replaced)
        return;
    int ordinal = replaced->ordinal;
    lose_with_volume(world, replaced);
    start_unwatched(world, ordinal);
    memcpy(bystander->config.owners, stale.owners, sizeof stale.owners);
    gossip_meet(world, source, world->pods[ordinal].actual.address);
    gossip_meet(world, source, bystander->address);
    gossip_meet(world, bystander, target->address);
    oracle_review(world, BY_VALKEY);
}

static void successor_is_lost_while_the_primary_before_it_restarts(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 3, true), *early = replica_of(world, primary);
    int early_ordinal = early->ordinal;
    keep_down(world, early, 5000);
    schedule_run_for(world, 4000);
    keep_down(world, primary, 15000);
    schedule_run_for(world, 1000);
    start_unwatched(world, early_ordinal);
    lose_with_volume(world, clients_primary_of(world, 0));
    schedule_run_for(world, 10000);
}

static void replica_with_more_keys_has_copied_a_primary_that_was_back_empty(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 3, false);
    int ordinal = primary->ordinal;
    cut_off(world, replica_of(world, primary)->host);
    cut_off(world, primary->host);
    faults_kill(world, primary);
    schedule_run_for(world, 40000);
    force_delete(world, ordinal);
}

static void deposed_primary_would_dial_a_neighbour_for_its_lost_successor(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, true), *successor = replica_of(world, primary);
    struct process *neighbour = clients_primary_of(world, SLOTS - 1);
    int ordinal = primary->ordinal, address = successor->address;
    if (neighbour->host == successor->host)
        return;
    keep_down(world, primary, 2000);
    schedule_run_for(world, 1000);
    kube_power_off(world, successor->host);
    world->disks[successor->ordinal] = (struct disk){.host = -1};
    oracle_review(world, BY_FAULT);
    /* Every address has changed, so only a MEET can tell it. */
    for (int id = 1; id <= world->last_id; id++)
        world->disks[ordinal].config.contacts[id].no_address = true;
    struct sim_pod *pod = &world->pods[neighbour->ordinal];
    neighbour->address = pod->actual.address = pod->reported.address = address;
    world->pods[ordinal].actual.address = kube_free_address(world);
    schedule_run_for(world, 15000);
}

static void container_restarts_on_a_cut_off_node_before_its_pod_is_deleted(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, false);
    int ordinal = primary->ordinal, host = primary->host;
    keep_down(world, primary, 3000);
    schedule_run_for(world, 2000);
    cut_off(world, host);
    schedule_run_for(world, 5000);
    world->pods[0].terminating = world->pods[1].terminating = true;
    schedule_run_for(world, 3000);
    force_delete(world, ordinal);
    schedule_run_for(world, 20000);
}

static void second_primary_keeps_copies_of_a_step_after_it_is_reunited(struct world *world)
{
    world->atomic_moves = false;
    calm_before_storm(world, 3, 2, true);
    schedule_run_for(world, 20000);
    struct process *target = first_target(world, 4, NULL), *replica = replica_of(world, target);
    if (!replica)
        return;
    struct config stale = replica->config;
    while (__builtin_popcount(gossip_slots_of(&target->config, target->config.id)) < 2 &&
           !*world->violation) {
        stale = replica->config;
        schedule_step(world);
    }
    memcpy(replica->config.owners, stale.owners, sizeof stale.owners);
    kube_power_off(world, target->host);
    schedule_run_for(world, 25000);
}

static void first_target_takes_a_write_between_its_empty_restart_and_its_replacement(struct world *world)
{
    world->atomic_moves = false;
    struct process *source = calm_before_storm(world, 1, 2, false);
    schedule_run_for(world, 20000);
    struct process *target = first_target_by_key(world, source);
    if (!target)
        return;
    cut_off(world, target->host);
    faults_kill(world, target);
    schedule_run_for(world, 12000);
}

static void second_primary_restarts_with_keys_of_the_first(struct world *world)
{
    world->atomic_moves = false;
    calm_before_storm(world, 3, 3, true);
    schedule_run_for(world, 20000);
    int source = clients_primary_of(world, SLOTS - 1)->config.id;
    struct process *target = first_target(world, 2, NULL), *unaware = replica_of(world, target);
    if (!unaware)
        return;
    faults_freeze(world, target);
    for (int slot = 2 * SLOTS / 3; slot < SLOTS; slot++)
        unaware->config.owners[slot] = source;
    EACH_PROCESS (replica, world)
        if (replica->run && replica != unaware && replica->config.parent == target->config.id)
            faults_kill(world, replica);
    schedule_run_for(world, 25000);
    faults_kill(world, unaware);
    schedule_run_for(world, 8000);
}

static void target_is_lost_while_the_deposed_primary_of_its_source_hangs(struct world *world)
{
    world->atomic_moves = true;
    faults_freeze(world, calm_before_storm(world, 3, 2, false));
    faults_scale(world, 8);
    schedule_run_for(world, 40000);
    for (int ordinal = 6; ordinal < 8; ordinal++)
        if (world_process_in(world, &world->pods[ordinal]))
            lose_with_volume(world, world_process_in(world, &world->pods[ordinal]));
    schedule_run_for(world, 15000);
}

static void first_target_is_cut_off_with_the_only_copy_of_a_step(struct world *world)
{
    world->atomic_moves = false;
    struct process *source = calm_before_storm(world, 1, 2, false);
    schedule_run_for(world, 20000);
    struct process *target = first_target_by_key(world, source), *replica = replica_of(world, target);
    if (!replica)
        return;
    replica->data = replica->wire = (struct copy){0};
    cut_off(world, target->host);
    force_delete(world, target->ordinal);
    schedule_run_for(world, 20000);
}

static void replica_of_a_removed_shard_returns_as_all_others_are_lost(struct world *world)
{
    world->atomic_moves = true;
    struct process *kept = calm_before_storm(world, 2, 2, true);
    struct process *absent = replica_of(world, clients_primary_of(world, SLOTS - 1));
    int ordinal = absent->ordinal;
    faults_scale(world, 2);
    faults_kill(world, absent);
    force_delete(world, ordinal);
    schedule_run_for(world, 30000);
    int mate = 1 - kept->ordinal;
    lose_with_volume(world, world_process_in(world, &world->pods[mate]));
    start_unwatched(world, mate);
    const struct process *blank = world_process_in(world, &world->pods[mate]);
    for (int ticks = 0; ticks < PATIENCE_TICKS && !blank->config.parent; ticks++)
        schedule_step(world);
    lose_with_volume(world, kept);
}

/* The stray process is all that is left of a pod, and the API knows nothing of it any more. */
static void force_deleted_pod_answers_at_the_address_of_a_primary_that_is_off(struct world *world)
{
    struct process *primary = calm_before_storm(world, 2, 2, world_chance(world, 50));
    struct process *replica = replica_of(world, primary);
    struct process *other = replica_of(world, clients_primary_of(world, SLOTS - 1));
    int host = primary->host, address = primary->address, ordinal = other->ordinal;
    EACH_PROCESS (process, world)
        if (process->run && process != primary && process->host == host)
            return;
    struct sim_pod *pod = &world->pods[primary->ordinal];
    replica->stalled = true;
    schedule_run_for(world, 3000);
    faults_kill(world, primary);
    start_unwatched(world, (int)(pod - world->pods));
    pod->reported = pod->actual;
    kube_power_off(world, host);
    lose_with_volume(world, other);
    start_unwatched(world, ordinal);
    struct process *stray = world_process_in(world, &world->pods[ordinal]);
    stray->address = address;
    world->pods[ordinal].actual.address = world->pods[ordinal].reported.address = address;
    int far = stray->host;
    world->hosts[far].cut = world_chance(world, 70);
    kube_remove_pod(world, &world->pods[ordinal]);
    schedule_run_for(world, world->hosts[far].cut ? TICK_MS * world_random(world, 40) : 0);
    if (world_chance(world, 30))
        reconciler_restart(world);
    world->hosts[far].cut = false;
    schedule_run_for(world, 3000);
}

static void primary_that_missed_its_removal_returns_as_the_target_awaits_a_takeover(struct world *world)
{
    struct process *target = calm_before_storm(world, 3, 2, true);
    int absent = clients_primary_of(world, SLOTS - 1)->ordinal, id = target->config.id;
    faults_scale(world, 4);
    faults_kill(world, world_process_in(world, &world->pods[absent]));
    force_delete(world, absent);
    schedule_settle(world);
    target = world_process_with(world, id);
    struct process *replica = replica_of(world, target);
    if (!replica)
        return;
    keep_down(world, replica, TICK_MS * world_random(world, 16));
    lose_with_volume(world, target);
    /* Every address has changed, so only a MEET can tell it. */
    for (int peer = 1; peer <= world->last_id; peer++)
        world->disks[absent].config.contacts[peer].address = MAX_ADDRESSES + 1;
    faults_scale(world, 6);
    schedule_run_for(world, 20000);
}

/* The neighbour's pod is gone before we look, so no pod shows the address that the replica dials. */
static void replica_restarts_and_copies_a_neighbour_that_is_then_force_deleted(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, true), *replica = replica_of(world, primary);
    struct process *neighbour = clients_primary_of(world, SLOTS - 1);
    int address = primary->address, ordinal = neighbour->ordinal;
    if (neighbour->host == primary->host || neighbour->host == replica->host)
        return;
    world->aof = false;
    EACH_PROCESS (process, world)
        if (process->run)
            faults_kill(world, process);
    EACH_POD (pod, world)
        if (pod->uid)
            pod->actual.address = kube_free_address(world);
    world->pods[ordinal].actual.address = address;
    world->reconciler_back_ms = world->now_ms + 14000;
    schedule_wait(world, 14000);
    cut_off(world, world->pods[ordinal].host);
    force_delete(world, ordinal);
    schedule_run_for(world, 5000);
}

/* The members of the emptied shard hear of the later moves only by gossip. */
static void shard_is_removed_again_while_the_next_gets_its_slots(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    world->atomic_moves = false;
    form_with(world, 3, 2);
    world->unreliable = true;
    for (int turn = 0; turn < 4 && !*world->violation; turn++) {
        faults_scale(world, turn % 2 ? 2 : 4);
        schedule_run_for(world, TICK_MS * (turn ? 2 + world_random(world, 6) : 10 + world_random(world, 10)));
    }
}

static void replica_is_cut_off_as_it_takes_over_and_no_record_says_so(struct world *world)
{
    struct process *primary = calm_before_storm(world, 1, 2, true), *replica = replica_of(world, primary);
    struct record_identity before = *record_find_identity(world->record, world_name('i', replica->config.id));
    faults_kill(world, primary);
    schedule_step(world);
    /* As if that pass had failed to write it. */
    *(struct record_identity *)record_find_identity(world->record, before.id) = before;
    cut_off(world, replica->host);
    schedule_run_for(world, 6000);
    faults_roll(world);
    schedule_run_for(world, 5000);
}

/* The replica never hears of the successor, whose pod is gone, and its own primary comes back empty. */
static void primary_was_deposed_by_a_lost_member_that_its_replica_never_knew(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 3, false), *successor = replica_of(world, primary);
    struct process *replica = other_replica_of(world, primary, successor);
    int id = successor->config.id;
    replica->config.contacts[id] = (struct contact){.banned_until_ms = world->now_ms + 60000};
    gossip_promote(world, successor);
    gossip_broadcast(world, successor);
    gossip_meet(world, primary, successor->address);
    for (int slot = 0; slot < SLOTS; slot++)
        if (replica->config.owners[slot] == primary->config.id)
            replica->config.owners[slot] = 0;
    faults_kill(world, primary);
    lose_with_volume(world, successor);
    schedule_run_for(world, 10000);
}

/* The old primary runs on behind the partition, and the replica that missed the election still follows it. */
static void successor_of_a_cut_off_primary_crashes_before_the_other_replica_hears_of_it(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 3, false), *successor = replica_of(world, primary);
    struct process *replica = other_replica_of(world, primary, successor);
    cut_off(world, primary->host);
    schedule_run_for(world, 5000);
    gossip_promote(world, successor);
    replica->frozen = true;
    gossip_broadcast(world, successor);
    replica->frozen = false;
    replica->config.current_epoch = successor->config.current_epoch;
    faults_kill(world, successor);
    schedule_run_for(world, 5000);
}

/* For a while two pods show the address, and then only the one that has ended. */
static void new_pod_takes_the_address_of_a_deleted_replica_and_is_force_deleted(struct world *world)
{
    struct process *primary = calm_before_storm(world, 3, 2, true), *replica = replica_of(world, primary);
    int ordinal = primary->ordinal, host = replica->host, address = replica->address;
    world->pods[replica->ordinal].terminating = true;
    keep_down(world, replica, 60000);
    reconciler_pass(world);
    kube_power_off(world, host);
    lose_with_volume(world, primary);
    start_unwatched(world, ordinal);
    struct sim_pod *pod = &world->pods[ordinal];
    world_process_in(world, pod)->address = pod->actual.address = address;
    pod->reported = pod->actual;
    schedule_run_for(world, 15000);
    kube_remove_pod(world, pod);
    reconciler_pass(world);
}

/* Any members have files, which need not cover the slots, and some are late. No key may be lost. */
static void members_start_from_files(struct world *world)
{
    world->weather = WEATHER_PLANNED;
    world->volumes = world->aof = true;
    world->unreliable = world_chance(world, 50);
    int percent_with_keys = world_chance(world, 30) ? 100 : 60,
        ordinal = world_random(world, world->replicas);
    for (int slot = 0; slot < SLOTS; slot++) {
        ordinal = world_chance(world, 35) ? world_random(world, world->replicas) : ordinal;
        if (world_chance(world, percent_with_keys))
            give_file(world, ordinal, 1U << slot);
    }
    schedule_step(world);
    EACH_POD (pod, world)
        pod->restart_ms = world_chance(world, 25) ? world->now_ms + world_random(world, 40000) : 0;
    schedule_settle(world);
    int shards = world->replicas / world->members_per_shard;
    for (size_t i = 0; !*world->violation && i < world->record->status.shard_count; i++)
        if (world->record->status.shards[i].slot_count != SLOTS / shards)
            world_violate(world, "the shards are left uneven");
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

const struct scenario scenarios[] = {
    SCENARIO(a_person_promotes_one_member_after_another),
    SCENARIO(a_person_pauses_planned_work_again_and_again),
    SCENARIO(primary_of_a_frozen_replica_is_killed),
    SCENARIO(target_with_a_frozen_replica_is_killed),
    SCENARIO(target_is_killed_as_it_gains_its_first_slots),
    SCENARIO(chart_is_installed_again_on_its_volumes),
    SCENARIO(replicas_are_lowered),
    SCENARIO(replicas_and_shards_are_lowered_together),
    SCENARIO(shard_is_removed_after_replicas_were_lowered),
    SCENARIO(lower_replicas_are_rolled_back),
    SCENARIO(old_volume_missed_that_a_primary_changed_shards),
    SCENARIO(member_crashes_while_replicas_are_lowered),
    SCENARIO(drain_meets_a_lowering_of_replicas),
    SCENARIO(deposed_primary_returns_while_its_successor_hangs),
    SCENARIO(primary_returns_while_its_failover_waits_to_be_sent),
    SCENARIO(promoted_replica_is_cut_off_before_it_is_seen),
    SCENARIO(force_deleted_primary_starts_again_out_of_sight),
    SCENARIO(replica_with_the_best_copy_vanishes),
    SCENARIO(members_that_missed_two_failovers_return_first),
    SCENARIO(only_copy_is_on_a_replica_that_missed_a_failover),
    SCENARIO(neighbour_gets_the_address_of_a_primary_that_is_off),
    SCENARIO(replica_is_elected_on_the_far_side_of_a_partition),
    SCENARIO(cluster_is_scaled_in_while_it_forms),
    SCENARIO(replica_wakes_after_its_empty_primary_has_gone_on),
    SCENARIO(primary_is_slow_to_start_after_a_reinstall),
    SCENARIO(shard_is_scaled_in_before_its_primary_is_seen_after_a_reinstall),
    SCENARIO(first_primary_vanishes_as_it_takes_the_slots),
    SCENARIO(old_member_follows_another_shard_as_its_own_is_added_again),
    SCENARIO(replica_is_elected_with_the_keys_of_a_step_but_not_its_slots),
    SCENARIO(source_is_lost_after_its_replica_slept_through_a_move),
    SCENARIO(deposed_primary_returns_with_the_epoch_of_a_new_member),
    SCENARIO(pod_of_a_primary_comes_and_goes_unseen),
    SCENARIO(last_view_has_missed_a_move_to_a_shard_that_is_down),
    SCENARIO(only_copy_is_on_a_replica_that_missed_a_move),
    SCENARIO(replica_is_elected_for_a_primary_unseen_since_a_reinstall),
    SCENARIO(primary_restarts_empty_while_its_replica_is_cut_off),
    SCENARIO(deposed_primary_wakes_after_its_successor_moved_slots_and_died),
    SCENARIO(successor_restarts_empty_before_it_is_seen),
    SCENARIO(replicas_have_copied_different_runs_of_their_primary),
    SCENARIO(silent_primary_is_drained_with_slots_that_its_successor_lacks),
    SCENARIO(two_replicas_are_elected_with_different_slots),
    SCENARIO(replica_counts_a_voter_too_many),
    SCENARIO(source_restarts_empty_as_a_step_begins),
    SCENARIO(deposed_primary_wakes_while_both_its_successors_are_away),
    SCENARIO(primary_loses_slots_to_a_node_that_we_never_see),
    SCENARIO(first_primary_of_a_shard_is_scaled_away_before_it_is_seen),
    SCENARIO(lost_primary_and_its_heir_have_the_latest_epoch),
    SCENARIO(every_member_of_a_shard_that_is_added_again_follows_another),
    SCENARIO(revived_primary_is_lost_before_the_replica_at_its_address_follows_it),
    SCENARIO(first_target_and_its_replica_lose_the_keys_of_a_step),
    SCENARIO(source_that_was_scaled_away_returns_after_its_target_was_forgotten),
    SCENARIO(ghost_has_slots_in_the_view_of_a_member_that_is_set_aside),
    SCENARIO(primary_restarts_empty_twice_while_its_replica_hangs),
    SCENARIO(source_is_lost_while_the_target_that_only_it_knew_of_is_cut_off),
    SCENARIO(source_without_an_epoch_meets_a_new_pod_after_a_step),
    SCENARIO(successor_is_lost_while_the_primary_before_it_restarts),
    SCENARIO(replica_with_more_keys_has_copied_a_primary_that_was_back_empty),
    SCENARIO(deposed_primary_would_dial_a_neighbour_for_its_lost_successor),
    SCENARIO(container_restarts_on_a_cut_off_node_before_its_pod_is_deleted),
    SCENARIO(second_primary_keeps_copies_of_a_step_after_it_is_reunited),
    SCENARIO(first_target_takes_a_write_between_its_empty_restart_and_its_replacement),
    SCENARIO(second_primary_restarts_with_keys_of_the_first),
    SCENARIO(target_is_lost_while_the_deposed_primary_of_its_source_hangs),
    SCENARIO(first_target_is_cut_off_with_the_only_copy_of_a_step),
    SCENARIO(replica_of_a_removed_shard_returns_as_all_others_are_lost),
    SCENARIO(force_deleted_pod_answers_at_the_address_of_a_primary_that_is_off),
    SCENARIO(primary_that_missed_its_removal_returns_as_the_target_awaits_a_takeover),
    SCENARIO(replica_restarts_and_copies_a_neighbour_that_is_then_force_deleted),
    SCENARIO(shard_is_removed_again_while_the_next_gets_its_slots),
    SCENARIO(replica_is_cut_off_as_it_takes_over_and_no_record_says_so),
    SCENARIO(primary_was_deposed_by_a_lost_member_that_its_replica_never_knew),
    SCENARIO(successor_of_a_cut_off_primary_crashes_before_the_other_replica_hears_of_it),
    SCENARIO(new_pod_takes_the_address_of_a_deleted_replica_and_is_force_deleted),
    SCENARIO(revived_primary_is_lost_while_the_replica_at_its_address_hangs),
    SCENARIO(members_start_from_files),
};

const size_t scenario_count = COUNT_OF(scenarios);
