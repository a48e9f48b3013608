/* sim run FIRST COUNT       runs the schedules with these seeds, and tells the story of the first that fails
 * sim unguard FIRST COUNT   removes each invariant's guards in turn, and fails unless some schedule notices
 * sim story SEED            tells one schedule's story */
#include <inttypes.h>
#include <stdio.h>

#include "policy/planner/guard.h"
#include "tests/sim/world.h"

enum {
    MAX_STORY = 4 << 20,
    MAX_LISTED = 20,
    EXIT_USAGE = 2
};

static bool tell(int64_t seed)
{
    struct buf story = BUF_INIT(MAX_STORY);
    struct error violation;
    bool passed = schedule_run((uint64_t)seed, &story, &violation);
    printf("The story of seed %" PRId64 ":\n%s", seed, buf_text(&story));
    buf_free(&story);
    return passed;
}

static bool run(int64_t first, int64_t count)
{
    int64_t failures = 0, first_failed = 0;
    for (int64_t seed = first; seed < first + count; seed++) {
        struct error violation;
        if (schedule_run((uint64_t)seed, NULL, &violation))
            continue;
        first_failed = failures ? first_failed : seed;
        if (failures++ < MAX_LISTED)
            printf("seed %" PRId64 ": %s\n", seed, violation.text);
    }
    if (failures)
        tell(first_failed);
    printf("%" PRId64 " of %" PRId64 " schedules kept every invariant and converged\n", count - failures,
           count);
    return failures == 0;
}

#ifdef SHARDWARDEN_REMOVABLE_GUARDS
enum invariant removed_guard;

/* A violation's message starts with the numbers of the invariants that it breaks. */
static bool breaks(const char *violation, int invariant)
{
    struct span text = span_of(violation), numbers = span_cut(&text, ':');
    for (int64_t number; numbers.length;)
        if (span_to_int(span_trim(span_cut(&numbers, ',')), invariant, invariant, &number))
            return true;
    return false;
}

static bool unguard(int64_t first, int64_t count)
{
    bool all_found = true;
    for (removed_guard = INVARIANT_NONE + 1; removed_guard < INVARIANT_COUNT; removed_guard++) {
        struct error violation;
        int64_t seed = first;
        while (seed < first + count && (schedule_run((uint64_t)seed, NULL, &violation) ||
                                        !breaks(violation.text, (int)removed_guard)))
            seed++;
        bool found = seed < first + count;
        all_found &= found;
        printf("without guard %d, seed %" PRId64 ": %s\n", removed_guard, seed,
               found ? violation.text : "NOT NOTICED");
    }
    return all_found;
}
#else
static bool unguard(int64_t first, int64_t count)
{
    (void)first, (void)count;
    printf("this build cannot remove guards\n");
    return false;
}
#endif

int main(int argc, char **argv)
{
    int64_t first, count;
    bool has_first = argc > 2 && span_to_int(span_of(argv[2]), 0, INT32_MAX, &first);
    bool has_count = has_first && argc == 4 && span_to_int(span_of(argv[3]), 1, INT32_MAX, &count);
    if (has_first && argc == 3 && text_equal(argv[1], "story"))
        return !tell(first);
    if (has_count && text_equal(argv[1], "run"))
        return !run(first, count);
    if (has_count && text_equal(argv[1], "unguard"))
        return !unguard(first, count);
    (void)fputs("usage: sim run FIRST COUNT | sim unguard FIRST COUNT | sim story SEED\n", stderr);
    return EXIT_USAGE;
}
