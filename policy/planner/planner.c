#include "policy/planner/planner.h"

#include "policy/planner/operations.h"
#include "policy/planner/regroup.h"
#include "policy/planner/rules.h"
#include "policy/planner/step.h"
#include "policy/planner/tenure.h"
#include "policy/planner/vote.h"
#include "policy/status/diagnose.h"
#include "policy/status/exposure.h"
#include "policy/status/losses.h"
#include "policy/topology/build.h"

static bool may_act(const struct topology *topology, unsigned modes, enum manage needs, unsigned flags)
{
    enum manage manage = topology->settings->manage;
    if (!topology_is_in(topology, modes))
        return false;
    if (settings_are_passive(topology->settings))
        return needs == MANAGE_OBSERVE || (topology->settings->paused && flags & RULE_GUARD);
    if (manage == MANAGE_FULL || topology_is_in(topology, IN_REPLICATION))
        return true;
    /* One MEET before a chart's own `--cluster create` makes that fail. */
    return needs == MANAGE_HEAL && (topology->formed || flags & RULE_ANY_TIME);
}

struct plan *planner_plan(struct arena *arena, const struct snapshot *snapshot, struct history *history)
{
    history_advance(history, snapshot->steady_ms);
    struct plan *plan = ARENA_NEW(arena, struct plan, 1);
    *plan = (struct plan){.arena = arena, .history = history, .again_ms = LOOK_AT_REST_MS};
    plan->topology = topology_build(arena, snapshot, history);

    losses_recall(plan);
    if (topology_is_in(plan->topology, IN_CLUSTER))
        losses_find(plan);
    tenure_review(plan);
    repair_resume(plan);
    if (may_act(plan->topology, IN_CLUSTER, MANAGE_HEAL, 0))
        regroup_prepare(plan);
    if (may_act(plan->topology, IN_CLUSTER, MANAGE_FULL, 0))
        step_plan_moves(plan);
    if (plan->topology->settings->paused)
        operations_suspend(plan);
    else if (may_act(plan->topology, IN_BOTH, MANAGE_HEAL, 0))
        operations_advance(plan);
    else
        operations_drop(plan);
    for (plan->rule = rules; plan->rule != rules + rule_count; plan->rule++)
        if (may_act(plan->topology, plan->rule->modes, plan->rule->needs, plan->rule->flags))
            plan->rule->apply(plan);
    plan->rule = NULL;
    if (topology_is_in(plan->topology, IN_REPLICATION))
        vote_conclude(plan);
    tenure_conclude(plan);
    diagnose(plan);
    struct prognosis prognosis = repair_consider(plan);
    exposure_tell(plan, &prognosis);
    return plan;
}
