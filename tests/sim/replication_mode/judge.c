/* The oracle of this mode. A write is owed once the chosen primary has it. Each time that we choose another,
 * it looks at what that one lacks, and whether we had a better copy to choose. */
#include "tests/sim/replication_mode/plain.h"

enum {
    LAST_SECOND = 1000,
    ON_RECORD_WITHIN_MS = 5000,
    FENCED_WITHIN_MS = 3000,
    PARKED_WITHIN_MS = 4500,
    GONE_ON_AFTER_MS = 20000,
    DROPPED_WITHIN_MS = 10000
};

static struct keys either(struct keys a, struct keys b)
{
    for (int i = 0; i < SLOTS; i++)
        a.in[i] |= b.in[i];
    return a;
}

static struct keys both(struct keys a, struct keys b)
{
    for (int i = 0; i < SLOTS; i++)
        a.in[i] &= b.in[i];
    return a;
}

static struct keys without(struct keys a, struct keys b)
{
    for (int i = 0; i < SLOTS; i++)
        a.in[i] &= ~b.in[i];
    return a;
}

static void add(struct keys *keys, int write)
{
    keys->in[write / MAX_WRITES] |= (uint64_t)1 << write % MAX_WRITES;
}

/* -1 if there is none. */
static int first_of(struct keys keys)
{
    for (int i = 0; i < SLOTS; i++)
        if (keys.in[i])
            return i * MAX_WRITES + __builtin_ctzll(keys.in[i]);
    return -1;
}

static int count_of(struct keys keys)
{
    return copy_key_count(&(struct copy){.keys = keys});
}

static void forbid(struct world *world, struct keys keys, const char *what)
{
    const struct plain_oracle *oracle = &world->plain->oracle;
    int first = first_of(keys);
    if (first >= 0)
        world_violate(world, "%s: %d, the first written to r%d at %.2f s", what, count_of(keys),
                      oracle->writes[first].taker, (double)oracle->writes[first].made_ms / 1000);
}

/* Of any taker if `run` is 0. */
static struct keys taken(const struct plain_oracle *oracle, int run, int64_t from_ms, int64_t to_ms)
{
    struct keys keys = {0};
    for (int i = oracle->write_count - 1; i >= 0 && oracle->writes[i].made_ms >= from_ms; i--)
        if ((!run || oracle->writes[i].taker == run) && oracle->writes[i].made_ms <= to_ms)
            add(&keys, i);
    return keys;
}

struct process *judge_chosen(struct world *world)
{
    return world_process_of(world, world->plain->oracle.chosen);
}

static int voted_run(const struct world *world)
{
    return world->record && world->record->vote.run_id ? world_number(world->record->vote.run_id) : 0;
}

static int64_t unhindered_for(const struct world *world, int64_t since_ms)
{
    int64_t hindered_ms = world->plain->hindered_ms;
    return world->now_ms - (hindered_ms > since_ms ? hindered_ms : since_ms);
}

static bool has_pod(const struct world *world, const struct process *process)
{
    return world->pods[process->ordinal].uid == process->pod_uid;
}

/* What a member that does not run is meant to start with. The file that a full sync leaves is an accident. */
static struct keys on_disk(struct world *world, int ordinal)
{
    const struct sim_pod *pod = &world->pods[ordinal];
    bool is_used = ordinal < world->replicas && (world->volumes || !pod->terminating) &&
                   (world->aof || world->plain->saves_snapshots);
    return is_used && !world_process_in(world, pod) ? world->disks[ordinal].keys : (struct keys){0};
}

static struct keys held_by_others(struct world *world, const struct process *process)
{
    struct keys keys = {0};
    EACH_SERVER (other, world)
        keys = other == process ? keys : either(keys, other->data.keys);
    for (int ordinal = 0; ordinal < world->replicas; ordinal++)
        keys = either(keys, on_disk(world, ordinal));
    return keys;
}

bool judge_see_write(struct world *world, struct process *taker)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    bool is_chosen = taker->run == oracle->chosen;
    const struct process *chosen = judge_chosen(world);
    if (world->weather == WEATHER_SPLIT && world->plain->min_replicas && oracle->chosen && !is_chosen &&
        !(chosen && chosen->plain.paused))
        world_violate(world, "%s takes a write beside its successor, in spite of min-replicas-to-write",
                      world_pod_name(taker->ordinal));
    if (oracle->write_count == MAX_PLAIN_WRITES)
        return false;
    int write = oracle->write_count++;
    oracle->writes[write].made_ms = world->now_ms;
    oracle->writes[write].taker = taker->run;
    add(&taker->data.keys, write);
    add(&oracle->made, write);
    add(is_chosen ? &oracle->owed : &oracle->stray, write);
    if (!is_chosen && oracle->runs[taker->run].warned_of)
        add(&oracle->reported, write);
    return true;
}

void judge_see_refusal(struct world *world, const struct plain_client *client)
{
    const struct process *chosen = judge_chosen(world), *refuser = world_process_of(world, client->run);
    /* Under min-replicas-to-write the new primary may need the old one, which then cannot wait for proxies.
     */
    int awaited_ms = world->plain->min_replicas ? QUICK_ROUTE_MS : PACED_ROUTE_MS;
    if (world->weather == WEATHER_PLANNED && !client->was_refused &&
        world->plain->route_lag_ms <= awaited_ms && world->now_ms > world->api_back_ms + DROPPED_WITHIN_MS)
        world_violate(world, "planned work gives a client of %s READONLY", world_pod_name(refuser->ordinal));
    if (world_is_reachable(world, chosen) && world_is_reachable(world, refuser) &&
        client->address == chosen->address &&
        unhindered_for(world, client->refused_since_ms) > DROPPED_WITHIN_MS)
        world_violate(world, "a client is left on %s, getting READONLY", world_pod_name(refuser->ordinal));
}

void judge_see_glance(struct world *world, const struct process *process)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    /* A stray's offset shows the writes that it took itself, and nothing of those that it found on its disk.
     */
    oracle->seen =
        either(oracle->seen, process->run == oracle->chosen
                                 ? process->data.keys
                                 : taken(oracle, process->run, process->started_ms, world->now_ms));
    oracle->runs[process->run].seen_ms = world->now_ms;
}

/* The first primary, or one that is back with its keys before any vote, would have served on without us. A
 * snapshot shows that it has them all only if it is from the very end of the stream. */
static bool carries_on(struct world *world, const struct process *process)
{
    const struct plain_oracle *oracle = &world->plain->oracle;
    if (!oracle->chosen)
        return first_of(without(without(oracle->owed, oracle->last_second), process->data.keys)) < 0;
    bool shows_it = world->aof || process->previous_offset == oracle->last_ended.data.offset;
    return shows_it && !judge_chosen(world) && process->ordinal == oracle->chosen_ordinal &&
           voted_run(world) == oracle->chosen && first_of(both(oracle->owed, process->data.keys)) >= 0 &&
           first_of(without(oracle->owed, process->data.keys)) < 0;
}

void judge_see_probe(struct world *world, const struct process *process)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    struct plain_run *run = &oracle->runs[process->run];
    const struct process *chosen = judge_chosen(world);
    /* What answers at an address counts only once Kubernetes says whose it is. */
    if (world->pods[process->ordinal].reported.container != process->run)
        return;
    run->probed_ms = world->now_ms;
    if (process->run == oracle->overwritten_unseen)
        oracle->overwritten_unseen = 0;
    bool is_stray = process != chosen && !process->plain.is_replica && !process->plain.paused &&
                    world_is_reachable(world, chosen) && voted_run(world) == chosen->run &&
                    !world->plain->warned_of_rivals && !people_have_paused(world);
    run->stray_ms = !is_stray ? 0 : run->stray_ms ? run->stray_ms : world->now_ms;
    if (is_stray && unhindered_for(world, run->stray_ms) > FENCED_WITHIN_MS)
        world_violate(world, "%s stays a second primary", world_pod_name(process->ordinal));
    if (process->plain.is_replica)
        return;
    judge_see_glance(world, process);
    if (process != chosen && carries_on(world, process))
        oracle->owed = either(oracle->owed, process->data.keys);
}

/* It is back without some keys, and has served and been copied for so long that its new writes count too. */
static bool has_gone_on(struct world *world, const struct process *process)
{
    EACH_SERVER (replica, world)
        if (replica != process && replica->stream == process->stream && process->ordinal == HOME &&
            world->now_ms - process->started_ms >= GONE_ON_AFTER_MS && process->link_lost_ms < 0)
            return true;
    return false;
}

static int most_keys_beside(struct world *world, const struct process *process)
{
    int most = 0;
    for (int ordinal = 0; ordinal < world->replicas; ordinal++) {
        const struct process *other = world_process_in(world, &world->pods[ordinal]);
        int count = other == process ? 0 : count_of(other ? other->data.keys : on_disk(world, ordinal));
        most = count > most ? count : most;
    }
    return most;
}

static bool outlasts_its_pod(const struct world *world, const struct process *process)
{
    return world->volumes && (world->aof || world->plain->saves_snapshots) &&
           process->ordinal < world->replicas;
}

/* Its kubelet stops a terminating pod as soon as it is in touch again. */
static bool can_be_awaited(const struct world *world, const struct process *process)
{
    return has_pod(world, process) &&
           (outlasts_its_pod(world, process) || !world->pods[process->ordinal].terminating);
}

/* A sync has replaced the primary's log, in a process that no probe found afterwards. Nothing tells that from
 * the true log, unless a copy with the writes that it lacks has more keys. */
static bool passes_for_primarys_log(struct world *world, const struct process *successor)
{
    const struct plain_oracle *oracle = &world->plain->oracle;
    if (!world->aof || successor->ordinal != oracle->chosen_ordinal || !oracle->overwritten_unseen)
        return false;
    struct keys lacking = without(oracle->owed, successor->data.keys);
    for (int ordinal = 0; ordinal < world->replicas; ordinal++) {
        const struct process *other = world_process_in(world, &world->pods[ordinal]);
        struct keys keys = other ? other->data.keys : on_disk(world, ordinal);
        if (first_of(both(keys, lacking)) >= 0 && count_of(keys) > count_of(successor->data.keys))
            return false;
    }
    return true;
}

/* The copies that we answer for, if we leave them behind. Those in plain sight count in full. Of the others
 * we can know only as much as we saw the primary take, and the primary's own counts only in an append-only
 * file: otherwise no wait is sure to bring it back. */
static struct keys within_our_choice(struct world *world, const struct process *successor)
{
    const struct plain_oracle *oracle = &world->plain->oracle;
    if (has_gone_on(world, successor) || passes_for_primarys_log(world, successor))
        return (struct keys){0};
    bool is_mixed = !world->aof && first_of(without(successor->data.keys, oracle->owed)) >= 0;
    if (is_mixed && count_of(successor->data.keys) >= most_keys_beside(world, successor))
        return (struct keys){0};
    if (world->weather == WEATHER_BLACKOUT)
        return held_by_others(world, successor);
    struct keys in_sight = {0}, away = {0};
    bool primary_counts = world->aof;
    EACH_SERVER (process, world) {
        bool has_synced =
            process->link_lost_ms >= 0 || (process->plain.link && process->plain.link->state == LINK_ONLINE);
        /* The record of a choice can be long on its way. */
        bool has_meant_copy = world->aof || world->plain->saves_snapshots ||
                              (has_synced && process->started_ms <= world->plain->planned_ms);
        if (oracle->runs[process->run].probed_ms == world->plain->planned_ms)
            in_sight = either(in_sight, process->data.keys);
        else if (can_be_awaited(world, process) && has_meant_copy &&
                 (process->ordinal != oracle->chosen_ordinal || primary_counts))
            away = either(away, process->data.keys);
    }
    for (int ordinal = 0; ordinal < world->replicas; ordinal++)
        if (ordinal != oracle->chosen_ordinal || primary_counts)
            away = either(away, on_disk(world, ordinal));
    const struct plain_run *before = &oracle->runs[oracle->chosen];
    int64_t known_until_ms =
        before->seen_ms ? before->seen_ms - LAST_SECOND : before->recorded_ms - ON_RECORD_WITHIN_MS;
    return either(in_sight, without(away, taken(oracle, 0, known_until_ms, world->now_ms)));
}

static void see_choice(struct world *world, const struct process *process)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    const struct process *before = judge_chosen(world);
    if (process == before)
        return;
    if (world->weather == WEATHER_FOG && oracle->chosen && world->plain->is_foggy)
        world_violate(world, "a primary that was only busy, or hidden from us, loses its role");
    int64_t seen_ms = oracle->runs[oracle->chosen].seen_ms;
    if (oracle->chosen && !world_is_reachable(world, before) && world->weather != WEATHER_PLANNED)
        oracle->last_second =
            either(oracle->last_second, taken(oracle, oracle->chosen, seen_ms - LAST_SECOND, seen_ms));
    struct keys lacking = without(without(oracle->owed, process->data.keys), oracle->last_second);
    if (first_of(lacking) >= 0) {
        struct keys doomed = both(lacking, within_our_choice(world, process));
        world_tell(world, "  (%s lacks %d writes, and %d of them we could have kept)",
                   world_pod_name(process->ordinal), count_of(lacking), count_of(doomed));
        oracle->doomed = either(oracle->doomed, doomed);
    }
    oracle->chosen = process->run;
    oracle->chosen_ordinal = process->ordinal;
    oracle->overwritten_unseen = 0;
    oracle->runs[process->run].warned_of = false;
    oracle->owed = process->data.keys;
}

/* Valkey does this by itself, but it takes 5 s, in which we must stop it. */
void judge_see_overwrite(struct world *world, const struct process *replica, const struct plain_link *link)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    if (replica->ordinal == oracle->chosen_ordinal && !judge_chosen(world))
        oracle->overwritten_unseen = replica->run;
    struct keys last_copies = without(both(oracle->owed, replica->data.keys), held_by_others(world, replica));
    if (link->source->run != oracle->chosen && world_is_reachable(world, replica) &&
        world_is_reachable(world, link->source) && has_pod(world, replica) &&
        unhindered_for(world, 0) > PARKED_WITHIN_MS)
        forbid(world, without(last_copies, oracle->last_second),
               "we let a sync destroy the last copy of writes");
}

void judge_see_halt(struct world *world, const struct process *process)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    oracle->last_second = either(oracle->last_second,
                                 taken(oracle, process->run, process->ran_ms - LAST_SECOND, world->now_ms));
}

void judge_see_end(struct world *world, const struct process *process)
{
    if (process->run == voted_run(world))
        world->plain->oracle.last_ended = *process;
}

void judge_see_record(struct world *world, const struct keys *seen)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    const char *reigning = world->record->reign.run_id;
    int run = reigning ? world_number(reigning) : 0;
    const struct process *process = run != oracle->reigning ? world_process_of(world, run) : NULL;
    /* It may have ended while the record was on its way. */
    if (run != oracle->reigning && !process && run == oracle->last_ended.run)
        process = &oracle->last_ended;
    oracle->reigning = run;
    if (process)
        see_choice(world, process);
    /* Of a process without the vote, a record shows only what its own pass saw. */
    struct keys shown = without(*seen, oracle->stray);
    EACH_SERVER (server, world)
        if (oracle->runs[server->run].probed_ms == world->plain->planned_ms)
            shown = either(shown, both(*seen, server->data.keys));
    if (oracle->chosen)
        oracle->recorded = either(oracle->recorded, shown);
    struct plain_run *chosen = &oracle->runs[oracle->chosen];
    chosen->recorded_ms = chosen->seen_ms == world->plain->planned_ms ? chosen->seen_ms : chosen->recorded_ms;
}

/* A warning covers all that the process with the vote lacks, and what other primaries go on to take. */
void judge_see_loss_event(struct world *world)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    if (world->weather == WEATHER_PLANNED || world->weather == WEATHER_FOG)
        world_violate(world, "a loss is reported though nothing failed");
    const struct process *keeper = world_process_of(world, voted_run(world));
    oracle->reported =
        either(oracle->reported, keeper ? without(oracle->made, keeper->data.keys) : oracle->made);
    EACH_SERVER (process, world)
        oracle->runs[process->run].warned_of |= process != keeper && !process->plain.is_replica;
}

void judge_see_restart(struct world *world)
{
    struct plain_oracle *oracle = &world->plain->oracle;
    oracle->seen = oracle->recorded;
    oracle->runs[oracle->chosen].seen_ms = 0;
}

void judge_check_release(struct world *world, const struct process *process)
{
    struct keys owed = without(world->plain->oracle.owed, world->plain->oracle.last_second);
    if (!outlasts_its_pod(world, process))
        forbid(world, without(both(owed, process->data.keys), held_by_others(world, process)),
               "we let a pod go with the last copy of writes");
}

void judge_outcome(struct world *world)
{
    const struct plain_oracle *oracle = &world->plain->oracle;
    struct keys lost = without(oracle->made, judge_chosen(world)->data.keys);
    struct keys unexcused = without(lost, oracle->last_second);
    forbid(world, both(lost, oracle->doomed), "we chose a copy without writes that another had");
    if (world->weather == WEATHER_PLANNED || world->weather == WEATHER_FOG)
        forbid(world, lost, "writes are lost though nothing failed");
    if (world->weather == WEATHER_SHOWERS)
        forbid(world, without(unexcused, oracle->stray), "one crash lost more than its last second");
    forbid(world, without(both(unexcused, oracle->recorded), oracle->reported),
           "nobody was told of lost writes");
}
