/* What is known for certain of a node that does not answer, and of the data that each replica holds.
 * Silence proves nothing: a node that is cut off from us may still be taking writes. */
#include <inttypes.h>
#include <stdio.h>

#include "policy/model/timing.h"
#include "policy/topology/steps.h"

#define FELL_SILENT "container fell silent"
#define FIRST_SILENT "container first fell silent"

void evidence_note_silence(const struct node *node, struct history *history)
{
    const struct container *container = node_container(node);
    bool is_silent = node->report->reach == REACH_UNKNOWN && !node->report->unasked && *node->pod->ip;
    if (!is_silent || !container || !container->running)
        return;
    history_stamp(history, FELL_SILENT, container->id);
    (void)history_due(history, FIRST_SILENT, container->id, HISTORY_NEVER);
}

bool evidence_has_fallen_silent(const struct node *node, const struct history *history)
{
    const struct container *container = node_container(node);
    return container && history_age(history, FELL_SILENT, container->id) != HISTORY_NEVER;
}

bool evidence_has_started_in_silence(const struct node *node, const struct history *history)
{
    return evidence_has_fallen_silent(node, history) &&
           history_age(history, FIRST_SILENT, node_container(node)->id) > node->report->uptime_s * 1000;
}

static const struct node *pod_with_uid(const struct topology *topology, const char *uid)
{
    EACH_NODE (node, topology)
        if (text_equal(node->pod->meta.uid, uid))
            return node;
    return NULL;
}

static const char *proof_in_pod(const struct record_identity *identity, const struct node *node,
                                const struct history *history)
{
    const struct report *report = node->report;
    const struct container *container = node_container(node);
    bool refuses = report->reach == REACH_REFUSED;
    if (node->up)
        return report->cluster_enabled ? "its pod answers with a new id"
                                       : "its pod answers with a new run id";
    if (report->reach == REACH_UP)
        return NULL;
    if (report->reach == REACH_LOADING)
        return text_equal(report->run_id, identity->run_id) || !*identity->run_id
                   ? NULL
                   : "its pod answers with a new run id";
    if (*report->ended_run_id && text_equal(report->ended_run_id, identity->run_id) &&
        (refuses || (node->pod->meta.deleting &&
                     history_age(history, RESTARTED_SINCE, identity->run_id) == HISTORY_NEVER)))
        return "it closed its connection and refused a new one";
    /* No container id on record means that it last answered while its status still said "ended". */
    bool ended = container && *identity->container_id &&
                 (container->ended || (refuses && text_equal(container->ended_id, identity->container_id)));
    return ended || node->pod->finished ? "the kubelet reports that its container ended" : NULL;
}

static const struct abandoned_host *abandoned_host(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->abandoned_host_count; i++)
        if (text_equal(snapshot->abandoned_hosts[i].name, name))
            return &snapshot->abandoned_hosts[i];
    return NULL;
}

/* Pods on the host's network share an IP. Elsewhere the port may be an announced one, and says nothing. */
static bool dials(const struct node *replica, const struct node *other)
{
    return text_equal(other->pod->ip, replica->report->primary_ip) &&
           (!other->pod->spec.host_network || other->report->port == replica->report->primary_port);
}

/* Its replicas dial that address, and would be wiped by the newcomer within seconds. */
static bool has_lost_its_address(const struct topology *topology, const char *id)
{
    EACH_NODE (replica, topology) {
        if (!node_follows(replica, id))
            continue;
        EACH_NODE (node, topology)
            if (node->up && dials(replica, node))
                return true;
    }
    return false;
}

/* A pod that merely vanished is no proof: force-deleted on a cut-off node, it goes on running. */
static const char *proof_without_pod(const struct topology *topology, const struct record_identity *identity,
                                     struct history *history)
{
    EACH_NODE (node, topology)
        if (text_equal(node->name, identity->member) &&
            text_equal(node->pod->spec.node_name, identity->host) && *node->pod->ip)
            return "its pod is gone, and the same kubelet has started the next one";
    if (has_lost_its_address(topology, identity->id))
        return "its pod is gone, and another member has its address";
    const struct abandoned_host *left = abandoned_host(topology->snapshot, identity->host);
    if (!left)
        return NULL;
    if (left->host->presence == HOST_DELETED || left->host->out_of_service)
        return "its pod is gone, and its node is deleted or out of service";
    if (left->heartbeat_ms > 0 &&
        left->heartbeat_ms !=
            history_first_value(history, "heartbeat", identity->pod_uid, left->heartbeat_ms))
        return "its pod is gone, and its node has renewed its Lease since";
    return NULL;
}

/* Another pod has its volume and has started, and we cannot see what runs there. */
static bool may_run_elsewhere(const struct missing_node *missing)
{
    const struct node *holder = missing->holder;
    if (!holder || text_equal(holder->pod->meta.uid, missing->identity->pod_uid) || !*holder->pod->ip)
        return false;
    const struct container *container = node_container(holder);
    bool idle = holder->report->reach == REACH_REFUSED || holder->report->reach == REACH_LOADING;
    return !idle && (!container || container->running);
}

/* A replica has copied a later process on its volume, whose pod came and went without our seeing it. */
static bool has_run_unseen(const struct topology *topology, const struct record_identity *identity)
{
    const struct sighting *last = topology_sighting(topology, identity->run_id);
    if (!last || !identity->has_volume || identity->restarted || has_lost_its_address(topology, identity->id))
        return false;
    EACH_NODE (node, topology)
        if (text_equal(node->pod->member, identity->member) && *node->pod->ip)
            return false;
    EACH_NODE (replica, topology)
        if (node_follows(replica, identity->id) && !replica->report->never_synced &&
            !(replica->identity && replica->identity->wrong_data) &&
            !text_equal(replica->report->replication_id, last->replication_id))
            return true;
    return false;
}

/* At an address that we do not take for its own. */
static bool answers_anywhere(const struct topology *topology, const char *id)
{
    EACH_NODE (node, topology)
        if (node->foreign && text_equal(node->report->self->id, id))
            return true;
    return false;
}

static bool member_is_back_with_new_id(const struct topology *topology,
                                       const struct record_identity *identity)
{
    EACH_NODE (node, topology)
        if (node_is_identified(node) && text_equal(node->pod->member, identity->member))
            return true;
    return false;
}

static bool is_given_up(const struct topology *topology, const struct missing_node *missing,
                        const struct node *pod, struct history *history)
{
    if (topology->settings->takeover_after_ms == TAKEOVER_NEVER)
        return false;
    int64_t silent_ms = history_lasting(history, "silent", missing->id);
    const struct abandoned_host *left = abandoned_host(topology->snapshot, missing->identity->host);
    const struct node *holder = pod ? pod : may_run_elsewhere(missing) ? missing->holder : NULL;
    /* Without its pod, a node that cannot be read is as good as one that is not ready. */
    bool not_ready =
        holder ? holder->host->presence != HOST_UNKNOWN && !holder->host->ready : !left || !left->host->ready;
    /* A primary that its peers still hear is silent only to us. */
    return not_ready && !missing->seems_alive && silent_ms >= topology->settings->takeover_after_ms;
}

/* A person has declared its node dead, and its next pod can run nowhere else. */
static bool is_stranded(const struct topology *topology, const struct missing_node *missing)
{
    const struct abandoned_host *left = abandoned_host(topology->snapshot, missing->identity->host);
    return left && (left->host->presence == HOST_DELETED || left->host->out_of_service) && missing->holder &&
           *missing->holder->pod->unschedulable;
}

/* A pod that is being deleted starts no new process, but may have started one before: as a kubelet does that
 * is cut off after the container ended, and so never hears of the deletion. */
static bool may_have_restarted(const struct record_identity *identity, const struct node *pod,
                               struct history *history)
{
    const struct container *container = node_container(pod);
    bool has_ended = (container && container->ended) ||
                     (*identity->run_id && text_equal(pod->report->ended_run_id, identity->run_id));
    if (pod->report->reach != REACH_UNKNOWN || !has_ended || pod->pod->finished)
        return false;
    return history_first_value(history, "silent before its deletion", identity->pod_uid,
                               !pod->pod->meta.deleting);
}

static void weigh_missing(const struct topology *topology, struct missing_node *missing,
                          struct history *history)
{
    const struct record_identity *identity = missing->identity;
    const struct node *pod = pod_with_uid(topology, identity->pod_uid);
    const char *proof = identity->gone ? "its pod has ended"
                        : pod          ? proof_in_pod(identity, pod, history)
                                       : proof_without_pod(topology, identity, history);
    bool may_run_again = pod && !identity->gone && may_have_restarted(identity, pod, history);
    missing->gone =
        proof && !may_run_again && !(pod && pod->report->reach == REACH_LOADING) &&
        (identity->gone || !pod || node_is_identified(pod) || pod->pod->meta.deleting || pod->pod->finished);
    bool is_elsewhere = proof && may_run_elsewhere(missing);
    missing->proof = is_elsewhere || has_run_unseen(topology, identity) ? NULL : proof;
    missing->has_moved = is_elsewhere && missing->holder->report->reach == REACH_UNKNOWN &&
                         history_lasting(history, "elsewhere", missing->id) > RESTART_TAKES_MS;
    missing->given_up = !missing->proof && is_given_up(topology, missing, pod, history);
    missing->data_lost = (missing->gone || (missing->given_up && !pod)) &&
                         (!identity->has_volume || member_is_back_with_new_id(topology, identity));
    missing->keys_lost =
        missing->data_lost || (missing->proof && (identity->keeps_nothing || is_stranded(topology, missing)));
    missing->lost_its_address = has_lost_its_address(topology, identity->id);
}

/* Replication follows an address and never checks the id, so a link that is up may lead to the wrong node. */
static bool copies_wrong_node(const struct topology *topology, const struct node *replica)
{
    const struct report *report = replica->report;
    EACH_NODE (other, topology) {
        /* By the id that answers: a pod on a dead node still shows the IP that the primary has now. */
        const struct peer *self = other->report->self;
        if (other == replica || other->report->reach != REACH_UP ||
            (self && text_equal(self->id, replica->parent_id)) || !dials(replica, other))
            continue;
        /* A link that is up may be the old one, which a power cut left half open. And one that was just given
         * a new primary still has the old one's replication id, but no link to it. */
        if (text_equal(other->report->replication_id, report->replication_id) &&
            (report->link_up || (!report->never_synced && !other->report->replica)))
            return true;
    }
    return false;
}

/* The same where that node does not answer us: the link has been in use since its primary started elsewhere.
 */
static bool copies_silent_node(const struct topology *topology, const struct node *replica,
                               const struct node *parent)
{
    const struct report *report = replica->report;
    if (!parent || !report->link_up || report->link_idle_s + 1 >= parent->report->uptime_s ||
        dials(replica, parent) || text_equal(report->replication_id, parent->report->replication_id) ||
        text_equal(report->replication_id, parent->report->previous_replication_id))
        return false;
    EACH_NODE (other, topology)
        if (other->report->reach == REACH_UNKNOWN && dials(replica, other))
            return true;
    /* That pod may be deleted by now. A process on record could still be applying what its primary had sent.
     */
    return replica->identity && !text_equal(replica->identity->run_id, report->run_id) &&
           topology_is_in(topology, IN_CLUSTER);
}

/* A primary has, and so has a process that has copied nobody since it started. */
static bool has_stream_of_its_own(const struct node *node)
{
    return node->up && node->identity &&
           (!node->report->replica ||
            (node->report->never_synced && !text_equal(node->identity->run_id, node->report->run_id)));
}

/* That whose slots are on record with the process that wrote its stream, or NO_INDEX. */
static int shard_of_stream(const struct topology *topology, const struct node *replica)
{
    const struct snapshot *snapshot = topology->snapshot;
    for (size_t i = 0; i < snapshot->sighting_count; i++) {
        if (!text_equal(snapshot->sightings[i].replication_id, replica->report->replication_id))
            continue;
        for (size_t j = 0; j < topology->record->holding_count; j++)
            if (text_equal(topology->record->holdings[j].run_id, snapshot->sightings[i].run_id))
                return topology->record->holdings[j].shard;
    }
    return NO_INDEX;
}

/* It has copied the wrong node, and no longer dials that, or that is gone by now. */
static bool has_stream_of_another_shard(const struct topology *topology, const struct node *replica)
{
    const struct record_identity *parent = record_find_identity(topology->record, replica->parent_id);
    if (!parent || replica->report->never_synced)
        return false;
    EACH_NODE (other, topology)
        if (has_stream_of_its_own(other) && other->identity->shard != parent->shard &&
            text_equal(other->report->replication_id, replica->report->replication_id))
            return true;
    int shard = shard_of_stream(topology, replica);
    return shard != NO_INDEX && shard != parent->shard;
}

/* Whoever it copied by mistake has since become its primary, or its shard's. */
static bool has_stream_of_its_primary(const struct topology *topology, const struct node *replica)
{
    const struct record_identity *parent = record_find_identity(topology->record, replica->parent_id);
    const struct sighting *last = parent ? topology_sighting(topology, parent->run_id) : NULL;
    return (last && text_equal(last->replication_id, replica->report->replication_id)) ||
           (parent && parent->shard != NO_INDEX && shard_of_stream(topology, replica) == parent->shard);
}

static bool is_stalled(const struct node *node, const struct node *parent, struct history *history)
{
    const struct report *report = node->report;
    char position[96];
    if (report->offset >= parent->report->offset)
        return false;
    (void)snprintf(position, sizeof position, "%s %" PRId64, report->run_id, report->offset);
    return history_lasting(history, "stalled", position) >= STALL_IS_REAL_MS;
}

/* A replica that is refused for want of a password reports a sync in progress, so its primary must agree. */
static bool serves_a_sync(const struct topology *topology, const struct node *primary)
{
    int64_t unexplained = primary->report->replica_count;
    EACH_NODE (node, topology)
        unexplained -= node_follows(node, primary->id) && node->report->link_up;
    return unexplained > 0;
}

static void weigh_copy(const struct topology *topology, struct node *node, struct history *history)
{
    const struct node *parent = topology_node(topology, node->parent_id);
    bool wrong = copies_wrong_node(topology, node) || copies_silent_node(topology, node, parent);
    node->linked = node->report->link_up && !wrong && parent && !parent->report->replica &&
                   text_equal(parent->report->replication_id, node->report->replication_id);
    if (node->linked) {
        node->stalled = is_stalled(node, parent, history);
        node->streaming = history_lasting(history, "linked", node->report->run_id) >= STREAM_STARTS_MS &&
                          !node->stalled && node_is_close_behind(node, parent);
        return;
    }
    node->admitted = parent && serves_a_sync(topology, parent);
    node->syncing = node->report->syncing && (!parent || node->admitted);
    /* With one shard there are no wrong keys, only older ones: lineage.c weighs those. */
    node->wrong_data =
        topology_is_in(topology, IN_CLUSTER) &&
        (wrong || has_stream_of_another_shard(topology, node) ||
         (node->identity && node->identity->wrong_data && !has_stream_of_its_primary(topology, node)));
}

/* So its promotion came before its start, even if we never saw that. */
static bool began_as_owner(const struct node *node)
{
    return node->slots.count && text_is_empty(node->report->previous_replication_id);
}

void evidence_weigh(struct topology *topology, struct history *history)
{
    for (size_t i = 0; i < topology->missing_count; i++) {
        topology->missing[i].answers = answers_anywhere(topology, topology->missing[i].id);
        if (topology->missing[i].identity && !topology->missing[i].answers)
            weigh_missing(topology, &topology->missing[i], history);
    }
    EACH_NODE (node, topology) {
        const struct record_identity *before = node->identity;
        if (node->up && before && !text_equal(before->run_id, node->report->run_id))
            history_stamp(history, RESTARTED_SINCE, before->run_id);
        if (node->up && node->report->replica)
            weigh_copy(topology, node, history);
        else if (node->up && before && (before->holds_slots || began_as_owner(node)))
            node->restarted = before->restarted || !text_equal(before->run_id, node->report->run_id);
    }
}
