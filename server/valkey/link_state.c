#include "server/valkey/link_state.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 4000
};

void link_drop_keys(struct link *link)
{
    arena_free(&link->keys.arena);
    link->keys = (struct link_keys){0};
}

void link_enter(struct link *link, enum link_state state)
{
    link->state = state;
    link->since_ms = clock_steady_ms();
}

void link_explain(struct link *link, const char *problem, const char *reason)
{
    link->problem = problem;
    char *copy = reason ? memory_strdup(reason) : NULL;
    free(link->reason);
    link->reason = copy;
}

void link_disconnect(struct link *link, bool silent)
{
    if (link->wants != LOGIN_CHECK_HEARTBEAT && link->wants != LOGIN_CHECK_PORT)
        link->wants = LOGIN_CHECK_NONE;
    if (silent && link->state >= LINK_GREETING) {
        link->target.history.went_silent = true;
        link->target.history.heartbeat = 0;
        link->wants = LOGIN_CHECK_HEARTBEAT;
    }
    if (link->glance.hung_ms) /* it may wake up unseen */
        sightings_resume(link->sightings, link->glance.run_id);
    link->glance.hung_ms = 0;
    link->glance.pending = link->unvouched = false;
    bool caller_takes_replies = link->state == LINK_CALLING;
    wire_close(&link->wire);
    if (!caller_takes_replies) {
        arena_free(&link->wire.in.arena);
        link->wire = (struct wire){0};
    }
    link_drop_keys(link);
    link->news |= link->run_id[0] != '\0';
    link->just_broke |= link->run_id[0] != '\0';
    link->run_id[0] = '\0';
    link->reported = false;
    link->target.connection++;
    link_enter(link, LINK_DOWN);
}

void link_drop(struct link *link, bool silent, const char *reason)
{
    link_disconnect(link, silent);
    link->refused = false;
    link_explain(link, "", reason);
}

void link_give_up(struct link *link, const struct fault *fault)
{
    link->news |= !text_equal(link->problem, fault->problem);
    link_explain(link, fault->problem, fault->reason);
    link_disconnect(link, false); /* which may release `fault` */
    link->refused = false;
    if (*link->problem && !text_equal(link->problem, FAULT_MAX_CLIENTS))
        link->ports.has_answered = link->ports.is_second_try = false;
    link->target.suspect_secrets |= *link->problem != '\0';
    int delay_ms = FIRST_RETRY_MS << (link->failures < 8 ? link->failures : 8);
    int longest_ms = *link->problem ? LONGEST_RETRY_MS : 2 * FIRST_RETRY_MS;
    link->retry_ms = clock_steady_ms() + (delay_ms < longest_ms ? delay_ms : longest_ms);
    link->failures++;
}
