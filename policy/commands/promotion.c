#include "policy/commands/promotion.h"

#include "base/clock.h"
#include "policy/placement/primaries.h"
#include "policy/status/problem.h"

static bool is_primary(const struct status_member *row)
{
    return text_equal(row->role, "primary");
}

static const struct status_member *primary_of(const struct status *status, int shard)
{
    for (size_t i = 0; i < status->member_count; i++)
        if (status->members[i].shard == shard && is_primary(&status->members[i]))
            return &status->members[i];
    return NULL;
}

static struct blocking blocking_with(struct arena *arena, const struct status *status,
                                     const struct status_member *chosen)
{
    struct candidate *candidates = ARENA_NEW(arena, struct candidate, status->member_count);
    size_t count = 0;
    for (const struct status_member *row = status->members; row != status->members + status->member_count;
         row++) {
        if (row->shard == chosen->shard ? row != chosen : !is_primary(row))
            continue;
        candidates[count] =
            (struct candidate){.shard = count, .host = row->host, .zone = row->zone, .chosen = true};
        count++;
    }
    return primaries_blocking(candidates, count, count);
}

static const char *caution_for(struct arena *arena, const struct status *status,
                               const struct status_member *row, const struct status_member *primary)
{
    struct blocking before = blocking_with(arena, status, primary), after = blocking_with(arena, status, row);
    if (!blocking_is_less(before, after))
        return NULL;
    bool is_host = after.hosts > before.hosts;
    return arena_printf(arena,
                        "The primaries outside %s %s would then be no majority. shardwarden moves other "
                        "primaries if that cures it",
                        is_host ? "node" : "zone", is_host ? row->host : row->zone);
}

static bool is_managed(const struct record *record)
{
    return text_equal(record->manage, "full") || text_equal(record->manage, "heal");
}

static bool check_member(const struct record *record, const struct pod *pod, const struct status_member *row,
                         struct error *refusal)
{
    if (!is_managed(record))
        return error_set(
            refusal,
            "under shardwarden.io/manage: %s shardwarden sends no command. Set that to heal or full first",
            record->manage);
    if (pod->meta.deleting || record_find_leaving(record, pod->meta.uid))
        return error_set(refusal, "it is leaving");
    if (!row || !text_equal(row->ip, pod->ip))
        return error_set(refusal, "the reconciler has yet to see it");
    if (!text_equal(row->state, "up"))
        return error_set(refusal, "it is %s%s%s", text_equal(row->state, "unknown") ? "silent" : row->state,
                         *row->detail ? ": " : "", row->detail);
    if (!is_primary(row) && !*row->link)
        return error_set(refusal, "it is no replica yet");
    return true;
}

bool promotion_decide(struct arena *arena, const struct record *record, const struct pod *pod,
                      struct promotion *plan, struct error *refusal)
{
    const struct status_member *row = record_find_row(record, pod->meta.name);
    if (!check_member(record, pod, row, refusal))
        return false;
    const struct status_member *primary = is_primary(row) ? row : primary_of(&record->status, row->shard);
    if (!primary || !text_equal(primary->state, "up"))
        return error_set(refusal,
                         "its primary is not up, so no handover can be lossless. `shardwarden status %s` "
                         "says what the failover waits for",
                         record->cluster);
    if (primary != row && !text_equal(row->link, "up"))
        return error_set(refusal, "it %s %s, and so lacks some of its writes",
                         text_equal(row->link, "syncing") ? "is still copying" : "has no link to",
                         primary->pod);
    /* A reconciler that keeps none would never answer. */
    if (!record_find_tenure(record, row->shard))
        return error_set(refusal,
                         "the shardwarden that keeps this cluster is older than this command. Upgrade it");
    bool is_sharded = record_mode(record) == MODE_CLUSTER;
    *plan = (struct promotion){
        .shard = row->shard,
        .role = is_sharded ? arena_printf(arena, "the primary of shard %d", row->shard) : "the primary",
        .primary = arena_strdup(arena, primary->pod),
        .caution = is_sharded ? caution_for(arena, &record->status, row, primary) : NULL,
    };
    return true;
}

static const char *obstacle_in(struct arena *arena, const struct status *status, const struct pod *pod)
{
    const char *start = arena_printf(arena, "%s ", pod->meta.name);
    for (size_t i = 0; i < status->note_count; i++)
        if (text_equal(status->notes[i].id, problems[PROBLEM_PROMOTION_WAITING].id) &&
            text_starts_with(status->notes[i].message, start))
            return status->notes[i].message;
    return arena_printf(arena, "%s has yet to take over", pod->meta.name);
}

struct promotion_progress promotion_follow(struct arena *arena, const struct record *record,
                                           const struct pod *pod, const struct promotion *plan,
                                           int64_t asked_ms)
{
    const struct record_tenure *tenure = record_find_tenure(record, plan->shard);
    if (!is_managed(record) && (!tenure || tenure->asked_ms < asked_ms))
        return (struct promotion_progress){
            PROMOTION_FAILED,
            arena_printf(arena, "shardwarden.io/manage has become %s meanwhile", record->manage)};
    if (!tenure || tenure->asked_ms < asked_ms)
        return (struct promotion_progress){PROMOTION_ASKED, text_equal(plan->primary, pod->meta.name)
                                                                ? "that is not on record yet"
                                                                : obstacle_in(arena, &record->status, pod)};
    if (!text_equal(tenure->member, pod->member))
        return (struct promotion_progress){
            PROMOTION_FAILED, arena_printf(arena, "%s has become %s meanwhile", tenure->member, plan->role)};
    const struct status_member *old = record_find_row(record, plan->primary);
    if (old && !text_equal(old->pod, pod->meta.name) && text_equal(old->state, "up") && !*old->link)
        return (struct promotion_progress){PROMOTION_SETTLING,
                                           arena_printf(arena, "%s has yet to become a replica", old->pod)};
    const char *term = tenure->kept_until_ms
                           ? arena_printf(arena, "stays so until %s, unless it fails or leaves",
                                          timestamp_format(tenure->kept_until_ms, 0).text)
                           : "shardwarden is free to move that role";
    return (struct promotion_progress){
        PROMOTION_DONE, arena_printf(arena, "%s is %s, and %s", pod->meta.name, plan->role, term)};
}
