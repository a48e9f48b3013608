/* Replication links, as src/replication.c of Valkey has them. */
#include "tests/sim/replication_mode/plain.h"

static bool are_connected(const struct world *world, int a, int b)
{
    return !world->hosts[a].off && !world->hosts[b].off && world->hosts[a].cut == world->hosts[b].cut;
}

static bool carries(const struct world *world, const struct plain_link *link)
{
    return link->source && link->replica && !link->replica->stalled &&
           world_can_talk(world, link->source, link->replica);
}

bool links_joins(const struct process *replica, const struct process *source)
{
    const struct plain_link *link = replica->plain.link;
    return link && link->source == source && link->state == LINK_ONLINE;
}

static void close_replica_end(struct world *world, struct plain_link *link)
{
    if (link->state == LINK_ONLINE)
        link->replica->link_lost_ms = world->now_ms;
    link->replica->plain.link = NULL;
    link->replica = NULL;
}

/* A replica sees its link close only after it has applied all that came before. */
static void pass_on_close(struct world *world, struct plain_link *link)
{
    if (!are_connected(world, link->source_host, link->replica_host))
        return;
    if (!link->replica) {
        link->source = NULL;
    } else if (!link->source && !link->replica->frozen && !link->replica->stalled) {
        if (link->state == LINK_ONLINE && !link->replica->plain.paused)
            link->replica->data = link->replica->wire;
        close_replica_end(world, link);
    }
}

void links_hang_up(struct world *world, struct process *replica)
{
    struct plain_link *link = replica->plain.link;
    if (!link)
        return;
    close_replica_end(world, link);
    pass_on_close(world, link);
}

void links_drop_replicas(struct world *world, const struct process *source)
{
    EACH_LINK (link, world) {
        if (link->source != source)
            continue;
        link->source = NULL;
        pass_on_close(world, link);
    }
}

/* A server that is asked to stop first waits for its replicas. */
void links_flush(struct world *world, const struct process *source)
{
    EACH_LINK (link, world)
        if (link->source == source && link->state == LINK_ONLINE && carries(world, link))
            link->replica->wire = source->data;
}

int links_count(const struct world *world, const struct process *source)
{
    int count = 0;
    EACH_LINK (link, world)
        count += link->source == source;
    return count;
}

/* Valkey counts the lag in whole seconds. */
int links_count_good(const struct world *world, const struct process *source)
{
    int count = 0;
    EACH_LINK (link, world)
        count += link->source == source && link->state == LINK_ONLINE &&
                 world->now_ms - link->acked_ms <= world->plain->max_lag_ms + 1000;
    return count;
}

static bool can_resume(const struct process *replica, const struct process *source)
{
    int64_t offset = replica->data.offset;
    return replica->plain.can_resume && source->plain.has_backlog && offset >= source->plain.backlog_start &&
           offset <= source->data.offset &&
           (replica->stream == source->stream ||
            (replica->stream == source->previous_stream && offset <= source->previous_offset));
}

static void start_backlog(struct process *process)
{
    process->plain.has_backlog = true;
    process->plain.backlog_start = process->data.offset;
}

static void go_online(struct world *world, struct plain_link *link, struct process *replica, int stream)
{
    link->state = LINK_ONLINE;
    link->heard_ms = link->acked_ms = world->now_ms;
    replica->stream = stream;
    replica->wire = replica->data;
    replica->wire_due_ms = 0;
    replica->plain.can_resume = true;
}

static void resume(struct world *world, struct plain_link *link)
{
    struct process *replica = link->replica;
    int stream = link->source->stream;
    if (replica->stream != stream) {
        replica->previous_stream = replica->stream;
        replica->previous_offset = replica->data.offset;
        links_drop_replicas(world, replica);
    }
    if (!replica->plain.has_backlog)
        start_backlog(replica);
    go_online(world, link, replica, stream);
}

/* The copy comes as an RDB file, which stays on the disk even of a server that saves none itself. */
static void load_copy(struct world *world, struct plain_link *link)
{
    struct process *replica = link->replica;
    world_tell(world, "%s loads the data of %s", world_pod_name(replica->ordinal),
               world_pod_name(link->source->ordinal));
    judge_see_overwrite(world, replica, link);
    links_drop_replicas(world, replica);
    replica->data = link->source->data;
    replica->previous_stream = 0;
    start_backlog(replica);
    go_online(world, link, replica, link->source->stream);
    plain_save(world, replica);
}

static struct plain_link *new_link(struct world *world)
{
    EACH_LINK (link, world)
        if (!link->source && !link->replica)
            return link;
    return world->plain->link_count < MAX_LINKS ? &world->plain->links[world->plain->link_count++] : NULL;
}

void links_dial(struct world *world, struct process *replica)
{
    int address = replica->primary_address == FOLLOWS_HOME ? world->pods[HOME].reported.address
                                                           : replica->primary_address;
    struct process *source = address ? world_process_at(world, address) : NULL;
    if (!source || !world_can_talk(world, replica, source) || replica->stalled ||
        !plain_is_serving(world, source))
        return;
    const struct plain_link *upstream = source->plain.link;
    if (source->plain.is_replica && !(upstream && upstream->state == LINK_ONLINE))
        return;
    struct plain_link *link = replica->plain.link = new_link(world);
    if (!link)
        return;
    *link = (struct plain_link){.source = source,
                                .replica = replica,
                                .source_host = source->host,
                                .replica_host = replica->host,
                                .due_ms = world->now_ms + FULL_SYNC_DELAY_MS,
                                .heard_ms = world->now_ms,
                                .acked_ms = world->now_ms};
    if (can_resume(replica, source)) {
        resume(world, link);
        return;
    }
    source->plain.full_syncs++;
    if (!source->plain.has_backlog) {
        /* Its offset has not counted its writes so far, so it takes a new id. */
        source->stream = ++world->last_number;
        source->previous_stream = 0;
        start_backlog(source);
    }
}

/* A replica that is busy with what it has reads no more. A write pause holds up its primary's writes too. */
static void deliver(struct world *world, struct plain_link *link)
{
    struct process *replica = link->replica;
    link->acked_ms = world->now_ms;
    if (world->now_ms < replica->wire_due_ms)
        return;
    if (replica->lag_ms && !replica->plain.paused)
        replica->data = replica->wire;
    if (replica->wire.offset != link->source->data.offset) {
        replica->wire = link->source->data;
        link->heard_ms = world->now_ms;
    }
    replica->wire_due_ms = world->now_ms + replica->lag_ms;
    if (!replica->lag_ms && !replica->plain.paused)
        replica->data = replica->wire;
}

/* Nothing here asks whether the source is still a primary: a full sync goes ahead all the same. */
static void advance(struct world *world, struct plain_link *link)
{
    if (link->state == LINK_ONLINE) {
        deliver(world, link);
        return;
    }
    link->heard_ms = link->acked_ms = world->now_ms;
    if (world->now_ms < link->due_ms)
        return;
    if (link->state == LINK_COPYING) {
        load_copy(world, link);
    } else {
        link->state = LINK_COPYING;
        link->due_ms = world->now_ms + world_random(world, 600);
    }
}

void links_step(struct world *world)
{
    EACH_LINK (link, world) {
        if (carries(world, link)) {
            advance(world, link);
            if (world->now_ms - link->heard_ms <= REPL_TIMEOUT_MS)
                continue;
        }
        if (link->replica && !link->replica->frozen && world->now_ms - link->heard_ms > REPL_TIMEOUT_MS)
            close_replica_end(world, link);
        if (link->source && !link->source->frozen && world->now_ms - link->acked_ms > REPL_TIMEOUT_MS)
            link->source = NULL;
        if (!link->source != !link->replica)
            pass_on_close(world, link);
    }
}
