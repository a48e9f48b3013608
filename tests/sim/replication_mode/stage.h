/* What the scenarios of this mode begin with. */
#pragma once

#include "tests/sim/replication_mode/plain.h"

/* Each returns the primary, or NULL if the schedule has failed. */
struct process *plain_form(struct world *world, enum weather weather);
struct process *plain_form_away_from_home(struct world *world, enum weather weather);

void keep_nothing(struct world *world);
void keep_a_log(struct world *world);
void keep_snapshots(struct world *world);

/* Three members on nodes of their own, under steady writes. Returns the primary, which is the home. */
struct process *form_three(struct world *world);

/* The same, with another member as the primary for good. */
void fail_over_from_home(struct world *world);
void hand_over_from_home(struct world *world); /* in planned weather, with no write lost */

/* Of three, the one that is neither the home nor the primary. */
int third_ordinal(struct world *world);

struct process *member(struct world *world, int ordinal); /* NULL unless it runs */

/* Under steady writes, and with no pass yet. */
void run_before_adoption(struct world *world);

/* `pass_time` is plain_wait or plain_run_for. */
struct process *await_start(struct world *world, int ordinal, void (*pass_time)(struct world *, int));

/* From clients that do not go through the Service. */
void take_writes(struct world *world, struct process *process, int count);
