#include "policy/planner/record_regrouping.h"

static int free_node_index(const struct record *record, int shard)
{
    int index = 0;
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].shard == shard && record->members[i].node_index >= index)
            index = record->members[i].node_index + 1;
    return index;
}

/* It follows nobody, so nothing but the record says which shard it is in. */
static void move_reset_member(const struct node *node, struct record *next)
{
    int shard = node->bound_for->index, node_index = free_node_index(next, shard);
    for (struct record_member *member = next->members; member != next->members + next->member_count;
         member++) {
        if (text_equal(member->name, node->pod->member)) {
            member->shard = shard;
            member->node_index = node_index;
        }
    }
}

static void add_departure(struct arena *arena, struct record *next, struct record_departure departure)
{
    for (size_t i = 0; i < next->departure_count; i++)
        if (text_equal(next->departures[i].member, departure.member))
            return;
    *ARENA_PUSH(arena, next->departures, next->departure_count) = departure;
}

static bool is_back(const struct topology *topology, const char *member)
{
    EACH_NODE (node, topology)
        if (node->desired && node->shard && text_equal(node->pod->member, member))
            return true;
    return false;
}

void record_regrouping(struct arena *arena, const struct topology *topology, struct record *next)
{
    const struct record *record = topology->record;
    next->replicas_were_lowered = topology->replicas_were_lowered && next->formed;
    if (!next->replicas_were_lowered)
        return;
    for (size_t i = 0; i < record->departure_count; i++)
        if (!is_back(topology, record->departures[i].member))
            add_departure(arena, next, record->departures[i]);
    EACH_NODE (node, topology) {
        const struct pod *pod = node->pod;
        if (node->bound_for && node->shard->draining)
            move_reset_member(node, next);
        if (!node->wanted && *pod->spec.node_name && pod_has_lasting_volume(pod))
            add_departure(arena, next, (struct record_departure){pod->member, pod->spec.node_name});
    }
}

void record_former_shard(const struct record *next, const struct record_identity *before,
                         struct record_identity *now)
{
    bool moves = before->shard != now->shard && before->shard != NO_INDEX;
    now->has_moved = next->departure_count && (before->has_moved || moves);
    now->former_shard = !now->has_moved ? 0 : before->has_moved ? before->former_shard : before->shard;
}
