/* A file that is put under one member of a running cluster restores nothing: a replica takes over as that
 * member ends, and then overwrites it. A primary's own old snapshot looks just the same. */
#include <inttypes.h>
#include <stdlib.h>

#include "policy/status/symptoms.h"

#define ODD_FILE "odd file"

enum {
    FEWEST_BYTES_FOR_A_KEY = 7, /* in a replication stream */
    UNSYNCED_PERCENT = 10,      /* of the keys: the end of a log, which a power cut takes */
};

/* A log says nothing of its stream. Its own has the keys that it was last seen with, but for what has been
 * written since. */
static bool is_odd_log(const struct report *own, const struct sighting *last, const struct report *successor)
{
    int64_t changed =
        (successor->offset - last->offset) / FEWEST_BYTES_FOR_A_KEY + last->keys * UNSYNCED_PERCENT / 100;
    return llabs(own->keys + own->expired_keys - last->keys) > changed &&
           llabs(own->keys - successor->keys) > changed;
}

static bool is_odd_snapshot(const struct report *own, const struct sighting *last,
                            const struct report *successor)
{
    bool is_replica_of_it = text_equal(own->replication_id, last->replication_id);
    int64_t offset = is_replica_of_it ? own->offset : own->previous_offset;
    /* One gap in fourteen has the length of so many pings. */
    if (is_replica_of_it || text_equal(own->previous_replication_id, last->replication_id))
        return stream_has_writes(offset, last->offset) || (offset < last->offset && own->keys != last->keys);
    return !text_equal(own->replication_id, successor->replication_id) &&
           !text_equal(own->previous_replication_id, successor->replication_id);
}

/* The shard-mate that has gone on from its stream, or is about to. */
static const struct report *successor_of(const struct node *node, const struct sighting *last)
{
    for (size_t i = 0; i < node->shard->member_count; i++) {
        const struct node *mate = node->shard->members[i];
        if (mate != node && mate->up &&
            (mate->heir ? !mate->report->never_synced &&
                              text_equal(mate->report->replication_id, last->replication_id)
                        : mate == node->shard->head &&
                              text_equal(mate->report->previous_replication_id, last->replication_id)))
            return mate->report;
    }
    return NULL;
}

/* It shows only until the record has the new process. */
static bool has_started_from_odd_file(const struct topology *topology, const struct node *node)
{
    const struct report *own = node->report;
    const struct record_identity *before = node->identity ? node->identity : node->before;
    if (!before || text_equal(before->run_id, own->run_id) || own->keys == 0 ||
        (own->replica && !own->never_synced))
        return false;
    const struct sighting *last = topology_sighting(topology, before->run_id);
    const struct report *successor = last ? successor_of(node, last) : NULL;
    return successor && (report_has_log(own) ? is_odd_log : is_odd_snapshot)(own, last, successor);
}

void symptoms_of_discarded_files(struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        const char *run_id = node->report->run_id;
        if (!node->up || !node->shard ||
            !history_lingers(plan->history, ODD_FILE, run_id, has_started_from_odd_file(plan->topology, node),
                             LOSS_STAYS_NEWS_MS))
            continue;
        int64_t keys = history_first_value(plan->history, "loaded", run_id, node->report->keys);
        /* Its own file may win after all; and it may lead again once it has synced. */
        bool is_replaced = shard_is_serving(node->shard) && node->shard->head != node;
        if (history_lingers(plan->history, "replaced file", run_id, is_replaced, LOSS_STAYS_NEWS_MS))
            plan_problem(
                plan, PROBLEM_FILE_DISCARDED, node,
                "%s started from a file with %" PRId64
                " keys that is not what it last had. Another member took over, and its keys overwrite that "
                "file. After a crash that is right. If the file was put there to restore it, nothing is "
                "restored: stop every member first, as in \"Restore in place\" of the runbook",
                node->name, keys);
    }
}
