/* Under `observe` and `paused` no rule runs, so none says what it waits for. Mending is a person's job. */
#include "policy/status/symptoms.h"

/* The primary of the shard that last served all of these slots, or NULL. */
static const struct node *last_server_of(struct plan *plan, struct slots slots)
{
    const struct record *record = plan->topology->record;
    EACH_SHARD (shard, plan->topology) {
        struct slots left = slots;
        for (size_t i = 0; i < record->holding_count; i++)
            if (record->holdings[i].shard == shard->index)
                left = slots_subtract(plan->arena, left, record->holdings[i].slots);
        if (left.count == 0 && shard_is_serving(shard))
            return shard->head;
    }
    return NULL;
}

static const char *cure_for_unowned(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (topology_is_any_member_away(topology))
        return "A member that is away may have them, so bring every member back first";
    const struct node *server = last_server_of(plan, topology->unowned);
    return server
               ? arena_printf(
                     plan->arena,
                     "Their keys were last in the shard of %s: give it the slots with CLUSTER ADDSLOTSRANGE",
                     server->name)
               : "`valkey-cli --cluster fix` gives each to the primary that has its keys";
}

static void check_slots(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (!topology->unowned.count || (!topology->owner_count && topology_is_shut_out(topology)))
        return;
    if (!topology->formed && topology_is_all_up(topology))
        plan_problem(plan, PROBLEM_AWAITING_MEMBERS, NULL,
                     "The cluster is not formed yet: under manage: %s that is left to you",
                     settings_manage_shown(topology->settings));
    else if (topology->formed && plan_has_lasted(plan, "unowned", "", UNOWNED_IS_REAL_MS))
        plan_problem(plan, PROBLEM_SLOTS_UNOWNED, NULL,
                     "Slots %s have no owner, and under manage: %s shardwarden gives them none. %s",
                     slots_abridge(plan->arena, topology->unowned), settings_manage_shown(topology->settings),
                     cure_for_unowned(plan));
}

static void check_primary(struct plan *plan, const struct shard *shard)
{
    const struct missing_node *primary = shard->vacancy.missing;
    if (primary && (primary->proof || !primary->seems_alive) && !symptoms_explain_vacancy(plan, shard) &&
        plan_has_lasted(plan, "vacancy", primary->id, VACANCY_IS_NEWS_MS))
        plan_problem(plan, PROBLEM_SHARD_DOWN, NULL,
                     "%s, the primary of shard %d, is away, and under manage: %s shardwarden promotes "
                     "no replica. "
                     "Bring it back, unless Valkey's own election replaces it",
                     topology_name_of(plan->topology, primary->id), shard->index,
                     settings_manage_shown(plan->topology->settings));
}

void symptoms_under_observe(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (!settings_are_passive(topology->settings) || topology->standalone ||
        topology->snapshot->desired->count == 0)
        return;
    check_slots(plan);
    EACH_SHARD (shard, topology)
        check_primary(plan, shard);
}
