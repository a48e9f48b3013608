/* Who leads each shard, and whether it is to stay. */
#include "policy/topology/steps.h"

/* Then no key that matters can be on a node without slots. */
static bool is_every_slot_at_home(const struct topology *topology)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (!topology->owners[i].node || topology->owners[i].node->report->open_slot_count)
            return false;
    return topology->unowned.count == 0;
}

/* The primary with the keys of a shard's first slots. If the importer crashed, that is the replica that took
 * over: it has no marker, and the importer may come back with one. */
static struct node *holder_of_first_keys(const struct shard *shard)
{
    struct node *holder = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        if (node->up && !node->report->replica && node->report->keys > 0 &&
            node->report->self->slots.count == 0 &&
            (!holder || node->report->self->epoch > holder->report->self->epoch))
            holder = node;
    }
    return holder;
}

/* In a shard without slots, the head is the primary that is importing some, is alone, or is followed. */
static struct node *head_without_slots(const struct shard *shard)
{
    struct node *head = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        if (!node->up || node->report->replica || node->report->self->slots.count)
            continue;
        if (node_is_moving_slots(node))
            return node;
        if (shard->member_count == 1 && shard->podless_count == 0)
            return node;
        for (size_t j = 0; j < shard->member_count && !head; j++)
            if (node_follows(shard->members[j], node->id))
                head = node;
    }
    return head;
}

/* Of two primaries in one shard, the one to keep is up, has replicas, and has more slots, in that order. */
static int weight_of(const struct shard *shard, const struct owner *owner)
{
    bool is_followed = false;
    for (size_t i = 0; i < shard->member_count; i++)
        is_followed |= node_follows(shard->members[i], owner->id);
    return (2 * (owner->node != NULL) + is_followed) * (SLOT_COUNT + 1) + slots_size(owner->slots);
}

static void rank_owners(const struct topology *topology, struct shard *shard)
{
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (owner->shard != shard->index)
            continue;
        if (!shard->owner || weight_of(shard, owner) > weight_of(shard, shard->owner)) {
            shard->rival = shard->owner;
            shard->owner = owner;
        } else if (!shard->rival || weight_of(shard, owner) > weight_of(shard, shard->rival)) {
            shard->rival = owner;
        }
    }
}

/* A replica that came back with a stale view can end up in a shard that is being scaled away. */
static bool is_astray(const struct topology *topology, const struct node *node)
{
    const struct shard *home = topology_shard(topology, node->pod->rule_shard);
    int replicas = topology->settings->replicas_per_shard;
    return node->up && node->report->replica && node->shard && home && home != node->shard &&
           (int)home->desired_count <= replicas && home->desired_count > 0 &&
           (int)node->shard->desired_count <= replicas;
}

static void finish_shard(const struct topology *topology, struct shard *shard)
{
    rank_owners(topology, shard);
    /* Keys that MIGRATE has brought stay in the shard, also when failovers have lost the markers of their
     * slots. */
    bool has_imports = shard->operation.by_key;
    shard->head = shard->owner ? shard->owner->node : has_imports ? holder_of_first_keys(shard) : NULL;
    if (!shard->owner && !shard->head)
        shard->head = head_without_slots(shard);

    for (size_t i = 0; shard->owner && i < topology->missing_count; i++) {
        struct missing_node *missing = &topology->missing[i];
        const struct record_identity *identity = missing->identity;
        if (identity && identity->holds_slots && identity->shard == shard->index && !missing->data_lost &&
            identity->epoch > shard->owner->epoch && !topology_owner(topology, missing->id))
            shard->head_is_deposed = missing->outranks_head = true;
    }

    bool wanted = shard->podless_count > 0;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        wanted |= node->wanted && !node->astray;
        node->obsolete = node->up && node->report->replica && !shard->owner &&
                         is_every_slot_at_home(topology) && !has_imports;
    }
    const struct settings *settings = topology->settings;
    bool lowered = settings->manage == MANAGE_FULL && settings->shards > 0 &&
                   shard->index >= settings->shards && !*topology->snapshot->desired->disagreement;
    shard->draining = lowered || (!wanted && shard->member_count > 0);
}

void shards_lead(struct arena *arena, struct topology *topology)
{
    EACH_NODE (node, topology)
        node->astray = is_astray(topology, node);
    EACH_SHARD (shard, topology) {
        shard->operation = record_operation_of(arena, topology->record, shard->index);
        finish_shard(topology, shard);
    }
}
