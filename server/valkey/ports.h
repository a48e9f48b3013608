/* Which port a link dials. Private to server/valkey.
 * It starts with the one that the pod's spec shows, which costs no API call, and moves to the one that the
 * configuration names once that is read. The first is still tried when the second is closed or has something
 * else behind it: a ConfigMap may have changed since the pod started, or be misread. A port at which the
 * server has answered is kept until it fails. */
#pragma once

#include "server/valkey/link_state.h"

/* `is_set` if the settings name the port, which leaves nothing to find out. */
void ports_aim(struct link *link, int shown, bool is_set);

/* For reports and messages. */
int ports_likeliest(const struct link *link);

/* Has the configuration read, at a bounded rate. */
void ports_ask(struct link *link);

void ports_on_greeting(struct link *link);

/* The link's port took no connection. Returns whether no other is left where the server might listen. */
bool ports_on_failure(struct link *link);

/* Gives the connection up for a fault of its peer. If that may not be the server, the other port is next. */
void ports_on_fault(struct link *link, const struct fault *fault);

/* For any failure of a connection. If it only looked for the server past a stranger, the link goes back to
 * that one's port and fault, and this returns true: the failure is no evidence on the server. */
bool ports_end_detour(struct link *link);

/* Takes the port that a login check has read. Returns whether the link was dropped, to dial that one. */
bool ports_on_reading(struct link *link, int configured);
