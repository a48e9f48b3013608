#include "tests/unit/support/unit.h"

#include "policy/placement/reshard.h"

enum {
    BITS = 7
};

static struct slots of_mask(struct arena *arena, unsigned mask)
{
    static const int order[BITS] = {3, 0, 6, 2, 4, 1, 5};
    struct slots slots = {0};
    for (int i = 0; i < BITS; i++)
        if (mask >> order[i] & 1)
            slots_add(arena, &slots, order[i], order[i]);
    return slots;
}

static void sets_agree_with_bit_masks(void **state)
{
    struct arena *arena = *state;
    for (unsigned a = 0; a < 1U << BITS; a++) {
        for (unsigned b = 0; b < 1U << BITS; b++) {
            struct slots left = of_mask(arena, a), right = of_mask(arena, b);
            assert_int_equal(slots_size(left), __builtin_popcount(a));
            assert_int_equal(slots_equal(left, right), a == b);
            assert_int_equal(slots_overlap(left, right), (a & b) != 0);
            assert_true(slots_equal(slots_union(arena, left, right), of_mask(arena, a | b)));
            assert_true(slots_equal(slots_subtract(arena, left, right), of_mask(arena, a & ~b)));
        }
        arena_free(arena);
    }
}

static void a_tail_is_the_highest_slots(void **state)
{
    struct slots slots = {0};
    slots_add(*state, &slots, 20, 22);
    slots_add(*state, &slots, 0, 9);
    slots_add(*state, &slots, 15, 15);
    assert_string_equal(slots_format(*state, slots), "0-9,15,20-22");
    assert_string_equal(slots_format(*state, slots_tail(*state, slots, 6)), "8-9,15,20-22");
    assert_string_equal(slots_format(*state, slots_tail(*state, slots, 99)), "0-9,15,20-22");
    assert_int_equal(slots_tail(*state, slots, 0).count, 0);
}

/* Makes the first `most` planned moves, and returns how many slots the whole plan has. */
static int apply(struct arena *arena, struct holding *holdings, size_t count, size_t most)
{
    struct record_move *moves;
    size_t move_count = reshard_plan(arena, holdings, count, &moves);
    int planned = 0;
    for (size_t i = 0; i < move_count; i++) {
        struct slots moved = {0};
        slots_add(arena, &moved, moves[i].first, moves[i].last);
        planned += slots_size(moved);
        if (i >= most)
            continue;
        assert_int_equal(slots_subtract(arena, moved, holdings[moves[i].from].slots).count, 0);
        holdings[moves[i].from].slots = slots_subtract(arena, holdings[moves[i].from].slots, moved);
        holdings[moves[i].to].slots = slots_union(arena, holdings[moves[i].to].slots, moved);
    }
    return planned;
}

static void resharding_moves_as_few_slots_as_possible(void **state)
{
    struct arena *arena = *state;
    struct holding holdings[] = {{0, {0}, true}, {1, {0}, true}, {2, {0}, true}, {3, {0}, true}};
    slots_add(arena, &holdings[0].slots, 0, 5461);
    slots_add(arena, &holdings[1].slots, 5462, 10922);
    slots_add(arena, &holdings[2].slots, 10923, 16383);
    assert_int_equal(apply(arena, holdings, 3, 0), 0);

    assert_int_equal(apply(arena, holdings, 4, 1), 4096);
    assert_int_equal(apply(arena, holdings, 4, SIZE_MAX), 4096 - 1366);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(slots_size(holdings[i].slots), 4096);

    holdings[3].stays = false;
    assert_int_equal(apply(arena, holdings, 4, SIZE_MAX), 4096);
    assert_int_equal(holdings[3].slots.count, 0);
    for (size_t i = 0; i < 3; i++)
        assert_in_range(slots_size(holdings[i].slots), 5461, 5462);

    holdings[0].stays = holdings[1].stays = holdings[2].stays = false;
    assert_int_equal(apply(arena, holdings, 4, SIZE_MAX), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(sets_agree_with_bit_masks),
                                       ARENA_TEST(a_tail_is_the_highest_slots),
                                       ARENA_TEST(resharding_moves_as_few_slots_as_possible)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
