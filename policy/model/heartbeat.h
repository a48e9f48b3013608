/* The heartbeat: a time that the reconciler writes on each record's ConfigMap, also when nothing has changed.
 * It tells a fresh record to those who may not read the Lease, which is in another namespace. */
#pragma once

#include "policy/model/keys.h"

#define ANNOTATION_HEARTBEAT KEY_PREFIX "heartbeat"

enum {
    /* Passes at rest are 4 s apart, so every second one writes it, and none comes more than 10 s late. */
    HEARTBEAT_DUE_MS = 6000,
    /* For how long a beat is ground to act on. A Lease vouches for no newer a record: 6 s after its last
     * renewal, and 4 s since the pass before that. */
    HEARTBEAT_VOUCHES_MS = 10000,
    /* Long enough for a standby to take over from a leader that died just before a beat. */
    HEARTBEAT_STALE_MS = 30000,
};
