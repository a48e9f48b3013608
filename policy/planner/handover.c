#include "policy/planner/handover.h"

#include <string.h>

#include "policy/planner/choice.h"
#include "policy/planner/gate.h"
#include "policy/planner/regroup.h"
#include "policy/planner/tenure.h"

#define CANNOT_SAVE "cannot save"

struct search {
    struct plan *plan;
    const struct shard *shard;
    bool last_resort; /* any replica that is in sync will do */
};

/* cluster-replica-no-failover says that a replica should not lead, which counts only while another could. */
static bool is_second_choice(const struct node *node)
{
    const struct shard *shard = node->shard;
    bool has_other = shard->podless_count > 0;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *mate = shard->members[i];
        has_other |= mate != shard->head && mate->wanted && !node_declines_failover(mate);
    }
    return has_other && node_declines_failover(node);
}

/* Nothing can hold it. */
static bool is_deleted(const struct plan *plan, const struct node *node)
{
    return node->pod->meta.deleting ||
           (plan_asks_to_leave(plan, node) && node->leave_request.kind == LEAVE_DELETION);
}

static bool outlasts_head(const struct search *search, const struct node *node)
{
    const struct plan *plan = search->plan;
    return choice_is_staying(plan, node) || (search->last_resort && is_deleted(plan, node->shard->head) &&
                                             !node->leaving && !is_deleted(plan, node));
}

/* Why this member cannot take over from its shard's head just now, or NULL. */
static const char *obstacle_for(const struct search *search, const struct node *node)
{
    const char *why = NULL;
    if (!node->up)
        why = "is not up";
    else if (!outlasts_head(search, node) && !regroup_may_stand_in(search->plan, node))
        why = "is leaving too";
    else if (node->restart_cause && !node->shard->head->wanted &&
             !is_deleted(search->plan, node->shard->head))
        why = "is to restart first";
    else if (node->host->cordoned && !search->last_resort)
        why = "is on a cordoned node, and so gets a minute to be drained first";
    else if (!node_follows(node, node->shard->head->id))
        why = "is not in sync yet";
    else if (node->report->save_failure && !node->shard->head->report->save_failure)
        why = "cannot save";
    else if (is_second_choice(node) && !search->last_resort)
        why = "has cluster-replica-no-failover set, and so another replica gets a minute first";
    return why ? arena_printf(search->plan->arena, "%s %s", node->name, why)
               : gate_refusal(search->plan, &(struct action){.kind = ACTION_FAILOVER, .node = node});
}

static bool is_successor_option(const struct node *node, const void *context)
{
    const struct search *search = context;
    if (node->shard != search->shard)
        return node == node->shard->head && node->shard->owner;
    return node != node->shard->head && !obstacle_for(search, node);
}

static bool is_replaced_after(const struct node *node, const struct node *other)
{
    return node->workload == other->workload && strverscmp(node->name, other->name) < 0;
}

/* A StatefulSet replaces its pods from the highest ordinal down. A shard that passes only to a pod that has
 * had its turn, or to the one whose turn is last, changes hands twice at most. */
static bool is_lasting_option(const struct node *node, const void *context)
{
    const struct search *search = context;
    const struct shard *shard = search->shard;
    if (node->shard == shard && node->bound_for)
        return false;
    if (node->shard == shard && (shard->head->leave_request.kind == LEAVE_ROLLOUT || !node->wanted) &&
        is_replaced_after(node, shard->head))
        for (size_t i = 0; i < shard->member_count; i++)
            if (is_replaced_after(shard->members[i], node))
                return false;
    return is_successor_option(node, search);
}

static const struct node *best_successor(const struct search *search)
{
    struct plan *plan = search->plan;
    ptrdiff_t index = search->shard - plan->topology->shards;
    const struct node *lasting = choice_make(plan, is_lasting_option, search).heads[index];
    return lasting ? lasting : choice_make(plan, is_successor_option, search).heads[index];
}

/* An upgrade may cordon a whole pool and then drain one node at a time. The replica then never moves, and the
 * drain would end by force; so in the end a cordoned one takes over, and hands over again when its turn
 * comes. */
static const struct node *find_successor(struct search *search)
{
    const struct node *successor = best_successor(search);
    const struct node *head = search->shard->head;
    if (successor || !(plan_has_lasted(search->plan, "no successor", head->id, AWAIT_DRAIN_MS) ||
                       is_deleted(search->plan, head)))
        return successor;
    search->last_resort = true;
    return best_successor(search);
}

/* A StatefulSet replaces its pods strictly in turn, so one that its new template would mend may never get it.
 */
static const char *advice_on(struct plan *plan, const struct node *mate)
{
    const struct container *container = node_container(mate);
    bool is_broken = mate->report->reach == REACH_REFUSED && container && !text_is_empty(container->ended_id);
    return is_broken && mate->shard->head->leave_request.kind == LEAVE_ROLLOUT && !mate->pod->meta.deleting
               ? arena_printf(plan->arena,
                              "; if the rollout mends it, `kubectl delete pod %s` lets it go first",
                              mate->name)
               : "";
}

const char *handover_obstacles(struct plan *plan, const struct shard *shard)
{
    struct search search = {
        plan, shard, history_lasting(plan->history, "no successor", shard->head->id) >= AWAIT_DRAIN_MS};
    const char *reasons = shard->podless_count ? "a member has no pod" : NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        const char *obstacle = node == shard->head ? NULL : obstacle_for(&search, node);
        if (obstacle)
            reasons = arena_join(plan->arena, reasons, ", ",
                                 arena_printf(plan->arena, "%s%s", obstacle, advice_on(plan, node)));
    }
    return reasons ? reasons : shard->member_count > 1 ? "one gets another try in a moment" : "it has none";
}

bool handover_is_wanted(const struct plan *plan, const struct shard *shard)
{
    const struct node *head = shard->head;
    if (!shard->owner || !shard_is_serving(shard))
        return false;
    if (is_deleted(plan, head))
        return !head->workload || (head->workload->replicas > 0 && !head->workload->meta.deleting);
    bool asks = plan_asks_to_leave(plan, head) || head->bound_for;
    bool scaled_away = !head->wanted || (asks && head->leave_request.kind == LEAVE_SCALE_IN);
    return scaled_away ? !shard->draining : asks;
}

static bool passes_to(const struct node *successor, struct record_operation *next)
{
    if (!successor)
        return false;
    next->from = successor->shard->head->id;
    next->to = successor->id;
    return true;
}

bool handover_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return handover_is_wanted(plan, shard) && !node_is_moving_slots(shard->head) &&
           passes_to(find_successor(&(struct search){plan, shard, false}), next);
}

static bool is_relief_option(const struct node *node, const void *context)
{
    const struct search *search = context;
    return is_successor_option(node, search) && !(node->shard == search->shard && node->report->save_failure);
}

/* Its shard takes no writes meanwhile, so nothing is waited for. */
bool handover_relief_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    const struct node *head = shard->head, *successor = NULL;
    if (!shard->owner || !shard_is_serving(shard) || !head->report->save_failure ||
        head->pod->meta.deleting || node_is_moving_slots(head))
        return false;
    for (int last_resort = 0; last_resort <= 1 && !successor; last_resort++)
        successor = choice_make(plan, is_relief_option, &(struct search){plan, shard, last_resort})
                        .heads[shard - plan->topology->shards];
    return passes_to(successor, next);
}

/* A person's choice overrides a cordon and cluster-replica-no-failover, which only express a preference. */
static const char *obstacle_to_request(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    if (!shard->owner || !shard_is_serving(shard))
        return "there is no primary to hand over";
    if (node_is_moving_slots(shard->head))
        return "slots are moving";
    return obstacle_for(&(struct search){plan, shard, true}, node);
}

bool handover_is_requested(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    const struct node *node = tenure_nominee(plan, shard);
    return node && !obstacle_to_request(plan, node) && passes_to(node, next);
}

const struct node *handover_take_request(struct plan *plan, const struct shard *shard, enum phase phase)
{
    const struct node *node = tenure_nominee(plan, shard);
    if (!node || (shard->operation.phase == phase && text_equal(shard->operation.to, node->id)))
        return node;
    const char *obstacle = obstacle_to_request(plan, node);
    plan_problem(plan, PROBLEM_PROMOTION_WAITING, node, "%s is not promoted yet: %s", node->name,
                 obstacle ? obstacle : "another change of roles or slots comes first, or has just failed");
    plan_watch(plan, "nominated", node->pod->meta.uid, LOOK_WHILE_WORKING_MS);
    return NULL;
}

bool handover_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return !(handover_is_requested(plan, shard, next) || handover_relief_is_due(plan, shard, next) ||
             handover_is_due(plan, shard, next)) ||
           !text_equal(next->from, shard->operation.from) || !text_equal(next->to, shard->operation.to);
}

static bool is_spread_option(const struct node *node, const void *context)
{
    const struct search *search = context;
    const struct node *head = node->shard->head;
    if (!node->shard->owner || node == head)
        return node->shard->owner != NULL;
    return !tenure_kept_until(search->plan, node->shard) && !obstacle_for(search, node) &&
           (!node_declines_failover(node) || node_declines_failover(head)) &&
           history_age(search->plan->history, CANNOT_SAVE, node->pod->meta.uid) >= AWAIT_NEXT_SAVE_MS;
}

static bool is_calm(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    EACH_SHARD (shard, topology)
        if ((shard->operation.phase != PHASE_IDLE && shard->operation.phase != PHASE_SPREADING &&
             shard->operation.phase != PHASE_RETURNING) ||
            shard->rival || (shard->owner && !shard_is_serving(shard)))
            return false;
    EACH_NODE (node, topology)
        if (plan_asks_to_leave(plan, node) || node->bound_for || node_is_moving_slots(node) ||
            (node->up && (node->leaving || (node->report->replica && !node->linked))))
            return false;
    return topology->formed && topology->settled && !topology->stopped && plan->move_count == 0;
}

/* The last pod of a rollout or a drain is still starting when its workload and its node no longer tell. */
static bool are_pods_on_the_move(struct plan *plan)
{
    bool any = false;
    EACH_NODE (node, plan->topology)
        any |= node->host->cordoned || (node->workload && node->workload->rolling);
    bool were = history_age(plan->history, "on the move", "") < RECOVERY_IS_REAL_MS;
    any |= were && !topology_is_all_up(plan->topology);
    if (any) {
        history_stamp(plan->history, "on the move", "");
        choice_keep_count_of_handovers(plan);
    }
    return any;
}

/* A rollout or a drain would undo a spread. But a node can stay cordoned for good, and a rollout can be
 * paused, so one that has not disturbed the calm for a minute counts as over. A spread that has begun goes
 * on. */
static bool has_come_to_a_standstill(struct plan *plan)
{
    return history_age(plan->history, "spreading", "") < FAILOVER_TIMEOUT_MS ||
           plan_has_lasted(plan, "standstill", "", AWAIT_DRAIN_MS);
}

static void note_save_failures(struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (node->report->save_failure)
            history_stamp(plan->history, CANNOT_SAVE, node->pod->meta.uid);
}

bool handover_can_pass_at_leisure(struct plan *plan, const struct node *node, struct record_operation *next)
{
    note_save_failures(plan);
    bool on_the_move = are_pods_on_the_move(plan);
    return shard_is_serving(node->shard) && node != node->shard->head && is_calm(plan) &&
           (!on_the_move || has_come_to_a_standstill(plan)) &&
           is_spread_option(node, &(struct search){plan, NULL, false}) && passes_to(node, next);
}

/* Each step leads towards a choice that survives strictly more, and that has the fewest changes, so primaries
 * never go back and forth. */
static const struct node *find_better_head(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    note_save_failures(plan);
    bool on_the_move = are_pods_on_the_move(plan);
    if (topology->owner_count < 3 || !is_calm(plan) || (on_the_move && !has_come_to_a_standstill(plan)))
        return NULL;
    struct choice choice = choice_make(plan, is_spread_option, &(struct search){plan, NULL, false});
    EACH_SHARD (shard, topology) {
        const struct node *better = choice.heads[shard - topology->shards];
        if (!choice.improves || !better || better == shard->head)
            continue;
        if (on_the_move)
            history_stamp(plan->history, "spreading", "");
        return better;
    }
    return NULL;
}

bool handover_spread_is_due(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    if (!plan->has_weighed_spread)
        plan->better_head = find_better_head(plan);
    plan->has_weighed_spread = true;
    return plan->better_head && plan->better_head->shard == shard && passes_to(plan->better_head, next);
}

bool handover_spread_is_over(struct plan *plan, const struct shard *shard, struct record_operation *next)
{
    return !handover_spread_is_due(plan, shard, next) || !text_equal(next->to, shard->operation.to);
}
