#include "policy/planner/changes.h"

#include <string.h>

#include "policy/status/health.h"

enum {
    LONGEST_MESSAGE = 400 /* a note can list thousands of slots */
};

struct chronicle {
    struct arena *arena;
    const struct plan *plan;
    struct record *next;
};

static void add(const struct chronicle *chronicle, struct record_change change)
{
    change.time_ms = chronicle->plan->topology->snapshot->wall_ms;
    if (strlen(change.message) > LONGEST_MESSAGE) {
        /* At a space, so that no character is cut in two. */
        const char *end = memrchr(change.message, ' ', LONGEST_MESSAGE);
        change.message =
            arena_printf(chronicle->arena, "%.*s ...", end ? (int)(end - change.message) : 0, change.message);
    }
    *ARENA_PUSH(chronicle->arena, chronicle->next->changes, chronicle->next->change_count) = change;
}

static void add_setting(const struct chronicle *chronicle, const char *kind, const char *what,
                        const char *from, const char *to)
{
    if (!text_is_empty(from) && !text_equal(from, to))
        add(chronicle,
            (struct record_change){0, kind, NO_INDEX, from, to, "workload",
                                   arena_printf(chronicle->arena, "%s %s, after %s", what, to, from)});
}

static void add_losses(const struct chronicle *chronicle, const struct record *before)
{
    for (const struct record_loss *loss = chronicle->next->lost;
         loss != chronicle->next->lost + chronicle->next->lost_count; loss++) {
        bool is_known = false;
        for (size_t i = 0; i < before->lost_count; i++)
            is_known |= text_equal(before->lost[i].message, loss->message);
        if (!is_known)
            add(chronicle, (struct record_change){0, "loss", NO_INDEX, "", "", problems[PROBLEM_DATA_LOST].id,
                                                  loss->message});
    }
}

static void add_phase(const struct chronicle *chronicle, const struct status *before)
{
    const struct status *status = &chronicle->next->status;
    if (text_equal(before->phase, status->phase))
        return;
    const struct status_note *reason = health_reason(chronicle->plan);
    const char *message = arena_printf(chronicle->arena, "%s: %s", status->phase, status->summary);
    add(chronicle,
        (struct record_change){
            0, "phase", NO_INDEX, span_of(before->phase).at, status->phase, reason ? reason->id : "",
            reason ? arena_join(chronicle->arena, message, ". ", reason->message) : message});
}

static void add_to_tally(const struct chronicle *chronicle, const char *cause, int64_t count)
{
    struct record *next = chronicle->next;
    for (size_t i = 0; i < next->tally_count; i++) {
        if (text_equal(next->tallies[i].cause, cause)) {
            /* A record that was edited by hand may hold any number. */
            (void)__builtin_add_overflow(next->tallies[i].count, count, &next->tallies[i].count);
            return;
        }
    }
    *ARENA_PUSH(chronicle->arena, next->tallies, next->tally_count) = (struct record_tally){cause, count};
}

void changes_record(struct arena *arena, const struct plan *plan, struct record *next)
{
    const struct record *before = plan->topology->record;
    const struct chronicle chronicle = {arena, plan, next};
    for (size_t i = 0; i < before->change_count; i++)
        *ARENA_PUSH(arena, next->changes, next->change_count) = before->changes[i];
    add_setting(&chronicle, "manage", "shardwarden.io/manage is", before->manage, next->manage);
    add_setting(&chronicle, "shape", "The workloads ask for", before->status.shape, next->status.shape);
    for (size_t i = 0; i < before->tally_count; i++)
        add_to_tally(&chronicle, before->tallies[i].cause, before->tallies[i].count);
    for (size_t i = 0; i < plan->change_count; i++) {
        add(&chronicle, plan->changes[i]);
        add_to_tally(&chronicle, plan->changes[i].cause, 1);
    }
    add_losses(&chronicle, before);
    add_phase(&chronicle, &before->status);
    if (next->change_count > MOST_CHANGES) {
        next->changes += next->change_count - MOST_CHANGES;
        next->change_count = MOST_CHANGES;
    }
}
