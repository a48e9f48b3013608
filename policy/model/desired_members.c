#include "policy/model/desired_members.h"

#include "policy/model/position.h"
#include "policy/model/regrouping.h"

const char *workloads_disagreement(struct arena *arena, const struct workload *a, const struct workload *b,
                                   const char **key)
{
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        if (!setting->shared || setting_agrees(setting, &a->settings, &b->settings))
            continue;
        if (key)
            *key = setting->key;
        return arena_printf(arena, "%s %s and %s %s disagree on %s", workload_kind_name(a->kind),
                            a->meta.name, workload_kind_name(b->kind), b->meta.name, setting->key);
    }
    return "";
}

static void add_members(struct arena *arena, const struct workload *workload, const struct record *record,
                        struct desired_members *desired)
{
    struct lineup lineup = lineup_of_workload(workload);
    int count = lineup_size(&lineup, workload->replicas);
    const struct position *positions = position_lineup(arena, &lineup, record, count);
    for (int i = 0; i < count; i++)
        *ARENA_PUSH(arena, desired->members, desired->count) = (struct desired_member){
            lineup_member(arena, &lineup, i), positions[i].shard, positions[i].node_index, workload};
}

static int count_shards(const struct desired_members *desired)
{
    bool seen[MAX_MEMBERS] = {false};
    int count = 0;
    for (size_t i = 0; i < desired->count; i++) {
        int shard = desired->members[i].shard;
        if (shard != NO_INDEX && !seen[shard]) {
            seen[shard] = true;
            count++;
        }
    }
    return count;
}

static void foresee_moves(struct arena *arena, const struct record *record, struct desired_members *desired)
{
    struct shard_headcount *shards = ARENA_NEW(arena, struct shard_headcount, MAX_MEMBERS);
    int members = desired->settings.replicas_per_shard + 1;
    for (int i = 0; i < MAX_MEMBERS; i++)
        shards[i].index = i;
    for (size_t i = 0; i < desired->count; i++)
        if (desired->members[i].shard != NO_INDEX)
            shards[desired->members[i].shard].staying++;
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].shard >= 0 && record->members[i].shard < MAX_MEMBERS)
            shards[record->members[i].shard].has_slots |= record->members[i].holds_slots;
    if (!regrouping_choose(&desired->settings, (int)desired->count, shards, MAX_MEMBERS))
        return;
    desired->shard_count = (int)desired->count / members;
    for (int i = 0; i < MAX_MEMBERS; i++)
        desired->to_move +=
            shards[i].is_kept && shards[i].staying < members ? members - shards[i].staying : 0;
}

struct desired_members *desired_members_build(struct arena *arena, const struct cluster_objects *objects)
{
    struct desired_members *desired = ARENA_NEW(arena, struct desired_members, 1);
    const struct workload *first = NULL;
    desired->settings = objects->workloads[0]->settings;
    desired->disagreement = "";
    enum manage manage = MANAGE_FULL;
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->settings.manage > manage)
            manage = workload->settings.manage;
        if (workload->meta.deleting)
            continue;
        if (!first) {
            first = workload;
            desired->settings = workload->settings;
        }
        if (!*desired->disagreement)
            desired->disagreement = workloads_disagreement(arena, first, workload, NULL);
        add_members(arena, workload, objects->record, desired);
    }
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct settings *settings = &objects->workloads[i]->settings;
        if (settings->repair == REPAIR_OFF)
            desired->settings.repair = REPAIR_OFF;
        desired->settings.paused |= settings->paused;
        /* An upgrade changes one workload after the other. */
        if (settings->mode == MODE_REPLICATION)
            desired->settings.mode = MODE_REPLICATION;
    }
    desired->settings.manage = manage;
    desired->settings.paused &= manage != MANAGE_OBSERVE;
    desired->shard_count = desired->settings.shards ? desired->settings.shards : count_shards(desired);
    if (objects->record && regrouping_applies(objects))
        foresee_moves(arena, objects->record, desired);
    return desired;
}
