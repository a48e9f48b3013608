/* Which shard each pod is in. Once a shard holds slots the live topology wins over labels and layout. */
#include "policy/model/timing.h"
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

static void number_if_free(const struct topology *topology, struct owner *owner, int index)
{
    if (owner->shard == NO_INDEX && index != NO_INDEX && !is_taken(topology, index))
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
    int shard = owner->node                ? homes[owner->node - topology->nodes].shard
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
                    number_if_free(topology, owner, homes[node - topology->nodes].shard);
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

/* A power cut sends no FIN, so the replica may notice that its link is dead only after the head is back. */
static bool is_younger_than_copy(const struct node *head, const struct report *copy)
{
    const struct report *primary = head->report;
    if (copy->never_synced)
        return primary->uptime_s * 1000 <= JUST_RESTARTED_MS && primary->keys == 0 &&
               primary->offset <= copy->offset &&
               !text_equal(primary->previous_replication_id, copy->replication_id);
    if (copy->link_up)
        return primary->uptime_s < copy->link_idle_s;
    return primary->uptime_s <=
           copy->link_down_s + (head->restarted ? timing_half_open_link_ms(copy) / 1000 : 1);
}

/* The head has restarted since the replica last heard from it, and did not get its data back. Left alone, it
 * wipes the replica within seconds. */
static bool has_lost_data(const struct node *head, const struct node *replica)
{
    const struct report *primary = head->report, *copy = replica->report;
    if (!node_follows(replica, head->id) || copy->keys == 0 || replica->wrong_data || replica->obsolete ||
        text_equal(primary->replication_id, copy->replication_id))
        return false;
    /* An RDB file carries its offset, and one saved at a clean stop is ahead of any replica. */
    bool began_empty = head->restarted && primary->config_readable && !primary->saves_snapshots;
    bool stale = !primary->aof && primary->uptime_s * 1000 <= JUST_RESTARTED_MS &&
                 (began_empty || primary->offset <= copy->offset);
    return is_younger_than_copy(head, copy) && (primary->keys == 0 || stale);
}

/* It started from its append-only file, and we have seen it with keys since: they have been moved or deleted.
 */
static bool has_served_from_its_log(const struct record *record, const struct node *head)
{
    for (size_t i = 0; head->report->aof && i < record->holding_count; i++)
        if (text_equal(record->holdings[i].run_id, head->report->run_id))
            return true;
    return false;
}

static bool has_older_copy(const struct node *replica, const struct node *head)
{
    const struct report *copy = replica->report;
    return head->restarted && !head->report->aof && node_follows(replica, head->id) && copy->keys > 0 &&
           !copy->never_synced && !text_equal(copy->replication_id, head->report->replication_id) &&
           head->report->uptime_s * 1000 <= timing_half_open_link_ms(copy);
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

static void finish_shard(const struct topology *topology, struct shard *shard, const struct position *homes)
{
    number_members(topology, shard, homes);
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

    bool wanted = shard->podless_count > 0, has_moved_on = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        struct node *node = shard->members[i];
        wanted |= node->wanted && !node->astray;
        node->obsolete = node->up && node->report->replica && !shard->owner &&
                         is_every_slot_at_home(topology) && !has_imports;
        shard->head_lost_data |=
            shard->head && (shard->owner || has_imports) && has_lost_data(shard->head, node);
        shard->head_may_lack_keys |= shard->head && has_older_copy(node, shard->head);
        has_moved_on |= shard->head && node_follows(node, shard->head->id) &&
                        text_equal(node->report->replication_id, shard->head->report->replication_id);
    }
    /* Once another replica has synced from it, its new writes count as much as the old ones. */
    shard->head_lost_data =
        shard->head_lost_data && !has_moved_on && !has_served_from_its_log(topology->record, shard->head);
    shard->head_may_lack_keys &= !has_moved_on;
    const struct settings *settings = topology->settings;
    bool lowered = settings->manage == MANAGE_FULL && settings->shards > 0 &&
                   shard->index >= settings->shards && !*topology->snapshot->desired->disagreement;
    shard->draining = lowered || (!wanted && shard->member_count > 0);
}

void shards_arrange(struct arena *arena, struct topology *topology)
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
        places[i] = homes[i].shard;
        for (size_t j = 0; j < topology->owner_count; j++)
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
    EACH_NODE (node, topology)
        node->astray = is_astray(topology, node);
    EACH_SHARD (shard, topology) {
        shard->operation = record_operation_of(arena, topology->record, shard->index);
        finish_shard(topology, shard, homes);
    }
}
