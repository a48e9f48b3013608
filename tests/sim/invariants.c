/* The safety invariants, judged by what is true in the model and not by what the planner believes. */
#include "tests/sim/world.h"

static bool is_responsible(const struct config *config, int slot)
{
    int owner = config->owners[slot];
    return config->importing_from[slot] || (owner && owner == (config->parent ? config->parent : config->id));
}

/* The most writes to a slot that survive outside `except`: in a process that is its primary or replica, or on
 * the volume of a member that is still wanted. A process whose pod is gone or terminating is as good as dead.
 */
static int best_copy(struct world *world, int slot, const struct process *except)
{
    int best = 0;
    for (int ordinal = 0; ordinal < MAX_PODS; ordinal++) {
        const struct sim_pod *pod = &world->pods[ordinal];
        const struct process *process = world_process_in(world, pod);
        const struct disk *disk = &world->disks[ordinal];
        const struct config *config = process ? &process->config : &disk->config;
        int writes = process ? process->writes[slot] : disk->writes[slot];
        bool survives =
            process ? process != except && (world->volumes || !pod->terminating) : ordinal < world->replicas;
        if (survives && is_responsible(config, slot) && writes > best)
            best = writes;
    }
    return best;
}

static void check_keeps_a_copy(struct world *world, const struct process *process, const char *deed)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (process->writes[slot] && is_responsible(&process->config, slot) &&
            best_copy(world, slot, process) == 0 &&
            !(data_serving(world, slot) && data_serving(world, slot)->config.id == process->config.parent &&
              (process->linked_run || process->is_deposed)))
            world_violate(world, "5: %s %s, which has the only copy of slot %d", deed,
                          world_pod_name(process->ordinal), slot);
}

static void check_replicate(struct world *world, const struct action *action, const struct process *process,
                            const struct process *head)
{
    check_keeps_a_copy(world, process, "re-parented");
    const struct record_member *member = record_find_member(world->record, action->node->name);
    if (!member || text_equal(action->rule->id, "Rehome") ||
        gossip_slots_of(&head->config, head->config.id) || !world_is_reachable(world, head))
        return;
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct record_identity *owner =
            record_find_identity(world->record, world_name('i', head->config.owners[slot]));
        if (owner && owner->holds_slots && owner->shard == member->shard)
            world_violate(world, "1: %s follows a node without slots, though %s owns its shard", member->name,
                          owner->id);
    }
}

static void check_assign(struct world *world, const struct action *action, const struct process *heir)
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (slots_contain(action->slots, slot) && heir->writes[slot] == 0 && best_copy(world, slot, heir) > 0)
            world_violate(world, "2, 4: slot %d is assigned anew, though its keys survive", slot);
    const struct process *rival = NULL;
    for (int slot = 0; slot < SLOTS && !rival; slot++)
        rival = slots_contain(action->slots, slot) ? data_serving(world, slot) : NULL;
    if (rival && rival != heir && world->pods[rival->ordinal].uid == rival->pod_uid)
        world_violate(world, "2, 4: slots are assigned that %s still serves", world_pod_name(rival->ordinal));
    else if (rival && rival != heir && data_key_count(rival) && !world_is_reachable(world, rival))
        world_violate(world, "2, 4: slots are assigned that a cut-off process still serves");
}

static void check_forced(struct world *world, const struct process *replica)
{
    const struct process *primary = world_process_with(world, replica->config.parent);
    bool is_same_process =
        primary && (primary->stream == replica->stream || primary->previous_stream == replica->stream);
    if (is_same_process && !primary->config.parent)
        world_violate(world, "7: %s is forced over a primary that still runs",
                      world_pod_name(replica->ordinal));
    int own = 0, others = 0, best = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        bool responsible = is_responsible(&replica->config, slot);
        own += responsible ? replica->writes[slot] : 0;
        others += responsible ? 0 : replica->writes[slot];
        best += responsible ? best_copy(world, slot, replica) : 0;
    }
    if (own == 0 && best > 0 && (!replica->has_synced || others > 0))
        world_violate(world, "7: %s is forced, though it has none of its shard's keys",
                      world_pod_name(replica->ordinal));
}

static void check_forget(struct world *world, int id)
{
    const struct process *process = world_process_with(world, id);
    /* Nobody can know that a cut-off kubelet restarted a container whose pod is being deleted. */
    if (process && !process->foreign && world->pods[process->ordinal].uid == process->pod_uid &&
        !(world->pods[process->ordinal].terminating && world->hosts[process->host].cut))
        world_violate(world, "8: i%d is forgotten while it runs", id);
    EACH_PROCESS (other, world) {
        const struct sim_pod *pod = &world->pods[other->ordinal];
        bool is_seen = world_is_reachable(world, other) && pod->connected_run == other->run &&
                       world->now_ms >= other->loading_until_ms &&
                       record_find_identity(world->record, world_name('i', other->config.id));
        if (is_seen && (other->config.parent == id || gossip_slots_of(&other->config, id)))
            world_violate(world, "8: i%d is forgotten while it has slots or replicas", id);
    }
}

void invariants_check_action(struct world *world, const struct action *action)
{
    const struct process *process = world_process_at(world, world_number(action->node->pod->ip));
    const struct process *other =
        action->other ? world_process_at(world, world_number(action->other->pod->ip)) : process;
    if (process->foreign || other->foreign) {
        world_violate(world, "3: a command involves a node of another cluster");
        return;
    }
    const char *name = world_pod_name(process->ordinal);
    const struct process *parent = world_process_with(world, process->config.parent);
    switch (action->kind) {
    case ACTION_REPLICATE:
        check_replicate(world, action, process, other);
        break;
    case ACTION_ADD_SLOTS:
    case ACTION_SEIZE_SLOTS:
        check_assign(world, action, process);
        break;
    case ACTION_FAILOVER:
        if (!process->linked_run || !gossip_can_win_votes(world, process))
            world_violate(world, "6: %s is asked to take over without a link or a majority", name);
        break;
    case ACTION_FAILOVER_FORCE:
    case ACTION_FAILOVER_TAKEOVER:
        check_forced(world, process);
        break;
    case ACTION_FORGET:
        check_forget(world, world_number(action->id));
        break;
    case ACTION_RESET:
        check_keeps_a_copy(world, process, "reset");
        if (gossip_slots_of(&process->config, process->config.id) ||
            (parent && gossip_slots_of(&parent->config, parent->config.id)))
            world_violate(world, "9: %s is reset while its shard has slots", name);
        break;
    default:
        break;
    }
}

void invariants_check_release(struct world *world, const struct node *node)
{
    const struct process *process = world_process_in(world, &world->pods[world_number(node->name)]);
    if (process && node->shard && node->shard->member_count + node->shard->podless_count > 1)
        check_keeps_a_copy(world, process, "released");
}

void invariants_check_no_loss(struct world *world)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        const struct process *primary = data_serving(world, slot);
        if (!primary || primary->writes[slot] != world->acknowledged[slot])
            world_violate(world, "slot %d has %d of %d acknowledged writes", slot,
                          primary ? primary->writes[slot] : 0, world->acknowledged[slot]);
    }
}

bool invariants_is_converged(struct world *world)
{
    int primaries = 0;
    if (!world->healthy || !kube_is_settled(world))
        return false;
    for (int slot = 0; slot < SLOTS; slot++)
        if (!data_serving(world, slot))
            return false;
    EACH_PROCESS (process, world) {
        if (!process->run || process->foreign)
            continue;
        int known = 1, followers = 0;
        for (int id = 1; id <= world->last_id; id++)
            known += process->config.contacts[id].known;
        EACH_PROCESS (other, world)
            followers +=
                other->run && other->linked_run == process->run && other->config.parent == process->config.id;
        primaries += !process->config.parent;
        if (known != world->replicas ||
            (!process->config.parent && followers != world->members_per_shard - 1))
            return false;
    }
    return primaries == world->replicas / world->members_per_shard;
}
