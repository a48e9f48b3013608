/* A link's way from its login check to being logged in, and through a rotation. Private to server/valkey. */
#pragma once

#include "server/valkey/link_state.h"

void login_on_check(struct link *link, const struct login_check *answer);

/* Takes the reply to the greeting or to a password, and sends what comes next. */
void login_on_reply(struct link *link, struct arena *arena, const struct reply *reply);

/* Tries the next of `link->keys`. */
void login_send_password(struct link *link);

/* Has the Secret read again, at a bounded rate, and its password tried if it is new. */
void login_doubt_password(struct link *link);

/* Drops the password and the CA that last worked. */
void login_forget(struct link *link);

/* Takes over how another link to the same pod got in. */
void login_copy(struct link *link, const struct link *from);
