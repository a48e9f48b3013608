#include "policy/model/record.h"

#include <stddef.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/memory.h"
#include "policy/model/heartbeat.h"
#include "policy/model/keys.h"

/* The format is the tables below: one row serves both directions, so the two cannot drift apart. */
enum field_type {
    TEXT,
    INDEX,
    NUMBER,
    WIDE_NUMBER,
    FLAG,
    LEAVE_KIND,
    PHASE,
    SLOT_SET,
    OBJECT,
    OBJECTS,
    TEXTS
};

struct field {
    const char *key;
    enum field_type type;
    size_t offset;
    const struct field *members; /* of an OBJECT, or of each of the OBJECTS */
    size_t count_offset, item_size;
    bool optional; /* left out while it is false or empty; an OBJECT, while its first text is */
};

#define AT(owner, name) .offset = offsetof(struct owner, name)
#define ITEMS(owner, name, count)                                   \
    AT(owner, name), .count_offset = offsetof(struct owner, count), \
                     .item_size = sizeof *((struct owner *)0)->name
#define FIELD(owner, key, type, name) \
    {                                 \
        key, type, AT(owner, name)    \
    }
#define NESTED(owner, key, name, fields)                  \
    {                                                     \
        key, OBJECT, AT(owner, name), .members = (fields) \
    }
#define LIST(owner, key, type, name, count, fields)               \
    {                                                             \
        key, type, ITEMS(owner, name, count), .members = (fields) \
    }
#define OPTIONAL_LIST(owner, key, name, count, fields)                                 \
    {                                                                                  \
        key, OBJECTS, ITEMS(owner, name, count), .members = (fields), .optional = true \
    }

static const struct field owner_fields[] = {
    FIELD(record_owner, "controller", TEXT, controller),
    FIELD(record_owner, "leaseNamespace", TEXT, lease_namespace),
    FIELD(record_owner, "leaseName", TEXT, lease_name),
    {0},
};

static const struct field pair_fields[] = {
    FIELD(pair, "key", TEXT, key), FIELD(pair, "value", TEXT, value), {0}};

static const struct field workload_fields[] = {
    FIELD(record_workload, "name", TEXT, name),
    FIELD(record_workload, "uid", TEXT, uid),
    FIELD(record_workload, "replicas", WIDE_NUMBER, replicas),
    FIELD(record_workload, "firstOrdinal", WIDE_NUMBER, first_ordinal),
    OPTIONAL_LIST(record_workload, "annotations", annotations.items, annotations.count, pair_fields),
    OPTIONAL_LIST(record_workload, "podLabels", pod_labels.items, pod_labels.count, pair_fields),
    OPTIONAL_LIST(record_workload, "podAnnotations", pod_annotations.items, pod_annotations.count,
                  pair_fields),
    {0},
};

static const struct field member_fields[] = {
    FIELD(record_member, "name", TEXT, name),
    FIELD(record_member, "shard", INDEX, shard),
    FIELD(record_member, "nodeIndex", INDEX, node_index),
    FIELD(record_member, "nodeId", TEXT, node_id),
    FIELD(record_member, "holdsSlots", FLAG, holds_slots),
    FIELD(record_member, "nodeRulePreferred", FLAG, node_rule_preferred),
    {0},
};

static const struct field departure_fields[] = {
    FIELD(record_departure, "member", TEXT, member),
    FIELD(record_departure, "node", TEXT, host),
    {0},
};

static const struct field identity_fields[] = {
    FIELD(record_identity, "id", TEXT, id),
    FIELD(record_identity, "member", TEXT, member),
    FIELD(record_identity, "shard", NUMBER, shard),
    FIELD(record_identity, "podUid", TEXT, pod_uid),
    FIELD(record_identity, "containerId", TEXT, container_id),
    FIELD(record_identity, "node", TEXT, host),
    FIELD(record_identity, "runId", TEXT, run_id),
    FIELD(record_identity, "epoch", WIDE_NUMBER, epoch),
    FIELD(record_identity, "electedMs", WIDE_NUMBER, elected_ms),
    FIELD(record_identity, "votedOutMs", WIDE_NUMBER, voted_out_ms),
    FIELD(record_identity, "hasVolume", FLAG, has_volume),
    FIELD(record_identity, "holdsSlots", FLAG, holds_slots),
    FIELD(record_identity, "restarted", FLAG, restarted),
    FIELD(record_identity, "gone", FLAG, gone),
    FIELD(record_identity, "behind", FLAG, behind),
    FIELD(record_identity, "behindReplicationId", TEXT, behind_replication_id),
    FIELD(record_identity, "behindOffset", WIDE_NUMBER, behind_offset),
    FIELD(record_identity, "wrongData", FLAG, wrong_data),
    {"mayLead", FLAG, AT(record_identity, may_lead), .optional = true},
    {"keepsNothing", FLAG, AT(record_identity, keeps_nothing), .optional = true},
    {"hasMoved", FLAG, AT(record_identity, has_moved), .optional = true},
    {"formerShard", NUMBER, AT(record_identity, former_shard), .optional = true},
    {"stream", TEXT, AT(record_identity, stream), .optional = true},
    {"replicationId", TEXT, AT(record_identity, replication_id), .optional = true},
    {"position", WIDE_NUMBER, AT(record_identity, position), .optional = true},
    {"overtakenIn", TEXT, AT(record_identity, overtaken_in), .optional = true},
    {"overtakenAt", WIDE_NUMBER, AT(record_identity, overtaken_at), .optional = true},
    {"overtakenStart", TEXT, AT(record_identity, overtaken_start), .optional = true},
    {"live", FLAG, AT(record_identity, is_live), .optional = true},
    {"inSync", FLAG, AT(record_identity, in_sync), .optional = true},
    {"hasLog", FLAG, AT(record_identity, has_log), .optional = true},
    {"startsAsPrimary", FLAG, AT(record_identity, starts_as_primary), .optional = true},
    {"mayBePaused", FLAG, AT(record_identity, may_be_paused), .optional = true},
    {"hasOwnWrites", FLAG, AT(record_identity, has_own_writes), .optional = true},
    {"lossTold", FLAG, AT(record_identity, loss_told), .optional = true},
    {"claimUids", TEXT, AT(record_identity, claim_uids), .optional = true},
    {"unheardPodUid", TEXT, AT(record_identity, unheard_pod_uid), .optional = true},
    {"resting", FLAG, AT(record_identity, is_resting), .optional = true},
    {"restingKeys", WIDE_NUMBER, AT(record_identity, resting_keys), .optional = true},
    {"hasPrimarysLog", FLAG, AT(record_identity, has_primarys_log), .optional = true},
    {"inDoubt", FLAG, AT(record_identity, is_in_doubt), .optional = true},
    {"resynced", FLAG, AT(record_identity, is_resynced), .optional = true},
    {"padded", FLAG, AT(record_identity, is_padded), .optional = true},
    {"mayHaveServedAgain", FLAG, AT(record_identity, may_have_served_again), .optional = true},
    {"deposed", FLAG, AT(record_identity, was_deposed), .optional = true},
    {"endedFirst", FLAG, AT(record_identity, ended_first), .optional = true},
    {"endedInSight", FLAG, AT(record_identity, ended_in_sight), .optional = true},
    {"leftBehind", FLAG, AT(record_identity, is_left_behind), .optional = true},
    {0},
};

static const struct field vote_fields[] = {
    FIELD(record_vote, "member", TEXT, member),
    FIELD(record_vote, "runId", TEXT, run_id),
    FIELD(record_vote, "term", WIDE_NUMBER, term),
    {0},
};

static const struct field stream_fields[] = {
    FIELD(record_stream, "id", TEXT, id),
    FIELD(record_stream, "parent", TEXT, parent),
    FIELD(record_stream, "offset", WIDE_NUMBER, offset),
    {"keys", WIDE_NUMBER, AT(record_stream, keys), .optional = true},
    {0},
};

static const struct field reign_fields[] = {
    FIELD(record_reign, "member", TEXT, member),
    FIELD(record_reign, "runId", TEXT, run_id),
    FIELD(record_reign, "term", WIDE_NUMBER, term),
    FIELD(record_reign, "tellingSilenceMs", WIDE_NUMBER, telling_silence_ms),
    FIELD(record_reign, "minReplicas", WIDE_NUMBER, min_replicas),
    LIST(record_reign, "streams", OBJECTS, streams.items, streams.count, stream_fields),
    OPTIONAL_LIST(record_reign, "strays", strays.items, strays.count, stream_fields),
    {0},
};

static const struct field move_fields[] = {
    FIELD(record_move, "from", INDEX, from),         FIELD(record_move, "to", INDEX, to),
    FIELD(record_move, "first", INDEX, first),       FIELD(record_move, "last", INDEX, last),
    FIELD(record_move, "keysSent", FLAG, keys_sent), {0},
};

static const struct field holding_fields[] = {
    FIELD(record_holding, "shard", INDEX, shard),
    FIELD(record_holding, "id", TEXT, id),
    FIELD(record_holding, "runId", TEXT, run_id),
    FIELD(record_holding, "slots", SLOT_SET, slots),
    {"wasReplaced", FLAG, AT(record_holding, was_replaced), .optional = true},
    {"servedAgain", FLAG, AT(record_holding, served_again), .optional = true},
    {0},
};

static const struct field operation_fields[] = {
    FIELD(record_operation, "shard", INDEX, shard),
    FIELD(record_operation, "phase", PHASE, phase),
    FIELD(record_operation, "from", TEXT, from),
    FIELD(record_operation, "to", TEXT, to),
    FIELD(record_operation, "incoming", SLOT_SET, incoming),
    FIELD(record_operation, "keys", WIDE_NUMBER, keys),
    FIELD(record_operation, "byKey", FLAG, by_key),
    FIELD(record_operation, "sourceRunId", TEXT, source_run),
    FIELD(record_operation, "targetId", TEXT, target_id),
    FIELD(record_operation, "targetRunId", TEXT, target_run),
    {0},
};

static const struct field lost_fields[] = {
    FIELD(record_loss, "message", TEXT, message),
    FIELD(record_loss, "seenMs", WIDE_NUMBER, seen_ms),
    {0},
};

static const struct field tenure_fields[] = {
    FIELD(record_tenure, "shard", NUMBER, shard),
    FIELD(record_tenure, "member", TEXT, member),
    FIELD(record_tenure, "runId", TEXT, run_id),
    {"keptUntilMs", WIDE_NUMBER, AT(record_tenure, kept_until_ms), .optional = true},
    {"askedMs", WIDE_NUMBER, AT(record_tenure, asked_ms), .optional = true},
    {"heir", TEXT, AT(record_tenure, heir), .optional = true},
    {"heirCause", TEXT, AT(record_tenure, heir_cause), .optional = true},
    {"heirDetail", TEXT, AT(record_tenure, heir_detail), .optional = true},
    {"heirMs", WIDE_NUMBER, AT(record_tenure, heir_ms), .optional = true},
    {0},
};

static const struct field change_fields[] = {
    FIELD(record_change, "timeMs", WIDE_NUMBER, time_ms),
    FIELD(record_change, "kind", TEXT, kind),
    FIELD(record_change, "shard", NUMBER, shard),
    FIELD(record_change, "from", TEXT, from),
    FIELD(record_change, "to", TEXT, to),
    FIELD(record_change, "cause", TEXT, cause),
    FIELD(record_change, "message", TEXT, message),
    {0},
};

static const struct field tally_fields[] = {
    FIELD(record_tally, "cause", TEXT, cause),
    FIELD(record_tally, "count", WIDE_NUMBER, count),
    {0},
};

static const struct field leaving_fields[] = {
    FIELD(record_leaving, "shard", NUMBER, shard),
    FIELD(record_leaving, "pod", TEXT, pod),
    FIELD(record_leaving, "podUid", TEXT, pod_uid),
    FIELD(record_leaving, "kind", LEAVE_KIND, kind),
    FIELD(record_leaving, "expiresMs", WIDE_NUMBER, expires_ms),
    FIELD(record_leaving, "revoked", FLAG, revoked),
    {0},
};

static const struct field repair_fields[] = {
    FIELD(record_repair, "member", TEXT, member),
    LIST(record_repair, "targets", TEXTS, targets, target_count, NULL),
    FIELD(record_repair, "podUid", TEXT, pod_uid),
    FIELD(record_repair, "startedMs", WIDE_NUMBER, started_ms),
    FIELD(record_repair, "distance", NUMBER, distance),
    FIELD(record_repair, "failures", NUMBER, failures),
    FIELD(record_repair, "failedMs", WIDE_NUMBER, failed_ms),
    FIELD(record_repair, "failure", TEXT, failure),
    {0},
};

static const struct field status_member_fields[] = {
    FIELD(status_member, "member", TEXT, member),
    FIELD(status_member, "pod", TEXT, pod),
    FIELD(status_member, "shard", NUMBER, shard),
    FIELD(status_member, "nodeIndex", NUMBER, node_index),
    FIELD(status_member, "role", TEXT, role),
    FIELD(status_member, "state", TEXT, state),
    FIELD(status_member, "link", TEXT, link),
    FIELD(status_member, "node", TEXT, host),
    FIELD(status_member, "zone", TEXT, zone),
    FIELD(status_member, "ip", TEXT, ip),
    FIELD(status_member, "detail", TEXT, detail),
    FIELD(status_member, "hold", TEXT, hold),
    {"heldSinceMs", WIDE_NUMBER, AT(status_member, held_since_ms), .optional = true},
    {0},
};

static const struct field status_shard_fields[] = {
    FIELD(status_shard, "index", INDEX, index),
    FIELD(status_shard, "slotCount", NUMBER, slot_count),
    FIELD(status_shard, "slots", TEXT, slots),
    FIELD(status_shard, "primary", TEXT, primary),
    LIST(status_shard, "zones", TEXTS, zones, zone_count, NULL),
    {0},
};

static const struct field loss_fields[] = {
    FIELD(status_loss, "kind", TEXT, kind),
    FIELD(status_loss, "name", TEXT, name),
    FIELD(status_loss, "survives", FLAG, survives),
    FIELD(status_loss, "outcome", TEXT, outcome),
    {0},
};

static const struct field note_fields[] = {
    FIELD(status_note, "kind", TEXT, kind),
    FIELD(status_note, "id", TEXT, id),
    FIELD(status_note, "message", TEXT, message),
    {0},
};

static const struct field status_fields[] = {
    FIELD(status, "phase", TEXT, phase),
    FIELD(status, "summary", TEXT, summary),
    FIELD(status, "survivesNodeLoss", FLAG, survives_node_loss),
    FIELD(status, "survivesZoneLoss", FLAG, survives_zone_loss),
    FIELD(status, "slotsToMove", NUMBER, slots_to_move),
    {"pausedMs", WIDE_NUMBER, AT(status, paused_ms), .optional = true},
    {"shape", TEXT, AT(status, shape), .optional = true},
    FIELD(status, "generation", WIDE_NUMBER, generation),
    LIST(status, "members", OBJECTS, members, member_count, status_member_fields),
    LIST(status, "shards", OBJECTS, shards, shard_count, status_shard_fields),
    LIST(status, "losses", OBJECTS, losses, loss_count, loss_fields),
    LIST(status, "notes", OBJECTS, notes, note_count, note_fields),
    {0},
};

static const struct field record_fields[] = {
    NESTED(record, "owner", owner, owner_fields),
    FIELD(record, "workloadUids", TEXT, workload_uids),
    OPTIONAL_LIST(record, "workloads", workloads, workload_count, workload_fields),
    FIELD(record, "layout", TEXT, layout),
    FIELD(record, "manage", TEXT, manage),
    {"mode", TEXT, AT(record, mode), .optional = true},
    FIELD(record, "replicasPerShard", NUMBER, replicas_per_shard),
    {"replicasWereLowered", FLAG, AT(record, replicas_were_lowered), .optional = true},
    FIELD(record, "formed", FLAG, formed),
    LIST(record, "members", OBJECTS, members, member_count, member_fields),
    OPTIONAL_LIST(record, "departures", departures, departure_count, departure_fields),
    LIST(record, "identities", OBJECTS, identities, identity_count, identity_fields),
    LIST(record, "moves", OBJECTS, moves, move_count, move_fields),
    OPTIONAL_LIST(record, "holdings", holdings, holding_count, holding_fields),
    OPTIONAL_LIST(record, "operations", operations, operation_count, operation_fields),
    OPTIONAL_LIST(record, "lost", lost, lost_count, lost_fields),
    LIST(record, "leaving", OBJECTS, leaving, leaving_count, leaving_fields),
    {"repair", OBJECT, AT(record, repair), .members = repair_fields, .optional = true},
    {"vote", OBJECT, AT(record, vote), .members = vote_fields, .optional = true},
    {"reign", OBJECT, AT(record, reign), .members = reign_fields, .optional = true},
    OPTIONAL_LIST(record, "tenures", tenures, tenure_count, tenure_fields),
    NESTED(record, "status", status, status_fields),
    OPTIONAL_LIST(record, "history", changes, change_count, change_fields),
    OPTIONAL_LIST(record, "failovers", tallies, tally_count, tally_fields),
    {0},
};

static const struct json_shape data_shape[] = {{RECORD_DATA_KEY, NULL}, {0}};
const struct json_shape record_shape[] = {{"metadata", meta_shape}, {"data", data_shape}, {0}};

static const char *const leave_kinds[] = {"", "eviction", "rollout", "scale-in", "deletion"};

const char *leave_kind_name(enum leave_kind kind)
{
    return leave_kinds[kind];
}

enum leave_kind leave_kind_parse(struct span name)
{
    for (size_t kind = 0; kind < COUNT_OF(leave_kinds); kind++)
        if (span_is(name, leave_kinds[kind]))
            return (enum leave_kind)kind;
    return LEAVE_NONE;
}

static const char *const phase_names[PHASE_COUNT] = {
    [PHASE_IDLE] = "idle",
    [PHASE_AWAITING_SUCCESSOR] = "failover/waiting",
    [PHASE_ELECTING] = "failover/electing",
    [PHASE_TAKING_OVER] = "failover/taking-over",
    [PHASE_HANDING_OVER] = "handover/leaving",
    [PHASE_SPREADING] = "handover/spreading",
    [PHASE_RETURNING] = "handover/returning",
    [PHASE_SWITCHING] = "handover/switching",
    [PHASE_SENDING] = "move/sending",
    [PHASE_IMPORTING] = "move/importing",
    [PHASE_REUNITING] = "move/reuniting",
    [PHASE_COPYING] = "move/copying",
    [PHASE_RETIRING] = "retirement/resetting",
};

const char *phase_name(enum phase phase)
{
    return phase_names[phase];
}

/* A phase of a later release reads as one from which any can follow. */
static enum phase phase_parse(const char *name)
{
    for (enum phase phase = PHASE_IDLE; phase < PHASE_COUNT; phase++)
        if (text_equal(name, phase_names[phase]))
            return phase;
    return PHASE_AWAITING_SUCCESSOR;
}

static void write_slots(struct buf *out, const char *key, struct slots slots)
{
    struct arena arena = {0};
    json_put_text(out, key, slots_format(&arena, slots));
    arena_free(&arena);
}

static bool is_left_out(const struct field *field, const char *object)
{
    if (field->optional && field->type == OBJECT)
        return text_is_empty(*(const char *const *)(object + field->offset + field->members->offset));
    if (field->optional && field->type == TEXT)
        return text_is_empty(*(const char *const *)(object + field->offset));
    if (field->optional && field->type == WIDE_NUMBER)
        return *(const int64_t *)(object + field->offset) == 0;
    if (field->optional && field->type == NUMBER)
        return *(const int *)(object + field->offset) == 0;
    return field->optional && (field->type == FLAG ? !*(const bool *)(object + field->offset)
                                                   : *(const size_t *)(object + field->count_offset) == 0);
}

static void write_fields(struct buf *out, const struct field *fields, const char *object)
{
    for (const struct field *field = fields; field->key; field++) {
        const void *value = object + field->offset;
        if (is_left_out(field, object))
            continue;
        switch (field->type) {
        case TEXT:
            json_put_text(out, field->key, span_of(*(const char *const *)value).at);
            break;
        case INDEX:
        case NUMBER:
            json_put_int(out, field->key, *(const int *)value);
            break;
        case WIDE_NUMBER:
            json_put_int(out, field->key, *(const int64_t *)value);
            break;
        case FLAG:
            json_put_bool(out, field->key, *(const bool *)value);
            break;
        case LEAVE_KIND:
            json_put_text(out, field->key, leave_kind_name(*(const enum leave_kind *)value));
            break;
        case PHASE:
            json_put_text(out, field->key, phase_name(*(const enum phase *)value));
            break;
        case SLOT_SET:
            write_slots(out, field->key, *(const struct slots *)value);
            break;
        case OBJECT:
            json_open_object(out, field->key);
            write_fields(out, field->members, value);
            json_close_object(out);
            break;
        case OBJECTS:
        case TEXTS:
            json_open_array(out, field->key);
            for (size_t i = 0; i < *(const size_t *)(object + field->count_offset); i++) {
                const char *item = *(const char *const *)value + i * field->item_size;
                if (field->type == TEXTS) {
                    json_put_text(out, NULL, *(const char *const *)item);
                    continue;
                }
                json_open_object(out, NULL);
                write_fields(out, field->members, item);
                json_close_object(out);
            }
            json_close_array(out);
            break;
        }
    }
}

void record_encode(struct buf *out, const struct record *record)
{
    json_open_object(out, NULL);
    json_put_int(out, "format", RECORD_FORMAT);
    write_fields(out, record_fields, (const char *)record);
    json_close_object(out);
}

/* An absent field reads as empty, so a field can be added without a new format. Returns the key of a number
 * that is out of range, or NULL. */
static const char *read_fields(struct arena *arena, json_object *json, const struct field *fields,
                               char *object)
{
    const char *bad = NULL;
    for (const struct field *field = fields; field->key && !bad; field++) {
        json_object *member = json_member(json, field->key);
        void *value = object + field->offset;
        int64_t number = json_int(member, "", field->type == INDEX ? NO_INDEX : 0);
        switch (field->type) {
        case TEXT:
            *(const char **)value = json_copy(arena, member, "");
            break;
        case INDEX:
        case NUMBER:
            if (field->type == INDEX ? number < 0 || number > RECORD_MAX_INDEX
                                     : number < NO_INDEX || number > RECORD_MAX_INDEX + 1)
                return field->key;
            *(int *)value = (int)number;
            break;
        case WIDE_NUMBER:
            if (number < 0 || number > INT64_MAX / 2)
                return field->key;
            *(int64_t *)value = number;
            break;
        case FLAG:
            *(bool *)value = json_is_true(member, "");
            break;
        case LEAVE_KIND:
            *(enum leave_kind *)value = leave_kind_parse(span_of(json_text(member, "")));
            break;
        case PHASE:
            *(enum phase *)value = phase_parse(json_text(member, ""));
            break;
        case SLOT_SET:
            if (!slots_parse(arena, span_of(json_text(member, "")), value))
                return field->key;
            break;
        case OBJECT:
            bad = read_fields(arena, member, field->members, value);
            break;
        case OBJECTS:
        case TEXTS: {
            size_t count = json_count(member);
            char *items = arena_alloc(arena, count, field->item_size);
            *(char **)value = items;
            *(size_t *)(object + field->count_offset) = count;
            for (size_t i = 0; i < count && !bad; i++) {
                char *item = items + i * field->item_size;
                if (field->type == TEXTS)
                    *(const char **)item = json_copy(arena, json_item(member, i), "");
                else
                    bad = read_fields(arena, json_item(member, i), field->members, item);
            }
            break;
        }
        }
    }
    return bad;
}

struct record *record_parse(struct arena *arena, struct span text)
{
    struct record *record = ARENA_NEW(arena, struct record, 1);
    struct arena scratch = {0};
    struct error error;
    json_object *json = json_parse(&scratch, text, NULL, &error);
    int64_t format = json_int(json, "format", 0);
    const char *fault = "";
    if (!json) {
        fault = arena_printf(arena, RECORD_DATA_KEY " is not valid: %s", error.text);
    } else if (format > RECORD_FORMAT) {
        fault = arena_printf(arena, "it has format %lld, from a later release; this one reads format %d",
                             (long long)format, RECORD_FORMAT);
    } else if (format != RECORD_FORMAT) {
        fault = RECORD_DATA_KEY " names no format";
    } else {
        const char *bad = read_fields(arena, json, record_fields, (char *)record);
        fault =
            bad ? arena_printf(arena, "\"%s\" in " RECORD_DATA_KEY " is missing or out of range", bad) : "";
    }
    if (*fault)
        (void)read_fields(arena, NULL, record_fields, (char *)record);
    arena_free(&scratch);
    record->namespace = record->cluster = record->uid = record->resource_version = "";
    record->unreadable = fault;
    record->from_later_release = format > RECORD_FORMAT;
    return record;
}

struct record *record_decode(struct arena *arena, json_object *config_map)
{
    json_object *metadata = json_at(config_map, "metadata");
    json_object *data = json_member(json_at(config_map, "data"), RECORD_DATA_KEY);
    struct record *record = record_parse(arena, span_of(json_text(data, "")));
    record->namespace = json_copy(arena, metadata, "namespace");
    record->uid = json_copy(arena, metadata, "uid");
    record->resource_version = json_copy(arena, metadata, "resourceVersion");
    record->cluster = json_copy(arena, json_member(json_at(metadata, "labels"), LABEL_RECORD), "");
    record->heartbeat_ms =
        timestamp_parse(json_text(json_member(json_at(metadata, "annotations"), ANNOTATION_HEARTBEAT), ""));
    return record;
}
