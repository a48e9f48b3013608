/* What the name of a workload says of its members. Positions depend on it, so a name that has a meaning must
 * keep it. */
#pragma once

#include "base/text.h"

enum named_role {
    NAMED_NO_ROLE,
    NAMED_LEADER,  /* it ends in -leader, -master or -primary, or their plurals */
    NAMED_FOLLOWER /* in -follower, -replica, -slave or -secondary, or theirs */
};

enum named_role name_role(const char *name);

/* Each is NO_INDEX if the name does not say. */
struct named_position {
    int shard, node_index;
};

/* A name that ends in -<shard>-<node> says both. In any other the shard is the number after `shard`, or else
 * the last number, and what follows may name the node: by a number, or by a role as 0 or 1. */
struct named_position name_position(const char *name);

/* Cuts "-<number>" off the end of a name. False, and no change, unless it has one of at most `most`. */
bool name_take_last_number(struct span *name, int64_t most, int64_t *number);
