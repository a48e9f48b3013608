#include "server/valkey/login.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/valkey/ports.h"

enum {
    PASSWORD_CHECK_MS = 5000,
    LOGIN_MAX_BYTES = 4096
};

static void replace_context(SSL_CTX **context, SSL_CTX *with)
{
    if (with)
        SSL_CTX_up_ref(with);
    SSL_CTX_free(*context);
    *context = with;
}

void login_forget(struct link *link)
{
    memory_replace_text(&link->password, NULL);
    replace_context(&link->tls, NULL);
    replace_context(&link->accepted_tls, NULL);
}

void login_copy(struct link *link, const struct link *from)
{
    memory_replace_text(&link->password, from->password);
    replace_context(&link->accepted_tls, from->accepted_tls);
    link->target.history = from->target.history;
    link->port = from->port;
    link->ports = from->ports;
}

void login_doubt_password(struct link *link)
{
    if (!link->run_id[0] || !link->password || clock_steady_ms() - link->cleared_ms < PASSWORD_CHECK_MS)
        return;
    link->cleared_ms = clock_steady_ms();
    link->target.suspect_secrets = true;
    link->wants = LOGIN_CHECK_PASSWORD;
}

static void send_login(struct link *link, enum link_state state, const struct span *words, size_t count)
{
    command_encode(&link->wire.out, words, count);
    wire_expect(&link->wire, 1, LOGIN_MAX_BYTES);
    link_enter(link, state);
}

void login_send_password(struct link *link)
{
    const char *user = link->target.settings.auth_user;
    struct span password = span_of(link->keys.passwords[link->keys.next]);
    const struct span words[] = {span_of("AUTH"), *user ? span_of(user) : password, password};
    send_login(link, LINK_LOGGING_IN, words, *user ? 3 : 2);
}

static void logged_in(struct link *link)
{
    if (link->keys.count)
        link_drop_keys(link);
    link->news |= !link->run_id[0];
    link->late = false;
    link_enter(link, LINK_IDLE);
}

void login_on_reply(struct link *link, struct arena *arena, const struct reply *reply)
{
    if (link->state == LINK_GREETING) {
        link->hang_ups = 0;
        ports_on_greeting(link);
        link->closed_ms = 0;
        replace_context(&link->accepted_tls, link->tls);
    } else if (reply->kind == REPLY_TEXT || strstr(reply->text.at, "without any password configured")) {
        memory_replace_text(&link->password,
                            reply->kind == REPLY_TEXT ? link->keys.passwords[link->keys.next] : NULL);
        logged_in(link);
        return;
    } else {
        link->keys.next++;
    }

    if (link->keys.next < link->keys.count) {
        login_send_password(link);
    } else if (link->keys.count == 0 || link->run_id[0]) { /* a failed AUTH leaves the last one in force */
        if (!link->run_id[0])
            memory_replace_text(&link->password, NULL);
        logged_in(link);
    } else if (!link->target.suspect_secrets) { /* the Secret may have changed since it was cached */
        link->target.suspect_secrets = true;
        link_give_up(link, &(struct fault){"", "logging in"});
    } else {
        const char *user = link->target.settings.auth_user;
        struct fault fault;
        fault_set(arena, &fault, FAULT_WRONG_PASSWORD,
                  "wrong password: it refuses %s for user %s; if that has changed since the pod started, add "
                  "the old one to the "
                  "Secret under key " PREVIOUS_PASSWORD_KEY
                  "; otherwise correct it, or set shardwarden.io/auth-secret "
                  "and shardwarden.io/auth-user",
                  link->keys.source, *user ? user : "default");
        link_give_up(link, &fault);
    }
}

static void add_password(struct link_keys *keys, const char *password)
{
    for (size_t i = 0; password && i < keys->count; i++)
        if (text_equal(keys->passwords[i], password))
            return;
    if (password)
        keys->passwords[keys->count++] = arena_strdup(&keys->arena, password);
}

/* A pod that has not restarted since a rotation still has the password that it last accepted, or, if we have
 * restarted since, one of those that its Secret lists as previous. */
static void take_keys(struct link *link, const struct login_check *answer)
{
    struct link_keys *keys = &link->keys;
    link_drop_keys(link);
    add_password(keys, answer->password.likely);
    add_password(keys, answer->password.other);
    if (answer->kind == LOGIN_CHECK_LOGIN) {
        add_password(keys, link->password);
        for (size_t i = 0; i < answer->password.previous_count; i++)
            add_password(keys, answer->password.previous[i]);
    }
    for (size_t i = 0; i < answer->password.fallback_count; i++)
        add_password(keys, answer->password.fallbacks[i]);
    keys->source = arena_strdup(&keys->arena, answer->password.likely ? answer->password.source
                                                                      : "the password that it had before");
    if (!answer->password.likely)
        fault_set(&keys->arena, &keys->no_password, answer->no_password.problem, "%s",
                  answer->no_password.reason);
}

static void begin_login(struct link *link, const struct login_check *answer)
{
    link->target.history = answer->history;
    if (ports_on_reading(link, answer->port))
        return;
    if (answer->refusal.reason) {
        link_give_up(link, &answer->refusal);
        link->unvouched = !*link->problem;
        return;
    }
    link->late = false; /* the wait so far was for Kubernetes */
    take_keys(link, answer);
    /* The same goes for its certificate, so after a failure the new and the old CA take turns. */
    bool use_old = answer->tls && link->accepted_tls && link->failures % 2 == 1;
    replace_context(&link->tls, use_old ? link->accepted_tls : answer->tls);
    if (link->tls)
        wire_start_tls(&link->wire, link->tls);
    send_login(link, LINK_GREETING, &(struct span){"PING", 4}, 1);
}

void login_on_check(struct link *link, const struct login_check *answer)
{
    struct identity_history *history = &link->target.history;
    if (answer->kind == LOGIN_CHECK_HEARTBEAT && history->went_silent && history->heartbeat <= 0)
        history->heartbeat = answer->history.heartbeat;
    /* Each refusal counts as a connection, so this answer is matched by its settings. */
    if (answer->kind == LOGIN_CHECK_PORT && link->state <= LINK_DIALLING && !link->target.settings.port &&
        text_equal(answer->claim.container, link->target.claim.container))
        (void)ports_on_reading(link, answer->port);
    if (answer->kind == LOGIN_CHECK_HEARTBEAT || answer->kind == LOGIN_CHECK_PORT ||
        answer->connection != link->target.connection)
        return;
    link->cleared_ms = clock_steady_ms();
    if (answer->kind == LOGIN_CHECK_LOGIN) {
        begin_login(link, answer);
    } else if (answer->password.likely && !text_equal(answer->password.likely, link->password) &&
               !(answer->password.other && text_equal(answer->password.other, link->password))) {
        take_keys(link, answer); /* for link_probe to try */
    }
}
