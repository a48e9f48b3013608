/* The last answer of each process that was a primary, kept for a while after the process. Pure. */
#pragma once

#include "policy/model/report.h"

enum {
    SIGHTINGS_KEPT_MS = 10 * 60 * 1000,
    SIGHTINGS_MOST = 2048
};

/* Zeroed at first. */
struct sightings {
    struct sighted *items;
    size_t count;
};

void sightings_free(struct sightings *sightings);

/* A primary has given `answer` to a question of `asked_ms`. Its unseen time runs from then. */
void sightings_note(struct sightings *sightings, const char *run_id, const struct report *answer,
                    int64_t asked_ms);

/* It has taken no write since `since_ms`. An earlier stop stays in force. */
void sightings_stop(struct sightings *sightings, const char *run_id, int64_t since_ms);

/* It may have, after all. */
void sightings_resume(struct sightings *sightings, const char *run_id);

/* Drops the old ones, and copies the rest into the arena. Returns their count. */
size_t sightings_list(struct sightings *sightings, struct arena *arena, int64_t now_ms,
                      const struct sighting **list);
