#include "tests/sim/replication_mode/plain.h"

static struct process *process_of(struct world *world, const struct node *node)
{
    return world_process_of(world, world_number(node->report->run_id));
}

static bool has_vote(const struct world *world, const struct node *node)
{
    const char *voted = world->record ? world->record->vote.run_id : NULL;
    return voted && text_equal(voted, node->report->run_id);
}

static void check_command(struct world *world, const struct command *command)
{
    const struct process *chosen = judge_chosen(world), *process = process_of(world, command->node);
    const char *name = command->node->name;
    bool demotes = command->kind == COMMAND_FOLLOW || command->kind == COMMAND_FOLLOW_NOBODY;
    if (command->kind == COMMAND_LEAD && !has_vote(world, command->node))
        world_violate(world, "%s is promoted without the vote on record", name);
    if (command->kind == COMMAND_LEAD && chosen != process && world_is_reachable(world, chosen) &&
        !chosen->plain.is_replica && !chosen->plain.paused &&
        world->pods[chosen->ordinal].uid == chosen->pod_uid)
        world_violate(world, "%s is promoted beside a primary that answers", name);
    /* The first primary yields to a member that starts with keys, as long as it has none. */
    bool may_yield =
        world->record && world->record->reign.term <= 1 && process && !copy_key_count(&process->data);
    if (demotes && process == chosen && has_vote(world, command->node) && !may_yield)
        world_violate(world, "%s is demoted, and has the vote", name);
    if (command->kind == COMMAND_FOLLOW && process_of(world, command->other) != chosen &&
        !has_vote(world, command->other))
        world_violate(world, "%s is to follow %s, which was not elected", name, command->other->name);
}

/* Why the cluster is not as it was asked for, or NULL. */
static const char *flaw_of(struct world *world)
{
    const struct process *chosen = judge_chosen(world);
    if (!chosen || !plain_takes_writes(world, chosen))
        return "no primary takes writes";
    if (!world->plain->has_service || world->plain->selected_uid != chosen->pod_uid)
        return "the Service does not select the primary";
    for (int ordinal = 0; ordinal < world->replicas; ordinal++) {
        const struct process *member = world_process_in(world, &world->pods[ordinal]);
        if (member != chosen && !(member && links_joins(member, chosen)))
            return "a member does not follow the primary";
    }
    return NULL;
}

void checks_plan(struct world *world, const struct plan *plan)
{
    for (size_t i = 0; i < plan->action_count && !*world->violation; i++) {
        const struct action *action = &plan->actions[i];
        struct commands commands = commands_of(action);
        for (size_t j = 0; j < commands.count; j++)
            check_command(world, &commands.items[j]);
        if (action->kind == ACTION_EVICT && !action->node->report->replica)
            world_violate(world, "%s is evicted, and is no replica", action->node->name);
        if (*world->violation)
            world_tell(world, "(it was for: %s)", span_of(action->message).at);
    }
    EACH_NODE (node, plan->topology)
        if (node->release && process_of(world, node))
            judge_check_release(world, process_of(world, node));
    const char *flaw = plan->healthy ? flaw_of(world) : NULL;
    if (flaw)
        world_violate(world, "the status is Healthy, but %s", flaw);
}

bool checks_is_converged(struct world *world)
{
    if (!world->healthy || !kube_is_settled(world) || flaw_of(world))
        return false;
    const struct process *chosen = judge_chosen(world);
    EACH_SERVER (process, world)
        if (process->plain.paused || (process != chosen && !process->plain.is_replica))
            return false;
    for (int host = 0; host < world->host_count; host++)
        if (!world->hosts[host].off && world->plain->clients[host].run != chosen->run)
            return false;
    return !world->failback || chosen->ordinal == HOME;
}
