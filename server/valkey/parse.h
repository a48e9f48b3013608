/* Valkey's descriptions of itself, as fields of a report. Pure: each copies what it keeps into the arena.
 * An error never quotes the text, which comes from whoever has the address. */
#pragma once

#include "policy/model/report.h"
#include "server/valkey/reply.h"

/* A report of nothing, whose strings are all "". */
struct report report_blank(void);

/* Sets peers, self, open_slots and bus_port. */
bool parse_cluster_nodes(struct arena *arena, struct span text, struct report *report, struct error *error);

/* Sets what INFO tells, and `reach` to REACH_UP or REACH_LOADING. */
bool parse_info(struct arena *arena, struct span text, struct report *report, struct error *error);

/* Sets replica, replication_id, offset and keys, from INFO replication keyspace. */
bool parse_position(struct arena *arena, struct span text, struct report *report);

/* Sets state_ok and current_epoch, from CLUSTER INFO. */
void parse_cluster_info(struct span text, struct report *report);

/* Sets has_slot_jobs and jobs, from CLUSTER GETSLOTMIGRATIONS. */
bool parse_slot_jobs(struct arena *arena, const struct reply *reply, struct report *report,
                     struct error *error);
