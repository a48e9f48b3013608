#include "policy/admission/validate/validate.h"

#include "base/memory.h"
#include "policy/admission/validate/parts.h"
#include "policy/admission/validate/remedies.h"

bool validate_is_opted_in(const struct workload *workload)
{
    return workload->template_opted_in || pairs_get(&workload->meta.annotations, LABEL_CLUSTER);
}

static struct standing stand_alone(struct arena *arena, const struct workload *workload,
                                   const struct record *record)
{
    struct standing standing = {
        .workload = workload, .lineup = lineup_of_workload(workload), .record = record};
    standing.count = lineup_size(&standing.lineup, workload->replicas);
    standing.positions = position_lineup(arena, &standing.lineup, record, standing.count);
    return standing;
}

static struct standing stand_among(struct arena *arena, const struct workload *workload,
                                   const struct cluster_objects *cluster)
{
    struct standing standing = stand_alone(arena, workload, cluster->record);
    for (size_t i = 0; i < cluster->workload_count; i++) {
        const struct workload *other = cluster->workloads[i];
        if (!other->meta.deleting &&
            (other->kind != workload->kind || !text_equal(other->meta.name, workload->meta.name)))
            *ARENA_PUSH(arena, standing.others, standing.other_count) =
                stand_alone(arena, other, cluster->record);
    }
    return standing;
}

/* Mode replication needs no first step of adoption. */
static bool is_past_adoption(const struct workload *workload)
{
    return workload->template_opted_in || workload->settings.mode == MODE_REPLICATION;
}

/* In the first step of adoption nothing restarts and nothing is managed, so only a bad setting can do harm.
 * And in either mode, pods get no rule to conflict with until their template opts in. */
static void soften_for_adoption(const struct workload *workload, struct findings *findings, size_t first)
{
    for (size_t i = first; i < findings->count && !workload->template_opted_in; i++)
        if (!is_past_adoption(workload) || findings->items[i].check == CHECK_FORCED_TOGETHER)
            findings->items[i].refuses = false;
}

static void check_state(const struct standing *standing, const struct traits *traits,
                        struct findings *findings)
{
    if (traits)
        validate_workload_settings(standing->workload, findings);
    size_t first = findings->count;
    validate_among_others(standing, findings);
    if (traits)
        validate_template(standing, traits, findings);
    soften_for_adoption(standing->workload, findings, first);
}

static void forgive_old_faults(struct findings *findings, const struct findings *old)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        for (size_t j = 0; j < old->count && finding->refuses; j++) {
            const struct finding *known = &old->items[j];
            /* A field may have moved, as a container does when another is put before it. */
            bool same_place = text_equal(known->field, finding->field) || finding->check > CHECK_NO_POSITION;
            if (known->refuses && known->check == finding->check && same_place &&
                text_equal(known->cause, finding->cause))
                finding->refuses = false;
        }
    }
}

/* Some faults of a template show only at a higher count. The rest are not repeated at every scale. */
static void check_scaled_template(const struct standing *after, const struct standing *before,
                                  const struct traits *traits, struct findings *findings)
{
    struct findings found = {.arena = findings->arena, .mode = findings->mode}, known = found;
    validate_template(after, traits, &found);
    validate_template(before, traits, &known);
    forgive_old_faults(&found, &known);
    soften_for_adoption(after->workload, &found, 0);
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].refuses)
            findings_add(findings, found.items[i].check, found.items[i].field, found.items[i].fix, "%s",
                         found.items[i].cause);
}

/* Without a record to ask, a workload with pods is taken to have data. */
static bool is_live(const struct proposal *proposal)
{
    const struct record *record = proposal->old_record;
    if (!proposal->old || !is_past_adoption(proposal->old) || !*proposal->old->settings.cluster)
        return false;
    return record && text_is_empty(record->unreadable) ? position_is_settled(record)
                                                       : proposal->old->status_replicas > 0;
}

static const char *regrouping_key(const struct settings *now, const struct settings *old)
{
    if (now->pinned_shard != old->pinned_shard)
        return LABEL_SHARD_INDEX;
    if (now->layout != old->layout)
        return KEY_LAYOUT;
    return now->replicas_per_shard != old->replicas_per_shard ? KEY_REPLICAS_PER_SHARD : NULL;
}

/* The record would keep each member in place, but then the manifest would no longer say what is true. Only
 * `replicas-per-shard` is meant to lean on the record. */
static bool check_regrouping(const struct standing *after, const struct standing *before,
                             struct findings *findings)
{
    struct arena *arena = findings->arena;
    const char *key = regrouping_key(&after->workload->settings, &before->workload->settings);
    if (!key)
        return true;
    const struct position *meant = text_equal(key, KEY_REPLICAS_PER_SHARD)
                                       ? after->positions
                                       : position_lineup(arena, &after->lineup, NULL, after->count);
    for (int i = 0; i < after->count && i < before->count; i++) {
        int from = before->positions[i].shard, to = meant[i].shard;
        if (from != to && from != NO_INDEX && to != NO_INDEX) {
            findings_add(
                findings, CHECK_RESHUFFLE, setting_field(arena, after->workload, key),
                text_equal(key, KEY_REPLICAS_PER_SHARD) && !position_is_settled(after->record)
                    ? "this takes the cluster's record, which keeps its members in place: wait until "
                      "`shardwarden status` shows them, and give `shardwarden check` the ConfigMaps too"
                    : "keep the old value, or create a new cluster and move the data",
                "the change would move %s of a live cluster from shard %d to shard %d",
                lineup_member(arena, &after->lineup, i), from, to);
            return false;
        }
    }
    return true;
}

/* The pods that stay have to get the new template while their shards still have a second copy. */
static void check_last_replicas_can_go(const struct workload *workload, const struct workload *old,
                                       struct findings *findings)
{
    if (workload->settings.replicas_per_shard == 0 && old->settings.replicas_per_shard > 0 &&
        workload->rolls_only_in_order && !workload->has_claims)
        findings_add(findings, CHECK_RESHUFFLE, "spec.updateStrategy", "add rollingUpdate: {partition: 0}",
                     "the pods would restart only after their replicas have gone, and lose every key");
}

static void refuse_renaming(const struct workload *workload, const struct workload *old,
                            struct findings *findings)
{
    size_t first = findings->count;
    findings_add(findings, CHECK_RESHUFFLE, setting_field(findings->arena, workload, LABEL_CLUSTER),
                 "keep the name, or create a new cluster and move the data",
                 "the live cluster \"%s\" would lose its record, and %s", old->settings.cluster,
                 old->settings.mode == MODE_REPLICATION ? "its Services would no longer follow the primary"
                                                        : "new pods would not avoid their old shard-mates");
    if (old->settings.mode == MODE_CLUSTER)
        soften_for_adoption(workload, findings, first);
}

static void check_change(const struct proposal *proposal, const struct standing *after,
                         const struct standing *before, struct findings *findings)
{
    const struct workload *workload = proposal->workload, *old = proposal->old;
    bool live = is_live(proposal);
    if (live && !before && *workload->settings.cluster)
        refuse_renaming(workload, old, findings);
    else if (!validate_mode_stays(proposal, before ? old : NULL, findings))
        return;
    size_t first = findings->count;
    if (workload->settings.mode == MODE_REPLICATION)
        validate_pod_count(after, before, findings);
    else if (!live || !before || check_regrouping(after, before, findings))
        validate_counts(after, before, live, findings);
    if (live && before && workload->settings.mode == MODE_CLUSTER)
        check_last_replicas_can_go(workload, old, findings);
    soften_for_adoption(workload, findings, first);

    if (old && !old->template_opted_in && workload->template_opted_in && old->status_replicas > 0 &&
        !after->record)
        findings_add(
            findings, CHECK_UNRECORDED_ADOPTION, setting_field(findings->arena, workload, LABEL_CLUSTER),
            "to adopt a running cluster, first annotate only the workload", "%s",
            findings_wording(
                findings,
                "the shards of the running pods are not recorded yet, so the first of them goes without a "
                "handover, and its successor may get the wrong rule",
                "the running pods are not recorded yet, so the first of them goes without a handover, even "
                "if it is the primary"));
}

/* A bad value has been replaced by its default, and what would follow from that default is noise. */
static bool shape_is_unreadable(const struct findings *findings)
{
    static const char *const shaping[] = {KEY_REPLICAS_PER_SHARD "]", KEY_SHARDS "]", KEY_LAYOUT "]",
                                          LABEL_SHARD_INDEX "]", KEY_MODE "]"};
    for (size_t i = 0; i < findings->count; i++)
        for (size_t j = 0; j < COUNT_OF(shaping); j++)
            if (findings->items[i].refuses && findings->items[i].check == CHECK_BAD_VALUE &&
                text_ends_with(findings->items[i].field, shaping[j]))
                return true;
    return false;
}

static void check_bystander(const struct workload *workload, struct findings *findings)
{
    validate_workload_settings(workload, findings);
    findings_soften(findings, 0);
    for (size_t i = 0; i < settings_table_size; i++) {
        const char *key = settings_table[i].key;
        if (text_starts_with(key, KEY_PREFIX) && (settings_written(&workload->template_meta, key) ||
                                                  pairs_get(&workload->meta.annotations, key))) {
            findings_add(findings, CHECK_NOT_OPTED_IN, setting_field(findings->arena, workload, key),
                         "add " LABEL_CLUSTER " to the pod template",
                         "it has no effect, as no cluster is named");
            return;
        }
    }
}

static void judge(const struct proposal *proposal, struct findings *findings)
{
    const struct workload *workload = proposal->workload, *old = proposal->old;
    findings->mode = workload->settings.mode;
    if (!validate_is_opted_in(workload)) {
        check_bystander(workload, findings);
        return;
    }
    struct standing after = stand_among(findings->arena, workload, proposal->cluster), before = {0};
    after.is_stored = old != NULL;
    check_state(&after, proposal->traits, findings);
    if (old && validate_is_opted_in(old)) {
        struct findings known = {.arena = findings->arena, .mode = old->settings.mode};
        before = stand_among(findings->arena, old, proposal->cluster);
        check_state(&before, proposal->old_traits, &known);
        forgive_old_faults(findings, &known);
        if (proposal->scaled_traits)
            check_scaled_template(&after, &before, proposal->scaled_traits, findings);
    }
    bool same_cluster = before.workload && (text_equal(old->settings.cluster, workload->settings.cluster) ||
                                            !*old->settings.cluster);
    if (!shape_is_unreadable(findings))
        check_change(proposal, &after, same_cluster ? &before : NULL, findings);
}

void validate_workload(const struct proposal *proposal, struct findings *findings)
{
    judge(proposal, findings);
    if (!is_live(proposal) && !position_is_settled(proposal->cluster->record))
        remedies_offer(proposal, judge, findings);
}
