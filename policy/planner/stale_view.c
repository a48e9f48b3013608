#include "policy/planner/stale_view.h"

#include "policy/model/timing.h"

bool stale_view_can_depose(const struct node *viewer)
{
    struct version version = viewer->report->version;
    return viewer->up && (version.major < 7 || (version.major == 7 && version.minor < 2));
}

const struct node *stale_view_threatens(const struct topology *topology, const struct node *viewer)
{
    if (!topology->replicas_were_lowered || !stale_view_can_depose(viewer))
        return NULL;
    const struct owner *end = topology->owners + topology->owner_count;
    for (const struct owner *mover = topology->owners; mover != end; mover++) {
        const struct peer *seen = topology_line(topology, viewer, mover->id);
        if (!seen || slots_equal(seen->slots, mover->slots))
            continue;
        for (const struct owner *owner = topology->owners; owner != end; owner++)
            if (owner->node && owner->epoch < mover->epoch && slots_overlap(seen->slots, owner->slots))
                return owner->node;
    }
    return NULL;
}

static bool has_moved(const struct node *node)
{
    return node->identity && node->identity->has_moved;
}

const struct node *stale_volume_threatens(const struct topology *topology, const struct node *mover)
{
    if (!has_moved(mover) || !stale_view_can_depose(mover) || !mover->slots.count)
        return NULL;
    const struct shard *former = topology_shard(topology, mover->identity->former_shard);
    /* Two that have moved could outbid each other for ever. */
    if (!former || !shard_is_serving(former) || has_moved(former->head))
        return NULL;
    return former->head->report->self->epoch < mover->report->self->epoch ? former->head : NULL;
}

static bool has_missed_a_move(const struct topology *topology, const struct node *viewer)
{
    const struct owner *end = topology->owners + topology->owner_count;
    for (const struct owner *source = topology->owners; source != end; source++) {
        const struct peer *seen = topology_line(topology, viewer, source->id);
        for (const struct owner *owner = topology->owners; seen && owner != end; owner++)
            if (owner != source && slots_overlap(seen->slots, owner->slots))
                return true;
    }
    return false;
}

bool stale_view_lingers(const struct topology *topology, struct history *history)
{
    bool lingers = false;
    EACH_NODE (viewer, topology)
        if (stale_view_can_depose(viewer) && !node_is_meshed(viewer) && has_missed_a_move(topology, viewer))
            lingers |= history_lasting(history, "missed a move", viewer->id) <
                       timing_node_timeout_ms(viewer->report);
    return lingers;
}

bool stale_view_heeds(const struct node *viewer, const struct node *owner)
{
    for (size_t i = 0; i < viewer->report->peer_count; i++) {
        const struct peer *peer = &viewer->report->peers[i];
        if (slots_overlap(peer->slots, owner->slots) && peer->epoch > owner->report->self->epoch)
            return false;
    }
    return true;
}
