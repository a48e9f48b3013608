/* Is what answers at a pod's address really that pod, and of this cluster? The API can be stale, an address
 * can pass to a node of another cluster, and one MEET then merges the two. */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

struct census {
    struct arena *arena;
    struct topology *topology;
    struct index recorded, answering, silent_ips;
    struct index listed; /* by a node that is ours */
    bool has_newcomer;
    bool has_just_lost_a_pod; /* whose process may still run, at an address that the API no longer shows */
};

static bool has(const struct index *index, const char *key)
{
    return index_find(index, key) != INDEX_NONE;
}

static bool answers(const struct node *node)
{
    return node->report->reach == REACH_UP && node->report->cluster_enabled && node->report->self;
}

static bool is_undecided(const struct node *node)
{
    return answers(node) && !node->up && !node->foreign;
}

static void accept(struct census *census, struct node *node)
{
    struct topology *topology = census->topology;
    index_add(census->arena, &topology->node_ids, node->report->self->id, (size_t)(node - topology->nodes));
    /* Only a node that is not on record needs another's word. */
    for (size_t i = 0; census->has_newcomer && i < node->report->peer_count; i++)
        index_add(census->arena, &census->listed, node->report->peers[i].id, 0);
    node->up = true;
    node->id = node->report->self->id;
    node->identity = record_find_identity(topology->record, node->id);
    node->parent_id = node->report->replica ? node->report->self->primary_id : "";
}

/* A process that we find only late may have had all that time to take it. */
static bool may_have_lost_its_address(const struct node *node, struct history *history)
{
    const struct report *report = node->report;
    return evidence_has_fallen_silent(node, history) ||
           history_first_value(history, "uptime when found", report->run_id, report->uptime_s) * 1000 >=
               SYNC_BEGINS_MS;
}

static bool may_belong_to_another_pod(const struct census *census, const struct node *node,
                                      struct history *history)
{
    if (may_have_lost_its_address(node, history) || census->has_just_lost_a_pod)
        return true;
    EACH_NODE (other, census->topology)
        if (other != node && *other->pod->spec.node_name &&
            (!answers(other) || text_equal(other->pod->ip, node->pod->ip)))
            return true;
    return false;
}

/* One container cannot get a new process and a new id at once. The kubelet has yet to report a restart, or
 * someone else has the address. */
static bool contradicts_kubelet(const struct census *census, const struct node *node, struct history *history)
{
    const struct topology *topology = census->topology;
    const struct container *container = node_container(node);
    bool had_another_id = false, is_same_container = false;
    for (size_t i = 0; container && i < topology->record->identity_count; i++) {
        const struct record_identity *known = &topology->record->identities[i];
        bool in_this_pod = text_equal(known->pod_uid, node->pod->meta.uid) && *known->run_id;
        if (!in_this_pod && !(known->has_volume && text_equal(known->member, node->pod->member)))
            continue;
        if (text_equal(known->id, node->report->self->id) || text_equal(known->run_id, node->report->run_id))
            return false;
        had_another_id |= !known->gone || known->has_volume;
        is_same_container |= in_this_pod && (!known->gone || node->pod->meta.deleting) &&
                             (!container->running || text_equal(known->container_id, container->id));
    }
    return is_same_container ||
           (had_another_id && may_belong_to_another_pod(census, node, history) &&
            history_lasting(history, "swapped", node->report->self->id) < SWAP_IS_REAL_MS);
}

static bool answers_for_another_pod(const struct topology *topology, const struct node *node)
{
    const struct record_identity *known = record_find_identity(topology->record, node->report->self->id);
    if (known && text_equal(known->pod_uid, node->pod->meta.uid))
        return false;
    EACH_NODE (other, topology)
        if (other != node && answers(other) && text_equal(other->report->self->id, node->report->self->id) &&
            !(known && text_equal(known->member, node->pod->member) &&
              !text_equal(known->member, other->pod->member)))
            return true;
    return false;
}

/* After a reboot a pod's old address can pass to its neighbour before the API shows either. An id changes
 * members only if a person moves its volume, and its old member is then gone, or answers with another id. */
static bool answers_for_another_member(const struct topology *topology, const struct node *node,
                                       struct history *history)
{
    const struct record_identity *known = record_find_identity(topology->record, node->report->self->id);
    if (!known || text_equal(known->member, node->pod->member))
        return false;
    EACH_NODE (other, topology)
        if (text_equal(other->pod->member, known->member))
            return !answers(other) || history_lasting(history, "swapped", known->id) < SWAP_IS_REAL_MS;
    for (size_t i = 0; i < topology->snapshot->desired->count; i++)
        if (text_equal(topology->snapshot->desired->members[i].member, known->member))
            return true;
    return false;
}

static bool is_related(const struct census *census, const struct node *node)
{
    for (size_t i = 0; i < node->report->peer_count; i++) {
        const char *id = node->report->peers[i].id;
        if (has(&census->recorded, id) || topology_node(census->topology, id))
            return true;
    }
    return has(&census->listed, node->report->self->id);
}

static bool accept_relatives(struct census *census)
{
    const struct topology *topology = census->topology;
    bool any = false;
    for (bool grew = true; grew;) {
        grew = false;
        EACH_NODE (node, topology) {
            if (is_undecided(node) && is_related(census, node)) {
                accept(census, node);
                grew = any = true;
            }
        }
    }
    return any;
}

struct acquaintance {
    size_t pods, outsiders;
    bool knows_slots;
};

static struct acquaintance acquaintance_of(const struct census *census, const struct node *node)
{
    struct acquaintance known = {0};
    for (size_t i = 0; i < node->report->peer_count; i++) {
        const struct peer *peer = &node->report->peers[i];
        bool is_pod = has(&census->answering, peer->id), may_be_pod = has(&census->silent_ips, peer->ip);
        known.pods += is_pod;
        known.outsiders += !is_pod && !may_be_pod && peer_seems_alive(peer);
        known.knows_slots |= peer->slots.count > 0;
    }
    return known;
}

/* With nothing on record to go by, as in adoption, the largest cluster among the pods is ours. */
static void accept_largest_cluster(struct census *census)
{
    const struct topology *topology = census->topology;
    bool expects_data = false, all_answer = true;
    for (size_t i = 0; i < topology->record->identity_count; i++)
        expects_data |= topology->record->identities[i].holds_slots;
    struct node *best = NULL;
    size_t most = 0;
    EACH_NODE (node, topology) {
        all_answer &= answers(node);
        if (!is_undecided(node))
            continue;
        struct acquaintance known = acquaintance_of(census, node);
        bool plausible = known.pods > 1 || (known.outsiders == 0 && !expects_data);
        if (known.knows_slots && plausible && known.pods > most) {
            best = node;
            most = known.pods;
        }
    }
    if (best && (all_answer || !expects_data)) {
        accept(census, best);
        accept_relatives(census);
    }
}

static bool claims_our_slots(const struct topology *topology, const struct node *node)
{
    EACH_NODE (ours, topology)
        for (size_t i = 0; ours->up && i < ours->report->peer_count; i++)
            if (slots_overlap(ours->report->peers[i].slots, node->report->self->slots))
                return true;
    return false;
}

static const char *objection_to_newcomer(const struct census *census, const struct node *node)
{
    const struct topology *topology = census->topology;
    struct acquaintance known = acquaintance_of(census, node);
    if (known.outsiders)
        return "is connected to nodes outside this cluster";
    /* Neither of two files has the better title, so both count, and neither is met. */
    if (files_is_alone(node) && files_are_all_alone(topology))
        return NULL;
    bool blank = !known.knows_slots && node->report->keys == 0;
    if (!blank && (topology->record->formed || claims_our_slots(topology, node)))
        return "has slots or keys that did not come from this cluster";
    return NULL;
}

void membership_guess_identity(const struct topology *topology, struct node *node)
{
    for (size_t i = 0; i < topology->record->identity_count; i++) {
        const struct record_identity *known = &topology->record->identities[i];
        bool in_this_pod = text_equal(known->pod_uid, node->pod->meta.uid);
        bool on_its_volume = known->has_volume && text_equal(known->member, node->pod->member) &&
                             !(node->identity && text_equal(node->identity->pod_uid, node->pod->meta.uid));
        /* Later entries are newer. */
        if ((in_this_pod || on_its_volume) && !topology_node(topology, known->id)) {
            node->identity = known;
            node->id = known->id;
        }
    }
}

static bool has_just_lost_a_pod(const struct topology *topology, struct history *history)
{
    const struct desired_members *desired = topology->snapshot->desired;
    bool any = false;
    for (size_t i = 0; i < desired->count; i++) {
        const struct node *node = topology_pod_of(topology, &desired->members[i]);
        if (!node || !*node->pod->spec.node_name)
            any |= history_lasting(history, "on no node", desired->members[i].member) < SWAP_IS_REAL_MS;
    }
    return any;
}

static struct census take_census(struct arena *arena, struct topology *topology, struct history *history)
{
    struct census census = {
        .arena = arena, .topology = topology, .has_just_lost_a_pod = has_just_lost_a_pod(topology, history)};
    for (size_t i = 0; i < topology->record->identity_count; i++)
        index_add(arena, &census.recorded, topology->record->identities[i].id, 0);
    EACH_NODE (node, topology) {
        if (answers(node))
            index_add(arena, &census.answering, node->report->self->id, 0);
        else
            index_add(arena, &census.silent_ips, node->pod->ip, 0);
        census.has_newcomer |= answers(node) && !has(&census.recorded, node->report->self->id);
    }
    return census;
}

void membership_decide(struct arena *arena, struct topology *topology, struct history *history)
{
    struct census census = take_census(arena, topology, history);
    EACH_NODE (node, topology) {
        if (!answers(node))
            continue;
        /* While two pods show its address, time does not count for the one that is left. */
        bool is_shared = answers_for_another_pod(topology, node);
        if (!is_shared && contradicts_kubelet(&census, node, history))
            node->foreign = "has a new id, though Kubernetes reports no new container";
        else if (is_shared || answers_for_another_member(topology, node, history))
            node->foreign = "has the id of another pod";
    }
    if (!accept_relatives(&census))
        accept_largest_cluster(&census);
    EACH_NODE (node, topology) {
        if (!is_undecided(node))
            continue;
        node->foreign = objection_to_newcomer(&census, node);
        if (!node->foreign)
            accept(&census, node);
    }
    EACH_NODE (node, topology)
        if (!node->up)
            membership_guess_identity(topology, node);
}
