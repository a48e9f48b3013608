#include "policy/planner/operations.h"

#include "base/memory.h"
#include "policy/planner/handover.h"
#include "policy/planner/step.h"
#include "policy/planner/succession.h"
#include "policy/planner/switchover.h"
#include "policy/planner/vote.h"

#define IN(name) (1U << PHASE_##name)
#define IN_FAILOVER (IN(AWAITING_SUCCESSOR) | IN(ELECTING) | IN(TAKING_OVER))
#define IN_ANY ((1U << PHASE_COUNT) - 1)

static bool is_emptied(const struct topology *topology, const struct shard *shard)
{
    if (!shard->draining || shard->owner || topology->unowned.count || topology_is_moving_slots(topology) ||
        topology_is_in_step(topology))
        return false;
    bool is_in_cluster = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *member = shard->members[i];
        if (member->up && !node_is_empty(member))
            return false;
        is_in_cluster |= member->up && member->report->peer_count > 1;
    }
    return is_in_cluster;
}

static bool retirement_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    (void)next;
    return is_emptied(plan->topology, shard);
}

static bool retirement_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return !retirement_is_due(plan, shard, next);
}

/* A test keeps docs/failures.md in step with this table. */
const struct transition transitions[] = {
    {IN_CLUSTER, IN_ANY, PHASE_AWAITING_SUCCESSOR, succession_must_wait,
     "The primary is gone, and no replica may replace it yet"},
    {IN_CLUSTER, IN_ANY, PHASE_ELECTING, succession_can_vote,
     "A replica may replace it, and a vote can be held"},
    {IN_CLUSTER, IN_ANY, PHASE_TAKING_OVER, succession_cannot_vote,
     "A replica may replace it, and no vote can be held"},
    {IN_REPLICATION, IN_ANY, PHASE_AWAITING_SUCCESSOR, vote_must_wait,
     "The primary is away, and no member may replace it yet"},
    {IN_REPLICATION, IN_ANY, PHASE_ELECTING, vote_can_be_cast,
     "The member with the best copy may replace it"},
    {IN_CLUSTER, IN_FAILOVER, PHASE_IMPORTING, succession_resumes_step,
     "The shard has a primary, and a step is unfinished"},
    {IN_BOTH, IN_FAILOVER, PHASE_IDLE, succession_is_over, "The shard has a primary"},

    {IN_CLUSTER, IN(IMPORTING) | IN(REUNITING), PHASE_COPYING, step_has_arrived,
     "The primary owns the step's slots"},
    {IN_CLUSTER, IN(IMPORTING) | IN(REUNITING), PHASE_IDLE, step_came_to_nothing,
     "The step ended, and brought no key"},
    {IN_CLUSTER, IN(COPYING), PHASE_IDLE, step_is_copied,
     "A replica has the step's keys, and knows its slots"},
    {IN_CLUSTER, IN(SENDING), PHASE_IDLE, step_needs_no_source, "No step takes slots from here"},
    {IN_CLUSTER, IN(HANDING_OVER), PHASE_IDLE, handover_is_over,
     "The replica has taken over, or no longer can or need"},
    {IN_CLUSTER, IN(SPREADING), PHASE_IDLE, handover_spread_is_over,
     "The replica has taken over, or the calm has ended"},
    {IN_CLUSTER, IN(RETIRING), PHASE_IDLE, retirement_is_over, "The members are reset, or are wanted again"},

    {IN_CLUSTER, IN(IDLE) | IN(SPREADING), PHASE_HANDING_OVER, handover_is_requested,
     "A person has asked for a replica to be promoted, and it can take over"},
    {IN_CLUSTER, IN(IDLE) | IN(SPREADING), PHASE_HANDING_OVER, handover_relief_is_due,
     "The primary cannot save, and a replica that can is in sync"},
    {IN_CLUSTER, IN(IDLE) | IN(SPREADING), PHASE_HANDING_OVER, handover_is_due,
     "The primary is to leave, and a replica can take over"},
    {IN_CLUSTER, IN(IDLE), PHASE_IMPORTING, step_was_abandoned,
     "Slots on their way here were left half migrated"},
    {IN_CLUSTER, IN(IDLE), PHASE_REUNITING, step_can_reunite, "The shard has a second primary"},
    {IN_CLUSTER, IN(IDLE), PHASE_IMPORTING, step_is_due,
     "Slots are meant for here, and no other step is unfinished"},
    {IN_CLUSTER, IN(IDLE), PHASE_SENDING, step_needs_source, "A step takes slots from here"},
    {IN_CLUSTER, IN(IDLE), PHASE_RETIRING, retirement_is_due, "The shard is to go, and is empty"},
    {IN_CLUSTER, IN(IDLE), PHASE_SPREADING, handover_spread_is_due,
     "With another primary here, the cluster survives more"},

    {IN_REPLICATION, IN(SWITCHING), PHASE_IDLE, switchover_is_over,
     "The replica has taken over, or has not caught up in time"},
    {IN_REPLICATION, IN(RETURNING), PHASE_IDLE, switchover_return_is_off, "The calm has ended"},
    {IN_REPLICATION, IN(IDLE) | IN(RETURNING), PHASE_SWITCHING, switchover_is_due,
     "A person asks for it, or the primary is to leave or cannot save; and a replica can take over"},
    {IN_REPLICATION, IN(IDLE), PHASE_RETURNING, switchover_return_is_due,
     "The home is in sync, and all is calm"},
    {IN_REPLICATION, IN(RETURNING), PHASE_SWITCHING, switchover_return_can_begin, "The calm has lasted"},
};

const size_t transition_count = COUNT_OF(transitions);

static struct record_operation idle(const struct shard *shard)
{
    return (struct record_operation){
        .shard = shard->index, .from = "", .to = "", .source_run = "", .target_id = "", .target_run = ""};
}

static void advance(struct plan *plan, unsigned allowed)
{
    for (const struct transition *row = transitions; row != transitions + transition_count; row++) {
        EACH_SHARD (shard, plan->topology) {
            struct record_operation next = shard->operation;
            if (!topology_is_in(plan->topology, row->modes) || !(row->from >> next.phase & 1) ||
                !(allowed >> row->to & 1) || !row->holds(plan, shard, &next))
                continue;
            next.phase = row->to;
            shard->operation = row->to == PHASE_IDLE ? idle(shard) : next;
        }
    }
    EACH_SHARD (shard, plan->topology)
        step_follow_target(shard);
}

void operations_advance(struct plan *plan)
{
    advance(plan, IN_ANY);
}

void operations_suspend(struct plan *plan)
{
    plan->moves = plan->topology->record->moves;
    plan->move_count = plan->topology->record->move_count;
    EACH_SHARD (shard, plan->topology) {
        struct record_operation *operation = &shard->operation;
        if (operation->incoming.count && IN_FAILOVER >> operation->phase & 1) {
            operation->phase = PHASE_IMPORTING;
            operation->from = operation->to = "";
        } else if (!operation->incoming.count && operation->phase != PHASE_SENDING) {
            *operation = idle(shard);
        }
    }
    advance(plan, IN(IDLE) | IN(COPYING));
}

void operations_drop(struct plan *plan)
{
    EACH_SHARD (shard, plan->topology)
        shard->operation = idle(shard);
}
