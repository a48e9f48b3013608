/* The Service for writes, as each host's rules have it, and the clients that go through it. */
#include "tests/sim/replication_mode/plain.h"

enum {
    GIVE_UP_PERCENT = 3, /* of the steps in which a client gets no answer */
    CALM_WRITE_PERCENT = 25
};

/* Until there is one of ours, clients use the chart's. */
static int endpoint_of(struct world *world)
{
    if (!world->plain->has_service)
        return world->pods[HOME].reported.address;
    EACH_POD (pod, world)
        if (pod->uid && pod->uid == world->plain->selected_uid)
            return pod->reported.address;
    return 0;
}

static void reroute(struct world *world, int host, int endpoint)
{
    struct plain_client *client = &world->plain->clients[host];
    if (client->address == endpoint || world->hosts[host].cut || world->now_ms < world->api_back_ms) {
        client->reroute_ms = 0;
        return;
    }
    if (!client->reroute_ms)
        client->reroute_ms = world->now_ms + world_random(world, world->plain->route_lag_ms);
    if (world->now_ms >= client->reroute_ms)
        *client = (struct plain_client){
            .run = client->run, .address = endpoint, .was_refused = client->was_refused};
}

static bool reaches(const struct world *world, int host, const struct process *process)
{
    return process && world->hosts[host].cut == world->hosts[process->host].cut &&
           plain_is_serving(world, process);
}

/* The server that answers the client now, or NULL. */
static struct process *server_of(struct world *world, int host)
{
    struct plain_client *client = &world->plain->clients[host];
    struct process *process = client->run ? world_process_of(world, client->run) : NULL;
    if (reaches(world, host, process))
        return process;
    client->refused_since_ms = 0;
    if (process && !world_chance(world, GIVE_UP_PERCENT))
        return NULL;
    process = client->address ? world_process_at(world, client->address) : NULL;
    client->run = reaches(world, host, process) ? process->run : 0;
    return client->run ? process : NULL;
}

/* Keys run out, so few are spent while nothing happens. */
static bool wants_to_write(struct world *world)
{
    int percent = world->plain->write_percent;
    return world_chance(world, world->healthy && percent > CALM_WRITE_PERCENT ? CALM_WRITE_PERCENT : percent);
}

/* A server without a backlog counts nothing, or with an append-only file 1 for each write. */
static void write_to(struct world *world, struct process *process)
{
    if (plain_takes_writes(world, process) && judge_see_write(world, process))
        process->data.offset += process->plain.has_backlog ? WRITE_BYTES : world->aof;
}

void service_step(struct world *world)
{
    int endpoint = endpoint_of(world);
    bool writes = wants_to_write(world);
    unsigned written = 0;
    for (int host = 0; host < world->host_count; host++) {
        struct plain_client *client = &world->plain->clients[host];
        if (world->hosts[host].off) {
            *client = (struct plain_client){0};
            continue;
        }
        reroute(world, host, endpoint);
        struct process *process = server_of(world, host);
        if (!process || !writes)
            continue;
        /* A pause does not hold this answer back. */
        if (process->plain.is_replica) {
            process->plain.refusals++;
            if (client->refused_since_ms <= world->plain->hindered_ms)
                client->refused_since_ms = world->now_ms;
            judge_see_refusal(world, client);
            client->was_refused = true;
            continue;
        }
        client->refused_since_ms = 0;
        client->was_refused = false;
        if (!(written >> (process - world->processes) & 1))
            write_to(world, process);
        written |= 1U << (process - world->processes);
    }
}

void service_drop_clients(struct world *world, const struct process *process)
{
    for (int host = 0; host < world->host_count; host++)
        if (world->plain->clients[host].run == process->run)
            world->plain->clients[host].run = 0;
}

int service_count_clients(const struct world *world, const struct process *process)
{
    int count = 0;
    for (int host = 0; host < world->host_count; host++)
        count += world->plain->clients[host].run == process->run;
    return count;
}
