#include "policy/status/status.h"

#include <stdlib.h>
#include <string.h>

#include "policy/model/keys.h"
#include "policy/status/survival.h"

const char *const status_phases[] = {"Forming", "Healthy", "Scaling", "Degraded", "Down", "Stopped", NULL};

const char *status_role(const struct topology *topology, const struct node *node)
{
    if (topology->standalone && node->report->reach == REACH_UP)
        return node->report->replica ? "replica" : "primary";
    if (node->up)
        return node->report->replica ? "replica" : node->slots.count ? "primary" : "";
    /* A silent pod keeps its role until the cluster says otherwise. */
    const char *label = pairs_get(&node->pod->meta.labels, LABEL_ROLE);
    bool owns = topology->owner_count == 0 || topology_owner(topology, node->id);
    if (text_equal(label, "primary"))
        return owns ? "primary" : "";
    return text_equal(label, "replica") ? "replica" : "";
}

static const char *state_of(const struct node *node)
{
    if (!*node->pod->ip && !node->pod->finished && !node->pod->meta.deleting)
        return "pending";
    if (node->report->reach == REACH_UP)
        return node->foreign ? "unknown" : "up";
    if (node->report->reach == REACH_LOADING)
        return "loading";
    const struct container *container = node_container(node);
    return node->report->reach == REACH_REFUSED || (container && !container->running) ? "down" : "unknown";
}

static const char *link_of(const struct topology *topology, const struct node *node)
{
    if (node->report->reach != REACH_UP || !node->report->replica || node->foreign)
        return "";
    if (topology->standalone ? node->report->link_up : node->linked)
        return "up";
    return (topology->standalone ? node->report->syncing : node->syncing) ? "syncing" : "down";
}

/* From the record, so that a hold keeps its age when the leader changes. */
static int64_t held_since_ms(const struct topology *topology, const struct node *node)
{
    const struct status *before = &topology->record->status;
    for (size_t i = 0; i < before->member_count; i++)
        if (before->members[i].held_since_ms && text_equal(before->members[i].pod, node->name))
            return before->members[i].held_since_ms;
    return topology->snapshot->wall_ms;
}

static struct status_member describe_node(const struct topology *topology, const struct node *node)
{
    const struct pod *pod = node->pod;
    const char *reason = node->report->reach == REACH_UP ? "" : node->report->reason;
    bool is_held = node->hold && node->leave_request.kind != LEAVE_NONE;
    return (struct status_member){
        .member = pod->member,
        .pod = node->name,
        .shard = node->shard ? node->shard->index : NO_INDEX,
        .node_index = node->node_index,
        .role = status_role(topology, node),
        .state = state_of(node),
        .link = link_of(topology, node),
        .host = pod->spec.node_name,
        .zone = node->zone,
        .ip = pod->ip,
        .detail = node->foreign         ? node->foreign
                  : pod->meta.deleting  ? "terminating"
                  : *pod->unschedulable ? pod->unschedulable
                                        : reason,
        .hold = is_held ? node->hold : "",
        .held_since_ms = is_held ? held_since_ms(topology, node) : 0,
    };
}

static int compare_members(const void *left, const void *right)
{
    const struct status_member *a = left, *b = right;
    if (a->shard != b->shard)
        return a->shard < b->shard ? -1 : 1;
    if (a->node_index != b->node_index)
        return a->node_index < b->node_index ? -1 : 1;
    int order = strcmp(a->member, b->member);
    return order ? order : strcmp(a->pod, b->pod);
}

static void describe_members(struct arena *arena, const struct topology *topology, struct status *status)
{
    const struct desired_members *desired = topology->snapshot->desired;
    EACH_NODE (node, topology)
        *ARENA_PUSH(arena, status->members, status->member_count) = describe_node(topology, node);
    for (size_t i = 0; i < desired->count; i++) {
        const struct desired_member *member = &desired->members[i];
        if (!topology_pod_of(topology, member))
            *ARENA_PUSH(arena, status->members, status->member_count) =
                (struct status_member){member->member,
                                       "",
                                       member->shard,
                                       member->node_index,
                                       "",
                                       "missing",
                                       "",
                                       "",
                                       "",
                                       "",
                                       "it has no pod",
                                       "",
                                       0};
    }
    if (status->member_count)
        qsort(status->members, status->member_count, sizeof *status->members, compare_members);
}

static void add_zone(struct arena *arena, struct status_shard *shard, const char *zone)
{
    for (size_t i = 0; i < shard->zone_count; i++)
        if (text_equal(shard->zones[i], zone))
            return;
    const char **at = ARENA_PUSH(arena, shard->zones, shard->zone_count);
    for (; at != shard->zones && strcmp(at[-1], zone) > 0; at--)
        at[0] = at[-1];
    *at = zone;
}

static struct status_shard describe_shard(struct arena *arena, const struct topology *topology,
                                          const struct shard *shard)
{
    struct slots slots =
        shard->owner && topology_is_in(topology, IN_CLUSTER) ? shard->owner->slots : (struct slots){0};
    struct status_shard shown = {shard->index, slots_size(slots), slots_format(arena, slots), "", NULL, 0};
    for (size_t i = 0; i < shard->member_count; i++) {
        const struct node *node = shard->members[i];
        if (text_equal(status_role(topology, node), "primary"))
            shown.primary = node->name;
        if (*node->zone)
            add_zone(arena, &shown, node->zone);
    }
    return shown;
}

/* A planned slot counts until its target owns it. */
static int count_slots_to_move(struct arena *arena, const struct plan *plan)
{
    int count = 0;
    for (size_t i = 0; i < plan->move_count; i++) {
        const struct shard *to = topology_shard(plan->topology, plan->moves[i].to);
        struct slots slots = {&(struct slot_range){plan->moves[i].first, plan->moves[i].last}, 1};
        count += slots_size(to && to->owner ? slots_subtract(arena, slots, to->owner->slots) : slots);
    }
    return count;
}

/* It runs, so its peers take it for well. */
static bool refuses_its_clients(const struct topology *topology, const struct node *node)
{
    return node->report->busy && text_equal(status_role(topology, node), "primary");
}

/* Without cluster mode a primary that hangs seems alive, and keeps its role for long. It serves nobody. */
static bool hangs(const struct topology *topology, const struct shard *shard)
{
    const struct node *holder = shard->vacancy.missing ? shard->vacancy.missing->holder : NULL;
    if (!holder || holder->report->unasked || *holder->report->problem)
        return false;
    EACH_NODE (node, topology)
        if (node->up && node->report->link_up &&
            node->report->link_idle_s * 1000 < topology->record->reign.telling_silence_ms)
            return false;
    return holder->report->host_answers || shard->vacancy.proof;
}

/* Its peers take a whole node timeout to call it failed, and hold an election at once. Its clients notice
 * from the start. */
static bool leaves_pings_unanswered(const struct plan *plan, const struct missing_node *missing)
{
    size_t viewers = 0, waiting = 0;
    for (size_t i = 0; topology_is_in(plan->topology, IN_CLUSTER) && i < plan->topology->node_count; i++) {
        viewers += missing->lines[i] != NULL;
        waiting += missing->lines[i] && missing->lines[i]->awaits_pong;
    }
    return 2 * waiting > viewers &&
           history_lasting(plan->history, "unanswered", missing->id) >= UNANSWERED_PING_IS_REAL_MS;
}

/* A primary that only we cannot reach still serves, and one that is being replaced is about to. */
static bool is_down(const struct plan *plan, const struct owner *owner)
{
    const struct topology *topology = plan->topology;
    const struct missing_node *missing = owner->missing;
    const struct shard *shard = topology_shard(topology, owner->shard);
    if (shard && shard->busy)
        return false;
    if (!missing)
        return topology_is_in(topology, IN_REPLICATION) && shard && !shard->head;
    return missing->proof || leaves_pings_unanswered(plan, missing) ||
           (topology_is_in(topology, IN_REPLICATION) && shard && hangs(topology, shard)) ||
           (!missing->seems_alive && !(missing->holder && missing->holder->report->unasked));
}

bool status_lacks_primary(const struct plan *plan, const struct shard *shard)
{
    for (size_t i = 0; i < shard->member_count; i++)
        if (refuses_its_clients(plan->topology, shard->members[i]))
            return true;
    return !shard->owner || is_down(plan, shard->owner);
}

static bool is_shrinking(const struct topology *topology, const struct shard *shard)
{
    return topology->replicas_were_lowered &&
           shard->member_count + shard->podless_count > shard->desired_count;
}

static const char *phase_of(const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    if (plan->healthy)
        return "Healthy";
    if (topology->snapshot->desired->count == 0)
        return "Stopped";
    if (topology->standalone)
        return "Degraded";
    if (!topology->formed)
        return "Forming";
    bool scaling = plan->move_count > 0, down = topology->unowned.count > 0 && !scaling;
    EACH_NODE (node, topology)
        if (refuses_its_clients(topology, node))
            return "Down";
    if (topology->owner_count == 0 && topology_is_shut_out(topology))
        return "Degraded";
    EACH_SHARD (shard, topology)
        scaling |= shard->draining || !shard->owner || is_shrinking(topology, shard);
    for (size_t i = 0; i < topology->owner_count; i++)
        down |= is_down(plan, &topology->owners[i]);
    if (down)
        return "Down";
    /* Forming lasts until the first time that all is well, or until something goes wrong. */
    bool was_forming = text_equal(topology->record->status.phase, "Forming");
    EACH_NODE (node, topology)
        was_forming &= node->up;
    return scaling ? "Scaling" : was_forming ? "Forming" : "Degraded";
}

static const char *summarize(struct arena *arena, const struct status *status)
{
    size_t up = 0, unsynced = 0;
    for (size_t i = 0; i < status->member_count; i++) {
        up += text_equal(status->members[i].state, "up");
        unsynced += *status->members[i].link && !text_equal(status->members[i].link, "up");
    }
    const char *summary = arena_printf(arena, "%zu shard%s, %zu of %zu members up", status->shard_count,
                                       status->shard_count == 1 ? "" : "s", up, status->member_count);
    if (unsynced)
        summary = arena_printf(arena, "%s, %zu not in sync", summary, unsynced);
    if (status->slots_to_move)
        summary = arena_printf(arena, "%s, %d slots to move", summary, status->slots_to_move);
    return summary;
}

static const char *summarize_replication(struct arena *arena, const struct status *status)
{
    const char *primary = status->shards->primary;
    size_t replicas = status->member_count - (*primary != '\0'), in_sync = 0;
    for (size_t i = 0; i < status->member_count; i++)
        in_sync += text_equal(status->members[i].link, "up");
    return arena_printf(arena, "%s%s, %zu of %zu replica%s in sync", *primary ? "Primary " : "No primary",
                        primary, in_sync, replicas, replicas == 1 ? "" : "s");
}

int64_t status_paused_ms(const struct topology *topology)
{
    int64_t recorded_ms = topology->record->status.paused_ms;
    return !topology->settings->paused ? 0 : recorded_ms ? recorded_ms : topology->snapshot->wall_ms;
}

static const char *shape_of(struct arena *arena, const struct topology *topology)
{
    const struct desired_members *desired = topology->snapshot->desired;
    const char *members = arena_printf(arena, "%zu member%s", desired->count, desired->count == 1 ? "" : "s");
    return topology_is_in(topology, IN_REPLICATION) || desired->count == 0
               ? members
               : arena_printf(arena, "%d shard%s, %s", desired->shard_count,
                              desired->shard_count == 1 ? "" : "s", members);
}

struct status status_describe(struct arena *arena, const struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct cluster_objects *objects = topology->snapshot->objects;
    struct status status = {.phase = phase_of(plan),
                            .slots_to_move = count_slots_to_move(arena, plan),
                            .paused_ms = status_paused_ms(topology),
                            .shape = shape_of(arena, topology)};
    for (size_t i = 0; i < objects->workload_count; i++)
        status.generation += objects->workloads[i]->meta.generation;
    describe_members(arena, topology, &status);
    EACH_SHARD (shard, topology)
        *ARENA_PUSH(arena, status.shards, status.shard_count) = describe_shard(arena, topology, shard);
    for (size_t i = 0; i < plan->note_count; i++)
        *ARENA_PUSH(arena, status.notes, status.note_count) = plan->notes[i].shown;
    survival_assess(arena, topology, &status);
    status.summary =
        (topology_is_in(topology, IN_CLUSTER) ? summarize : summarize_replication)(arena, &status);
    return status;
}
