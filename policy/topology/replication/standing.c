/* How each copy stands beside what a vacant primary had. */
#include <stdlib.h>

#include "policy/model/timing.h"
#include "policy/topology/steps.h"

/* It restarted while we were away, a replica has copied it, and it has served for a while: its new writes now
 * count as much as the old ones. */
static bool has_gone_on(const struct topology *topology, const struct node *node)
{
    if (node->report->replica || node->report->keys == 0 || node->report->uptime_s * 1000 < JUST_RESTARTED_MS)
        return false;
    EACH_NODE (replica, topology)
        if (replica->up && replica->report->replica &&
            text_equal(replica->report->replication_id, node->report->replication_id))
            return true;
    return false;
}

/* Some replica has copied a process that we never saw, which may have been the primary's member. */
static bool has_unknown_stream(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (lineage_has_copied_unknown_stream(topology, node) ||
            (node->copy.is_resynced && !(node->copy.recency && report_has_log(node->report))))
            return true;
    return topology->reigning->may_have_served_again;
}

/* While we looked away for long, a whole process of the primary's member can have come and gone. */
static bool was_watched(const struct node *node, int64_t vacant_ms)
{
    return node->report->link_down_s * 1000 <= vacant_ms + RESTART_TAKES_MS + SNAPSHOT_LIFETIME_MS;
}

static void compare_with_primary(const struct topology *topology, struct node *node, int64_t vacant_ms)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    struct data_copy *copy = &node->copy;
    if (node_is_of_reigning_member(topology, node) && !text_equal(node->id, topology->reigning->id)) {
        copy->has_primarys_log = copy->is_latest && copy->position == NO_POSITION &&
                                 report_has_log(node->report) && !report_has_copied(node->report) &&
                                 (node->before == topology->reigning || node->before->has_primarys_log);
        copy->is_primarys = (copy->has_primarys_log && !copy->awaits_claims) || has_gone_on(topology, node);
        copy->is_in_doubt = copy->has_primarys_log && disks_may_be_overwritten(topology, node);
    }
    copy->has_kept_up = copy->is_latest && (last ? copy->position >= last->earlier_offset
                                                 : node->identity && node->identity->in_sync);
    copy->is_behind = !copy->has_kept_up || topology->may_have_served_again;
    copy->has_all_that_we_saw = last && !copy->is_behind && was_watched(node, vacant_ms);
    node->current =
        copy->has_all_that_we_saw &&
        last->unseen_ms + (copy->position < last->offset ? EARLIER_ANSWER_MS : 0) <= LAST_SECOND_MS;
}

/* Another member comes nearer to the number of keys that the primary last had. One that had fallen behind may
 * do so only for a few deletes, so it counts once a tenth is missing. */
static bool is_outnumbered(const struct topology *topology, const struct node *node)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    int64_t keys = node->report->keys + node->report->expired_keys;
    EACH_NODE (other, topology)
        if (last && other->up && other->copy.recency && !other->copy.is_padded &&
            other->report->keys > keys && other->report->keys <= last->keys &&
            ((other->before && !other->before->is_left_behind) || keys < last->keys - last->keys / 10))
            return true;
    return false;
}

/* A sync that we did not see came from the primary or from the home. Returns by how many keys it falls short
 * of the home, if that is at most 2%, and a tenth of its distance from the primary; otherwise -1. */
static int64_t shortfall_as_homes_copy(const struct topology *topology, const struct node *node)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    const struct node *home = topology->home;
    if (!last || !home || !home->up || home == node)
        return -1;
    int64_t shortfall = home->report->keys - node->report->keys;
    int64_t distance = llabs(node->report->keys + node->report->expired_keys - last->keys);
    return 10 * shortfall < distance && 50 * shortfall <= home->report->keys ? shortfall : -1;
}

/* Where keys are overwritten, counts are equal by chance. So the home must have given someone a copy; or,
 * with no last answer to go by, half of the keys that the reign began with must be missing. */
static bool is_homes_copy(const struct topology *topology, const struct node *node)
{
    const struct node *home = topology->home;
    if (!topology_sighting(topology, topology->reigning->run_id))
        return disks_mirrors_stale_home(topology, node) &&
               node->report->keys < topology->streams.items->keys / 2;
    return shortfall_as_homes_copy(topology, node) == 0 && home->report->full_syncs &&
           !report_has_copied(home->report);
}

/* To prefer a member that was in sync costs little if the doubt is wrong. */
static bool is_doubt_borne_out(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (other->up && other->copy.recency == node->copy.recency && other->before &&
            !other->before->is_left_behind && !other->copy.is_padded &&
            (other->current || other->report->keys > node->report->keys))
            return true;
    return false;
}

void standing_weigh(struct topology *topology, struct history *history)
{
    if (!topology->reigning)
        return;
    disks_watch_primary(topology, history);
    const struct node *primary = topology_node(topology, topology->reigning->id);
    if (primary && !primary->report->replica)
        return;
    int64_t vacant_ms = history_lasting(history, "vacant", topology->reigning->id);
    topology->may_have_served_again = has_unknown_stream(topology);
    EACH_NODE (node, topology)
        if (node->up)
            compare_with_primary(topology, node, vacant_ms);
    EACH_NODE (node, topology)
        if (node->copy.is_in_doubt && (is_outnumbered(topology, node) || is_homes_copy(topology, node)))
            node->copy = (struct data_copy){.stream = "",
                                            .position = NO_POSITION,
                                            .shared = NO_POSITION,
                                            .is_resynced = true,
                                            .is_behind = true};
        else if (node->copy.is_in_doubt && is_doubt_borne_out(topology, node))
            node->copy.is_primarys = false;
    EACH_NODE (node, topology)
        if (node->copy.is_resynced && shortfall_as_homes_copy(topology, node) >= 0)
            node->copy.most_keys = topology->home->copy.most_keys;
}
