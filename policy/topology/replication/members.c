/* Which processes are ours, and whom each follows. A server without cluster mode has no node id, and loses
 * its role when it restarts, so the run id stands in: a restarted member is a new node. */
#include "policy/model/timing.h"
#include "policy/topology/steps.h"

/* The parent of a replica that follows no process that is up. */
#define ELSEWHERE "elsewhere"

static bool answers(const struct node *node)
{
    return node->report->reach == REACH_UP && !node->report->cluster_enabled;
}

/* Later entries are newer. */
static const struct record_identity *last_identity_of(const struct record *record, const char *member)
{
    for (size_t i = record->identity_count; i-- > 0;)
        if (text_equal(record->identities[i].member, member))
            return &record->identities[i];
    return NULL;
}

static bool has_recorded_home(const struct record *record)
{
    for (size_t i = 0; i < record->identity_count; i++)
        if (record->identities[i].starts_as_primary)
            return true;
    return false;
}

/* Charts name the primary as <pod>.<service>... */
static bool is_named_by(const struct node *node, const struct report *replica)
{
    struct span host = span_of(replica->primary_ip);
    return span_is(span_cut(&host, '.'), node->name);
}

/* Its status still shows the container in which another process last answered. */
static bool shows_old_container(const struct topology *topology, const struct node *node)
{
    const struct record_identity *last = last_identity_of(topology->record, node->pod->member);
    const struct container *container = node_container(node);
    return last && container && *last->container_id && text_equal(last->container_id, container->id) &&
           !text_equal(node->report->run_id, last->run_id) &&
           !text_equal(node->report->ended_run_id, last->run_id);
}

static int64_t started_ms(const struct node *node)
{
    const struct container *container = node_container(node);
    return container && container->running ? container->started_ms : 0;
}

/* Also where the record never had that container. The kubelet's clock is not ours, so this only compares. */
static bool has_stale_status(const struct topology *topology, const struct node *node)
{
    int64_t process_ms = topology->snapshot->wall_ms - node->report->uptime_s * 1000;
    return shows_old_container(topology, node) ||
           (started_ms(node) && started_ms(node) < process_ms - SWAP_IS_REAL_MS);
}

/* Its status shows no container that this process could be the first to answer from. */
static bool awaits_status(const struct topology *topology, const struct node *node)
{
    const struct record_identity *last = last_identity_of(topology->record, node->pod->member);
    const struct container *container = node_container(node);
    return last && container && (!container->running || text_equal(last->container_id, container->id));
}

/* The process shows that it was started for another pod. */
static bool is_misplaced(const struct topology *topology, const struct node *node)
{
    const struct report *report = node->report;
    if (report->replica)
        return is_named_by(node, report);
    const struct record_identity *last = last_identity_of(topology->record, node->pod->member);
    return last && !record_find_identity(topology->record, report->run_id) && !last->starts_as_primary &&
           !report->has_followed && has_recorded_home(topology->record) && awaits_status(topology, node);
}

/* Of two pods that show one address. A kubelet that has lost touch leaves the old status standing. */
static bool has_better_title(const struct topology *topology, const struct node *node,
                             const struct node *other)
{
    if (is_misplaced(topology, node) != is_misplaced(topology, other))
        return is_misplaced(topology, other);
    bool is_stale = has_stale_status(topology, node);
    return is_stale != has_stale_status(topology, other) ? !is_stale : started_ms(node) > started_ms(other);
}

/* It may be a member that does not answer at its own address, and whose kubelet cannot tell of its new one.
 */
static int64_t swap_is_real_ms(const struct topology *topology)
{
    EACH_NODE (node, topology)
        if (node->report->reach == REACH_UNKNOWN)
            return SWAP_IS_REAL_MS * (int64_t)BUSY_FACTOR;
    return SWAP_IS_REAL_MS;
}

/* After a reboot a pod's old address can pass to a neighbour, or to a stranger, before the API shows it. One
 * of ours must not stay in doubt for long, as nothing fences it meanwhile. */
static const char *objection_to(const struct topology *topology, const struct node *node,
                                struct history *history)
{
    const struct report *report = node->report;
    const struct record_identity *known = record_find_identity(topology->record, report->run_id);
    bool is_shared = false;
    EACH_NODE (other, topology) {
        if (other == node || !answers(other) || !text_equal(other->report->run_id, report->run_id))
            continue;
        if (!has_better_title(topology, node, other))
            return "has the run id of another pod";
        is_shared = true;
    }
    bool is_anothers = !is_shared && (known ? !text_equal(known->pod_uid, node->pod->meta.uid)
                                            : is_misplaced(topology, node));
    if (!is_anothers && (known || !shows_old_container(topology, node)))
        return NULL;
    /* In the end it is believed: a shell in the container may start the server again. */
    if ((node->host->presence != HOST_PRESENT || node->host->ready) &&
        topology_lasting_in_touch(topology, history, "swapped", report->run_id) >= swap_is_real_ms(topology))
        return NULL;
    return is_anothers ? "has the run id of another pod"
                       : "has a new run id, though Kubernetes reports no new container";
}

/* A pod on a node that has lost power keeps showing its address, and its neighbour's new pod may answer there
 * before it shows any. That one can be fenced, but says nothing of this member's disk. */
static bool is_presumed(const struct topology *topology, const struct node *node, struct history *history)
{
    if (!node->up || node->identity || !node->before ||
        !(awaits_status(topology, node) || has_stale_status(topology, node) ||
          evidence_has_started_in_silence(node, history)))
        return false;
    EACH_NODE (other, topology)
        if (other != node && *other->pod->spec.node_name && !(other->up && other->identity))
            return topology_lasting_in_touch(topology, history, "swapped", node->id) < SWAP_IS_REAL_MS;
    return false;
}

bool node_has_unrecorded_container(const struct node *node)
{
    const struct container *container = node_container(node);
    return container && !text_is_empty(container->id) &&
           !(node->before && text_equal(node->before->container_id, container->id));
}

const char *missing_last_start(const struct missing_node *missing)
{
    if (!missing->holder)
        return "";
    const struct container *container = node_container(missing->holder);
    return container && !text_is_empty(container->id) ? container->id : missing->holder->pod->meta.uid;
}

bool missing_is_overtaken(const struct missing_node *missing)
{
    const struct record_identity *identity = missing->identity;
    return !text_is_empty(identity->overtaken_in) &&
           text_equal(identity->overtaken_start, missing_last_start(missing));
}

/* The line that it would have for itself in a cluster. */
static void give_line(struct arena *arena, struct node *node)
{
    struct report *report = ARENA_NEW(arena, struct report, 1);
    struct peer *self = ARENA_NEW(arena, struct peer, 1);
    *report = *node->report;
    *self = (struct peer){.id = report->run_id,
                          .ip = node->pod->ip,
                          .flags = report->replica ? PEER_REPLICA : PEER_PRIMARY,
                          .primary_id = "",
                          .connected = true};
    report->self = self;
    report->state_ok = true;
    node->report = report;
}

static bool is_dialled_by(const struct node *node, const struct report *replica)
{
    if (text_equal(replica->primary_ip, node->pod->ip))
        return !node->pod->spec.host_network ||
               replica->primary_port == report_port_for(node->report, replica);
    return is_named_by(node, replica);
}

static const char *parent_of(const struct topology *topology, const struct node *replica)
{
    const struct report *report = replica->report;
    EACH_NODE (node, topology)
        if (node->up && node != replica && is_dialled_by(node, report))
            return node->id;
    /* Through a Service, say. */
    EACH_NODE (node, topology)
        if (node->up && report->link_up && !node->report->replica &&
            text_equal(node->report->replication_id, report->replication_id))
            return node->id;
    return ELSEWHERE;
}

static bool dials_a_pod_ip(const struct topology *topology, const struct node *replica)
{
    EACH_NODE (node, topology)
        if (replica->report->replica && text_equal(replica->report->primary_ip, node->pod->ip))
            return true;
    return false;
}

/* We fenced it before any record, and have since restarted. The others can have copied only the home. */
static bool is_home_by_elimination(const struct topology *topology, const struct node *node)
{
    if (topology->record->formed || node->before || topology->node_count < 2 || !node->is_parked ||
        !node->report->never_synced)
        return false;
    EACH_NODE (other, topology)
        if (other != node && !(other->up && report_has_copied(other->report)))
            return false;
    return !has_recorded_home(topology->record);
}

/* A process that we have sent elsewhere, or that a person has promoted, no longer shows how it started. */
static bool starts_as_primary(const struct topology *topology, const struct node *node,
                              struct history *history)
{
    /* A fence does not wait for the record. */
    bool shows_it = node->up && !node->report->replica && !node->report->has_followed;
    if (node->up && !node->before &&
        history_lingers(history, "started as primary", node->id, shows_it, UNRECORDED_LASTS_MS))
        return true;
    if (is_home_by_elimination(topology, node))
        return true;
    if (node->before && (!node->up || node->identity || node->is_parked || dials_a_pod_ip(topology, node)))
        return node->before->starts_as_primary;
    return shows_it;
}

static void describe_role(struct arena *arena, struct topology *topology, struct node *node)
{
    const struct report *report = node->report;
    node->parent_id = report->replica ? parent_of(topology, node) : "";
    node->is_parked =
        report->replica && text_equal(report->primary_ip, NOBODY_HOST) && report->primary_port == NOBODY_PORT;
    node->sees = ARENA_NEW(arena, const struct peer *, topology->node_count);
    EACH_NODE (other, topology)
        node->sees[other - topology->nodes] = other->up ? other->report->self : NULL;
}

/* Where every member starts as a primary, none has a better claim. */
static struct node *find_home(const struct topology *topology)
{
    struct node *home = NULL;
    EACH_NODE (node, topology) {
        if (node->starts_as_primary && home)
            return NULL;
        home = node->starts_as_primary ? node : home;
    }
    return home;
}

void members_identify(struct arena *arena, struct topology *topology, struct history *history)
{
    const struct record *record = topology->record;
    EACH_NODE (node, topology) {
        if (!answers(node))
            continue;
        give_line(arena, node);
        node->foreign = objection_to(topology, node, history);
        if (node->foreign)
            continue;
        node->up = true;
        node->id = node->report->run_id;
        node->identity = record_find_identity(record, node->id);
        index_add(arena, &topology->node_ids, node->id, (size_t)(node - topology->nodes));
    }
    EACH_NODE (node, topology) {
        if (node->up)
            describe_role(arena, topology, node);
        else
            membership_guess_identity(topology, node);
        node->before = node->identity ? node->identity : last_identity_of(record, node->pod->member);
        node->starts_as_primary = starts_as_primary(topology, node, history);
        node->is_presumed = is_presumed(topology, node, history);
    }
    for (size_t i = 0; i < record->identity_count; i++)
        if (!topology_node(topology, record->identities[i].id))
            claims_note_missing(arena, topology, record->identities[i].id);
    topology->reigning =
        text_is_empty(record->reign.run_id) ? NULL : record_find_identity(record, record->reign.run_id);
    if (late_files_void_reign(topology))
        topology->reigning = NULL;
    topology->home = find_home(topology);
}
