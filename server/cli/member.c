#include "server/cli/member.h"

#include <poll.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "policy/model/heartbeat.h"
#include "server/kube/pods.h"

enum {
    POLL_MS = 300,
    AWAIT_FRESH_MS = HEARTBEAT_VOUCHES_MS + 5000 /* the next heartbeat, or several renewals of the Lease */
};

bool member_open(struct member *member, struct dialogue *dialogue)
{
    const struct options *options = dialogue->options;
    struct status_query *query = &member->query;
    const char *name = options->operands[0];
    struct error error;
    *member = (struct member){.query.check_workloads = true};
    if (!status_connect(query, options, &error))
        return dialogue_end(dialogue, OUTCOME_ERROR, "%s", error.text);
    query->cluster = NULL; /* the operand is a pod */

    struct span rest = span_of(name);
    if (span_skip(&rest, "pod/") || span_skip(&rest, "pods/"))
        name = rest.at;
    if (!*name)
        return dialogue_end(dialogue, OUTCOME_ERROR, "the name of the pod is empty");
    if (!pods_fetch(query->kube, &dialogue->arena, query->namespace, name, &member->pod, &error) ||
        (member->pod &&
         !pods_fetch_workload(query->kube, &dialogue->arena, member->pod, &member->workload, &error)))
        return dialogue_end(dialogue, OUTCOME_ERROR, "cannot read %s and its workload: %s", name, error.text);
    if (!member->pod)
        return dialogue_end(dialogue, OUTCOME_REFUSED, "there is no pod %s in namespace %s", name,
                            query->namespace);
    if (!member->workload || pod_is_of_job(member->pod))
        return dialogue_end(dialogue, OUTCOME_REFUSED, "no StatefulSet or Deployment owns %s", name);
    if (!*member->workload->settings.cluster)
        return dialogue_end(dialogue, OUTCOME_REFUSED, "%s is in no cluster: %s lacks shardwarden.io/cluster",
                            name, member->workload->meta.name);
    query->cluster = member->workload->settings.cluster;
    return true;
}

void member_close(struct member *member)
{
    status_disconnect(&member->query);
}

void member_open_json(const struct member *member, const struct options *options, struct buf *json)
{
    json_open_object(json, NULL);
    json_put_text(json, "namespace", member->query.namespace);
    json_put_text(json, "cluster", member->query.cluster);
    json_put_text(json, "pod", member->pod ? member->pod->meta.name : options->operands[0]);
}

struct reading {
    const struct record *record;
    const char *doubt;
    bool may_pass, has_failed;
};

static struct reading read_record(struct member *member, struct arena *arena)
{
    struct status_result result;
    if (!status_fetch(&member->query, arena, &result))
        return (struct reading){
            .doubt = arena_printf(arena, "The record cannot be read: %s", result.failure.error.text),
            .has_failed = true};
    if (result.count == 0)
        return (struct reading){.doubt =
                                    arena_printf(arena, "Cluster %s has no record.", member->query.cluster)};
    const struct view *view = result.views;
    if (view->freshness == FRESHNESS_CURRENT && !view->provisional)
        return (struct reading){.record = view->record};
    return (struct reading){.doubt = *view->doubt ? view->doubt : "The reconciler has shown no sign of life.",
                            .may_pass = view->provisional || view->freshness == FRESHNESS_BEHIND};
}

const struct record *member_record(struct member *member, struct arena *arena, const char **doubt)
{
    struct reading reading = read_record(member, arena);
    *doubt = reading.doubt;
    return reading.record;
}

const struct record *member_await_record(struct member *member, struct dialogue *dialogue,
                                         struct arena *arena)
{
    int64_t deadline_ms = clock_steady_ms() + AWAIT_FRESH_MS;
    struct reading reading;
    while ((reading = read_record(member, arena)).may_pass && clock_steady_ms() < deadline_ms)
        (void)poll(NULL, 0, POLL_MS);
    if (!reading.record)
        dialogue_end(dialogue, reading.has_failed ? OUTCOME_ERROR : OUTCOME_REFUSED,
                     "cannot tell whether that is safe. %s", reading.doubt);
    return reading.record;
}

struct pod_list {
    struct arena *arena;
    const struct pod **pods;
    size_t count;
};

static void add_pod(void *context, json_object *object)
{
    struct pod_list *list = context;
    *ARENA_PUSH(list->arena, list->pods, list->count) = pod_decode(list->arena, object);
}

bool member_list_pods(struct member *member, struct arena *arena, const char *selector,
                      const struct pod ***pods, size_t *count, struct kube_answer *answer)
{
    struct pod_list list = {.arena = arena};
    const char *path =
        arena_printf(arena, "/api/v1/namespaces/%s/pods?labelSelector=%s",
                     kube_escape(arena, member->query.namespace), kube_escape(arena, selector));
    bool listed = kube_list(member->query.kube, path, pod_shape, add_pod, &list, answer);
    *pods = list.pods;
    *count = list.count;
    return listed;
}
