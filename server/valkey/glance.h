/* Keeps the sighting of a link's primary true. Between probes it asks a light INFO, the glance, which needs
 * no state of the link: whatever is sent next queues behind it. Private to server/valkey. */
#pragma once

#include "server/valkey/link_state.h"

/* When the next glance is due, or INT64_MAX. If the last is still unanswered then, that is news instead. */
int64_t glance_due_ms(const struct link *link);
void glance_send(struct link *link);

/* Takes the answer to a glance, if it has come. Call it after each read, before any other reply is taken. */
void glance_receive(struct link *link);

/* Stops the unseen time of a primary that hangs. Call it after a read. */
void glance_check_hang(struct link *link);

/* A probe that was sent at `asked_ms` has been answered. */
void glance_on_report(struct link *link, const struct report *report, int64_t asked_ms);

/* For a connection that the peer has closed: since when it has answered nobody. */
int64_t glance_stopped_ms(struct link *link);

/* Its port has taken a new connection, so the close of the last one may not have been its end. */
void glance_on_connect(struct link *link);

/* The process is proved to have ended. */
void glance_on_end(struct link *link);
