#include "policy/status/survival.h"

#include <string.h>

struct domain {
    const char *kind;
    const char *(*name_of)(const struct node *node);
};

static const char *host_of(const struct node *node)
{
    return node->pod->spec.node_name;
}

static const char *zone_of(const struct node *node)
{
    return node->zone;
}

static bool is_primary(const struct topology *topology, const struct node *node)
{
    return topology->standalone ? node->report->reach == REACH_UP && !node->report->replica
                                : node->slots.count > 0;
}

static bool is_current_copy(const struct topology *topology, const struct node *node)
{
    return topology->standalone ? node->report->reach == REACH_UP && node->report->link_up : node->linked;
}

static const char *shards_in_words(struct arena *arena, const char *list)
{
    return arena_printf(arena, "shard%s %s", strchr(list, ',') ? "s" : "", list);
}

static struct status_loss assess(struct arena *arena, const struct topology *topology,
                                 const struct domain *domain, const char *name)
{
    const char *down = NULL, *failing_over = NULL, *declining = NULL;
    size_t voters = 0;
    EACH_SHARD (shard, topology) {
        bool keeps_primary = false, keeps_copy = false, keeps_candidate = false;
        for (size_t i = 0; i < shard->member_count; i++) {
            const struct node *node = shard->members[i];
            bool spared = !text_equal(domain->name_of(node), name);
            keeps_primary |= spared && is_primary(topology, node);
            keeps_copy |= spared && is_current_copy(topology, node);
            keeps_candidate |= spared && is_current_copy(topology, node) && !node_declines_failover(node);
        }
        voters += keeps_primary;
        if (!keeps_primary && (shard->owner || topology->standalone)) {
            const char **list = keeps_candidate ? &failing_over : keeps_copy ? &declining : &down;
            *list = arena_join(arena, *list, ", ", arena_printf(arena, "%d", shard->index));
        }
    }
    struct status_loss loss = {domain->kind, name, true, "No primary is lost; the cluster keeps serving."};
    if (down) {
        loss.survives = false;
        loss.outcome = arena_printf(arena, "No synced copy of %s is left.", shards_in_words(arena, down));
    } else if (declining) {
        loss.survives = false;
        loss.outcome = arena_printf(
            arena, "The data survives, but cluster-replica-no-failover keeps %s from failing over.",
            shards_in_words(arena, declining));
    } else if (failing_over && topology->standalone) {
        loss.survives = false;
        loss.outcome = "A replica keeps the data; without cluster mode, Valkey does not promote it.";
    } else if (failing_over && voters < topology_majority(topology)) {
        loss.survives = false;
        loss.outcome = arena_printf(
            arena, "The data survives, but %zu of %zu primaries are no majority: %s for a takeover.", voters,
            topology->owner_count,
            arena_printf(arena, "%s would wait", shards_in_words(arena, failing_over)));
    } else if (failing_over) {
        loss.outcome = arena_printf(arena, "The cluster recovers: %s would fail over.",
                                    shards_in_words(arena, failing_over));
    }
    return loss;
}

/* A power cut leaves no proof, and cuts off every member there at once. */
static struct status_loss assess_replication(struct arena *arena, const struct topology *topology,
                                             const struct domain *domain, const char *name)
{
    const struct node *head = topology->shards->head;
    int64_t spared = 0, lost = 0, needed = topology->record->reign.min_replicas;
    EACH_NODE (node, topology)
        *(text_equal(domain->name_of(node), name) ? &lost : &spared) += node->linked;
    struct status_loss loss = {domain->kind, name, false, NULL};
    if (head && !text_equal(domain->name_of(head), name))
        return (struct status_loss){domain->kind, name, true, "The primary is not lost, and keeps serving."};
    if (!spared)
        loss.outcome = "No replica that is in sync is left.";
    else if (settings_are_passive(topology->settings))
        loss.outcome =
            arena_printf(arena, "A replica keeps the data, but under manage: %s it is not promoted.",
                         settings_manage_shown(topology->settings));
    else if (topology->settings->failover_after_ms == TAKEOVER_NEVER)
        loss.outcome =
            "A replica keeps the data, but with failover-after: never it is promoted only with proof.";
    else if (needed && lost >= needed)
        loss.outcome = "A replica keeps the data, but is not promoted while the lost ones could keep the "
                       "primary writable.";
    else
        return (struct status_loss){domain->kind, name, true, "A replica would be promoted."};
    return loss;
}

/* The least name after `after`, or NULL. */
static const char *next_name(const struct topology *topology, const struct domain *domain, const char *after)
{
    const char *least = NULL;
    EACH_NODE (node, topology) {
        const char *name = domain->name_of(node);
        if (strcmp(name, after) > 0 && (!least || strcmp(name, least) < 0))
            least = name;
    }
    return least;
}

static bool assess_each(struct arena *arena, const struct topology *topology, const struct domain *domain,
                        struct status *status)
{
    /* Nothing is known of the zone of a node that has none. */
    bool survives = topology->node_count > 0;
    EACH_NODE (node, topology)
        survives &= !*host_of(node) || *domain->name_of(node);
    for (const char *name = ""; (name = next_name(topology, domain, name));) {
        struct status_loss loss = topology_is_in(topology, IN_CLUSTER)
                                      ? assess(arena, topology, domain, name)
                                      : assess_replication(arena, topology, domain, name);
        *ARENA_PUSH(arena, status->losses, status->loss_count) = loss;
        survives &= loss.survives;
    }
    return survives;
}

void survival_assess(struct arena *arena, const struct topology *topology, struct status *status)
{
    if (!topology->standalone && (!topology->formed || topology->unowned.count))
        return;
    status->survives_node_loss = assess_each(arena, topology, &(struct domain){"node", host_of}, status);
    status->survives_zone_loss = assess_each(arena, topology, &(struct domain){"zone", zone_of}, status);
}
