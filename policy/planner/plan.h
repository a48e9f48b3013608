/* What one pass has decided, and the means to add to it. Actions come in only through the gate. */
#pragma once

#include "policy/model/timing.h"
#include "policy/planner/action.h"
#include "policy/status/problem.h"

struct note {
    struct status_note shown;
    const struct node *about; /* or NULL for the cluster */
    bool is_passing;          /* it is about to change, so it is no Event */
};

struct plan {
    struct topology *topology;
    struct action *actions;
    size_t action_count;
    struct note *notes;
    size_t note_count;
    bool wants_survey;
    /* What the Service for writes is to select once the record is written: "" for no pod, or NULL while there
     * are to be no Services. */
    const char *writer_pod_uid;
    int again_ms; /* when to look again, unless something wakes us */

    /* For the next record. */
    struct record_leaving *leaving;
    size_t leaving_count;
    const struct record_move *moves;
    size_t move_count;
    struct record_loss *lost;
    size_t lost_count;
    struct record_repair repair;
    struct record_vote vote;
    struct record_tenure *tenures; /* indexed like the shards */
    size_t tenure_count;
    struct record_change *changes; /* of primary, which this pass is the first to record */
    size_t change_count;
    const struct node *crowned; /* it is seen to lead by the vote, and its reign begins with this record */
    bool unformed;              /* all data is gone, so forming starts over */
    bool healthy;

    /* For the rules. */
    struct arena *arena;
    struct history *history;
    const struct rule *rule;
    const struct node *evictee;   /* the pod that a repair is taking away, or NULL */
    const struct node *restartee; /* the one that restarts ahead of a shrink, or NULL */
    bool has_weighed_spread;
    const struct node *better_head; /* the next that a spread would promote, or NULL */
};

/* Shows in the status that the current rule is at work on `detail`, and returns the whole message. */
const char *plan_announce(struct plan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Messages must not count seconds or keys: each change is a write to the record, and an Event. */
void plan_problem(struct plan *plan, enum problem_id problem, const struct node *about, const char *format,
                  ...) __attribute__((format(printf, 4, 5)));

void plan_look_again(struct plan *plan, int within_ms);

/* Looks again within `within_ms` for as long as this condition is new, and less often after that. */
void plan_watch(struct plan *plan, const char *topic, const char *subject, int within_ms);

/* Whether a condition has held for `duration_ms`; if not, looks again when it would have. */
bool plan_has_lasted(struct plan *plan, const char *topic, const char *subject, int64_t duration_ms);

/* The node has a leave request that is still to be acted on. */
bool plan_asks_to_leave(const struct plan *plan, const struct node *node);

/* After the rule Release: the webhook, which goes by the record, would admit the node's eviction. */
bool plan_is_granted(const struct plan *plan, const struct node *node);
