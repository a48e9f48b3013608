/* One server without cluster mode: its start, its end, its timers, what it says, and our commands. */
#include "tests/sim/replication_mode/plain.h"

enum {
    CRON_MS = 1000,
    DEFAULT_PING_MS = 10000,
    SAVE_PERCENT = 4 /* of the seconds */
};

bool plain_is_serving(const struct world *world, const struct process *process)
{
    return !process->frozen && world->now_ms >= process->loading_until_ms;
}

bool plain_takes_writes(const struct world *world, const struct process *process)
{
    return !process->plain.is_replica && !process->plain.paused && plain_is_serving(world, process) &&
           (!world->plain->min_replicas || links_count_good(world, process) >= world->plain->min_replicas);
}

/* Only an RDB file tells where in which stream its keys are from. */
void plain_start(struct world *world, struct process *process)
{
    const struct disk *disk = &world->disks[process->ordinal];
    bool is_replica = process->ordinal != HOME;
    process->plain =
        (struct plain_server){.is_replica = is_replica, .ping_ms = DEFAULT_PING_MS, .cron_ms = world->now_ms};
    process->primary_address = is_replica ? FOLLOWS_HOME : FOLLOWS_NOBODY;
    process->link_lost_ms = -1;
    process->data = (struct copy){.keys = disk->keys, .offset = disk->offset};
    if (disk->stream && is_replica) {
        process->stream = disk->stream;
        process->plain.can_resume = true;
    } else if (disk->stream) {
        process->previous_stream = disk->stream;
        process->previous_offset = process->plain.backlog_start = disk->offset;
        process->plain.has_backlog = true;
    }
    process->plain.saved_keys = copy_key_count(&process->data);
    kube_load(world, process);
    world_tell(world, "%s starts as r%d at a%d on h%d, with %d keys", world_pod_name(process->ordinal),
               process->run, process->address, process->host + 1, copy_key_count(&process->data));
}

void plain_save(struct world *world, struct process *process)
{
    struct disk *disk = &world->disks[process->ordinal];
    process->plain.saved_keys = copy_key_count(&process->data);
    if (world->aof || (!world->volumes && world->pods[process->ordinal].uid != process->pod_uid))
        return;
    bool knows_place = process->plain.is_replica ? process->plain.can_resume : process->plain.has_backlog;
    disk->keys = process->data.keys;
    disk->stream = knows_place ? process->stream : 0;
    disk->offset = knows_place ? process->data.offset : 0;
}

void plain_stop(struct world *world, struct process *process, struct disk *disk, bool is_clean)
{
    world_tell(world, "%s %s, with %d keys", world_pod_name(process->ordinal), is_clean ? "stops" : "crashes",
               copy_key_count(&process->data));
    if (is_clean)
        links_flush(world, process);
    if (!is_clean || world->weather == WEATHER_STORM)
        judge_see_halt(world, process);
    judge_see_end(world, process);
    if (disk && world->aof)
        disk->keys = process->data.keys;
    if (is_clean && world->plain->saves_snapshots)
        plain_save(world, process);
    links_hang_up(world, process);
    links_drop_replicas(world, process);
}

static void run_cron(struct world *world, struct process *process)
{
    struct plain_server *server = &process->plain;
    int64_t uptime_s = (world->now_ms - process->started_ms) / CRON_MS;
    server->cron_ms = process->started_ms + (uptime_s + 1) * CRON_MS;
    if (server->is_replica && !server->link)
        links_dial(world, process);
    if (!server->is_replica && uptime_s % (server->ping_ms / CRON_MS) == 0 && links_count(world, process))
        process->data.offset += PING_BYTES;
    if (world->plain->saves_snapshots && world_chance(world, SAVE_PERCENT))
        plain_save(world, process);
}

void plain_servers_step(struct world *world)
{
    EACH_SERVER (process, world) {
        if (!plain_is_serving(world, process))
            continue;
        process->ran_ms = world->now_ms;
        if (world->now_ms >= process->plain.cron_ms)
            run_cron(world, process);
    }
    links_step(world);
}

static void describe_link(const struct world *world, const struct process *process, struct report *report)
{
    const struct plain_link *link = process->plain.link;
    int address = process->primary_address;
    report->primary_ip = address == FOLLOWS_HOME     ? "v-0.v"
                         : address == FOLLOWS_NOBODY ? NOBODY_HOST
                                                     : world_name('a', address);
    report->primary_port = address == FOLLOWS_NOBODY ? NOBODY_PORT : PLAIN_PORT;
    report->link_up = link && link->state == LINK_ONLINE;
    report->syncing = link && link->state == LINK_COPYING;
    report->link_idle_s = report->link_up ? world->now_ms / 1000 - link->heard_ms / 1000 : 0;
    report->link_down_s = report->link_up             ? 0
                          : process->link_lost_ms < 0 ? -1
                                                      : (world->now_ms - process->link_lost_ms) / 1000;
    report->never_synced = report->link_down_s < 0;
}

void plain_describe(struct world *world, struct arena *arena, const struct process *process,
                    struct report *report)
{
    (void)arena;
    const struct plain *plain = world->plain;
    judge_see_probe(world, process);
    report->port = report->plain_port = PLAIN_PORT;
    report->version = (struct version){true, 9, 1, 0};
    report->keys = copy_key_count(&process->data);
    report->other_clients = service_count_clients(world, process);
    report->redirects = process->plain.refusals;
    report->changes = report->keys - process->plain.saved_keys;
    report->backlog_start = process->plain.backlog_start;
    report->full_syncs = process->plain.full_syncs;
    report->replica = process->plain.is_replica;
    report->replica_count = links_count(world, process);
    report->replication_id = world_name('s', process->stream);
    report->offset = process->data.offset;
    report->previous_replication_id = world_name('s', process->previous_stream);
    report->previous_offset = process->previous_stream ? process->previous_offset : 0;
    if (report->replica)
        describe_link(world, process, report);

    report->config_readable = report->default_user = true;
    report->primary_auth = PRIMARY_AUTH_OURS;
    report->aof = world->aof && !report->syncing;
    report->wants_aof = world->aof;
    report->saves_snapshots = plain->saves_snapshots;
    report->min_replicas = plain->min_replicas;
    report->good_replicas = plain->min_replicas ? links_count_good(world, process) : 0;
    report->max_lag_ms = plain->max_lag_ms;
    report->replica_ping_ms = process->plain.ping_ms;
    report->replication_timeout_ms = REPL_TIMEOUT_MS;
}

void plain_lead(struct world *world, struct process *process)
{
    if (!process->plain.is_replica)
        return;
    links_hang_up(world, process);
    links_drop_replicas(world, process);
    process->plain.is_replica = process->plain.can_resume = false;
    process->previous_stream = process->stream;
    process->previous_offset = process->data.offset;
    process->stream = ++world->last_number;
    process->link_lost_ms = -1;
}

/* Its own replicas stay attached. */
void plain_follow(struct world *world, struct process *process, int address)
{
    if (process->plain.is_replica && process->primary_address == address)
        return;
    links_hang_up(world, process);
    process->plain.can_resume |= !process->plain.is_replica;
    process->plain.is_replica = true;
    process->primary_address = address;
    links_dial(world, process);
}

bool plain_apply(struct world *world, const struct command *command)
{
    struct process *process = world_process_of(world, world_number(command->node->report->run_id));
    if (!world_is_reachable(world, process) || !plain_is_serving(world, process))
        return false;
    const char *name = world_pod_name(process->ordinal);
    switch (command->kind) {
    case COMMAND_LEAD:
        world_tell(world, "  > %s leads", name);
        plain_lead(world, process);
        return true;
    case COMMAND_FOLLOW:
        world_tell(world, "  > %s follows %s", name, command->other->name);
        plain_follow(world, process, world_number(command->other->pod->ip));
        return true;
    case COMMAND_FOLLOW_NOBODY:
        world_tell(world, "  > %s follows nobody", name);
        plain_follow(world, process, FOLLOWS_NOBODY);
        return true;
    case COMMAND_PAUSE_WRITES:
    case COMMAND_RESUME_WRITES:
        process->plain.paused = world->plain->receipt_paused = command->kind == COMMAND_PAUSE_WRITES;
        world->plain->receipt_run = process->run;
        world_tell(world, "  > %s %s", name, process->plain.paused ? "pauses" : "resumes");
        return true;
    case COMMAND_DROP_CLIENTS:
        service_drop_clients(world, process);
        return true;
    case COMMAND_DROP_REPLICAS:
        links_drop_replicas(world, process);
        return true;
    case COMMAND_SET_PING_PERIOD:
        process->plain.ping_ms = SOLE_PRIMARY_PING_MS;
        return true;
    default:
        world_violate(world, "%s is sent command %d, which it has no use for", name, command->kind);
        return false;
    }
}
