/* A server that starts on a copy of a member's volume has that member's id, and pings the peers in its
 * nodes.conf. They take its address for the member's, and send it their clients. The Meet rule puts the true
 * address back, and the copy's next ping takes it again. */
#include "policy/status/symptoms.h"

static const char *false_address_of(const struct topology *topology, const struct node *subject)
{
    EACH_NODE (viewer, topology) {
        /* One that has just started still has the addresses of its nodes.conf. */
        if (!viewer->up || viewer->report->uptime_s * 1000 < timing_seems_alive_ms(viewer->report))
            continue;
        const char *address = topology_false_address(topology, viewer, subject);
        if (address)
            return address;
    }
    return NULL;
}

static const char *last_warning(const struct plan *plan, const char *opening)
{
    const struct status *status = &plan->topology->record->status;
    for (size_t i = 0; i < status->note_count; i++)
        if (text_equal(status->notes[i].id, problems[PROBLEM_MEMBER_COPIED].id) &&
            text_starts_with(status->notes[i].message, opening))
            return status->notes[i].message;
    return NULL;
}

static void check_member(struct plan *plan, const struct node *node)
{
    const char *address = false_address_of(plan->topology, node);
    /* A copy that runs pings each peer well within this. */
    int64_t quiet_ms = timing_seems_alive_ms(node->report);
    if (!history_lingers(plan->history, "false address", node->id, address != NULL, quiet_ms))
        return;
    plan_look_again(plan, LOOK_WHILE_WORKING_MS);
    /* A view that is merely stale does not come back once it is mended. */
    bool is_back = history_lasting(plan->history, "contested", node->id) >= IGNORED_IS_REAL_MS && address;
    const char *opening = arena_printf(plan->arena, "%s is at ", node->name);
    const char *before = last_warning(plan, opening);
    if (is_back)
        plan_problem(
            plan, PROBLEM_MEMBER_COPIED, node,
            "%s%s, but a server at %s has its id, as after a start from a copy of its volume. "
            "Members send clients there, "
            "and those writes are lost. Stop that server if it is the copy, and otherwise these pods. Start "
            "a copy only without its nodes.conf, or cut off from its original",
            opening, node->pod->ip, address);
    else if (before)
        plan_problem(plan, PROBLEM_MEMBER_COPIED, node, "%s", before);
}

void symptoms_of_copies(struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (node->up)
            check_member(plan, node);
}
