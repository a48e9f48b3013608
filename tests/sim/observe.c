/* The model as the reconciler would see it: through a lagging API, and through whatever answers at an
 * address. */
#include "policy/model/keys.h"
#include "tests/sim/oracle.h"

enum {
    NEVER_SYNCED = -1
};

static const struct workload *describe_workload(const struct world *world, struct arena *arena)
{
    struct workload *workload = ARENA_NEW(arena, struct workload, 1);
    workload->meta = (struct meta){.namespace = "sim", .name = "v", .uid = "w"};
    workload->replicas = world->replicas;
    workload->template_opted_in = workload->rolls_by_itself = true;
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++)
        workload->rolling |= world->pods[ordinal].uid && world->pods[ordinal].revision != world->revision;
    workload->settings = (struct settings){
        .cluster = "v",
        .mode = world->model->mode,
        .replicas_per_shard = world->members_per_shard - 1,
        .zone_keys = LABEL_ZONE,
        .controller = "default",
        .takeover_after_ms = TAKEOVER_NEVER,
        .client_grace_ms = 10000,
        .failover_after_ms = FAILOVER_AFTER_MS,
        .failback = world->failback,
        .paused = people_have_paused(world),
        .pinned_shard = NO_INDEX,
    };
    if (world->model->mode == MODE_REPLICATION) {
        workload->settings.shards = workload->settings.template_shards = 1;
        workload->settings.pinned_shard = 0;
    }
    return workload;
}

static const struct pod *describe_pod(const struct world *world, struct arena *arena, int ordinal)
{
    static struct volume claim = {
        .name = "data", .source_name = "", .claim_name = "data", .outlives_pod = true};
    const struct sim_pod *model = &world->pods[ordinal];
    const struct pod_status *status = &model->reported;
    struct container *container = ARENA_NEW(arena, struct container, 1);
    *container = (struct container){
        .name = "valkey",
        .id = world_name('c', status->container),
        .running = status->running,
        .started_ms = status->started_ms,
        .ended = status->container && !status->running,
        .ended_id = world_name('c', status->ended_container),
    };
    struct pod *pod = ARENA_NEW(arena, struct pod, 1);
    *pod = (struct pod){
        .meta = {.name = world_pod_name(ordinal),
                 .uid = world_name('u', model->uid),
                 .owner_kind = "StatefulSet",
                 .created_ms = model->created_ms,
                 .deleting = model->terminating},
        .spec = {world_name('h', model->host + 1), container, NULL, 1, 0, &claim, world->volumes, false},
        .member = world_pod_name(ordinal),
        .workload = "v",
        .shard = model->shard,
        .node_index = model->node_index,
        .has_node_rule = true,
        .rule_shard = model->rule_shard,
        .settings.replicas_per_shard = model->members_per_shard - 1,
        .ip = world_name('a', status->address),
        .unschedulable = world->follows_positions && model->host < 0 ? "no node" : "",
    };
    if (model->leave_request.kind != LEAVE_NONE)
        *ARENA_PUSH(arena, pod->meta.annotations.items, pod->meta.annotations.count) =
            (struct pair){ANNOTATION_LEAVE, leave_request_write(arena, model->leave_request)};
    const char *request = people_request_for(world, arena, ordinal);
    if (request)
        *ARENA_PUSH(arena, pod->meta.annotations.items, pod->meta.annotations.count) =
            (struct pair){ANNOTATION_PROMOTE, request};
    return pod;
}

struct cluster_objects *observe_objects(struct world *world, struct arena *arena)
{
    struct cluster_objects *objects = ARENA_NEW(arena, struct cluster_objects, 1);
    *objects = (struct cluster_objects){.namespace = "sim", .name = "v", .record = world->record};
    *ARENA_PUSH(arena, objects->workloads, objects->workload_count) = describe_workload(world, arena);
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++)
        if (world->pods[ordinal].uid)
            *ARENA_PUSH(arena, objects->pods, objects->pod_count) = describe_pod(world, arena, ordinal);
    return objects;
}

static struct slots slots_of_mask(struct arena *arena, unsigned mask)
{
    struct slots slots = {0};
    for (int slot = 0; mask >> slot; slot++)
        if (mask >> slot & 1)
            slots_add(arena, &slots, slot, slot);
    return slots;
}

static void describe_peers(const struct world *world, struct arena *arena, const struct process *process,
                           struct report *report)
{
    const struct config *config = &process->config;
    const struct contact self = {true,          false, process->address, config->parent, config->epoch,
                                 world->now_ms, 0};
    size_t count = 1;
    for (int id = 1; id <= world->last_id; id++)
        count += config->contacts[id].known;
    report->peers = ARENA_NEW(arena, struct peer, count);
    for (int id = 1; id <= world->last_id; id++) {
        const struct contact *contact = id == config->id ? &self : &config->contacts[id];
        if (!contact->known)
            continue;
        /* A link that is only trying to connect shows as connected too. */
        bool suspected = !process->foreign && world->now_ms - contact->heard_ms > NODE_TIMEOUT_MS;
        struct peer *peer = &report->peers[report->peer_count++];
        *peer = (struct peer){
            .id = world_name('i', id),
            .ip = world_name('a', contact->no_address ? 0 : contact->address),
            .flags = (contact->parent ? PEER_REPLICA : PEER_PRIMARY) | (suspected ? PEER_SUSPECTED : 0) |
                     (contact->no_address ? PEER_NO_ADDRESS : 0),
            .primary_id = world_name('i', contact->parent),
            .epoch = contact->epoch,
            .connected = !contact->no_address,
            .slots = slots_of_mask(arena, gossip_slots_of(config, id)),
        };
        report->self = id == config->id ? peer : report->self;
    }
}

static void describe_moves(struct world *world, struct arena *arena, const struct process *process,
                           struct report *report)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        int from = process->config.importing_from[slot], to = process->config.migrating_to[slot];
        if (from || to)
            *ARENA_PUSH(arena, report->open_slots, report->open_slot_count) =
                (struct open_slot){slot, !to, world_name('i', to ? to : from)};
    }
    if (process->job_slots) {
        const struct process *target = world_process_of(world, process->job_target);
        *ARENA_PUSH(arena, report->jobs, report->job_count) =
            (struct slot_job){world_name('i', target ? target->config.id : 0), "", false, JOB_RUNNING};
    }
    if (process->data.unfinished)
        *ARENA_PUSH(arena, report->jobs, report->job_count) =
            (struct slot_job){world_name('i', process->config.id), "", true, JOB_RUNNING};
}

void observe_cluster_node(struct world *world, struct arena *arena, const struct process *process,
                          struct report *report)
{
    oracle_see_probe(world, process);
    report->cluster_enabled = report->config_readable = true;
    report->state_ok = process->config.parent || clients_are_served_by(world, process);
    report->keys = copy_key_count(&process->data);
    report->aof = world->aof;
    report->replica = process->config.parent != 0;
    report->primary_ip = world_name('a', report->replica ? process->primary_address : 0);
    report->link_up = process->linked_run || (report->replica && process->half_open_to);
    report->link_idle_s =
        report->link_up && !process->linked_run ? (world->now_ms - process->link_lost_ms) / 1000 : 0;
    report->never_synced = report->replica && !process->has_synced;
    report->link_down_s = report->link_up             ? 0
                          : process->link_lost_ms < 0 ? NEVER_SYNCED
                                                      : (world->now_ms - process->link_lost_ms) / 1000;
    report->replication_id = world_name('s', process->stream);
    report->current_epoch = process->config.current_epoch;
    report->offset = process->data.offset;
    report->previous_replication_id = world_name('s', process->previous_stream);
    report->previous_offset = process->previous_offset;
    report->has_slot_jobs = world->atomic_moves;
    report->version =
        world->atomic_moves ? (struct version){true, 9, 1, 0} : (struct version){false, 7, 0, 0};
    report->replica_migration = !process->keeps_replicas;
    describe_peers(world, arena, process, report);
    describe_moves(world, arena, process, report);
}

static bool refuses(const struct world *world, int address)
{
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++) {
        const struct sim_pod *pod = &world->pods[ordinal];
        if (pod->uid && pod->actual.address == address && !pod->actual.running &&
            world_is_in_sight(world, pod->host))
            return true;
    }
    return false;
}

static struct report probe(struct world *world, struct arena *arena, struct sim_pod *pod)
{
    int address = pod->reported.address;
    const struct process *process = address ? world_process_at(world, address) : NULL;
    struct report report = {.reason = "silent",
                            .problem = "",
                            .container = "valkey",
                            .run_id = "",
                            .primary_ip = "",
                            .replication_id = "",
                            .previous_replication_id = "",
                            .availability_zone = "",
                            .primary_user = "",
                            .ended_run_id = world_name('r', pod->ended_run)};
    if (!process || !world_is_reachable(world, process)) {
        report.reach = address && !process && refuses(world, address) ? REACH_REFUSED : REACH_UNKNOWN;
        report.host_answers = process && world->plain && world_is_in_sight(world, process->host);
        return report;
    }
    pod->connected_run = process->run;
    report.run_id = world_name('r', process->run);
    report.uptime_s = (world->now_ms - process->started_ms) / 1000;
    report.reach = world->now_ms < process->loading_until_ms ? REACH_LOADING : REACH_UP;
    if (report.reach == REACH_LOADING)
        return report;
    glance_at(world, process);
    world->model->describe(world, arena, process, &report);
    return report;
}

struct snapshot *observe_snapshot(struct world *world, struct arena *arena)
{
    struct host *hosts = ARENA_NEW(arena, struct host, MAX_HOSTS + 1);
    struct abandoned_host *abandoned = ARENA_NEW(arena, struct abandoned_host, MAX_HOSTS);
    for (int i = 0; i < world->host_count; i++) {
        const struct sim_host *model = &world->hosts[i];
        struct host *host = &hosts[i + 1];
        *host = (struct host){.presence = HOST_PRESENT,
                              .cordoned = model->cordoned,
                              .ready = world->now_ms - model->heartbeat_ms < NOT_READY_AFTER_MS};
        *ARENA_PUSH(arena, host->labels.items, host->labels.count) =
            (struct pair){LABEL_ZONE, world_name('z', i % 3 + 1)};
        abandoned[i] = (struct abandoned_host){world_name('h', i + 1), host, model->heartbeat_ms + 1};
    }

    const struct cluster_objects *objects = observe_objects(world, arena);
    struct report *reports = ARENA_NEW(arena, struct report, objects->pod_count);
    bool *tied = ARENA_NEW(arena, bool, objects->pod_count);
    const struct host **pod_hosts = ARENA_NEW(arena, const struct host *, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++) {
        struct sim_pod *pod = &world->pods[world_number(objects->pods[i]->meta.name)];
        reports[i] = probe(world, arena, pod);
        pod_hosts[i] = &hosts[pod->host + 1];
        tied[i] = world->follows_positions && world->volumes && pod->host >= 0;
    }
    struct snapshot *snapshot = ARENA_NEW(arena, struct snapshot, 1);
    *snapshot = (struct snapshot){
        .objects = objects,
        .desired = desired_members_build(arena, objects),
        .reports = reports,
        .hosts = pod_hosts,
        .tied_to_host = tied,
        .abandoned_hosts = abandoned,
        .abandoned_host_count = (size_t)world->host_count,
        .move_failure = "",
        .denial = "",
        .in_touch_ms =
            world->now_ms > world->in_touch_since_ms ? world->now_ms - world->in_touch_since_ms : 0,
        .slot_count = SLOTS,
        .steady_ms = world->now_ms,
        .wall_ms = world->now_ms,
    };
    if (world->wants_survey)
        snapshot->survey = placement_survey(world, arena, &snapshot->desired->settings);
    snapshot->sighting_count = glance_sightings(world, arena, &snapshot->sightings);
    return snapshot;
}
