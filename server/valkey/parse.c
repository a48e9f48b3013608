#include "server/valkey/parse.h"

#include <string.h>

#include "base/memory.h"

#define NO_ID "0000000000000000000000000000000000000000"
#define INCOMPLETE_INFO "an INFO without a run_id, a role or a keyspace, as a sentinel gives"

enum {
    ID_LENGTH = 40
};

struct report report_blank(void)
{
    return (struct report){.reason = "",
                           .problem = "",
                           .ended_run_id = "",
                           .container = "",
                           .run_id = "",
                           .primary_ip = "",
                           .replication_id = "",
                           .previous_replication_id = "",
                           .availability_zone = "",
                           .primary_user = ""};
}

static const char *copy(struct arena *arena, struct span text)
{
    return arena_strndup(arena, text.at, text.length);
}

static bool is_id(struct span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!(text.at[i] >= '0' && text.at[i] <= '9') && !(text.at[i] >= 'a' && text.at[i] <= 'f'))
            return false;
    return text.length == ID_LENGTH;
}

static bool to_int(struct span text, int most, int *value)
{
    int64_t number = 0;
    bool valid = span_to_int(text, 0, most, &number);
    *value = (int)number;
    return valid;
}

/* "N" or "N-M" */
static bool add_range(struct arena *arena, struct span text, struct slots *slots)
{
    bool single = !memchr(text.at, '-', text.length);
    struct span start = span_cut(&text, '-');
    int first, last;
    if (!to_int(start, SLOT_COUNT - 1, &first) || !to_int(single ? start : text, SLOT_COUNT - 1, &last) ||
        first > last)
        return false;
    slots_add(arena, slots, first, last);
    return true;
}

/* "ip:port@bus[,more]". An IPv6 address has no brackets, and a lone node has no IP at all. */
static bool read_address(struct arena *arena, struct span text, struct peer *peer)
{
    struct span bus = span_cut(&text, ',');
    struct span address = span_cut(&bus, '@');
    peer->has_hostname = text.length && text.at[0] != ',';
    const char *colon = memrchr(address.at, ':', address.length);
    if (!colon)
        return false;
    size_t ip_length = (size_t)(colon - address.at);
    peer->ip = arena_strndup(arena, address.at, ip_length);
    return to_int((struct span){colon + 1, address.length - ip_length - 1}, 65535, &peer->port) &&
           to_int(bus, 65535, &peer->bus_port);
}

static unsigned read_flags(struct span text)
{
    static const struct {
        const char *name;
        enum peer_flag flag;
    } known[] = {
        {"myself", PEER_MYSELF},     {"master", PEER_PRIMARY},
        {"primary", PEER_PRIMARY},   {"slave", PEER_REPLICA},
        {"replica", PEER_REPLICA},   {"fail?", PEER_SUSPECTED},
        {"fail", PEER_FAILED},       {"handshake", PEER_HANDSHAKE},
        {"noaddr", PEER_NO_ADDRESS}, {"nofailover", PEER_NO_FAILOVER},
    };
    unsigned flags = 0;
    while (text.length) {
        struct span name = span_cut(&text, ',');
        for (size_t i = 0; i < COUNT_OF(known); i++)
            flags |= span_is(name, known[i].name) ? known[i].flag : 0;
    }
    return flags;
}

/* "N->-id]" or "N-<-id]" */
static bool add_open_slot(struct arena *arena, struct span text, struct report *report)
{
    struct open_slot open = {0};
    if (!to_int(span_cut(&text, '-'), SLOT_COUNT - 1, &open.slot))
        return false;
    open.importing = span_skip(&text, "<-");
    if (!open.importing && !span_skip(&text, ">-"))
        return false;
    struct span id = span_cut(&text, ']');
    open.peer_id = copy(arena, id);
    *ARENA_PUSH(arena, report->open_slots, report->open_slot_count) = open;
    return is_id(id);
}

static bool read_peer(struct arena *arena, struct span line, struct peer *peer, struct report *report)
{
    struct span id = span_cut(&line, ' ');
    if (!is_id(id) || !read_address(arena, span_cut(&line, ' '), peer))
        return false;
    peer->id = copy(arena, id);
    peer->flags = read_flags(span_cut(&line, ' '));
    struct span primary = span_cut(&line, ' ');
    if (!is_id(primary) && !span_is(primary, "-"))
        return false;
    peer->primary_id = is_id(primary) ? copy(arena, primary) : "";
    peer->awaits_pong = !span_is(span_cut(&line, ' '), "0"); /* ping sent */
    (void)span_cut(&line, ' ');                              /* pong received */
    if (!span_to_int(span_cut(&line, ' '), 0, INT64_MAX, &peer->epoch) || line.length == 0)
        return false;
    peer->connected = span_is(span_cut(&line, ' '), "connected");
    while (line.length) {
        struct span word = span_cut(&line, ' ');
        if (!(span_skip(&word, "[") ? add_open_slot(arena, word, report)
                                    : add_range(arena, word, &peer->slots)))
            return false;
    }
    return true;
}

bool parse_cluster_nodes(struct arena *arena, struct span text, struct report *report, struct error *error)
{
    for (size_t number = 1; text.length; number++) {
        struct span line = span_trim(span_cut(&text, '\n'));
        if (line.length &&
            !read_peer(arena, line, ARENA_PUSH(arena, report->peers, report->peer_count), report))
            return error_set(error, "a CLUSTER NODES whose line %zu is malformed", number);
    }
    for (size_t i = 0; i < report->peer_count; i++) {
        if (!(report->peers[i].flags & PEER_MYSELF))
            continue;
        if (report->self)
            return error_set(error, "a CLUSTER NODES with two lines for itself");
        report->self = &report->peers[i];
        report->bus_port = report->self->bus_port;
    }
    return report->self || error_set(error, "a CLUSTER NODES with no line for itself");
}

enum info_field {
    RUN_ID,
    UPTIME,
    USED_MEMORY,
    MAX_MEMORY,
    LOADING,
    ASYNC_LOADING,
    AOF,
    ROLE,
    REPLICA_COUNT,
    PRIMARY_HOST,
    PRIMARY_PORT,
    LINK,
    SYNCING,
    LINK_IDLE,
    LINK_DOWN,
    REPLICATION_ID,
    OFFSET,
    PREVIOUS_REPLICATION_ID,
    PREVIOUS_END,
    BACKLOG_START,
    CLUSTER_ENABLED,
    REDIS_VERSION,
    VALKEY_VERSION,
    CLIENTS,
    BUS_CONNECTIONS,
    MAX_CLIENTS,
    SNAPSHOT_STATUS,
    AOF_STATUS,
    FULL_SYNCS,
    BUFFER_OVERFLOWS,
    GOOD_REPLICAS,
    REDIRECTS,
    READ_ONLY_REFUSALS,
    CHANGES,
    EXPIRED_KEYS,
    EXPIRED_ON_LOAD,
    REPLICATED_BYTES,
    LIBRARIES,
    FIELD_COUNT
};

static const char *const INFO_FIELDS[FIELD_COUNT] = {
    [RUN_ID] = "run_id",
    [UPTIME] = "uptime_in_seconds",
    [USED_MEMORY] = "used_memory",
    [MAX_MEMORY] = "maxmemory",

    [LOADING] = "loading",
    [ASYNC_LOADING] = "async_loading",
    [AOF] = "aof_enabled",
    [ROLE] = "role",
    [REPLICA_COUNT] = "connected_slaves",
    [PRIMARY_HOST] = "master_host",
    [PRIMARY_PORT] = "master_port",
    [LINK] = "master_link_status",
    [SYNCING] = "master_sync_in_progress",
    [LINK_IDLE] = "master_last_io_seconds_ago",
    [LINK_DOWN] = "master_link_down_since_seconds",
    [REPLICATION_ID] = "master_replid",
    /* Also on a replica, where slave_repl_offset reads 1 when there is nothing to resume from. */
    [OFFSET] = "master_repl_offset",
    [PREVIOUS_REPLICATION_ID] = "master_replid2",
    [PREVIOUS_END] = "second_repl_offset", /* of the first byte that it did not have */
    [BACKLOG_START] = "repl_backlog_first_byte_offset",
    [CLUSTER_ENABLED] = "cluster_enabled",
    [REDIS_VERSION] = "redis_version", /* 7.2.4 on every Valkey */
    [VALKEY_VERSION] = "valkey_version",
    [CLIENTS] = "connected_clients",
    [BUS_CONNECTIONS] = "cluster_connections",
    [MAX_CLIENTS] = "maxclients",
    [SNAPSHOT_STATUS] = "rdb_last_bgsave_status",
    [AOF_STATUS] = "aof_last_write_status",
    [FULL_SYNCS] = "sync_full",
    [BUFFER_OVERFLOWS] = "client_output_buffer_limit_disconnections",
    [GOOD_REPLICAS] = "min_slaves_good_slaves", /* shown only while min-replicas-to-write is in force */
    [REDIRECTS] = "errorstat_MOVED",
    [READ_ONLY_REFUSALS] = "errorstat_READONLY",
    [CHANGES] = "rdb_changes_since_last_save",
    [EXPIRED_KEYS] = "expired_keys",
    [EXPIRED_ON_LOAD] = "rdb_last_load_keys_expired",
    [REPLICATED_BYTES] = "total_net_repl_input_bytes",
    [LIBRARIES] = "number_of_libraries",
};

static int64_t number_or(struct span text, int64_t otherwise)
{
    (void)span_to_int(text, -1, INT64_MAX, &otherwise);
    return otherwise;
}

/* "keys=N,expires=..." */
static bool add_keys(struct span value, int64_t *total)
{
    int64_t keys;
    return span_skip(&value, "keys=") && span_to_int(span_cut(&value, ','), 0, INT64_MAX, &keys) &&
           !__builtin_add_overflow(*total, keys, total);
}

/* "ip=...,state=online,offset=N,lag=N". The offset is 0 until the first acknowledgement after a sync. */
static void add_replica(struct span line, int64_t *least_offset, int64_t *most_lag_s)
{
    bool is_online = false;
    int64_t offset = 0, lag_s = 0;
    while (line.length) {
        struct span pair = span_cut(&line, ',');
        is_online |= span_is(pair, "state=online");
        if (span_skip(&pair, "offset="))
            offset = number_or(pair, 0);
        else if (span_skip(&pair, "lag="))
            lag_s = number_or(pair, 0);
    }
    if (is_online && offset > 0) {
        *least_offset = offset < *least_offset ? offset : *least_offset;
        *most_lag_s = lag_s > *most_lag_s ? lag_s : *most_lag_s;
    }
}

/* Fills `fields`, and sets what parse_position does. */
static bool read_fields(struct arena *arena, struct span text, struct span *fields, struct report *report,
                        struct error *error)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = span_of("");
    bool in_keyspace = false, saw_keyspace = false;
    int64_t acknowledged = INT64_MAX;
    while (text.length) {
        struct span value = span_trim(span_cut(&text, '\n'));
        if (span_skip(&value, "# ")) {
            in_keyspace = span_is(value, "Keyspace");
            saw_keyspace |= in_keyspace;
            continue;
        }
        struct span name = span_cut(&value, ':');
        if (in_keyspace && span_skip(&name, "db") && !add_keys(value, &report->keys))
            return error_set(error, "an INFO whose count of keys is malformed");
        if (span_skip(&name, "slave")) {
            add_replica(value, &acknowledged, &report->replica_lag_s);
            continue;
        }
        for (size_t i = 0; name.length && i < FIELD_COUNT; i++)
            if (name.at[0] == INFO_FIELDS[i][0] && span_is(name, INFO_FIELDS[i]))
                fields[i] = value;
    }
    /* A missing count must never pass for an empty node. */
    report->replica = span_is(fields[ROLE], "slave") || span_is(fields[ROLE], "replica");
    report->replication_id = copy(arena, fields[REPLICATION_ID]);
    report->offset = number_or(fields[OFFSET], 0);
    report->replica_lag_bytes = report->offset > acknowledged ? report->offset - acknowledged : 0;
    return (fields[ROLE].length && saw_keyspace) || error_set(error, INCOMPLETE_INFO);
}

bool parse_position(struct arena *arena, struct span text, struct report *report)
{
    struct span fields[FIELD_COUNT];
    struct error error;
    return read_fields(arena, text, fields, report, &error);
}

static int count_of(struct span text)
{
    int count;
    return to_int(text, INT32_MAX, &count) ? count : 0;
}

static struct version read_version(const struct span *fields)
{
    struct version version = {.valkey = fields[VALKEY_VERSION].length > 0};
    struct span text = fields[version.valkey ? VALKEY_VERSION : REDIS_VERSION];
    version.major = count_of(span_cut(&text, '.'));
    version.minor = count_of(span_cut(&text, '.'));
    version.patch = count_of(text);
    return version;
}

/* By INFO alone, which is to say under the default configuration. */
static void read_limits(const struct span *fields, struct report *report)
{
    if (span_is(fields[SNAPSHOT_STATUS], "err"))
        report->save_failure = SAVE_FAILURE_SNAPSHOT;
    if (span_is(fields[AOF], "1") && span_is(fields[AOF_STATUS], "err"))
        report->save_failure = SAVE_FAILURE_AOF;
    /* Replicas and the bus count against the limit too. */
    int64_t most = count_of(fields[MAX_CLIENTS]), connections = count_of(fields[CLIENTS]);
    connections += (int64_t)count_of(fields[BUS_CONNECTIONS]) + count_of(fields[REPLICA_COUNT]);
    report->at_max_clients = most > 0 && connections >= most;
    int64_t first_byte = number_or(fields[BACKLOG_START], 0);
    report->backlog_start = first_byte > 0 ? first_byte - 1 : 0;
    report->full_syncs = count_of(fields[FULL_SYNCS]);
    report->buffer_overflows = count_of(fields[BUFFER_OVERFLOWS]);
    report->min_replicas = fields[GOOD_REPLICAS].length > 0;
    report->good_replicas = count_of(fields[GOOD_REPLICAS]);
}

/* "count=N" */
static int64_t count_errors(struct span text)
{
    int64_t count = span_skip(&text, "count=") ? number_or(span_cut(&text, ','), 0) : 0;
    return count > 0 ? count : 0;
}

/* INFO counts the link to its primary as a client, but not those to its replicas. */
static void read_clients(const struct span *fields, struct report *report)
{
    int64_t others = count_of(fields[CLIENTS]) - 1 - span_is(fields[LINK], "up");
    report->other_clients = others > 0 ? others : 0;
    report->redirects = count_errors(fields[report->cluster_enabled ? REDIRECTS : READ_ONLY_REFUSALS]);
}

bool parse_info(struct arena *arena, struct span text, struct report *report, struct error *error)
{
    struct span fields[FIELD_COUNT];
    if (!read_fields(arena, text, fields, report, error))
        return false;
    if (!is_id(fields[RUN_ID]))
        return error_set(error, INCOMPLETE_INFO);

    bool loading = span_is(fields[LOADING], "1") || span_is(fields[ASYNC_LOADING], "1");
    report->reach = loading ? REACH_LOADING : REACH_UP;
    report->run_id = copy(arena, fields[RUN_ID]);
    report->uptime_s = number_or(fields[UPTIME], 0);
    report->cluster_enabled = span_is(fields[CLUSTER_ENABLED], "1");
    report->aof = span_is(fields[AOF], "1");
    report->used_memory = number_or(fields[USED_MEMORY], 0);
    report->max_memory = number_or(fields[MAX_MEMORY], 0);
    report->version = read_version(fields);
    report->function_libraries = count_of(fields[LIBRARIES]);
    report->changes = number_or(fields[CHANGES], 0);
    /* A primary that drops keys as it loads them moves its offset, and does not count them as expired. */
    if (__builtin_add_overflow(number_or(fields[EXPIRED_KEYS], 0), number_or(fields[EXPIRED_ON_LOAD], 0),
                               &report->expired_keys))
        report->expired_keys = INT64_MAX;
    report->has_followed = number_or(fields[REPLICATED_BYTES], 0) > 0;
    read_limits(fields, report);
    read_clients(fields, report);

    int64_t previous_end = number_or(fields[PREVIOUS_END], -1);
    if (previous_end > 0 && is_id(fields[PREVIOUS_REPLICATION_ID]) &&
        !span_is(fields[PREVIOUS_REPLICATION_ID], NO_ID)) {
        report->previous_replication_id = copy(arena, fields[PREVIOUS_REPLICATION_ID]);
        report->previous_offset = previous_end - 1;
    }
    report->replica_count = number_or(fields[REPLICA_COUNT], 0);
    if (report->replica) {
        report->primary_ip = copy(arena, fields[PRIMARY_HOST]);
        report->primary_port = (int)(uint16_t)number_or(fields[PRIMARY_PORT], 0);
        report->link_up = span_is(fields[LINK], "up");
        report->syncing = span_is(fields[SYNCING], "1");
        report->link_idle_s = report->link_up ? number_or(fields[LINK_IDLE], 0) : 0;
        report->link_down_s = report->link_up ? 0 : number_or(fields[LINK_DOWN], -1);
        report->never_synced = report->link_down_s < 0;
    }
    return true;
}

static const char *field_copy(struct arena *arena, const struct reply *map, const char *key)
{
    return copy(arena, span_trim(span_of(reply_field(map, key))));
}

static bool read_job(struct arena *arena, const struct reply *entry, struct slot_job *job)
{
    const char *state = reply_field(entry, "state");
    const char *operation = reply_field(entry, "operation");
    if (!state || !operation)
        return false;
    *job = (struct slot_job){
        .target_id = field_copy(arena, entry, "target_node"), /* a replica's copy of an import has none */
        .message = field_copy(arena, entry, "message"),
        .importing = text_equal(operation, "IMPORT"),
        .state = text_equal(state, "success")     ? JOB_SUCCEEDED
                 : text_equal(state, "failed")    ? JOB_FAILED
                 : text_equal(state, "cancelled") ? JOB_CANCELLED
                                                  : JOB_RUNNING,
    };

    return true;
}

bool parse_slot_jobs(struct arena *arena, const struct reply *reply, struct report *report,
                     struct error *error)
{
    if (reply->kind != REPLY_ARRAY)
        return error_set(error, "a CLUSTER GETSLOTMIGRATIONS that is not a list");
    report->has_slot_jobs = true;
    for (size_t i = 0; i < reply->item_count; i++)
        if (!read_job(arena, &reply->items[i], ARENA_PUSH(arena, report->jobs, report->job_count)))
            return error_set(error, "a CLUSTER GETSLOTMIGRATIONS whose entry %zu is malformed", i + 1);
    return true;
}

void parse_cluster_info(struct span text, struct report *report)
{
    while (text.length) {
        struct span line = span_trim(span_cut(&text, '\n'));
        report->state_ok |= span_is(line, "cluster_state:ok");
        if (span_skip(&line, "cluster_current_epoch:"))
            span_to_int(line, 0, INT64_MAX, &report->current_epoch);
    }
}
