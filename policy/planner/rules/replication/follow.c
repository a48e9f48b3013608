/* Bringing members, and clients, to the primary. A Service moves no connection that is open. */
#include <inttypes.h>

#include "policy/planner/rules.h"
#include "policy/planner/switchover.h"

static void follow(struct plan *plan, const struct node *node)
{
    const struct node *head = node->shard->head;
    struct action action = {.kind = ACTION_FOLLOW, .node = node, .other = head};
    if (!gate_refusal(plan, &action))
        gate_admit_paced(plan, action, plan_announce(plan, "%s follows %s", node->name, head->name),
                         JOIN_AGAIN_MS);
}

/* Its clients are sent away twice. Most find the new primary the first time. Those that come back, through a
 * proxy that lags, wait in the pause: a replica would answer them with READONLY. */
static void step_down(struct plan *plan, struct node *node)
{
    const struct node *head = node->shard->head;
    const char *message = plan_announce(plan, "%s has handed over to %s", node->name, head->name);
    node->hold = "it has handed over, and its clients have yet to move";
    plan_look_again(plan, LOOK_AFTER_ACTION_MS);
    if (!switchover_has_moved_service(plan->topology, head))
        return;
    /* No proxy hears of it while the API server is away. */
    bool has_surely = topology_lasting_in_touch(plan->topology, plan->history, "routed in touch", head->id) >=
                      SERVICE_SURELY_MOVES_MS;
    if (!plan_has_lasted(plan, "routed", head->id, SERVICE_MOSTLY_MOVES_MS))
        return;
    if (has_surely || node_lacks_good_replicas(head))
        gate_admit_paced(plan, (struct action){.kind = ACTION_FOLLOW, .node = node, .other = head}, message,
                         FENCE_AGAIN_MS);
    else if (history_due(plan->history, "sent away", node->id, STEP_DOWN_TAKES_MS / 2))
        gate_admit(plan, (struct action){.kind = ACTION_DISCONNECT, .node = node}, message);
}

void rule_step_down(struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (switchover_is_stepping_down(plan, node))
            step_down(plan, node);
}

/* The chart's name for the primary is kept if it works, as it also outlasts a change of IP. But DNS can be
 * stale for a long while. */
static bool is_on_its_way(struct plan *plan, const struct node *node)
{
    const struct node *head = node->shard->head;
    const struct report *report = node->report;
    if (!node_follows(node, head->id))
        return false;
    if (report->link_up || report->syncing)
        return true;
    if (text_equal(report->primary_ip, head->pod->ip))
        return report->primary_port == report_port_for(head->report, report);
    return !plan_has_lasted(plan, "unlinked", node->id, node->admitted ? AWAIT_RESTART_MS : AWAIT_REPLICA_MS);
}

void rule_follow(struct plan *plan)
{
    const struct shard *shard = plan->topology->shards;
    if (!shard->head || shard->busy)
        return;
    EACH_NODE (node, plan->topology)
        if (node->up && node->report->replica && !is_on_its_way(plan, node))
            follow(plan, node);
}

/* For how long clients have had no cause to go astray. They are left on a demoted primary; and while a
 * Service lags, they reach whichever member has been given the old primary's address. */
static int64_t undisturbed_for_ms(const struct topology *topology, const struct node *node)
{
    int64_t demoted_ms = node->before ? node->before->voted_out_ms : 0;
    int64_t elected_ms = topology->reigning ? topology->reigning->elected_ms : 0;
    int64_t latest_ms = demoted_ms > elected_ms ? demoted_ms : elected_ms;
    return latest_ms ? topology->snapshot->wall_ms - latest_ms : INT64_MAX;
}

void rule_disconnect(struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        int64_t undisturbed_ms = undisturbed_for_ms(plan->topology, node);
        if (!node->up || !node->report->replica || !node->shard->head ||
            undisturbed_ms >= STRAY_CLIENTS_LAST_MS)
            continue;
        if (node->before && node->before->voted_out_ms && undisturbed_ms < CLOSE_WATCH_LASTS_MS / 2)
            plan_look_again(plan, LOOK_WHILE_WORKING_MS);
        if (!node->report->redirects)
            continue;
        const char *count = arena_printf(plan->arena, "%s %" PRId64, node->id, node->report->redirects);
        if (history_age(plan->history, "disconnected", count) == HISTORY_NEVER &&
            gate_admit_paced(plan, (struct action){.kind = ACTION_DISCONNECT, .node = node},
                             arena_printf(plan->arena, "%s: %s", plan->rule->sentence, node->name),
                             COMMAND_AGAIN_MS))
            history_stamp(plan->history, "disconnected", count);
    }
}
