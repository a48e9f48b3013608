#include "tests/sim/oracle.h"

#include <string.h>

#include "base/memory.h"

enum {
    LAST_SECOND_MS = 1000,
    DEPOSED_IS_VISIBLE_MS = 1500,
    MAX_RUNS = 2048
};

struct write {
    int64_t made_ms;
    int taker; /* a run */
};

/* Of one process, since its start or its last promotion. */
struct run_facts {
    bool probed;             /* while its claim prevailed, or it was importing */
    bool recorded;           /* and that pass got to write the record, and to post Events */
    bool seen_copied;        /* a probe has found a replica linked to it */
    int64_t probed_ms;       /* as a primary, the last time */
    int64_t seen_deposed_ms; /* since when each probe has found `overridden` slots, or 0 */
    int64_t outranked_ms;    /* the last probe that found it claiming a slot in vain */
    unsigned overridden;
    unsigned warned_of;     /* slots that it went on claiming after a warning about them */
    unsigned deposed_by_us; /* slots that we took while it was serving them in plain sight */
};

struct oracle {
    struct write writes[SLOTS][MAX_WRITES];
    int write_count[SLOTS];
    struct run_facts runs[MAX_RUNS];
    int claimant[SLOTS];           /* the id whose claim will prevail */
    int importer[SLOTS];           /* the id that has some of the slot's keys, and not yet the slot */
    int64_t import_ms[SLOTS];      /* when it got the first */
    bool has_left[SLOTS][MAX_IDS]; /* by id: it had the slot before a move that has ended */
    bool valkey_elected;

    struct keys made, old, moved;
    struct keys safe;   /* what the cluster would serve in the end, if left alone */
    struct keys doomed; /* by us: they were safe until a command of ours */
    struct keys reported;
    struct keys unrecorded; /* taken by a process that no record has shown serving, so beyond any report */
    struct keys overlooked; /* unseen only because we did not look again before we acted */

    /* What promise 3 does not cover. */
    struct keys last_second; /* of a primary that crashed */
    struct keys unseen;      /* taken by a process that no probe has found serving */
    struct keys back_empty;  /* taken by a primary that had restarted without its keys */
    struct keys
        invisible; /* cannot be reported: taken just before a hang, or when deposed out of our sight */
};

struct oracle *oracle_new(void)
{
    return memory_alloc(sizeof(struct oracle));
}

/* Whoever has an id: a process, or the disk that one will start from. */
struct holder {
    const struct config *config;
    const struct keys *keys; /* NULL if it will start without any */
};

struct census {
    struct holder of_id[MAX_IDS];
    struct keys anywhere;
};

static void add_keys(struct keys *to, const struct keys *keys)
{
    for (int slot = 0; slot < SLOTS; slot++)
        to->in[slot] |= keys->in[slot];
}

static void take_census(const struct world *world, struct census *census)
{
    unsigned in_use = 0;
    for (const struct process *process = world->processes; process != world->processes + MAX_PROCESSES;
         process++) {
        if (!process->run || process->foreign)
            continue;
        census->of_id[process->config.id] = (struct holder){&process->config, &process->data.keys};
        add_keys(&census->anywhere, &process->data.keys);
        if (process->linked_run)
            add_keys(&census->anywhere, &process->wire.keys);
        in_use |= (unsigned)(world->volumes || world->pods[process->ordinal].uid == process->pod_uid)
                  << process->ordinal;
    }
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++) {
        const struct disk *disk = &world->disks[ordinal];
        if (!disk->config.id || in_use >> ordinal & 1 ||
            (!world->volumes && world->pods[ordinal].terminating))
            continue;
        census->of_id[disk->config.id] = (struct holder){&disk->config, world->aof ? &disk->keys : NULL};
        add_keys(&census->anywhere, &disk->keys);
    }
}

static bool can_be_elected(const struct world *world, const struct process *replica)
{
    const struct sim_pod *pod = &world->pods[replica->ordinal];
    bool lasts = world->volumes || (pod->uid == replica->pod_uid && !pod->terminating);
    return replica->run && replica->config.parent && replica->has_synced && lasts;
}

/* And nothing is about to overwrite it. */
static bool is_heir(struct world *world, const struct process *replica)
{
    return can_be_elected(world, replica) && !world_process_at(world, replica->primary_address);
}

/* Of a primary whose own copy is gone, what its replicas have. */
static uint64_t keys_of(struct world *world, const struct census *census, int id, int slot)
{
    const struct holder *holder = &census->of_id[id];
    if (holder->keys)
        return holder->config->parent ? 0 : holder->keys->in[slot];
    uint64_t keys = 0;
    EACH_PROCESS (replica, world)
        if (replica->config.parent == id && is_heir(world, replica) &&
            !(replica->data.unfinished >> slot & 1))
            keys |= replica->data.keys.in[slot];
    return keys;
}

struct claim {
    int id, epoch;
    uint64_t keys;
};

/* Either of two claims with one epoch may win. */
static void weigh_claim(struct claim *best, struct claim claim)
{
    if (!best->id || claim.epoch > best->epoch)
        *best = claim;
    else if (claim.epoch == best->epoch)
        best->keys &= claim.keys;
}

/* In a process or on a disk, of that primary or of a replica. */
static bool has_a_copy(const struct world *world, const struct census *census, int primary)
{
    for (int id = 1; id <= world->last_id; id++) {
        const struct holder *holder = &census->of_id[id];
        if (holder->keys && (id == primary || holder->config->parent == primary) &&
            copy_key_count(&(struct copy){.keys = *holder->keys}))
            return true;
    }
    return false;
}

/* A move took the slot, and a running node has it under a later epoch. That node never gives it back, and
 * sends an UPDATE on which the claimant deletes the keys. One that we can reach still counts if the later
 * owner has left no copy. */
static bool is_overtaken(struct world *world, const struct census *census, int slot, int claimant, int epoch)
{
    if (!world->oracle->has_left[slot][claimant])
        return false;
    bool is_silent = !world_is_reachable(world, world_process_with(world, claimant));
    EACH_PROCESS (viewer, world) {
        const struct config *view = &viewer->config;
        if (world_is_reachable(world, viewer) && !viewer->foreign && view->owners[slot] != claimant &&
            view->contacts[view->owners[slot]].epoch > epoch &&
            (is_silent || has_a_copy(world, census, view->owners[slot])))
            return true;
    }
    return false;
}

static void find_claims(struct world *world, const struct census *census, struct claim best[SLOTS])
{
    for (int id = 1; id <= world->last_id; id++) {
        const struct config *config = census->of_id[id].config;
        if (!config)
            continue;
        /* A primary that has vanished lives on in the views of the replicas that could succeed it. */
        int claimant = config->parent ? config->parent : id;
        const struct process *replica = config->parent ? world_process_with(world, id) : NULL;
        if (config->parent && (census->of_id[claimant].config || !replica || !can_be_elected(world, replica)))
            continue;
        /* No voter accepts a view that missed a move, and we cannot use one that is silent or scaled away. */
        bool sleeps = replica && (!world_is_reachable(world, replica) || replica->ordinal >= world->replicas);
        int epoch = config->parent ? config->contacts[claimant].epoch : config->epoch;
        for (int slot = 0; slot < SLOTS; slot++)
            if (config->owners[slot] == claimant && !(sleeps && world->oracle->has_left[slot][claimant]) &&
                (config->parent || !is_overtaken(world, census, slot, claimant, epoch)))
                weigh_claim(&best[slot],
                            (struct claim){claimant, epoch, keys_of(world, census, claimant, slot)});
    }
}

static uint64_t excused(const struct oracle *oracle, int slot)
{
    return oracle->last_second.in[slot] | oracle->unseen.in[slot] | oracle->back_empty.in[slot];
}

static uint64_t ours_to_answer_for(const struct oracle *oracle, int slot)
{
    return ~(oracle->last_second.in[slot] | oracle->back_empty.in[slot] |
             (oracle->unseen.in[slot] & ~oracle->overlooked.in[slot]));
}

static void violate(struct world *world, int slot, uint64_t keys, const char *what)
{
    const struct write *first = &world->oracle->writes[slot][__builtin_ctzll(keys)];
    world_violate(world, "%s: %d of slot %d, the first written at %.1f s%s", what, __builtin_popcountll(keys),
                  slot, (double)first->made_ms / 1000,
                  keys & world->oracle->moved.in[slot] ? " and moved since" : "");
}

static void note_claimant(struct world *world, int slot, int id, enum author author)
{
    struct oracle *oracle = world->oracle;
    if (id == oracle->claimant[slot])
        return;
    const struct process *deposed = world_process_with(world, oracle->claimant[slot]);
    if (author == BY_US && world_is_reachable(world, deposed) && oracle->runs[deposed->run].probed &&
        deposed->config.owners[slot] == deposed->config.id)
        oracle->runs[deposed->run].deposed_by_us |= 1U << slot;
    oracle->claimant[slot] = id;
}

static void note_move(struct world *world, const struct census *census, int slot, int target)
{
    for (int id = 1; id <= world->last_id; id++) {
        const struct config *config = census->of_id[id].config;
        world->oracle->has_left[slot][id] |=
            id == world->oracle->claimant[slot] || (config && config->owners[slot] == id);
    }
    world->oracle->has_left[slot][target] = false;
}

void oracle_review(struct world *world, enum author author)
{
    struct oracle *oracle = world->oracle;
    struct census census = {0};
    struct claim claims[SLOTS] = {0};
    take_census(world, &census);
    find_claims(world, &census, claims);
    for (int slot = 0; slot < SLOTS; slot++) {
        if (claims[slot].id && oracle->importer[slot] == claims[slot].id)
            note_move(world, &census, slot, claims[slot].id);
        note_claimant(world, slot, claims[slot].id, author);
        if (oracle->importer[slot] == claims[slot].id)
            oracle->importer[slot] = 0;
        uint64_t safe = claims[slot].keys |
                        (oracle->importer[slot] ? keys_of(world, &census, oracle->importer[slot], slot) : 0);
        uint64_t *doomed = &oracle->doomed.in[slot], endangered = oracle->safe.in[slot] & ~safe;
        if (endangered)
            world_tell(world, "  (%d writes to slot %d are no longer safe, by %s)",
                       __builtin_popcountll(endangered), slot,
                       (const char *[]){"a fault", "Valkey", "us"}[author]);
        *doomed = (*doomed | (author == BY_US ? endangered & ~oracle->reported.in[slot] : 0)) & ~safe;
        oracle->safe.in[slot] = safe;
        uint64_t destroyed = *doomed & ~census.anywhere.in[slot];
        /* A fault would have taken those without us too. */
        if (author != BY_FAULT && destroyed & ours_to_answer_for(oracle, slot))
            violate(world, slot, destroyed & ours_to_answer_for(oracle, slot),
                    "we destroyed the last copy of writes");
        *doomed &= ~destroyed;
    }
}

/* What the weather promises beyond promise 3. */
static void judge_by_weather(struct world *world, const struct keys *lost)
{
    const struct oracle *oracle = world->oracle;
    int slots_hit = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        uint64_t unexcused = lost->in[slot] & ~excused(oracle, slot),
                 old = lost->in[slot] & oracle->old.in[slot];
        if (world->weather == WEATHER_PLANNED && lost->in[slot])
            violate(world, slot, lost->in[slot], "planned work lost writes");
        if (world->weather == WEATHER_SHOWERS && unexcused)
            violate(world, slot, unexcused, "one crash lost more than its last second");
        if (world->weather != WEATHER_SQUALL || !old)
            continue;
        /* Nothing keeps Valkey from electing a replica that lags, once its primary is slow to return. */
        if (world->volumes && world->aof && !oracle->valkey_elected)
            violate(world, slot, old, "one crash during a move lost old keys");
        if (++slots_hit > 1)
            violate(world, slot, old, "one crash during a move lost old keys of more than one step");
    }
}

void oracle_judge(struct world *world)
{
    const struct oracle *oracle = world->oracle;
    struct keys lost = {0};
    for (int slot = 0; slot < SLOTS; slot++) {
        lost.in[slot] = oracle->made.in[slot] & ~clients_primary_of(world, slot)->data.keys.in[slot];
        uint64_t doomed = lost.in[slot] & oracle->doomed.in[slot] & ours_to_answer_for(oracle, slot);
        if (doomed)
            violate(world, slot, doomed, "we put writes out of reach");
    }
    judge_by_weather(world, &lost);
    for (int slot = 0; slot < SLOTS; slot++) {
        uint64_t untold = lost.in[slot] & ~excused(oracle, slot) & ~oracle->invisible.in[slot] &
                          ~oracle->unrecorded.in[slot] & ~oracle->reported.in[slot];
        if (untold)
            violate(world, slot, untold, "nobody was told of lost writes");
    }
}

static void note_importer(struct world *world, int slot, int id)
{
    if (world->oracle->importer[slot] != id)
        world->oracle->import_ms[slot] = world->now_ms;
    world->oracle->importer[slot] = id;
}

static bool is_back_empty(const struct oracle *oracle, const struct process *taker)
{
    for (int slot = 0; slot < SLOTS; slot++)
        for (uint64_t keys = taker->data.keys.in[slot]; keys; keys &= keys - 1)
            if (oracle->writes[slot][__builtin_ctzll(keys)].made_ms < taker->started_ms)
                return false;
    for (int slot = 0; slot < SLOTS; slot++) {
        bool had_keys =
            taker->config.owners[slot] == taker->config.id
                ? oracle->write_count[slot] && oracle->writes[slot][0].made_ms < taker->started_ms
                : oracle->importer[slot] == taker->config.id && oracle->import_ms[slot] < taker->started_ms;
        if (had_keys)
            return !taker->previous_stream;
    }
    return false;
}

uint64_t oracle_see_write(struct world *world, const struct process *taker, int slot)
{
    struct oracle *oracle = world->oracle;
    const struct run_facts *run = &oracle->runs[taker->run];
    if (oracle->write_count[slot] == MAX_WRITES)
        return 0;
    uint64_t key = (uint64_t)1 << oracle->write_count[slot];
    bool has_heir = false;
    EACH_PROCESS (replica, world)
        has_heir |= run->seen_copied && world_is_reachable(world, replica) &&
                    replica->linked_run == taker->run && replica->config.parent == taker->config.id &&
                    world->now_ms - replica->linked_ms > LAST_SECOND_MS;
    oracle->back_empty.in[slot] |= !has_heir && is_back_empty(oracle, taker) ? key : 0;
    oracle->writes[slot][oracle->write_count[slot]++] = (struct write){world->now_ms, taker->run};
    oracle->made.in[slot] |= key;
    oracle->reported.in[slot] |= run->warned_of >> slot & 1 ? key : 0;
    oracle->unseen.in[slot] |= run->probed ? 0 : key;
    oracle->unrecorded.in[slot] |= run->recorded ? 0 : key;
    if (world->paused_ms && world->now_ms - world->paused_ms > LAST_SECOND_MS &&
        world_is_reachable(world, taker))
        oracle->overlooked.in[slot] |= key;
    if (taker->config.owners[slot] != taker->config.id && !oracle->importer[slot])
        note_importer(world, slot, taker->config.id);
    if (taker->config.id == oracle->claimant[slot] || taker->config.id == oracle->importer[slot])
        return key;
    oracle->doomed.in[slot] |= run->deposed_by_us >> slot & 1 ? key : 0;
    oracle->invisible.in[slot] |= key;
    return key;
}

uint64_t oracle_see_backup(struct world *world, int slot)
{
    struct oracle *oracle = world->oracle;
    uint64_t key = (uint64_t)1 << oracle->write_count[slot]++;
    oracle->made.in[slot] |= key;
    return key;
}

void oracle_see_import(struct world *world, const struct process *target, int slot, uint64_t keys)
{
    note_importer(world, slot, target->config.id);
    world->oracle->moved.in[slot] |= keys;
}

void oracle_see_promotion(struct world *world, const struct process *replica)
{
    world->oracle->runs[replica->run] = (struct run_facts){0};
    for (int slot = 0; slot < SLOTS; slot++)
        if (world->oracle->importer[slot] == replica->config.parent)
            world->oracle->importer[slot] = replica->config.id;
}

void oracle_see_election(struct world *world)
{
    world->oracle->valkey_elected = true;
}

static uint64_t taken_by(const struct oracle *oracle, int slot, int run, int64_t since_ms)
{
    uint64_t keys = 0;
    for (int i = oracle->write_count[slot] - 1; i >= 0 && oracle->writes[slot][i].made_ms >= since_ms; i--)
        keys |= (uint64_t)(oracle->writes[slot][i].taker == run) << i;
    return keys;
}

void oracle_see_crash(struct world *world, const struct process *process)
{
    for (int slot = 0; slot < SLOTS; slot++)
        world->oracle->last_second.in[slot] |=
            taken_by(world->oracle, slot, process->run, process->ran_ms - LAST_SECOND_MS);
}

void oracle_see_hang(struct world *world, const struct process *process)
{
    for (int slot = 0; slot < SLOTS; slot++)
        world->oracle->invisible.in[slot] |=
            taken_by(world->oracle, slot, process->run, world->now_ms - LAST_SECOND_MS);
}

void oracle_see_probe(struct world *world, const struct process *process)
{
    struct oracle *oracle = world->oracle;
    struct run_facts *run = &oracle->runs[process->run];
    oracle->runs[process->linked_run].seen_copied = true;
    if (process->config.parent || process->foreign)
        return;
    unsigned overridden = 0, prevailing = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        bool claims = process->config.owners[slot] == process->config.id;
        const struct process *primary =
            claims && oracle->claimant[slot] != process->config.id ? clients_primary_of(world, slot) : NULL;
        overridden |= (unsigned)(primary && primary != process && oracle->runs[primary->run].probed) << slot;
        prevailing |= (unsigned)(oracle->claimant[slot] == process->config.id) << slot;
        run->outranked_ms =
            claims && oracle->claimant[slot] != process->config.id ? world->now_ms : run->outranked_ms;
        run->probed |=
            (claims && oracle->claimant[slot] == process->config.id) || process->config.importing_from[slot];
    }
    if (!run->outranked_ms || world->now_ms - run->outranked_ms > DEPOSED_IS_VISIBLE_MS)
        run->warned_of &= ~prevailing;
    bool is_unbroken = run->seen_deposed_ms && world->now_ms - run->probed_ms <= LAST_SECOND_MS;
    run->seen_deposed_ms = !overridden ? 0 : is_unbroken ? run->seen_deposed_ms : world->now_ms;
    run->overridden = overridden;
    run->probed_ms = world->now_ms;
    for (int slot = 0; slot < SLOTS && run->probed; slot++)
        if (oracle->unseen.in[slot])
            oracle->unseen.in[slot] &=
                ~(taken_by(oracle, slot, process->run, process->started_ms) & process->data.keys.in[slot]);
}

void oracle_see_record(struct world *world, int64_t probed_ms)
{
    struct oracle *oracle = world->oracle;
    EACH_PROCESS (process, world) {
        struct run_facts *run = &oracle->runs[process->run];
        if (!process->run || run->probed_ms != probed_ms)
            continue;
        run->recorded |= run->probed;
        for (int slot = 0; slot < SLOTS; slot++) {
            uint64_t due =
                run->recorded && oracle->unrecorded.in[slot]
                    ? taken_by(oracle, slot, process->run, process->started_ms) & process->data.keys.in[slot]
                    : 0;
            if (run->overridden >> slot & 1 && run->seen_deposed_ms &&
                probed_ms - run->seen_deposed_ms >= DEPOSED_IS_VISIBLE_MS) {
                uint64_t since = taken_by(oracle, slot, process->run, run->seen_deposed_ms + 1);
                oracle->invisible.in[slot] &= ~since;
                oracle->unseen.in[slot] &= ~since;
                due |= since;
            }
            oracle->unrecorded.in[slot] &= ~due;
        }
    }
}

static bool has_no_pod(const struct world *world, const struct process *process)
{
    return world->pods[process->ordinal].uid != process->pod_uid;
}

/* A warning covers all but what a primary within our reach has, and what the slot's other claimants go on to
 * take. */
static void warn_of(struct world *world, int slot)
{
    struct oracle *oracle = world->oracle;
    const struct process *keeper = world_process_with(world, oracle->claimant[slot]);
    const struct process *importer = world_process_with(world, oracle->importer[slot]);
    if (!world_is_reachable(world, keeper) || has_no_pod(world, keeper))
        keeper = NULL;
    uint64_t kept = keeper ? oracle->safe.in[slot] : 0;
    if (keeper && importer && has_no_pod(world, importer))
        kept &= keeper->data.keys.in[slot];
    oracle->reported.in[slot] |= oracle->made.in[slot] & ~kept;
    EACH_PROCESS (process, world)
        if (process->run && process != keeper && process->config.owners[slot] == process->config.id)
            oracle->runs[process->run].warned_of |= 1U << slot;
}

void oracle_see_event(struct world *world, const char *reason, const char *message)
{
    const char *named = text_equal(reason, "DataLost") ? strstr(message, "slots ") : NULL;
    if (!named)
        return;
    named += strlen("slots ");
    for (struct span ranges = {named, strspn(named, "0123456789,-")}; ranges.length;) {
        struct span to = span_cut(&ranges, ','), from = span_cut(&to, '-');
        int64_t first = 0, last = -1;
        if (span_to_int(from, 0, SLOTS - 1, &first))
            span_to_int(to.length ? to : from, 0, SLOTS - 1, &last);
        for (int64_t slot = first; slot <= last; slot++)
            warn_of(world, (int)slot);
    }
}

void oracle_see_restart(struct world *world)
{
    EACH_PROCESS (process, world)
        world->oracle->runs[process->run].seen_deposed_ms = 0;
}

void oracle_see_scaling(struct world *world)
{
    world->oracle->old = world->oracle->made;
}

uint64_t oracle_given_up(const struct world *world, int slot)
{
    return world->oracle->reported.in[slot] | world->oracle->last_second.in[slot];
}

uint64_t oracle_moved(const struct world *world, int slot)
{
    return world->oracle->moved.in[slot];
}

bool oracle_has_left(const struct world *world, int slot, int id)
{
    return world->oracle->has_left[slot][id];
}
