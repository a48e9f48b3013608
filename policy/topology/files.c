/* Members that start with data, as from a backup. A server that finds keys and no nodes.conf is alone, and
 * claims just the slots that those keys are in. */
#include "policy/topology/steps.h"

bool files_is_alone(const struct node *node)
{
    return node->report->peer_count == 1;
}

bool files_are_all_alone(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up && !files_is_alone(node))
            return false;
    return !topology->record->formed;
}

/* Between nodes that have met, the epochs decide, and Valkey has acted on that. */
static const struct node *earlier_overlap(const struct topology *topology, const struct node *node)
{
    for (const struct node *other = topology->nodes; other != node; other++)
        if (other->up && (files_is_alone(node) || files_is_alone(other)) &&
            (node->report->keys || other->report->keys) &&
            slots_overlap(node->report->self->slots, other->report->self->slots))
            return other;
    return NULL;
}

void files_weigh(struct topology *topology)
{
    if (topology->record->formed)
        return;
    bool has_keys = false;
    EACH_NODE (node, topology) {
        if (!node->up)
            continue;
        has_keys |= node->report->keys > 0;
        node->overlaps = earlier_overlap(topology, node);
        topology->has_overlap |= node->overlaps != NULL;
    }
    /* A chart's own `--cluster create` also gives slots to members that are alone, and picks them itself. */
    topology->is_apart =
        files_are_all_alone(topology) && (has_keys || topology->settings->manage == MANAGE_FULL);
}
