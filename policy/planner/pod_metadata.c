#include "policy/planner/pod_metadata.h"

#include "base/clock.h"
#include "policy/model/keys.h"
#include "policy/planner/tenure.h"
#include "policy/status/status.h"

static void want(struct arena *arena, struct pairs *changes, const struct pairs *present, const char *key,
                 const char *value)
{
    const char *now = pairs_get(present, key);
    if (value ? !now || !text_equal(now, value) : now != NULL)
        *ARENA_PUSH(arena, changes->items, changes->count) = (struct pair){key, value};
}

/* A label that the template sets may be in the workload's selector. */
static void want_label(struct arena *arena, struct pod_metadata *changes, const struct node *node,
                       const char *key, const char *value)
{
    if (!pairs_get(&node->workload->template_meta.labels, key))
        want(arena, &changes->labels, &node->pod->meta.labels, key, value);
}

/* A controller whose delete was refused backs off, but tries again at once when the pod's annotations change.
 */
static void prompt_controller(struct arena *arena, struct pod_metadata *changes, const struct plan *plan,
                              const struct record *next, const struct node *node)
{
    const struct pairs *present = &node->pod->meta.annotations;
    const struct record_leaving *grant = record_find_leaving(next, node->pod->meta.uid);
    int64_t now_ms = plan->topology->snapshot->wall_ms, age_ms = now_ms - node->leave_request.made_ms;
    int64_t prompted_ms = timestamp_parse(pairs_get(present, ANNOTATION_RELEASED));
    bool lapsed = !grant && record_find_leaving(plan->topology->record, node->pod->meta.uid) && !node->hold;
    if (!leave_request_stands(node->leave_request, now_ms) || lapsed ||
        plan->topology->settings->manage == MANAGE_OBSERVE) {
        want(arena, &changes->annotations, present, ANNOTATION_LEAVE, NULL);
        want(arena, &changes->annotations, present, ANNOTATION_RELEASED, NULL);
        return;
    }
    bool granted = grant && !grant->revoked && now_ms < grant->expires_ms - GRANT_MARGIN_MS;
    /* Each try renews the request, which shows that the controller still means it. A grant is prompted more
     * than once, in case the replica that answered had not seen it yet. */
    int64_t interval_ms = granted ? 1000 : LEAVE_REQUEST_LIFETIME_MS / 2;
    bool due = node->release || (now_ms - prompted_ms >= interval_ms && (granted || age_ms >= interval_ms));
    if (due && node->leave_request.kind != LEAVE_EVICTION && node->leave_request.kind != LEAVE_DELETION)
        want(arena, &changes->annotations, present, ANNOTATION_RELEASED,
             arena_strdup(arena, timestamp_format(now_ms, 3).text));
}

/* A Service of the user's own may select the role, so the old primary loses it before the new one gets it. */
static bool is_role_taken(const struct topology *topology, const struct node *node)
{
    EACH_NODE (other, topology)
        if (other != node && other->workload && !other->workload->meta.deleting && !other->pod->finished &&
            !pairs_get(&other->workload->template_meta.labels, LABEL_ROLE) &&
            text_equal(pairs_get(&other->pod->meta.labels, LABEL_ROLE), "primary"))
            return true;
    return false;
}

struct pod_metadata pod_metadata_changes(struct arena *arena, const struct plan *plan,
                                         const struct record *next, const struct node *node)
{
    struct pod_metadata changes = {0};
    if (!node->workload || node->workload->meta.deleting || node->pod->finished)
        return changes;
    const char *role = status_role(plan->topology, node);
    if (topology_is_in(plan->topology, IN_REPLICATION)) {
        role = text_equal(role, "primary") && is_role_taken(plan->topology, node) ? "" : role;
        want_label(arena, &changes, node, LABEL_POD_UID, node->pod->meta.uid);
        want_label(arena, &changes, node, LABEL_IN_SYNC, node->serves_reads ? "true" : NULL);
    }
    want_label(arena, &changes, node, LABEL_ROLE, *role ? role : NULL);
    if (node->pod->meta.deleting)
        return changes;
    want_label(arena, &changes, node, LABEL_CONTROLLER, next->owner.controller);
    if (node->shard) {
        want_label(arena, &changes, node, LABEL_SHARD_INDEX, arena_printf(arena, "%d", node->shard->index));
        want_label(arena, &changes, node, LABEL_NODE_INDEX, arena_printf(arena, "%d", node->node_index));
    }
    const char *zone_label = pairs_get(&node->host->labels, LABEL_ZONE);
    if (zone_label)
        want_label(arena, &changes, node, LABEL_ZONE, zone_label);
    /* An empty zone tells a pod that waits for it that none will come. */
    bool none_will_come = node->host->presence != HOST_UNKNOWN || node->host->forbidden;
    bool waits =
        node->pod->settings.wait_for_zone && !pairs_get(&node->pod->meta.annotations, ANNOTATION_ZONE);
    if (*node->pod->spec.node_name && (*node->zone || (waits && none_will_come)))
        want(arena, &changes.annotations, &node->pod->meta.annotations, ANNOTATION_ZONE, node->zone);
    prompt_controller(arena, &changes, plan, next, node);
    if (!tenure_has_open_request(plan, node))
        want(arena, &changes.annotations, &node->pod->meta.annotations, ANNOTATION_PROMOTE, NULL);
    return changes;
}
