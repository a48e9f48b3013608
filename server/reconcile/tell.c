/* What a pass says to people: a log line and an Event for each change, and the cluster's gauges. */
#include "base/clock.h"
#include "base/log.h"
#include "policy/status/gauges.h"
#include "server/kube/events.h"
#include "server/reconcile/cluster_worker.h"
#include "server/runtime/metrics.h"

enum {
    REPEAT_MS = 30000,
    URGENT_REPEAT_MS = 3000,
    NOTE_REPEAT_MS = 120000
};

/* What goes on being said, however long, is said once. */
static bool is_news(struct cluster_worker *worker, const char *topic, const char *message, int64_t quiet_ms)
{
    bool news = history_age(&worker->history, topic, message) >= quiet_ms;
    history_stamp(&worker->history, topic, message);
    return news;
}

static void say(struct cluster_worker *worker, const struct node *about, bool warning, const char *reason,
                const char *message)
{
    const struct record *record = record_store_get(worker->store);
    struct arena arena = {0};
    struct event event = {
        .kind = about ? "Pod" : "ConfigMap",
        .namespace = worker->namespace,
        .name = about ? about->name : arena_printf(&arena, RECORD_NAME_PREFIX "%s", worker->cluster),
        .uid = about    ? about->pod->meta.uid
               : record ? record->uid
                        : "",
        .warning = warning,
        .reason = reason,
        .message = message,
    };
    log_write(warning ? LOG_LEVEL_WARN : LOG_LEVEL_INFO, worker->subject, "%s: %s", reason, message);
    events_post(worker->services->events, &event);
    arena_free(&arena);
}

void cluster_tell_action(struct cluster_worker *worker, const struct action *action, const char *failure)
{
    const struct rule *rule = action->rule;
    metrics_count_action(rule->id, !failure);
    if (action->message &&
        is_news(worker, rule->id, action->message, rule->flags & RULE_URGENT ? URGENT_REPEAT_MS : REPEAT_MS))
        say(worker, NULL, rule->flags & RULE_WARNING, rule->id, action->message);
    if (failure && is_news(worker, action->node->name, failure, REPEAT_MS))
        log_warn(worker->subject, "%s: %s answered %s", rule->id, action->node->name, failure);
}

void cluster_tell_trouble(struct cluster_worker *worker, const char *message)
{
    if (is_news(worker, "trouble", message, REPEAT_MS))
        say(worker, NULL, true, "ReconcileFailed", message);
}

static bool has_note(const struct status *status, const struct status_note *note)
{
    for (size_t i = 0; i < status->note_count; i++)
        if (text_equal(status->notes[i].id, note->id) && text_equal(status->notes[i].message, note->message))
            return true;
    return false;
}

void cluster_tell_status(struct cluster_worker *worker, const struct plan *plan, const struct record *next)
{
    /* Comparing with the record keeps a new leader from saying it all again. */
    const struct status *before = &plan->topology->record->status, *status = &next->status;
    for (size_t i = 0; i < plan->change_count; i++)
        say(worker, NULL, false, "PrimaryChanged", plan->changes[i].message);
    if (!text_equal(before->phase, status->phase))
        log_info(worker->subject, "%s: %s", status->phase, status->summary);
    for (size_t i = 0; i < plan->note_count; i++) {
        const struct status_note *note = &plan->notes[i].shown;
        if (text_equal(note->id, problems[PROBLEM_NOT_HEALTHY].id))
            continue;
        /* What forming waits for changes with each pod that starts, and the status has the latest. */
        const char *gist =
            !next->formed && text_equal(note->kind, "waiting") && !plan->notes[i].about ? "" : note->message;
        if (!text_equal(note->kind, "doing") && !plan->notes[i].is_passing && !has_note(before, note) &&
            is_news(worker, note->id, gist, NOTE_REPEAT_MS))
            say(worker, plan->notes[i].about, text_equal(note->kind, "warning"), note->id, note->message);
    }
    EACH_NODE (node, plan->topology) {
        if (node->release) {
            say(worker, node, false, "Release", node->release);
            metrics_count_action("Release", true);
        }
    }
}

void cluster_tell_gauges(struct cluster_worker *worker, const struct plan *plan, const struct status *status)
{
    struct gauges gauges = gauges_measure(plan, status);
    metrics_set_cluster(worker->namespace, worker->cluster, &gauges);
    worker->measured_ms = clock_steady_ms();
}
