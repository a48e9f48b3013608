/* A new release may start with its file on a replica. Its configuration makes that copy the empty home. */
#include "policy/topology/steps.h"

static bool has_file_only(const struct node *node)
{
    return node->up && node->report->replica && node->report->never_synced && node->report->keys > 0;
}

static bool has_never_had_a_key(const struct report *report)
{
    return report->keys == 0 && report->changes == 0 && !stream_has_writes(0, report->offset) &&
           text_is_empty(report->previous_replication_id);
}

bool late_files_void_reign(const struct topology *topology)
{
    const struct node *primary = topology->reigning ? topology_node(topology, topology->reigning->id) : NULL;
    if (!primary || topology->record->reign.term > 1 || !has_never_had_a_key(primary->report) ||
        settings_are_passive(topology->settings))
        return false;
    EACH_NODE (node, topology)
        if (has_file_only(node) && !node->before)
            return true;
    return false;
}

bool late_files_need_election(const struct topology *topology)
{
    bool is_at_risk = false;
    EACH_NODE (node, topology) {
        if (node->up && !node->report->replica && node->report->keys > 0)
            return false;
        const struct node *parent = topology_node(topology, node->parent_id);
        is_at_risk |= has_file_only(node) && (node->is_parked || (parent && !parent->report->replica));
        if (node->up && node->report->replica && !node->is_parked && !parent)
            return false;
    }
    return is_at_risk && !topology->reigning && !settings_are_passive(topology->settings);
}
