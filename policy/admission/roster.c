#include "policy/admission/roster.h"

#include "policy/admission/position.h"

const char *roster_disagreement(struct arena *arena, const struct workload *a, const struct workload *b,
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

static void add_seats(struct arena *arena, const struct workload *workload, const struct record *record,
                      struct roster *roster)
{
    struct lineup lineup = lineup_of_workload(workload);
    int count = lineup_size(&lineup, workload->replicas);
    const struct position *positions = position_lineup(arena, &lineup, record, count);
    for (int i = 0; i < count; i++)
        *ARENA_PUSH(arena, roster->seats, roster->seat_count) = (struct seat){
            lineup_member(arena, &lineup, i), positions[i].shard, positions[i].node_index, workload};
}

static int count_shards(const struct roster *roster)
{
    bool seen[MAX_MEMBERS] = {false};
    int count = 0;
    for (size_t i = 0; i < roster->seat_count; i++) {
        int shard = roster->seats[i].shard;
        if (shard != NO_INDEX && !seen[shard]) {
            seen[shard] = true;
            count++;
        }
    }
    return count;
}

struct roster *roster_build(struct arena *arena, const struct cluster_objects *objects)
{
    struct roster *roster = ARENA_NEW(arena, struct roster, 1);
    const struct workload *first = NULL;
    roster->settings = objects->workloads[0]->settings;
    roster->disagreement = "";
    enum manage manage = MANAGE_FULL;
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->settings.manage > manage)
            manage = workload->settings.manage;
        if (workload->meta.deleting)
            continue;
        if (!first) {
            first = workload;
            roster->settings = workload->settings;
        }
        if (!*roster->disagreement)
            roster->disagreement = roster_disagreement(arena, first, workload, NULL);
        add_seats(arena, workload, objects->record, roster);
    }
    roster->settings.manage = manage;
    roster->shard_count = roster->settings.shards ? roster->settings.shards : count_shards(roster);
    return roster;
}
