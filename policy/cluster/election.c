#include "policy/cluster/rules.h"

enum {
    DEFAULT_NODE_TIMEOUT_MS = 15000
};

void election_note_results(struct plan *plan)
{
    const struct record *record = plan->topology->record;
    EACH_NODE (node, plan->topology) {
        if (!node->slots.count || !node->identity || node->identity->holds_slots)
            continue;
        for (size_t i = 0; i < record->identity_count; i++) {
            if (record->identities[i].holds_slots && record->identities[i].shard == node->identity->shard) {
                history_stamp(plan->history, "was elected", node->report->run_id);
                history_stamp(plan->history, "was voted out", record->identities[i].id);
            }
        }
    }
}

bool election_is_barred(const struct plan *plan, const struct node *replica)
{
    const struct report *report = replica->report;
    int64_t timeout_ms = report->node_timeout_ms > 0 ? report->node_timeout_ms : DEFAULT_NODE_TIMEOUT_MS;
    return !report->has_slot_jobs &&
           (history_age(plan->history, "was voted out", replica->parent_id) <= 2 * timeout_ms ||
            history_age(plan->history, "was elected", report->run_id) <= 4 * timeout_ms);
}

void election_begin(struct plan *plan, const struct node *candidate)
{
    history_stamp(plan->history, "stood for election", candidate->report->run_id);
    history_stamp(plan->history, "election", "");
    /* Tells this election from an earlier one that the candidate won, before it became a replica again. */
    history_stamp(plan->history, candidate->parent_id, candidate->id);
}

bool election_may_be_won_by(const struct plan *plan, const struct node *replica)
{
    return history_age(plan->history, replica->parent_id, replica->id) < FAILOVER_TIMEOUT_MS;
}

bool election_is_running(const struct plan *plan, int64_t for_at_most_ms)
{
    int64_t age_ms = history_age(plan->history, "election", "");
    if (age_ms >= for_at_most_ms)
        return false;
    EACH_NODE (node, plan->topology)
        if (node->up && *node->parent_id && history_age(plan->history, node->parent_id, node->id) == age_ms)
            return true;
    return false;
}

bool election_claim_is_current(const struct plan *plan, const struct node *replica)
{
    const struct peer *parent = report_find_peer(replica->report, replica->parent_id);
    for (size_t i = 0; parent && i < plan->topology->owner_count; i++) {
        const struct owner *owner = &plan->topology->owners[i];
        if (text_equal(owner->id, parent->id) ? replica->report->current_epoch < owner->epoch
                                              : slots_overlap(owner->slots, parent->slots))
            return false;
    }
    return parent != NULL;
}
