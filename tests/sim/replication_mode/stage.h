/* What the scenarios of this mode begin with. */
#pragma once

#include "tests/sim/replication_mode/plain.h"

/* Each returns the primary, or NULL if the schedule has failed. */
struct process *plain_form(struct world *world, enum weather weather);
struct process *plain_form_away_from_home(struct world *world, enum weather weather);

void keep_nothing(struct world *world);
void keep_a_log(struct world *world);
