/* What a change of primary loses, without cluster mode. */
#include <inttypes.h>

#include "policy/status/losses.h"

#define UNRECORDED "writes of a process that is not on record"
#define RECORDED "process on record"
#define OWN_WRITES "writes beside the reign"
#define TOLD "loss of those on record"

/* The best that is known of where the old primary stopped. One that has only been demoted shows it exactly.
 */
static struct sighting last_word(const struct topology *topology)
{
    const struct node *old = topology_node(topology, topology->reigning->id);
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    if (old && old->copy.is_latest && old->copy.position != NO_POSITION)
        return (struct sighting){.run_id = old->id, .offset = old->copy.position, .keys = old->report->keys};
    return last ? *last : (struct sighting){.unseen_ms = INT64_MAX};
}

/* NULL if the successor has all but the last second of what the old primary had. */
static const char *amount_lost(struct plan *plan, const struct node *successor)
{
    const struct topology *topology = plan->topology;
    const struct data_copy *copy = &successor->copy;
    struct sighting last = last_word(topology);
    int64_t keys = successor->report->keys;
    bool continues = copy->is_latest && copy->position != NO_POSITION;
    bool is_exact = successor->current || !topology->shards->vacancy.missing;
    if ((copy->is_primarys && !copy->is_in_doubt && copy->is_latest && !continues &&
         report_has_log(successor->report)) ||
        (continues && is_exact && last.run_id && copy->position >= last.offset))
        return NULL;
    if (!continues && last.unseen_ms <= LAST_SECOND_MS && last.keys == 0 &&
        !topology->shards->vacancy.by_silence)
        return NULL;
    if (last.keys > keys && !(continues && copy->position >= last.offset))
        return arena_printf(plan->arena, "about %" PRId64 " keys were lost", last.keys - keys);
    if (continues && stream_has_writes(copy->position, last.offset))
        return arena_printf(plan->arena, "about %" PRId64 " bytes of writes were lost",
                            last.offset - copy->position);
    if (continues && copy->is_live)
        return "the latest writes may have been lost";
    return keys == 0 ? "all keys were lost" : "keys may have been lost";
}

static const struct node *primary_of(const struct plan *plan)
{
    return plan->crowned ? plan->crowned : plan->topology->shards->head;
}

/* A successor that has been promoted may yet be crowned with whatever it has taken. */
static bool is_handing_over(const struct plan *plan)
{
    const struct node *head = plan->topology->shards->head;
    return head && !plan->crowned && !text_equal(plan->vote.run_id, head->id);
}

/* The same process, or the next one on its append-only file. */
static bool has_keys_of(const struct node *node, const struct record_identity *identity)
{
    return node->up && node->before == identity &&
           (node->identity || (identity->has_log && report_has_log(node->report) && node->report->keys));
}

/* One change of offset in fourteen has the length of so many pings, but only so many can have been due. */
static bool has_written_since(const struct report *report, int64_t offset)
{
    int64_t period_ms = report->replica_ping_ms > 0 ? report->replica_ping_ms : SOLE_PRIMARY_PING_MS;
    int64_t most_pings = 1 + (report->uptime_s + 1) * 1000 / period_ms; /* the first is due at once */
    return stream_has_writes(offset, report->offset) ||
           report->offset - offset > most_pings * STREAM_PING_BYTES;
}

/* Its writes may have the length of so many pings. Only after a failover: in a handover it pings on, while
 * its successor lets keys expire. */
static bool has_gone_on_deposed(const struct node *node)
{
    const struct data_copy *copy = &node->copy;
    return node->before && node->before->was_deposed && copy->shared != NO_POSITION &&
           copy->position > copy->shared &&
           ((copy->most_keys && node->report->keys > copy->most_keys) ||
            (node->identity && has_written_since(node->report, copy->shared)));
}

/* Of a process whose replication id is that of a reign. */
static bool has_outrun_its_successor(const struct node *node, const struct node *primary)
{
    const struct report *report = node->report;
    if (primary && text_equal(report->replication_id, primary->report->previous_replication_id))
        return !report_has_all_writes_of(primary->report, report);
    return node->copy.goes_further || (primary && !report->replica);
}

static bool shows_own_writes(const struct node *node, const struct node *primary)
{
    const struct report *report = node->report;
    if (report->keys == 0 || report_has_copied(report) ||
        (primary && text_equal(report->replication_id, primary->report->replication_id)))
        return false;
    /* It led before, or has loaded the snapshot of a member that did. */
    if (text_equal(report->replication_id, node->copy.stream))
        return has_outrun_its_successor(node, primary) || has_gone_on_deposed(node);
    /* A key that expires moves the offset too, but is no change. */
    if (!text_is_empty(report->previous_replication_id))
        return has_written_since(report, report->previous_offset) &&
               (report->changes || !report->expired_keys);
    /* A snapshot resets the count of changes. */
    if (!report_has_log(report))
        return report->changes > 0 || node->starts_as_primary;
    /* Loading an append-only file counts as changes. Until a replica comes, the offset counts the commands
     * added since; its backlog then starts there. */
    int64_t commands = report->full_syncs ? report->backlog_start : report->offset;
    return commands > report->expired_keys ||
           has_written_since(report, commands ? commands : report->expired_keys);
}

static bool has_copied_own_writes(const struct topology *topology, const struct node *node,
                                  const struct node *primary)
{
    EACH_NODE (source, topology)
        if (source->up && report_has_copied(node->report) &&
            text_equal(source->report->replication_id, node->report->replication_id) &&
            shows_own_writes(source, primary))
            return true;
    return false;
}

/* An earlier process of its member showed some, in passes that could not write the record. */
static bool has_unrecorded_writes(const struct plan *plan, const struct node *node)
{
    return !node->identity && history_age(plan->history, UNRECORDED, node->pod->member) <
                                  history_age(plan->history, RECORDED, node->pod->member);
}

/* The pass that saw them may not have written the record. */
bool losses_had_own_writes(const struct plan *plan, const struct record_identity *identity)
{
    return identity->has_own_writes ||
           (!identity->loss_told && !identity->elected_ms && identity != plan->topology->reigning &&
            history_age(plan->history, OWN_WRITES, identity->id) <
                history_age(plan->history, TOLD, identity->id));
}

bool losses_has_own_writes(const struct plan *plan, const struct node *node)
{
    const struct node *primary = primary_of(plan);
    bool is_copy_of_primary = primary && node->up && report_has_copied(node->report) &&
                              (text_equal(node->report->replication_id, primary->report->replication_id) ||
                               report_has_all_writes_of(primary->report, node->report));
    bool is_undecided = is_handing_over(plan) && !(node->before && node->before->has_own_writes);
    return node != primary && node->up && !node->is_contested && !is_copy_of_primary && !is_undecided &&
           (shows_own_writes(node, primary) || has_copied_own_writes(plan->topology, node, primary) ||
            has_unrecorded_writes(plan, node) ||
            (node->before && losses_had_own_writes(plan, node->before) && has_keys_of(node, node->before)));
}

static void tell_of_own_writes(struct plan *plan, const char *name)
{
    losses_add(plan,
               arena_printf(plan->arena,
                            "writes may have been lost: %s took some while it was not the primary", name));
}

/* For the passes after this one, in case it cannot write the record. */
static void remember_own_writes(struct plan *plan, const struct node *node)
{
    const struct node *head = plan->topology->shards->head;
    if (node->identity || losses_has_own_writes(plan, node))
        history_stamp(plan->history, node->identity ? RECORDED : UNRECORDED, node->pod->member);
    if (plan->topology->reigning && node != head && (!head || is_handing_over(plan)) &&
        shows_own_writes(node, NULL))
        history_stamp(plan->history, OWN_WRITES, node->id);
    if (node->identity && node->identity->loss_told)
        history_stamp(plan->history, TOLD, node->id);
}

/* Whoever has them may yet be elected, so they are lost only once another is, or once they are gone. */
static void find_lost_own_writes(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    EACH_NODE (node, topology)
        if (primary_of(plan) && !node->is_presumed && losses_has_own_writes(plan, node) &&
            !(node->identity && node->identity->loss_told))
            tell_of_own_writes(plan, node->name);
    EACH_NODE (node, topology)
        if (node->up)
            remember_own_writes(plan, node);
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct record_identity *identity = topology->missing[i].identity;
        bool is_back = false, are_kept = false;
        EACH_NODE (node, topology) {
            is_back |= node_is_identified(node) && node->before == identity;
            are_kept |= has_keys_of(node, identity);
        }
        if (losses_had_own_writes(plan, identity) && !are_kept && (is_back || primary_of(plan)))
            tell_of_own_writes(plan, identity->member);
    }
}

/* During a pause nobody is elected, and the record follows whoever leads. */
static const struct node *successor_without_handover(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct node *head = topology->shards->head;
    if (!topology->reigning)
        return NULL;
    if (!head)
        return plan->crowned;
    return topology->settings->paused && !text_equal(head->id, topology->reigning->id) ? head : NULL;
}

/* We saw another process lead, but could not write the record, and it has ended. */
static void find_losses_before_first_reign(struct plan *plan, const struct node *head)
{
    const struct snapshot *snapshot = plan->topology->snapshot;
    const struct report *report = head->report;
    int64_t found_keys = report->keys + report->expired_keys - (report_has_log(report) ? 0 : report->changes);
    for (const struct sighting *last = snapshot->sightings;
         last != snapshot->sightings + snapshot->sighting_count; last++)
        if (!topology_node(plan->topology, last->run_id) && last->keys > 0 && last->keys > found_keys &&
            !(text_equal(last->replication_id, report->previous_replication_id) &&
              report->previous_offset >= last->offset))
            losses_add(plan,
                       arena_printf(plan->arena,
                                    "keys may have been lost: %s serves in place of a server that had more",
                                    head->name));
}

void losses_find_in_replication(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct node *successor = successor_without_handover(plan);
    const char *amount = successor ? amount_lost(plan, successor) : NULL;
    if (amount && text_equal(successor->pod->member, topology->reigning->member))
        losses_add(plan, arena_printf(plan->arena, "%s: %s came back without them, and no replica had them",
                                      amount, successor->name));
    else if (amount)
        losses_add(plan, arena_printf(plan->arena, "%s: %s serves in place of %s", amount, successor->name,
                                      topology->reigning->member));
    if (settings_are_passive(topology->settings))
        return;
    find_lost_own_writes(plan);
    if (!topology->reigning && primary_of(plan))
        find_losses_before_first_reign(plan, primary_of(plan));
}
