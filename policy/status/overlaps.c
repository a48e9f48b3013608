/* Members that started from files with keys in the same slots. Only a person can tell which are the right
 * ones. */
#include "policy/status/symptoms.h"

static const char *cure_for(struct plan *plan, const struct node *node, const struct node *other,
                            struct slots both)
{
    bool is_covered = slots_equal(both, node->report->self->slots),
         covers = slots_equal(both, other->report->self->slots);
    if (!is_covered && !covers)
        return "On the one whose keys in those slots may go, delete them, and then send it CLUSTER DELSLOTS "
               "for "
               "each of those slots";
    return arena_printf(
        plan->arena, "%s keys in no other slot. If %s may go, send it FLUSHALL and then CLUSTER RESET",
        is_covered && covers ? "They have"
                             : arena_printf(plan->arena, "%s has", (is_covered ? node : other)->name),
        is_covered && covers ? "the keys of one" : "those");
}

void symptoms_of_overlaps(struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        const struct node *other = node->overlaps;
        if (!other)
            continue;
        struct slots both =
            slots_intersect(plan->arena, node->report->self->slots, other->report->self->slots);
        plan_problem(
            plan, PROBLEM_FILES_OVERLAP, node,
            "%s and %s both started with keys in slots %s. One would drop its own if they met, so the "
            "cluster is not formed, and every key is kept. %s",
            other->name, node->name, slots_abridge(plan->arena, both), cure_for(plan, node, other, both));
    }
}
