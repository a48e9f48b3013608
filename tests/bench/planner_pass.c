/* Times one pass of the planner, with its status and its record, on made-up clusters of 6, 60 and 600
 * members. Prints a line for each: the situation, the members, the lines of CLUSTER NODES, and microseconds
 * of CPU. */
#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "policy/model/keys.h"
#include "policy/planner/planner.h"
#include "policy/planner/record_update.h"
#include "policy/status/status.h"

enum {
    ROUNDS = 9,
    LINES_IN_A_ROUND = 400000
};

struct cluster {
    struct arena arena;
    int size;
    struct workload workload;
    struct cluster_objects objects;
    struct snapshot snapshot;
    struct report *reports;
    struct history history;
};

/* Each reply has its own copy of every text, as a parsed one does. */
static const char *id_of(struct arena *arena, int member)
{
    return arena_printf(arena, "%08x%032d", (unsigned)(member + 1) * 0x9e3779b1U, member);
}

static const char *ip_of(struct arena *arena, int member)
{
    return arena_printf(arena, "10.0.%d.%d", member / 200, member % 200 + 1);
}

/* Even members are primaries, each followed by the next. */
static struct peer line_of(struct cluster *cluster, int member)
{
    struct arena *arena = &cluster->arena;
    int shard = member / 2, shards = cluster->size / 2;
    struct peer line = {.id = id_of(arena, member),
                        .ip = ip_of(arena, member),
                        .flags = member % 2 ? PEER_REPLICA : PEER_PRIMARY,
                        .primary_id = member % 2 ? id_of(arena, member - 1) : "",
                        .epoch = shard + 1,
                        .connected = true};
    if (member % 2 == 0)
        slots_add(arena, &line.slots, SLOT_COUNT * shard / shards, SLOT_COUNT * (shard + 1) / shards - 1);
    return line;
}

static struct report report_of(struct cluster *cluster, int member)
{
    struct arena *arena = &cluster->arena;
    struct peer *lines = ARENA_NEW(arena, struct peer, (size_t)cluster->size);
    for (int i = 0; i < cluster->size; i++)
        lines[i] = line_of(cluster, i);
    return (struct report){
        .reach = REACH_UP,
        .reason = "",
        .problem = "",
        .ended_run_id = "",
        .container = "valkey",
        .run_id = arena_printf(arena, "run-%d", member),
        .uptime_s = 3600,
        .cluster_enabled = true,
        .keys = 1000,
        .replica = member % 2,
        .primary_ip = member % 2 ? ip_of(arena, member - 1) : "",
        .link_up = member % 2,
        .replication_id = arena_printf(arena, "stream-%d", member / 2),
        .previous_replication_id = "",
        .state_ok = true,
        .current_epoch = cluster->size,
        .self = &lines[member],
        .peers = lines,
        .peer_count = (size_t)cluster->size,
        .has_slot_jobs = true,
        .config_readable = true,
    };
}

static const struct pod *pod_of(struct arena *arena, int member)
{
    struct container *container = ARENA_NEW(arena, struct container, 1);
    *container = (struct container){
        .name = "valkey", .id = arena_printf(arena, "c%d", member), .running = true, .ended_id = ""};
    const char *name = arena_printf(arena, "v-%d", member);
    struct pod *pod = ARENA_NEW(arena, struct pod, 1);
    *pod = (struct pod){
        .meta = {.name = name, .uid = arena_printf(arena, "u%d", member)},
        .spec = {.node_name = arena_printf(arena, "node%d", member),
                 .containers = container,
                 .container_count = 1},
        .member = name,
        .workload = "v",
        .shard = member / 2,
        .node_index = member % 2,
        .has_node_rule = true,
        .rule_shard = member / 2,
        .ip = ip_of(arena, member),
        .unschedulable = "",
    };
    return pod;
}

static void make_cluster(struct cluster *cluster)
{
    struct arena *arena = &cluster->arena;
    size_t size = (size_t)cluster->size;
    cluster->workload = (struct workload){
        .meta = {.namespace = "bench", .name = "v", .uid = "w"},
        .replicas = cluster->size,
        .template_opted_in = true,
        .settings = {.cluster = "v",
                     .replicas_per_shard = 1,
                     .zone_keys = LABEL_ZONE,
                     .controller = "default",
                     .takeover_after_ms = TAKEOVER_NEVER,
                     .pinned_shard = NO_INDEX},
    };
    struct cluster_objects *objects = &cluster->objects;
    *objects = (struct cluster_objects){.namespace = "bench", .name = "v"};
    *ARENA_PUSH(arena, objects->workloads, objects->workload_count) = &cluster->workload;
    cluster->reports = ARENA_NEW(arena, struct report, size);
    const struct host **hosts = ARENA_NEW(arena, const struct host *, size);
    for (int i = 0; i < cluster->size; i++) {
        struct host *host = ARENA_NEW(arena, struct host, 1);
        *host = (struct host){.presence = HOST_PRESENT, .ready = true};
        *ARENA_PUSH(arena, host->labels.items, host->labels.count) =
            (struct pair){LABEL_ZONE, arena_printf(arena, "z%d", i % 3)};
        hosts[i] = host;
        cluster->reports[i] = report_of(cluster, i);
        *ARENA_PUSH(arena, objects->pods, objects->pod_count) = pod_of(arena, i);
    }
    cluster->snapshot = (struct snapshot){
        .objects = objects,
        .desired = desired_members_build(arena, objects),
        .reports = cluster->reports,
        .hosts = hosts,
        .tied_to_host = ARENA_NEW(arena, bool, size),
        .move_failure = "",
        .denial = "",
        .slot_count = SLOT_COUNT,
    };
}

static struct record *pass(struct cluster *cluster, struct arena *arena)
{
    cluster->snapshot.steady_ms += 2000;
    const struct plan *plan = planner_plan(arena, &cluster->snapshot, &cluster->history);
    struct record *next = record_update(arena, plan);
    next->status = status_describe(arena, plan);
    return next;
}

static void adopt(struct cluster *cluster)
{
    (void)cluster;
}

static void rest(struct cluster *cluster)
{
    cluster->objects.record = pass(cluster, &cluster->arena);
}

/* Every primary in one zone. */
static void lose_a_zone(struct cluster *cluster)
{
    rest(cluster);
    for (int i = 0; i < cluster->size; i += 6) {
        cluster->objects.pods[i]->spec.containers[0].ended = true;
        cluster->reports[i] = (struct report){.reach = REACH_REFUSED,
                                              .reason = "refused",
                                              .problem = "",
                                              .ended_run_id = "",
                                              .container = "valkey",
                                              .run_id = ""};
        cluster->reports[i + 1].link_up = false;
    }
}

static void remove_a_shard(struct cluster *cluster)
{
    rest(cluster);
    cluster->workload.replicas -= 2;
    cluster->snapshot.desired = desired_members_build(&cluster->arena, &cluster->objects);
}

static double cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double fastest_pass_us(struct cluster *cluster)
{
    int passes = 1 + LINES_IN_A_ROUND / (cluster->size * cluster->size + 1000);
    double fastest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_us();
        for (int i = 0; i < passes; i++) {
            struct arena arena = {0};
            pass(cluster, &arena);
            arena_free(&arena);
        }
        double each = (cpu_us() - start) / passes;
        fastest = round == 0 || each < fastest ? each : fastest;
    }
    return fastest;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*prepare)(struct cluster *cluster);
    } situations[] = {{"at rest", rest},
                      {"being adopted", adopt},
                      {"failing over a zone", lose_a_zone},
                      {"scaling in", remove_a_shard}};
    for (size_t i = 0; i < COUNT_OF(situations); i++) {
        for (int size = 6; size <= 600; size *= 10) {
            struct cluster cluster = {.size = size};
            make_cluster(&cluster);
            situations[i].prepare(&cluster);
            printf("%s,%d,%d,%.1f\n", situations[i].name, size, size * size, fastest_pass_us(&cluster));
            history_free(&cluster.history);
            arena_free(&cluster.arena);
        }
    }
    return 0;
}
