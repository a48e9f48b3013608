#include "policy/admission/validate/remedies.h"

#include <string.h>

#include "base/memory.h"
#include "policy/admission/validate/parts.h"
#include "policy/model/names.h"

enum {
    MOST_LIKELY_REPLICAS = 5 /* in a shard; more are no likely reading of a count */
};

struct search {
    const struct proposal *proposal;
    judge_function *judge;
    const struct findings *findings;
    struct arena *arena;
};

static bool is_about_shape(enum check_id check)
{
    return check == CHECK_NO_POSITION || check == CHECK_POSITION_TAKEN || check == CHECK_PARTIAL_SHARD ||
           check == CHECK_SHARD_COUNT;
}

static void pin_one_below_its_name(struct workload *workload)
{
    struct named_position named = name_position(workload->meta.name);
    if (named.shard < 1 || workload->settings.pinned_shard != NO_INDEX)
        return;
    workload->settings.pinned_shard = named.shard - 1;
    workload->settings.pinned_node = named.node_index == NO_INDEX ? 0 : named.node_index;
}

/* A chart gives all its workloads the same settings. */
static const struct cluster_objects *reshape_others(struct arena *arena,
                                                    const struct cluster_objects *cluster,
                                                    const struct settings *settings, bool pins)
{
    struct cluster_objects *copy = ARENA_NEW(arena, struct cluster_objects, 1);
    *copy = *cluster;
    copy->workloads = ARENA_NEW(arena, const struct workload *, cluster->workload_count);
    for (size_t i = 0; i < cluster->workload_count; i++) {
        struct workload *other = ARENA_NEW(arena, struct workload, 1);
        *other = *cluster->workloads[i];
        other->settings.layout = settings->layout;
        other->settings.replicas_per_shard = settings->replicas_per_shard;
        other->settings.shards = settings->shards;
        other->settings.template_shards = settings->template_shards;
        if (pins)
            pin_one_below_its_name(other);
        copy->workloads[i] = other;
    }
    return copy;
}

/* It must leave no fault of shape, and bring no other finding but the one that it plainly asks for. */
static bool works(const struct search *search, const struct workload *changed)
{
    struct arena scratch = {0};
    struct findings found = {.arena = &scratch};
    struct proposal proposal = *search->proposal;
    bool pins = changed->settings.pinned_shard != proposal.workload->settings.pinned_shard;
    proposal.workload = changed;
    proposal.cluster = reshape_others(&scratch, proposal.cluster, &changed->settings, pins);
    search->judge(&proposal, &found);
    bool sound = true;
    for (enum check_id check = 0; check < CHECK_COUNT; check++)
        sound &= !found.counts[check] || check == CHECK_NO_REPLICAS ||
                 (search->findings->counts[check] && !is_about_shape(check));
    arena_free(&scratch);
    return sound;
}

static int count_of_leaders(const struct cluster_objects *cluster)
{
    for (size_t i = 0; i < cluster->workload_count; i++)
        if (name_role(cluster->workloads[i]->meta.name) == NAMED_LEADER)
            return cluster->workloads[i]->replicas;
    return 0;
}

/* Where the count of shards is not known, `guess` stands in for it. */
static const char *try_layout(const struct search *search, enum layout layout, int known, int guess)
{
    struct workload changed = *search->proposal->workload;
    struct settings *settings = &changed.settings;
    const char *fix = arena_printf(search->arena, "set " KEY_LAYOUT " to %s", settings_layout_name(layout));
    if (settings->layout == layout)
        return NULL;
    settings->layout = layout;
    if (layout == LAYOUT_BY_NAME && changed.replicas > settings->replicas_per_shard + 1 &&
        changed.replicas <= MOST_LIKELY_REPLICAS + 1) {
        settings->replicas_per_shard = changed.replicas - 1;
        fix =
            arena_printf(search->arena, "%s and " KEY_REPLICAS_PER_SHARD " to %d", fix, changed.replicas - 1);
    }
    if (!settings->shards && layout != LAYOUT_GROUPED) {
        settings->shards = settings->template_shards = known ? known : guess;
        fix = arena_printf(search->arena, "%s and " KEY_SHARDS " to %s, in each workload of the cluster", fix,
                           known ? arena_printf(search->arena, "%d", known) : "the number of shards");
    }
    return works(search, &changed) ? fix : NULL;
}

static bool has_workload_named_for(const struct cluster_objects *cluster, int shard)
{
    for (size_t i = 0; i < cluster->workload_count; i++)
        if (name_position(cluster->workloads[i]->meta.name).shard == shard)
            return true;
    return false;
}

/* A pod cannot tell from its own name where the names start, so by-name takes them to start at 0. */
static const char *pins_for_names_from_one(const struct search *search, int named)
{
    const struct cluster_objects *cluster = search->proposal->cluster;
    struct workload changed = *search->proposal->workload;
    struct settings *settings = &changed.settings;
    if (named < 1 || has_workload_named_for(cluster, 0) ||
        (named != settings->shards && !has_workload_named_for(cluster, 1)))
        return NULL;
    pin_one_below_its_name(&changed);
    const char *fix = arena_printf(search->arena,
                                   "if the names count from 1, pin each workload to the shard before its "
                                   "number, this one with " LABEL_SHARD_INDEX ": \"%d\"",
                                   settings->pinned_shard);
    if (settings->pinned_node)
        fix = arena_printf(search->arena, "%s and " LABEL_NODE_INDEX ": \"%d\"", fix, settings->pinned_node);
    if (!settings->shards) {
        settings->shards = settings->template_shards =
            named < FEWEST_SAFE_SHARDS ? FEWEST_SAFE_SHARDS : named;
        fix = arena_printf(search->arena, "%s, and set " KEY_SHARDS " to the number of shards", fix);
    }
    if (settings->layout == LAYOUT_BY_NAME && !search->proposal->old)
        fix = arena_printf(search->arena, "%s, or number the shards from 0", fix);
    return works(search, &changed) ? fix : NULL;
}

/* A name is hard to change, and often tells which layout was meant. A mere number in it tells that only where
 * the workload cannot stand alone, or is as large as one of several shards. */
static const char *layout_for_name(const struct search *search, enum check_id check)
{
    const struct workload *workload = search->proposal->workload;
    const char *name = workload->meta.name, *fix = NULL;
    int shard = name_position(name).shard, replicas = workload->settings.replicas_per_shard;
    bool is_one_shard = workload->settings.layout == LAYOUT_BY_NAME ||
                        (workload->settings.shards > 1 && workload->replicas == replicas + 1);
    bool stands_alone = (check == CHECK_PARTIAL_SHARD || check == CHECK_SHARD_COUNT) && !is_one_shard;
    /* A pin outranks any layout, and valkey-cli is not chosen by chance. */
    if (workload->settings.pinned_shard != NO_INDEX ||
        (workload->settings.layout == LAYOUT_VALKEY_CLI && workload->kind == WORKLOAD_STATEFULSET))
        return NULL;
    bool names_a_shard = shard != NO_INDEX && (!stands_alone || strstr(name, "shard"));
    if (names_a_shard)
        fix = pins_for_names_from_one(search, shard);
    if (!fix && names_a_shard)
        fix = try_layout(search, LAYOUT_BY_NAME, 0,
                         shard < FEWEST_SAFE_SHARDS ? FEWEST_SAFE_SHARDS : shard + 1);
    if (!fix && name_role(name) == NAMED_LEADER)
        fix = try_layout(search, LAYOUT_LEADER_FOLLOWER, workload->replicas, 0);
    if (!fix && name_role(name) == NAMED_FOLLOWER && replicas)
        fix = try_layout(search, LAYOUT_LEADER_FOLLOWER, count_of_leaders(search->proposal->cluster),
                         workload->replicas / replicas);
    return fix || check != CHECK_NO_POSITION ? fix : try_layout(search, LAYOUT_GROUPED, 0, 0);
}

static bool works_with_replicas(const struct search *search, int replicas_per_shard)
{
    struct workload changed = *search->proposal->workload;
    changed.settings.replicas_per_shard = replicas_per_shard;
    return works(search, &changed);
}

/* The fewest replicas that go with the count, or NO_INDEX. Any count goes with none, so that is offered only
 * where the pods are too few for anything else, or as many as `shards`. */
static int replicas_for_count(const struct search *search)
{
    const struct workload *workload = search->proposal->workload;
    for (int replicas = 1; replicas <= MOST_LIKELY_REPLICAS; replicas++)
        if (works_with_replicas(search, replicas))
            return replicas;
    bool may_want_none =
        workload->replicas == FEWEST_SAFE_SHARDS || workload->replicas == workload->settings.shards;
    return may_want_none && works_with_replicas(search, 0) ? 0 : NO_INDEX;
}

/* Of one StatefulSet that is the whole cluster: the nearest below and above. NULL if neither works. */
static const char *counts_for_replicas(const struct search *search)
{
    struct workload changed = *search->proposal->workload;
    int members = changed.settings.replicas_per_shard + 1, below = changed.replicas / members;
    int above = below < FEWEST_SAFE_SHARDS ? FEWEST_SAFE_SHARDS : below + 1;
    const int shards[] = {changed.settings.shards ? 0 : below,
                          changed.settings.shards ? changed.settings.shards : above};
    const char *list = "";
    for (size_t i = 0; i < COUNT_OF(shards); i++) {
        changed.replicas = shards[i] * members;
        if (changed.replicas && works(search, &changed))
            list =
                arena_join(search->arena, list, " or ", arena_printf(search->arena, "%d", changed.replicas));
    }
    return *list ? arena_printf(search->arena, "set " FIELD_REPLICAS " to %s", list) : NULL;
}

/* A count is seldom a slip, so a fix that keeps it comes first, unless that leaves no replicas. */
static const char *fix_for_count(const struct search *search, const struct finding *finding)
{
    struct lineup lineup = lineup_of_workload(search->proposal->workload);
    const char *counts = finding->check == CHECK_PARTIAL_SHARD && lineup_is_whole_cluster(&lineup)
                             ? counts_for_replicas(search)
                             : NULL;
    counts = counts ? counts : finding->fix;
    int replicas = replicas_for_count(search);
    if (replicas == NO_INDEX)
        return counts;
    const char *setting = arena_printf(search->arena, "set " KEY_REPLICAS_PER_SHARD " to %d", replicas);
    return arena_join(search->arena, replicas ? setting : counts, ", or ", replicas ? counts : setting);
}

void remedies_offer(const struct proposal *proposal, judge_function *judge, struct findings *findings)
{
    const struct search search = {proposal, judge, findings, findings->arena};
    if (findings->mode != MODE_CLUSTER || proposal->workload->replicas > MAX_MEMBERS)
        return;
    /* A fix mends all findings of its check, so each is looked for once. */
    const char *layouts[CHECK_COUNT] = {0};
    bool tried[CHECK_COUNT] = {0};
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        enum check_id check = finding->check;
        if (!is_about_shape(check))
            continue;
        if (!tried[check])
            layouts[check] = layout_for_name(&search, check);
        tried[check] = true;
        if (layouts[check])
            finding->fix = layouts[check];
        else if (text_equal(finding->field, FIELD_REPLICAS))
            finding->fix = fix_for_count(&search, finding);
    }
}
