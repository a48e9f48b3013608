/* Evens out the slots among shards, moving as few as possible. */
#pragma once

#include "policy/model/record.h"
#include "policy/model/slots.h"

struct holding {
    int shard;
    struct slots slots;
    bool stays; /* otherwise it gives up all that it has */
};

/* The moves, with those of one pair of shards next to each other. None if no shard stays. Planning again
 * after any of them were made gives just as many slots as were left. */
size_t reshard_plan(struct arena *arena, const struct holding *holdings, size_t count,
                    struct record_move **moves);
