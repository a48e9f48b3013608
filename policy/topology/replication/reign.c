/* Who leads. The primary is the process that the record names, and not whichever calls itself one. */
#include "policy/model/keys.h"
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

static const struct owner *add_owner(struct arena *arena, struct topology *topology, const char *id)
{
    struct owner *owner = ARENA_PUSH(arena, topology->owners, topology->owner_count);
    *owner = (struct owner){
        .id = id, .node = topology_node(topology, id), .missing = topology_missing(topology, id)};
    slots_add(arena, &owner->slots, 0, topology->snapshot->slot_count - 1);
    index_add(arena, &topology->owner_ids, id, 0);
    return owner;
}

/* Under `observe` and `paused` someone else decides, and the record follows. */
static struct node *find_head(struct topology *topology)
{
    struct node *reigning = topology->reigning ? topology_node(topology, topology->reigning->id) : NULL;
    if (reigning && !reigning->report->replica)
        return reigning;
    if (late_files_need_election(topology))
        return NULL;
    return !topology->reigning || settings_are_passive(topology->settings) ? adoption_find_primary(topology)
                                                                           : NULL;
}

static bool is_overdue(const struct topology *topology, struct history *history, const char *id)
{
    int64_t patience_ms = topology->settings->takeover_after_ms;
    return patience_ms != TAKEOVER_NEVER && history_lasting(history, "vacant", id) >= patience_ms;
}

static struct vacancy vacancy_of(struct topology *topology, struct history *history)
{
    if (late_files_need_election(topology))
        return (struct vacancy){.id = "",
                                .proof = "no primary has any key",
                                .is_overdue = is_overdue(topology, history, ""),
                                .awaits_everyone = true};
    if (!topology->reigning)
        return adoption_needs_election(topology)
                   ? (struct vacancy){.id = "",
                                      .proof = adoption_disputed_stream(topology)
                                                   ? "it has restarted without its latest keys"
                                                   : "no primary has any key",
                                      .is_overdue = is_overdue(topology, history, "")}
                   : (struct vacancy){0};
    const char *id = topology->reigning->id;
    struct missing_node *missing = topology_missing(topology, id);
    struct vacancy vacancy = missing ? silence_judge(topology, missing, history)
                                     : (struct vacancy){.id = id, .proof = "it has become a replica"};
    vacancy.is_overdue = is_overdue(topology, history, id);
    vacancy.is_homes = topology->reigning->starts_as_primary;
    return vacancy;
}

/* A pod that is being deleted may have run while its kubelet could not say so. */
static bool may_have_unknown_disk(const struct node *node)
{
    return !node->before && pod_has_lasting_volume(node->pod) &&
           ((node->report->reach == REACH_UNKNOWN && node_has_unrecorded_container(node)) ||
            (node->pod->meta.deleting && *node->pod->spec.node_name));
}

/* That lasts, through any number of pods, until the member answers. */
static const char *find_unheard_member(const struct topology *topology, struct history *history)
{
    const struct desired_members *desired = topology->snapshot->desired;
    const char *found = NULL;
    for (const struct desired_member *one = desired->members; one != desired->members + desired->count;
         one++) {
        const struct node *node = topology_pod_of(topology, one);
        bool was_unheard = history_age(history, "unheard", one->member) != HISTORY_NEVER;
        if ((node && node_is_identified(node)) || !(was_unheard || (node && may_have_unknown_disk(node))))
            continue;
        (void)history_lasting(history, "unheard", one->member);
        found = one->member;
    }
    return found;
}

/* Its member has never been on record, so its keys are not known to be an older copy. */
static bool is_stranger(const struct topology *topology, const struct node *node)
{
    return topology->reigning && node->up && !node->report->replica && node->report->keys > 0 &&
           !node->before && !node->copy.recency;
}

/* Without a primary no replica is linked, and those that were in sync still have the best there is to read.
 */
static bool serves_reads(const struct node *node, struct history *history)
{
    const struct node *head = node->shard->head;
    bool did = pairs_get(&node->pod->meta.labels, LABEL_IN_SYNC) != NULL;
    if (node->report->reach == REACH_UNKNOWN && !node->pod->meta.deleting)
        return did && (!head ||
                       history_lasting(history, "unheard reader", node->pod->meta.uid) < SHORTAGE_IS_REAL_MS);
    if (!node->up || !node->report->replica || node->leaving)
        return false;
    return head ? node_is_in_sync(node) : did && node->copy.is_live;
}

void reign_find(struct arena *arena, struct topology *topology, struct history *history)
{
    struct shard *shard = topology->shards;
    struct node *head = shard->head = find_head(topology);
    shard->operation = record_operation_of(arena, topology->record, 0);
    if (head || topology->reigning)
        shard->owner = add_owner(arena, topology, head ? head->id : topology->reigning->id);
    if (head)
        head->slots = ((struct peer *)head->report->self)->slots = shard->owner->slots;
    else
        shard->vacancy = vacancy_of(topology, history);
    shard->vacancy.owner = head ? NULL : shard->owner;
    shard->vacancy.unheard_member = find_unheard_member(topology, history);
    EACH_NODE (node, topology) {
        node->is_contested |= node != head && is_stranger(topology, node);
        node->heir = shard->vacancy.id && node_is_identified(node) && !node->is_contested;
        node->serves_reads = serves_reads(node, history);
    }
}
