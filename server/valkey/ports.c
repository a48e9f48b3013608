#include "server/valkey/ports.h"

#include "base/clock.h"

enum {
    FIRST_READING_MS = 500, /* between tries */
    /* Long enough for a failover to be over before a port that refuses sets off any API call. */
    SECOND_READING_MS = 3000
};

void ports_aim(struct link *link, int shown, bool is_set)
{
    link->port = shown;
    link->ports = (struct link_ports){.shown = shown, .configured = is_set ? shown : 0};
}

int ports_likeliest(const struct link *link)
{
    return link->ports.configured && !link->ports.has_answered ? link->ports.configured : link->port;
}

void ports_ask(struct link *link)
{
    struct link_ports *ports = &link->ports;
    int64_t now_ms = clock_steady_ms(), pause_ms = ports->configured ? SECOND_READING_MS : FIRST_READING_MS;
    if (link->target.settings.port || link->wants != LOGIN_CHECK_NONE ||
        (ports->asked_ms && now_ms - ports->asked_ms < pause_ms) ||
        (ports->configured && now_ms - ports->closed_ms < pause_ms))
        return;
    ports->asked_ms = now_ms;
    link->target.suspect_secrets |= ports->configured != 0;
    link->wants = LOGIN_CHECK_PORT;
}

void ports_on_greeting(struct link *link)
{
    link->ports.has_answered = true;
    link->ports.is_confirmed |= link->port == link->ports.configured;
    link->ports.is_second_try = false;
}

bool ports_on_failure(struct link *link)
{
    struct link_ports *ports = &link->ports;
    bool had_answered = ports->has_answered, was_second_try = ports->is_second_try;
    ports->closed_ms = ports->closed_ms ? ports->closed_ms : clock_steady_ms();
    if (link->may_run)
        ports_ask(link);
    ports->has_answered = ports->is_second_try = false;
    if (!ports->configured)
        return had_answered || link->refused || !link->may_run;
    /* What another port says is no evidence on the process that closed its connection at this one. */
    if (ports->configured != ports->shown)
        link->closed_ms = 0;
    ports->is_second_try =
        ports->configured != ports->shown && !ports->is_confirmed && !had_answered && !was_second_try;
    link->port = ports->is_second_try && link->port == ports->configured ? ports->shown : ports->configured;
    return !ports->is_second_try;
}

bool ports_on_reading(struct link *link, int configured)
{
    struct link_ports *ports = &link->ports;
    bool is_new = configured && configured != ports->configured;
    link->news |= is_new && link->state == LINK_DOWN;
    ports->is_confirmed &= !is_new;
    ports->configured = configured ? configured : ports->configured;
    if (!configured || link->port == configured || ports->has_answered || (ports->is_second_try && !is_new))
        return false;
    link_drop(link, false, "connecting");
    link->port = configured;
    link->closed_ms = link->retry_ms = link->dials = 0;
    link->late = ports->is_second_try = false;
    link->news = true;
    return true;
}
