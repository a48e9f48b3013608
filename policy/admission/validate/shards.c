/* Checks that a workload's members fit the setting `shards`. */
#include "policy/admission/validate/parts.h"

#define NUMBER_FROM_0 "number the shards from 0"
#define ADD_A_SHARD "to add one, raise " KEY_SHARDS " with it"

/* Adds its members to the count of each shard, in an array of MAX_MEMBERS. */
static void count_by_shard(const struct standing *standing, int *members)
{
    for (int i = 0; i < standing->count; i++)
        if (standing->positions[i].shard != NO_INDEX)
            members[standing->positions[i].shard]++;
}

static bool is_recorded(struct arena *arena, const struct standing *standing, int index)
{
    return position_recorded(standing->record, standing->lineup.settings,
                             lineup_member(arena, &standing->lineup, index)) != NULL;
}

/* Otherwise the workload is in one shard, by a pin or by its name. */
static bool spans_shards(const struct standing *standing)
{
    const struct settings *settings = standing->lineup.settings;
    return lineup_is_whole_cluster(&standing->lineup) ||
           (settings->layout == LAYOUT_LEADER_FOLLOWER && settings->pinned_shard == NO_INDEX);
}

int validate_pods_in_each(const struct standing *standing)
{
    int replicas = standing->lineup.settings->replicas_per_shard;
    if (!spans_shards(standing))
        return 0;
    if (lineup_is_whole_cluster(&standing->lineup))
        return replicas + 1;
    return lineup_is_followers(&standing->lineup) ? replicas : 1;
}

bool validate_count_fits(const struct standing *standing, int count, int with_members)
{
    int shards = standing->lineup.settings->shards;
    if (!shards || !spans_shards(standing))
        return true;
    return lineup_is_whole_cluster(&standing->lineup) ? with_members == shards
                                                      : count == shards * validate_pods_in_each(standing);
}

/* `shards` and the count may be changed in two steps, so only a step that changes the count is refused. */
static bool check_count(const struct standing *after, const struct standing *before, int regrouped,
                        struct findings *findings)
{
    const struct workload *workload = after->workload;
    int members[MAX_MEMBERS] = {0}, with_members = 0, shards = workload->settings.shards;
    count_by_shard(after, members);
    for (int shard = 0; shard < MAX_MEMBERS; shard++)
        with_members += members[shard] > 0;
    if (validate_count_fits(after, after->count, regrouped ? regrouped : with_members))
        return true;

    size_t first = findings->count;
    int each = validate_pods_in_each(after);
    const char *fix = arena_printf(findings->arena, "set " FIELD_REPLICAS " to %d", shards * each);
    if (each && after->count % each == 0)
        fix = arena_printf(findings->arena, "%s, or set " KEY_SHARDS " to %d first or with it", fix,
                           after->count / each);
    findings_add(findings, CHECK_SHARD_COUNT, FIELD_REPLICAS, fix,
                 "%d does not fit " KEY_SHARDS ": %d with %d of these pods in each", workload->replicas,
                 shards, each);
    if (before && (before->count == after->count || workload->settings.manage == MANAGE_OBSERVE))
        findings_soften(findings, first);
    return false;
}

/* The last new follower that lands past the last shard, or in one that has all its followers; or NO_INDEX. */
static int find_misplaced(struct arena *arena, const struct standing *standing)
{
    const struct settings *settings = standing->lineup.settings;
    int members[MAX_MEMBERS] = {0};
    if (!settings->shards || settings->shards == settings->template_shards)
        return NO_INDEX;
    count_by_shard(standing, members);
    for (int i = standing->count - 1; i >= 0; i--) {
        int shard = standing->positions[i].shard;
        if (shard != NO_INDEX &&
            (shard >= settings->shards || members[shard] > settings->replicas_per_shard) &&
            !is_recorded(arena, standing, i))
            return i;
    }
    return NO_INDEX;
}

/* A pod does not see its workload's annotations, so only the template's `shards` places a follower. */
static bool check_followers(const struct standing *after, const struct standing *before,
                            struct findings *findings)
{
    struct arena *arena = findings->arena;
    const struct settings *settings = after->lineup.settings;
    const char *field = setting_field(arena, after->workload, KEY_SHARDS);
    size_t first = findings->count;
    if (!settings->shards && settings->replicas_per_shard > 1 &&
        !is_recorded(arena, after, after->count - 1)) {
        findings_add(findings, CHECK_UNEVEN_SHARD, field, "put " KEY_SHARDS " in the pod template",
                     "without it each shard gets one follower instead of %d", settings->replicas_per_shard);
        return false;
    }
    int index = find_misplaced(arena, after);
    if (index == NO_INDEX)
        return true;
    int shard = after->positions[index].shard;
    findings_add(findings, CHECK_SHARD_COUNT, field,
                 arena_printf(arena, "put " KEY_SHARDS ": \"%d\" in the pod template", settings->shards),
                 "followers are not placed by the value on the workload, so %s would join shard %d, which %s",
                 lineup_member(arena, &after->lineup, index), shard,
                 shard >= settings->shards ? "is past the last" : "has all its followers");
    bool adds_none = before && before->count >= after->count &&
                     (before->lineup.settings->template_shards == settings->template_shards ||
                      find_misplaced(arena, before) != NO_INDEX);
    if (adds_none || settings->manage == MANAGE_OBSERVE)
        findings_soften(findings, first);
    return false;
}

static bool others_have_first_shards(const struct standing *standing, int shards)
{
    int members[MAX_MEMBERS] = {0};
    for (size_t i = 0; i < standing->other_count; i++)
        count_by_shard(&standing->others[i], members);
    for (int shard = 0; shard < shards; shard++)
        if (!members[shard])
            return false;
    return true;
}

/* A shard past the last is drained. That is how one is removed, and also what befalls a cluster that is
 * numbered from 1, which can be told by the shard that it lacks. */
static void check_in_range(const struct standing *after, const struct standing *before,
                           struct findings *findings)
{
    struct arena *arena = findings->arena;
    const struct settings *settings = after->lineup.settings, *old = before ? before->lineup.settings : NULL;
    int shard = after->positions[0].shard;
    if (!settings->shards || shard < settings->shards)
        return;
    bool same_shard = old && old->pinned_shard == settings->pinned_shard && old->layout == settings->layout;
    bool was_in_force = same_shard && old->shards && old->manage == MANAGE_FULL;
    bool complete = others_have_first_shards(after, settings->shards),
         recorded = is_recorded(arena, after, 0);
    if (was_in_force && complete)
        return;

    size_t first = findings->count;
    const char *fix = complete ? ADD_A_SHARD : NUMBER_FROM_0 ", or " ADD_A_SHARD;
    if (recorded && position_is_settled(after->record))
        fix =
            arena_printf(arena, "to keep the shard from being drained, set " KEY_SHARDS " to %d", shard + 1);
    else if (after->other_count && !others_have_first_shards(after, 1))
        fix = NUMBER_FROM_0; /* with more shards it would still wait for shard 0 */
    findings_add(
        findings, CHECK_SHARD_COUNT,
        same_shard ? setting_field(arena, after->workload, KEY_SHARDS)
                   : position_field(arena, after->workload),
        fix, "%s is in shard %d, but shards count from 0, so with " KEY_SHARDS ": %d the last is shard %d",
        lineup_member(arena, &after->lineup, 0), shard, settings->shards, settings->shards - 1);
    /* Only `full` forms and drains. A known member may be created again while its shard is drained. */
    if (settings->manage != MANAGE_FULL || was_in_force || (complete && (same_shard || recorded)))
        findings_soften(findings, first);
}

bool validate_shards(const struct standing *after, const struct standing *before, int regrouped,
                     struct findings *findings)
{
    if (after->positions[0].shard == NO_INDEX)
        return true;
    if (!spans_shards(after))
        check_in_range(after, before, findings);
    else if (check_count(after, before, regrouped, findings) && lineup_is_followers(&after->lineup))
        return check_followers(after, before, findings);
    return true;
}
