#include "policy/planner/gate.h"

#include "base/memory.h"
#include "policy/planner/gate/invariants.h"

#define KIND(name) (1U << ACTION_##name)
#define FORCED (KIND(FAILOVER_FORCE) | KIND(FAILOVER_TAKEOVER))
#define BY_VOTE (KIND(ELECT) | KIND(PROMOTE))
/* But for the forced failovers, which cannot wait; and a raised epoch, which a MEET may have to wait for. */
#define SPREAD_BY_GOSSIP \
    (KIND(FAILOVER) | KIND(SEIZE_SLOTS) | KIND(MIGRATE_SLOTS) | KIND(MOVE_KEYS) | KIND(FORGET))
#define HARMLESS                                                                                       \
    (KIND(STOP_REPLICA_MIGRATION) | KIND(SET_ZONE) | KIND(SET_PRIMARY_AUTH) | KIND(CANCEL_MIGRATION) | \
     KIND(SET_PING_PERIOD) | KIND(SET_TLS_REPLICATION) | KIND(COPY_LOGIN))

static const struct {
    enum invariant invariant;
    unsigned modes, kinds;
    invariant_check *check;
} checks[] = {
    {INVARIANT_OUR_OWN, IN_BOTH, ~KIND(RELEASE), check_our_own},
    {INVARIANT_OUR_OWN, IN_CLUSTER, SPREAD_BY_GOSSIP, check_no_twin},
    {INVARIANT_PROOF, IN_CLUSTER, FORCED, check_proof},
    {INVARIANT_PROOF, IN_REPLICATION, BY_VOTE, check_primary_has_stopped},
    {INVARIANT_CURRENT_COPY, IN_CLUSTER, FORCED, check_current_copy},
    {INVARIANT_CURRENT_COPY, IN_REPLICATION, BY_VOTE, check_newest_copy},
    {INVARIANT_HANDOVER_NEEDS_LINK, IN_BOTH, KIND(FAILOVER), check_link},
    {INVARIANT_HANDOVER_NEEDS_LINK, IN_CLUSTER, KIND(FAILOVER), check_votes},
    {INVARIANT_HANDOVER_NEEDS_LINK, IN_REPLICATION, KIND(SWITCH), check_caught_up},
    {INVARIANT_VOTE_FIRST, IN_REPLICATION, KIND(PROMOTE) | KIND(SWITCH), check_vote_on_record},
    {INVARIANT_CURRENT_CLAIM, IN_CLUSTER, FORCED | KIND(FAILOVER), check_inherited_claim},
    {INVARIANT_CURRENT_CLAIM, IN_CLUSTER,
     KIND(RAISE_EPOCH) | KIND(SEIZE_SLOTS) | KIND(MIGRATE_SLOTS) | KIND(MOVE_KEYS), check_own_claim},
    {INVARIANT_CURRENT_CLAIM, IN_CLUSTER, KIND(MEET), check_successor_comes_first},
    {INVARIANT_CURRENT_CLAIM, IN_CLUSTER, KIND(MEET), check_views_depose_nobody},
    {INVARIANT_ASSIGN_LOST_SLOTS_ONLY, IN_CLUSTER, KIND(ADD_SLOTS) | KIND(SEIZE_SLOTS), check_slots_are_lost},
    {INVARIANT_KEEP_A_COPY, IN_CLUSTER, KIND(REPLICATE), check_may_follow},
    {INVARIANT_KEEP_A_COPY, IN_CLUSTER, KIND(RESET), check_may_reset},
    {INVARIANT_KEEP_A_COPY, IN_CLUSTER, KIND(MEET), check_files_are_known},
    {INVARIANT_KEEP_A_COPY, IN_REPLICATION, KIND(FENCE) | KIND(FOLLOW), check_may_demote},
    {INVARIANT_KEEP_A_COPY, IN_BOTH, KIND(RELEASE) | KIND(EVICT), check_may_leave},
    {INVARIANT_KEEP_A_COPY, IN_CLUSTER, KIND(RELEASE), check_may_shrink},
    {INVARIANT_FORGET_GHOSTS_ONLY, IN_CLUSTER, KIND(FORGET), check_ghost},
    {INVARIANT_STEP_NEEDS_REPLICA, IN_CLUSTER, KIND(MIGRATE_SLOTS) | KIND(MOVE_KEYS),
     check_target_has_replica},
};

const char *gate_refusal(struct plan *plan, const struct action *action)
{
    const char *refusal = NULL;
    for (size_t i = 0; i < COUNT_OF(checks) && !refusal; i++)
        if (topology_is_in(plan->topology, checks[i].modes) && checks[i].kinds >> action->kind & 1 &&
            checks[i].invariant != removed_invariant)
            refusal = checks[i].check(plan, action);
    return refusal;
}

static void add(struct plan *plan, struct action action, const char *message)
{
    action.rule = plan->rule;
    action.message = message;
    *ARENA_PUSH(plan->arena, plan->actions, plan->action_count) = action;
    plan_look_again(plan, LOOK_AFTER_ACTION_MS);
}

bool gate_admit(struct plan *plan, struct action action, const char *message)
{
    if (gate_refusal(plan, &action))
        return false;
    add(plan, action, message);
    return true;
}

bool gate_admit_paced(struct plan *plan, struct action action, const char *message, int interval_ms)
{
    /* An action that is dropped must not use up its turn. */
    bool is_dropped = plan->topology->snapshot->only_fails_over && !(plan->rule->flags & RULE_URGENT);
    if (is_dropped || gate_refusal(plan, &action) ||
        !history_due(plan->history, plan->rule->id, action.node->report->run_id, interval_ms))
        return false;
    add(plan, action, message);
    return true;
}

bool gate_has_expired(const struct snapshot *snapshot, const struct action *action, int64_t steady_ms)
{
    return removed_invariant != INVARIANT_FRESH_SNAPSHOT && !(HARMLESS >> action->kind & 1) &&
           steady_ms - snapshot->steady_ms > SNAPSHOT_LIFETIME_MS;
}
