#include "policy/admission/hold.h"

#include "policy/status/problem.h"

enum {
    TOO_MANY_REQUESTS = 429
};

static const struct wording {
    const char *writer, *data, *outage;
} wordings[MODE_COUNT] = {
    [MODE_CLUSTER] = {"its shard", "its shard", "its slots are down"},
    [MODE_REPLICATION] = {"the primary", "the data", "nothing is served"},
};

static bool is_scaled_away(const struct pod *pod, const struct workload *workload)
{
    return workload->kind == WORKLOAD_STATEFULSET && workload_names_pod(workload, pod->meta.name) &&
           !workload_counts_pod(workload, pod->meta.name);
}

/* With sidecars, any container may be the server: only the reconciler can tell. */
static bool is_running(const struct pod *pod)
{
    for (size_t i = 0; i < pod->spec.container_count; i++)
        if (pod->spec.containers[i].running)
            return true;
    return false;
}

bool hold_applies(const struct hold_case *request)
{
    const struct workload *workload = request->workload;
    if (!workload || workload->meta.deleting || !*workload->settings.cluster ||
        workload->settings.manage == MANAGE_OBSERVE)
        return false;
    /* A change of `controller` rolls the pods, and each delete goes to the installation that its pod names.
     */
    if (!text_equal(workload->settings.controller, request->controller_id) &&
        !text_equal(request->pod->settings.controller, request->controller_id))
        return false;
    /* One workload under `observe` puts the whole cluster there. */
    for (size_t i = 0; i < request->objects->workload_count; i++) {
        const struct workload *other = request->objects->workloads[i];
        if (other->settings.manage == MANAGE_OBSERVE && !text_equal(other->meta.uid, workload->meta.uid))
            return false;
    }
    return true;
}

static bool has_shard_mate(const struct record *record, const struct pod *pod)
{
    const struct record_member *self = record_find_member(record, pod->member);
    for (size_t i = 0; self && i < record->member_count; i++)
        if (&record->members[i] != self && record->members[i].shard == self->shard)
            return true;
    return false;
}

/* One paused workload pauses the whole cluster. */
static bool is_paused(const struct hold_case *request)
{
    bool paused = request->workload->settings.paused;
    for (size_t i = 0; i < request->objects->workload_count; i++)
        paused |= request->objects->workloads[i]->settings.paused;
    return paused;
}

static bool has_no_replica_by_design(const struct hold_case *request)
{
    const struct workload *workload = request->workload;
    if (has_shard_mate(request->objects->record, request->pod))
        return false;
    if (workload->settings.mode == MODE_CLUSTER)
        return workload->settings.replicas_per_shard == 0;
    for (size_t i = 0; i < request->objects->workload_count; i++) {
        const struct workload *other = request->objects->workloads[i];
        if (other->replicas > 0 && !text_equal(other->meta.uid, workload->meta.uid))
            return false;
    }
    return workload->replicas == 1;
}

bool hold_is_granted(const struct hold_case *request, enum leave_kind kind)
{
    const struct record_leaving *grant =
        record_find_leaving(request->objects->record, request->pod->meta.uid);
    return grant && !grant->revoked && request->wall_ms < grant->expires_ms - GRANT_MARGIN_MS &&
           (kind != LEAVE_SCALE_IN || grant->kind == LEAVE_SCALE_IN);
}

static const char *awaited(const struct record *record, const struct pod *pod)
{
    const struct status_member *row = record_find_row(record, pod->meta.name);
    return row && *row->hold ? row->hold : "the reconciler has yet to check that its data is safe without it";
}

static struct verdict allow_with_warning(struct arena *arena, const char *warning)
{
    struct verdict verdict = {0};
    *ARENA_PUSH(arena, verdict.warnings, verdict.warning_count) = warning;
    return verdict;
}

/* Whoever drains a node sees a warning, and may never look at the status. */
static struct verdict let_go(struct arena *arena, const struct record *record, const struct wording *wording)
{
    if (status_find_note(&record->status, problems[PROBLEM_NO_SPARE_REPLICA].id))
        return allow_with_warning(arena, arena_printf(arena,
                                                      "min-replicas-to-write leaves no replica to spare, "
                                                      "so %s may refuse writes until it is back",
                                                      wording->writer));
    return (struct verdict){0};
}

static const char *way_out(struct arena *arena, const struct workload *workload)
{
    return workload->stand_in ? "delete the pod"
                              : arena_printf(arena, "annotate %s %s with shardwarden.io/manage=observe",
                                             workload_kind_name(workload->kind), workload->meta.name);
}

struct verdict hold_decide(struct arena *arena, const struct hold_case *request, enum leave_kind *kind)
{
    const struct pod *pod = request->pod;
    const struct workload *workload = request->workload;
    const struct record *record = request->objects->record;
    *kind = LEAVE_NONE;
    if (pod->meta.deleting || pod->finished || !hold_applies(request))
        return (struct verdict){0};
    if (workload->replicas == 0)
        return allow_with_warning(arena,
                                  "a scale to 0 stops the cluster; keys that are not on a volume are lost");

    const struct wording *wording = &wordings[workload->settings.mode];
    *kind = is_scaled_away(pod, workload) ? LEAVE_SCALE_IN
            : request->eviction           ? LEAVE_EVICTION
                                          : LEAVE_ROLLOUT;
    if (*kind != LEAVE_SCALE_IN && !is_running(pod))
        return (struct verdict){0};
    if (*kind != LEAVE_SCALE_IN && !is_paused(request) && has_no_replica_by_design(request))
        return allow_with_warning(arena, arena_printf(arena, "%s has no replica: %s until it is back",
                                                      pod->meta.name, wording->outage));
    if (hold_is_granted(request, *kind))
        return let_go(arena, record, wording);
    /* A dry run starts no handover, so a refusal would be retried for ever. */
    if (request->dry_run)
        return allow_with_warning(arena, arena_printf(arena, "%s would be held until %s is safe without it",
                                                      pod->meta.name, wording->data));
    return (struct verdict){
        .denial_code = TOO_MANY_REQUESTS,
        .denial = arena_printf(arena, "shardwarden holds the %s of %s: %s. To let it go regardless, %s",
                               leave_kind_name(*kind), pod->meta.name, awaited(record, pod),
                               way_out(arena, workload)),
    };
}

static bool is_being_deleted(const struct hold_case *request)
{
    struct leave_request standing = leave_request_read(request->pod);
    return standing.kind == LEAVE_DELETION && leave_request_stands(standing, request->wall_ms);
}

bool hold_renews_request(const struct hold_case *request, enum leave_kind kind)
{
    struct leave_request standing = leave_request_read(request->pod);
    return !is_being_deleted(request) &&
           (standing.kind != kind || request->wall_ms - standing.made_ms >= LEAVE_REQUEST_REFRESH_MS);
}

static bool stays(const struct cluster_objects *objects, const char *pod_name)
{
    for (size_t i = 0; i < objects->pod_count; i++)
        if (text_equal(objects->pods[i]->meta.name, pod_name))
            return !objects->pods[i]->meta.deleting;
    return false;
}

static bool can_hand_over(const struct cluster_objects *objects, const struct pod *pod)
{
    const struct status *status = &objects->record->status;
    const struct status_member *self = record_find_row(objects->record, pod->meta.name);
    if (status->paused_ms || !self || !text_equal(self->role, "primary") || !text_equal(self->state, "up"))
        return false;
    for (size_t i = 0; i < status->member_count; i++) {
        const struct status_member *mate = &status->members[i];
        if (mate->shard == self->shard && text_equal(mate->link, "up") && stays(objects, mate->pod))
            return true;
    }
    return false;
}

struct leave_request hold_deletion_request(const struct hold_case *request)
{
    if (request->dry_run || request->pod->meta.deleting || !request->objects->record ||
        !hold_applies(request) || request->workload->replicas == 0)
        return (struct leave_request){0};
    if (is_being_deleted(request))
        return leave_request_read(request->pod);
    return can_hand_over(request->objects, request->pod)
               ? (struct leave_request){LEAVE_DELETION, request->wall_ms}
               : (struct leave_request){0};
}
