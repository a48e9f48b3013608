#include "policy/commands/replacement.h"

#include "policy/model/leave_request.h"

static bool is_up(const struct status_member *row)
{
    return text_equal(row->state, "up");
}

static bool is_in_sync(const struct status_member *row)
{
    return is_up(row) && text_equal(row->role, "replica") && text_equal(row->link, "up");
}

static bool describes(const struct status_member *row, const struct pod *pod)
{
    return row && text_equal(row->pod, pod->meta.name) && text_equal(row->ip, pod->ip) &&
           text_equal(row->host, pod->spec.node_name);
}

/* The record may be a pass behind the pods. */
static bool stays(const struct replace_case *request, const struct status_member *row)
{
    for (size_t i = 0; i < request->pod_count; i++)
        if (describes(row, request->pods[i]))
            return !request->pods[i]->meta.deleting && !request->pods[i]->finished;
    return false;
}

static bool check_workload(const struct replace_case *request, struct error *refusal)
{
    const struct pod *pod = request->pod;
    const struct workload *workload = request->workload;
    const char *kind = workload_kind_name(workload->kind), *manage = request->record->manage;
    if (!text_equal(manage, "full") && !text_equal(manage, "heal"))
        return error_set(refusal,
                         "under shardwarden.io/manage: %s nothing would join its next pod to the cluster. "
                         "Set that to heal or full first",
                         manage);
    bool is_wanted = workload->kind == WORKLOAD_STATEFULSET
                         ? workload_counts_pod(workload, pod->meta.name) &&
                               text_equal(pod->meta.owner_uid, workload->meta.uid)
                         : workload->replicas > 0;
    if (workload->meta.deleting || !is_wanted)
        return error_set(refusal, "%s %s no longer asks for it, so nothing would make it again", kind,
                         workload->meta.name);
    for (size_t i = 0; i < request->pod_count; i++) {
        const struct pod *other = request->pods[i];
        if (text_equal(other->member, pod->member) && !text_equal(other->meta.uid, pod->meta.uid) &&
            workload_kind_of(other) == workload->kind && !other->meta.deleting && !other->finished)
            return error_set(refusal, "%s %s already has another pod, %s", kind, workload->meta.name,
                             other->meta.name);
    }
    return true;
}

static bool is_made_again(struct arena *arena, const struct replace_case *request, const char *claim)
{
    for (size_t i = 0; i < request->claim_template_count; i++)
        if (text_equal(claim,
                       arena_printf(arena, "%s-%s", request->claim_templates[i], request->pod->meta.name)))
            return true;
    return false;
}

static const struct pod *other_user(const struct replace_case *request, const char *claim)
{
    for (size_t i = 0; i < request->pod_count; i++) {
        const struct pod *pod = request->pods[i];
        for (size_t j = 0; j < pod->spec.volume_count; j++)
            if (text_equal(pod->spec.volumes[j].claim_name, claim) &&
                !text_equal(pod->meta.uid, request->pod->meta.uid))
                return pod;
    }
    return NULL;
}

static bool choose_claims(struct arena *arena, const struct replace_case *request, struct replacement *plan,
                          struct error *refusal)
{
    const struct pod_spec *spec = &request->pod->spec;
    const char *fixed = NULL;
    for (size_t i = 0; i < spec->volume_count; i++) {
        const struct volume *volume = &spec->volumes[i];
        if (is_made_again(arena, request, volume->claim_name)) {
            const struct pod *user = other_user(request, volume->claim_name);
            if (user)
                return error_set(refusal, "pod %s uses claim %s too. Delete that pod first", user->meta.name,
                                 volume->claim_name);
            *ARENA_PUSH(arena, plan->claims, plan->claim_count) = volume->claim_name;
        } else if (*volume->claim_name) {
            fixed = volume->claim_name;
            *ARENA_PUSH(arena, plan->kept, plan->kept_count) = arena_printf(arena, "claim %s", fixed);
        } else if (volume->outlives_pod) {
            *ARENA_PUSH(arena, plan->kept, plan->kept_count) = arena_printf(arena, "volume %s", volume->name);
        }
    }
    if (fixed && plan->claim_count == 0)
        return error_set(refusal,
                         "nothing would make claim %s again, as it is from no volumeClaimTemplate. Create an "
                         "empty claim, and name that in %s %s; the rollout then rebuilds the member",
                         fixed, workload_kind_name(request->workload->kind), request->workload->meta.name);
    return true;
}

/* Such as one that a scale-out has added, and whose slots wait for this very member. */
static bool has_no_keys(struct arena *arena, const struct record *record, int shard)
{
    int elsewhere = 0;
    for (size_t i = 0; i < record->status.shard_count; i++)
        elsewhere += record->status.shards[i].index == shard ? 0 : record->status.shards[i].slot_count;
    for (size_t i = 0; i < record->move_count; i++)
        if (record->moves[i].to == shard && record->moves[i].keys_sent)
            return false;
    return record->formed && elsewhere == SLOT_COUNT &&
           record_operation_of(arena, record, shard).phase == PHASE_IDLE;
}

/* In mode replication a vote is on record before its promotion is sent, which may then have arrived. */
static bool may_have_led(const struct record *record, const char *member)
{
    if (text_equal(record->vote.member, member) || text_equal(record->reign.member, member))
        return true;
    for (size_t i = 0; i < record->identity_count; i++) {
        const struct record_identity *identity = &record->identities[i];
        if (text_equal(identity->member, member) && (identity->holds_slots || identity->may_lead))
            return true;
    }
    return false;
}

static bool is_failing_over(enum phase phase)
{
    return phase == PHASE_AWAITING_SUCCESSOR || phase == PHASE_ELECTING || phase == PHASE_TAKING_OVER;
}

/* Without cluster mode any server may call itself primary, as an empty one does after a restart. */
static bool reigns(const struct record *record, const struct status_member *primary)
{
    if (record_mode(record) == MODE_CLUSTER)
        return true;
    const struct record_identity *identity = record_find_identity(record, record->reign.run_id);
    return identity && identity->holds_slots && text_equal(identity->member, primary->member);
}

static bool find_copy(struct arena *arena, const struct replace_case *request,
                      const struct status_member *self, struct replacement *plan, struct error *refusal)
{
    const struct record *record = request->record;
    const struct status_member *primary = NULL;
    bool has_successor = false;
    size_t primaries = 0;
    for (size_t i = 0; i < record->status.member_count; i++) {
        const struct status_member *row = &record->status.members[i];
        if (row->shard != self->shard)
            continue;
        has_successor |= row != self && is_in_sync(row) && stays(request, row);
        if (text_equal(row->role, "primary")) {
            primary = row;
            primaries++;
        }
    }
    enum phase phase = record_operation_of(arena, record, self->shard).phase;
    if (primaries > 1 || phase == PHASE_REUNITING)
        return error_set(refusal, "%s has two primaries just now. Wait until it has one", plan->group);
    if (!is_up(self) && (primary == self || may_have_led(record, self->member)))
        return error_set(refusal,
                         "it does not answer, and may have keys of %s that no other member has. Wait "
                         "for a failover; `shardwarden status %s` says what holds that up",
                         plan->group, record->cluster);
    if (!primary || !is_up(primary) || !stays(request, primary) || is_failing_over(phase) ||
        !reigns(record, primary))
        return error_set(refusal,
                         "%s has no primary that serves, so this pod may have the last copy of the keys. "
                         "`shardwarden status %s` says what it waits for",
                         plan->group, record->cluster);
    if (primary == self && !has_successor)
        return error_set(refusal,
                         "it is the primary of %s, and no replica is in sync to take over. Add a "
                         "replica, or mend or replace the one that it has, first",
                         plan->group);
    plan->source = primary->pod;
    plan->hands_over = primary == self;
    return true;
}

bool replacement_decide(struct arena *arena, const struct replace_case *request, struct replacement *plan,
                        struct error *refusal)
{
    const struct pod *pod = request->pod;
    const struct status_member *self = record_find_row(request->record, pod->meta.name);
    *plan = (struct replacement){.shard = NO_INDEX, .source = ""};
    if (!check_workload(request, refusal) || !choose_claims(arena, request, plan, refusal))
        return false;
    if (!describes(self, pod) || self->shard == NO_INDEX)
        return error_set(refusal, "the record does not show this pod as a member yet. Try again in a moment");
    plan->shard = self->shard;
    plan->group = record_mode(request->record) == MODE_CLUSTER ? arena_printf(arena, "shard %d", self->shard)
                                                               : "the cluster";
    bool is_empty = has_no_keys(arena, request->record, self->shard);
    if (!is_empty && !find_copy(arena, request, self, plan, refusal))
        return false;
    /* The reconciler hears no request of a pod that is terminating, nor answers for a shard without a head.
     */
    plan->needs_grant = !pod->meta.deleting && (!is_empty || is_up(self));
    plan->by_force = request->host_is_silent && !is_up(self);
    return true;
}

const char *replacement_awaited(struct arena *arena, const struct replace_case *request,
                                const struct replacement *plan, int64_t wall_ms)
{
    const struct pod *pod = request->pod;
    const struct status_member *self = record_find_row(request->record, pod->meta.name);
    const struct record_leaving *grant = record_find_leaving(request->record, pod->meta.uid);
    bool is_granted = grant && !grant->revoked && wall_ms < grant->expires_ms - GRANT_MARGIN_MS;
    if (!plan->hands_over && (is_granted || !plan->needs_grant))
        return NULL;
    if (*self->hold)
        return arena_printf(arena, "%s is held: %s", pod->meta.name, self->hold);
    return arena_printf(arena, plan->hands_over ? "%s is to hand over" : "the reconciler is to let %s go",
                        pod->meta.name);
}

static bool has_run(const struct pod *pod)
{
    for (size_t i = 0; i < pod->spec.container_count; i++)
        if (!text_is_empty(pod->spec.containers[i].id))
            return true;
    return false;
}

/* A row names no uid, and the old pod had the same name, and perhaps the same address. */
static bool has_answered(const struct record *record, const struct pod *pod)
{
    for (size_t i = 0; i < record->identity_count; i++)
        if (text_equal(record->identities[i].pod_uid, pod->meta.uid))
            return true;
    return false;
}

static struct rebuild follow_sync(struct arena *arena, const struct record *record, const struct pod *pod)
{
    const char *name = pod->meta.name, *host = pod->spec.node_name;
    const struct status_member *row = record_find_row(record, name);
    if (!describes(row, pod) || !has_answered(record, pod))
        return (struct rebuild){REBUILD_WAIT, arena_printf(arena, "%s is starting on %s", name, host)};
    if (is_in_sync(row))
        return (struct rebuild){REBUILD_DONE, arena_printf(arena, "%s is in sync on %s", name, host)};
    if (is_up(row) &&
        ((text_equal(row->role, "primary") && reigns(record, row)) || has_no_keys(arena, record, row->shard)))
        return (struct rebuild){REBUILD_DONE, arena_printf(arena, "%s is up on %s", name, host)};
    return (struct rebuild){REBUILD_WAIT, arena_printf(arena, "%s is not in sync yet", name)};
}

struct rebuild replacement_follow(struct arena *arena, const struct rebuild_case *now)
{
    const struct pod *pod = now->pod;
    if (!pod)
        return (struct rebuild){REBUILD_WAIT, "its workload has yet to make the next pod"};
    const char *name = pod->meta.name;
    if (text_equal(pod->meta.uid, now->old_uid) || pod->meta.deleting)
        return (struct rebuild){REBUILD_WAIT, arena_printf(arena, "%s is stopping", name)};
    if (now->lingering && has_run(pod))
        return (struct rebuild){
            REBUILD_FAILED, arena_printf(arena, "%s has started on its old claim %s. Run this command again",
                                         name, now->lingering)};
    /* Only a pod that has a node keeps a claim from going. */
    if (now->lingering && !*pod->spec.node_name)
        return (struct rebuild){REBUILD_WAIT, arena_printf(arena, "claim %s has yet to go", now->lingering)};
    /* A StatefulSet makes claims as it makes a pod, and may have found the old ones still there. */
    if (now->lingering || (now->missing && !has_run(pod)))
        return (struct rebuild){REBUILD_DELETE_AGAIN,
                                arena_printf(arena, "%s was made before claim %s had gone", name,
                                             now->lingering ? now->lingering : now->missing)};
    if (*pod->unschedulable)
        return (struct rebuild){REBUILD_WAIT,
                                arena_printf(arena, "%s is Pending: %s", name, pod->unschedulable)};
    if (!*pod->spec.node_name)
        return (struct rebuild){REBUILD_WAIT, arena_printf(arena, "%s has no node yet", name)};
    return now->record ? follow_sync(arena, now->record, pod)
                       : (struct rebuild){REBUILD_WAIT, "no reconciler is keeping the record fresh"};
}
