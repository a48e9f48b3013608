#include "policy/offline/access_check.h"

#include <string.h>

#include "policy/access/access.h"
#include "policy/startup/startup.h"

static const char *container_field(struct arena *arena, const struct subject *subject,
                                   const struct access *access)
{
    const struct container *container = access->endpoint.container;
    return container ? arena_printf(arena, "%s.containers[%td]", subject->field,
                                    container - subject->pod->spec.containers)
                     : arena_printf(arena, "%s.containers", subject->field);
}

/* A fault's reason is its cause and its fix, with a semicolon between them. */
static void add_fault(struct findings *findings, const char *field, const struct fault *fault)
{
    const char *semicolon = strstr(fault->reason, "; ");
    if (semicolon)
        findings_add(findings, CHECK_NO_ACCESS, field, semicolon + 2, "%.*s",
                     (int)(semicolon - fault->reason), fault->reason);
}

/* Without a container nothing else is looked for, yet a wrong name of a Secret is as sure a fault. */
static void check_named_secrets(const struct subject *subject, const char *field, struct findings *findings)
{
    struct reading reading = given_reading(findings->arena, subject);
    const struct credential_search search = {.reading = &reading};
    const char *auth = subject->settings->auth_secret, *tls = subject->settings->tls_secret;
    const char *auth_name = arena_strndup(findings->arena, auth, strcspn(auth, "/"));
    struct fault fault;
    if (*auth && !credentials_read(&search, auth_name, &fault))
        add_fault(findings, field, &fault);
    if (*tls && !text_equal(tls, "none") && !text_equal(tls, auth_name) &&
        !credentials_read(&search, tls, &fault))
        add_fault(findings, field, &fault);
}

static bool is_set_to(const struct access *access, const char *name, const char *value)
{
    const char *found = startup_value(&access->startup, name);
    return found && strcasecmp(found, value) == 0;
}

static void check_port(const struct subject *subject, const struct access *access, const char *field,
                       struct findings *findings)
{
    const struct startup *startup = &access->startup;
    bool tls = access->tls.secret;
    int own = port_in(startup_value(startup, tls ? "tls-port" : "port"));
    if (tls && !access->tls.not_given &&
        (startup_lacks(startup, "tls-port") || is_set_to(access, "tls-port", "0")))
        findings_add(findings, CHECK_NO_ACCESS, field, "set shardwarden.io/tls-secret: none",
                     "shardwarden would use TLS, as the pod has a certificate or asks for it, but the server "
                     "has no tls-port");
    else if (!tls && is_set_to(access, "port", "0"))
        findings_add(findings, CHECK_NO_ACCESS, field,
                     "set shardwarden.io/tls-secret to a Secret of the pod with ca.crt, tls.crt and tls.key",
                     "the server takes no plaintext, and shardwarden has no certificate for it");
    else if (own && own != access->port && startup->is_complete && subject->pod->spec.container_count == 1)
        findings_add(findings, CHECK_NO_ACCESS, field,
                     subject->settings->port ? "remove shardwarden.io/port"
                                             : "declare that as a containerPort",
                     "shardwarden would dial port %d, but the server listens on %d", access->port, own);
}

/* A dash in front makes an address optional. */
static bool binds_only_loopback(const struct directives *way)
{
    const struct directive *bind = directives_find(way, "bind");
    for (size_t i = 1; bind && i < bind->count; i++) {
        const char *address = bind->words[i] + (*bind->words[i] == '-');
        if (!(text_starts_with(address, "127.") && !strchr(address, ' ')) && !text_equal(address, "::1") &&
            !text_equal(address, "localhost"))
            return false;
    }
    return bind && !way->has_gap;
}

static bool renames(const struct directives *way, const char *command)
{
    for (size_t i = 0; i < way->count; i++)
        if (directive_is(&way->items[i], "rename-command") && !strcasecmp(way->items[i].words[1], command))
            return true;
    return false;
}

/* Each has to hold on every way through the start. */
static void check_hardening(const struct startup *startup, const char *field, struct findings *findings)
{
    bool is_local = startup->way_count, hides_info = is_local;
    bool hides_cluster = is_local && findings->mode == MODE_CLUSTER;
    for (const struct directives *way = startup->ways; way < startup->ways + startup->way_count; way++) {
        is_local &= binds_only_loopback(way);
        hides_info &= renames(way, "INFO");
        hides_cluster &= renames(way, "CLUSTER");
    }
    if (is_local)
        findings_add(findings, CHECK_NO_ACCESS, field, "set bind * -::*",
                     "the server listens only on loopback, so neither shardwarden nor its peers reach it");
    if (hides_info || hides_cluster)
        findings_add(findings, CHECK_NO_ACCESS, field, "remove that rename-command",
                     "the configuration renames %s, which shardwarden needs",
                     hides_info ? "INFO" : "CLUSTER");
}

static bool mentions_users(const struct startup *startup)
{
    return !startup_lacks(startup, "user") || !startup_lacks(startup, "aclfile");
}

static void check_login(const struct access *access, const char *field, struct findings *findings)
{
    const struct startup *startup = &access->startup;
    const struct password *password = &access->password;
    if (password->default_user_is_off)
        findings_add(findings, CHECK_NO_ACCESS, field, "set shardwarden.io/auth-user to a user that is on",
                     "the server's default user is off");
    else if (!password->source && password->obstacle)
        findings_add(findings, CHECK_HIDDEN_PASSWORD, field, OWN_LOGIN_FIX,
                     "shardwarden cannot read the password, which %s", password->obstacle);
    else if (is_set_to(access, "protected-mode", "yes") && startup_lacks(startup, "requirepass") &&
             !mentions_users(startup))
        findings_add(findings, CHECK_NO_ACCESS, field, "give it a password, or set protected-mode no",
                     "in protected mode and without a password, the server takes only local clients");
}

/* Admission has judged what the spec shows. This is for the files. */
static void check_mode(const struct subject *subject, const struct access *access, const char *field,
                       struct findings *findings)
{
    size_t first = findings->count;
    if (!access->startup.is_complete || subject->settings->manage == MANAGE_OBSERVE ||
        findings_refuse(findings) || findings->counts[CHECK_CLUSTER_MODE_OFF] ||
        findings->counts[CHECK_CLUSTER_MODE_ON] || findings->counts[CHECK_SENTINEL])
        return;
    if (is_set_to(access, "cluster-enabled", "yes"))
        findings_add(
            findings, CHECK_CLUSTER_MODE_ON, field, "set cluster-enabled no",
            "its configuration turns cluster mode on, and mode replication is for servers without it");
    else if (is_set_to(access, "cluster-enabled", "no") || startup_lacks(&access->startup, "cluster-enabled"))
        findings_add(findings, CHECK_CLUSTER_MODE_OFF, field,
                     "for one primary with replicas set shardwarden.io/mode: replication, or else set "
                     "cluster-enabled yes",
                     "its configuration leaves cluster mode off, so no cluster can be formed");
    findings_soften(findings, first);
}

static const char *copy_or_null(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static enum password_state password_state(const struct access *access, bool is_asked_for)
{
    const struct password *password = &access->password;
    if (password->source)
        return password->source_not_given ? PASSWORD_NOT_GIVEN : PASSWORD_FOUND;
    if (password->obstacle || password->default_user_is_off || is_asked_for)
        return PASSWORD_UNREADABLE;
    return access->startup.is_complete ? PASSWORD_NONE : PASSWORD_NOT_SEEN;
}

const struct access_summary *access_check(struct arena *arena, const struct subject *subject,
                                          struct findings *findings)
{
    const struct settings *settings = subject->settings;
    struct access access;
    struct fault fault;
    bool found =
        access_find(findings->arena, subject->pod, settings, given_sources(subject), &access, &fault);
    const char *field = container_field(findings->arena, subject, &access);
    struct access_summary *summary = ARENA_NEW(arena, struct access_summary, 1);
    summary->user = arena_strdup(arena, settings->auth_user);
    if (!found)
        add_fault(findings, field, &fault);
    if (!access.endpoint.port) {
        check_named_secrets(subject, field, findings);
        summary->password = PASSWORD_NOT_SEEN;
        return summary;
    }
    if (found) {
        check_port(subject, &access, field, findings);
        check_login(&access, field, findings);
        check_hardening(&access.startup, field, findings);
    }
    check_mode(subject, &access, field, findings);
    summary->container = arena_strdup(arena, access.endpoint.container->name);
    summary->port = access.port;
    summary->tls = access.tls.secret || access.endpoint.tls == TLS_SHOWN_ON;
    summary->tls_not_given = access.tls.not_given;
    summary->tls_secret = copy_or_null(arena, access.tls.secret);
    summary->password = password_state(&access, *settings->auth_secret || *settings->auth_user);
    summary->password_source = copy_or_null(arena, access.password.source);
    return summary;
}
