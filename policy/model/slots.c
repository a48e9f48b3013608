#include "policy/model/slots.h"

#include <string.h>

#include "base/buf.h"

void slots_add(struct arena *arena, struct slots *slots, int first, int last)
{
    /* Ranges from `start` up to `end` touch the new one, and merge into it. */
    size_t end = slots->count;
    while (end > 0 && slots->ranges[end - 1].first > last + 1)
        end--;
    size_t start = end;
    for (; start > 0 && slots->ranges[start - 1].last >= first - 1; start--) {
        const struct slot_range *merged = &slots->ranges[start - 1];
        first = merged->first < first ? merged->first : first;
        last = merged->last > last ? merged->last : last;
    }
    size_t after = slots->count - end;
    if (start == end)
        (void)ARENA_PUSH(arena, slots->ranges, slots->count);
    memmove(&slots->ranges[start + 1], &slots->ranges[end], after * sizeof *slots->ranges);
    slots->ranges[start] = (struct slot_range){first, last};
    slots->count = start + 1 + after;
}

int slots_size(struct slots slots)
{
    int size = 0;
    for (size_t i = 0; i < slots.count; i++)
        size += slots.ranges[i].last - slots.ranges[i].first + 1;
    return size;
}

bool slots_contain(struct slots slots, int slot)
{
    struct slot_range one = {slot, slot};
    return slots_overlap(slots, (struct slots){&one, 1});
}

bool slots_equal(struct slots a, struct slots b)
{
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.ranges, b.ranges, a.count * sizeof *a.ranges) == 0);
}

bool slots_overlap(struct slots a, struct slots b)
{
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        if (a.ranges[i].last < b.ranges[j].first)
            i++;
        else if (b.ranges[j].last < a.ranges[i].first)
            j++;
        else
            return true;
    }
    return false;
}

struct slots slots_union(struct arena *arena, struct slots a, struct slots b)
{
    if (a.count == 0 || b.count == 0)
        return a.count ? a : b;
    struct slots both = {0};
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool from_a = j == b.count || (i < a.count && a.ranges[i].first < b.ranges[j].first);
        struct slot_range next = from_a ? a.ranges[i++] : b.ranges[j++];
        slots_add(arena, &both, next.first, next.last);
    }
    return both;
}

struct slots slots_subtract(struct arena *arena, struct slots from, struct slots taken)
{
    struct slots left = {0};
    for (size_t i = 0, j = 0; i < from.count; i++) {
        struct slot_range rest = from.ranges[i];
        while (j < taken.count && taken.ranges[j].last < rest.first)
            j++;
        for (size_t k = j; k < taken.count && taken.ranges[k].first <= rest.last; k++) {
            if (taken.ranges[k].first > rest.first)
                slots_add(arena, &left, rest.first, taken.ranges[k].first - 1);
            rest.first = taken.ranges[k].last + 1;
        }
        if (rest.first <= rest.last)
            slots_add(arena, &left, rest.first, rest.last);
    }
    return left;
}

struct slots slots_intersect(struct arena *arena, struct slots a, struct slots b)
{
    return slots_overlap(a, b) ? slots_subtract(arena, a, slots_subtract(arena, a, b)) : (struct slots){0};
}

struct slots slots_tail(struct arena *arena, struct slots slots, int size)
{
    struct slots tail = {0};
    int skipped = slots_size(slots) - size;
    for (size_t i = 0; i < slots.count; i++) {
        struct slot_range range = slots.ranges[i];
        int first = skipped > 0 ? range.first + skipped : range.first;
        if (first <= range.last)
            slots_add(arena, &tail, first, range.last);
        skipped -= range.last - range.first + 1;
    }
    return tail;
}

const char *slots_format(struct arena *arena, struct slots slots)
{
    struct buf *text = buf_new(arena, SLOT_COUNT * sizeof "16383,");
    for (size_t i = 0; i < slots.count; i++) {
        buf_printf(text, "%s%d", i ? "," : "", slots.ranges[i].first);
        if (slots.ranges[i].last > slots.ranges[i].first)
            buf_printf(text, "-%d", slots.ranges[i].last);
    }
    return buf_text(text);
}

const char *slots_abridge(struct arena *arena, struct slots slots)
{
    enum {
        MOST_RANGES = 16
    };
    if (slots.count <= MOST_RANGES)
        return slots_format(arena, slots);
    struct slots shown = {slots.ranges, MOST_RANGES};
    return arena_printf(arena, "%s and %d more", slots_format(arena, shown),
                        slots_size(slots) - slots_size(shown));
}

bool slots_parse(struct arena *arena, struct span text, struct slots *slots)
{
    *slots = (struct slots){0};
    while (text.length) {
        struct span end = span_cut(&text, ','), start = span_cut(&end, '-');
        int64_t first, last;
        if (!span_to_int(start, 0, SLOT_COUNT - 1, &first) ||
            !span_to_int(end.length ? end : start, first, SLOT_COUNT - 1, &last))
            return false;
        slots_add(arena, slots, (int)first, (int)last);
    }
    return true;
}
