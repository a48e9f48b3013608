#include "policy/status/losses.h"

#include <inttypes.h>
#include <time.h>

enum {
    MAX_LOSSES = 32 /* on record; the oldest has been an Event by the time that it is dropped */
};

bool losses_is_keeper(const struct owner *owner)
{
    const struct shard *shard = owner->node ? owner->node->shard : NULL;
    return owner->node &&
           (!shard || owner->node != shard->head || (shard_is_serving(shard) && !shard->head_may_lack_keys));
}

static bool is_on_record(const struct record *record, const char *message)
{
    for (size_t i = 0; i < record->lost_count; i++)
        if (text_equal(record->lost[i].message, message))
            return true;
    return false;
}

/* Only a new text makes an Event, so the time, or else a count, tells it from an earlier loss. */
void losses_add(struct plan *plan, const char *what)
{
    int64_t now_ms = plan->topology->snapshot->wall_ms;
    time_t seconds = now_ms / 1000;
    struct tm utc;
    gmtime_r(&seconds, &utc);
    const char *first =
        arena_printf(plan->arena, "At %02d:%02d:%02d UTC, %s", utc.tm_hour, utc.tm_min, utc.tm_sec, what);
    const char *message = first;
    for (int count = 2; is_on_record(plan->topology->record, message); count++)
        message = arena_printf(plan->arena, "%s (%d times in that second)", first, count);
    *ARENA_PUSH(plan->arena, plan->lost, plan->lost_count) = (struct record_loss){message, now_ms};
}

static void report(struct plan *plan, int shard, struct slots slots, const char *amount, const char *cause)
{
    losses_add(plan, arena_printf(plan->arena, "shard %d %s, in slots %s: %s", shard, amount,
                                  slots_abridge(plan->arena, slots), cause));
}

static const struct node *node_with_run(const struct topology *topology, const char *run_id)
{
    EACH_NODE (node, topology)
        if (node->up && text_equal(node->report->run_id, run_id))
            return node;
    return NULL;
}

/* The best that is known of where a process stopped. One that still runs shows it exactly, until it has
 * loaded its successor's data. */
static struct sighting last_word(const struct topology *topology, const char *run_id,
                                 const struct report *heir)
{
    const struct node *node = node_with_run(topology, run_id);
    const struct sighting *sighting = topology_sighting(topology, run_id);
    const char *stream = heir->previous_replication_id;
    /* One that kept other slots has gone on with its stream, if only by deleting keys. */
    if (node && node->slots.count)
        return (struct sighting){run_id, node->report->replication_id, .unseen_ms = INT64_MAX};
    if (node && node->report->replica && !node->report->never_synced &&
        text_is_empty(node->report->previous_replication_id))
        node = NULL; /* a full sync has replaced what it had */
    if (node && !text_is_empty(stream) && text_equal(node->report->replication_id, stream))
        return (struct sighting){run_id, stream, node->report->offset, .keys = node->report->keys};
    if (node && !text_is_empty(stream) && text_equal(node->report->previous_replication_id, stream))
        return (struct sighting){run_id, stream, node->report->previous_offset, .keys = node->report->keys};
    return sighting ? *sighting : (struct sighting){.unseen_ms = INT64_MAX};
}

bool losses_has_served_again(const struct topology *topology, const struct record_holding *holding,
                             const struct node *heir)
{
    if (holding->served_again)
        return true;
    const struct node *node = topology_node(topology, holding->id);
    if (node && node != heir && node->restarted && !text_equal(node->report->run_id, holding->run_id))
        return node->report->keys && node->report->uptime_s * 1000 > LAST_SECOND_MS;
    const struct record_identity *identity = record_find_identity(topology->record, holding->id);
    if (!identity || !identity->restarted || text_equal(identity->run_id, holding->run_id) ||
        text_equal(identity->run_id, heir->report->run_id))
        return false;
    const struct sighting *later = topology_sighting(topology, identity->run_id);
    return !later || later->keys || later->unseen_ms > LAST_SECOND_MS;
}

static const char *amount_of_step(struct plan *plan, const struct record_operation *step)
{
    return step->keys
               ? arena_printf(plan->arena, "may have lost about %" PRId64 " keys, of one step of a move",
                              step->keys)
               : "may have lost keys, of one step of a move";
}

/* NULL if the heir has all but the last second of what that process had. */
static const char *amount_lost(struct plan *plan, const struct record_holding *holding,
                               const struct node *heir, bool was_importing)
{
    const struct report *now = heir->report;
    struct sighting last = last_word(plan->topology, holding->run_id, now);
    bool continues = last.run_id && text_equal(last.replication_id, now->previous_replication_id);
    const struct sighting *seen = topology_sighting(plan->topology, holding->run_id);
    bool is_own_stream = !seen || text_equal(seen->replication_id, last.replication_id);
    bool is_from_its_log =
        text_equal(holding->id, heir->id) && now->aof && text_is_empty(now->previous_replication_id);
    bool is_exact = (continues || !holding->was_replaced) && is_own_stream &&
                    !losses_has_served_again(plan->topology, holding, heir) &&
                    last.unseen_ms <= (was_importing ? 0 : LAST_SECOND_MS) &&
                    (!was_importing || node_with_run(plan->topology, holding->run_id));
    if (is_from_its_log && (now->keys > 0 || last.keys == 0))
        return NULL;
    if (is_exact && (continues ? now->previous_offset >= last.offset : last.keys == 0))
        return NULL;
    if (last.keys > now->keys)
        return arena_printf(plan->arena, "lost about %" PRId64 " keys", last.keys - now->keys);
    if (continues && last.offset > now->previous_offset)
        return arena_printf(plan->arena, "lost about %" PRId64 " bytes of writes",
                            last.offset - now->previous_offset);
    if (was_importing && heir->shard->operation.keys && (continues || now->keys == 0))
        return amount_of_step(plan, &heir->shard->operation);
    if (continues)
        return "may have lost its latest writes";
    return now->keys == 0 ? "lost all the keys that it had" : "may have lost keys";
}

static void judge(struct plan *plan, const struct record_holding *holding, const struct node *heir,
                  struct slots slots, bool was_importing)
{
    const char *name = topology_name_of(plan->topology, holding->id);
    if (text_equal(holding->id, heir->id) && holding->was_replaced) {
        report(plan, holding->shard, slots, "may have lost keys",
               arena_printf(plan->arena, "%s serves them again, after a primary that we never saw", name));
        return;
    }
    const char *amount = amount_lost(plan, holding, heir, was_importing);
    if (amount)
        report(plan, holding->shard, slots, amount,
               text_equal(name, heir->name)
                   ? arena_printf(plan->arena, "%s came back without them, and no replica had them", name)
                   : arena_printf(plan->arena, "%s serves them in place of %s", heir->name, name));
}

/* The slots whose keys a step may have brought to the shard. Until an atomic import has ended, the source has
 * every key. */
static struct slots imported(struct plan *plan, const struct shard *shard)
{
    const struct record_operation *step = &shard->operation;
    return step->by_key ? step->incoming : slots_intersect(plan->arena, step->incoming, shard->head->slots);
}

/* Both are the primaries that they were, so somebody moved the slots, with their keys. */
static bool was_resharded(const struct topology *topology, const struct record_holding *holding,
                          const struct node *heir)
{
    const struct node *source = node_with_run(topology, holding->run_id);
    return source && heir->identity && text_equal(heir->identity->run_id, heir->report->run_id) &&
           !text_equal(heir->report->previous_replication_id, source->report->replication_id) &&
           (heir->shard->index != holding->shard || topology->settings->manage != MANAGE_FULL) &&
           heir->identity->shard != holding->shard;
}

static void compare_holding(struct plan *plan, const struct record_holding *holding)
{
    const struct topology *topology = plan->topology;
    for (const struct owner *owner = topology->owners; owner != topology->owners + topology->owner_count;
         owner++) {
        const struct node *heir = owner->node;
        if (!slots_overlap(holding->slots, owner->slots) || !losses_is_keeper(owner) || !heir->shard ||
            (text_equal(holding->run_id, heir->report->run_id) && !holding->was_replaced) ||
            was_resharded(topology, holding, heir))
            continue;
        const struct record_operation *step = &heir->shard->operation;
        struct slots passed = slots_intersect(plan->arena, holding->slots, owner->slots);
        bool was_importing = heir == heir->shard->head && text_equal(holding->run_id, step->target_run) &&
                             imported(plan, heir->shard).count;
        if (was_importing)
            passed = slots_union(plan->arena, passed, imported(plan, heir->shard));
        else if (heir == heir->shard->head)
            passed = slots_subtract(plan->arena, passed, step->incoming);
        if (passed.count)
            judge(plan, holding, heir, passed, was_importing);
    }
}

static struct record_holding holding_of_step(const struct shard *target, struct slots slots)
{
    const struct record_operation *step = &target->operation;
    return (struct record_holding){
        .shard = target->index, .id = step->target_id, .run_id = step->target_run, .slots = slots};
}

/* For a target that had no slots before. */
static void compare_first_step(struct plan *plan, const struct shard *shard)
{
    const struct record *record = plan->topology->record;
    const struct record_operation *step = &shard->operation;
    if (!shard_is_serving(shard) || shard->head_may_lack_keys || !*step->target_run ||
        text_equal(step->target_run, shard->head->report->run_id))
        return;
    for (size_t i = 0; i < record->holding_count; i++)
        if (text_equal(record->holdings[i].run_id, step->target_run) &&
            slots_overlap(record->holdings[i].slots, shard->head->slots))
            return;
    struct record_holding holding = holding_of_step(shard, imported(plan, shard));
    if (holding.slots.count)
        judge(plan, &holding, shard->head, holding.slots, true);
}

/* A second replica of the target was elected, and only that one had heard of the step's slots. */
static void compare_rival(struct plan *plan, const struct shard *shard)
{
    const struct record *record = plan->topology->record;
    const struct record_operation *step = &shard->operation;
    const struct node *rival = shard->rival ? shard->rival->node : NULL;
    if (!rival || !*step->target_run || text_equal(step->target_run, rival->report->run_id))
        return;
    struct record_holding holding =
        holding_of_step(shard, slots_intersect(plan->arena, step->incoming, rival->slots));
    for (size_t i = 0; i < record->holding_count; i++)
        if (text_equal(record->holdings[i].run_id, rival->report->run_id))
            holding.slots = slots_subtract(plan->arena, holding.slots, record->holdings[i].slots);
    if (holding.slots.count)
        judge(plan, &holding, rival, holding.slots, true);
}

/* After a reinstall, a replica may succeed a primary that no record has. */
static void compare_with_unknown(struct plan *plan, const struct node *heir)
{
    const struct record *record = plan->topology->record;
    if (!heir->identity || heir->identity->holds_slots ||
        text_is_empty(heir->report->previous_replication_id))
        return;
    struct slots slots = heir->slots;
    for (size_t i = 0; slots.count && i < record->holding_count; i++)
        slots = slots_subtract(plan->arena, slots, record->holdings[i].slots);
    if (slots.count)
        report(
            plan, heir->shard->index, slots, "may have lost keys",
            arena_printf(plan->arena, "%s serves them in place of a primary that we never saw", heir->name));
}

/* It has not heard of its successor, so clients that reach it get an OK for writes that it will drop. */
static void watch_deposed(struct plan *plan, const struct node *node)
{
    bool is_outranked = node->shard && node == node->shard->head && node->shard->head_is_deposed;
    struct slots overridden = slots_subtract(plan->arena, node->report->self->slots,
                                             is_outranked ? (struct slots){0} : node->slots);
    for (size_t i = 0; i < node->report->open_slot_count; i++)
        overridden = slots_subtract(
            plan->arena, overridden,
            (struct slots){
                &(struct slot_range){node->report->open_slots[i].slot, node->report->open_slots[i].slot}, 1});
    if (overridden.count && node->shard &&
        plan_has_lasted(plan, "deposed", node->report->run_id, DEPOSED_IS_REAL_MS))
        plan_problem(plan, PROBLEM_DATA_LOST, node,
                     "In shard %d, %s has not heard that it was replaced, so any write that it takes for "
                     "slots %s is lost",
                     node->shard->index, node->name, slots_abridge(plan->arena, overridden));
}

void losses_recall(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct record *record = topology->record;
    for (size_t i = 0; i < record->lost_count; i++)
        if (topology->snapshot->wall_ms - record->lost[i].seen_ms < LOSS_STAYS_NEWS_MS &&
            record->lost_count - i <= MAX_LOSSES)
            *ARENA_PUSH(plan->arena, plan->lost, plan->lost_count) = record->lost[i];
}

void losses_find(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct record *record = topology->record;
    for (size_t i = 0; record->formed && i < record->holding_count; i++)
        compare_holding(plan, &record->holdings[i]);
    EACH_SHARD (shard, topology) {
        compare_first_step(plan, shard);
        compare_rival(plan, shard);
        if (record->formed && shard->head)
            compare_with_unknown(plan, shard->head);
    }
    EACH_NODE (node, topology)
        if (node->up && node->report->self->slots.count && !topology->has_overlap)
            watch_deposed(plan, node);
}

void losses_report_everything(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const char *cause = "every member came back empty, so the cluster is formed anew";
    for (size_t i = 0; i < topology->record->holding_count; i++) {
        const struct record_holding *holding = &topology->record->holdings[i];
        const struct sighting *last = topology_sighting(topology, holding->run_id);
        report(plan, holding->shard, holding->slots,
               last && last->keys ? arena_printf(plan->arena, "lost about %" PRId64 " keys", last->keys)
                                  : "lost all the keys that it had",
               cause);
    }
    if (topology->record->holding_count == 0)
        plan_problem(plan, PROBLEM_DATA_LOST, NULL, "All keys are lost: %s", cause);
}

void losses_report_reclaimed(struct plan *plan, const struct node *heir, struct slots slots)
{
    report(plan, heir->shard->index, slots, "may have lost keys",
           arena_printf(plan->arena, "they had no owner, and %s serves what it has of them", heir->name));
}

void losses_report_step(struct plan *plan, const struct shard *target)
{
    const struct record_operation *step = &target->operation;
    report(plan, target->index, step->incoming, amount_of_step(plan, step),
           "they were on their way there, and no member has any of them");
}

void losses_tell(struct plan *plan)
{
    for (size_t i = 0; i < plan->lost_count; i++)
        plan_problem(plan, PROBLEM_DATA_LOST, NULL, "%s", plan->lost[i].message);
}
