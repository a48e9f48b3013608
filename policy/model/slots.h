/* Sets of hash slots, as sorted ranges that neither touch nor overlap. A zeroed set is empty. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

#define SLOT_COUNT 16384

struct slot_range {
    int first, last;
};

struct slots {
    struct slot_range *ranges;
    size_t count;
};

/* Adds a range, in any order; fastest in ascending order. Only for a set built by this function. */
void slots_add(struct arena *arena, struct slots *slots, int first, int last);

int slots_size(struct slots slots);
bool slots_contain(struct slots slots, int slot);
bool slots_equal(struct slots a, struct slots b);
bool slots_overlap(struct slots a, struct slots b);

struct slots slots_union(struct arena *arena, struct slots a, struct slots b);
struct slots slots_intersect(struct arena *arena, struct slots a, struct slots b);
struct slots slots_subtract(struct arena *arena, struct slots from, struct slots taken);

/* The `size` highest slots of the set. */
struct slots slots_tail(struct arena *arena, struct slots slots, int size);

/* "0-5460,6000", and back. */
const char *slots_format(struct arena *arena, struct slots slots);
bool slots_parse(struct arena *arena, struct span text, struct slots *slots);

/* For a message: the same, but of many ranges only the first, as in "3,7-9 and 2510 more". */
const char *slots_abridge(struct arena *arena, struct slots slots);
