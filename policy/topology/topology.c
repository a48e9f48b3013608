#include "policy/topology/topology.h"

#include "policy/model/keys.h"
#include "policy/topology/steps.h"

/* A chart that forms its own cluster assigns the slots first, and attaches the replicas seconds later. */
enum {
    OUTSIDE_FORMING_MS = 30000
};

enum {
    NEW_ADDRESS_S = 25
};

struct node *topology_node(const struct topology *topology, const char *id)
{
    EACH_NODE (node, topology)
        if (node->up && text_equal(node->id, id))
            return node;
    return NULL;
}

struct node *topology_pod_of(const struct topology *topology, const struct desired_member *member)
{
    EACH_NODE (node, topology)
        if (node->desired == member)
            return node;
    return NULL;
}

struct missing_node *topology_missing(const struct topology *topology, const char *id)
{
    for (size_t i = 0; i < topology->missing_count; i++)
        if (text_equal(topology->missing[i].id, id))
            return &topology->missing[i];
    return NULL;
}

struct shard *topology_shard(const struct topology *topology, int index)
{
    EACH_SHARD (shard, topology)
        if (shard->index == index)
            return shard;
    return NULL;
}

const struct owner *topology_owner(const struct topology *topology, const char *id)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (text_equal(topology->owners[i].id, id))
            return &topology->owners[i];
    return NULL;
}

bool topology_is_shut_out(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (*node->report->problem)
            return true;
    return false;
}

size_t topology_majority(const struct topology *topology)
{
    return topology->owner_count / 2 + 1;
}

bool topology_view_is_current(const struct topology *topology, const struct node *viewer,
                              const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes], *truth = subject->report->self;
    return seen && !((seen->flags ^ truth->flags) & PEER_REPLICA) &&
           text_equal(seen->primary_id, truth->primary_id) && slots_equal(seen->slots, truth->slots);
}

bool topology_knows_address(const struct topology *topology, const struct node *viewer,
                            const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    if (!seen || seen->flags & PEER_NO_ADDRESS)
        return false;
    /* A node may announce another address than its pod's. But an old address seems alive for a while too. */
    return text_equal(seen->ip, subject->pod->ip) ||
           (peer_seems_alive(seen) && subject->report->uptime_s >= NEW_ADDRESS_S);
}

bool node_is_moving_slots(const struct node *node)
{
    if (!node->up || node->report->replica)
        return false;
    for (size_t i = 0; i < node->report->job_count; i++)
        if (node->report->jobs[i].state == JOB_RUNNING)
            return true;
    return node->report->open_slot_count > 0;
}

bool topology_is_moving_slots(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node_is_moving_slots(node))
            return true;
    return false;
}

bool node_is_empty(const struct node *node)
{
    return node->up && (node->report->keys == 0 || node->obsolete || node->wrong_data) &&
           node->report->self->slots.count == 0 && !node_is_moving_slots(node);
}

bool node_is_meshed(const struct node *node)
{
    if (!node->up || node->pod->meta.deleting)
        return false;
    bool surplus = !node->wanted || (node->shard && node->shard->draining);
    return !surplus || (node->shard && node->shard->owner) || !node_is_empty(node);
}

bool node_follows(const struct node *node, const char *id)
{
    return node->up && *node->parent_id && text_equal(node->parent_id, id);
}

bool node_is_close_behind(const struct node *node, const struct node *primary)
{
    enum {
        MAX_LAG_BYTES = 32 << 20
    };
    return node->linked && primary->report->offset - node->report->offset < MAX_LAG_BYTES;
}

bool shard_is_all_up(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (!shard->members[i]->up)
            return false;
    return shard->member_count > 0 && shard->podless_count == 0;
}

const struct container *node_container(const struct node *node)
{
    const struct pod_spec *spec = &node->pod->spec;
    for (size_t i = 0; i < spec->container_count; i++)
        if (text_equal(spec->containers[i].name, node->report->container))
            return &spec->containers[i];
    return NULL;
}

const struct peer *report_find_peer(const struct report *report, const char *id)
{
    for (size_t i = 0; i < report->peer_count; i++)
        if (text_equal(report->peers[i].id, id))
            return &report->peers[i];
    return NULL;
}

bool peer_seems_alive(const struct peer *peer)
{
    return peer->connected &&
           !(peer->flags & (PEER_SUSPECTED | PEER_FAILED | PEER_NO_ADDRESS | PEER_HANDSHAKE));
}

static bool is_stopping(const struct workload *workload)
{
    return !workload || workload->meta.deleting || workload->replicas == 0;
}

static void describe_node(struct arena *arena, struct topology *topology, size_t index)
{
    const struct snapshot *snapshot = topology->snapshot;
    const struct pod *pod = snapshot->objects->pods[index];
    struct node *node = &topology->nodes[index];
    *node = (struct node){
        .name = pod->meta.name,
        .pod = pod,
        .report = &snapshot->reports[index],
        .host = snapshot->hosts[index],
        .id = "",
        .parent_id = "",
        .node_index = NO_INDEX,
        .leave_request = leave_request_read(pod),
    };
    for (size_t i = 0; i < snapshot->objects->workload_count; i++)
        if (text_equal(snapshot->objects->workloads[i]->meta.name, pod->workload))
            node->workload = snapshot->objects->workloads[i];
    for (size_t i = 0; i < snapshot->desired->count && !node->desired; i++)
        if (text_equal(snapshot->desired->members[i].member, pod->member))
            node->desired = &snapshot->desired->members[i];
    node->wanted = node->desired || is_stopping(node->workload);
    topology->stopped |= is_stopping(node->workload);
    node->zone = node->host->presence == HOST_PRESENT
                     ? settings_zone(arena, topology->settings, &node->host->labels)
                     : span_of(pairs_get(&pod->meta.annotations, ANNOTATION_ZONE)).at;
    const struct record_leaving *grant = record_find_leaving(topology->record, pod->meta.uid);
    node->leaving = pod->meta.deleting || (grant && grant->expires_ms > snapshot->wall_ms);
}

static bool is_standalone(const struct topology *topology)
{
    bool any = false;
    EACH_NODE (node, topology) {
        if (node->report->reach != REACH_UP)
            continue;
        if (node->report->cluster_enabled)
            return false;
        any = true;
    }
    return any && !topology->record->formed;
}

static bool has_every_shard_slots(const struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (!shard->owner)
            return false;
    return topology->shard_count > 0;
}

static bool may_have_keys(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (!node->up || node->report->keys > 0)
            return true;
    return false;
}

static bool is_formed(const struct topology *topology, struct history *history)
{
    if (topology->record->formed)
        return true;
    bool is_ours_to_form = topology->settings->manage == MANAGE_FULL;
    /* An adopted cluster may have a gap in its slots, with their keys on any of its primaries. */
    if (topology->unowned.count &&
        (!has_every_shard_slots(topology) || (is_ours_to_form && !may_have_keys(topology))))
        return false;
    if (is_ours_to_form)
        return true;
    EACH_NODE (node, topology)
        if (node_is_empty(node) && !node->report->replica)
            return history_lasting(history, "formed outside", "") >= OUTSIDE_FORMING_MS;
    return true;
}

static bool is_settled(const struct topology *topology)
{
    EACH_NODE (viewer, topology) {
        if (!node_is_meshed(viewer))
            continue;
        EACH_NODE (subject, topology)
            if (node_is_meshed(subject) && !topology_view_is_current(topology, viewer, subject))
                return false;
    }
    return true;
}

struct topology *topology_build(struct arena *arena, const struct snapshot *snapshot, struct history *history)
{
    static const struct record no_record;
    const struct cluster_objects *objects = snapshot->objects;
    struct topology *topology = ARENA_NEW(arena, struct topology, 1);
    topology->snapshot = snapshot;
    topology->settings = &snapshot->desired->settings;
    topology->record = objects->record ? objects->record : &no_record;
    topology->node_count = objects->pod_count;
    topology->nodes = ARENA_NEW(arena, struct node, objects->pod_count);
    for (size_t i = 0; i < objects->pod_count; i++)
        describe_node(arena, topology, i);
    for (size_t i = 0; i < objects->workload_count; i++)
        topology->stopped |= is_stopping(objects->workloads[i]);
    topology->standalone = is_standalone(topology);

    membership_decide(topology);
    claims_resolve(arena, topology);
    evidence_weigh(topology, history);
    shards_arrange(arena, topology);
    topology->formed = is_formed(topology, history);
    topology->settled = is_settled(topology);
    return topology;
}
