/* Without cluster mode a server obeys any REPLICAOF, and whoever follows the wrong one loses its keys. */
#include "policy/planner/gate/invariants.h"
#include "policy/planner/vote.h"
#include "policy/topology/replication/streams.h"

/* Those that may be cut off together with the primary, and go on acknowledging its writes. */
static int64_t count_unseen_replicas(const struct topology *topology, const struct missing_node *primary)
{
    int64_t count = 0;
    EACH_NODE (node, topology) {
        const struct container *container = node_container(node);
        count += node != primary->holder && node->report->reach == REACH_UNKNOWN && *node->pod->ip &&
                 !(container && container->ended);
    }
    for (const struct missing_node *mate = topology->missing;
         mate != topology->missing + topology->missing_count; mate++)
        count += mate != primary && !mate->proof &&
                 !(mate->holder && text_equal(mate->holder->pod->meta.uid, mate->identity->pod_uid));
    return count;
}

const char *check_primary_has_stopped(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *node = action->node;
    const struct vacancy *vacancy = &node->shard->vacancy;
    int64_t min_replicas = topology->record->reign.min_replicas;
    if (!vacancy->proof || !node->heir)
        return "there is no proof that the primary is gone";
    if (vacancy->by_silence && !vacancy->is_overdue && min_replicas &&
        count_unseen_replicas(topology, vacancy->missing) >= min_replicas)
        return "replicas that are silent too may be keeping it writable";
    /* Only then are the copies final, and can no link come back to let the old primary take writes. */
    EACH_NODE (mate, topology)
        if (action->kind == ACTION_PROMOTE && vote_must_park(mate, node))
            return arena_printf(plan->arena, "%s has yet to be fenced", mate->name);
    return NULL;
}

static bool is_wanted(const struct topology *topology, const char *member)
{
    for (size_t i = 0; i < topology->snapshot->desired->count; i++)
        if (text_equal(topology->snapshot->desired->members[i].member, member))
            return true;
    return false;
}

/* It has started since the primary fell silent, with more keys. It may have gone on copying that behind a
 * partition, or lack some deletes, and only the primary can tell. A home that had ended copies nobody. */
static bool has_rival_log(struct plan *plan, const struct node *node)
{
    int64_t vacant_ms = history_lasting(plan->history, "vacant", plan->topology->reigning->id);
    EACH_NODE (mate, plan->topology)
        if (mate->heir && !(mate->starts_as_primary && mate->before && mate->before->ended_first) &&
            mate->copy.is_latest && mate->copy.position == NO_POSITION &&
            mate->report->keys > node->report->keys && mate->report->uptime_s * 1000 <= vacant_ms)
            return true;
    return false;
}

/* A snapshot is most often older than a replica that lags, but is complete after a clean stop. That shows as
 * soon as it has been loaded. */
static bool may_primary_return_with_more(struct plan *plan, const struct missing_node *primary,
                                         const struct node *node)
{
    if (!node->copy.is_live ||
        (primary->identity->has_log && (node->copy.is_behind || has_rival_log(plan, node))))
        return true;
    if (node->shard->vacancy.by_silence)
        return false;
    return !plan_has_lasted(plan, "awaited", primary->identity->member, AWAIT_RESTART_MS) ||
           (primary->holder && primary->holder->report->reach == REACH_LOADING);
}

static bool has_overtaken(const struct topology *topology, const struct node *node,
                          const struct missing_node *mate)
{
    const struct record_identity *identity = mate->identity;
    /* One that is silent may have joined the primary on the other side of a partition. */
    if (!missing_is_overtaken(mate) || (!mate->proof && node->shard->vacancy.by_silence))
        return false;
    struct data_copy most = streams_weigh(topology->streams, identity->overtaken_in, identity->overtaken_at);
    return node->copy.recency != most.recency ? node->copy.recency > most.recency
                                              : node->copy.shared >= most.shared;
}

static bool may_return_with_more(struct plan *plan, const struct missing_node *mate, const struct node *node)
{
    const struct topology *topology = plan->topology;
    int recency = node->copy.is_latest ? (int)topology->streams.count : node->copy.recency;
    if (!mate->may_return)
        return false;
    /* Before the first reign the record places only the copies of a dispute. */
    if (!topology->reigning)
        return mate->recency && !node->copy.is_live && is_wanted(topology, mate->identity->member);
    if (node->copy.is_primarys)
        return node->copy.is_in_doubt && mate->recency == recency && !mate->identity->is_left_behind &&
               is_wanted(topology, mate->identity->member);
    if (mate->recency > recency)
        return true;
    if (text_equal(mate->identity->member, topology->reigning->member) && mate->recency == recency)
        return (mate->identity->has_own_writes && mate->identity->has_log) ||
               (!node->current && may_primary_return_with_more(plan, mate, node));
    /* Where keys are likely lost, every member is heard: it may have synced since we last saw it. */
    if (!node->current &&
        (!node->copy.is_live || (node->copy.is_behind && !has_overtaken(topology, node, mate))))
        return is_wanted(topology, mate->identity->member) ||
               (mate->holder && !mate->holder->pod->meta.deleting);
    /* One that has only missed a probe. */
    return mate->recency == recency && !mate->proof && mate->holder && !mate->holder->pod->meta.deleting &&
           history_lasting(plan->history, "vacant", topology->reigning->id) < AWAIT_REPLICA_MS;
}

/* It runs, and the record cannot tell what it has. Even a server that saves nothing finds the file of its
 * last full sync. */
static bool has_unknown_keys(struct plan *plan, const struct node *mate, const struct node *node)
{
    /* A kubelet tells of a new container a moment late, and starts one that has ended again. */
    int64_t patience_ms =
        node_has_unrecorded_container(mate) || !node->copy.recency ? AWAIT_RESTART_MS : AWAIT_STATUS_MS;
    if (!mate->up && *mate->pod->spec.node_name && !mate->pod->meta.deleting &&
        !text_equal(mate->pod->meta.uid, plan->topology->reigning ? plan->topology->reigning->pod_uid : "") &&
        topology_lasting_in_touch(plan->topology, plan->history, "awaited status", mate->pod->meta.uid) <
            patience_ms)
        return true;
    return mate->report->reach == REACH_LOADING || (mate->foreign && mate->host->ready) ||
           (mate->report->reach == REACH_UNKNOWN && node_has_unrecorded_container(mate) &&
            !mate->pod->meta.deleting);
}

const char *check_newest_copy(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *node = action->node;
    const struct vacancy *vacancy = &node->shard->vacancy;
    const char *better = NULL;
    EACH_NODE (mate, topology)
        if (mate->heir && vote_has_better_copy(mate, node) &&
            vote_count_better_copies(mate) < vote_count_better_copies(node))
            return arena_printf(plan->arena, "%s has newer keys than %s", mate->name, node->name);
    for (size_t i = 0; i < topology->missing_count; i++)
        if (may_return_with_more(plan, &topology->missing[i], node))
            better = arena_join(plan->arena, better, " and ", topology->missing[i].identity->member);
    bool lacks_keys = !node->copy.is_primarys && (!node->copy.is_live || node->copy.is_behind);
    EACH_NODE (mate, topology) {
        /* Asked of each, so that the waits run side by side. */
        bool is_unknown =
            lacks_keys && (has_unknown_keys(plan, mate, node) || (vacancy->awaits_everyone && !mate->up));
        bool is_unsettled = node->current ? mate->is_presumed && mate->copy.is_primarys
                                          : mate->is_presumed || mate->copy.awaits_claims;
        if (!better && (is_unknown || is_unsettled))
            better = mate->name;
    }
    better = !better && lacks_keys ? vacancy->unheard_member : better;
    return better && !vacancy->is_overdue
               ? arena_printf(plan->arena, "%s may have newer keys than %s", better, node->name)
               : NULL;
}

const char *check_caught_up(struct plan *plan, const struct action *action)
{
    const struct pause_receipt *pause = &plan->topology->snapshot->pause;
    const struct node *node = action->node, *head = node->shard->head;
    if (!head || !pause->paused || !text_equal(pause->run_id, head->id))
        return "the primary's writes are not paused";
    bool has_all = node->report->replica ? node->linked && node->report->offset >= head->report->offset
                                         : report_has_all_writes_of(node->report, head->report);
    return has_all ? NULL : arena_printf(plan->arena, "%s has yet to catch up", node->name);
}

const char *check_vote_on_record(struct plan *plan, const struct action *action)
{
    return text_equal(plan->topology->record->vote.run_id, action->node->id)
               ? NULL
               : "the vote is not on record yet";
}

const char *check_may_demote(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *node = action->node, *head = node->shard->head;
    const struct node *parent = topology_node(topology, node->parent_id);
    if (node->is_contested || (parent && parent->is_contested))
        return arena_printf(plan->arena, "%s has keys that no record can weigh", node->name);
    bool has_reign = head ? topology->reigning && text_equal(head->id, topology->reigning->id)
                          : node->shard->vacancy.id != NULL;
    if (node == head || !has_reign)
        return "no other primary is on record";
    /* A fence costs no key. To follow costs all that the other lacks. */
    if (action->kind != ACTION_FOLLOW)
        return NULL;
    if (node->is_presumed)
        return arena_printf(plan->arena, "Kubernetes has yet to show that the server is %s's", node->name);
    bool is_to_successor = node->linked && text_equal(topology->record->vote.run_id, action->other->id);
    if (!head || (action->other != head && !is_to_successor))
        return arena_printf(plan->arena, "%s is not the primary", action->other->name);
    return NULL;
}
