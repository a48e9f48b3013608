#include "policy/model/position.h"

#include "policy/model/names.h"

static const struct position nowhere = {NO_INDEX, NO_INDEX};

struct lineup lineup_of_workload(const struct workload *workload)
{
    return (struct lineup){workload->meta.name, workload->kind == WORKLOAD_STATEFULSET,
                           workload->first_ordinal, &workload->settings};
}

bool lineup_is_whole_cluster(const struct lineup *lineup)
{
    const struct settings *settings = lineup->settings;
    return lineup->ordered && settings->pinned_shard == NO_INDEX &&
           (settings->layout == LAYOUT_GROUPED || settings->layout == LAYOUT_VALKEY_CLI);
}

bool lineup_is_followers(const struct lineup *lineup)
{
    const struct settings *settings = lineup->settings;
    return settings->layout == LAYOUT_LEADER_FOLLOWER && lineup->ordered &&
           settings->pinned_shard == NO_INDEX && name_role(lineup->name) == NAMED_FOLLOWER;
}

int lineup_size(const struct lineup *lineup, int replicas)
{
    int most = lineup->ordered ? MAX_MEMBERS : 1;
    return replicas < most ? replicas : most;
}

const char *lineup_member(struct arena *arena, const struct lineup *lineup, int index)
{
    if (!lineup->ordered)
        return lineup->name;
    return arena_printf(arena, "%s-%lld", lineup->name, (long long)lineup->first_ordinal + index);
}

/* The inverse of lineup_member, or NO_INDEX. */
static int index_of_member(const struct lineup *lineup, const char *member)
{
    struct span name = span_of(member);
    int64_t ordinal = lineup->first_ordinal;
    if (lineup->ordered && !name_take_last_number(&name, INT32_MAX, &ordinal))
        return NO_INDEX;
    return span_is(name, lineup->name) && ordinal >= lineup->first_ordinal
               ? (int)(ordinal - lineup->first_ordinal)
               : NO_INDEX;
}

bool position_is_settled(const struct record *record)
{
    for (size_t i = 0; record && i < record->member_count; i++)
        if (record->members[i].holds_slots)
            return true;
    return record && record->formed;
}

/* The record does not say which `shards` its followers were placed by, but a member past the last shard does.
 */
static bool has_outgrown_shards(const struct record *record, const struct settings *settings)
{
    if (settings->layout != LAYOUT_LEADER_FOLLOWER || !settings->template_shards)
        return false;
    for (size_t i = 0; i < record->member_count; i++)
        if (record->members[i].shard >= settings->template_shards)
            return true;
    return false;
}

/* Before a cluster has slots, its owner may still change their mind about its shape. One primary with its
 * replicas has only one. */
static bool binds(const struct record *record, const struct settings *settings)
{
    return record && (settings->mode == MODE_REPLICATION || position_is_settled(record) ||
                      text_is_empty(record->layout) ||
                      (record_mode(record) == MODE_CLUSTER &&
                       record->replicas_per_shard == settings->replicas_per_shard &&
                       text_equal(record->layout, settings_layout_name(settings->layout)) &&
                       !has_outgrown_shards(record, settings)));
}

static bool is_in_range(int shard, int node_index)
{
    return shard >= 0 && shard < MAX_MEMBERS && node_index >= 0 && node_index < MAX_MEMBERS;
}

/* A record from before `mode: replication` was set may have more shards than the one. */
static bool is_possible(const struct record_member *member, const struct settings *settings)
{
    return is_in_range(member->shard, member->node_index) &&
           (settings->mode == MODE_CLUSTER || member->shard == 0);
}

const struct record_member *position_recorded(const struct record *record, const struct settings *settings,
                                              const char *member)
{
    const struct record_member *found = binds(record, settings) ? record_find_member(record, member) : NULL;
    return found && is_possible(found, settings) ? found : NULL;
}

/* `valkey-cli --cluster create` makes the first nodes primaries, rotates the others by one, and deals them
 * out in runs. */
static struct position as_valkey_cli(const struct settings *settings, int index)
{
    int shards = settings->template_shards, replicas = settings->replicas_per_shard;
    if (shards == 0)
        return nowhere;
    if (index >= shards * (replicas + 1))
        return (struct position){index / (replicas + 1), index % (replicas + 1)};
    if (index < shards)
        return (struct position){index, 0};
    int others = shards * replicas, turn = (index - shards - 1 + others) % others;
    return (struct position){turn / replicas, 1 + turn % replicas};
}

static struct position as_leader_or_follower(const struct lineup *lineup, int index)
{
    int shards = lineup->settings->template_shards;
    if (lineup->ordered && name_role(lineup->name) == NAMED_LEADER)
        return (struct position){index, 0};
    if (lineup_is_followers(lineup))
        return shards ? (struct position){index % shards, 1 + index / shards} : (struct position){index, 1};
    return nowhere;
}

/* A StatefulSet may be a whole shard, but a Deployment is only one of its members, and must say which. */
static struct position by_name(const struct lineup *lineup, int index)
{
    struct named_position named = name_position(lineup->name);
    if (named.node_index == NO_INDEX)
        return lineup->ordered ? (struct position){named.shard, index} : nowhere;
    return (struct position){named.shard, named.node_index + index};
}

static struct position by_formula(const struct lineup *lineup, int index)
{
    const struct settings *settings = lineup->settings;
    if (settings->pinned_shard != NO_INDEX)
        return (struct position){settings->pinned_shard, settings->pinned_node + index};
    if (settings->layout == LAYOUT_BY_NAME)
        return by_name(lineup, index);
    if (settings->layout == LAYOUT_LEADER_FOLLOWER)
        return as_leader_or_follower(lineup, index);
    return settings->layout == LAYOUT_VALKEY_CLI && lineup->ordered ? as_valkey_cli(settings, index)
                                                                    : nowhere;
}

/* The positions that the record leaves free. */
struct vacancies {
    struct position *taken; /* by the record */
    size_t taken_count;
    int members_per_shard;
    struct position last;
    int left_in_shard;
};

static int count_taken(const struct vacancies *vacancies, int shard, int node_index)
{
    int count = 0;
    for (size_t i = 0; i < vacancies->taken_count; i++)
        count += vacancies->taken[i].shard == shard &&
                 (node_index == NO_INDEX || vacancies->taken[i].node_index == node_index);
    return count;
}

static struct position next_vacancy(struct vacancies *vacancies)
{
    struct position *last = &vacancies->last;
    while (vacancies->left_in_shard <= 0) {
        *last = (struct position){last->shard + 1, NO_INDEX};
        vacancies->left_in_shard =
            vacancies->members_per_shard - count_taken(vacancies, last->shard, NO_INDEX);
    }
    do
        last->node_index++;
    while (count_taken(vacancies, last->shard, last->node_index));
    vacancies->left_in_shard--;
    return *last;
}

/* Once `shards` has changed, the formula would give new followers the positions of recorded ones. So they are
 * dealt to the shards that are short, a node index at a time: where the record follows the formula, so does
 * this. Node index 0 is kept for the leader, who may be recorded at any moment. */
static void deal_followers(struct arena *arena, const struct lineup *lineup, const struct record *record,
                           struct position *positions, int count)
{
    int shards = lineup->settings->template_shards, each = lineup->settings->replicas_per_shard;
    struct vacancies vacancies = {0};
    int *filled = ARENA_NEW(arena, int, (size_t)shards), left = shards * each;
    for (size_t i = 0; i < record->member_count; i++) {
        const struct record_member *member = &record->members[i];
        /* A follower past the last vacancy goes by the formula, and so must take none when it is recorded. */
        bool spare = member->node_index > each && index_of_member(lineup, member->name) >= shards * each;
        if (member->shard < 0 || member->shard >= shards || member->node_index < 1 || spare)
            continue;
        *ARENA_PUSH(arena, vacancies.taken, vacancies.taken_count) =
            (struct position){member->shard, member->node_index};
        left -= filled[member->shard]++ < each;
    }
    for (int i = 0, turn = 0; i < count && i < shards * each && left > 0; i++) {
        for (; positions[i].shard == NO_INDEX; turn++) {
            struct position next = {turn % shards, 1 + turn / shards};
            if (filled[next.shard] < each && !count_taken(&vacancies, next.shard, next.node_index)) {
                positions[i] = next;
                filled[next.shard]++;
                left--;
            }
        }
    }
}

/* The recorded shards, as the members that fill them up see them. */
struct seating {
    int sizes[MAX_MEMBERS];
    int shunned_by[MAX_MEMBERS]; /* the last member, counted from 1, on whose node the shard has one */
    struct seated {
        int shard;
        const char *host;
    } * seated;
    size_t seated_count;
};

static void seat(struct arena *arena, struct seating *seating, int shard, const char *host)
{
    seating->sizes[shard]++;
    if (host)
        *ARENA_PUSH(arena, seating->seated, seating->seated_count) = (struct seated){shard, host};
}

static int shard_with_room(struct seating *seating, int members_per_shard, int index, const char *host)
{
    int first = NO_INDEX;
    for (size_t i = 0; host && i < seating->seated_count; i++)
        if (text_equal(seating->seated[i].host, host))
            seating->shunned_by[seating->seated[i].shard] = index + 1;
    for (int shard = 0; shard < MAX_MEMBERS; shard++) {
        if (seating->sizes[shard] == 0 || seating->sizes[shard] >= members_per_shard)
            continue;
        if (seating->shunned_by[shard] != index + 1)
            return shard;
        first = first == NO_INDEX ? shard : first;
    }
    return first;
}

/* A member that comes back may be tied to its old node by its volume, and its old shard may have put another
 * there. So it joins the first short shard that has nobody on that node. */
static void seat_returners(struct arena *arena, const struct lineup *lineup, const struct record *record,
                           struct vacancies *vacancies, struct position *positions, int count)
{
    struct seating *seating = ARENA_NEW(arena, struct seating, 1);
    const char **hosts = ARENA_NEW(arena, const char *, (size_t)count);
    for (size_t i = 0; i < record->departure_count; i++) {
        int index = index_of_member(lineup, record->departures[i].member);
        if (index != NO_INDEX && index < count)
            hosts[index] = record->departures[i].host;
    }
    for (size_t i = 0; i < record->member_count; i++) {
        const struct record_member *member = &record->members[i];
        const struct record_identity *identity = record_find_identity(record, member->node_id);
        if (index_of_member(lineup, member->name) != NO_INDEX && is_possible(member, lineup->settings))
            seat(arena, seating, member->shard, identity ? identity->host : NULL);
    }
    for (int i = 0; i < count; i++) {
        if (positions[i].shard != NO_INDEX)
            continue;
        struct position position = {shard_with_room(seating, vacancies->members_per_shard, i, hosts[i]), 0};
        if (position.shard == NO_INDEX)
            return;
        while (count_taken(vacancies, position.shard, position.node_index))
            position.node_index++;
        positions[i] = *ARENA_PUSH(arena, vacancies->taken, vacancies->taken_count) = position;
        seat(arena, seating, position.shard, hosts[i]);
    }
}

struct position *position_lineup(struct arena *arena, const struct lineup *lineup,
                                 const struct record *record, int count)
{
    const struct settings *settings = lineup->settings;
    struct position *positions = ARENA_NEW(arena, struct position, (size_t)count);
    struct vacancies vacancies = {.members_per_shard = settings->replicas_per_shard + 1, .last = nowhere};
    for (int i = 0; i < count; i++)
        positions[i] = nowhere;

    size_t recorded = binds(record, settings) ? record->member_count : 0;
    for (size_t i = 0; i < recorded; i++) {
        const struct record_member *member = &record->members[i];
        struct position position = {member->shard, member->node_index};
        int index = index_of_member(lineup, member->name);
        if (index == NO_INDEX || !is_possible(member, settings))
            continue;
        *ARENA_PUSH(arena, vacancies.taken, vacancies.taken_count) = position;
        if (index < count)
            positions[index] = position;
    }

    if (recorded && lineup_is_followers(lineup))
        deal_followers(arena, lineup, record, positions, count);

    /* valkey-cli's formula tells how a cluster is created, and nothing of how it grows. */
    bool fills = lineup_is_whole_cluster(lineup) && (settings->layout == LAYOUT_GROUPED ||
                                                     (vacancies.taken_count && position_is_settled(record)));
    if (fills && recorded && record->departure_count)
        seat_returners(arena, lineup, record, &vacancies, positions, count);
    for (int i = 0; i < count; i++) {
        if (positions[i].shard == NO_INDEX)
            positions[i] = fills ? next_vacancy(&vacancies) : by_formula(lineup, i);
        if (!is_in_range(positions[i].shard, positions[i].node_index))
            positions[i] = nowhere;
    }
    return positions;
}

struct lineup lineup_of_pod(struct arena *arena, const struct pod *pod, int first_ordinal)
{
    struct lineup lineup = {pod->member, false, first_ordinal, &pod->settings};
    struct span name = span_of(pod->member);
    int64_t ordinal;
    /* Anything but a Deployment's pod may go by the number that ends its name. A pod without an owner does
     * so only where its whole name, or a pin, does not say more. */
    bool numbered = *pod->meta.owner_kind
                        ? !text_equal(pod->meta.owner_kind, "ReplicaSet")
                        : pod->settings.layout != LAYOUT_BY_NAME && pod->settings.pinned_shard == NO_INDEX;
    if (numbered && name_take_last_number(&name, INT32_MAX, &ordinal)) {
        lineup.name = arena_strndup(arena, name.at, name.length);
        lineup.ordered = true;
    }
    return lineup;
}

struct position position_of_pod(struct arena *arena, const struct pod *pod, int first_ordinal,
                                const struct record *record)
{
    const struct record_member *recorded = position_recorded(record, &pod->settings, pod->member);
    if (recorded)
        return (struct position){recorded->shard, recorded->node_index};

    struct lineup lineup = lineup_of_pod(arena, pod, first_ordinal);
    int index = index_of_member(&lineup, pod->member);
    if (index == NO_INDEX || index >= MAX_MEMBERS)
        return nowhere;
    return position_lineup(arena, &lineup, record, index + 1)[index];
}

bool position_needs_required_rule(const struct record *record, const struct pod *pod)
{
    const struct record_member *recorded = position_recorded(record, &pod->settings, pod->member);
    return pod->settings.node_spread == SPREAD_REQUIRED && !(recorded && recorded->node_rule_preferred);
}
