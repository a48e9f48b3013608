#include "server/valkey/glance.h"

#include "base/clock.h"
#include "base/memory.h"
#include "policy/model/timing.h"
#include "server/valkey/parse.h"

/* A replica is promoted at once only if at most a second of its primary's life went unseen. Where a disk may
 * bring the primary back, one glance can be missed. */
enum {
    WITH_DISK_MS = 400,
    WITHOUT_DISK_MS = 800,
    GLANCE_MAX_BYTES = 256 * 1024
};

int64_t glance_due_ms(const struct link *link)
{
    const struct glance *glance = &link->glance;
    if (link->state == LINK_IDLE && glance->pending && glance->is_watched)
        return glance->asked_ms + LINK_PATIENCE_MS;
    if (link->state != LINK_IDLE || glance->pending || !*link->run_id ||
        !text_equal(glance->run_id, link->run_id))
        return INT64_MAX;
    /* On whole multiples, so that one waking serves all primaries. */
    return (glance->asked_ms / glance->interval_ms + 1) * glance->interval_ms;
}

void glance_send(struct link *link)
{
    if (link->glance.pending) {
        link->glance.is_watched = false;
        link->news = true;
        return;
    }
    const struct span words[] = {span_of("INFO"), span_of("replication"), span_of("keyspace")};
    command_encode(&link->wire.out, words, COUNT_OF(words));
    wire_expect(&link->wire, 1, GLANCE_MAX_BYTES);
    link->glance.pending = true;
    link->glance.asked_ms = clock_steady_ms();
}

static void take_answer(struct link *link, const struct report *answer, int64_t asked_ms)
{
    if (answer->replica)
        sightings_stop(link->sightings, link->run_id, clock_steady_ms());
    else
        sightings_note(link->sightings, link->run_id, answer, asked_ms);
    text_copy(link->glance.run_id, ID_SIZE, span_of(answer->replica ? "" : link->run_id));
}

void glance_receive(struct link *link)
{
    struct arena arena = {0};
    const struct reply *reply = link->glance.pending ? wire_take_first(&link->wire, &arena) : NULL;
    if (!reply)
        return;
    link->glance.pending = false;
    link->glance.hung_ms = 0;
    sightings_resume(link->sightings, link->glance.run_id);
    struct report answer = report_blank();
    if (reply->kind == REPLY_TEXT && parse_position(&arena, reply->text, &answer))
        take_answer(link, &answer, link->glance.asked_ms);
    link->news |= link->glance.is_watched && answer.replica;
    arena_free(&arena);
}

/* Only a glance or a probe tells: some other commands block their own client alone. */
void glance_check_hang(struct link *link)
{
    bool probed = link->state == LINK_PROBING && link->wire.in.count == link->wire.taken;
    if (!(link->glance.pending || probed) || !text_equal(link->glance.run_id, link->run_id) ||
        link->glance.hung_ms || link->wire.out.length || !wire_is_acknowledged(&link->wire))
        return;
    link->glance.hung_ms = link->glance.pending ? link->glance.asked_ms : link->since_ms;
    sightings_stop(link->sightings, link->glance.run_id, link->glance.hung_ms);
}

void glance_on_report(struct link *link, const struct report *report, int64_t asked_ms)
{
    link->glance.hung_ms = 0;
    if (text_equal(link->glance.run_id, link->run_id))
        sightings_resume(link->sightings, link->run_id);
    if (report->reach != REACH_UP)
        return;
    take_answer(link, report, asked_ms);
    bool may_persist = report->aof || report->saves_snapshots || !report->config_readable;
    link->glance.is_watched = !report->cluster_enabled;
    link->glance.interval_ms = link->glance.is_watched ? SOLE_PRIMARY_GLANCE_MS
                               : may_persist           ? WITH_DISK_MS
                                                       : WITHOUT_DISK_MS;
    link->glance.asked_ms = asked_ms;
}

int64_t glance_stopped_ms(struct link *link)
{
    glance_check_hang(link);
    return link->glance.hung_ms ? link->glance.hung_ms : clock_steady_ms();
}

void glance_on_connect(struct link *link)
{
    sightings_resume(link->sightings, link->glance.run_id);
}

void glance_on_end(struct link *link)
{
    sightings_stop(link->sightings, link->glance.run_id, clock_steady_ms());
    link->glance.run_id[0] = '\0';
}
