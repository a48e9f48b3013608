/* What a change of primary loses, without cluster mode. */
#include <inttypes.h>

#include "policy/status/losses.h"

/* The best that is known of where the old primary stopped. One that has only been demoted shows it exactly.
 */
static struct sighting last_word(const struct topology *topology)
{
    const struct node *old = topology_node(topology, topology->reigning->id);
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    if (old && old->copy.recency == (int)topology->stream_count && old->copy.position != NO_POSITION)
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
    bool is_latest = copy->recency == (int)topology->stream_count;
    bool continues = is_latest && copy->position != NO_POSITION;
    bool is_exact = successor->current || !topology->shards->vacancy.missing;
    if ((copy->is_primarys && is_latest && !continues) ||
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

bool losses_has_own_writes(const struct plan *plan, const struct node *node)
{
    const struct node *primary = plan->crowned ? plan->crowned : node->shard->head;
    const struct report *report = node->report;
    if (!primary || node == primary || !node->up || node->is_contested ||
        (report->replica && !report->never_synced) ||
        text_equal(report->replication_id, primary->report->replication_id))
        return false;
    /* It led before, or has loaded the snapshot of a member that did. */
    if (text_equal(report->replication_id, node->copy.stream) &&
        text_equal(report->replication_id, primary->report->previous_replication_id))
        return !report_has_all_writes_of(primary->report, report);
    if (text_equal(report->replication_id, node->copy.stream))
        return !report->replica;
    /* A key that expires moves the offset too, but is no change. */
    if (!text_is_empty(report->previous_replication_id))
        return stream_has_writes(report->previous_offset, report->offset) &&
               (report->changes || !report->expired_keys);
    /* Loading an append-only file counts as changes. With no stream, the offset counts the commands added
     * since. */
    return report->aof ? report->offset > report->expired_keys : report->changes > 0;
}

void losses_find_in_replication(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct node *successor = plan->crowned;
    const char *amount =
        successor && topology->reigning && !topology->shards->head ? amount_lost(plan, successor) : NULL;
    if (amount && text_equal(successor->pod->member, topology->reigning->member))
        losses_add(plan, arena_printf(plan->arena, "%s: %s came back without them, and no replica had them",
                                      amount, successor->name));
    else if (amount)
        losses_add(plan, arena_printf(plan->arena, "%s: %s serves in place of %s", amount, successor->name,
                                      topology->reigning->member));
    EACH_NODE (node, topology)
        if (topology->settings->manage != MANAGE_OBSERVE && losses_has_own_writes(plan, node) &&
            !(node->identity && node->identity->loss_told))
            losses_add(plan, arena_printf(plan->arena,
                                          "writes may have been lost: %s took some that the primary lacks",
                                          node->name));
}
