/* Checks of a replica count: whole shards, and no slots lost.
 *
 * The workloads of one cluster change one at a time, so a change is judged by the workload's own settings,
 * and a shard that is short counts against it only if it takes members away. */
#include <stdlib.h>

#include "policy/admission/validate/parts.h"
#include "policy/model/regrouping.h"

struct shard_tally {
    int before, after; /* members */
    bool holds_slots;
};

struct tally {
    struct shard_tally *shards;
    const struct standing *standing;
    enum manage manage;
    int members, old_members; /* that a shard should have */
    int old_count;            /* of the workload's members, or 0 */
    int shards_wanted;        /* 0 if not set */
    bool whole_cluster;       /* the workload has every shard */
    bool restarts;            /* from 0, so `before` comes from the record */
    bool may_regroup;         /* the reconciler would move members between shards; see regrouping.h */
};

enum fault {
    FAULT_NONE,
    FAULT_PARTIAL,
    FAULT_DROPPED
};

static void count_members(struct tally *tally, const struct standing *standing, int before, int after)
{
    for (int i = 0; i < standing->count; i++) {
        if (standing->positions[i].shard != NO_INDEX) {
            tally->shards[standing->positions[i].shard].before += before;
            tally->shards[standing->positions[i].shard].after += after;
        }
    }
}

/* All but the workload's own members after the change. */
static struct tally start_tally(struct arena *arena, const struct standing *after,
                                const struct standing *before)
{
    const struct settings *settings = &after->workload->settings;
    struct tally tally = {
        .shards = ARENA_NEW(arena, struct shard_tally, MAX_MEMBERS),
        .standing = after,
        .manage = settings->manage,
        .members = settings->replicas_per_shard + 1,
        .old_members = (before ? before->workload->settings : *settings).replicas_per_shard + 1,
        .old_count = before ? before->count : 0,
        .shards_wanted = settings->shards,
        .whole_cluster = lineup_is_whole_cluster(&after->lineup),
    };
    tally.restarts =
        tally.whole_cluster && (!before || before->count == 0) && position_is_settled(after->record);
    if (before)
        count_members(&tally, before, 1, 0);
    for (size_t i = 0; i < after->other_count && !tally.whole_cluster; i++)
        count_members(&tally, &after->others[i], 1, 1);
    for (size_t i = 0; after->record && i < after->record->member_count; i++) {
        const struct record_member *member = &after->record->members[i];
        if (member->shard < 0 || member->shard >= MAX_MEMBERS)
            continue;
        tally.shards[member->shard].holds_slots |= member->holds_slots;
        tally.shards[member->shard].before += tally.restarts;
    }
    return tally;
}

static int distance_from_whole(int count, int members)
{
    return count ? abs(count - members) : 0;
}

static enum fault judge_shard(const struct tally *tally, int index)
{
    const struct shard_tally *shard = &tally->shards[index];
    bool shrinks = shard->after < shard->before;
    bool retired = !tally->whole_cluster && tally->shards_wanted && index >= tally->shards_wanted;
    if (shrinks && (shard->after == 0 || retired))
        return shard->holds_slots && (tally->manage != MANAGE_FULL || tally->restarts) ? FAULT_DROPPED
                                                                                       : FAULT_NONE;
    if (!tally->whole_cluster)
        return shrinks && shard->after < tally->members ? FAULT_PARTIAL : FAULT_NONE;
    /* An adopted shard may be uneven already. */
    return distance_from_whole(shard->after, tally->members) >
                   distance_from_whole(shard->before, tally->old_members)
               ? FAULT_PARTIAL
               : FAULT_NONE;
}

static int find_fault(const struct tally *tally, enum fault fault)
{
    for (int shard = 0; shard < MAX_MEMBERS; shard++)
        if (judge_shard(tally, shard) == fault)
            return shard;
    return NO_INDEX;
}

/* The shards that `count` pods would be moved to fill, by their index; or NULL if no such move is made. */
static const struct shard_headcount *regroup(struct shard_headcount *room, const struct tally *tally,
                                             int count)
{
    if (!tally->may_regroup || count % tally->members)
        return NULL;
    int with_slots = 0;
    for (int i = 0; i < MAX_MEMBERS; i++) {
        room[i] = (struct shard_headcount){i, tally->shards[i].after, tally->shards[i].holds_slots, false};
        with_slots += tally->shards[i].holds_slots;
    }
    /* More replicas are never made of a shard's own pods. */
    bool merges = tally->members > tally->old_members && count / tally->members < with_slots;
    return !merges && regrouping_choose(&tally->standing->workload->settings, count, room, MAX_MEMBERS)
               ? room
               : NULL;
}

static bool drops_slots(const struct tally *tally, const struct shard_headcount *regrouped)
{
    for (int i = 0; i < MAX_MEMBERS; i++)
        if (regrouped[i].has_slots && !regrouped[i].is_kept)
            return tally->manage != MANAGE_FULL;
    return false;
}

/* The fewest shards that a count must leave, to be advised: removing one is for its owner to ask for,
 * and so is giving up the majority. */
static int shards_to_keep(const struct tally *tally)
{
    int present = 0, asked = tally->standing->count / tally->members;
    for (int i = 0; i < MAX_MEMBERS; i++)
        present += tally->shards[i].before > 0 || tally->shards[i].holds_slots;
    if (tally->shards_wanted)
        asked = tally->shards_wanted;
    else if (tally->members != tally->old_members)
        asked = present;
    else if (asked < FEWEST_SAFE_SHARDS && present >= FEWEST_SAFE_SHARDS)
        asked = FEWEST_SAFE_SHARDS;
    return !tally->whole_cluster ? 0 : asked < present ? asked : present;
}

enum fitness {
    COUNT_FAULTY,
    COUNT_WHOLE, /* but it contradicts `shards` */
    COUNT_ACCEPTED
};

/* Of each count from 1 to `most`. Uses up the tally. */
static enum fitness *rate_counts(struct arena *arena, struct tally *tally, int most)
{
    const struct standing *standing = tally->standing;
    const struct position *positions = position_lineup(arena, &standing->lineup, standing->record, most);
    enum fitness *ratings = ARENA_NEW(arena, enum fitness, (size_t)most + 1);
    struct shard_headcount *room = ARENA_NEW(arena, struct shard_headcount, MAX_MEMBERS);
    int faults = 0, with_members = 0, fewest = shards_to_keep(tally);
    for (int shard = 0; shard < MAX_MEMBERS; shard++)
        tally->shards[shard].after = 0;
    for (size_t i = 0; i < standing->other_count && !tally->whole_cluster; i++)
        count_members(tally, &standing->others[i], 0, 1);
    for (int shard = 0; shard < MAX_MEMBERS; shard++)
        faults += judge_shard(tally, shard) != FAULT_NONE;
    for (int size = 1; size <= most; size++) {
        int shard = positions[size - 1].shard;
        if (shard != NO_INDEX) {
            faults -= judge_shard(tally, shard) != FAULT_NONE;
            with_members += tally->shards[shard].after++ == 0;
            faults += judge_shard(tally, shard) != FAULT_NONE;
            /* More pods than a shard should have are let in, but with a warning. */
            if (!tally->whole_cluster && size > tally->old_count &&
                tally->shards[shard].after > tally->members)
                break;
        }
        const struct shard_headcount *regrouped = regroup(room, tally, size);
        int shards = regrouped ? size / tally->members : with_members;
        if (shards >= fewest && (regrouped ? !drops_slots(tally, regrouped) : !faults))
            ratings[size] = size == tally->old_count || validate_count_fits(standing, size, shards)
                                ? COUNT_ACCEPTED
                                : COUNT_WHOLE;
    }
    return ratings;
}

/* One below and one above, or else two above; or "". */
static const char *nearest_counts(struct arena *arena, const enum fitness *ratings, enum fitness least,
                                  int count, int most)
{
    int below = count - 1;
    while (below > 0 && ratings[below] < least)
        below--;
    const char *list = below > 0 ? arena_printf(arena, "%d", below) : "";
    for (int size = count + 1, found = below > 0; size <= most && found < 2; size++) {
        if (ratings[size] >= least) {
            list = arena_join(arena, list, " or ", arena_printf(arena, "%d", size));
            found++;
        }
    }
    return list;
}

/* NULL if there are none. Uses up the tally. */
static const char *counts_that_work(struct arena *arena, struct tally *tally)
{
    int count = tally->standing->count, most = lineup_size(&tally->standing->lineup, MAX_MEMBERS);
    /* Among several workloads a shard may have too many members, but a count that keeps them is no cure. */
    bool must_fall = !tally->whole_cluster && tally->members < tally->old_members && count < tally->old_count;
    most = must_fall ? tally->old_count - 1 : most;
    const enum fitness *ratings = rate_counts(arena, tally, most);
    const char *list = nearest_counts(arena, ratings, COUNT_ACCEPTED, count, most);
    if (*list)
        return arena_printf(arena, "set " FIELD_REPLICAS " to %s", list);
    list = must_fall ? "" : nearest_counts(arena, ratings, COUNT_WHOLE, count, most);
    return *list ? arena_printf(arena, "set " FIELD_REPLICAS " to %s and " KEY_SHARDS " to match", list)
                 : NULL;
}

/* One of the workload's members that stays although its shard is past `shards`, or NO_INDEX. */
static int find_stranded(const struct tally *tally)
{
    const struct standing *standing = tally->standing;
    for (int i = 0; i < standing->count && tally->shards_wanted; i++)
        if (standing->positions[i].shard >= tally->shards_wanted)
            return i;
    return NO_INDEX;
}

/* For a replicas-per-shard that the count does not go with. `counts` may be NULL. */
static const char *cure_of_new_size(struct arena *arena, const struct tally *tally, const char *counts)
{
    const char *keep = arena_printf(arena, "keep it at %d", tally->old_members - 1);
    int old_count = tally->old_count;
    for (int i = 0; i < MAX_MEMBERS && tally->restarts; i++)
        old_count += tally->shards[i].before;
    if (old_count && old_count != tally->standing->count)
        keep = arena_printf(arena, "%s and " FIELD_REPLICAS " at %d", keep, old_count);
    bool lowers = tally->members < tally->old_members;
    if (lowers && tally->restarts)
        return arena_printf(arena, "%s, and lower it once the cluster is up", keep);
    if (lowers && !tally->whole_cluster && !counts)
        return arena_printf(arena,
                            "%s; or remove the shards that were added since the cluster was created, "
                            "lower it, and add them again",
                            keep);
    if (lowers && tally->manage == MANAGE_OBSERVE && !counts)
        return arena_printf(
            arena, "%s, or set " KEY_MANAGE " to full or heal, so that shardwarden moves them", keep);
    if (!counts)
        return keep;
    bool adds_shards =
        lowers && tally->whole_cluster && tally->standing->count / tally->members > shards_to_keep(tally);
    return arena_printf(arena, "%s, or in the same update %s%s", keep, counts,
                        !adds_shards ? ""
                        : tally->standing->workload->has_claims
                            ? "; to add shards after that, first delete the claims of the pods that went"
                            : ", and add shards after that");
}

/* One of several workloads shrinks, perhaps ahead of the setting that would ask for that. Lowering `shards`
 * drains every shard past it, so it is offered only where those are the ones that the change shortens. */
static const char *cure_of_short_shard(struct arena *arena, const struct tally *tally, int shard, int left,
                                       const char *cure)
{
    const struct standing *standing = tally->standing;
    int each = validate_pods_in_each(standing), wanted = tally->shards_wanted;
    if (shard > 0 && (each ? standing->count == shard * each : shard == wanted - 1))
        cure = arena_printf(arena, "%s, or first lower " KEY_SHARDS " to %d", cure, shard);
    if (left > 1 &&
        (!each || (lineup_is_followers(&standing->lineup) && standing->count == wanted * (left - 1))))
        cure = arena_printf(arena, "%s, or in the same update set " KEY_REPLICAS_PER_SHARD " to %d", cure,
                            left - 1);
    return cure;
}

static bool check_whole_shards(struct tally *tally, bool live, struct findings *findings)
{
    struct arena *arena = findings->arena;
    const struct workload *workload = tally->standing->workload;
    int partial = find_fault(tally, FAULT_PARTIAL), dropped = find_fault(tally, FAULT_DROPPED);
    if (partial == NO_INDEX && dropped == NO_INDEX)
        return true;
    int left = partial == NO_INDEX ? 0 : tally->shards[partial].after;
    int stranded = lineup_is_followers(&tally->standing->lineup) ? find_stranded(tally) : NO_INDEX;
    const char *working = counts_that_work(arena, tally), *counts = working ? working : "undo the change";
    bool is_lowered = tally->members < tally->old_members;

    size_t first = findings->count;
    if (partial != NO_INDEX && live && tally->members != tally->old_members &&
        (tally->whole_cluster || (is_lowered && !working)))
        findings_add(
            findings, CHECK_RESHUFFLE, setting_field(arena, workload, KEY_REPLICAS_PER_SHARD),
            cure_of_new_size(arena, tally, working),
            "the members of a live cluster keep their shards, so shard %d would have %d instead of %d",
            partial, left, tally->members);
    else if (partial != NO_INDEX && stranded != NO_INDEX && tally->members > 2)
        findings_add(findings, CHECK_PARTIAL_SHARD, FIELD_REPLICAS,
                     "undo the change; to remove a shard that the cluster was created with, go down "
                     "to " KEY_REPLICAS_PER_SHARD ": 1 first, and back up afterwards",
                     "a StatefulSet removes its highest ordinals, so shard %d would have %d of its %d "
                     "members, while %s of shard %d would stay",
                     partial, left, tally->members, lineup_member(arena, &tally->standing->lineup, stranded),
                     tally->standing->positions[stranded].shard);
    else if (partial != NO_INDEX)
        findings_add(findings, CHECK_PARTIAL_SHARD, FIELD_REPLICAS,
                     tally->whole_cluster || is_lowered
                         ? counts
                         : cure_of_short_shard(arena, tally, partial, left, counts),
                     "%d makes no whole shards: shard %d would have %d of its %d members", workload->replicas,
                     partial, left, tally->members);
    /* Under `observe` something else is in charge, and may pass through such states on purpose. */
    if (tally->manage == MANAGE_OBSERVE)
        findings_soften(findings, tally->whole_cluster ? findings->count : first);

    first = findings->count;
    if (dropped != NO_INDEX && tally->restarts)
        findings_add(findings, CHECK_SLOTS_DROPPED, FIELD_REPLICAS,
                     arena_printf(arena, "%s, and scale in once the cluster is up", counts),
                     "%d starts no member of shard %d, which holds slots", workload->replicas, dropped);
    else if (dropped != NO_INDEX)
        findings_add(
            findings, CHECK_SLOTS_DROPPED, FIELD_REPLICAS,
            arena_printf(arena, "move them away first, or set " KEY_MANAGE ": full, or %s", counts),
            "%d removes shard %d, which holds slots, and under manage: %s shardwarden does not move them",
            workload->replicas, dropped, settings_manage_name(tally->manage));
    if (tally->manage == MANAGE_OBSERVE)
        findings_soften(findings, first);
    return false;
}

static bool are_even_at(struct arena *arena, const struct tally *tally, int count)
{
    const struct standing *standing = tally->standing;
    if (count > MAX_MEMBERS)
        return false;
    const struct position *positions = position_lineup(arena, &standing->lineup, standing->record, count);
    int *members = ARENA_NEW(arena, int, MAX_MEMBERS);
    for (int i = 0; i < count; i++)
        if (positions[i].shard == NO_INDEX || !tally->shards[positions[i].shard].after ||
            ++members[positions[i].shard] > tally->members)
            return false;
    return true;
}

/* Every shard stays: either all get the size that is set, or all that of the largest. */
static const char *cure_of_uneven(struct arena *arena, const struct tally *tally)
{
    int shards = 0, largest = 0;
    for (int i = 0; i < MAX_MEMBERS; i++) {
        shards += tally->shards[i].after > 0;
        largest = tally->shards[i].after > largest ? tally->shards[i].after : largest;
    }
    const char *cure = arena_printf(arena, "set it to %d", largest - 1);
    if (!tally->whole_cluster || shards * largest == tally->standing->count)
        return cure;
    cure = arena_printf(arena, "%s and " FIELD_REPLICAS " to %d", cure, shards * largest);
    if (!are_even_at(arena, tally, shards * tally->members))
        return cure;
    const char *count = arena_printf(arena, "set " FIELD_REPLICAS " to %d", shards * tally->members);
    return largest > tally->members ? arena_join(arena, count, ", or ", cure) : count;
}

static void check_even(const struct tally *tally, struct findings *findings)
{
    for (int shard = 0; shard < MAX_MEMBERS; shard++) {
        int count = tally->shards[shard].after;
        /* With several workloads, the rest of a short shard may be on its way. */
        if (count > tally->members || (tally->whole_cluster && distance_from_whole(count, tally->members))) {
            findings_add(findings, CHECK_UNEVEN_SHARD,
                         setting_field(findings->arena, tally->standing->workload, KEY_REPLICAS_PER_SHARD),
                         cure_of_uneven(findings->arena, tally), "it means %d members, but shard %d has %d",
                         tally->members, shard, count);
            return;
        }
    }
}

/* Only pods that run can be moved, and nothing holds the others under `observe`. */
static bool may_regroup(const struct tally *tally, bool live)
{
    const struct record *record = tally->standing->record;
    return live && tally->whole_cluster && tally->standing->other_count == 0 && !tally->restarts &&
           tally->manage != MANAGE_OBSERVE && position_is_settled(record) &&
           (record->replicas_were_lowered || tally->members < tally->old_members ||
            tally->members <= record->replicas_per_shard);
}

/* Makes the tally what it will be once the members have moved. False if they will not. */
static bool count_moves(struct arena *arena, struct tally *tally)
{
    int count = tally->standing->count;
    const struct shard_headcount *regrouped =
        regroup(ARENA_NEW(arena, struct shard_headcount, MAX_MEMBERS), tally, count);
    if (!regrouped)
        return false;
    bool is_same = count == tally->old_count && tally->members == tally->old_members;
    for (int i = 0; i < MAX_MEMBERS; i++) {
        struct shard_tally *shard = &tally->shards[i];
        shard->after = regrouped[i].is_kept ? tally->members : 0;
        shard->before = is_same ? shard->after : shard->before;
    }
    return true;
}

void validate_counts(const struct standing *after, const struct standing *before, bool live,
                     struct findings *findings)
{
    if (after->count == 0) {
        if (before && before->count)
            findings_add(findings, CHECK_STOPPED, FIELD_REPLICAS,
                         after->workload->has_claims ? "scale back to the same count to start them again"
                                                     : KEEP_RUNNING,
                         "0 stops the pods at once, and moves no data");
        return;
    }
    struct tally tally = start_tally(findings->arena, after, before);
    count_members(&tally, after, 0, 1);
    tally.may_regroup = may_regroup(&tally, live);
    bool regroups = count_moves(findings->arena, &tally);
    if (!check_whole_shards(&tally, live, findings))
        return;
    if (validate_shards(after, before, regroups ? after->count / tally.members : 0, findings))
        check_even(&tally, findings);
}
