#include "policy/planner/record_identity.h"

#include "policy/planner/election.h"

bool record_holds_slots(const struct topology *topology, const char *id, bool did)
{
    const struct missing_node *missing = topology_missing(topology, id);
    return topology_owner(topology, id) ||
           (did && (topology->unowned.count > 0 || (missing && missing->outranks_head)));
}

/* The node that it copied by mistake has since become its shard's primary, so the copy is right after all. */
static bool has_stream_of_its_shard(const struct node *node)
{
    const struct node *head = node->shard && node->shard->owner ? node->shard->head : NULL;
    return head && text_equal(head->report->replication_id, node->report->replication_id);
}

struct record_identity record_identity_of(const struct topology *topology, const struct node *node)
{
    const struct container *container = node_container(node);
    const struct report *report = node->report;
    return (struct record_identity){
        .id = node->id,
        .member = node->pod->member,
        .shard = node->shard ? node->shard->index : NO_INDEX,
        .pod_uid = node->pod->meta.uid,
        .container_id = container && container->running ? container->id : "",
        .host = node->pod->spec.node_name,
        .run_id = node->report->run_id,
        .epoch = node->slots.count ? node->report->self->epoch : 0,
        .elected_ms = election_last_won(topology, node),
        .voted_out_ms = election_last_lost(topology, node->identity),
        .has_volume = pod_has_lasting_volume(node->pod),
        .holds_slots = record_holds_slots(topology, node->id, false),
        .restarted = node->restarted,
        .may_lead = node->shard && text_equal(node->shard->operation.to, node->id),
        .keeps_nothing = report->config_readable && !report->aof && !report->saves_snapshots,
        .wrong_data = node->wrong_data && !has_stream_of_its_shard(node),
    };
}
