/* When a primary that does not answer counts as gone. No cluster holds an election here, so without proof
 * that falls to us: once neither we nor any replica has heard from it for long enough. */
#include <inttypes.h>
#include <stdio.h>

#include "policy/access/fault.h"
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

static int64_t longer(int64_t a_ms, int64_t b_ms)
{
    return a_ms > b_ms ? a_ms : b_ms;
}

/* Each ping moves its offset. INFO counts whole seconds, so its own figure may be one too high; and that
 * starts anew when we fence it. */
static int64_t unheard_by(const struct node *replica, struct history *history)
{
    const struct report *report = replica->report;
    char position[96];
    (void)snprintf(position, sizeof position, "%s %" PRId64, report->run_id, report->offset);
    int64_t shown_ms = longer(((report->link_up ? report->link_idle_s : report->link_down_s) - 1) * 1000, 0);
    int64_t heard_ms = history_first_value(history, "offset stands", position, history->now_ms - shown_ms);
    return longer(history->now_ms - heard_ms, shown_ms);
}

/* It has had the primary's writes, and follows no other member. */
static bool is_orphan(const struct topology *topology, const struct node *node)
{
    return node->up && report_has_copied(node->report) && !topology_node(topology, node->parent_id);
}

/* A host that is gone closes no link. One that is closed may be about to be made anew, and nothing shows that
 * while the primary prepares a copy. */
static bool has_witness(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (is_orphan(topology, node) && (node->report->link_up || node->is_parked))
            return true;
    /* The witness may have been promoted since. */
    return topology_node(topology, topology->record->vote.run_id) != NULL;
}

static bool is_being_copied(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->up && node->report->syncing && !topology_node(topology, node->parent_id))
            return true;
    return false;
}

/* `linked` counts only the replicas whose link shows as up. */
static int64_t unheard_by_replicas(const struct topology *topology, bool linked, struct history *history)
{
    int64_t least_ms = INT64_MAX;
    EACH_NODE (node, topology) {
        if (!is_orphan(topology, node))
            continue;
        int64_t unheard_ms = unheard_by(node, history);
        if ((node->report->link_up || !linked) && unheard_ms < least_ms)
            least_ms = unheard_ms;
    }
    return least_ms;
}

static bool is_in_its_pod(const struct missing_node *primary)
{
    return primary->holder && text_equal(primary->holder->pod->meta.uid, primary->identity->pod_uid);
}

/* A refusal of our login comes from a server that lives, too. */
static bool does_host_answer(const struct missing_node *primary, struct history *history)
{
    const struct report *report = primary->holder ? primary->holder->report : NULL;
    bool answers = report && (report->host_answers || report->busy || report->reach >= REACH_LOADING ||
                              (*report->problem && !text_equal(report->problem, FAULT_PORT_BLOCKED)));
    return history_lingers(history, "host answers", primary->id, answers, HOST_ANSWER_LASTS_MS);
}

static int64_t silence_left_ms(const struct topology *topology, struct missing_node *primary,
                               struct history *history)
{
    const struct record_reign *reign = &topology->record->reign;
    const struct sighting *last = topology_sighting(topology, primary->id);
    int64_t ours_ms = longer(history_lasting(history, "vacant", primary->id), last ? last->unseen_ms : 0);
    /* Once its pod is gone no Service leads to it, so it matters little that replicas still hear it. */
    int64_t theirs_ms = is_in_its_pod(primary) ? unheard_by_replicas(topology, false, history) : INT64_MAX;
    bool is_unconfirmed = is_in_its_pod(primary) && primary->holder->host->ready && !has_witness(topology);
    if (is_unconfirmed && is_being_copied(topology))
        theirs_ms = 0;
    bool is_busy = does_host_answer(primary, history) || is_unconfirmed;
    primary->seems_alive = is_busy || theirs_ms < reign->telling_silence_ms;
    if (topology->settings->failover_after_ms == TAKEOVER_NEVER)
        return INT64_MAX;
    int64_t needed_ms = longer(topology->settings->failover_after_ms * (is_busy ? BUSY_FACTOR : 1),
                               reign->telling_silence_ms);
    /* A leader that has just taken over, as from one that shared the primary's node, goes by the replicas. */
    bool is_news_to_us = !last && !is_busy && is_in_its_pod(primary) && has_witness(topology) &&
                         !primary->holder->report->unasked;
    return longer(needed_ms - theirs_ms, (is_news_to_us ? FIRST_ANSWER_MS : needed_ms) - ours_ms);
}

/* A container can be back, and not let us in yet, before the few passes of a failover are over. And a proxy
 * that restarts looks like an end; but then, as while a replica applies the last writes, some link is still
 * in use. */
static const char *standing_proof(const struct topology *topology, const struct missing_node *primary,
                                  struct history *history)
{
    if (!history_lingers(history, "ended", primary->id, primary->proof != NULL, RESTART_TAKES_MS) ||
        unheard_by_replicas(topology, true, history) < timing_telling_silence_ms(SOLE_PRIMARY_PING_MS, 0))
        return NULL;
    return primary->proof ? primary->proof : "its process has ended";
}

struct vacancy silence_judge(struct topology *topology, struct missing_node *primary, struct history *history)
{
    struct vacancy vacancy = {.id = primary->id,
                              .missing = primary,
                              .keys_lost = primary->keys_lost,
                              .proof = standing_proof(topology, primary, history),
                              .silence_left_ms = silence_left_ms(topology, primary, history)};
    vacancy.by_silence = !vacancy.proof && vacancy.silence_left_ms <= 0;
    if (vacancy.by_silence)
        vacancy.proof = "nobody has heard from it for longer than failover-after";
    return vacancy;
}
