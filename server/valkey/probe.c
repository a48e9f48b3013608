#include "server/valkey/probe.h"

#include <string.h>

#include "policy/access/fault.h"
#include "server/valkey/parse.h"

enum step {
    JOBS,
    NODES,
    STATE,
    CONFIG,
    MORE_CONFIG,
    REPLICATION_CONFIG,
    USERS,
    INFO,
    STEP_COUNT
};

enum {
    MAX_WORDS = 10, /* a server that wants a password hangs up on more, and never says NOAUTH */
    BUS_PORT_OFFSET = 10000,
    PROBES_BETWEEN_RETRIES = 30 /* of a refused command, since an ACL can change */
};

/* The order matters. A job that has ended is in the slots read after it, and INFO comes last so that its
 * count of keys and its role are no older than the slots. The master* names alone work on every version. */
static const struct {
    const char *words[MAX_WORDS];
    const char *acl; /* for a command that the probe cannot do without */
} STEPS[STEP_COUNT] = {
    [JOBS] = {{"CLUSTER", "GETSLOTMIGRATIONS"}, NULL},
    [NODES] = {{"CLUSTER", "NODES"}, "cluster|nodes"},
    [STATE] = {{"CLUSTER", "INFO"}, "cluster|info"},
    [CONFIG] = {{"CONFIG", "GET", "cluster-allow-replica-migration", "cluster-node-timeout",
                 "availability-zone", "masterauth", "save", "repl-ping-replica-period", "repl-timeout",
                 "appendonly"},
                NULL},
    [MORE_CONFIG] = {{"CONFIG", "GET", "stop-writes-on-bgsave-error", "min-replicas-to-write", "masteruser",
                      "port", "tls-port", "tls-cluster", "cluster-port", "cluster-announce-ip"},
                     NULL},
    [REPLICATION_CONFIG] = {{"CONFIG", "GET", "min-replicas-max-lag", "tls-replication"}, NULL},
    [USERS] = {{"ACL", "USERS"}, NULL},
    [INFO] = {{"INFO", "server", "clients", "memory", "persistence", "stats", "replication", "cluster",
               "errorstats", "keyspace"},
              "info"},
};

static bool is_skipped(const struct probe_memory *memory, enum step step)
{
    return memory->skipped & 1U << step;
}

size_t probe_encode(struct buf *out, struct probe_memory *memory)
{
    if (++memory->probes % PROBES_BETWEEN_RETRIES == 0)
        memory->skipped = 0;
    size_t sent = 0;
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (is_skipped(memory, step))
            continue;
        struct span words[MAX_WORDS];
        size_t count = 0;
        for (; count < MAX_WORDS && STEPS[step].words[count]; count++)
            words[count] = span_of(STEPS[step].words[count]);
        command_encode(out, words, count);
        sent++;
    }
    return sent;
}

static void fail(struct report *report, const char *problem, const char *reason)
{
    *report = report_blank();
    report->problem = problem;
    report->reason = reason;
}

/* 0 if it is not there. */
static int64_t config_number(const struct reply *reply, const char *name, int64_t unit)
{
    int64_t number = 0;
    (void)span_to_int(span_of(reply_field(reply, name)), 0, INT64_MAX / unit, &number);
    return number * unit;
}

static int config_port(const struct reply *reply, const char *name)
{
    return (uint16_t)config_number(reply, name, 1);
}

/* CLUSTER NODES shows only what it announces, which goes with the announced IP and not with the pod's. */
static void read_ports(const struct reply *reply, struct report *report)
{
    report->announces_ip = !text_is_empty(reply_field(reply, "cluster-announce-ip"));
    report->tls_cluster = text_equal(reply_field(reply, "tls-cluster"), "yes");
    report->plain_port = config_port(reply, "port");
    report->tls_port = config_port(reply, "tls-port");
    int bus_port = config_port(reply, "cluster-port");
    int client_port = report->tls_cluster ? report->tls_port : report->plain_port;
    if (report->self && (bus_port || client_port))
        report->bus_port = bus_port ? bus_port : client_port + BUS_PORT_OFFSET;
}

static const char *or_default_user(const char *user)
{
    return text_is_empty(user) ? "default" : user;
}

static enum primary_auth primary_auth_of(const char *user, const char *password, struct probe_login ours)
{
    if (!text_is_empty(user) && !text_equal(user, or_default_user(ours.user)))
        return PRIMARY_AUTH_OTHER_USER;
    if (password && text_equal(password, ours.password))
        return PRIMARY_AUTH_OURS;
    if (!password)
        return PRIMARY_AUTH_UNKNOWN;
    return *password ? PRIMARY_AUTH_OTHER : PRIMARY_AUTH_UNSET;
}

static void read_users(struct arena *arena, const struct reply *reply, struct report *report)
{
    for (size_t i = 0; reply->kind == REPLY_ARRAY && i < reply->item_count; i++)
        if (reply->items[i].kind == REPLY_TEXT)
            *ARENA_PUSH(arena, report->users, report->user_count) =
                arena_strdup(arena, reply->items[i].text.at);
}

static void read_config(struct arena *arena, const struct reply *const *replies, struct probe_login login,
                        struct report *report)
{
    const struct reply *reply = replies[CONFIG], *more = replies[MORE_CONFIG];
    report->config_readable = reply->kind == REPLY_ARRAY;
    const char *zone = reply_field(reply, "availability-zone");
    report->replica_migration = text_equal(reply_field(reply, "cluster-allow-replica-migration"), "yes");
    report->has_availability_zone = zone != NULL;
    report->availability_zone = arena_strdup(arena, zone ? zone : "");
    report->saves_snapshots = !text_is_empty(reply_field(reply, "save"));
    report->wants_aof = text_equal(reply_field(reply, "appendonly"), "yes");
    if (report->config_readable && report->save_failure == SAVE_FAILURE_SNAPSHOT &&
        (!report->saves_snapshots || text_equal(reply_field(more, "stop-writes-on-bgsave-error"), "no")))
        report->save_failure = SAVE_FAILURE_NONE;
    if (report->config_readable && report->min_replicas)
        report->min_replicas = config_number(more, "min-replicas-to-write", 1);
    report->node_timeout_ms = config_number(reply, "cluster-node-timeout", 1);
    report->replica_ping_ms = config_number(reply, "repl-ping-replica-period", 1000);
    report->replication_timeout_ms = config_number(reply, "repl-timeout", 1000);
    report->primary_auth =
        primary_auth_of(reply_field(more, "masteruser"), reply_field(reply, "masterauth"), login);
    report->primary_user = arena_strdup(arena, span_of(reply_field(more, "masteruser")).at);
    report->has_primary_password = !text_is_empty(reply_field(reply, "masterauth"));
    report->max_lag_ms = config_number(replies[REPLICATION_CONFIG], "min-replicas-max-lag", 1000);
    report->tls_replication = text_equal(reply_field(replies[REPLICATION_CONFIG], "tls-replication"), "yes");
    read_ports(more, report);
}

/* A replica that is given another primary goes on counting from when its old link broke, as if it had the
 * new primary's data. Its replication id changes only once it has synced. */
static void track_sync(struct probe_memory *memory, struct report *report)
{
    if (!report->replica || !report->self)
        return;
    if (report->link_up) {
        text_copy(memory->synced_primary, sizeof memory->synced_primary, span_of(report->self->primary_id));
        text_copy(memory->synced_replication, sizeof memory->synced_replication,
                  span_of(report->replication_id));
    } else if (*memory->synced_primary && *report->self->primary_id) {
        report->never_synced |= !text_equal(memory->synced_primary, report->self->primary_id) &&
                                text_equal(memory->synced_replication, report->replication_id);
    }
}

static void read_busy(const struct reply *refusal, struct report *report)
{
    enum busy busy = strstr(refusal->text.at, "SCRIPT KILL")     ? BUSY_SCRIPT
                     : strstr(refusal->text.at, "FUNCTION KILL") ? BUSY_FUNCTION
                                                                 : BUSY_MODULE;
    fail(report, "",
         busy == BUSY_MODULE ? "it is busy with a module's command" : "it is busy running a script");
    report->busy = busy;
}

static bool was_refused(struct arena *arena, const struct reply *const *replies, const char *user,
                        struct report *report)
{
    const char *denied = "";
    /* An ACL is checked before a server says that it has no cluster mode. */
    bool is_plain = replies[INFO]->kind == REPLY_TEXT && strstr(replies[INFO]->text.at, "cluster_enabled:0");
    for (enum step step = 0; step < STEP_COUNT; step++) {
        if (reply_is_error(replies[step], "NOAUTH")) {
            fail(report, FAULT_NO_PASSWORD, "it asks for a password");
            return true;
        }
        if (reply_is_error(replies[step], "BUSY")) {
            read_busy(replies[step], report);
            return true;
        }
        if (STEPS[step].acl && !is_plain && reply_is_error(replies[step], "NOPERM"))
            denied = arena_printf(arena, "%s +%s", denied, STEPS[step].acl);
    }
    if (*denied)
        fail(report, FAULT_COMMAND_DENIED,
             arena_printf(arena,
                          "the ACL denies user %s what shardwarden reads; grant it%s, or set "
                          "shardwarden.io/auth-user and shardwarden.io/auth-secret to a user that has them",
                          or_default_user(user), denied));
    return *denied;
}

static bool read_cluster(struct arena *arena, const struct reply *const *replies, struct report *report,
                         struct error *error)
{
    if (!report->cluster_enabled)
        return true;
    if (replies[NODES]->kind != REPLY_TEXT)
        return report->reach == REACH_LOADING || error_set(error, "an error to CLUSTER NODES");
    if (replies[STATE]->kind == REPLY_TEXT)
        parse_cluster_info(replies[STATE]->text, report);
    return parse_cluster_nodes(arena, replies[NODES]->text, report, error) &&
           (replies[JOBS]->kind != REPLY_ARRAY || parse_slot_jobs(arena, replies[JOBS], report, error));
}

void probe_read(struct arena *arena, const struct reply *replies, struct probe_login login,
                struct probe_memory *memory, struct report *report)
{
    static const struct reply none = {.text = {"", 0}};
    const struct reply *by_step[STEP_COUNT];
    bool loading = false;
    for (enum step step = 0; step < STEP_COUNT; step++) {
        by_step[step] = is_skipped(memory, step) ? &none : replies++;
        loading |= reply_is_error(by_step[step], "LOADING");
    }
    if (was_refused(arena, by_step, login.user, report))
        return;
    /* INFO takes several sections since Redis 7.0. */
    if (reply_is_error(by_step[INFO], "ERR") && strstr(by_step[INFO]->text.at, "syntax error")) {
        fail(report, FAULT_NOT_VALKEY,
             "it is too old: it answers INFO as Redis did before 7.0; use Valkey, or Redis 7.0 or later");
        return;
    }

    struct error error;
    *report = report_blank();
    bool sound = by_step[INFO]->kind == REPLY_TEXT ? parse_info(arena, by_step[INFO]->text, report, &error)
                                                   : error_set(&error, "no INFO");
    if (loading)
        report->reach = REACH_LOADING;
    if (!sound || !read_cluster(arena, by_step, report, &error)) {
        fail(
            report, FAULT_NOT_VALKEY,
            arena_printf(arena,
                         "it answers with %s; if that is not Valkey 7.2+ or Redis 7.0+ with INFO and CLUSTER "
                         "under their own names, set shardwarden.io/container and shardwarden.io/port",
                         error.text));
        return;
    }
    if (report->reach == REACH_LOADING)
        report->reason = "it is loading its data";
    report->default_user = text_equal(or_default_user(login.user), "default");
    read_config(arena, by_step, login, report);
    read_users(arena, by_step[USERS], report);
    track_sync(memory, report);
    for (enum step step = 0; step < STEP_COUNT; step++)
        if ((!STEPS[step].acl || (step != INFO && !report->cluster_enabled)) &&
            (reply_is_error(by_step[step], "ERR") || reply_is_error(by_step[step], "NOPERM")))
            memory->skipped |= 1U << step;
}
