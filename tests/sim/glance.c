/* What server/valkey/sightings.c would know of each primary. */
#include "policy/model/timing.h"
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

static bool is_primary(const struct process *process)
{
    return !process->config.parent && !process->plain.is_replica;
}

static void note(const struct world *world, struct last_word *word, const struct process *process)
{
    struct answer now = {process->data.offset, world->now_ms}, older = now, newer = now;
    if (word->run == process->run && word->stream == process->stream) {
        bool moves_on = world->now_ms - word->newer.asked_ms >= EARLIER_ANSWER_MS / 2;
        older = moves_on ? word->newer : word->older;
        newer = moves_on ? now : word->newer;
    }
    *word = (struct last_word){.run = process->run,
                               .stream = process->stream,
                               .keys = copy_key_count(&process->data),
                               .offset = process->data.offset,
                               .asked_ms = world->now_ms,
                               .older = world->now_ms - older.asked_ms <= EARLIER_ANSWER_MS ? older : newer,
                               .newer = newer};
}

void glance_at(struct world *world, const struct process *process)
{
    struct last_word *word = last_word_of(world, process->run);
    if (is_primary(process))
        note(world, word, process);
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
        else if (word->closed || (process && world_is_in_sight(world, process->host)))
            stop(world, word);
        else if (process && is_primary(process))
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
                .earlier_offset = word->older.offset,
                .unseen_ms = (word->stopped_ms ? word->stopped_ms : world->now_ms) - word->asked_ms,
            };
    *sightings = list;
    return count;
}
