/* What server/valkey/sightings.c would know of each primary. */
#include "tests/sim/world.h"

static struct last_word *last_word_of(struct world *world, int run)
{
    struct last_word *oldest = world->last_words;
    for (struct last_word *word = world->last_words; word != world->last_words + MAX_SIGHTINGS; word++) {
        if (word->run == run)
            return word;
        oldest = word->asked_ms < oldest->asked_ms ? word : oldest;
    }
    return oldest;
}

static void stop(const struct world *world, struct last_word *word)
{
    word->stopped_ms = word->stopped_ms ? word->stopped_ms : world->now_ms;
}

void glance_at(struct world *world, const struct process *process)
{
    struct last_word *word = last_word_of(world, process->run);
    if (!process->config.parent)
        *word = (struct last_word){process->run,
                                   process->stream,
                                   copy_key_count(&process->data),
                                   process->data.offset,
                                   world->now_ms,
                                   0,
                                   false};
    else if (word->run == process->run)
        stop(world, word);
}

void glance_see_close(struct world *world, const struct process *process)
{
    struct last_word *word = last_word_of(world, process->run);
    word->closed |= word->run == process->run;
}

void glance_step(struct world *world)
{
    for (struct last_word *word = world->last_words; word != world->last_words + MAX_SIGHTINGS; word++) {
        const struct process *process =
            word->run && !word->closed ? world_process_of(world, word->run) : NULL;
        if (process && world_is_reachable(world, process))
            glance_at(world, process);
        else if (word->closed || (process && !world->hosts[process->host].cut))
            stop(world, word);
        else if (process && !process->config.parent)
            word->stopped_ms = 0;
    }
}

size_t glance_sightings(const struct world *world, struct arena *arena, const struct sighting **sightings)
{
    struct sighting *list = ARENA_NEW(arena, struct sighting, MAX_SIGHTINGS);
    size_t count = 0;
    for (const struct last_word *word = world->last_words; word != world->last_words + MAX_SIGHTINGS; word++)
        if (word->run)
            list[count++] = (struct sighting){
                .run_id = world_name('r', word->run),
                .replication_id = world_name('s', word->stream),
                .offset = word->offset,
                .keys = word->keys,
                .unseen_ms = (word->stopped_ms ? word->stopped_ms : world->now_ms) - word->asked_ms,
            };
    *sightings = list;
    return count;
}
