/* A StatefulSet controller, a drain, a scheduler and kubelets. Deletes and evictions go through the real
 * hold. */
#include "policy/admission/hold.h"
#include "policy/admission/homecoming.h"
#include "policy/model/position.h"
#include "tests/sim/world.h"

enum {
    HEARTBEAT_MS = 10000,
    LOADING_MS = 1500,
    LONG_LOADING_MS = 10000,
};

static bool is_online(const struct sim_host *host)
{
    return !host->off && !host->cut;
}

static bool has_api(const struct world *world)
{
    return world->now_ms >= world->api_back_ms;
}

static int ordinal_of(const struct world *world, const struct sim_pod *pod)
{
    return (int)(pod - world->pods);
}

/* An address is free once nothing runs on it, whatever the API still says. The lowest ones are reused soon.
 */
int kube_free_address(struct world *world)
{
    int address =
        world->weather == WEATHER_STORM && world_chance(world, 40) ? 0 : world_random(world, MAX_ADDRESSES);
    for (;;) {
        address = address % MAX_ADDRESSES + 1;
        bool taken = world_process_at(world, address) != NULL;
        EACH_POD (pod, world)
            taken |= pod->uid && pod->actual.address == address;
        if (!taken)
            return address;
    }
}

struct process *kube_spawn(struct world *world, int host, int address)
{
    EACH_PROCESS (process, world) {
        if (process->run || world->last_id == MAX_IDS - 1)
            continue;
        *process = (struct process){
            .run = ++world->last_number, .host = host, .address = address, .started_ms = world->now_ms};
        process->stream = process->run;
        process->ran_ms = world->now_ms;
        world->processes_end = process < world->processes_end ? world->processes_end : process + 1;
        return process;
    }
    return NULL;
}

void kube_load(struct world *world, struct process *process)
{
    if (copy_key_count(&process->data) && world_chance(world, 30))
        process->loading_until_ms = world->now_ms + (world_chance(world, 80) ? LOADING_MS : LONG_LOADING_MS);
}

static void start_container(struct world *world, struct sim_pod *pod)
{
    struct process *process = kube_spawn(world, pod->host, pod->actual.address);
    if (!process)
        return;
    process->ordinal = ordinal_of(world, pod);
    process->pod_uid = pod->uid;
    pod->actual.running = true;
    pod->actual.container = process->run;
    pod->actual.started_ms = world->now_ms;
    world->model->start(world, process);
}

static void stop_container(struct world *world, struct process *process, bool is_clean)
{
    struct sim_pod *pod = &world->pods[process->ordinal];
    if (!process->foreign && pod->uid == process->pod_uid) {
        pod->actual.running = false;
        pod->actual.ended_container = pod->actual.container;
        pod->restart_ms = world->now_ms + world_random(world, 4000);
        if (pod->connected_run == process->run && world_is_in_sight(world, process->host))
            pod->ended_run = process->run;
    }
    if (world_is_in_sight(world, process->host))
        glance_see_close(world, process);
    bool has_disk = !process->foreign && (pod->uid == process->pod_uid || world->volumes);
    world->model->stop(world, process, has_disk ? &world->disks[process->ordinal] : NULL, is_clean);
    process->run = 0;
}

void kube_kill(struct world *world, struct process *process)
{
    stop_container(world, process, false);
}

void kube_power_off(struct world *world, int host)
{
    world->hosts[host].off = true;
    EACH_PROCESS (process, world)
        if (process->run && process->host == host)
            kube_kill(world, process);
    EACH_POD (pod, world)
        if (pod->host == host)
            pod->actual.address = 0;
    world->model->see_fault(world);
}

void kube_remove_pod(struct world *world, struct sim_pod *pod)
{
    world_tell(world, "pod %s is gone", world_pod_name(ordinal_of(world, pod)));
    if (!world->volumes)
        world->disks[ordinal_of(world, pod)] = (struct disk){.host = -1};
    *pod = (struct sim_pod){0};
}

/* A volume goes only once nothing uses it, such as what a force-delete has left running. */
void kube_remove_with_volume(struct world *world, int ordinal)
{
    EACH_PROCESS (process, world)
        if (process->run && !process->foreign && process->ordinal == ordinal &&
            (world->volumes || process->pod_uid == world->pods[ordinal].uid))
            kube_kill(world, process);
    world->disks[ordinal] = (struct disk){.host = -1};
    world->deleted_claims[ordinal]++;
    kube_remove_pod(world, &world->pods[ordinal]);
}

static bool is_admitted(const struct world *world, struct sim_pod *pod)
{
    const char *member = world_pod_name(ordinal_of(world, pod));
    /* A storm gets no such help: the hook's cache may lack the latest record. */
    bool has_webhook = world->weather != WEATHER_STORM && world->now_ms >= world->reconciler_back_ms;
    if (!pod->admitted_ms)
        pod->admitted_ms =
            world->now_ms + (has_webhook ? homecoming_wait_ms(world->record, member, world->now_ms) : 0);
    return world->now_ms >= pod->admitted_ms;
}

static void create_pod(struct world *world, struct arena *arena, struct sim_pod *pod)
{
    const struct workload *workload = observe_objects(world, arena)->workloads[0];
    struct lineup lineup = lineup_of_workload(workload);
    int ordinal = ordinal_of(world, pod);
    struct position position = position_lineup(arena, &lineup, world->record, ordinal + 1)[ordinal];
    *pod = (struct sim_pod){.uid = ++world->last_number,
                            .host = -1,
                            .shard = position.shard,
                            .node_index = position.node_index,
                            .revision = world->revision,
                            .rule_shard = position.shard,
                            .members_per_shard = world->members_per_shard,
                            .created_ms = world->now_ms};
    const struct record_repair *repair = world->record ? &world->record->repair : NULL;
    for (size_t i = 0; repair && i < repair->target_count; i++)
        if (text_equal(repair->member, world_pod_name(ordinal)))
            pod->preferred_hosts |= 1U << (world_number(repair->targets[i]) - 1);
}

static bool takes(const struct world *world, int host, const struct sim_pod *pod, bool has_volume)
{
    /* Volumes that a reshuffle has left on one node get a rule that is only preferred. */
    bool has_rule = !has_volume || world->follows_positions;
    for (const struct sim_pod *other = world->pods; other != world->pods + MAX_PODS && has_rule; other++)
        if (other->uid && other->host == host &&
            (other->shard == pod->rule_shard || other->rule_shard == pod->shard))
            return false;
    return is_online(&world->hosts[host]) && !world->hosts[host].cordoned && !(world->full_hosts >> host & 1);
}

static void schedule(struct world *world, struct sim_pod *pod)
{
    struct disk *disk = &world->disks[ordinal_of(world, pod)];
    int host = disk->host >= 0 ? disk->host : world_random(world, world->host_count);
    for (int i = 0; i < world->host_count && disk->host < 0 && !(pod->preferred_hosts >> host & 1); i++)
        if (pod->preferred_hosts >> i & 1 && takes(world, i, pod, false))
            host = i;
    if (!takes(world, host, pod, disk->host >= 0))
        return;
    pod->host = host;
    disk->host = world->volumes ? host : -1;
}

static void run_kubelet(struct world *world, struct sim_pod *pod)
{
    const struct sim_host *host = &world->hosts[pod->host];
    struct process *process = world_process_in(world, pod);
    bool is_in_touch = !host->cut && has_api(world);
    if (host->off)
        return;
    pod->is_stopping |= pod->terminating && is_in_touch && world->now_ms >= pod->stops_ms;
    if (pod->is_stopping) {
        if (process) {
            stop_container(world, process, !process->frozen);
        } else if (is_in_touch && world_chance(world, 60)) {
            kube_remove_pod(world, pod);
            return;
        }
    } else if (!process && world->now_ms >= pod->restart_ms && world_chance(world, 70)) {
        pod->actual.address = pod->actual.address ? pod->actual.address : kube_free_address(world);
        start_container(world, pod);
    }
    if (is_in_touch && world_chance(world, 70))
        pod->reported = pod->actual;
}

static void ask_to_leave(struct world *world, struct arena *arena, struct sim_pod *pod, bool eviction)
{
    const struct cluster_objects *objects = observe_objects(world, arena);
    struct hold_case request = {NULL,  objects->workloads[0], objects, "default", eviction,
                                false, world->now_ms};
    for (size_t i = 0; i < objects->pod_count; i++)
        if (world_number(objects->pods[i]->meta.uid) == pod->uid)
            request.pod = objects->pods[i];
    enum leave_kind kind;
    if (!hold_decide(arena, &request, &kind).denial) {
        world_tell(world, "%s is let go", world_pod_name(ordinal_of(world, pod)));
        pod->terminating = true;
        if (pod->host < 0)
            kube_remove_pod(world, pod);
    } else if (hold_renews_request(&request, kind)) {
        pod->leave_request = (struct leave_request){kind, world->now_ms};
    }
}

void kube_evict(struct world *world, int pod_uid)
{
    struct arena arena = {0};
    EACH_POD (pod, world) {
        if (pod->uid != pod_uid || pod->terminating)
            continue;
        ask_to_leave(world, &arena, pod, true);
        world->evictions += pod->terminating;
    }
    arena_free(&arena);
}

/* OrderedReady creates a pod once all before it run, and removes one once all after it are gone. */
static bool has_its_turn(const struct world *world, int ordinal)
{
    for (int other = 0; other < MAX_PODS && world->starts_in_order; other++) {
        const struct sim_pod *pod = &world->pods[other];
        if (other < ordinal && other < world->replicas && (!pod->reported.running || pod->terminating))
            return false;
        if (other > ordinal && ordinal >= world->replicas && pod->uid)
            return false;
    }
    return true;
}

static void run_controllers(struct world *world, struct arena *arena)
{
    /* With no readiness probe, a rollout moves on as soon as the last pod runs. */
    bool rollout_waits = false;
    for (int ordinal = MAX_PODS - 1; ordinal >= 0; ordinal--) {
        struct sim_pod *pod = &world->pods[ordinal];
        if (!pod->uid && ordinal < world->replicas && has_its_turn(world, ordinal) && is_admitted(world, pod))
            create_pod(world, arena, pod);
        pod->terminating |= pod->deleted_ms && world->now_ms >= pod->deleted_ms;
        if (pod->uid && !pod->terminating) {
            bool outdated = pod->revision != world->revision && !rollout_waits;
            rollout_waits |= outdated;
            if ((ordinal >= world->replicas || outdated) && has_its_turn(world, ordinal))
                ask_to_leave(world, arena, pod, false);
            else if (pod->host >= 0 && world->hosts[pod->host].cordoned && world_chance(world, 50))
                ask_to_leave(world, arena, pod, true);
        }
        rollout_waits |= ordinal < world->replicas
                             ? pod->terminating || !pod->reported.running
                             : world->follows_positions && pod->uid && !pod->terminating;
    }
}

void kube_step(struct world *world)
{
    struct arena arena = {0};
    for (struct sim_host *host = world->hosts; host != world->hosts + world->host_count; host++) {
        if (host->boot_ms && world->now_ms >= host->boot_ms) {
            host->off = false;
            host->has_rebooted = true;
            host->boot_ms = 0;
        }
        if (is_online(host) && world->now_ms - host->heartbeat_ms >= HEARTBEAT_MS)
            host->heartbeat_ms = world->now_ms;
        bool is_open = !host->cordoned && world->now_ms - host->heartbeat_ms < NOT_READY_AFTER_MS;
        host->changed_ms = is_open == host->is_open ? host->changed_ms : world->now_ms;
        host->is_open = is_open;
    }
    /* A kubelet that is in touch kills what a force-delete has left running. */
    EACH_PROCESS (process, world)
        if (process->run && !process->foreign && world->pods[process->ordinal].uid != process->pod_uid &&
            is_online(&world->hosts[process->host]) && has_api(world))
            kube_kill(world, process);
    if (has_api(world))
        run_controllers(world, &arena);
    EACH_POD (pod, world) {
        if (pod->uid && pod->host >= 0)
            run_kubelet(world, pod);
        else if (pod->uid && has_api(world))
            schedule(world, pod);
    }
    arena_free(&arena);
}

bool kube_is_settled(const struct world *world)
{
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++) {
        const struct sim_pod *pod = &world->pods[ordinal];
        if (ordinal < world->replicas ? !pod->actual.running || pod->terminating || pod->deleted_ms ||
                                            pod->revision != world->revision
                                      : pod->uid != 0)
            return false;
    }
    return true;
}
