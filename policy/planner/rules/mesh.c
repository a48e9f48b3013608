/* Who knows whom. Gossip alone takes many seconds, and never finds a peer whose address has changed. */
#include "policy/planner/election.h"
#include "policy/planner/rules.h"
#include "policy/planner/stale_view.h"

/* A node that restarts on a new IP goes on giving clients the old one, until it receives a MEET. One that
 * announces an address is known to its peers by that; and behind a proxy it sees only loopback. */
static bool misstates_its_address(const struct peer *seen, const struct node *node)
{
    const char *own = node->report->self->ip;
    return *own && !node->report->announces_ip && !text_equal(own, node->pod->ip) &&
           text_equal(seen->ip, node->pod->ip) && !text_starts_with(own, "127.") && !text_equal(own, "::1");
}

static bool lacks_address(const struct topology *topology, const struct node *viewer,
                          const struct node *subject)
{
    return !topology_knows_address(topology, viewer, subject) ||
           misstates_its_address(viewer->sees[subject - topology->nodes], subject);
}

static bool is_stale_on(const struct topology *topology, const struct node *subject,
                        const struct node *viewer)
{
    return viewer->up && viewer->sees[subject - topology->nodes] && subject->sees[viewer - topology->nodes] &&
           !topology_view_is_current(topology, viewer, subject);
}

/* Handshakes that cross can drop a host name until the next ping, and clients are then redirected to "?".
 * Some versions never tell it to others. */
static bool lacks_hostname_of(const struct topology *topology, const struct node *subject,
                              const struct node *viewer)
{
    const struct peer *seen = viewer->up ? viewer->sees[subject - topology->nodes] : NULL;
    struct version ours = subject->report->version, theirs = viewer->report->version;
    return seen && subject->report->self->has_hostname && !seen->has_hostname && peer_seems_alive(seen) &&
           ours.major == theirs.major && ours.minor == theirs.minor;
}

static bool is_to_be_met(const struct node *node)
{
    return node_is_meshed(node) || node->foreign;
}

/* Sends a MEET from each node to every other for which `needed` holds. */
static void meet_where(struct plan *plan, int64_t after_ms,
                       bool (*needed)(const struct topology *, const struct node *from,
                                      const struct node *to))
{
    const struct topology *topology = plan->topology;
    const char *message = NULL;
    EACH_NODE (from, topology) {
        bool first = true, due = false;
        if (!node_is_meshed(from) || topology->owner_count == 0)
            continue;
        EACH_NODE (to, topology) {
            struct action meet = {.kind = ACTION_MEET, .node = from, .other = to};
            if (to == from || !is_to_be_met(to) || !needed(topology, from, to) || gate_refusal(plan, &meet))
                continue;
            if (first) {
                first = false;
                if (!plan_has_lasted(plan, plan->rule->sentence, from->id, after_ms))
                    break;
                bool blocked =
                    history_lasting(plan->history, plan->rule->sentence, from->id) >= BLOCKED_BUS_IS_NEWS_MS;
                if (blocked && !from->sees[to - topology->nodes])
                    plan_problem(
                        plan, PROBLEM_BUS_BLOCKED, from,
                        "%s cannot reach %s on the cluster bus. Check that no NetworkPolicy blocks port %d",
                        from->name, to->name, to->report->bus_port);
                message = message ? message : plan_announce(plan, "by CLUSTER MEET");
                due = history_due(plan->history, plan->rule->id, from->id,
                                  blocked ? BLOCKED_MEET_AGAIN_MS : MEET_AGAIN_MS);
            }
            if (due)
                gate_admit(plan, meet, message);
        }
    }
}

void rule_meet(struct plan *plan)
{
    meet_where(plan, 0, lacks_address);
}

/* A MEET to a node that is already known forces a packet, which carries the sender's role and slots. */
void rule_refresh(struct plan *plan)
{
    if (!plan->topology->settled)
        meet_where(plan, STALE_IS_REAL_MS, is_stale_on);
    else
        meet_where(plan, 0, lacks_hostname_of);
}

/* An old primary that returns may take a new epoch, to settle a collision, just before it steps down; so may
 * a new member before it joins. As a replica it then speaks with its primary's lower epoch, and from Valkey 8
 * on its peers drop all of that as stale. */
static bool is_ignored(const struct topology *topology, const struct node *replica, const struct node *head)
{
    EACH_NODE (viewer, topology) {
        const struct peer *seen = node_is_meshed(viewer) ? viewer->sees[replica - topology->nodes] : NULL;
        if (seen && !(seen->flags & PEER_REPLICA) && seen->epoch > head->report->self->epoch)
            return true;
    }
    return false;
}

/* The primary that needs a later epoch for this node's sake, or NULL. */
static const struct node *outranked_for(struct plan *plan, const struct node *node)
{
    const struct shard *shard = node->shard;
    bool is_settled = plan->topology->settled;
    const struct node *threatened = is_settled ? NULL : stale_view_threatens(plan->topology, node);
    if (!threatened)
        threatened = stale_volume_threatens(plan->topology, node);
    if (threatened)
        return threatened->shard && !threatened->shard->busy ? threatened : NULL;
    return !is_settled && shard && shard_is_serving(shard) && !shard->busy &&
                   node_follows(node, shard->head->id) && is_ignored(plan->topology, node, shard->head) &&
                   plan_has_lasted(plan, "ignored", node->id, IGNORED_IS_REAL_MS)
               ? shard->head
               : NULL;
}

void rule_raise_epoch(struct plan *plan)
{
    EACH_NODE (node, plan->topology) {
        struct action raise = {.kind = ACTION_RAISE_EPOCH, .node = outranked_for(plan, node)};
        if (!raise.node || gate_refusal(plan, &raise))
            continue;
        const char *message = plan_announce(plan, "%s, for %s", raise.node->name, node->name);
        raise.node->shard->busy = gate_admit_paced(plan, raise, message, IGNORED_IS_REAL_MS);
        return;
    }
}

/* Promptly, because whoever gets a ghost's address is sent its cluster's packets. Before Valkey 7.2 a FORGET
 * does not spread by gossip, so every node gets one. */
void rule_forget(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        struct action forget = {.kind = ACTION_FORGET, .id = missing->id};
        if (!missing->listed || gate_refusal(plan, &forget))
            continue;
        const char *message = plan_announce(plan, "%s, once %s", missing->id,
                                            missing->identity ? missing->identity->member : "a member");
        if (election_is_running(plan, FAILOVER_TIMEOUT_MS) ||
            !history_due(plan->history, plan->rule->id, missing->id, COMMAND_AGAIN_MS))
            continue;
        EACH_NODE (node, topology) {
            forget.node = node;
            if (missing->lines[node - topology->nodes])
                gate_admit(plan, forget, message);
        }
    }
}
