#include "server/cli/status_fetch.h"

#include "base/clock.h"
#include "policy/model/keys.h"
#include "policy/model/workload.h"

struct known_lease {
    const char *path;
    unsigned fetch;
    struct lease_watch watch;
};

struct known_heartbeat {
    const char *uid; /* of the record */
    struct heartbeat_watch watch;
};

struct gathering {
    struct arena *arena;
    struct status_result *result;
};

struct counting {
    enum workload_kind kind;
    const char *cluster;
    int64_t generation;
};

static struct moment now(const struct status_query *query)
{
    return (struct moment){clock_wall_ms() + query->clock_offset_ms, clock_steady_ms()};
}

static void add_record(void *context, json_object *config_map)
{
    struct gathering *gathering = context;
    struct status_result *result = gathering->result;
    const struct record *record = record_decode(gathering->arena, config_map);
    if (*record->cluster)
        ARENA_PUSH(gathering->arena, result->views, result->count)->record = record;
}

/* One cluster is read by name, so that `get` on its record is permission enough. */
static bool read_records(const struct status_query *query, struct arena *arena, struct status_result *result)
{
    struct gathering gathering = {arena, result};
    const char *scope =
        query->namespace ? arena_printf(arena, "namespaces/%s/", kube_escape(arena, query->namespace)) : "";
    if (query->cluster && query->namespace) {
        const struct kube_call call = {.path = arena_printf(arena,
                                                            "/api/v1/%sconfigmaps/" RECORD_NAME_PREFIX "%s",
                                                            scope, kube_escape(arena, query->cluster)),
                                       .shape = record_shape};
        if (!kube_call(query->kube, arena, &call, &result->failure))
            return result->failure.status == 404;
        add_record(&gathering, result->failure.object);
        return true;
    }
    const char *selector =
        query->cluster ? arena_printf(arena, LABEL_RECORD "=%s", query->cluster) : LABEL_RECORD;
    return kube_list(
        query->kube,
        arena_printf(arena, "/api/v1/%sconfigmaps?labelSelector=%s", scope, kube_escape(arena, selector)),
        record_shape, add_record, &gathering, &result->failure);
}

static struct lease_watch read_lease(struct status_query *query, struct arena *arena,
                                     const struct record_owner *owner)
{
    static const struct json_shape shape[] = {{"spec", NULL}, {0}};
    if (!*owner->lease_name)
        return (struct lease_watch){0};
    const char *path =
        arena_printf(arena, "/apis/coordination.k8s.io/v1/namespaces/%s/leases/%s",
                     kube_escape(arena, owner->lease_namespace), kube_escape(arena, owner->lease_name));
    size_t i = 0;
    while (i < query->lease_count && !text_equal(query->leases[i].path, path))
        i++;
    if (i == query->lease_count)
        ARENA_PUSH(&query->arena, query->leases, query->lease_count)->path =
            arena_strdup(&query->arena, path);
    struct known_lease *lease = &query->leases[i];
    if (lease->fetch != query->fetches) {
        struct kube_answer answer;
        bool read = kube_call(query->kube, arena, &(struct kube_call){.path = path, .shape = shape}, &answer);
        if (answer.date_ms)
            query->clock_offset_ms = answer.date_ms - clock_wall_ms();
        lease_watch_update(&lease->watch, answer.status, read ? answer.object : NULL, now(query));
        lease->fetch = query->fetches;
    }
    return lease->watch;
}

static struct heartbeat_watch read_heartbeat(struct status_query *query, const struct record *record)
{
    size_t i = 0;
    while (i < query->heartbeat_count && !text_equal(query->heartbeats[i].uid, record->uid))
        i++;
    if (i == query->heartbeat_count)
        ARENA_PUSH(&query->arena, query->heartbeats, query->heartbeat_count)->uid =
            arena_strdup(&query->arena, record->uid);
    heartbeat_watch_update(&query->heartbeats[i].watch, record, now(query));
    return query->heartbeats[i].watch;
}

void status_forget_signs_of_life(struct status_query *query)
{
    query->leases = NULL;
    query->heartbeats = NULL;
    query->lease_count = query->heartbeat_count = 0;
}

static void count_workload(void *context, json_object *object)
{
    struct counting *counting = context;
    struct arena arena = {0};
    const struct workload *workload = workload_decode(&arena, counting->kind, object);
    if (text_equal(workload->settings.cluster, counting->cluster))
        counting->generation += workload->meta.generation;
    arena_free(&arena);
}

/* False if a list failed for another cause than want of permission. */
static bool tally_workloads(struct kube *kube, struct arena *arena, const struct record *record,
                            struct workload_tally *tally)
{
    static const char *const resources[] = {
        [WORKLOAD_STATEFULSET] = "statefulsets", [WORKLOAD_DEPLOYMENT] = "deployments"};
    struct counting counting = {.cluster = record->cluster};
    bool complete = true;
    for (; counting.kind <= WORKLOAD_DEPLOYMENT; counting.kind++) {
        struct kube_answer answer;
        const char *path = arena_printf(arena, "/apis/apps/v1/namespaces/%s/%s",
                                        kube_escape(arena, record->namespace), resources[counting.kind]);
        if (kube_list(kube, path, workload_shape, count_workload, &counting, &answer))
            continue;
        if (answer.status != 403)
            return false;
        complete = false;
    }
    *tally = (struct workload_tally){counting.generation, complete};
    return true;
}

bool status_fetch(struct status_query *query, struct arena *arena, struct status_result *result)
{
    *result = (struct status_result){0};
    query->fetches++;
    if (!read_records(query, arena, result))
        return false;
    for (size_t i = 0; i < result->count; i++) {
        const struct record *record = result->views[i].record;
        struct heartbeat_watch heartbeat = read_heartbeat(query, record);
        struct lease_watch lease = read_lease(query, arena, &record->owner);
        struct workload_tally workloads = {0};
        bool tallied = !query->check_workloads || tally_workloads(query->kube, arena, record, &workloads);
        result->views[i] = view_judge(arena, record, &lease, &heartbeat, workloads, now(query));
        result->views[i].provisional |= !tallied;
    }
    return true;
}

bool status_connect(struct status_query *query, const struct options *options, struct error *error)
{
    query->kube = kube_open(
        &(struct kube_options){.kubeconfig = options->kubeconfig, .context = options->context}, error);
    if (!query->kube)
        return false;
    const char *namespace = options->namespace ? options->namespace : kube_namespace(query->kube);
    query->namespace = options->all_namespaces ? NULL : namespace;
    query->cluster = options->operand_count ? options->operands[0] : NULL;
    return true;
}

void status_disconnect(struct status_query *query)
{
    kube_close(query->kube);
    arena_free(&query->arena);
}

const char *status_nothing_found(const struct status_query *query, struct arena *arena)
{
    const char *where =
        query->namespace ? arena_printf(arena, "namespace %s", query->namespace) : "any namespace";
    return query->cluster ? arena_printf(arena, "No cluster %s in %s.", query->cluster, where)
                          : arena_printf(arena, "No clusters in %s.", where);
}
