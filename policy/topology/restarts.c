/* Whether a head has restarted without the keys that a replica still has. */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

/* A power cut sends no FIN, so the replica may notice that its link is dead only after the head is back. */
static bool is_younger_than_copy(const struct node *head, const struct report *copy)
{
    const struct report *primary = head->report;
    if (copy->never_synced)
        return primary->uptime_s * 1000 <= JUST_RESTARTED_MS && primary->keys == 0 &&
               primary->offset <= copy->offset &&
               !text_equal(primary->previous_replication_id, copy->replication_id);
    if (copy->link_up)
        return primary->uptime_s < copy->link_idle_s;
    return primary->uptime_s <=
           copy->link_down_s + (head->restarted ? timing_half_open_link_ms(copy) / 1000 : 1);
}

/* The head has restarted since the replica last heard from it, and did not get its data back. Left alone, it
 * wipes the replica within seconds. */
static bool has_lost_data(const struct node *head, const struct node *replica)
{
    const struct report *primary = head->report, *copy = replica->report;
    if (!node_follows(replica, head->id) || copy->keys == 0 || replica->wrong_data || replica->obsolete ||
        text_equal(primary->replication_id, copy->replication_id))
        return false;
    /* An RDB file carries its offset, and one saved at a clean stop is ahead of any replica. */
    bool began_empty = head->restarted && primary->config_readable && !primary->saves_snapshots;
    bool stale = !primary->aof && primary->uptime_s * 1000 <= JUST_RESTARTED_MS &&
                 (began_empty || primary->offset <= copy->offset);
    return is_younger_than_copy(head, copy) && (primary->keys == 0 || stale);
}

/* The record has accepted this process, and any loss has been reported. Only one that is still empty, and had
 * no log to start from, gives nothing up to an older copy. */
static bool has_gone_on(const struct record *record, const struct node *head)
{
    for (size_t i = 0; (head->report->aof || head->report->keys) && i < record->holding_count; i++)
        if (text_equal(record->holdings[i].run_id, head->report->run_id))
            return true;
    return false;
}

static bool may_have_older_copy(const struct node *replica, const struct node *head)
{
    const struct report *copy = replica->report;
    int64_t uptime_ms = head->report->uptime_s * 1000;
    if (!head->restarted || head->report->aof)
        return false;
    if (copy->reach == REACH_UNKNOWN)
        return replica->identity && uptime_ms <= JUST_RESTARTED_MS;
    return node_follows(replica, head->id) && copy->keys > 0 && !copy->never_synced &&
           uptime_ms <= timing_half_open_link_ms(copy);
}

static void weigh_restart(const struct record *record, struct shard *shard)
{
    const struct node *head = shard->head;
    bool has_lost = false, may_lack = false;
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        /* Once a replica has synced from it, its new writes count as much as the old ones. */
        if (node_follows(node, head->id) &&
            text_equal(node->report->replication_id, head->report->replication_id))
            return;
        has_lost |= has_lost_data(head, node);
        may_lack |= may_have_older_copy(node, head);
    }
    shard->head_lost_data =
        has_lost && (shard->owner || shard->operation.by_key) && !has_gone_on(record, head);
    shard->head_may_lack_keys = may_lack && !has_gone_on(record, head);
}

void restarts_weigh(struct topology *topology)
{
    EACH_SHARD (shard, topology)
        if (shard->head)
            weigh_restart(topology->record, shard);
}
