#include "server/valkey/link.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/valkey/glance.h"
#include "server/valkey/login.h"
#include "server/valkey/ports.h"

enum {
    DIAL_TIMEOUT_MS = 3000,
    HANDSHAKE_TIMEOUT_MS = 5000,
    MOST_PATIENCE_MS = 1000,
    PATIENCE_DECAY = 16,      /* probes */
    CLOSE_EVIDENCE_MS = 5000, /* how long after a close a refusal still shows that the process ended */
    PASSWORD_REFRESH_MS = 10 * 60 * 1000,
    PROBE_MAX_BYTES = 1024 * 1024
};

void link_reset(struct link *link)
{
    link_drop(link, link->late, "connecting");
    login_forget(link);
    link->closed_ms = link->retry_ms = link->failures = link->hang_ups = 0;
    link->late = false;
    link->patience_ms = LINK_PATIENCE_MS;
}

void link_free(struct link *link)
{
    link_disconnect(link, false);
    login_forget(link);
    arena_free(&link->wire.in.arena);
    arena_free(&link->arena);
    free(link->reason);
    free(link->hindrance);
    free(link);
}

static void prove_ended(struct link *link)
{
    memcpy(link->ended_run_id, link->closed_run_id, ID_SIZE);
    link->closed_run_id[0] = '\0';
    glance_on_end(link);
    link->news = link->just_ended = true;
}

static void on_refusal(struct link *link, struct arena *arena)
{
    link_disconnect(link, false);
    link->late = false;
    link->hang_ups = 0;
    if (link->closed_run_id[0] && clock_steady_ms() - link->closed_ms < CLOSE_EVIDENCE_MS)
        prove_ended(link);
    bool is_sure = ports_on_failure(link);
    link->news |= is_sure && !link->refused;
    link->refused = is_sure || (link->refused && link->ports.is_second_try);
    link_explain(link, "", arena_printf(arena, "port %d refuses connections", ports_likeliest(link)));
}

static void on_unreachable(struct link *link, struct arena *arena)
{
    if (ports_end_detour(link))
        return;
    link->closed_ms = 0;
    link->late = true;
    link_drop(
        link, false,
        arena_printf(arena,
                     "port %d cannot be reached; unless the pod's node is down, let shardwarden's pods in "
                     "through the NetworkPolicy or firewall",
                     ports_likeliest(link)));
    if (!link->ports.has_answered)
        (void)ports_on_failure(link);
    /* Where we got in before, a dead node is the likelier cause. */
    if (!link->target.history.container_id[0] && !link->hindrance && ++link->failures > 1)
        link->problem = FAULT_PORT_BLOCKED;
}

/* A dying process hangs up once. A port that does so every time speaks something else. */
static void on_hang_up(struct link *link, struct arena *arena)
{
    struct fault fault;
    if (link->wire.ssl)
        fault_set(arena, &fault, FAULT_TLS_HANDSHAKE,
                  "it hangs up on TLS; unless it has reached `maxclients`, set shardwarden.io/port to the "
                  "TLS port, or shardwarden.io/tls-secret to `none` for plaintext");
    else
        fault_set(
            arena, &fault, FAULT_TLS_REQUIRED,
            "it hangs up on plaintext; if it speaks TLS, set shardwarden.io/tls-secret to a Secret of the "
            "pod with ca.crt, tls.crt and tls.key; if a service mesh answers for it, exclude its ports");
    ports_on_fault(link, &fault);
}

static void on_break(struct link *link, struct arena *arena, enum wire_outcome outcome,
                     const struct fault *fault)
{
    if (outcome != WIRE_REFUSED || !link->refused)
        log_debug("valkey", "%s/%s%s: %s", link->target.namespace, link->target.name,
                  link->late ? ", after silence" : "", fault->reason);
    if (outcome == WIRE_REFUSED && ports_end_detour(link))
        return;
    /* A reset after a question that its kernel took is from a process that ended without reading it. */
    bool has_stopped = outcome == WIRE_ENDED || outcome == WIRE_REFUSED ||
                       (link->wire.was_reset && link->wire.expected && wire_is_acknowledged(&link->wire));
    int64_t stopped_ms = has_stopped ? glance_stopped_ms(link) : 0;
    if (outcome == WIRE_REFUSED) {
        on_refusal(link, arena);
    } else if (outcome == WIRE_FAULT) {
        ports_on_fault(link, fault);
    } else if (outcome == WIRE_LOST && link->state <= LINK_DIALLING) {
        on_unreachable(link, arena);
    } else if (outcome == WIRE_ENDED && link->state == LINK_GREETING && ++link->hang_ups > 1) {
        on_hang_up(link, arena);
    } else {
        if (outcome == WIRE_ENDED && link->run_id[0]) {
            memcpy(link->closed_run_id, link->run_id, ID_SIZE);
            link->closed_ms = clock_steady_ms();
        }
        link->late = outcome == WIRE_LOST && link->late;
        link_drop(link, outcome == WIRE_LOST,
                  outcome == WIRE_LOST ? arena_printf(arena, "the connection was lost (%s)", fault->reason)
                                       : fault->reason);
    }
    if (has_stopped)
        sightings_stop(link->sightings, link->glance.run_id, stopped_ms);
}

void link_dial(struct link *link)
{
    struct arena arena = {0};
    struct fault fault;
    link->memory.skipped = 0;
    link_enter(link, LINK_DIALLING);
    enum wire_outcome outcome = wire_dial(&link->wire, &arena, link->target.claim.ip, link->port, &fault);
    if (outcome != WIRE_FINE)
        on_break(link, &arena, outcome, &fault);
    arena_free(&arena);
}

static void check_timeouts(struct link *link, struct arena *arena)
{
    int64_t waited_ms = clock_steady_ms() - link->since_ms;
    if (link->state == LINK_DIALLING && waited_ms > DIAL_TIMEOUT_MS) {
        on_unreachable(link, arena);
    } else if (link->wire.phase == WIRE_HANDSHAKING && waited_ms > HANDSHAKE_TIMEOUT_MS) {
        ports_on_fault(link,
                       &(struct fault){FAULT_TLS_HANDSHAKE,
                                       "it does not answer the TLS handshake; unless it hangs, set "
                                       "shardwarden.io/port to the TLS port, or shardwarden.io/tls-secret to "
                                       "`none` for plaintext"});
    } else if (link->state == LINK_GREETING && waited_ms > HANDSHAKE_TIMEOUT_MS) {
        (void)ports_end_detour(link);
    }
}

static void on_connect(struct link *link, struct arena *arena)
{
    link->refused = false;
    link->ports.closed_ms = 0;
    glance_on_connect(link);
    if (link->hindrance) {
        link_drop(link, false, arena_printf(arena, "not logged in: %s", link->hindrance));
        link->unvouched = true;
        return;
    }
    link->unvouched = true;
    if (text_is_empty(link->problem) || text_equal(link->problem, FAULT_PORT_BLOCKED))
        link_explain(link, "", "logging in");
    link->wants = LOGIN_CHECK_LOGIN;
    link_enter(link, LINK_CLEARING);
}

/* A process that exits with unread input resets instead of closing. A firewall resets too, but in answer to
 * data, which then is not acknowledged. Acknowledgements lag by 40 ms, and a pod's deletion sets off both a
 * probe and the exit, so for a terminating pod a prompt reset is enough. After silence none is. */
static bool is_own_reset(const struct link *link)
{
    if (link->state <= LINK_GREETING) /* nothing is proved by this one */
        return clock_steady_ms() - link->since_ms < MOST_PATIENCE_MS;
    return !link->late && (link->terminating || wire_is_acknowledged(&link->wire));
}

void link_advance(struct link *link, bool ready)
{
    struct arena arena = {0};
    struct fault fault;
    enum wire_outcome outcome = ready ? wire_advance(&link->wire, &arena, &fault) : WIRE_FINE;
    glance_receive(link);
    if (outcome == WIRE_RESET)
        outcome = is_own_reset(link) ? WIRE_ENDED : WIRE_LOST;

    if (outcome != WIRE_FINE) {
        on_break(link, &arena, outcome, &fault);
    } else if (link->state == LINK_DIALLING && link->wire.phase == WIRE_OPEN) {
        on_connect(link, &arena);
    } else if ((link->state == LINK_GREETING || link->state == LINK_LOGGING_IN) &&
               wire_is_answered(&link->wire)) {
        struct reply *reply;
        (void)wire_take(&link->wire, &arena, &reply);
        login_on_reply(link, &arena, reply);
    } else {
        check_timeouts(link, &arena);
    }
    arena_free(&arena);
}

void link_probe(struct link *link)
{
    /* A password from a Secret that has changed is tried first. */
    if (link->keys.count) {
        login_send_password(link);
        return;
    }
    link_advance(link, link->glance.pending);
    if (link->state != LINK_IDLE)
        return;
    glance_check_hang(link);
    wire_expect(&link->wire, probe_encode(&link->wire.out, &link->memory), PROBE_MAX_BYTES);
    link_enter(link, LINK_PROBING);
    link_advance(link, true);
}

/* A node that is often slow, and not hung, gets more time for a while, or the status would flap with it. */
static void adjust_patience(struct link *link)
{
    int64_t needed_ms = 2 * (link->wire.heard_ms - link->since_ms);
    if (needed_ms > link->patience_ms)
        link->patience_ms = needed_ms < MOST_PATIENCE_MS ? (int)needed_ms : MOST_PATIENCE_MS;
    else
        link->patience_ms -= (link->patience_ms - LINK_PATIENCE_MS) / PATIENCE_DECAY;
}

static void note_identity(struct link *link, const struct report *report)
{
    if (link->closed_run_id[0] && !text_equal(link->closed_run_id, report->run_id))
        prove_ended(link);
    link->closed_run_id[0] = '\0';
    /* A proxy that restarts in front of a live process closes and refuses too. */
    if (text_equal(link->ended_run_id, report->run_id))
        link->ended_run_id[0] = '\0';
    text_copy(link->run_id, ID_SIZE, span_of(report->run_id));
}

void link_finish_probe(struct link *link, struct arena *arena, struct report *report)
{
    struct arena scratch = {0};
    struct reply *replies;
    int64_t asked_ms = link->since_ms;
    adjust_patience(link);
    (void)wire_take(&link->wire, &scratch, &replies);
    struct probe_login login = {link->target.settings.auth_user, link->password ? link->password : ""};
    probe_read(arena, replies, login, &link->memory, report);
    link->late = link->unvouched = false;
    link_enter(link, LINK_IDLE);

    if (text_equal(report->problem, FAULT_NO_PASSWORD) && link->keys.no_password.reason) {
        link_give_up(link, &link->keys.no_password);
    } else if (*report->problem) {
        ports_on_fault(link, &(struct fault){report->problem, report->reason});
    } else if (report->reach != REACH_UNKNOWN) {
        note_identity(link, report);
        link_explain(link, "", NULL);
        link->failures = 0;
        link->target.suspect_secrets = false;
        /* A rotation shows first as a broken link, or as a password of the node's own that is not ours. */
        bool changed = report->primary_auth == PRIMARY_AUTH_OTHER && link->primary_auth != PRIMARY_AUTH_OTHER;
        link->primary_auth = report->primary_auth;
        if (changed)
            link->cleared_ms = 0;
        if (changed || (report->replica && !report->link_up) ||
            clock_steady_ms() - link->cleared_ms > PASSWORD_REFRESH_MS)
            login_doubt_password(link);
    }
    if (link->state == LINK_IDLE)
        glance_on_report(link, report, asked_ms);
    arena_free(&scratch);
}
