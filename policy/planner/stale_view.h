/* A member that was away while another changed shards may still list that one with its old shard's slots.
 * Before 7.2 it goes on doing so when it hears that one's later epoch, and then tells the slots' true owner
 * that it has lost them, which deletes their keys. */
#pragma once

#include "policy/topology/topology.h"

/* Whether its version does that. */
bool stale_view_can_depose(const struct node *viewer);

/* An owner that is up, and that `viewer` could depose so; or NULL. With a later epoch it is safe. */
const struct node *stale_view_threatens(const struct topology *topology, const struct node *viewer);

/* The same for the volume of a removed member, which speaks before we can look at it: the primary of the
 * shard that `mover` has left, while `mover` leads another with a later epoch. */
const struct node *stale_volume_threatens(const struct topology *topology, const struct node *mover);

/* Whether a primary's next epoch could depose another so. A member of an emptied shard is left out of the
 * mesh, and hears of a move only by gossip. One that has not within a node timeout talks to nobody. */
bool stale_view_lingers(const struct topology *topology, struct history *history);

/* Whether `viewer` would still take the owner's own word for its slots. */
bool stale_view_heeds(const struct node *viewer, const struct node *owner);
