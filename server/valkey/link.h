/* The life of our connection to one pod: dial, pass the login check, greet, log in, and then probe or call.
 * Nothing here waits; the pool polls. Private to server/valkey. */
#pragma once

#include "server/valkey/link_state.h"

void link_free(struct link *link);

/* Closes the connection and forgets how it got in, before it is given another target. What it has proved
 * stays. */
void link_reset(struct link *link);

void link_dial(struct link *link);

/* Moves on as far as it can; `ready` if poll said so. Stops in LINK_PROBING or LINK_CALLING when answered. */
void link_advance(struct link *link, bool ready);

void link_probe(struct link *link);

/* Takes the answer to a probe, and fills `report`. */
void link_finish_probe(struct link *link, struct arena *arena, struct report *report);
