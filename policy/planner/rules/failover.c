/* Replacing a primary that is gone. Valkey waits out its node timeout because it cannot tell dead from slow;
 * with proof we need not wait. */
#include "policy/planner/rules.h"

enum {
    WATCH_CLOSELY_MS = 50,
    CLOSE_WATCH_LASTS_MS = 10000,
    ELECTION_MS = 300,
    /* A primary that restarted empty wipes its replica after repl-diskless-sync-delay, 5 s by default. */
    GIVE_UP_ON_VOTES_MS = 1500,
    SILENCE_IS_NEWS_MS = 2000,
    NOT_COMING_BACK_MS = 15000,
    AWAIT_REPLICA_MS = 1000,
    DEAD_LINK_S = 12, /* a live primary pings its replicas every 10 s */
};

/* A shard whose primary must be replaced. */
struct vacancy {
    const char *id;
    const char *proof;
    bool data_lost; /* waiting cannot bring back a better copy than a replica's */
};

/* A new shard has no slots until its first ones have arrived, but their keys are already its own. */
static const char *absent_importer(const struct plan *plan, const struct shard *shard)
{
    bool receives = false;
    for (size_t i = 0; i < plan->move_count; i++)
        receives |= plan->moves[i].to == shard->index;
    for (size_t i = 0; receives && i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        const struct missing_node *parent = topology_missing(plan->topology, node->parent_id);
        if (node->up && !node_is_empty(node) && parent && parent->identity &&
            parent->identity->shard == shard->index)
            return parent->id;
    }
    return NULL;
}

/* A start script may keep a primary without data from listening until a replica is promoted. */
static bool waits_without_data(const struct plan *plan, const struct shard *shard,
                               const struct missing_node *primary)
{
    const struct node *holder = primary->holder;
    const struct container *container = holder ? node_container(holder) : NULL;
    if (!primary->proof || !container || !container->running || holder->report->reach != REACH_REFUSED ||
        primary->identity->has_volume)
        return false;
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->up && shard->members[i]->report->aof)
            return false;
    return history_lasting(plan->history, "not listening", container->id) >= NOT_COMING_BACK_MS;
}

static bool find_vacancy(const struct plan *plan, const struct shard *shard, struct vacancy *vacancy)
{
    if (shard->head) {
        *vacancy = (struct vacancy){shard->head->id, "it restarted without its data", true};
        return shard->head_lost_data;
    }
    const char *id = shard->owner ? shard->owner->id : absent_importer(plan, shard);
    const struct missing_node *missing = id ? topology_missing(plan->topology, id) : NULL;
    if (!missing)
        return false;
    const char *proof =
        missing->given_up ? "it has been silent for longer than takeover-after" : missing->proof;
    *vacancy = (struct vacancy){id, proof, missing->data_lost || waits_without_data(plan, shard, missing)};
    return true;
}

static bool has_usable_copy(const struct node *node, const struct vacancy *vacancy,
                            const struct missing_node *primary)
{
    if (node->wrong_data)
        return false;
    if (node->report->never_synced)
        return vacancy->data_lost && node->report->keys > 0;
    return !node->behind || vacancy->data_lost || (primary && primary->given_up);
}

static int slots_of_parent(const struct node *replica)
{
    return slots_size(report_find_peer(replica->report, replica->parent_id)->slots);
}

static bool is_better(const struct plan *plan, const struct node *node, const struct node *best)
{
    if (node->report->never_synced != best->report->never_synced)
        return best->report->never_synced;
    if (node->report->offset != best->report->offset)
        return node->report->offset > best->report->offset;
    /* One that missed a move claims only part of the shard, and leaves the rest to a second successor. */
    if (slots_of_parent(node) != slots_of_parent(best))
        return slots_of_parent(node) > slots_of_parent(best);
    return choice_is_eligible(plan, node) && !choice_is_eligible(plan, best);
}

/* The pods of a workload that stops do not all turn terminating at one instant. */
static bool is_about_to_end(const struct node *node)
{
    return node->pod->meta.deleting || (node->workload && node->workload->replicas == 0);
}

/* A replica that has missed a probe may have the best copy. */
static bool is_worth_waiting_for(const struct plan *plan, const struct node *node,
                                 const struct vacancy *vacancy)
{
    return node->report->reach == REACH_UNKNOWN && node->identity && !node->identity->holds_slots &&
           !text_equal(node->id, vacancy->id) && text_equal(node->identity->pod_uid, node->pod->meta.uid) &&
           !node->pod->meta.deleting &&
           history_lasting(plan->history, "unheard", node->id) < AWAIT_REPLICA_MS;
}

/* NULL without proof, while any link is alive, or if no replica will do. */
static const struct node *find_successor(const struct plan *plan, const struct shard *shard,
                                         const struct vacancy *vacancy)
{
    const struct missing_node *primary = topology_missing(plan->topology, vacancy->id);
    const struct node *best = NULL;
    bool awaits_a_replica = false;
    if (!GUARD(INVARIANT_FORCE_NEEDS_PROOF, vacancy->proof))
        return NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        awaits_a_replica |= is_worth_waiting_for(plan, node, vacancy);
        if (!node_follows(node, vacancy->id))
            continue;
        /* After a power cut a link shows as up until repl-timeout. */
        bool overruled = shard->head_lost_data || (primary && primary->given_up) ||
                         node->report->link_idle_s >= DEAD_LINK_S;
        if (node->report->link_up && !node->wrong_data && !overruled)
            return NULL;
        /* It would claim what it knows its primary to own, and cannot learn more from one that is gone. */
        const struct peer *parent = report_find_peer(node->report, vacancy->id);
        if (!parent || (shard->owner && parent->slots.count == 0) || is_about_to_end(node) ||
            node->report->self->flags & PEER_NO_FAILOVER || node->linked ||
            !GUARD(INVARIANT_FORCE_NEEDS_PROOF, has_usable_copy(node, vacancy, primary)))
            continue;
        if (!best || is_better(plan, node, best))
            best = node;
    }
    return awaits_a_replica ? NULL : best;
}

struct electorate {
    size_t up;
    size_t silent; /* to us, but perhaps not to the candidate */
};

static struct electorate count_voters(const struct topology *topology, const char *vacant_id)
{
    struct electorate voters = {0};
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (owner->node)
            voters.up++;
        else if (!owner->missing->proof && !owner->missing->given_up && !text_equal(owner->id, vacant_id))
            voters.silent++;
    }
    return voters;
}

static bool can_hold_vote(const struct plan *plan, const struct node *successor,
                          const struct vacancy *vacancy)
{
    struct electorate voters = count_voters(plan->topology, vacancy->id);
    return successor->shard->owner && !election_is_barred(plan, successor) &&
           voters.up + voters.silent >= topology_majority(plan->topology);
}

static bool have_votes_failed(struct plan *plan, const struct node *successor)
{
    return history_age(plan->history, successor->parent_id, successor->id) < 3 * GIVE_UP_ON_VOTES_MS &&
           history_lasting(plan->history, "unelected", successor->id) >= GIVE_UP_ON_VOTES_MS;
}

static const char *announce(struct plan *plan, const struct node *successor, const struct vacancy *vacancy)
{
    return plan_announce(plan, "%s replaces %s in shard %d; %s", successor->name,
                         plan_name_of(plan, vacancy->id), successor->shard->index,
                         span_of(vacancy->proof).at);
}

static void explain_wait(struct plan *plan, const struct shard *shard, const struct vacancy *vacancy)
{
    bool has_replica = false;
    for (size_t i = 0; i < shard->member_count; i++)
        has_replica |= node_follows(shard->members[i], vacancy->id);
    const struct missing_node *primary = topology_missing(plan->topology, vacancy->id);
    const char *name = plan_name_of(plan, vacancy->id);
    /* A primary that only we cannot reach, for a wrong password say, has a problem of its own. */
    if (!plan_has_lasted(plan, "vacancy", vacancy->id, SILENCE_IS_NEWS_MS) ||
        (primary && primary->stranger) ||
        (primary && primary->holder && primary->seems_alive && *primary->holder->report->problem))
        return;
    if (!has_replica && shard->desired_count == 0 && !plan->topology->stopped)
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "Shard %d still has slots, but no workload asks for its pods any more. Bring %s back, "
                     "so that its slots can be moved",
                     shard->index, name);
    else if (!has_replica)
        plan_problem(
            plan, PROBLEM_SHARD_DOWN, NULL,
            "Shard %d has no member up that has its data. Its slots are left alone, since %s or a replica "
            "may come back with it",
            shard->index, name);
    else if (vacancy->proof)
        plan_problem(
            plan, PROBLEM_NO_GOOD_REPLICA, NULL,
            "%s, the primary of shard %d, is down, and no replica is known to be current. Waiting for it to "
            "come back with its data; CLUSTER FAILOVER TAKEOVER on a replica accepts the loss",
            name, shard->index);
    else if (count_voters(plan->topology, vacancy->id).up >= topology_majority(plan->topology))
        plan_problem(plan, PROBLEM_AWAITING_FAILOVER, NULL,
                     "%s, the primary of shard %d, is silent, with no proof that it is gone. Valkey holds an "
                     "election if it stays so for the node timeout",
                     name, shard->index);
    else
        plan_problem(
            plan, PROBLEM_NO_MAJORITY, NULL,
            "%s, the primary of shard %d, is silent, and no majority of primaries is left to vote. There is "
            "no proof that it is gone, and it may still take writes, so there is no takeover. If its node "
            "is dead, taint it out-of-service; shardwarden.io/takeover-after chooses availability",
            name, shard->index);
}

void rule_fast_failover(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        struct vacancy vacancy;
        if (!find_vacancy(plan, shard, &vacancy))
            continue;
        /* Proof, and the replica's link going down, come with no event to wake us. */
        bool fresh = history_lasting(plan->history, "vacancy", vacancy.id) < CLOSE_WATCH_LASTS_MS;
        plan_look_again(plan, fresh ? WATCH_CLOSELY_MS : 10 * WATCH_CLOSELY_MS);
        const struct node *successor = find_successor(plan, shard, &vacancy);
        if (!successor) {
            explain_wait(plan, shard, &vacancy);
            continue;
        }
        shard->busy = true;
        if (!can_hold_vote(plan, successor, &vacancy) || !election_claim_is_current(plan, successor))
            continue;
        const char *message = announce(plan, successor, &vacancy);
        struct action force = {.kind = ACTION_FAILOVER_FORCE, .node = successor};
        int interval_ms = have_votes_failed(plan, successor) ? 2 * GIVE_UP_ON_VOTES_MS : 2 * ELECTION_MS;
        if (!election_is_running(plan, ELECTION_MS) && plan_add_paced(plan, force, message, interval_ms))
            election_begin(plan, successor);
    }
}

/* One at a time: a single takeover can restore the majority. */
void rule_takeover(struct plan *plan)
{
    if (plan->action_count)
        return;
    EACH_SHARD (shard, plan->topology) {
        struct vacancy vacancy;
        const struct node *successor =
            find_vacancy(plan, shard, &vacancy) ? find_successor(plan, shard, &vacancy) : NULL;
        if (!successor || !election_claim_is_current(plan, successor))
            continue;
        /* If those that we cannot see are a majority, the cluster may be working without us. */
        if (count_voters(plan->topology, vacancy.id).silent >= topology_majority(plan->topology))
            continue;
        if (can_hold_vote(plan, successor, &vacancy) && !have_votes_failed(plan, successor))
            continue;
        struct action takeover = {.kind = ACTION_FAILOVER_TAKEOVER, .node = successor};
        if (!election_is_running(plan, ELECTION_MS) &&
            plan_add_paced(plan, takeover, announce(plan, successor, &vacancy), 2 * ELECTION_MS)) {
            election_begin(plan, successor);
            return;
        }
    }
}
