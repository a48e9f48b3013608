#include "policy/placement/reshard.h"

/* Slots beyond each shard's fair share; negative for one that lacks some. */
static int *surpluses(struct arena *arena, const struct holding *holdings, size_t count, int total,
                      int staying)
{
    int *sizes = ARENA_NEW(arena, int, count), *surplus = ARENA_NEW(arena, int, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = slots_size(holdings[i].slots);
    for (size_t i = 0; i < count; i++) {
        /* The remainder of the division stays with those that have most. */
        int richer = 0;
        for (size_t j = 0; j < count; j++)
            richer += holdings[j].stays && (sizes[j] > sizes[i] || (sizes[j] == sizes[i] && j < i));
        surplus[i] = sizes[i] - (holdings[i].stays ? total / staying + (richer < total % staying) : 0);
    }
    return surplus;
}

size_t reshard_plan(struct arena *arena, const struct holding *holdings, size_t count,
                    struct record_move **moves)
{
    int total = 0, staying = 0;
    for (size_t i = 0; i < count; i++) {
        total += slots_size(holdings[i].slots);
        staying += holdings[i].stays;
    }
    *moves = NULL;
    if (staying == 0)
        return 0;

    int *surplus = surpluses(arena, holdings, count, total, staying);
    size_t move_count = 0;
    for (size_t from = 0; from < count; from++) {
        struct slots left = holdings[from].slots;
        for (size_t to = 0; to < count && surplus[from] > 0; to++) {
            if (surplus[to] >= 0)
                continue;
            int size = surplus[from] < -surplus[to] ? surplus[from] : -surplus[to];
            struct slots given = slots_tail(arena, left, size);
            for (size_t i = 0; i < given.count; i++)
                *ARENA_PUSH(arena, *moves, move_count) = (struct record_move){.from = holdings[from].shard,
                                                                              .to = holdings[to].shard,
                                                                              .first = given.ranges[i].first,
                                                                              .last = given.ranges[i].last};
            left = slots_subtract(arena, left, given);
            surplus[from] -= size;
            surplus[to] += size;
        }
    }
    return move_count;
}
