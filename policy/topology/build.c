#include "policy/topology/build.h"

#include "policy/model/keys.h"
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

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
        .claim_uids = snapshot->claim_uids ? snapshot->claim_uids[index] : "",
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

/* Silence counts only at first sight: a record that is not formed shows that we are forming the cluster. */
static bool may_have_keys(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up ? node->report->keys > 0 : topology->record->identity_count == 0)
            return true;
    return false;
}

/* A member that is late may bring a file too. Once the cluster is formed, that would be a foreigner's. */
static bool awaits_files(const struct topology *topology)
{
    return topology->unowned.count || (may_have_keys(topology) && !topology_is_all_up(topology));
}

static bool is_formed(const struct topology *topology, struct history *history)
{
    if (topology->record->formed)
        return true;
    if (topology->has_overlap || (topology->is_apart && awaits_files(topology)))
        return false;
    bool is_ours_to_form = topology->settings->manage == MANAGE_FULL;
    /* An adopted cluster may have a gap in its slots, with their keys on any of its primaries. */
    if (topology->unowned.count &&
        (!has_every_shard_slots(topology) || (is_ours_to_form && !may_have_keys(topology))))
        return false;
    if (is_ours_to_form)
        return true;
    EACH_NODE (node, topology)
        if (node_is_empty(node) && !node->report->replica)
            return history_lasting(history, "formed outside", "") >= AWAIT_CHART_MS;
    return true;
}

static void find_twin(struct topology *topology)
{
    EACH_NODE (viewer, topology) {
        if (!node_is_meshed(viewer))
            continue;
        EACH_NODE (subject, topology) {
            if (!node_is_meshed(subject) || !topology_may_see_twin(topology, viewer, subject))
                continue;
            topology->twin.viewer = viewer;
            topology->twin.subject = subject;
            return;
        }
    }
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

static void build_cluster(struct arena *arena, struct topology *topology, struct history *history)
{
    topology->standalone = is_standalone(topology);
    membership_decide(arena, topology, history);
    files_weigh(topology);
    claims_resolve(arena, topology);
    evidence_weigh(topology, history);
    positions_assign(arena, topology);
    shards_lead(arena, topology);
    shrinking_weigh(arena, topology);
    restarts_weigh(topology);
    vacancies_find(topology, history);
    topology->formed = is_formed(topology, history);
    topology->settled = is_settled(topology);
    find_twin(topology);
}

static void build_replication(struct arena *arena, struct topology *topology, struct history *history)
{
    members_identify(arena, topology, history);
    evidence_weigh(topology, history);
    positions_assign_to_one_shard(arena, topology);
    lineage_trace(arena, topology);
    standing_weigh(topology, history);
    reign_find(arena, topology, history);
    topology->formed = topology->owner_count > 0;
    topology->settled = true;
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
    for (size_t i = 0; i < objects->pod_count; i++) {
        describe_node(arena, topology, i);
        evidence_note_silence(&topology->nodes[i], history);
    }
    for (size_t i = 0; i < objects->workload_count; i++)
        topology->stopped |= is_stopping(objects->workloads[i]) || objects->workloads[i]->stand_in;
    (topology_is_in(topology, IN_CLUSTER) ? build_cluster : build_replication)(arena, topology, history);
    return topology;
}
