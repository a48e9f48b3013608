/* A promotion makes the old primary drop whatever the replica lacks. */
#include "policy/planner/election.h"
#include "policy/planner/gate/invariants.h"

static bool has_live_link(const struct node *node, const struct vacancy *vacancy)
{
    /* After a power cut a link shows as up until repl-timeout. */
    bool overruled = !vacancy->missing || vacancy->missing->given_up ||
                     node->report->link_idle_s * 1000 >= timing_dead_link_ms(node->report);
    return node->linked || (node->report->link_up && !node->wrong_data && !overruled);
}

const char *check_proof(struct plan *plan, const struct action *action)
{
    const struct shard *shard = action->node->shard;
    const struct vacancy *vacancy = &shard->vacancy;
    if (!vacancy->proof || !action->node->heir)
        return "there is no proof that its primary is gone";
    /* It has missed a failover, and the primary before last may still run. */
    const struct missing_node *parent = topology_missing(plan->topology, action->node->parent_id);
    if (parent && parent->identity && !parent->proof && !parent->given_up)
        return arena_printf(plan->arena, "%s still follows %s, with no proof that it is gone",
                            action->node->name, parent->identity->member);
    for (size_t i = 0; i < shard->member_count; i++)
        if (node_follows(shard->members[i], vacancy->id) && has_live_link(shard->members[i], vacancy))
            return arena_printf(plan->arena, "the link of %s to its primary is still up",
                                shard->members[i]->name);
    if (action->kind == ACTION_FAILOVER_TAKEOVER &&
        election_count_voters(plan->topology, vacancy->id).silent >= topology_majority(plan->topology))
        return "most primaries are silent, and may be working without us";
    return NULL;
}

/* When it last answered. The record has an epoch only for a primary with slots. */
static bool may_have_led(const struct record_identity *identity)
{
    return identity->holds_slots || identity->epoch > 0 || identity->may_lead;
}

/* A copy that never came from the vacant primary may be of any age. So any other that can come back may be
 * better, and that of an earlier primary is worth more than saving this one from being wiped. */
static bool may_return_with_more(const struct missing_node *mate, const struct node *candidate)
{
    return candidate->report->never_synced && !mate->keys_lost &&
           (may_have_led(mate->identity) || (mate->holder && !candidate->shard->vacancy.wipes_replicas));
}

/* Its process has ended, but a kubelet that is cut off starts the next one without telling. */
static bool may_have_synced_unseen(struct plan *plan, const struct missing_node *mate)
{
    int64_t patience_ms = plan->topology->settings->takeover_after_ms;
    return !mate->gone && mate->holder && mate->holder->report->reach == REACH_UNKNOWN &&
           (patience_ms == TAKEOVER_NEVER ||
            !plan_has_lasted(plan, "out of sight since its end", mate->id, patience_ms));
}

/* A member that does not answer may have the best copy. */
static bool is_worth_waiting_for(struct plan *plan, const struct missing_node *mate,
                                 const struct node *candidate)
{
    const struct vacancy *vacancy = &candidate->shard->vacancy;
    if (!mate->identity || mate->identity->shard != candidate->shard->index || mate == vacancy->missing ||
        mate->given_up || topology_owner(plan->topology, mate->id))
        return false;
    if (may_return_with_more(mate, candidate))
        return true;
    if (mate->identity->holds_slots)
        return false;
    bool may_lack_writes = !candidate->current && !vacancy->wipes_replicas;
    if (mate->proof)
        return may_lack_writes && may_have_synced_unseen(plan, mate);
    if (may_lack_writes)
        return true;
    return mate->holder && mate->holder->report->reach == REACH_UNKNOWN &&
           !mate->holder->pod->meta.deleting && !plan_has_lasted(plan, "unheard", mate->id, AWAIT_REPLICA_MS);
}

/* The members that are up missed the failover that made it one. */
static bool is_later_primary(const struct missing_node *mate, const struct shard *shard)
{
    return mate->outranks_head && mate->identity->shard == shard->index && !mate->keys_lost &&
           !mate->given_up;
}

static bool has_more_than(const struct topology *topology, const struct node *mate,
                          const struct node *candidate)
{
    const struct owner *vacant = candidate->shard->vacancy.owner;
    /* Valkey would elect a replica that has synced over a deposed primary, but no other. */
    if (mate->up && mate != mate->shard->head && mate->report->keys && vacant &&
        slots_overlap(mate->report->self->slots, vacant->slots))
        return candidate->report->never_synced;
    if (!mate->heir || mate->wrong_data || mate->report->never_synced ||
        mate->report->self->flags & PEER_NO_FAILOVER)
        return false;
    return candidate->report->never_synced || election_has_better_copy(topology, mate, candidate);
}

static const char *objection_while_keys_may_return(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    if (!node->current)
        return arena_printf(plan->arena, "nothing shows that %s had its last writes", node->name);
    /* These are old keys, however lately they came. */
    if (node->shard->operation.incoming.count || action->slots.count)
        return arena_printf(plan->arena, "%s may lack keys that had just been moved there", node->name);
    return NULL;
}

const char *check_current_copy(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    const struct shard *shard = node->shard;
    const struct vacancy *vacancy = &shard->vacancy;
    if (node->wrong_data)
        return arena_printf(plan->arena, "%s has loaded the data of another node", node->name);
    if (node->report->never_synced && !(vacancy->keys_lost && node->report->keys > 0))
        return arena_printf(plan->arena, "%s has not synced since it started", node->name);
    bool is_given_up = vacancy->keys_lost || (vacancy->missing && vacancy->missing->given_up);
    const char *objection = is_given_up ? NULL : objection_while_keys_may_return(plan, action);
    const char *better = NULL;
    for (size_t i = 0; i < plan->topology->missing_count; i++)
        if (is_worth_waiting_for(plan, &plan->topology->missing[i], node) ||
            is_later_primary(&plan->topology->missing[i], shard))
            better = plan->topology->missing[i].identity->member;
    for (size_t i = 0; i < shard->member_count; i++)
        if (!node->current && has_more_than(plan->topology, shard->members[i], node))
            better = shard->members[i]->name;
    if (better && !objection)
        return arena_printf(plan->arena, "%s may have more keys than %s", better, node->name);
    return objection;
}

static bool is_known_to_voters(const struct topology *topology, const struct node *replica)
{
    size_t voters = 0, believed = 0;
    /* It needs a majority of those that it takes for owners. */
    for (size_t i = 0; i < replica->report->peer_count; i++)
        believed += replica->report->peers[i].slots.count > 0;
    for (size_t i = 0; i < topology->owner_count; i++) {
        const struct node *voter = topology->owners[i].node;
        voters += voter && voter->report->current_epoch <= replica->report->current_epoch &&
                  topology_view_is_current(topology, voter, replica) &&
                  topology_view_is_current(topology, replica, voter) &&
                  topology_knows_address(topology, replica, voter) &&
                  peer_seems_alive(replica->sees[voter - topology->nodes]);
    }
    return voters >= topology_majority(topology) && voters > believed / 2 &&
           topology_view_is_current(topology, replica->shard->head, replica);
}

const char *check_link(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    if (!node_is_close_behind(node, node->shard->head) || node->stalled)
        return arena_printf(plan->arena, "%s is not in sync yet", node->name);
    return NULL;
}

const char *check_votes(struct plan *plan, const struct action *action)
{
    const struct node *node = action->node;
    if (!is_known_to_voters(plan->topology, node))
        return arena_printf(plan->arena, "%s is not known to a majority of primaries", node->name);
    return NULL;
}

/* Where every key of another shard is lost, an old copy is the best there is. */
static struct slots claim_that_matters(struct plan *plan, const struct node *node, struct slots claim)
{
    const struct topology *topology = plan->topology;
    EACH_SHARD (shard, topology)
        if (shard != node->shard && shard->owner && !shard->head &&
            shard_has_lost_its_data(topology, shard) && (shard->member_count == 0 || shard_is_empty(shard)) &&
            node->report->current_epoch >= shard->owner->epoch)
            claim = slots_subtract(plan->arena, claim, shard->owner->slots);
    return claim;
}

/* Every view that is left may have missed a move. Then only the record knows who has the slots. */
static const char *absent_holder_of(struct plan *plan, const struct shard *shard, struct slots claim)
{
    const struct record *record = plan->topology->record;
    claim = slots_subtract(plan->arena, claim, shard->operation.incoming);
    for (size_t i = 0; i < record->holding_count; i++) {
        const struct record_holding *holding = &record->holdings[i];
        const struct missing_node *holder = topology_missing(plan->topology, holding->id);
        if (holding->shard != shard->index && holder && !holder->keys_lost && !holder->given_up &&
            slots_overlap(holding->slots, claim))
            return topology_name_of(plan->topology, holding->id);
    }
    return NULL;
}

/* A replica claims what it believes its primary to own. With a stale view it would take back slots that have
 * moved on, whose new owner would delete the keys, or leave some to a second primary; with a stale epoch, the
 * old primary would win them back. */
const char *check_inherited_claim(struct plan *plan, const struct action *action)
{
    const struct topology *topology = plan->topology;
    const struct node *node = action->node;
    const struct peer *parent = topology_line(topology, node, node->parent_id);
    struct slots claim = parent ? claim_that_matters(plan, node, parent->slots) : (struct slots){0};
    const char *holder = absent_holder_of(plan, node->shard, claim);
    if (holder)
        return arena_printf(plan->arena, "%s would take back slots that have moved to %s", node->name,
                            holder);
    bool is_current = parent != NULL;
    for (size_t i = 0; is_current && i < topology->owner_count; i++) {
        const struct owner *owner = &topology->owners[i];
        if (text_equal(owner->id, node->heir ? node->shard->vacancy.id : parent->id))
            is_current = node->report->current_epoch >= owner->epoch &&
                         slots_equal(owner->slots, slots_union(plan->arena, claim, action->slots));
        else
            is_current = !slots_overlap(owner->slots, claim);
    }
    return is_current ? NULL : arena_printf(plan->arena, "%s has yet to hear who owns each slot", node->name);
}
