#include "server/valkey/ports.h"

#include "base/clock.h"
#include "base/memory.h"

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
    bool is_found = link->ports.has_answered || (link->ports.stranger_problem && !link->ports.is_second_try);
    return link->ports.configured && !is_found ? link->ports.configured : link->port;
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
    ports->stranger_problem = NULL;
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

bool ports_end_detour(struct link *link)
{
    struct link_ports *ports = &link->ports;
    if (!ports->stranger_problem || !ports->is_second_try)
        return false;
    link_give_up(link, &(struct fault){ports->stranger_problem, ports->stranger_reason});
    ports->stranger_problem = NULL;
    link->port = ports->configured;
    return true;
}

static bool may_be_a_strangers(const char *problem)
{
    static const char *const problems[] = {FAULT_NOT_VALKEY, FAULT_TLS_REQUIRED, FAULT_TLS_HANDSHAKE,
                                           FAULT_TLS_NAME, FAULT_CLIENT_CERTIFICATE};
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        if (text_equal(problem, problems[i]))
            return true;
    return false;
}

static void start_detour(struct link *link, const struct fault *fault)
{
    struct link_ports *ports = &link->ports;
    ports->stranger_problem = fault->problem;
    text_copy(ports->stranger_reason, REASON_SIZE, span_of(fault->reason));
    ports->has_answered = false;
    ports->is_second_try = true;
    link_disconnect(link, false);
    link->port = ports->shown;
}

void ports_on_fault(struct link *link, const struct fault *fault)
{
    struct link_ports *ports = &link->ports;
    bool is_strange = may_be_a_strangers(fault->problem), is_at_configured = link->port == ports->configured;
    if (is_strange && ports_end_detour(link))
        return;
    /* A Sentinel answers the greeting too. */
    ports->is_confirmed &= !(is_at_configured && text_equal(fault->problem, FAULT_NOT_VALKEY));
    if (is_strange && is_at_configured && ports->configured != ports->shown && !ports->is_confirmed) {
        start_detour(link, fault);
        return;
    }
    link_give_up(link, fault);
    if (!is_strange)
        return;
    ports->stranger_problem = NULL;
    /* One that speaks first is dropped before the login check, which would have read the port. */
    if (!ports->configured)
        ports_ask(link);
}

bool ports_on_reading(struct link *link, int configured)
{
    struct link_ports *ports = &link->ports;
    bool is_new = configured && configured != ports->configured;
    link->news |= is_new && link->state == LINK_DOWN;
    ports->is_confirmed &= !is_new;
    ports->configured = configured ? configured : ports->configured;
    ports->stranger_problem = is_new ? NULL : ports->stranger_problem;
    if (!configured || link->port == configured || ports->has_answered || ports->stranger_problem ||
        (ports->is_second_try && !is_new))
        return false;
    link_drop(link, false, "connecting");
    link->port = configured;
    link->closed_ms = link->retry_ms = link->dials = 0;
    link->late = ports->is_second_try = false;
    link->news = true;
    return true;
}
