#include "server/cli/replace.h"

#include <signal.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "policy/commands/replacement.h"
#include "policy/model/keys.h"
#include "policy/model/leave_request.h"
#include "policy/model/timing.h"
#include "server/cli/member.h"
#include "server/kube/pods.h"

enum {
    MAX_JSON = 1 << 20,
    AWAIT_RELEASE_MS = AWAIT_DRAIN_MS + 30000, /* a handover to a cordoned node takes longest */
    FORBIDDEN = 403,
    CONFLICT = 409
};

#define CLAIMS "persistentvolumeclaims"

static const struct json_shape metadata_shape[] = {{"metadata", meta_shape}, {0}};

struct claim {
    const char *name, *uid; /* "" if it was gone before we came */
};

struct session {
    struct dialogue dialogue;
    struct member member;
    struct replacement plan; /* as the user agreed to it */
    struct claim *claims;
    const char *request; /* the leave request that we last wrote, or NULL */
    int64_t requested_ms, agreed_ms;
    const char *next_pod, *next_host;
};

/* One look at all that the decision needs. */
struct sight {
    struct replace_case facts;
    int64_t wall_ms; /* by the API server, as the user's clock may be far from the reconciler's */
};

static bool get(struct session *session, struct arena *arena, const char *api, const char *resource,
                const char *name, const struct json_shape *shape, struct kube_answer *answer)
{
    const struct status_query *query = &session->member.query;
    return kube_get(query->kube, arena, (struct kube_name){api, query->namespace, resource, name}, shape, 0,
                    answer);
}

static bool may_pass(const struct kube_answer *answer)
{
    return answer->status == 0 || answer->status == 429 || answer->status >= 500;
}

static bool fail(struct session *session, const char *attempt, const struct kube_answer *answer)
{
    return dialogue_end(&session->dialogue, OUTCOME_ERROR, "cannot %s: %s", attempt, answer->error.text);
}

static bool read_workload(struct session *session, struct arena *arena, struct sight *sight)
{
    const struct workload *workload = session->member.workload;
    struct replace_case *facts = &sight->facts;
    struct kube_answer answer;
    if (!get(session, arena, "/apis/apps/v1", workload_kind_resource(workload->kind), workload->meta.name,
             NULL, &answer))
        return fail(session, "read the workload", &answer);
    sight->wall_ms = answer.date_ms ? answer.date_ms : clock_wall_ms();
    facts->workload = workload_decode(arena, workload->kind, answer.object);
    json_object *templates = json_at(answer.object, "spec.volumeClaimTemplates");
    for (size_t i = 0; i < json_count(templates); i++)
        *ARENA_PUSH(arena, facts->claim_templates, facts->claim_template_count) =
            json_copy(arena, json_item(templates, i), "metadata.name");
    return true;
}

/* Without the right to read nodes, a node counts as alive. */
static bool read_host(struct session *session, struct arena *arena, struct replace_case *facts)
{
    static const struct json_shape status_shape[] = {{"conditions", NULL}, {0}};
    static const struct json_shape shape[] = {{"status", status_shape}, {0}};
    const char *name = facts->pod->spec.node_name;
    struct kube_call call = {.path = arena_printf(arena, "/api/v1/nodes/%s", kube_escape(arena, name)),
                             .shape = shape};
    struct kube_answer answer;
    if (!*name)
        return true;
    if (!kube_call(session->member.query.kube, arena, &call, &answer)) {
        facts->host_is_silent = answer.not_found;
        return answer.not_found || answer.status == FORBIDDEN || fail(session, "read the node", &answer);
    }
    json_object *conditions = json_at(answer.object, "status.conditions");
    for (size_t i = 0; i < json_count(conditions); i++)
        facts->host_is_silent |= text_equal(json_text(json_item(conditions, i), "type"), "Ready") &&
                                 text_equal(json_text(json_item(conditions, i), "status"), "Unknown");
    return true;
}

static bool look(struct session *session, struct arena *arena, struct sight *sight)
{
    const struct meta *pod = &session->member.pod->meta;
    struct replace_case *facts = &sight->facts;
    struct kube_answer answer;
    *sight = (struct sight){.facts.record = member_await_record(&session->member, &session->dialogue, arena)};
    if (!facts->record || !read_workload(session, arena, sight))
        return false;
    if (!member_list_pods(&session->member, arena, "", &facts->pods, &facts->pod_count, &answer))
        return fail(session, "list the pods", &answer);
    for (size_t i = 0; i < facts->pod_count; i++)
        if (text_equal(facts->pods[i]->meta.uid, pod->uid))
            facts->pod = facts->pods[i];
    if (facts->pod)
        return read_host(session, arena, facts);
    dialogue_end(&session->dialogue, OUTCOME_REFUSED,
                 "%s has gone meanwhile, and its claims were left alone. Run this command again", pod->name);
    return false;
}

struct deletion {
    const char *resource, *name, *uid;
    const char *resource_version; /* or NULL */
    bool by_force, dry_run;
};

/* True also if that very object is gone, or has changed since `resource_version`. */
static bool send_delete(struct session *session, struct deletion what, struct kube_answer *answer)
{
    struct arena arena = {0};
    struct buf *body = buf_new(&arena, MAX_JSON);
    json_open_object(body, NULL);
    json_open_object(body, "preconditions");
    json_put_text(body, "uid", what.uid);
    if (what.resource_version)
        json_put_text(body, "resourceVersion", what.resource_version);
    json_close_object(body);
    if (what.by_force)
        json_put_int(body, "gracePeriodSeconds", 0);
    if (what.dry_run)
        json_put_raw(body, "dryRun", "[\"All\"]");
    json_close_object(body);
    const char *path = arena_printf(&arena, "/api/v1/namespaces/%s/%s/%s",
                                    kube_escape(&arena, session->member.query.namespace), what.resource,
                                    kube_escape(&arena, what.name));
    bool deleted =
        kube_call(session->member.query.kube, &arena,
                  &(struct kube_call){KUBE_DELETE, path, buf_text(body), metadata_shape, 0}, answer);
    answer->object = NULL;
    arena_free(&arena);
    return deleted || answer->not_found || answer->status == CONFLICT;
}

/* The claims go first. They stay until their pod has gone, and then no next pod can start on them. */
static bool delete_member(struct session *session, bool by_force, bool dry_run)
{
    const struct meta *pod = &session->member.pod->meta;
    struct kube_answer answer;
    for (size_t i = 0; i < session->plan.claim_count; i++) {
        const struct claim *claim = &session->claims[i];
        if (*claim->uid &&
            !send_delete(session, (struct deletion){CLAIMS, claim->name, claim->uid, .dry_run = dry_run},
                         &answer))
            return fail(session, "delete its claim", &answer);
    }
    return send_delete(session, (struct deletion){"pods", pod->name, pod->uid, NULL, by_force, dry_run},
                       &answer) ||
           fail(session,
                dry_run ? "delete the pod"
                        : "delete the pod, whose claims are to go with it. Run this command again",
                &answer);
}

static bool read_claim(struct session *session, struct arena *arena, const char *name, const char **uid,
                       struct kube_answer *answer)
{
    bool found = get(session, arena, "/api/v1", CLAIMS, name, metadata_shape, answer);
    *uid = json_copy(arena, found ? answer->object : NULL, "metadata.uid");
    return found || answer->not_found;
}

static const char *describe(struct session *session, struct arena *arena)
{
    bool sharded = session->member.workload->settings.mode == MODE_CLUSTER;
    struct dialogue *dialogue = &session->dialogue;
    const struct replacement *plan = &session->plan;
    const struct pod *pod = session->member.pod;
    const char *name = pod->meta.name, *kept = NULL;
    if (plan->hands_over)
        dialogue_plan(dialogue, "hand-over", name,
                      arena_printf(arena, "Hand %s over to a replica.", plan->group));
    for (size_t i = 0; i < plan->claim_count; i++)
        if (*session->claims[i].uid)
            dialogue_plan(dialogue, "delete-claim", plan->claims[i],
                          arena_printf(arena, "Delete claim %s, with its data.", plan->claims[i]));
    for (size_t i = 0; i < plan->kept_count; i++)
        kept = arena_join(arena, kept, ", ", plan->kept[i]);
    dialogue_plan(dialogue, plan->by_force ? "force-delete-pod" : "delete-pod", name,
                  arena_printf(arena, "Delete pod %s%s%s.", name,
                               plan->by_force
                                   ? arena_printf(arena, " by force, as %s is silent", pod->spec.node_name)
                                   : "",
                               kept ? arena_printf(arena, ", and keep %s", kept) : ""));
    dialogue_plan(dialogue, "wait", pod->member, "Wait until its next pod is in sync.");
    const char *copy = plan->hands_over ? "It is the primary, and a replica is in sync"
                       : *plan->source  ? arena_printf(arena, "Its primary %s has the keys", plan->source)
                                        : "The shard has no keys yet";
    return arena_printf(arena, "Replace %s, in %s%s/%s. %s.", name,
                        sharded ? arena_printf(arena, "%s of ", plan->group) : "",
                        session->member.query.namespace, session->member.query.cluster, copy);
}

static bool propose(struct session *session)
{
    struct dialogue *dialogue = &session->dialogue;
    struct arena *arena = &dialogue->arena;
    struct replacement *plan = &session->plan;
    struct sight sight;
    struct error refusal;
    struct kube_answer answer;
    if (!look(session, arena, &sight))
        return false;
    if (!replacement_decide(arena, &sight.facts, plan, &refusal))
        return dialogue_end(dialogue, OUTCOME_REFUSED, "will not replace %s: %s", sight.facts.pod->meta.name,
                            refusal.text);
    session->claims = ARENA_NEW(arena, struct claim, plan->claim_count);
    for (size_t i = 0; i < plan->claim_count; i++) {
        session->claims[i].name = plan->claims[i];
        if (!read_claim(session, arena, plan->claims[i], &session->claims[i].uid, &answer))
            return fail(session, "read its claim", &answer);
    }
    /* A right that is missing must show now, and not between the claims and the pod. */
    if (!delete_member(session, plan->by_force, true) || !dialogue_agree(dialogue, describe(session, arena)))
        return false;
    /* The question may have stood for hours, so the reconciler has to show once more that it lives. */
    if (!dialogue->options->yes)
        status_forget_signs_of_life(&session->member.query);
    return true;
}

static bool put_request(struct session *session, const char *request, struct kube_answer *answer)
{
    struct pair annotation = {ANNOTATION_LEAVE, request};
    session->request = request;
    return pods_patch_metadata(session->member.query.kube, &session->member.pod->meta,
                               &(struct pod_metadata){.annotations = {&annotation, 1}}, 0, answer);
}

/* As the webhook does for an eviction. An eviction itself would pass unchecked while the webhook is away,
 * and would take the pod before its claims. */
static bool ask_to_leave(struct session *session, int64_t wall_ms)
{
    struct kube_answer answer;
    if (session->request && wall_ms - session->requested_ms < LEAVE_REQUEST_REFRESH_MS)
        return true;
    session->requested_ms = wall_ms;
    struct leave_request request = {LEAVE_EVICTION, wall_ms};
    return put_request(session, leave_request_write(&session->dialogue.arena, request), &answer) ||
           fail(session, "ask the reconciler to let the pod go", &answer);
}

/* Stopped halfway, the member would run on with a claim that goes at its next restart. */
static bool delete_uninterrupted(struct session *session, bool by_force)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool deleted = delete_member(session, by_force, false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return deleted;
}

static bool has_same_claims(const struct replacement *a, const struct replacement *b)
{
    bool same = a->claim_count == b->claim_count;
    for (size_t i = 0; same && i < a->claim_count; i++)
        same = text_equal(a->claims[i], b->claims[i]);
    return same;
}

/* What still stands in the way after this long needs a person, however much of --timeout is left. */
static bool await_release(struct session *session, const char *obstacle)
{
    if (clock_steady_ms() - session->agreed_ms <
        AWAIT_RELEASE_MS + session->member.workload->settings.client_grace_ms)
        return dialogue_wait(&session->dialogue, obstacle);
    return dialogue_end(&session->dialogue, OUTCOME_REFUSED, "will not replace %s: %s",
                        session->member.pod->meta.name, obstacle);
}

/* The decision is made again on each look, so the deletion follows one that is milliseconds old. */
static bool try_to_delete(struct session *session, struct arena *arena, bool *deleted)
{
    struct dialogue *dialogue = &session->dialogue;
    struct sight sight;
    struct replacement now;
    struct error refusal;
    if (!look(session, arena, &sight))
        return false;
    /* In the middle of a handover there may seem to be no primary, or two. */
    if (!replacement_decide(arena, &sight.facts, &now, &refusal))
        return await_release(session, refusal.text);
    if (!has_same_claims(&now, &session->plan))
        return dialogue_end(dialogue, OUTCOME_REFUSED, "the workload's claims have changed meanwhile");
    const char *awaited = replacement_awaited(arena, &sight.facts, &now, sight.wall_ms);
    if (awaited)
        return (!now.needs_grant || ask_to_leave(session, sight.wall_ms)) && await_release(session, awaited);
    if (!delete_uninterrupted(session, now.by_force && session->plan.by_force))
        return false;
    if (session->plan.hands_over)
        dialogue_say(dialogue, "%s has taken over %s.", now.source, now.group);
    dialogue_say(dialogue, "Deleted %s%s.", sight.facts.pod->meta.name,
                 now.claim_count > 1 ? " and its claims"
                 : now.claim_count   ? " and its claim"
                                     : "");
    return *deleted = true;
}

static bool delete_when_safe(struct session *session)
{
    bool going = true, deleted = false;
    session->agreed_ms = clock_steady_ms();
    while (going && !deleted) {
        struct arena arena = {0};
        going = try_to_delete(session, &arena, &deleted);
        arena_free(&arena);
    }
    /* If this fails, the request lapses by itself. */
    if (!deleted && session->request)
        put_request(session, NULL, &(struct kube_answer){0});
    return deleted;
}

/* The pod is read first: a claim that is missing after that was not made for it. */
static bool look_at_rebuild(struct session *session, struct arena *arena, struct rebuild_case *now,
                            struct kube_answer *answer)
{
    struct member *member = &session->member;
    const struct pod **pods;
    const char *doubt, *uid;
    size_t count;
    *now = (struct rebuild_case){.record = member_record(member, arena, &doubt),
                                 .old_uid = member->pod->meta.uid};
    if (!member_list_pods(member, arena, member->workload->selector, &pods, &count, answer))
        return false;
    for (size_t i = 0; i < count; i++)
        if (text_equal(pods[i]->member, member->pod->member) &&
            (!now->pod || now->pod->meta.deleting || now->pod->finished))
            now->pod = pods[i];
    for (size_t i = 0; i < session->plan.claim_count; i++) {
        const struct claim *claim = &session->claims[i];
        if (!read_claim(session, arena, claim->name, &uid, answer))
            return false;
        if (!*uid)
            now->missing = claim->name;
        else if (text_equal(uid, claim->uid))
            now->lingering = claim->name;
    }
    return true;
}

static bool follow(struct session *session, struct arena *arena)
{
    struct dialogue *dialogue = &session->dialogue;
    struct rebuild_case now;
    struct kube_answer answer;
    if (!look_at_rebuild(session, arena, &now, &answer))
        return may_pass(&answer) ? dialogue_wait(dialogue, answer.error.text)
                                 : fail(session, "follow the next pod", &answer);
    struct rebuild rebuild = replacement_follow(arena, &now);
    if (rebuild.step == REBUILD_WAIT || !now.pod)
        return dialogue_wait(dialogue, rebuild.message);
    const struct meta *pod = &now.pod->meta;
    if (rebuild.step == REBUILD_DELETE_AGAIN) {
        if (!send_delete(
                session,
                (struct deletion){"pods", pod->name, pod->uid, .resource_version = pod->resource_version},
                &answer) &&
            !may_pass(&answer))
            return fail(session, "delete the pod again", &answer);
        return dialogue_wait(dialogue, arena_printf(arena, "%s, and is deleted again", rebuild.message));
    }
    session->next_pod = arena_strdup(&dialogue->arena, pod->name);
    session->next_host = arena_strdup(&dialogue->arena, now.pod->spec.node_name);
    return dialogue_end(dialogue, rebuild.step == REBUILD_DONE ? OUTCOME_DONE : OUTCOME_UNFINISHED, "%s",
                        rebuild.message);
}

int replace_run(const struct options *options)
{
    struct session session = {.dialogue = {.options = options}};
    const struct member *member = &session.member;
    bool deleted =
        member_open(&session.member, &session.dialogue) && propose(&session) && delete_when_safe(&session);
    for (bool going = deleted; going;) {
        struct arena arena = {0};
        going = follow(&session, &arena);
        arena_free(&arena);
    }
    struct buf *json = buf_new(&session.dialogue.arena, MAX_JSON);
    member_open_json(member, options, json);
    json_put_bool(json, "deleted", deleted);
    json_put_text(json, "nextPod", session.next_pod);
    json_put_text(json, "nextNode", session.next_host);
    member_close(&session.member);
    return dialogue_close(&session.dialogue, json);
}
