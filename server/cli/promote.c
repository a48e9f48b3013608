#include "server/cli/promote.h"

#include "base/clock.h"
#include "base/json_write.h"
#include "policy/commands/promotion.h"
#include "policy/model/keys.h"
#include "policy/model/promotion_request.h"
#include "server/cli/member.h"
#include "server/kube/pods.h"

enum {
    MAX_JSON = 1 << 20
};

struct session {
    struct dialogue dialogue;
    struct member member;
    struct promotion plan;
    int64_t clock_offset_ms; /* of the API server, as the user's clock may be far from the reconciler's */
    int64_t first_asked_ms, last_asked_ms;
    int64_t kept_until_ms;
};

static int64_t now_ms(const struct session *session)
{
    return clock_wall_ms() + session->clock_offset_ms;
}

/* A dry run of the patch shows that the user may send it, and its answer has the API server's time. */
static bool try_patch(struct session *session)
{
    struct arena *arena = &session->dialogue.arena;
    const struct meta *pod = &session->member.pod->meta;
    const char *path = arena_printf(arena, "/api/v1/namespaces/%s/pods/%s?dryRun=All",
                                    kube_escape(arena, pod->namespace), kube_escape(arena, pod->name));
    struct kube_answer answer;
    if (!kube_call(session->member.query.kube, arena,
                   &(struct kube_call){KUBE_MERGE_PATCH, path, "{}", NULL, 0}, &answer))
        return dialogue_end(&session->dialogue, OUTCOME_ERROR, "cannot annotate the pod: %s",
                            answer.error.text);
    session->clock_offset_ms = answer.date_ms ? answer.date_ms - clock_wall_ms() : 0;
    return true;
}

static const char *describe(struct session *session)
{
    struct dialogue *dialogue = &session->dialogue;
    struct arena *arena = &dialogue->arena;
    const struct promotion *plan = &session->plan;
    const struct status_query *query = &session->member.query;
    const char *name = session->member.pod->meta.name;
    int64_t keep_ms = dialogue->options->keep_ms;
    bool leads = text_equal(plan->primary, name);
    if (!leads)
        dialogue_plan(dialogue, "hand-over", plan->primary,
                      arena_printf(arena, "Pause writes on %s until %s has them all, and swap their roles.",
                                   plan->primary, name));
    dialogue_plan(dialogue, keep_ms ? "keep" : "free", name,
                  keep_ms ? arena_printf(arena, "Keep %s in that role until about %s.", name,
                                         timestamp_format(now_ms(session) + keep_ms, 0).text)
                          : "Leave shardwarden free to move that role.");
    const char *title = arena_printf(arena, leads ? "%s is %s in %s/%s already." : "Make %s %s in %s/%s.",
                                     name, plan->role, query->namespace, query->cluster);
    return plan->caution ? arena_printf(arena, "%s %s.", title, plan->caution) : title;
}

static bool propose(struct session *session)
{
    struct dialogue *dialogue = &session->dialogue;
    const struct pod *pod = session->member.pod;
    const struct record *record = member_await_record(&session->member, dialogue, &dialogue->arena);
    struct error refusal;
    if (!record)
        return false;
    if (!promotion_decide(&dialogue->arena, record, pod, &session->plan, &refusal))
        return dialogue_end(dialogue, OUTCOME_REFUSED, "will not promote %s: %s", pod->meta.name,
                            refusal.text);
    if (!try_patch(session))
        return false;
    /* The API server tells whole seconds, and a request counts only if it is later than the last. */
    int64_t last_ms = record_find_tenure(record, session->plan.shard)->asked_ms;
    if (now_ms(session) <= last_ms)
        session->clock_offset_ms += last_ms - now_ms(session) + 1;
    return dialogue_begin(dialogue, describe(session));
}

static bool put_request(struct session *session, const char *request, struct kube_answer *answer)
{
    struct pair annotation = {ANNOTATION_PROMOTE, request};
    return pods_patch_metadata(session->member.query.kube, &session->member.pod->meta,
                               &(struct pod_metadata){.annotations = {&annotation, 1}}, 0, answer);
}

static bool ask(struct session *session, struct arena *arena)
{
    struct promotion_request request = {now_ms(session), session->dialogue.options->keep_ms};
    struct kube_answer answer;
    if (request.made_ms - session->last_asked_ms < PROMOTION_REQUEST_REFRESH_MS)
        return true;
    if (!put_request(session, promotion_request_write(arena, request), &answer))
        return dialogue_end(&session->dialogue, OUTCOME_ERROR, "cannot annotate the pod: %s",
                            answer.error.text);
    session->last_asked_ms = request.made_ms;
    session->first_asked_ms = session->first_asked_ms ? session->first_asked_ms : request.made_ms;
    return true;
}

static bool follow(struct session *session, struct arena *arena)
{
    struct dialogue *dialogue = &session->dialogue;
    const struct pod *pod = session->member.pod, *now;
    const char *doubt;
    struct error error;
    const struct record *record = member_record(&session->member, arena, &doubt);
    if (!record)
        return dialogue_wait(dialogue, doubt);
    struct promotion_progress progress =
        promotion_follow(arena, record, pod, &session->plan, session->first_asked_ms);
    if (progress.step == PROMOTION_DONE)
        session->kept_until_ms = record_find_tenure(record, session->plan.shard)->kept_until_ms;
    if (progress.step == PROMOTION_DONE || progress.step == PROMOTION_FAILED)
        return dialogue_end(dialogue, progress.step == PROMOTION_DONE ? OUTCOME_DONE : OUTCOME_UNFINISHED,
                            "%s", progress.message);
    if (!pods_fetch(session->member.query.kube, arena, pod->meta.namespace, pod->meta.name, &now, &error))
        return dialogue_wait(dialogue, error.text);
    if (!now || now->meta.deleting || !text_equal(now->meta.uid, pod->meta.uid))
        return dialogue_end(dialogue, OUTCOME_UNFINISHED, "%s was deleted meanwhile", pod->meta.name);
    return (progress.step == PROMOTION_SETTLING || ask(session, arena)) &&
           dialogue_wait(dialogue, progress.message);
}

int promote_run(const struct options *options)
{
    struct session session = {.dialogue = {.options = options}};
    const struct member *member = &session.member;
    bool asked = member_open(&session.member, &session.dialogue) && propose(&session) &&
                 ask(&session, &session.dialogue.arena);
    for (bool going = asked; going;) {
        struct arena arena = {0};
        going = follow(&session, &arena);
        arena_free(&arena);
    }
    /* If this fails, the request lapses by itself. */
    if (asked && session.dialogue.outcome != OUTCOME_DONE)
        put_request(&session, NULL, &(struct kube_answer){0});
    struct buf *json = buf_new(&session.dialogue.arena, MAX_JSON);
    member_open_json(member, options, json);
    json_put_text(json, "previousPrimary", session.plan.primary);
    json_put_text(json, "keptUntil",
                  session.kept_until_ms ? timestamp_format(session.kept_until_ms, 0).text : NULL);
    member_close(&session.member);
    return dialogue_close(&session.dialogue, json);
}
