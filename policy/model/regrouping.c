#include "policy/model/regrouping.h"

#include "policy/model/position.h"

bool regrouping_has_outdated(const struct pod *pod, const struct workload *workload)
{
    return workload->template_opted_in && text_equal(pod->workload, workload->meta.name) &&
           pod->settings.replicas_per_shard > workload->settings.replicas_per_shard;
}

bool regrouping_finds_lowering(const struct cluster_objects *objects)
{
    const struct record *record = objects->record;
    bool was_lowered = record && record->replicas_were_lowered, is_on_its_way = false;
    for (size_t i = 0; i < objects->workload_count; i++) {
        const struct workload *workload = objects->workloads[i];
        if (workload->settings.mode != MODE_CLUSTER)
            return false;
        was_lowered |= record && position_is_settled(record) &&
                       record->replicas_per_shard > workload->settings.replicas_per_shard;
        /* Should the record be lost half-way, a shard of pods that are to go would look like one to remove.
         */
        for (size_t j = 0; j < objects->pod_count; j++)
            is_on_its_way |= regrouping_has_outdated(objects->pods[j], workload);
    }
    return was_lowered || is_on_its_way;
}

bool regrouping_applies(const struct cluster_objects *objects)
{
    struct lineup lineup = lineup_of_workload(objects->workloads[0]);
    return objects->workload_count == 1 && lineup_is_whole_cluster(&lineup) &&
           regrouping_finds_lowering(objects);
}

/* A replica cannot start a shard: only RESET makes a primary of it, and its keys stay on its disk. */
static bool can_be_kept(const struct settings *settings, const struct shard_headcount *shard)
{
    return (shard->has_slots || shard->staying > settings->replicas_per_shard) &&
           !(settings->shards && shard->index >= settings->shards);
}

bool regrouping_choose(const struct settings *settings, int count, struct shard_headcount *shards,
                       size_t shard_count)
{
    int members = settings->replicas_per_shard + 1, left = count / members;
    for (int with_members = 1; with_members >= 0; with_members--) {
        for (struct shard_headcount *shard = shards; shard != shards + shard_count; shard++) {
            if ((shard->staying > 0) == with_members) {
                shard->is_kept = left > 0 && can_be_kept(settings, shard);
                left -= shard->is_kept;
            }
        }
    }
    return count > 0 && count % members == 0 && left == 0;
}
