#include "policy/planner/plan.h"

enum {
    MAX_NOTES = 64
};

static void add_note(struct plan *plan, struct status_note shown, const struct node *about)
{
    if (plan->note_count < MAX_NOTES || text_equal(shown.id, problems[PROBLEM_DATA_LOST].id))
        *ARENA_PUSH(plan->arena, plan->notes, plan->note_count) = (struct note){shown, about, false};
}

const char *plan_announce(struct plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *detail = arena_vprintf(plan->arena, format, arguments);
    va_end(arguments);
    const char *message = arena_printf(plan->arena, "%s: %s", plan->rule->sentence, detail);
    add_note(plan, (struct status_note){"doing", plan->rule->id, message}, NULL);
    plan_watch(plan, "working", message, LOOK_WHILE_WORKING_MS);
    return message;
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

void plan_watch(struct plan *plan, const char *topic, const char *subject, int within_ms)
{
    bool is_new = history_lasting(plan->history, topic, subject) < CLOSE_WATCH_LASTS_MS;
    plan_look_again(plan, is_new ? within_ms : 10 * within_ms);
}

bool plan_has_lasted(struct plan *plan, const char *topic, const char *subject, int64_t duration_ms)
{
    int64_t left_ms = duration_ms - history_lasting(plan->history, topic, subject);
    if (left_ms > 0 && left_ms < LOOK_AT_REST_MS)
        plan_look_again(plan, (int)left_ms);
    return left_ms <= 0;
}

bool plan_asks_to_leave(const struct plan *plan, const struct node *node)
{
    /* Anyone can send a review, so a scale-in counts only if the API shows it too. */
    return leave_request_stands(node->leave_request, plan->topology->snapshot->wall_ms) &&
           !node->pod->meta.deleting && (node->leave_request.kind != LEAVE_SCALE_IN || !node->wanted);
}

bool plan_is_granted(const struct plan *plan, const struct node *node)
{
    const struct record_leaving *grant = record_find_leaving(plan->topology->record, node->pod->meta.uid);
    return grant && !grant->revoked && !node->hold;
}
