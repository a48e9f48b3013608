/* The cluster bus: who knows whom, who owns what, and Valkey's own elections. */
#include <string.h>

#include "tests/sim/oracle.h"

unsigned gossip_slots_of(const struct config *config, int id)
{
    unsigned slots = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        slots |= (unsigned)(config->owners[slot] == id) << slot;
    return id ? slots : 0;
}

static int epoch_of(const struct config *config, int id)
{
    return id == config->id ? config->epoch : config->contacts[id].epoch;
}

void gossip_follow(struct world *world, struct process *process, int parent)
{
    struct config *config = &process->config;
    process->is_deposed = !config->parent && copy_key_count(&process->data) > 0;
    config->parent = parent;
    memset(config->migrating_to, 0, sizeof config->migrating_to);
    memset(config->importing_from, 0, sizeof config->importing_from);
    process->primary_address = config->contacts[parent].address;
    process->linked_run = process->half_open_to = 0;
    process->sync_since_ms = 0;
    process->has_synced = false;
    process->job_slots = 0;
    process->link_lost_ms = world->now_ms;
}

/* A node that loses all its slots to one claimant follows it, if that was its shard-mate; one that loses some
 * deletes their keys. */
static void hear_claim(struct world *world, struct process *hearer, int claimant, int epoch, unsigned slots,
                       bool was_shard_mate)
{
    struct config *config = &hearer->config;
    int head = config->parent ? config->parent : config->id;
    unsigned lost = 0;
    hearer->disclaimed &= ~gossip_slots_of(config, config->id);
    /* Newer versions no longer tell others of slots that their owner has stopped claiming. */
    for (int slot = 0; slot < SLOTS; slot++)
        if (config->owners[slot] == claimant)
            hearer->disclaimed =
                (hearer->disclaimed & ~(1U << slot)) | (world->atomic_moves ? ~slots & 1U << slot : 0);
    for (int slot = 0; slot < SLOTS; slot++) {
        int owner = config->owners[slot];
        if (!(slots >> slot & 1) || owner == claimant ||
            (owner && !(hearer->disclaimed >> slot & 1) && epoch_of(config, owner) >= epoch))
            continue;
        lost |= (unsigned)(owner == head) << slot;
        config->owners[slot] = claimant;
        hearer->disclaimed &= ~(1U << slot);
    }
    if (lost && !gossip_slots_of(config, head) &&
        (was_shard_mate || lost == slots || !hearer->keeps_replicas)) {
        gossip_follow(world, hearer, claimant);
    } else if (lost && !config->parent) {
        copy_drop_slots(&hearer->data, lost);
        replication_send(world, hearer);
    }
}

static void learn_of_others(struct world *world, struct config *config, const struct config *sender)
{
    for (int id = 1; id <= world->last_id; id++) {
        const struct contact *told = &sender->contacts[id];
        struct contact *known = &config->contacts[id];
        if (told->known && !known->known && !told->no_address && id != config->id &&
            world->now_ms >= known->banned_until_ms && world_chance(world, 20))
            *known = (struct contact){.known = true, .address = told->address, .heard_ms = world->now_ms};
    }
}

static void hear(struct world *world, struct process *hearer, struct process *speaker)
{
    struct config *config = &hearer->config;
    const struct config *sender = &speaker->config;
    struct contact *contact = &config->contacts[sender->id];
    if (!contact->known)
        return;
    int head = config->parent ? config->parent : config->id;
    bool was_shard_mate = contact->parent == head;
    *contact =
        (struct contact){true, false, speaker->address, sender->parent, sender->epoch, world->now_ms, 0};
    if (config->parent == sender->id)
        hearer->primary_address = speaker->address;
    if (sender->current_epoch > config->current_epoch)
        config->current_epoch = sender->current_epoch;
    learn_of_others(world, config, sender);

    unsigned slots = gossip_slots_of(sender, sender->id);
    if (sender->parent) {
        /* Its slots went to the node that it now follows, if we know that one. */
        unsigned had = gossip_slots_of(config, sender->id);
        for (int slot = 0; slot < SLOTS; slot++)
            config->owners[slot] = had >> slot & 1 ? 0 : config->owners[slot];
        if (config->parent == sender->id && sender->parent != config->id &&
            config->contacts[sender->parent].known)
            gossip_follow(world, hearer, sender->parent);
        return;
    }
    hear_claim(world, hearer, sender->id, sender->epoch, slots, was_shard_mate);
    if (!config->parent && config->epoch == sender->epoch && config->id < sender->id)
        config->epoch = ++config->current_epoch;
}

/* An UPDATE message corrects a node whose claim is out of date. */
static void correct(struct world *world, const struct process *informed, struct process *stale)
{
    const struct config *config = &informed->config;
    unsigned claimed = gossip_slots_of(&stale->config, stale->config.id);
    for (int slot = 0; slot < SLOTS; slot++) {
        int owner = config->owners[slot];
        struct contact *contact = &stale->config.contacts[owner];
        if (!((claimed & ~informed->disclaimed) >> slot & 1) || !contact->known ||
            epoch_of(config, owner) <= stale->config.epoch)
            continue;
        bool was_shard_mate = contact->parent == stale->config.id;
        contact->parent = 0;
        contact->epoch = epoch_of(config, owner);
        hear_claim(world, stale, owner, contact->epoch,
                   gossip_slots_of(config, owner) & ~informed->disclaimed, was_shard_mate);
        return;
    }
}

static void exchange(struct world *world, struct process *a, struct process *b)
{
    hear(world, b, a);
    hear(world, a, b);
    correct(world, a, b);
    correct(world, b, a);
}

static void ping(struct world *world, struct process *from, int id)
{
    struct contact *contact = &from->config.contacts[id];
    struct process *to = contact->no_address ? NULL : world_process_at(world, contact->address);
    if (!to || (to != from && !world_can_talk(world, from, to)))
        return;
    if (to->config.id == id)
        exchange(world, from, to);
    else
        contact->no_address = true;
}

void gossip_meet(struct world *world, struct process *from, int address)
{
    struct process *to = world_process_at(world, address);
    if (!world_can_talk(world, from, to))
        return;
    from->config.contacts[to->config.id].known = true;
    to->config.contacts[from->config.id].known = true;
    exchange(world, from, to);
}

/* A server that starts dials each peer until it answers. */
void gossip_greet(struct world *world, struct process *from)
{
    for (int id = 1; id <= world->last_id; id++)
        if (from->config.contacts[id].known)
            ping(world, from, id);
}

void gossip_broadcast(struct world *world, struct process *from)
{
    for (int id = 1; id <= world->last_id; id++)
        if (from->config.contacts[id].known &&
            !(world->unreliable && world->weather != WEATHER_SHOWERS && world_chance(world, 10)))
            ping(world, from, id);
}

/* It does nothing for a node that believes itself to have the latest epoch. */
void gossip_bump_epoch(struct process *process)
{
    struct config *config = &process->config;
    int latest = config->current_epoch;
    for (int id = 1; id < MAX_IDS; id++)
        if (config->contacts[id].known && config->contacts[id].epoch > latest)
            latest = config->contacts[id].epoch;
    if (config->epoch == 0 || config->epoch != latest)
        config->epoch = ++config->current_epoch;
}

void gossip_promote(struct world *world, struct process *replica)
{
    struct config *config = &replica->config;
    unsigned of_others = 0;
    oracle_see_promotion(world, replica);
    for (int slot = 0; slot < SLOTS; slot++) {
        if (config->owners[slot] == config->parent)
            config->owners[slot] = config->id;
        of_others |= (unsigned)(config->owners[slot] && config->owners[slot] != config->id) << slot;
    }
    config->parent = 0;
    config->epoch = ++config->current_epoch;
    replica->previous_offset = replica->data.offset;
    /* Valkey 9 drops what an import brought, unless it has heard that the slots came with it. */
    copy_drop_slots(&replica->data, replica->data.unfinished | (world->atomic_moves ? of_others : 0));
    replica->previous_stream = replica->stream;
    replica->stream = ++world->last_number;
    replica->linked_run = replica->half_open_to = 0;
    /* It closes the links that hung replicas have kept since it was last a primary. */
    replication_lose_primary(world, replica);
}

static bool votes_for(const struct world *world, const struct process *voter, const struct process *replica)
{
    const struct config *config = &replica->config;
    if (!world_can_talk(world, replica, voter) || !gossip_slots_of(&voter->config, voter->config.id) ||
        config->contacts[voter->config.id].address != voter->address ||
        voter->config.current_epoch > config->current_epoch || !voter->config.contacts[config->id].known ||
        voter->config.contacts[config->id].parent != config->parent)
        return false;
    for (int slot = 0; slot < SLOTS; slot++) {
        int owner = voter->config.owners[slot];
        if (config->owners[slot] == config->parent && owner && owner != config->parent &&
            epoch_of(&voter->config, owner) > epoch_of(config, config->parent))
            return false;
    }
    return true;
}

bool gossip_can_win_votes(struct world *world, const struct process *replica)
{
    int primaries = 0, votes = 0;
    for (int id = 1; id <= world->last_id; id++) {
        if (!gossip_slots_of(&replica->config, id))
            continue;
        primaries++;
        votes += votes_for(world, world_process_with(world, id), replica);
    }
    return gossip_slots_of(&replica->config, replica->config.parent) && votes > primaries / 2;
}

void gossip_step(struct world *world)
{
    EACH_PROCESS (process, world) {
        if (!process->run || process->foreign || process->frozen)
            continue;
        const struct config *config = &process->config;
        /* Every peer is pinged within half the node timeout, and some sooner. */
        for (int id = 1; id <= world->last_id; id++)
            if (config->contacts[id].known &&
                (world->now_ms - config->contacts[id].heard_ms > NODE_TIMEOUT_MS / 2 ||
                 world_chance(world, 8)))
                ping(world, process, id);
        if (config->parent && process->has_synced && !process->linked_run &&
            world->now_ms - config->contacts[config->parent].heard_ms > NODE_TIMEOUT_MS &&
            gossip_can_win_votes(world, process)) {
            world_tell(world, "Valkey elects %s", world_pod_name(process->ordinal));
            oracle_see_election(world);
            gossip_promote(world, process);
            gossip_broadcast(world, process);
        }
    }
}
