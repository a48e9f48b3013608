/* What the record keeps of one node, in either mode. */
#pragma once

#include "policy/topology/topology.h"

/* With no node up that knows the owners, what was recorded (`did`) is all that there is. */
bool record_holds_slots(const struct topology *topology, const char *id, bool did);

/* Of a node that is up. */
struct record_identity record_identity_of(const struct topology *topology, const struct node *node);
