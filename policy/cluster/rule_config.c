/* Valkey settings that we keep. CONFIG SET does not outlive a restart, so each is looked at in every pass. */
#include "policy/cluster/rules.h"

enum {
    RETRY_MS = 5000,
    LINK_IS_STUCK_MS = 8000
};

static void configure(struct plan *plan, enum action_kind kind,
                      bool (*needs_it)(struct plan *, const struct node *))
{
    const char *names = NULL;
    size_t first = plan->action_count;
    EACH_NODE (node, plan->topology) {
        if (node->up && node->report->config_readable && !node->pod->meta.deleting && needs_it(plan, node) &&
            plan_add_paced(plan, (struct action){.kind = kind, .node = node}, NULL, RETRY_MS))
            names = arena_join(plan->arena, names, ", ", node->name);
    }
    const char *message = names ? plan_announce(plan, "%s", names) : NULL;
    for (size_t i = first; i < plan->action_count; i++)
        plan->actions[i].message = message;
}

/* By default a spare replica moves to another shard, and an emptied primary turns into a replica. Both make
 * labels and anti-affinity false. */
static bool migrates(struct plan *plan, const struct node *node)
{
    (void)plan;
    return node->report->replica_migration;
}

static bool has_wrong_zone(struct plan *plan, const struct node *node)
{
    (void)plan;
    return node->report->has_availability_zone && *node->zone &&
           !text_equal(node->report->availability_zone, node->zone);
}

/* A primary needs it too: for when it is demoted, and to log in to the target of a slot migration. A login
 * that the user set up, or that an ACL makes unnecessary, is replaced only once it has plainly failed. */
static bool lacks_primary_auth(struct plan *plan, const struct node *node)
{
    enum primary_auth auth = node->report->primary_auth;
    if (auth == PRIMARY_AUTH_UNKNOWN || auth == PRIMARY_AUTH_OURS)
        return false;
    if (auth == PRIMARY_AUTH_UNSET && node->report->default_user)
        return true;
    return topology_node(plan->topology, node->parent_id) && !node->report->link_up &&
           !node->report->syncing && (auth == PRIMARY_AUTH_UNSET || node->report->default_user) &&
           plan_has_lasted(plan, "cannot log in", node->id, LINK_IS_STUCK_MS);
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
