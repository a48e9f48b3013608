/* Finding things in a record. record.c has its format. */
#include "policy/model/record.h"

const struct record_member *record_find_member(const struct record *record, const char *name)
{
    for (size_t i = 0; record && i < record->member_count; i++)
        if (text_equal(record->members[i].name, name))
            return &record->members[i];
    return NULL;
}

const struct record_identity *record_find_identity(const struct record *record, const char *id)
{
    for (size_t i = 0; record && i < record->identity_count; i++)
        if (text_equal(record->identities[i].id, id))
            return &record->identities[i];
    return NULL;
}

struct record_operation record_operation_of(struct arena *arena, const struct record *record, int shard)
{
    for (size_t i = 0; i < record->operation_count; i++)
        if (record->operations[i].shard == shard)
            return record->operations[i];
    struct record_operation operation = {
        .shard = shard, .from = "", .to = "", .source_run = "", .target_id = "", .target_run = ""};
    for (size_t i = 0; record->holding_count == 0 && i < record->move_count; i++) {
        const struct record_move *move = &record->moves[i];
        if (move->to != shard || move->first > move->last)
            continue;
        slots_add(arena, &operation.incoming, move->first, move->last);
        operation.by_key |= move->keys_sent;
        operation.phase = PHASE_IMPORTING;
    }
    return operation;
}

const struct record_leaving *record_find_leaving(const struct record *record, const char *pod_uid)
{
    for (size_t i = 0; record && i < record->leaving_count; i++)
        if (text_equal(record->leaving[i].pod_uid, pod_uid))
            return &record->leaving[i];
    return NULL;
}

enum mode record_mode(const struct record *record)
{
    return record && text_equal(record->mode, settings_mode_name(MODE_REPLICATION)) ? MODE_REPLICATION
                                                                                    : MODE_CLUSTER;
}

const struct record_tenure *record_find_tenure(const struct record *record, int shard)
{
    /* Shards are numbered without gaps, but for a moment. */
    if (record && shard >= 0 && (size_t)shard < record->tenure_count && record->tenures[shard].shard == shard)
        return &record->tenures[shard];
    for (size_t i = 0; record && i < record->tenure_count; i++)
        if (record->tenures[i].shard == shard)
            return &record->tenures[i];
    return NULL;
}

const struct status_member *record_find_row(const struct record *record, const char *pod)
{
    for (size_t i = 0; record && i < record->status.member_count; i++)
        if (text_equal(record->status.members[i].pod, pod))
            return &record->status.members[i];
    return NULL;
}

const struct status_note *status_find_note(const struct status *status, const char *id)
{
    for (size_t i = 0; i < status->note_count; i++)
        if (text_equal(status->notes[i].id, id))
            return &status->notes[i];
    return NULL;
}
