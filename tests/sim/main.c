/* sim run FIRST COUNT         runs the random schedules with these seeds
 * sim scenarios FIRST COUNT   runs every named scenario with these seeds
 * sim unguard FIRST COUNT     removes each invariant in turn, and fails unless some schedule notices
 * sim story SEED [SCENARIO]   tells one schedule's story
 *
 * `--mode replication` after the command does the same without cluster mode. */
#include <inttypes.h>
#include <stdio.h>

#include "policy/planner/gate.h"
#include "tests/sim/world.h"

enum {
    MAX_STORY = 4 << 20,
    EXIT_USAGE = 2
};

static const struct model *model = &cluster_model;
static struct scenario at_random = {.name = "random schedules"};

static bool tell(const struct scenario *scenario, int64_t seed)
{
    struct buf story = BUF_INIT(MAX_STORY);
    struct error violation;
    bool passed = schedule_run(model, scenario->play, (uint64_t)seed, &story, &violation);
    printf("The story of seed %" PRId64 ":\n%s", seed, buf_text(&story));
    buf_free(&story);
    return passed;
}

static bool run(const struct scenario *scenario, int64_t first, int64_t count)
{
    int64_t failures = 0;
    for (int64_t seed = first; seed < first + count; seed++) {
        struct error violation;
        if (schedule_run(model, scenario->play, (uint64_t)seed, NULL, &violation))
            continue;
        failures++;
        printf("seed %" PRId64 ": %s\n", seed, violation.text);
        (void)fflush(stdout);
    }
    printf("%s: %" PRId64 " of %" PRId64 " passed\n", scenario->name, count - failures, count);
    return failures == 0;
}

static bool run_scenarios(int64_t first, int64_t count)
{
    bool passed = true;
    for (size_t i = 0; i < *model->scenario_count; i++)
        passed &= run(&model->scenarios[i], first, count);
    return passed;
}

#ifdef SHARDWARDEN_REMOVABLE_INVARIANTS
enum invariant removed_invariant;

static bool notices(const struct scenario *scenario, enum invariant invariant, int64_t first, int64_t count)
{
    for (int64_t seed = first; seed < first + count; seed++) {
        struct error violation, ignored;
        removed_invariant = invariant;
        bool fails = !schedule_run(model, scenario->play, (uint64_t)seed, NULL, &violation);
        removed_invariant = INVARIANT_NONE;
        if (fails && schedule_run(model, scenario->play, (uint64_t)seed, NULL, &ignored)) {
            printf("without invariant %d, %s, seed %" PRId64 ": %s\n", invariant, scenario->name, seed,
                   violation.text);
            return true;
        }
    }
    return false;
}

static bool unguard(int64_t first, int64_t count)
{
    bool all_found = true;
    for (enum invariant invariant = INVARIANT_NONE + 1; invariant < INVARIANT_COUNT; invariant++) {
        if (!(model->invariants >> invariant & 1))
            continue;
        bool found = notices(&at_random, invariant, first, count);
        for (int64_t seed = first; seed < first + count && !found; seed++)
            for (size_t i = 0; i < *model->scenario_count && !found; i++)
                found = notices(&model->scenarios[i], invariant, seed, 1);
        if (!found)
            printf("without invariant %d: NOT NOTICED\n", invariant);
        all_found &= found;
    }
    return all_found;
}
#else
static bool unguard(int64_t first, int64_t count)
{
    (void)first, (void)count;
    printf("this build cannot remove invariants\n");
    return false;
}
#endif

static const struct scenario *find_scenario(const char *name)
{
    for (size_t i = 0; i < *model->scenario_count; i++)
        if (text_equal(model->scenarios[i].name, name))
            return &model->scenarios[i];
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 3 && text_equal(argv[2], "--mode") && text_equal(argv[3], "replication")) {
        model = &plain_model;
        argv[3] = argv[1];
        argv += 2;
        argc -= 2;
    }
    at_random.play = model->at_random;
    int64_t first, count;
    bool has_first = argc > 2 && span_to_int(span_of(argv[2]), 0, INT32_MAX, &first);
    bool has_count = has_first && argc > 3 && span_to_int(span_of(argv[3]), 1, INT32_MAX, &count);
    int name_at = 3 + has_count;
    const struct scenario *scenario = argc == name_at + 1 ? find_scenario(argv[name_at])
                                      : argc == name_at   ? &at_random
                                                          : NULL;
    if (has_first && !has_count && scenario && text_equal(argv[1], "story"))
        return !tell(scenario, first);
    if (has_count && scenario && text_equal(argv[1], "run"))
        return !run(scenario, first, count);
    if (has_count && argc == 4 && text_equal(argv[1], "scenarios"))
        return !run_scenarios(first, count);
    if (has_count && argc == 4 && text_equal(argv[1], "unguard"))
        return !unguard(first, count);
    (void)fputs("usage: sim run [--mode replication] FIRST COUNT [SCENARIO]\n"
                "       sim scenarios|unguard [--mode replication] FIRST COUNT\n"
                "       sim story [--mode replication] SEED [SCENARIO]\n",
                stderr);
    return EXIT_USAGE;
}
