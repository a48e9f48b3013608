/* How a command that changes something talks to its user: the plan, a question, progress and the outcome.
 * With -o json all that goes to standard error, and standard output gets one object at the end. */
#pragma once

#include "server/cli/flags.h"

enum outcome {
    OUTCOME_ERROR, /* misuse, or a call that failed */
    OUTCOME_DONE,
    OUTCOME_PLANNED,    /* a dry run that would go ahead */
    OUTCOME_REFUSED,    /* it would not be safe, or the user said no */
    OUTCOME_UNFINISHED, /* it was begun, and ran out of time or was overtaken */
};

struct dialogue_step {
    const char *action, *object, *message;
};

/* Set `options`, and zero the rest. */
struct dialogue {
    const struct options *options;
    enum outcome outcome;
    const char *message;

    struct arena arena; /* lasts until dialogue_close */
    struct dialogue_step *steps;
    size_t step_count;
    const char *said;
    int64_t deadline_ms;
};

/* Adds a step to the plan. `action` and `object` are for programs, and `message` for people. */
void dialogue_plan(struct dialogue *dialogue, const char *action, const char *object, const char *message);

/* Shows the plan. True starts --timeout; false has ended the dialogue, as for a dry run. */
bool dialogue_begin(struct dialogue *dialogue, const char *title);

/* The same, but asks first unless --yes. */
bool dialogue_agree(struct dialogue *dialogue, const char *title);

/* A line of progress, unless it was the last one. */
void dialogue_say(struct dialogue *dialogue, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says what is awaited, and pauses. False, having ended the dialogue, once --timeout is over. */
bool dialogue_wait(struct dialogue *dialogue, const char *awaited);

/* Sets the outcome, and returns false. */
bool dialogue_end(struct dialogue *dialogue, enum outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints the outcome, frees the dialogue and returns the exit status. `json` is an object that the command
 * has opened and put its own members in. */
int dialogue_close(struct dialogue *dialogue, struct buf *json);
