#include "policy/planner/rules.h"

enum {
    RESYNC_MS = 2000,
    AT_REST_MS = 4000,
    AFTER_ACTION_MS = 20,
    WHILE_WORKING_MS = 100,
    MAX_NOTES = 64
};

static void add_note(struct plan *plan, struct status_note shown, const struct node *about)
{
    if (plan->note_count < MAX_NOTES)
        *ARENA_PUSH(plan->arena, plan->notes, plan->note_count) = (struct note){shown, about};
}

const char *plan_announce(struct plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *detail = arena_vprintf(plan->arena, format, arguments);
    va_end(arguments);
    const char *message = arena_printf(plan->arena, "%s: %s", plan->rule->sentence, detail);
    add_note(plan, (struct status_note){"doing", plan->rule->id, message}, NULL);
    /* Work that drags on is no longer worth a close watch. */
    bool fresh = history_lasting(plan->history, "working", message) < 5 * RESYNC_MS;
    plan_look_again(plan, fresh ? WHILE_WORKING_MS : RESYNC_MS / 2);
    return message;
}

void plan_add(struct plan *plan, struct action action, const char *message)
{
    action.rule = plan->rule;
    action.message = message;
    *ARENA_PUSH(plan->arena, plan->actions, plan->action_count) = action;
    plan_look_again(plan, AFTER_ACTION_MS);
}

bool plan_add_paced(struct plan *plan, struct action action, const char *message, int interval_ms)
{
    if (!history_due(plan->history, plan->rule->id, action.node->report->run_id, interval_ms))
        return false;
    plan_add(plan, action, message);
    return true;
}

void plan_problem(struct plan *plan, enum problem_id problem, const struct node *about, const char *format,
                  ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(plan->arena, format, arguments);
    va_end(arguments);
    const char *kind = problems[problem].warning ? "warning" : "waiting";
    add_note(plan, (struct status_note){kind, problems[problem].id, message}, about);
}

void plan_look_again(struct plan *plan, int within_ms)
{
    plan->again_ms = within_ms < plan->again_ms ? within_ms : plan->again_ms;
}

bool plan_has_lasted(struct plan *plan, const char *topic, const char *subject, int64_t duration_ms)
{
    int64_t left_ms = duration_ms - history_lasting(plan->history, topic, subject);
    if (left_ms > 0 && left_ms < AT_REST_MS)
        plan_look_again(plan, (int)left_ms);
    return left_ms <= 0;
}

const char *plan_name_of(const struct plan *plan, const char *id)
{
    const struct node *node = topology_node(plan->topology, id);
    const struct missing_node *missing = topology_missing(plan->topology, id);
    if (node)
        return node->name;
    if (missing && missing->identity)
        return missing->identity->member;
    return missing && missing->holder ? missing->holder->name : id;
}

bool plan_asks_to_leave(const struct plan *plan, const struct node *node)
{
    /* Anyone can send a review, so a scale-in counts only if the API shows it too. */
    return node->leave_request.kind != LEAVE_NONE && !node->pod->meta.deleting &&
           plan->topology->snapshot->wall_ms - node->leave_request.made_ms < LEAVE_REQUEST_LIFETIME_MS &&
           (node->leave_request.kind != LEAVE_SCALE_IN || !node->wanted);
}

static bool applies(const struct rule *rule, const struct topology *topology)
{
    enum manage manage = topology->settings->manage;
    if (manage != MANAGE_HEAL)
        return manage == MANAGE_FULL;
    /* One MEET before a chart's own `--cluster create` makes that fail. */
    return rule->needs == MANAGE_HEAL && (topology->formed || rule->flags & RULE_ANY_TIME);
}

struct plan *plan_make(struct arena *arena, const struct snapshot *snapshot, struct history *history)
{
    history_advance(history, snapshot->steady_ms);
    struct plan *plan = ARENA_NEW(arena, struct plan, 1);
    plan->arena = arena;
    plan->history = history;
    plan->again_ms = AT_REST_MS;
    plan->topology = topology_build(arena, snapshot, history);
    if (plan->topology->settings->manage == MANAGE_FULL) {
        plan->moves = plan->topology->record->moves;
        plan->move_count = plan->topology->record->move_count;
    }
    for (plan->rule = rules; plan->rule != rules + rule_count; plan->rule++)
        if (applies(plan->rule, plan->topology))
            plan->rule->apply(plan);
    plan->rule = NULL;
    diagnose(plan);
    if (!plan->healthy)
        plan_look_again(plan, RESYNC_MS);
    return plan;
}
