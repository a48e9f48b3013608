/* What can happen to a cluster. */
#include "base/memory.h"
#include "tests/sim/oracle.h"

static struct sim_pod *any_pod(struct world *world)
{
    return &world->pods[world_random(world, world->replicas)];
}

static const char *name_of(const struct world *world, const struct sim_pod *pod)
{
    return world_pod_name((int)(pod - world->pods));
}

void faults_kill(struct world *world, struct process *process)
{
    if (!process)
        return;
    world_tell(world, "FAULT: the container of %s is killed", world_pod_name(process->ordinal));
    kube_kill(world, process);
    world->model->see_fault(world);
}

void faults_kill_container(struct world *world)
{
    faults_kill(world, world_process_in(world, any_pod(world)));
}

void faults_delete_pod(struct world *world)
{
    struct sim_pod *pod = any_pod(world);
    world_tell(world, "FAULT: %s is deleted", name_of(world, pod));
    pod->terminating = pod->uid && pod->host >= 0;
}

void faults_delete_pod_slowly(struct world *world)
{
    struct sim_pod *pod = any_pod(world);
    bool by_hook = world_chance(world, 50);
    if (!pod->uid || pod->host < 0 || pod->terminating)
        return;
    world_tell(world, "FAULT: %s is deleted, %s", name_of(world, pod),
               by_hook ? "after the hook" : "and lingers");
    pod->terminating = !by_hook;
    *(by_hook ? &pod->deleted_ms : &pod->stops_ms) = world->now_ms + DELETION_WAIT_MS;
    if (by_hook)
        pod->leave_request = (struct leave_request){LEAVE_DELETION, world->now_ms};
}

void faults_force_delete_pod(struct world *world)
{
    struct sim_pod *pod = any_pod(world);
    world_tell(world, "FAULT: %s is force-deleted", name_of(world, pod));
    kube_remove_pod(world, pod);
}

void faults_delete_all_pods(struct world *world)
{
    world_tell(world, "FAULT: every pod is deleted");
    EACH_POD (pod, world)
        pod->terminating = pod->uid && pod->host >= 0;
}

void faults_lose_volume(struct world *world)
{
    struct sim_pod *pod = any_pod(world);
    /* Nothing can prove that a primary is gone which was never on record, so that takes a person. */
    if (pod->host < 0 || world->hosts[pod->host].cut || world->hosts[pod->host].off || world->is_reinstalling)
        return;
    world_tell(world, "FAULT: %s is deleted with its volume", name_of(world, pod));
    kube_remove_with_volume(world, (int)(pod - world->pods));
}

void faults_toggle_power(struct world *world)
{
    int host = world_random(world, world->host_count);
    world_tell(world, "FAULT: h%d is powered %s", host + 1, world->hosts[host].off ? "on" : "off");
    if (world->hosts[host].off)
        world->hosts[host].off = false;
    else
        kube_power_off(world, host);
}

static void reboot(struct world *world)
{
    int host = world_random(world, world->host_count), seconds = 5 + world_random(world, 60);
    /* A node with a whole shard takes that shard's keys along, whatever shardwarden does. */
    EACH_PROCESS (process, world) {
        const struct process *primary = world_process_with(world, process->config.parent);
        if (process->run && primary && process->host == host && primary->host == host)
            return;
    }
    world_tell(world, "FAULT: h%d loses power for %d s", host + 1, seconds);
    kube_power_off(world, host);
    world->hosts[host].boot_ms = world->now_ms + seconds * 1000;
}

void faults_toggle_partition(struct world *world)
{
    int host = world_random(world, world->host_count);
    world->hosts[host].cut = !world->hosts[host].cut;
    world_tell(world, "FAULT: h%d is %s", host + 1, world->hosts[host].cut ? "cut off" : "connected again");
}

void faults_cut_off_and_force_delete(struct world *world)
{
    int host = world_random(world, world->host_count);
    world_tell(world, "FAULT: h%d is cut off, and its pods are force-deleted", host + 1);
    world->hosts[host].cut = true;
    EACH_POD (pod, world)
        if (pod->uid && pod->host == host)
            kube_remove_pod(world, pod);
}

void faults_freeze(struct world *world, struct process *process)
{
    if (!process)
        return;
    if (!process->frozen)
        world->model->see_hang(world, process);
    process->frozen = !process->frozen;
    world_tell(world, "FAULT: %s %s", world_pod_name(process->ordinal),
               process->frozen ? "hangs" : "runs again");
}

void faults_toggle_freeze(struct world *world)
{
    faults_freeze(world, world_process_in(world, any_pod(world)));
}

void faults_hinder_replica(struct world *world)
{
    struct process *process = world_process_in(world, any_pod(world));
    if (!process)
        return;
    process->stalled = world_chance(world, 50);
    process->lag_ms = process->stalled ? 0 : TICK_MS * (1 + world_random(world, 6));
    world_tell(world, "FAULT: replication to %s %s", world_pod_name(process->ordinal),
               process->stalled ? "stalls" : "lags");
}

/* The crash comes at a moment that a random one would seldom hit. */
static void kill_primary_of_hindered_replica(struct world *world)
{
    struct process *replica = world_process_in(world, any_pod(world));
    if (!replica || !replica->linked_run)
        return;
    int run = replica->run;
    faults_freeze(world, replica);
    schedule_run_for(world, TICK_MS * world_random(world, 16));
    replica = world_process_of(world, run);
    if (!replica)
        return;
    faults_kill(world, world_process_with(world, replica->config.parent));
    faults_freeze(world, replica);
}

/* A node of another cluster, with all slots and one peer, gets an address that the API still shows on our
 * pod. */
static void intrude(struct world *world)
{
    EACH_POD (pod, world) {
        int address = pod->reported.address;
        bool in_use =
            !pod->uid || !address || world_process_at(world, address) || world->last_id > MAX_IDS - 4;
        EACH_POD (other, world)
            in_use |= other->uid && other->actual.address == address;
        struct process *process =
            in_use ? NULL : kube_spawn(world, (pod->host + 1) % world->host_count, address);
        if (!process)
            continue;
        world_tell(world, "FAULT: a node of another cluster gets a%d", address);
        process->foreign = true;
        process->config = (struct config){.id = ++world->last_id, .epoch = 99};
        process->config.contacts[++world->last_id] =
            (struct contact){.known = true, .address = MAX_ADDRESSES + 1};
        for (int slot = 0; slot < SLOTS; slot++)
            process->config.owners[slot] = process->config.id;
        return;
    }
}

static void power_off_and_intrude(struct world *world)
{
    faults_toggle_power(world);
    intrude(world);
}

static void misattach_replica(struct world *world)
{
    struct process *replica = world_process_in(world, any_pod(world));
    struct process *primary = clients_primary_of(world, world_random(world, SLOTS));
    if (!replica || !primary || !replica->linked_run || !replica->config.contacts[primary->config.id].known ||
        replica->config.parent == primary->config.id)
        return;
    world_tell(world, "FAULT: %s is attached to %s", world_pod_name(replica->ordinal),
               world_pod_name(primary->ordinal));
    gossip_follow(world, replica, primary->config.id);
}

static void restart_reconciler(struct world *world)
{
    world->reconciler_back_ms = world->now_ms + (world_chance(world, 50) ? 0 : world_random(world, 15000));
    world_tell(world, "FAULT: shardwarden restarts, for %d ms",
               (int)(world->reconciler_back_ms - world->now_ms));
    reconciler_restart(world);
}

/* The record goes with the workload, and the volumes stay. */
void faults_reinstall(struct world *world)
{
    world_tell(world, "FAULT: the chart is uninstalled, and installed again");
    EACH_PROCESS (process, world)
        if (process->run)
            kube_kill(world, process);
    EACH_POD (pod, world)
        if (pod->uid)
            kube_remove_pod(world, pod);
    world->record = NULL;
    world->is_reinstalling = true;
    reconciler_restart(world);
    oracle_review(world, BY_FAULT);
}

/* Pods on a node that is out of reach would hold the uninstall up. */
static void reinstall_on_volumes(struct world *world)
{
    for (int i = 0; i < world->host_count; i++)
        if (world->hosts[i].off || world->hosts[i].cut)
            return;
    if (world->volumes && world->aof && world->healthy)
        faults_reinstall(world);
}

void faults_toggle_drain(struct world *world)
{
    int host = world_random(world, world->host_count);
    world->hosts[host].cordoned = !world->hosts[host].cordoned;
    world_tell(world, "h%d is %s", host + 1, world->hosts[host].cordoned ? "drained" : "uncordoned");
}

void faults_roll(struct world *world)
{
    world_tell(world, "a rollout starts");
    world->revision++;
}

void faults_scale(struct world *world, int replicas)
{
    if (replicas < world->members_per_shard || replicas > 10)
        return;
    /* Admission refuses a count that would leave a shard short. */
    for (int kept = 0; kept < replicas; kept++)
        for (int going = replicas; going < MAX_PODS; going++) {
            const struct record_member *a = record_find_member(world->record, world_pod_name(kept));
            const struct record_member *b = record_find_member(world->record, world_pod_name(going));
            if (a && b && a->shard == b->shard)
                return;
        }
    world_tell(world, "the StatefulSet is scaled to %d", replicas);
    world->replicas = replicas;
    world->most_replicas = replicas > world->most_replicas ? replicas : world->most_replicas;
}

static void scale(struct world *world)
{
    faults_scale(world, world->replicas + (world_chance(world, 50) ? 1 : -1) * world->members_per_shard);
}

enum {
    STORM = 1 << WEATHER_STORM,
    SHOWERS = 1 << WEATHER_SHOWERS,
    SQUALL = 1 << WEATHER_SQUALL,
    PLANNED = 1 << WEATHER_PLANNED
};

static const struct {
    void (*happen)(struct world *world);
    unsigned weathers;
    int weight;
} faults[] = {
    {faults_kill_container, STORM | SHOWERS | SQUALL, 6},
    {faults_delete_pod, STORM | SHOWERS | SQUALL, 6},
    {faults_lose_volume, STORM | SHOWERS, 2},
    {faults_delete_pod_slowly, STORM, 3},
    {faults_force_delete_pod, STORM, 2},
    {faults_delete_all_pods, STORM, 1},
    {reboot, SHOWERS, 2},
    {faults_toggle_power, STORM, 3},
    {faults_toggle_partition, STORM, 3},
    {faults_cut_off_and_force_delete, STORM, 2},
    {faults_toggle_freeze, STORM, 2},
    {faults_hinder_replica, STORM | PLANNED, 3},
    {kill_primary_of_hindered_replica, STORM, 2},
    {power_off_and_intrude, STORM, 2},
    {misattach_replica, SHOWERS, 2},
    {reinstall_on_volumes, STORM, 1},
    {restart_reconciler, STORM | PLANNED, 3},
    {faults_toggle_drain, STORM | PLANNED, 3},
    {faults_roll, STORM | PLANNED, 1},
    {scale, STORM | PLANNED, 3},
};

void faults_inject(struct world *world)
{
    for (;;) {
        size_t pick = (size_t)world_random(world, COUNT_OF(faults));
        if (faults[pick].weathers >> world->weather & 1 && world_random(world, 6) < faults[pick].weight) {
            faults[pick].happen(world);
            world->healthy = false;
            oracle_review(world, BY_FAULT);
            return;
        }
    }
}

/* Following our advice must never harm, so the oracle takes it for a command of ours. */
void faults_follow_advice_to_flush(struct world *world, int ordinal)
{
    struct process *process = world_process_in(world, &world->pods[ordinal]);
    if (!process || process->config.parent)
        return;
    world_tell(world, "a person flushes %s", world_pod_name(ordinal));
    copy_drop_slots(&process->data, (1U << SLOTS) - 1);
    replication_send(world, process);
    oracle_review(world, BY_US);
}

void faults_follow_advice_to_replace(struct world *world, int ordinal)
{
    world_tell(world, "a person deletes %s with its volume", world_pod_name(ordinal));
    kube_remove_with_volume(world, ordinal);
    oracle_review(world, BY_US);
}

/* Only for a member that has no keys and has met nobody: any other, shardwarden must recognise. */
void faults_follow_advice_to_delete(struct world *world, int ordinal)
{
    struct process *process = world_process_in(world, &world->pods[ordinal]);
    if (!process || copy_key_count(&process->data))
        return;
    for (int id = 1; id <= world->last_id; id++)
        if (process->config.contacts[id].known)
            return;
    faults_follow_advice_to_replace(world, ordinal);
}

void faults_interrupt(struct world *world)
{
    static void (*const sudden[])(struct world *) = {faults_kill_container, faults_toggle_freeze,
                                                     faults_toggle_partition, faults_toggle_power};
    sudden[world_random(world, COUNT_OF(sudden))](world);
    oracle_review(world, BY_FAULT);
}

void faults_lift(struct world *world)
{
    world_tell(world, "the faults stop");
    world->unreliable = false;
    /* A scale-in whose pods were deleted before they were empty needs a person to bring them back. */
    world->replicas =
        world->weather == WEATHER_STORM && world->volumes ? world->most_replicas : world->replicas;
    for (int i = 0; i < world->host_count; i++)
        world->hosts[i] = (struct sim_host){.heartbeat_ms = world->hosts[i].heartbeat_ms,
                                            .is_open = world->hosts[i].is_open,
                                            .changed_ms = world->hosts[i].changed_ms};
    EACH_PROCESS (process, world) {
        process->frozen = process->stalled = false;
        process->lag_ms = 0;
        process->run = process->foreign ? 0 : process->run;
    }
}
