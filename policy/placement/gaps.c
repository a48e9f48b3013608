#include "policy/placement/gaps.h"

#define NOBODY (-1)

struct sharing {
    int *taker_of; /* by slot */
    int end;       /* past the last slot that is claimed, or is in a gap */
    int *lack;     /* by taker: of its fair share */
};

static int taker_at(const struct sharing *sharing, int slot)
{
    return slot >= 0 && slot < sharing->end ? sharing->taker_of[slot] : NOBODY;
}

static void give(struct sharing *sharing, int slot, int taker)
{
    sharing->taker_of[slot] = taker;
    sharing->lack[taker]--;
}

static int end_of(struct slots slots)
{
    return slots.count ? slots.ranges[slots.count - 1].last + 1 : 0;
}

static struct sharing begin(struct arena *arena, struct slots gaps, const struct slots *claims, int count)
{
    struct sharing sharing = {.end = end_of(gaps), .lack = ARENA_NEW(arena, int, (size_t)count)};
    int total = slots_size(gaps);
    for (int taker = 0; taker < count; taker++) {
        total += slots_size(claims[taker]);
        sharing.end = end_of(claims[taker]) > sharing.end ? end_of(claims[taker]) : sharing.end;
    }
    sharing.taker_of = ARENA_NEW(arena, int, (size_t)sharing.end);
    for (int slot = 0; slot < sharing.end; slot++)
        sharing.taker_of[slot] = NOBODY;
    for (int taker = 0; taker < count; taker++) {
        sharing.lack[taker] = total / count + (taker < total % count);
        for (size_t i = 0; i < claims[taker].count; i++)
            for (int slot = claims[taker].ranges[i].first; slot <= claims[taker].ranges[i].last; slot++)
                give(&sharing, slot, taker);
    }
    return sharing;
}

/* In the order in which they are filled: a taker's share goes first to the gaps that no other borders. */
enum gap_kind {
    GAP_WITHIN,
    GAP_AT_AN_END,
    GAP_BETWEEN,
    GAP_KINDS
};

static void fill_from_its_sides(struct sharing *sharing, struct slot_range gap, enum gap_kind kind)
{
    int below = taker_at(sharing, gap.first - 1), above = taker_at(sharing, gap.last + 1);
    if (kind != (below == NOBODY || above == NOBODY ? GAP_AT_AN_END
                 : below == above                   ? GAP_WITHIN
                                                    : GAP_BETWEEN))
        return;
    while (below != NOBODY && gap.first <= gap.last && (kind == GAP_WITHIN || sharing->lack[below] > 0))
        give(sharing, gap.first++, below);
    while (above != NOBODY && gap.first <= gap.last && sharing->lack[above] > 0)
        give(sharing, gap.last--, above);
}

struct slots *gaps_share(struct arena *arena, struct slots gaps, const struct slots *claims, size_t count)
{
    struct slots *shares = ARENA_NEW(arena, struct slots, count);
    if (count == 0)
        return shares;
    struct sharing sharing = begin(arena, gaps, claims, (int)count);
    for (enum gap_kind kind = 0; kind < GAP_KINDS; kind++)
        for (size_t i = 0; i < gaps.count; i++)
            fill_from_its_sides(&sharing, gaps.ranges[i], kind);

    /* Together the takers lack at least as many as are left. */
    int next = 0;
    for (size_t i = 0; i < gaps.count; i++) {
        for (int slot = gaps.ranges[i].first; slot <= gaps.ranges[i].last; slot++) {
            while (sharing.taker_of[slot] == NOBODY && sharing.lack[next] <= 0)
                next++;
            if (sharing.taker_of[slot] == NOBODY)
                give(&sharing, slot, next);
            slots_add(arena, &shares[sharing.taker_of[slot]], slot, slot);
        }
    }
    return shares;
}
