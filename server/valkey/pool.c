#include "server/valkey/pool.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "policy/access/endpoint.h"
#include "server/valkey/glance.h"
#include "server/valkey/link.h"
#include "server/valkey/login.h"
#include "server/valkey/parse.h"
#include "server/valkey/ports.h"

enum {
    OBSERVE_MAX_MS = 1500,
    MAX_DIALS = 3, /* in one observation: a dying process may accept a connection and then reset it */
    ORPHAN_KEPT_MS = 60000,
    CALL_MAX_BYTES = 8 * 1024 * 1024
};

struct pool {
    struct login_checks *login_checks;
    struct sightings sightings;
    struct link **links; /* of the last targets, in their order; and then the orphans */
    size_t count;
    struct pollfd *polled; /* one for each link, and two more */
    int stop_fd;
    uint64_t alarm_count;
};

struct pool *pool_open(const struct directory *directory)
{
    (void)signal(SIGPIPE, SIG_IGN); /* OpenSSL writes without MSG_NOSIGNAL */
    struct pool *pool = memory_alloc(sizeof *pool);
    pool->login_checks = login_checks_new(directory);
    pool->stop_fd = -1;
    pool->polled = memory_alloc(2 * sizeof *pool->polled);
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < pool->count; i++)
        link_free(pool->links[i]);
    login_checks_free(pool->login_checks);
    sightings_free(&pool->sightings);
    free(pool->links);
    free(pool->polled);
    free(pool);
}

static struct link *find(const struct pool *pool, const char *uid)
{
    for (size_t i = 0; i < pool->count; i++)
        if (pool->links[i] && text_equal(pool->links[i]->target.claim.uid, uid))
            return pool->links[i];
    return NULL;
}

static void request_login_checks(struct pool *pool)
{
    if (login_checks_fd(pool->login_checks) >= 0)
        return;
    for (size_t i = 0; i < pool->count; i++) {
        struct link *link = pool->links[i];
        link->target.kind = link->wants;
        if (link->wants != LOGIN_CHECK_NONE)
            login_checks_add(pool->login_checks, &link->target);
        link->wants = LOGIN_CHECK_NONE;
    }
    login_checks_start(pool->login_checks);
}

static void collect_login_checks(struct pool *pool)
{
    struct arena arena = {0};
    struct login_check *answers;
    size_t count = login_checks_collect(pool->login_checks, &arena, &answers);
    for (size_t i = 0; i < count; i++) {
        struct link *link = find(pool, answers[i].claim.uid);
        if (link)
            login_on_check(link, &answers[i]);
    }
    arena_free(&arena);
}

static int64_t next_glance_ms(const struct pool *pool)
{
    int64_t next_ms = INT64_MAX;
    for (size_t i = 0; i < pool->count; i++) {
        int64_t due_ms = glance_due_ms(pool->links[i]);
        next_ms = due_ms < next_ms ? due_ms : next_ms;
    }
    return next_ms;
}

static void send_glances(struct pool *pool)
{
    int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < pool->count; i++) {
        if (glance_due_ms(pool->links[i]) <= now_ms) {
            glance_send(pool->links[i]);
            link_advance(pool->links[i], true);
        }
    }
}

/* Waits once, and moves every link on. Returns whether `wake_fd` is readable. */
static bool pump(struct pool *pool, int wake_fd, int64_t deadline_ms)
{
    int64_t glance_ms = next_glance_ms(pool);
    bool may_glance = deadline_ms > clock_steady_ms(); /* otherwise a probe is about to ask */
    request_login_checks(pool);
    struct pollfd *extra = &pool->polled[pool->count];
    for (size_t i = 0; i < pool->count; i++) {
        const struct wire *wire = &pool->links[i]->wire;
        pool->polled[i] =
            (struct pollfd){wire->phase == WIRE_CLOSED ? -1 : wire->fd, wire_poll_events(wire), 0};
    }
    extra[0] = (struct pollfd){login_checks_fd(pool->login_checks), POLLIN, 0};
    extra[1] = (struct pollfd){wake_fd, POLLIN, 0};
    int64_t wait_ms = (glance_ms < deadline_ms ? glance_ms : deadline_ms) - clock_steady_ms();
    (void)poll(pool->polled, pool->count + 2, wait_ms > 0 ? (int)wait_ms : 0);
    for (size_t i = 0; i < pool->count; i++)
        link_advance(pool->links[i], pool->polled[i].revents != 0);
    if (extra[0].revents)
        collect_login_checks(pool);
    if (may_glance)
        send_glances(pool);
    return extra[1].revents != 0;
}

/* An answer to an earlier observation's probe is no use, but shows that the node is back. */
static void discard_late_answer(struct link *link)
{
    if (link->state != LINK_PROBING || !wire_is_answered(&link->wire))
        return;
    struct arena arena = {0};
    struct report stale;
    link_finish_probe(link, &arena, &stale);
    arena_free(&arena);
    link->news = true;
}

static bool is_aimed_at(const struct link *link, const struct pod *pod, const struct settings *settings)
{
    const struct settings *had = &link->target.settings;
    return text_equal(link->target.claim.ip, pod->ip) && had->port == settings->port &&
           text_equal(had->container, settings->container) &&
           text_equal(had->auth_user, settings->auth_user) &&
           text_equal(had->auth_secret, settings->auth_secret) &&
           text_equal(had->tls_secret, settings->tls_secret) &&
           text_equal(had->tls_server_name, settings->tls_server_name);
}

static void aim(struct link *link, const struct pod *pod, const struct settings *settings)
{
    struct arena *arena = &link->arena;
    link_reset(link);
    arena_free(arena);
    struct endpoint endpoint;
    struct fault fault;
    if (!endpoint_find(arena, pod, settings, &endpoint, &fault))
        link_explain(link, fault.problem, fault.reason);
    else if (text_is_empty(pod->ip))
        link_explain(link, "", "the pod has no IP");
    ports_aim(link, endpoint.port, settings->port != 0);
    link->target = (struct login_check){
        .connection = link->target.connection,
        .history = link->target.history,
        .namespace = arena_strdup(arena, pod->meta.namespace),
        .name = arena_strdup(arena, pod->meta.name),
        .node = arena_strdup(arena, pod->spec.node_name),
        .claim = {arena_strdup(arena, pod->meta.uid), arena_strdup(arena, pod->ip),
                  arena_strdup(arena, endpoint.container ? endpoint.container->name : "")},
        .settings = {.port = settings->port,
                     .container = arena_strdup(arena, settings->container),
                     .auth_secret = arena_strdup(arena, settings->auth_secret),
                     .auth_user = arena_strdup(arena, settings->auth_user),
                     .tls_secret = arena_strdup(arena, settings->tls_secret),
                     .tls_server_name = arena_strdup(arena, settings->tls_server_name)},
    };
}

static void prepare(struct link *link, struct arena *arena, const struct pool_target *target)
{
    const struct pod *pod = target->pod;
    if (!link->target.claim.uid || !is_aimed_at(link, pod, target->settings))
        aim(link, pod, target->settings);
    const char *doubt = identity_doubt_pod(arena, &link->target.claim, pod);
    if (link->hindrance && !doubt)
        link->retry_ms = 0;
    free(link->hindrance);
    link->hindrance = doubt ? memory_strdup(doubt) : NULL;
    link->terminating = pod->meta.deleting;
    link->may_run = identity_may_run(&link->target.claim, pod);
    link->asked = link->reported = false;
    link->orphaned_ms = 0;
    link->dials = link->port && *pod->ip && !pod->finished ? 0 : MAX_DIALS;
    if (pod->finished && link->state == LINK_DOWN)
        link_drop(link, false, "the pod has finished");
}

/* A pod that is deleted by force leaves the cache first, and its process takes writes until it is killed. */
static bool keep_as_orphan(struct link *link)
{
    link->reported = false;
    link->orphaned_ms = link->orphaned_ms ? link->orphaned_ms : clock_steady_ms();
    return *link->run_id && *link->glance.run_id && clock_steady_ms() - link->orphaned_ms < ORPHAN_KEPT_MS;
}

/* Leaves links[i] as the link of targets[i]. */
static void match_targets(struct pool *pool, struct arena *arena, const struct pool_target *targets,
                          size_t count)
{
    struct link **links = memory_alloc((count + pool->count + 1) * sizeof *links);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < pool->count && !links[i]; j++) {
            struct link **old = &pool->links[(i + j) % pool->count];
            if (*old && text_equal((*old)->target.claim.uid, targets[i].pod->meta.uid)) {
                links[i] = *old;
                *old = NULL;
            }
        }
        if (!links[i])
            links[i] = memory_alloc(sizeof *links[i]);
        links[i]->sightings = &pool->sightings;
        prepare(links[i], arena, &targets[i]);
    }
    for (size_t j = 0; j < pool->count; j++) {
        if (pool->links[j] && keep_as_orphan(pool->links[j]))
            links[count++] = pool->links[j];
        else if (pool->links[j])
            link_free(pool->links[j]);
    }
    free(pool->links);
    pool->links = links;
    pool->count = count;
    pool->polled = memory_resize(pool->polled, (count + 2) * sizeof *pool->polled);
}

static bool should_dial(const struct link *link)
{
    bool just_hung_up = (link->closed_run_id[0] && link->closed_ms) || link->hang_ups == 1;
    return link->state == LINK_DOWN && clock_steady_ms() >= link->retry_ms &&
           link->dials < ((just_hung_up && !link->refused) || link->ports.is_second_try ? MAX_DIALS : 1);
}

/* Takes the link's next step in an observation. Returns until when to wait for it, or 0. */
static int64_t drive(struct link *link, struct arena *arena, struct report *report, bool urgent)
{
    if (!link->asked) {
        discard_late_answer(link);
    } else if (link->state == LINK_PROBING && wire_is_answered(&link->wire)) {
        link_finish_probe(link, arena, report);
        link->reported = link->state == LINK_IDLE;
    }
    if (link->state == LINK_IDLE && !link->reported) {
        link_probe(link);
        link->asked = link->state == LINK_PROBING;
    }
    while (should_dial(link)) {
        link->dials++;
        link_dial(link);
    }
    bool logging_in = link->state >= LINK_CLEARING && link->state <= LINK_LOGGING_IN && !link->run_id[0];
    if (link->state == LINK_DOWN || link->state == LINK_IDLE || link->late || (urgent && logging_in))
        return 0;
    int64_t deadline_ms = link->since_ms + (urgent ? LINK_PATIENCE_MS : link->patience_ms);
    link->late = clock_steady_ms() >= deadline_ms && !wire_is_answered(&link->wire);
    return link->late ? 0 : deadline_ms;
}

static void complete(const struct link *link, struct arena *arena, struct report *report)
{
    if (!link->reported) {
        *report = report_blank();
        report->reach = link->refused && link->state == LINK_DOWN ? REACH_REFUSED : REACH_UNKNOWN;
        report->problem = link->problem;
        bool silent =
            link->late && !*link->problem && link->state != LINK_DOWN && link->state != LINK_CLEARING;
        report->host_answers =
            link->state > LINK_DIALLING && !link->wire.out.length && wire_is_acknowledged(&link->wire);
        report->unasked = link->unvouched && !silent && !*link->problem;
        report->reason = silent || !link->reason ? "it does not answer" : arena_strdup(arena, link->reason);
    }
    report->container = arena_strdup(arena, link->target.claim.container);
    report->port = ports_likeliest(link);
    report->port_is_presumed = !link->ports.configured && !link->ports.has_answered;
    report->ended_run_id = arena_strdup(arena, link->ended_run_id);
}

/* A Service needs a port before any pod runs. */
static void ask_for_a_port(struct pool *pool, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pool->links[i]->ports.configured || pool->links[i]->state != LINK_DOWN)
            return;
    if (count && pool->links[0]->port)
        ports_ask(pool->links[0]);
}

static size_t first_with_password(const struct pool *pool, const char *password)
{
    size_t index = 0;
    while (!text_equal(pool->links[index]->password, password))
        index++;
    return index;
}

void pool_observe(struct pool *pool, struct arena *arena, const struct pool_target *targets, size_t count,
                  struct report *reports)
{
    match_targets(pool, arena, targets, count);
    int64_t end_ms = clock_steady_ms() + OBSERVE_MAX_MS;
    for (int64_t deadline_ms = 0;;) {
        (void)pump(pool, -1, deadline_ms < end_ms ? deadline_ms : end_ms);
        /* Once a process is known to have ended, a failover waits for this report, and logins can go on
         * later. */
        bool urgent = false;
        for (size_t i = 0; i < count; i++)
            urgent |= pool->links[i]->just_ended;
        deadline_ms = INT64_MAX;
        for (size_t i = 0; i < count; i++) {
            int64_t until_ms = drive(pool->links[i], arena, &reports[i], urgent);
            deadline_ms = until_ms && until_ms < deadline_ms ? until_ms : deadline_ms;
        }
        if (deadline_ms == INT64_MAX || clock_steady_ms() >= end_ms)
            break;
    }
    for (size_t i = 0; i < count; i++) {
        struct link *link = pool->links[i];
        complete(link, arena, &reports[i]);
        reports[i].password_group = first_with_password(pool, link->password);
        link->reported &= reports[i].reach != REACH_UNKNOWN;
    }
    pool->alarm_count += pool_is_alarmed(pool);
    for (size_t i = 0; i < pool->count; i++)
        pool->links[i]->news = pool->links[i]->just_ended = pool->links[i]->just_broke = false;
    ask_for_a_port(pool, count);
    request_login_checks(pool);
}

size_t pool_sightings(struct pool *pool, struct arena *arena, const struct sighting **sightings)
{
    for (size_t i = 0; i < pool->count; i++)
        glance_check_hang(pool->links[i]);
    return sightings_list(&pool->sightings, arena, clock_steady_ms(), sightings);
}

void pool_wait(struct pool *pool, int wake_fd, int timeout_ms)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    for (bool over = false;; over = pump(pool, wake_fd, deadline_ms) || clock_steady_ms() >= deadline_ms) {
        for (size_t i = 0; i < pool->count; i++) {
            discard_late_answer(pool->links[i]);
            over |= pool->links[i]->news;
        }
        if (over)
            return;
    }
}

bool pool_is_alarmed(const struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        if (pool->links[i]->just_broke || pool->links[i]->just_ended)
            return true;
    return false;
}

uint64_t pool_alarm_count(const struct pool *pool)
{
    return pool->alarm_count;
}

void pool_watch(struct pool *pool, int wake_fd, int64_t deadline_ms)
{
    while (!pool_is_alarmed(pool) && clock_steady_ms() < deadline_ms && !pump(pool, wake_fd, deadline_ms))
        continue;
}

void pool_stop_with(struct pool *pool, int stop_fd)
{
    pool->stop_fd = stop_fd;
}

void pool_copy_logins(struct pool *pool, const struct pool *from, const struct pool_target *targets,
                      size_t count)
{
    struct arena arena = {0};
    match_targets(pool, &arena, targets, count);
    for (size_t i = 0; i < count; i++) {
        const struct link *known = find(from, targets[i].pod->meta.uid);
        if (known && pool->links[i]->state == LINK_DOWN)
            login_copy(pool->links[i], known);
    }
    arena_free(&arena);
}

/* An error may quote the command, also cut short, and the command may hold a password. */
static void redact(const struct pool *pool, struct arena *arena, struct pool_call *call)
{
    struct span *text = &call->reply.text;
    const char *quote = strstr(text->at, ", with args beginning");
    if (quote)
        *text = span_of(arena_strndup(arena, text->at, (size_t)(quote - text->at)));
    for (size_t i = 0; i < pool->count; i++) {
        const char *password = pool->links[i]->password;
        bool sent = false;
        for (size_t j = 0; password && j < call->word_count; j++)
            sent |= span_is(call->words[j], password);
        const char *shown = sent ? strstr(text->at, password) : NULL;
        if (shown)
            *text = span_of(arena_printf(arena, "%.*s[password]", (int)(shown - text->at), text->at));
    }
}

static void finish_calls(struct pool *pool, struct link *link, struct arena *arena, struct pool_call *calls,
                         size_t count)
{
    if (link->state == LINK_CALLING && !wire_is_answered(&link->wire))
        link_drop(link, true, "it did not answer a command in time");
    if (link->state == LINK_CALLING)
        link_enter(link, LINK_IDLE);
    struct reply *replies;
    size_t answered = wire_take(&link->wire, arena, &replies);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (!text_equal(calls[i].pod_uid, link->target.claim.uid))
            continue;
        if (next < answered)
            calls[i].reply = replies[next++];
        else
            calls[i].reply.text = span_of(arena_strdup(arena, link->reason));
        if (calls[i].reply.kind == REPLY_ERROR)
            redact(pool, arena, &calls[i]);
        /* MIGRATE and CONFIG SET pass on our password, which may have been rotated since we logged in. */
        if (calls[i].reply.kind == REPLY_ERROR && strstr(calls[i].reply.text.at, "WRONGPASS"))
            for (size_t j = 0; j < pool->count; j++)
                login_doubt_password(pool->links[j]);
    }
}

void pool_call(struct pool *pool, struct arena *arena, struct pool_call *calls, size_t count, int timeout_ms)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    for (size_t i = 0; i < pool->count; i++)
        pool->links[i]->asked = false;
    for (size_t i = 0; i < count; i++) {
        struct link *link = find(pool, calls[i].pod_uid);
        calls[i].reply = (struct reply){.text = span_of("not connected")};
        if (!link || !link->reported)
            continue;
        command_encode(&link->wire.out, calls[i].words, calls[i].word_count);
        wire_expect(&link->wire, 1, CALL_MAX_BYTES);
        link_enter(link, LINK_CALLING);
        link->asked = true;
    }
    for (bool waiting = true; waiting && clock_steady_ms() < deadline_ms;) {
        waiting = false;
        for (size_t i = 0; i < pool->count; i++)
            waiting |= pool->links[i]->state == LINK_CALLING && !wire_is_answered(&pool->links[i]->wire);
        waiting = waiting && !pump(pool, pool->stop_fd, deadline_ms);
    }
    for (size_t i = 0; i < pool->count; i++)
        if (pool->links[i]->asked)
            finish_calls(pool, pool->links[i], arena, calls, count);
}

struct pool_login pool_login(struct pool *pool, const char *pod_uid)
{
    const struct link *link = find(pool, pod_uid);
    return (struct pool_login){link ? link->target.settings.auth_user : "",
                               span_of(link && link->password ? link->password : "")};
}
