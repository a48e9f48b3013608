/* Whether the keys that a process found on its disk are those that the record says its member had. Two things
 * replace them without a trace in any report: another volume, and a sync into a process that we never saw. */
#include <string.h>

#include "policy/model/timing.h"
#include "policy/topology/steps.h"

#define ACCOUNTED_FOR "accounted for"
#define SEEN_SYNCED "seen to have synced"

static bool is_listed(struct span uid, const char *uids)
{
    for (struct span rest = span_of(uids); rest.length;) {
        struct span one = span_cut(&rest, ',');
        if (one.length == uid.length && memcmp(one.at, uid.at, uid.length) == 0)
            return true;
    }
    return false;
}

/* We do not know which of a pod's claims has the data, so all must be new. */
bool disks_has_other_claims(const struct node *node, const struct record_identity *identity)
{
    if (!identity || text_is_empty(node->claim_uids) || text_is_empty(identity->claim_uids))
        return false;
    for (struct span rest = span_of(node->claim_uids); rest.length;)
        if (is_listed(span_cut(&rest, ','), identity->claim_uids))
            return false;
    return true;
}

static bool has_moved(const struct node *node, const struct record_identity *identity)
{
    return identity && text_equal(identity->member, node->pod->member) &&
           !text_equal(identity->pod_uid, node->pod->meta.uid);
}

bool disks_awaits_claims(const struct topology *topology, const struct node *node)
{
    return !node->claim_uids && node->before && !text_is_empty(node->before->claim_uids) &&
           (has_moved(node, node->before) || has_moved(node, topology->reigning));
}

/* For a host path, a claim that cannot be read, and a local disk that was wiped under its claim. Some client
 * may have written to it before the fence. */
static bool has_too_few_keys(const struct topology *topology, const struct node *node)
{
    const struct sighting *last = topology_sighting(topology, topology->reigning->run_id);
    int64_t expected = last ? last->keys : 0;
    /* A snapshot may be of any age, and another member may lack any number of deletes. */
    if (!text_is_empty(node->claim_uids) && text_equal(node->claim_uids, topology->reigning->claim_uids) &&
        !(last && report_has_log(node->report)))
        return false;
    EACH_NODE (other, topology)
        if (!last && other->up && other->report->keys > expected)
            expected = other->report->keys;
    return node->report->keys + node->report->expired_keys < expected / 2;
}

bool disks_is_another(const struct topology *topology, const struct node *node)
{
    return disks_has_other_claims(node, node->before) ||
           (node->claim_uids && has_moved(node, topology->reigning) && has_too_few_keys(topology, node));
}

bool disks_was_synced_unseen(const struct node *node)
{
    const struct record_identity *before = node->before;
    const struct report *report = node->report;
    if (!before || !before->is_resting || !before->has_log || report_has_copied(report))
        return false;
    /* One that has led has taken writes, each of which moves its offset. */
    return node->starts_as_primary || report->offset ? report->keys > before->resting_keys + report->offset
                                                     : report->keys != before->resting_keys;
}

/* No process of it can be running without our knowing. */
static bool is_accounted_for(const struct topology *topology)
{
    const struct missing_node *missing = topology_missing(topology, topology->reigning->id);
    EACH_NODE (node, topology)
        if (node_is_of_reigning_member(topology, node) && *node->pod->ip)
            return node_is_identified(node) || node->report->reach == REACH_REFUSED ||
                   node->report->reach == REACH_LOADING;
    return missing && missing->gone;
}

/* A process that answers shows for itself whether it has synced. */
static int64_t answered_for_ms(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up && !node->identity && node_is_of_reigning_member(topology, node))
            return node->report->uptime_s * 1000;
    return 0;
}

void disks_watch_primary(struct topology *topology, struct history *history)
{
    const char *id = topology->reigning->id;
    int64_t unseen_ms = history_age(history, ACCOUNTED_FOR, id);
    topology->is_primary_watched =
        topology_node(topology, id) || unseen_ms < SYNC_BEGINS_MS + answered_for_ms(topology);
    if (topology->is_primary_watched && is_accounted_for(topology))
        history_stamp(history, ACCOUNTED_FOR, id);
    /* That process may end, or be promoted, before any record shows it. */
    EACH_NODE (node, topology)
        if (node->up && !text_equal(node->id, id) && node_is_of_reigning_member(topology, node) &&
            report_has_copied(node->report))
            history_stamp(history, SEEN_SYNCED, id);
    topology->has_primary_synced = history_age(history, SEEN_SYNCED, id) != HISTORY_NEVER;
}

/* By the kubelet, which shows the container before this one, or has yet to show this one. */
static bool is_next_process(const struct record_identity *identity, const struct node *node)
{
    const struct container *container = node_container(node);
    if (!container)
        return false;
    if (has_moved(node, identity))
        return identity->ended_in_sight && text_is_empty(container->ended_id);
    return *identity->container_id && (text_equal(container->ended_id, identity->container_id) ||
                                       text_equal(container->id, identity->container_id));
}

bool disks_mirrors_stale_home(const struct topology *topology, const struct node *node)
{
    const struct node *home = topology->home;
    return home && home->up && home->before && home->before->is_left_behind &&
           home->report->keys == node->report->keys;
}

bool disks_may_be_overwritten(const struct topology *topology, const struct node *node)
{
    const struct record_identity *primary = topology->reigning;
    if (primary->starts_as_primary || node->starts_as_primary)
        return false;
    /* A pod that is force-deleted on a node that is cut off runs on. */
    bool has_lost_a_pod = !text_is_empty(primary->unheard_pod_uid) &&
                          !text_equal(primary->unheard_pod_uid, node->pod->meta.uid);
    if (has_lost_a_pod || topology->has_primary_synced || node->copy.is_resynced || node->before->is_in_doubt)
        return true;
    /* What a process found on its disk was weighed when it first answered. */
    if (topology->is_primary_watched || node->identity)
        return false;
    const struct sighting *last = topology_sighting(topology, primary->run_id);
    if (!is_next_process(node->before, node))
        return true;
    /* A whole pod can come and go without a trace in the next one's status. */
    return last ? node->report->keys + node->report->expired_keys < last->keys
                : has_moved(node, node->before) && disks_mirrors_stale_home(topology, node);
}
