/* Which shard each pod is in. Once a shard holds slots the live topology wins over labels and layout. */
#include "policy/topology/steps.h"

struct position {
    int shard, node_index;
};

/* Where a pod belongs unless replication says otherwise. */
static struct position home_of(const struct topology *topology, const struct node *node)
{
    const struct record_member *member = record_find_member(topology->record, node->pod->member);
    bool has_data = topology->owner_count > 0 || topology->record->formed;
    if (member)
        return (struct position){member->shard, member->node_index};
    if (node->pod->shard != NO_INDEX && (has_data || !node->desired))
        return (struct position){node->pod->shard, node->pod->node_index};
    /* In adoption the layout is a guess, and good only once the other members are on record. */
    bool trusts_layout = topology->record->member_count > 0 ||
                         (!has_data && node->report->reach == REACH_UP) ||
                         (node->workload && node->workload->template_opted_in && !has_data);
    if (node->desired && (trusts_layout || node->slots.count || *node->parent_id))
        return (struct position){node->desired->shard, node->desired->node_index};
    return (struct position){NO_INDEX, NO_INDEX};
}

/* Its home, unless it was last seen in another shard that it had wandered into. */
static int last_shard_of(const struct topology *topology, const struct node *node,
                         const struct position *homes)
{
    return node->identity && node->identity->shard != NO_INDEX && topology->record->member_count
               ? node->identity->shard
               : homes[node - topology->nodes].shard;
}

static bool is_in_group(const struct node *node, const struct owner *owner)
{
    return owner->node == node || (owner->missing && owner->missing->holder == node) ||
           node_follows(node, owner->id);
}

static bool has_members_up(const struct topology *topology, const struct owner *owner)
{
    EACH_NODE (node, topology)
        if (node->up && is_in_group(node, owner))
            return true;
    return false;
}

static bool is_taken(const struct topology *topology, int index)
{
    for (size_t i = 0; i < topology->owner_count; i++)
        if (topology->owners[i].shard == index)
            return true;
    return false;
}

static int recorded_shard(const struct record *record, const struct owner *owner)
{
    const struct record_identity *identity = owner->node ? owner->node->identity : owner->missing->identity;
    if (identity && identity->holds_slots)
        return identity->shard;
    for (size_t i = 0; i < record->holding_count; i++)
        if (text_equal(record->holdings[i].id, owner->id))
            return record->holdings[i].shard;
    return NO_INDEX;
}

/* The pod of an unknown id is a guess from an address, which may have changed hands. */
static bool is_surely_primary(const struct node *node)
{
    return node->up ? !*node->parent_id : node->identity != NULL;
}

/* For an owner that is away with all its members, and has nothing to do with this one. */
static bool is_reserved(const struct topology *topology, const struct owner *owner, int index)
{
    bool is_anothers = false;
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        if (holding->shard == index && slots_overlap(holding->slots, owner->slots))
            return false;
        is_anothers |= holding->shard == index && !text_equal(holding->id, owner->id) &&
                       topology_owner(topology, holding->id);
    }
    return is_anothers;
}

static void number_if_free(const struct topology *topology, struct owner *owner, int index)
{
    if (owner->shard == NO_INDEX && index != NO_INDEX && !is_taken(topology, index) &&
        !is_reserved(topology, owner, index))
        owner->shard = index;
}

static bool was_meant_for(struct arena *arena, const struct record *record, struct slots slots, int shard)
{
    for (size_t i = 0; i < record->holding_count; i++)
        if (record->holdings[i].shard == shard && slots_overlap(record->holdings[i].slots, slots))
            return true;
    return slots_overlap(record_operation_of(arena, record, shard).incoming, slots);
}

/* A member with slots that were meant for its shard is a second primary of it, and no new shard. Under `heal`
 * that is how a person adds one. */
static int number_to_share(struct arena *arena, const struct topology *topology, const struct owner *owner,
                           const struct position *homes)
{
    int shard = owner->node                ? last_shard_of(topology, owner->node, homes)
                : owner->missing->identity ? owner->missing->identity->shard
                                           : NO_INDEX;
    return topology->settings->manage == MANAGE_FULL &&
                   was_meant_for(arena, topology->record, owner->slots, shard)
               ? shard
               : NO_INDEX;
}

/* Each owner takes the first free number among: the one on record, its own home, its replicas' homes, any. */
static void number_owners(struct arena *arena, struct topology *topology, const struct position *homes)
{
    enum {
        BY_RECORD,
        BY_PRIMARY,
        BY_REPLICA,
        BY_GUESS,
        BY_ANY,
        ROUNDS
    };
    /* A file makes no shard of its own: a second one in a shard is a second primary of it. */
    for (size_t i = 0; topology->is_apart && i < topology->owner_count; i++)
        topology->owners[i].shard = homes[topology->owners[i].node - topology->nodes].shard;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < topology->owner_count; i++) {
            struct owner *owner = &topology->owners[i];
            if (owner->shard != NO_INDEX || !has_members_up(topology, owner))
                continue;
            if (round == BY_RECORD)
                number_if_free(topology, owner, recorded_shard(topology->record, owner));
            if (round == BY_PRIMARY)
                owner->shard = number_to_share(arena, topology, owner, homes);
            EACH_NODE (node, topology)
                if (is_in_group(node, owner) && round == (is_surely_primary(node) ? BY_PRIMARY
                                                          : node->up              ? BY_REPLICA
                                                                                  : BY_GUESS))
                    number_if_free(topology, owner, last_shard_of(topology, node, homes));
            for (int index = 0; round == BY_ANY && owner->shard == NO_INDEX; index++)
                number_if_free(topology, owner, index);
        }
    }
    /* An owner that nobody follows may share a number: its successor missed some of its slots. */
    for (size_t i = 0; i < topology->owner_count; i++) {
        struct owner *owner = &topology->owners[i];
        if (owner->shard != NO_INDEX)
            continue;
        if (owner->missing->identity)
            owner->shard = owner->missing->identity->shard;
        else if (owner->missing->holder)
            number_if_free(topology, owner, homes[owner->missing->holder - topology->nodes].shard);
    }
}

/* Keeps the shards in order, and so moves them: take no pointer to one until all are added. */
static void add_shard(struct topology *topology, int index)
{
    if (index == NO_INDEX || topology_shard(topology, index))
        return;
    struct shard *shard = &topology->shards[topology->shard_count++];
    for (; shard != topology->shards && shard[-1].index > index; shard--)
        shard[0] = shard[-1];
    *shard = (struct shard){.index = index};
}

static bool is_index_taken(const struct shard *shard, const struct node *node, int node_index)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->node_index == node_index &&
            !text_equal(shard->members[i]->pod->member, node->pod->member))
            return true;
    return false;
}

/* Members that are at home keep their node index, and the others take the lowest free one. */
static void number_members(const struct topology *topology, struct shard *shard, const struct position *homes)
{
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        struct position home = homes[node - topology->nodes];
        if (home.shard == shard->index && !is_index_taken(shard, node, home.node_index))
            node->node_index = home.node_index;
    }
    for (size_t i = 0; i < shard->member_count; i++)
        for (int index = 0; shard->members[i]->node_index == NO_INDEX; index++)
            if (!is_index_taken(shard, shard->members[i], index))
                shard->members[i]->node_index = index;
}

void positions_assign(struct arena *arena, struct topology *topology)
{
    const struct desired_members *desired = topology->snapshot->desired;
    topology->shards =
        ARENA_NEW(arena, struct shard, topology->node_count + topology->owner_count + desired->count);
    struct position *homes = ARENA_NEW(arena, struct position, topology->node_count);
    int *places = ARENA_NEW(arena, int, topology->node_count);
    for (size_t i = 0; i < topology->node_count; i++)
        homes[i] = home_of(topology, &topology->nodes[i]);
    number_owners(arena, topology, homes);

    for (size_t i = 0; i < topology->node_count; i++) {
        /* One that falls silent while it is away from home has the keys of the shard that it was in. */
        const struct record_identity *last = topology->nodes[i].up ? NULL : topology->nodes[i].identity;
        places[i] = last && !last->gone && is_taken(topology, last->shard) && last->shard != NO_INDEX
                        ? last->shard
                        : homes[i].shard;
        /* A guess from an address does not move a pod that has a place. */
        bool is_settled = !topology->nodes[i].up && !topology->nodes[i].identity && places[i] != NO_INDEX;
        for (size_t j = 0; j < topology->owner_count && !is_settled; j++)
            if (is_in_group(&topology->nodes[i], &topology->owners[j]))
                places[i] = topology->owners[j].shard;
        /* A shard that has no slots yet is known by its head. */
        const struct node *parent = topology_node(topology, topology->nodes[i].parent_id);
        int parents_home = parent && node_is_empty(parent) && !*parent->parent_id
                               ? homes[parent - topology->nodes].shard
                               : NO_INDEX;
        if (parents_home != NO_INDEX && !is_taken(topology, parents_home) && topology->unowned.count == 0)
            places[i] = parents_home;
        add_shard(topology, places[i]);
    }
    for (size_t i = 0; i < topology->owner_count; i++)
        add_shard(topology, topology->owners[i].shard);
    for (size_t i = 0; i < desired->count; i++)
        if (!topology_pod_of(topology, &desired->members[i]))
            add_shard(topology, desired->members[i].shard);

    for (size_t i = 0; i < topology->node_count; i++) {
        struct shard *shard = topology->nodes[i].shard = topology_shard(topology, places[i]);
        if (shard)
            *ARENA_PUSH(arena, shard->members, shard->member_count) = &topology->nodes[i];
    }
    for (size_t i = 0; i < desired->count; i++) {
        const struct node *node = topology_pod_of(topology, &desired->members[i]);
        struct shard *shard = node ? node->shard : topology_shard(topology, desired->members[i].shard);
        if (shard) {
            shard->desired_count++;
            shard->podless_count += !node;
        }
    }
    EACH_SHARD (shard, topology)
        number_members(topology, shard, homes);
}

void positions_assign_to_one_shard(struct arena *arena, struct topology *topology)
{
    const struct desired_members *desired = topology->snapshot->desired;
    struct shard *shard = topology->shards = ARENA_NEW(arena, struct shard, 1);
    struct position *homes = ARENA_NEW(arena, struct position, topology->node_count);
    topology->shard_count = 1;
    EACH_NODE (node, topology) {
        const struct record_member *member = record_find_member(topology->record, node->pod->member);
        homes[node - topology->nodes].node_index = member          ? member->node_index
                                                   : node->desired ? node->desired->node_index
                                                                   : node->pod->node_index;
        node->shard = shard;
        *ARENA_PUSH(arena, shard->members, shard->member_count) = node;
    }
    shard->desired_count = desired->count;
    for (size_t i = 0; i < desired->count; i++)
        shard->podless_count += !topology_pod_of(topology, &desired->members[i]);
    number_members(topology, shard, homes);
}
