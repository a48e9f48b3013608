/* Replacing a primary that is gone. Valkey waits out its node timeout because it cannot tell dead from slow;
 * with proof we need not wait. */
#include "policy/planner/election.h"
#include "policy/planner/rules.h"
#include "policy/planner/succession.h"
#include "policy/planner/tenure.h"
#include "policy/status/symptoms.h"

static bool has_heir(const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->heir)
            return true;
    return false;
}

/* A primary that only we cannot reach, for a wrong password say, has a problem of its own. */
static bool may_be_serving(const struct missing_node *primary)
{
    const struct node *holder = primary->holder;
    return primary->stranger ||
           (holder && (holder->report->unasked || (primary->seems_alive && *holder->report->problem)));
}

static void explain_lack_of_replica(struct plan *plan, const struct shard *shard)
{
    const char *name = topology_name_of(plan->topology, shard->vacancy.id);
    if (shard->desired_count == 0 && !plan->topology->stopped)
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "Shard %d still has slots, but no workload asks for its pods any more. Bring %s back, "
                     "so that its slots can be moved",
                     shard->index, name);
    else
        plan_problem(
            plan, PROBLEM_SHARD_DOWN, NULL,
            "Shard %d has no member up that has its data. Its slots are left alone, since %s or a replica "
            "may come back with it",
            shard->index, name);
}

static void explain_wait(struct plan *plan, const struct shard *shard)
{
    const struct topology *topology = plan->topology;
    const struct vacancy *vacancy = &shard->vacancy;
    const char *name = topology_name_of(topology, vacancy->id), *obstacle = succession_obstacle(plan, shard);
    if (!plan_has_lasted(plan, "vacancy", vacancy->id, VACANCY_IS_NEWS_MS) ||
        (vacancy->missing && may_be_serving(vacancy->missing)) || symptoms_explain_vacancy(plan, shard))
        return;
    /* A huge key can keep a primary and its replica from answering at once. */
    if (!has_heir(shard) && vacancy->missing && !vacancy->proof && vacancy->missing->seems_alive)
        return;
    if (!has_heir(shard))
        explain_lack_of_replica(plan, shard);
    else if (vacancy->missing && !vacancy->missing->identity && topology_is_all_up(topology))
        plan_problem(
            plan, PROBLEM_NO_GOOD_REPLICA, NULL,
            "Node %s, the primary of shard %d, is none of the pods, and does not answer. Bring it back with "
            "its volume; CLUSTER FAILOVER TAKEOVER on a replica accepts the loss",
            name, shard->index);
    else if (vacancy->proof)
        plan_problem(
            plan, PROBLEM_NO_GOOD_REPLICA, NULL,
            "%s, the primary of shard %d, is down, and no replica is known to be current: %s. %s; CLUSTER "
            "FAILOVER TAKEOVER on a replica accepts the loss",
            name, shard->index, obstacle ? obstacle : "none may be promoted",
            vacancy->keys_lost ? "Waiting for the best copy" : "Waiting for it to come back with its data");
    else if (election_count_voters(topology, vacancy->id).up >= topology_majority(topology))
        plan_problem(plan, PROBLEM_AWAITING_FAILOVER, NULL,
                     "%s, the primary of shard %d, is silent, with no proof that it is gone. Valkey holds an "
                     "election if it stays so for the node timeout",
                     name, shard->index);
    else if (!topology_is_shut_out(topology))
        plan_problem(
            plan, PROBLEM_NO_MAJORITY, NULL,
            "%s, the primary of shard %d, is silent, and no majority of primaries is left to vote. There is "
            "no proof that it is gone, and it may still take writes, so there is no takeover. If its node "
            "is dead, taint it out-of-service; shardwarden.io/takeover-after chooses availability",
            name, shard->index);
}

static void promote(struct plan *plan, struct shard *shard, enum action_kind kind, int interval_ms)
{
    const struct node *successor = topology_node(plan->topology, shard->operation.to);
    const char *message = plan_announce(plan, "%s replaces %s in shard %d; %s", successor->name,
                                        topology_name_of(plan->topology, shard->vacancy.id), shard->index,
                                        span_of(shard->vacancy.proof).at);
    shard->busy = true;
    if (!election_is_running(plan, FORCED_ELECTION_MS) &&
        gate_admit_paced(plan, succession_action(plan, successor, kind), message, interval_ms)) {
        election_begin(plan, successor);
        tenure_expect(plan, successor, kind == ACTION_FAILOVER_FORCE ? CAUSE_FAILOVER : CAUSE_TAKEOVER,
                      span_of(shard->vacancy.proof).at);
    }
}

void rule_fast_failover(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology) {
        if (shard->vacancy.id)
            plan_watch(plan, "vacancy", shard->vacancy.id, LOOK_CLOSELY_MS);
        if (shard->operation.phase == PHASE_AWAITING_SUCCESSOR)
            explain_wait(plan, shard);
        if (shard->operation.phase != PHASE_ELECTING)
            continue;
        bool have_failed =
            succession_have_votes_failed(plan, topology_node(plan->topology, shard->operation.to));
        promote(plan, shard, ACTION_FAILOVER_FORCE,
                2 * (have_failed ? GIVE_UP_ON_VOTES_MS : FORCED_ELECTION_MS));
    }
}

/* One at a time, as with any election: a single takeover can restore the majority. */
void rule_takeover(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology)
        if (shard->operation.phase == PHASE_TAKING_OVER)
            promote(plan, shard, ACTION_FAILOVER_TAKEOVER, 2 * FORCED_ELECTION_MS);
}
