#include "server/valkey/sightings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "policy/model/timing.h"

#define NOT_STOPPED INT64_MAX

struct mark {
    int64_t offset, asked_ms;
};

struct sighted {
    char run_id[41], replication_id[41];
    int64_t offset, keys;
    int64_t asked_ms, stopped_ms;
    struct mark older, newer; /* answers that are about half of EARLIER_ANSWER_MS apart */
};

void sightings_free(struct sightings *sightings)
{
    free(sightings->items);
    *sightings = (struct sightings){0};
}

static struct sighted *find(const struct sightings *sightings, const char *run_id)
{
    for (size_t i = 0; i < sightings->count; i++)
        if (text_equal(sightings->items[i].run_id, run_id))
            return &sightings->items[i];
    return NULL;
}

static struct sighted *new_or_oldest(struct sightings *sightings)
{
    if (sightings->count < SIGHTINGS_MOST) {
        sightings->items = memory_resize(sightings->items, ++sightings->count * sizeof *sightings->items);
        return &sightings->items[sightings->count - 1];
    }
    struct sighted *oldest = sightings->items;
    for (size_t i = 1; i < sightings->count; i++)
        oldest = sightings->items[i].asked_ms < oldest->asked_ms ? &sightings->items[i] : oldest;
    return oldest;
}

void sightings_note(struct sightings *sightings, const char *run_id, const struct report *answer,
                    int64_t asked_ms)
{
    struct sighted *item = find(sightings, run_id);
    struct mark now = {answer->offset, asked_ms}, older = now, newer = now;
    if (item && text_equal(item->replication_id, answer->replication_id)) {
        bool moves_on = asked_ms - item->newer.asked_ms >= EARLIER_ANSWER_MS / 2;
        older = moves_on ? item->newer : item->older;
        newer = moves_on ? now : item->newer;
    }
    item = item ? item : new_or_oldest(sightings);
    *item = (struct sighted){.offset = answer->offset,
                             .keys = answer->keys,
                             .asked_ms = asked_ms,
                             .stopped_ms = NOT_STOPPED,
                             .older = asked_ms - older.asked_ms <= EARLIER_ANSWER_MS ? older : newer,
                             .newer = newer};
    text_copy(item->run_id, sizeof item->run_id, span_of(run_id));
    text_copy(item->replication_id, sizeof item->replication_id, span_of(answer->replication_id));
}

void sightings_stop(struct sightings *sightings, const char *run_id, int64_t since_ms)
{
    struct sighted *item = find(sightings, run_id);
    if (item && since_ms < item->stopped_ms)
        item->stopped_ms = since_ms;
}

void sightings_resume(struct sightings *sightings, const char *run_id)
{
    struct sighted *item = find(sightings, run_id);
    if (item)
        item->stopped_ms = NOT_STOPPED;
}

size_t sightings_list(struct sightings *sightings, struct arena *arena, int64_t now_ms,
                      const struct sighting **list)
{
    struct sighting *copies = ARENA_NEW(arena, struct sighting, sightings->count);
    size_t kept = 0;
    for (size_t i = 0; i < sightings->count; i++) {
        const struct sighted item = sightings->items[i];
        if (now_ms - item.asked_ms > SIGHTINGS_KEPT_MS)
            continue;
        copies[kept] = (struct sighting){
            .run_id = arena_strdup(arena, item.run_id),
            .replication_id = arena_strdup(arena, item.replication_id),
            .offset = item.offset,
            .keys = item.keys,
            .earlier_offset = item.older.offset,
            .unseen_ms = (item.stopped_ms < now_ms ? item.stopped_ms : now_ms) - item.asked_ms,
        };
        sightings->items[kept++] = item;
    }
    *list = copies;
    return sightings->count = kept;
}
