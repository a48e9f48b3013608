/* Which shards lack a primary with their keys, and what is known of that primary. */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

/* A start script may keep a primary without data from listening until a replica is promoted. */
static bool waits_without_data(const struct shard *shard, const struct missing_node *primary,
                               struct history *history)
{
    const struct node *holder = primary->holder;
    const struct container *container = holder ? node_container(holder) : NULL;
    if (!primary->proof || !container || !container->running || holder->report->reach != REACH_REFUSED ||
        primary->identity->has_volume)
        return false;
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->up && shard->members[i]->report->aof)
            return false;
    return history_lasting(history, "not listening", container->id) >= AWAIT_RESTART_MS;
}

/* No view shows its slots, but their keys are its own: a new shard's first ones have yet to arrive, or all
 * who heard of a handover are gone. */
static const char *absent_keeper(const struct topology *topology, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        const struct missing_node *parent = topology_missing(topology, node->parent_id);
        if (node->up && !node_is_empty(node) && parent && parent->identity &&
            parent->identity->shard == shard->index &&
            (shard->operation.incoming.count || (parent->identity->holds_slots && topology->unowned.count)))
            return parent->id;
    }
    return NULL;
}

static const struct owner *absent_owner(const struct shard *shard)
{
    if (shard->owner && shard->owner->missing)
        return shard->owner;
    for (size_t i = 0; shard->rival && shard->rival->missing && i < shard->member_count; i++)
        if (node_follows(shard->members[i], shard->rival->id))
            return shard->rival;
    return NULL;
}

static struct vacancy vacancy_of(const struct topology *topology, const struct shard *shard,
                                 struct history *history)
{
    if (shard->head_lost_data)
        return (struct vacancy){.id = shard->head->id,
                                .owner = shard->owner,
                                .proof = "it restarted without its data",
                                .keys_lost = true,
                                .wipes_replicas = true};
    const struct owner *owner = absent_owner(shard);
    const char *id = owner ? owner->id : shard->head ? NULL : absent_keeper(topology, shard);
    const struct missing_node *missing = id ? topology_missing(topology, id) : NULL;
    if (!missing)
        return (struct vacancy){0};
    return (struct vacancy){
        .id = id,
        .owner = owner,
        .missing = missing,
        .proof = missing->given_up ? "it has been silent for longer than takeover-after" : missing->proof,
        .keys_lost = missing->keys_lost || waits_without_data(shard, missing, history),
        .wipes_replicas = missing->lost_its_address,
    };
}

/* A kubelet that is slow to report, or cut off, may have started it again where we cannot see. */
static bool may_have_served_again(const struct missing_node *primary, struct history *history)
{
    const struct node *holder = primary && primary->identity ? primary->holder : NULL;
    if (!holder || !*holder->pod->spec.node_name)
        return false;
    bool is_idle = holder->report->reach == REACH_REFUSED || holder->report->reach == REACH_LOADING;
    bool has_ended_for_good = holder->pod->meta.deleting &&
                              text_equal(holder->pod->meta.uid, primary->identity->pod_uid) && primary->gone;
    return !is_idle && !has_ended_for_good &&
           history_lasting(history, "out of sight", primary->id) > RESTART_TAKES_MS;
}

/* Between two looks that are far apart, a whole process can come and go. */
static void note_gaps_in_watch(const struct missing_node *primary, struct history *history)
{
    if (!primary || !primary->identity)
        return;
    const char *run_id = primary->identity->run_id;
    int64_t gap_ms = history_age(history, "seen ended", run_id);
    if ((gap_ms != HISTORY_NEVER && gap_ms > RESTART_TAKES_MS + SNAPSHOT_LIFETIME_MS) ||
        history_age(history, "unwatched", run_id) != HISTORY_NEVER)
        history_stamp(history, "unwatched", run_id);
    if (primary->proof)
        history_stamp(history, "seen ended", run_id);
}

/* Only the last process with that id counts: a later one has a stream of its own. */
static bool is_current(const struct topology *topology, const struct node *replica, const char *primary_id,
                       struct history *history)
{
    const struct record_identity *primary = record_find_identity(topology->record, primary_id);
    const struct sighting *last = primary ? topology_sighting(topology, primary->run_id) : NULL;
    const struct report *copy = replica->report;
    return last && last->unseen_ms <= LAST_SECOND_MS && !copy->never_synced &&
           text_equal(last->replication_id, copy->replication_id) && copy->offset >= last->offset &&
           history_age(history, "unwatched", primary->run_id) == HISTORY_NEVER &&
           history_age(history, RESTARTED_SINCE, primary->run_id) == HISTORY_NEVER;
}

/* One that missed a failover still follows the primary before last, and may now have the only copy. */
static bool is_heir(const struct topology *topology, const struct node *node)
{
    const struct vacancy *vacancy = &node->shard->vacancy;
    if (node_follows(node, vacancy->id))
        return true;
    if (!node->up || !vacancy->keys_lost || !vacancy->missing || node_is_empty(node))
        return false;
    /* That one may be back, as a replica without keys. */
    const struct node *deposed = topology_node(topology, node->parent_id);
    if (deposed)
        return node_follows(deposed, vacancy->id) && deposed->report->keys == 0;
    const struct missing_node *parent = topology_missing(topology, node->parent_id);
    return parent && !topology_owner(topology, parent->id) &&
           (!parent->identity || parent->identity->shard == node->shard->index);
}

void vacancies_find(struct topology *topology, struct history *history)
{
    EACH_SHARD (shard, topology) {
        shard->vacancy = vacancy_of(topology, shard, history);
        note_gaps_in_watch(shard->vacancy.missing, history);
        bool is_unseen = may_have_served_again(shard->vacancy.missing, history);
        for (size_t i = 0; shard->vacancy.id && i < shard->member_count; i++) {
            struct node *node = shard->members[i];
            node->heir = is_heir(topology, node);
            node->current = !is_unseen && node_follows(node, shard->vacancy.id) &&
                            is_current(topology, node, shard->vacancy.id, history);
        }
    }
}
