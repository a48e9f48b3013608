#include "policy/topology/topology.h"

#include <string.h>

#include "policy/model/timing.h"

struct node *topology_node(const struct topology *topology, const char *id)
{
    size_t position = index_find(&topology->node_ids, id);
    return position == INDEX_NONE ? NULL : &topology->nodes[position];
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
    size_t position = index_find(&topology->missing_ids, id);
    return position == INDEX_NONE ? NULL : &topology->missing[position];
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
    size_t position = index_find(&topology->owner_ids, id);
    return position == INDEX_NONE ? NULL : &topology->owners[position];
}

const struct owner *topology_owner_of(const struct topology *topology, int slot)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (slots_contain(topology->owners[i].slots, slot))
            return &topology->owners[i];
    return NULL;
}

const struct sighting *topology_sighting(const struct topology *topology, const char *run_id)
{
    for (size_t i = 0; i < topology->snapshot->sighting_count; i++)
        if (text_equal(topology->snapshot->sightings[i].run_id, run_id))
            return &topology->snapshot->sightings[i];
    return NULL;
}

const struct peer *topology_line(const struct topology *topology, const struct node *viewer, const char *id)
{
    const struct node *node = topology_node(topology, id);
    if (node)
        return viewer->sees[node - topology->nodes];
    const struct missing_node *missing = topology_missing(topology, id);
    return missing ? missing->lines[viewer - topology->nodes] : NULL;
}

struct slots node_sees_assigned(struct arena *arena, const struct node *viewer, struct slots slots)
{
    struct slots assigned = {0};
    for (size_t i = 0; i < viewer->report->peer_count; i++)
        if (slots_overlap(slots, viewer->report->peers[i].slots))
            assigned =
                slots_union(arena, assigned, slots_intersect(arena, slots, viewer->report->peers[i].slots));
    return assigned;
}

const char *topology_name_of(const struct topology *topology, const char *id)
{
    const struct node *node = topology_node(topology, id);
    const struct missing_node *missing = topology_missing(topology, id);
    if (node)
        return node->name;
    if (missing && missing->identity)
        return missing->identity->member;
    return missing && missing->holder ? missing->holder->name : id;
}

bool topology_is_shut_out(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (*node->report->problem || node->report->unasked || node->report->busy)
            return true;
    return false;
}

bool topology_is_all_up(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (!node->up)
            return false;
    EACH_SHARD (shard, topology)
        if (shard->podless_count)
            return false;
    return true;
}

bool topology_is_any_member_away(const struct topology *topology)
{
    for (size_t i = 0; i < topology->missing_count; i++)
        if (topology->missing[i].listed && !topology->missing[i].data_lost)
            return true;
    return !topology_is_all_up(topology);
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

/* An old address seems alive for a while too. */
static bool is_proven_address(const struct peer *seen, const struct node *viewer, const struct node *subject)
{
    return peer_seems_alive(seen) &&
           subject->report->uptime_s * 1000 >= timing_seems_alive_ms(viewer->report);
}

/* A node's own line shows what it announces. Peers may also know it by its pod's address of the other IP
 * family, or on the host's network by any address of the host. */
static bool may_be_address_of(const struct node *node, const char *ip)
{
    return text_equal(ip, node->pod->ip) || text_equal(ip, node->report->self->ip) ||
           node->pod->spec.host_network || !strchr(ip, ':') != !strchr(node->pod->ip, ':');
}

const char *topology_false_address(const struct topology *topology, const struct node *viewer,
                                   const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    return seen && !may_be_address_of(subject, seen->ip) && is_proven_address(seen, viewer, subject)
               ? seen->ip
               : NULL;
}

bool topology_may_see_twin(const struct topology *topology, const struct node *viewer,
                           const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    return seen && *seen->ip && peer_seems_alive(seen) && !may_be_address_of(subject, seen->ip);
}

bool topology_knows_address(const struct topology *topology, const struct node *viewer,
                            const struct node *subject)
{
    const struct peer *seen = viewer->sees[subject - topology->nodes];
    if (!seen || seen->flags & PEER_NO_ADDRESS)
        return false;
    bool is_announced = subject->report->announces_ip && text_equal(seen->ip, subject->report->self->ip);
    return text_equal(seen->ip, subject->pod->ip) || (is_announced && peer_seems_alive(seen)) ||
           (may_be_address_of(subject, seen->ip) && is_proven_address(seen, viewer, subject));
}

bool node_declines_failover(const struct node *node)
{
    return node->up && node->report->self->flags & PEER_NO_FAILOVER;
}

bool node_lacks_good_replicas(const struct node *node)
{
    return node->slots.count && node->report->good_replicas < node->report->min_replicas;
}

bool node_runs_job(const struct node *node)
{
    for (size_t i = 0; i < node->report->job_count; i++)
        if (node->report->jobs[i].state == JOB_RUNNING)
            return true;
    return false;
}

bool node_is_moving_slots(const struct node *node)
{
    return node->up && !node->report->replica && (node_runs_job(node) || node->report->open_slot_count > 0);
}

bool topology_is_moving_slots(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node_is_moving_slots(node))
            return true;
    return false;
}

bool topology_is_in_step(const struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (shard->operation.incoming.count)
            return true;
    return false;
}

bool node_is_empty(const struct node *node)
{
    return node->up && (node->report->keys == 0 || node->obsolete || node->wrong_data) &&
           node->report->self->slots.count == 0 && !node_is_moving_slots(node);
}

bool node_is_missed_by_empty_shard(const struct topology *topology, const struct node *node)
{
    const struct settings *settings = topology->settings;
    if (settings->manage != MANAGE_FULL || !node->desired || topology_shard(topology, node->desired->shard) ||
        (settings->shards > 0 && node->desired->shard >= settings->shards))
        return false;
    const struct record_member *member = record_find_member(topology->record, node->pod->member);
    return (member ? member->shard : node->pod->shard) == node->desired->shard;
}

/* Unless it hears of the successor, its view outranks that one's for good. */
static bool lists_silent_owner(const struct report *report)
{
    for (size_t i = 0; i < report->peer_count; i++)
        if (report->peers[i].slots.count && !peer_seems_alive(&report->peers[i]))
            return true;
    return false;
}

bool node_is_meshed(const struct node *node)
{
    if (!node->up || node->pod->meta.deleting)
        return false;
    bool surplus = !node->wanted || (node->shard && node->shard->draining);
    return !surplus || (node->shard && node->shard->owner) || !node_is_empty(node) ||
           lists_silent_owner(node->report);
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

bool node_is_in_sync(const struct node *node)
{
    const struct node *head = node->shard ? node->shard->head : NULL;
    return head && node_follows(node, head->id) && node_is_close_behind(node, head) && !node->stalled;
}

bool node_is_ahead_of(const struct node *node, const struct node *other)
{
    const struct report *a = node->report, *b = other->report;
    /* A primary that restarts counts its offset anew. */
    bool is_one_stream = text_equal(a->replication_id, b->replication_id) ||
                         text_equal(a->previous_replication_id, b->replication_id) ||
                         text_equal(a->replication_id, b->previous_replication_id);
    return is_one_stream || a->keys == b->keys ? a->offset > b->offset : a->keys > b->keys;
}

bool shard_is_all_up(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (!shard->members[i]->up)
            return false;
    return shard->member_count > 0 && shard->podless_count == 0;
}

bool shard_is_empty(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (!node_is_empty(shard->members[i]) || shard->members[i]->pod->meta.deleting)
            return false;
    return shard->member_count > 0 && shard->podless_count == 0;
}

bool shard_has_lost_its_data(const struct topology *topology, const struct shard *shard)
{
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        const struct record_identity *identity = missing->identity;
        bool had_keys = (shard->owner && shard->owner->missing == missing) ||
                        text_equal(missing->id, shard->operation.target_id) ||
                        (identity && identity->shard == shard->index && identity->holds_slots);
        bool may_be_elected =
            identity && identity->shard == shard->index && !missing->proof && !missing->given_up;
        if (had_keys ? !missing->data_lost : may_be_elected)
            return false;
    }
    return true;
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

int report_port_for(const struct report *primary, const struct report *replica)
{
    int port = replica->tls_replication ? primary->tls_port : primary->plain_port;
    return port ? port : primary->port;
}

int64_t topology_lasting_in_touch(const struct topology *topology, struct history *history, const char *topic,
                                  const char *subject)
{
    int64_t lasting_ms = history_lasting(history, topic, subject);
    return lasting_ms < topology->snapshot->in_touch_ms ? lasting_ms : topology->snapshot->in_touch_ms;
}

bool stream_has_writes(int64_t from_offset, int64_t to_offset)
{
    return to_offset > from_offset && (to_offset - from_offset) % STREAM_PING_BYTES != 0;
}

bool report_has_log(const struct report *report)
{
    return report->aof || report->wants_aof;
}

bool report_has_all_writes_of(const struct report *successor, const struct report *old)
{
    return text_equal(successor->previous_replication_id, old->replication_id) &&
           !stream_has_writes(successor->previous_offset, old->offset);
}
