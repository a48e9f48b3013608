/* The commands of one probe, and the report that their replies make. Pure. */
#pragma once

#include "policy/model/report.h"
#include "server/valkey/reply.h"

/* What one connection has shown so far. Zeroed at first. */
struct probe_memory {
    unsigned skipped; /* commands that it refused; each refusal counts in the server's error statistics */
    unsigned probes;
    char synced_primary[41], synced_replication[41]; /* when its link was last seen up */
};

struct probe_login {
    const char *user, *password; /* "" for the default user, and for none */
};

/* Returns the number of replies to expect. */
size_t probe_encode(struct buf *out, struct probe_memory *memory);

/* Makes the report afresh. Unless it is up or loading, it has a reason; FAULT_NO_PASSWORD is left for the
 * caller to explain. */
void probe_read(struct arena *arena, const struct reply *replies, struct probe_login login,
                struct probe_memory *memory, struct report *report);
