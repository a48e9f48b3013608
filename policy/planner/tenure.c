#include "policy/planner/tenure.h"

#include "base/clock.h"
#include "policy/model/promotion_request.h"

#define UNWELL "unwell primary"
#define LINKED "linked to a well primary"

static struct record_tenure *tenure_of(const struct plan *plan, const struct shard *shard)
{
    return &plan->tenures[shard - plan->topology->shards];
}

static void forget_heir(struct record_tenure *tenure)
{
    tenure->heir = tenure->heir_cause = tenure->heir_detail = "";
    tenure->heir_ms = 0;
}

static const struct node *process_of(const struct shard *shard, const char *run_id)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (shard->members[i]->up && text_equal(shard->members[i]->report->run_id, run_id))
            return shard->members[i];
    return NULL;
}

/* It answers us, and its shard-mates do not doubt it, so no election can be replacing it. */
static bool is_well(const struct topology *topology, const struct node *node)
{
    for (size_t i = 0; topology_is_in(topology, IN_CLUSTER) && i < node->shard->member_count; i++) {
        const struct node *mate = node->shard->members[i];
        const struct peer *line = mate->up ? mate->sees[node - topology->nodes] : NULL;
        if (line && line->flags & (PEER_SUSPECTED | PEER_FAILED))
            return false;
    }
    return true;
}

static void note_calm(struct plan *plan, const struct shard *shard, const struct record_tenure *tenure)
{
    const struct node *primary = process_of(shard, tenure->run_id);
    if (!primary || !is_well(plan->topology, primary)) {
        history_stamp(plan->history, UNWELL, tenure->run_id);
        return;
    }
    for (size_t i = 0; primary == shard->head && i < shard->member_count; i++)
        if (shard->members[i]->linked)
            history_stamp(plan->history, LINKED, shard->members[i]->report->run_id);
}

/* A failover does not wait for the record, so that we sent one is also remembered outside it. */
static enum cause cause_of_change(struct plan *plan, const struct record_tenure *tenure,
                                  const struct node *head)
{
    if (text_equal(tenure->heir, head->id))
        return cause_parse(tenure->heir_cause);
    for (enum cause cause = CAUSE_FAILOVER; cause <= CAUSE_TAKEOVER; cause++)
        if (history_age(plan->history, causes[cause].name, head->id) < HEIR_TAKES_OVER_MS)
            return cause;
    const struct node *old = process_of(head->shard, tenure->run_id);
    if (!old || history_age(plan->history, UNWELL, tenure->run_id) < JUST_SEEN_MS)
        return CAUSE_ELECTION;
    bool was_calm = history_age(plan->history, LINKED, head->report->run_id) < JUST_SEEN_MS;
    return was_calm && old->slots.count == 0 ? CAUSE_MANUAL : CAUSE_UNKNOWN;
}

static void add_change(struct plan *plan, const struct record_tenure *tenure, const struct node *head,
                       enum cause cause)
{
    struct arena *arena = plan->arena;
    bool is_sharded = topology_is_in(plan->topology, IN_CLUSTER);
    const char *role =
        is_sharded ? arena_printf(arena, "the primary of shard %d", tenure->shard) : "the primary";
    const char *detail = text_equal(tenure->heir, head->id) ? tenure->heir_detail : "";
    *ARENA_PUSH(arena, plan->changes, plan->change_count) = (struct record_change){
        .time_ms = plan->topology->snapshot->wall_ms,
        .kind = "primary",
        .shard = is_sharded ? tenure->shard : NO_INDEX,
        .from = tenure->member,
        .to = head->pod->member,
        .cause = causes[cause].name,
        .message = arena_printf(arena, "%s replaced %s as %s: %s%s%s", head->pod->member, tenure->member,
                                role, causes[cause].sentence, *detail ? "; " : "", detail),
    };
}

static void pass_to(struct plan *plan, struct record_tenure *tenure, const struct node *head)
{
    if (text_equal(tenure->run_id, head->report->run_id))
        return;
    tenure->kept_until_ms = 0;
    if (*tenure->member && !text_equal(tenure->member, head->pod->member)) {
        /* The signs fade, and the record may take several passes to write. */
        enum cause cause = (enum cause)history_first_value(plan->history, "cause", head->report->run_id,
                                                           cause_of_change(plan, tenure, head));
        add_change(plan, tenure, head, cause);
        if (cause == CAUSE_MANUAL)
            tenure->kept_until_ms = plan->topology->snapshot->wall_ms + MANUAL_CHOICE_LASTS_MS;
    }
    tenure->member = head->pod->member;
    tenure->run_id = head->report->run_id;
    forget_heir(tenure);
}

static const struct node *last_to_ask(const struct plan *plan, const struct shard *shard)
{
    const struct node *last = NULL;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (tenure_has_open_request(plan, node) &&
            (!last || promotion_request_read(node->pod).made_ms > promotion_request_read(last->pod).made_ms))
            last = node;
    }
    return last;
}

static void follow(struct plan *plan, const struct node *head)
{
    struct record_tenure *tenure = tenure_of(plan, head->shard);
    pass_to(plan, tenure, head);
    if (last_to_ask(plan, head->shard) != head)
        return;
    struct promotion_request request = promotion_request_read(head->pod);
    tenure->asked_ms = request.made_ms;
    tenure->kept_until_ms = request.keep_ms ? plan->topology->snapshot->wall_ms + request.keep_ms : 0;
}

void tenure_review(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    int64_t now_ms = topology->snapshot->wall_ms;
    plan->tenure_count = topology->shard_count;
    plan->tenures = ARENA_NEW(plan->arena, struct record_tenure, plan->tenure_count);
    EACH_SHARD (shard, topology) {
        struct record_tenure *tenure = tenure_of(plan, shard);
        const struct record_tenure *recorded = record_find_tenure(topology->record, shard->index);
        bool is_emptied =
            topology_is_in(topology, IN_CLUSTER) && !shard->owner && topology->unowned.count == 0;
        *tenure = recorded && !is_emptied ? *recorded
                                          : (struct record_tenure){shard->index, "", "", 0, 0, "", "", "", 0};
        note_calm(plan, shard, tenure);
        if (shard->owner && shard_is_serving(shard))
            follow(plan, shard->head);
        if (tenure->kept_until_ms <= now_ms)
            tenure->kept_until_ms = 0;
        if (shard_is_serving(shard) && shard->operation.phase == PHASE_IDLE &&
            now_ms - tenure->heir_ms >= HEIR_TAKES_OVER_MS)
            forget_heir(tenure);
    }
}

void tenure_conclude(struct plan *plan)
{
    if (plan->crowned)
        follow(plan, plan->crowned);
}

void tenure_expect(struct plan *plan, const struct node *heir, enum cause cause, const char *detail)
{
    struct record_tenure *tenure = tenure_of(plan, heir->shard);
    int64_t now_ms = plan->topology->snapshot->wall_ms;
    history_stamp(plan->history, causes[cause].name, heir->id);
    /* A handover that has begun goes on when its cause has gone, and then looks like a failback. */
    bool is_same = text_equal(tenure->heir, heir->id);
    if (!is_same || cause != CAUSE_FAILBACK) {
        tenure->heir_cause = causes[cause].name;
        tenure->heir_detail = detail;
    }
    /* Each change is a write to the record. */
    if (!is_same || now_ms - tenure->heir_ms >= FAILOVER_TIMEOUT_MS)
        tenure->heir_ms = now_ms;
    tenure->heir = heir->id;
}

enum cause tenure_cause_of_need(const struct node *head)
{
    if (head->report->save_failure)
        return CAUSE_SAVE_FAILURE;
    if (!head->wanted || head->bound_for)
        return CAUSE_SCALE_IN;
    return head->leave_request.kind == LEAVE_EVICTION  ? CAUSE_EVICTION
           : head->leave_request.kind == LEAVE_ROLLOUT ? CAUSE_ROLLOUT
                                                       : CAUSE_DELETION;
}

bool tenure_has_open_request(const struct plan *plan, const struct node *node)
{
    struct promotion_request request = promotion_request_read(node->pod);
    return node->shard && promotion_request_stands(request, plan->topology->snapshot->wall_ms) &&
           request.made_ms > tenure_of(plan, node->shard)->asked_ms;
}

const struct node *tenure_nominee(const struct plan *plan, const struct shard *shard)
{
    const struct node *node = last_to_ask(plan, shard);
    return node == shard->head ? NULL : node;
}

int64_t tenure_kept_until(const struct plan *plan, const struct shard *shard)
{
    return tenure_of(plan, shard)->kept_until_ms;
}

const char *tenure_describe_keeping(struct plan *plan, const struct shard *shard)
{
    const struct record_tenure *tenure = tenure_of(plan, shard);
    return arena_printf(
        plan->arena,
        "A person made %s primary, so it stays that until %s. `shardwarden promote %s --for 0s` "
        "ends that sooner",
        tenure->member, timestamp_format(tenure->kept_until_ms, 0).text,
        shard->head ? shard->head->name : tenure->member);
}
