/* Who owns each slot. Views disagree while gossip spreads; as in Valkey, the claim with the later epoch wins.
 */
#include "policy/topology/steps.h"

struct missing_node *claims_note_missing(struct arena *arena, struct topology *topology, const char *id)
{
    struct missing_node *missing = topology_missing(topology, id);
    if (missing)
        return missing;
    index_add(arena, &topology->missing_ids, id, topology->missing_count);
    missing = ARENA_PUSH(arena, topology->missing, topology->missing_count);
    missing->id = id;
    missing->ip = "";
    missing->lines = ARENA_NEW(arena, const struct peer *, topology->node_count);
    missing->identity = record_find_identity(topology->record, id);
    EACH_NODE (node, topology)
        if (!node->up && text_equal(node->id, id))
            missing->holder = node;
    return missing;
}

static const struct node *silent_pod_at(const struct topology *topology, const char *ip)
{
    EACH_NODE (node, topology)
        if (!node->up && !node->foreign && *ip && text_equal(node->pod->ip, ip))
            return node;
    return NULL;
}

static void read_view(struct arena *arena, struct topology *topology, struct node *viewer)
{
    viewer->sees = ARENA_NEW(arena, const struct peer *, topology->node_count);
    for (size_t i = 0; i < viewer->report->peer_count; i++) {
        const struct peer *peer = &viewer->report->peers[i];
        if (peer->flags & PEER_HANDSHAKE)
            continue;
        const struct node *node = topology_node(topology, peer->id);
        if (node) {
            viewer->sees[node - topology->nodes] = peer;
            continue;
        }
        struct missing_node *missing = claims_note_missing(arena, topology, peer->id);
        bool has_new_ip = !text_equal(missing->ip, peer->ip);
        missing->lines[viewer - topology->nodes] = peer;
        missing->listed = true;
        missing->ip = *peer->ip ? peer->ip : missing->ip;
        missing->seems_alive |= peer_seems_alive(peer);
        missing->claims_slots |= peer->slots.count > 0;
        if (!missing->identity && !missing->holder && has_new_ip)
            missing->holder = silent_pod_at(topology, peer->ip);
        if (!missing->identity && !missing->holder && peer_seems_alive(peer))
            missing->stranger = viewer->sees_strangers = true;
    }
}

/* A node that is up speaks for itself. For a missing one, the views with its latest epoch do. */
static struct owner hearsay_claim(struct arena *arena, const struct topology *topology,
                                  struct missing_node *missing)
{
    struct owner claim = {.id = missing->id, .epoch = -1, .missing = missing, .shard = NO_INDEX};
    EACH_NODE (viewer, topology) {
        const struct peer *peer = missing->lines[viewer - topology->nodes];
        if (!peer || peer->slots.count == 0 || peer->epoch < claim.epoch)
            continue;
        claim.slots = peer->epoch > claim.epoch ? peer->slots : slots_union(arena, claim.slots, peer->slots);
        claim.epoch = peer->epoch;
    }
    return claim;
}

static void find_owners(struct arena *arena, struct topology *topology)
{
    struct owner *claims = ARENA_NEW(arena, struct owner, topology->missing_count + topology->node_count);
    size_t count = 0;
    /* Absentees come first, and so win a tie: their slots are then left alone. */
    for (size_t i = 0; i < topology->missing_count; i++)
        if (topology->missing[i].claims_slots)
            claims[count++] = hearsay_claim(arena, topology, &topology->missing[i]);
    EACH_NODE (node, topology) {
        const struct peer *self = node->report->self;
        if (node->up && self->slots.count)
            claims[count++] = (struct owner){self->id, self->epoch, self->slots, node, NULL, NO_INDEX};
    }

    topology->owners = ARENA_NEW(arena, struct owner, count);
    struct slots owned = {0}, all = {0};
    for (size_t i = 0; i < count; i++) {
        struct owner owner = claims[i];
        for (size_t j = 0; j < count; j++) {
            bool overrides = claims[j].epoch > owner.epoch || (claims[j].epoch == owner.epoch && j < i);
            if (overrides && slots_overlap(owner.slots, claims[j].slots))
                owner.slots = slots_subtract(arena, owner.slots, claims[j].slots);
        }
        if (owner.slots.count == 0)
            continue;
        if (owner.node)
            owner.node->slots = owner.slots;
        index_add(arena, &topology->owner_ids, owner.id, topology->owner_count);
        topology->owners[topology->owner_count++] = owner;
        owned = slots_union(arena, owned, owner.slots);
    }
    slots_add(arena, &all, 0, topology->snapshot->slot_count - 1);
    topology->unowned = slots_subtract(arena, all, owned);
}

void claims_resolve(struct arena *arena, struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up)
            read_view(arena, topology, node);
    for (size_t i = 0; i < topology->record->identity_count; i++)
        if (!topology_node(topology, topology->record->identities[i].id))
            claims_note_missing(arena, topology, topology->record->identities[i].id);
    find_owners(arena, topology);
}
