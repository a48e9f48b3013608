/* Valkey settings that we keep. CONFIG SET does not outlive a restart, so each is looked at in every pass. */
#include "policy/planner/rules.h"

#define BORROWED "borrowed password"

/* `needs_it` may complete the action. */
static void configure(struct plan *plan, enum action_kind kind,
                      bool (*needs_it)(struct plan *, struct action *))
{
    const char *names = NULL;
    size_t first = plan->action_count;
    EACH_NODE (node, plan->topology) {
        struct action action = {.kind = kind, .node = node};
        if (node->up && node->report->config_readable && !node->pod->meta.deleting &&
            needs_it(plan, &action) && gate_admit_paced(plan, action, NULL, CONFIG_AGAIN_MS))
            names = arena_join(plan->arena, names, ", ", node->name);
    }
    const char *message = names ? plan_announce(plan, "%s", names) : NULL;
    for (size_t i = first; i < plan->action_count; i++)
        plan->actions[i].message = message;
}

/* By default a spare replica moves to another shard, and an emptied primary turns into a replica. Both make
 * labels and anti-affinity false. */
static bool migrates(struct plan *plan, struct action *action)
{
    (void)plan;
    return action->node->report->replica_migration;
}

static bool has_wrong_zone(struct plan *plan, struct action *action)
{
    (void)plan;
    const struct node *node = action->node;
    return node->report->has_availability_zone && *node->zone &&
           !text_equal(node->report->availability_zone, node->zone);
}

static bool pings_seldom(struct plan *plan, struct action *action)
{
    (void)plan;
    return action->node->report->replica_ping_ms > SOLE_PRIMARY_PING_MS;
}

/* Charts set up replication only on the members that start as replicas. */
static bool lacks_tls_replication(struct plan *plan, struct action *action)
{
    const struct report *report = action->node->report;
    bool is_needed = report->tls_port && !report->plain_port;
    EACH_NODE (node, plan->topology)
        is_needed |= report->tls_port && node->up && node->report->tls_replication;
    return is_needed && !report->tls_replication;
}

/* The default user's password is not copied where we know it: the other's may be one that it only borrowed.
 */
static bool lacks_login(struct plan *plan, struct action *action)
{
    const struct report *own = action->node->report;
    bool lacks_password = !own->has_primary_password && !own->default_user;
    EACH_NODE (node, plan->topology) {
        const struct report *theirs = node->report;
        if (topology_is_in(plan->topology, IN_REPLICATION) && node->up && theirs->has_primary_password &&
            text_is_empty(own->primary_user) && (lacks_password || !text_is_empty(theirs->primary_user)) &&
            !own->link_up && (!action->other || !text_is_empty(theirs->primary_user)))
            action->other = node;
    }
    return action->other != NULL;
}

/* While a rollout rotates the password, a restarted replica has the new one and its primary the old. The
 * replica borrows its primary's until it has synced, and then gets its own back. */
static bool must_borrow_password(struct plan *plan, const struct node *node, const struct node *parent,
                                 bool is_stuck)
{
    bool is_needed =
        parent && !node->report->link_up && node->report->default_user && parent->report->default_user &&
        parent->report->password_group != node->report->password_group &&
        (is_stuck || history_age(plan->history, BORROWED, node->report->run_id) != HISTORY_NEVER);
    if (is_needed)
        history_stamp(plan->history, BORROWED, node->report->run_id);
    return is_needed;
}

/* A primary needs it too: for when it is demoted, and to log in to the target of a slot migration. A password
 * that the user set, or that an ACL makes unnecessary, is replaced only once it has plainly failed. */
static bool lacks_primary_auth(struct plan *plan, struct action *action)
{
    const struct node *node = action->node, *parent = topology_node(plan->topology, node->parent_id);
    const struct report *report = node->report;
    if (report->primary_auth == PRIMARY_AUTH_OTHER_USER || lacks_login(plan, action))
        return false;
    bool is_stuck = parent && !report->link_up && !node->admitted &&
                    plan_has_lasted(plan, "cannot log in", node->id, AWAIT_OWN_LOGIN_MS);
    action->other = must_borrow_password(plan, node, parent, is_stuck) ? parent : node;
    if (action->other != node)
        return !node->admitted;
    if (report->primary_auth == PRIMARY_AUTH_OURS)
        return false;
    if (history_age(plan->history, BORROWED, report->run_id) != HISTORY_NEVER)
        return true;
    if (report->primary_auth == PRIMARY_AUTH_UNSET)
        return report->default_user || is_stuck;
    return report->primary_auth == PRIMARY_AUTH_OTHER && report->default_user && is_stuck;
}

void rule_stop_replica_migration(struct plan *plan)
{
    configure(plan, ACTION_STOP_REPLICA_MIGRATION, migrates);
}

void rule_set_zone(struct plan *plan)
{
    configure(plan, ACTION_SET_ZONE, has_wrong_zone);
}

void rule_set_primary_auth(struct plan *plan)
{
    configure(plan, ACTION_SET_PRIMARY_AUTH, lacks_primary_auth);
}

void rule_set_ping_period(struct plan *plan)
{
    configure(plan, ACTION_SET_PING_PERIOD, pings_seldom);
}

void rule_set_tls_replication(struct plan *plan)
{
    configure(plan, ACTION_SET_TLS_REPLICATION, lacks_tls_replication);
}

void rule_copy_login(struct plan *plan)
{
    configure(plan, ACTION_COPY_LOGIN, lacks_login);
}
