/* The problems that no rule can mend. */
#include "policy/status/diagnose.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "policy/access/fault.h"
#include "policy/status/health.h"
#include "policy/status/losses.h"
#include "policy/status/placing.h"
#include "policy/status/status.h"
#include "policy/status/symptoms.h"

static void add_access_fault(struct plan *plan, const struct node *node)
{
    if (text_equal(node->report->problem, FAULT_PORT_BLOCKED) && node->host->presence == HOST_PRESENT &&
        !node->host->ready) {
        plan_problem(plan, PROBLEM_MEMBER_UNREACHABLE, node,
                     "%s: it does not answer, and its node %s is not ready", node->name,
                     node->pod->spec.node_name);
        return;
    }
    plan_problem(plan, PROBLEM_MEMBER_UNREACHABLE, node, "%s: %s", node->name, node->report->reason);
    struct note *note = &plan->notes[plan->note_count - 1];
    if (*node->report->problem && note->about == node)
        note->shown.id = node->report->problem;
}

static void diagnose_silence(struct plan *plan, const struct node *node)
{
    const struct pod *pod = node->pod;
    if (*pod->unschedulable) {
        placing_tell_pending(plan, node);
    } else if (node->foreign) {
        /* A member with a new volume is doubted for a while, if another is away. */
        if (plan_has_lasted(plan, "foreign", pod->meta.uid, SWAP_IS_REAL_MS + PENDING_IS_NEWS_MS))
            plan_problem(
                plan, PROBLEM_FOREIGN_NODE, node,
                "The node that answers at %s, the address of %s, %s. It is left alone and never joined; if "
                "it is that pod and its keys are not needed, delete the pod and its volume%s",
                pod->ip, node->name, node->foreign,
                node->report->peer_count == 1 && node->report->keys
                    ? ". To restore its keys, see \"Restore in place\" in the runbook"
                    : "");
    } else if (node->report->reach == REACH_UP && node->report->cluster_enabled) {
        plan_problem(plan, PROBLEM_CLUSTER_MODE_ON, node,
                     "%s runs with cluster mode, and is left alone. Set cluster-enabled no, or "
                     "shardwarden.io/mode: cluster",
                     node->name);
    } else if (node->report->reach == REACH_UP) {
        if (plan->topology->settings->manage != MANAGE_OBSERVE || !plan->topology->standalone)
            plan_problem(plan, PROBLEM_CLUSTER_MODE_OFF, node,
                         "%s runs without cluster mode. Set cluster-enabled yes; or shardwarden.io/mode: "
                         "replication for one primary with its replicas, or shardwarden.io/manage: observe",
                         node->name);
    } else if (*pod->ip && node->report->reach != REACH_LOADING) {
        if (history_lasting(plan->history, "silent pod", pod->meta.uid) < SILENCE_IS_NEWS_MS)
            plan_look_again(plan, LOOK_CLOSELY_MS);
        if (plan_has_lasted(plan, "silent pod", pod->meta.uid,
                            *node->report->problem ? 0 : SILENCE_IS_NEWS_MS))
            add_access_fault(plan, node);
    }
}

static void diagnose_strangers(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    int64_t patience_ms = 0;
    EACH_NODE (node, topology)
        if (node->up && timing_seems_alive_ms(node->report) > patience_ms)
            patience_ms = timing_seems_alive_ms(node->report);
    for (size_t i = 0; i < topology->missing_count; i++) {
        const struct missing_node *missing = &topology->missing[i];
        const struct owner *owner = topology_owner(topology, missing->id);
        if (missing->stranger && plan_has_lasted(plan, "stranger", missing->id, patience_ms))
            plan_problem(
                plan, PROBLEM_STRANGER, NULL,
                "Node %s at %s is in the cluster, but is none of its pods. No member is introduced to "
                "another until it is reset and forgotten",
                missing->id, missing->ip);
        else if (owner && owner->shard == NO_INDEX && !missing->seems_alive && topology_is_all_up(topology))
            plan_problem(
                plan, PROBLEM_SHARD_DOWN, NULL,
                "Slots %s belong to node %s, and no workload asks for its pod. Raise the number of pods "
                "to what it was, so that it comes back with its volume; a scale-in then moves its slots",
                slots_abridge(plan->arena, owner->slots), missing->id);
    }
}

/* A replica turns its AOF off for a full sync, and leaves it so until one succeeds. */
static bool is_meant_to_have_aof(const struct report *report)
{
    return report->aof || (report->config_readable ? report->wants_aof : report->replica && !report->link_up);
}

static void diagnose_settings(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    bool is_cluster = topology_is_in(topology, IN_CLUSTER), lacks_aof = false, lacks_config = false;
    EACH_NODE (node, topology) {
        /* Any replica may be the next primary, and a warning that followed the role would repeat. */
        lacks_aof |= node->up && !is_meant_to_have_aof(node->report);
        lacks_config |= node->up && !node->report->config_readable;
    }
    if (lacks_aof && topology->formed)
        plan_problem(
            plan, PROBLEM_NO_AOF, NULL,
            "Primaries run without AOF. One that restarts empty while shardwarden is down can wipe its "
            "replicas. Send each member CONFIG SET appendonly yes, and then add that to its configuration: "
            "a server that merely restarts with it ignores its snapshot");
    if (lacks_config && topology->settings->manage != MANAGE_OBSERVE)
        plan_problem(plan, PROBLEM_CONFIG_DISABLED, NULL,
                     "CONFIG is not available, so set %s, and primaryauth if there is a password, in "
                     "Valkey's own configuration",
                     is_cluster ? "cluster-allow-replica-migration no" : "tls-replication if there is TLS");
    if (*topology->snapshot->denial)
        plan_problem(plan, PROBLEM_COMMAND_DENIED, NULL, "%s. %s", topology->snapshot->denial,
                     strstr(topology->snapshot->denial, "NOPERM")
                         ? "Allow it in the ACL, or set shardwarden.io/auth-user"
                         : "Remove its rename-command from Valkey's configuration");
    if (*topology->snapshot->desired->disagreement)
        plan_problem(plan, PROBLEM_WORKLOADS_DISAGREE, NULL, "%s: %s",
                     is_cluster ? "No slots move while the workloads disagree" : "The workloads disagree",
                     topology->snapshot->desired->disagreement);
    if (is_cluster && topology->settings->manage == MANAGE_HEAL && !topology->formed && !topology->standalone)
        plan_problem(plan, PROBLEM_AWAITING_MEMBERS, NULL,
                     "The cluster is not formed yet: under manage: heal that is left to the chart");
}

static void diagnose_workloads(struct plan *plan)
{
    const struct cluster_objects *objects = plan->topology->snapshot->objects;
    for (size_t i = 0; i < objects->workload_count; i++)
        if (objects->workloads[i]->stand_in)
            plan_problem(plan, PROBLEM_WORKLOAD_MISSING, NULL,
                         "StatefulSet %s is deleted, so nothing replaces a pod that goes. Its pods are still "
                         "healed and held. "
                         "Create it again; or delete ConfigMap " RECORD_NAME_PREFIX
                         "%s, and shardwarden lets go of them",
                         objects->workloads[i]->meta.name, objects->name);
}

static void diagnose_pause(struct plan *plan)
{
    int64_t since_ms = status_paused_ms(plan->topology);
    if (since_ms)
        plan_problem(
            plan, PROBLEM_PAUSED, NULL,
            "shardwarden has been paused since %s. It promotes no replica and mends nothing, and holds "
            "every pod that has keys. To end that, remove the annotation shardwarden.io/manage=paused, or "
            "give "
            "it the value that it had before",
            timestamp_format(since_ms, 0).text);
}

static const struct {
    unsigned modes;
    void (*take)(struct plan *plan);
} steps[] = {
    {IN_BOTH, diagnose_pause},
    {IN_REPLICATION, symptoms_of_reign},
    {IN_BOTH, symptoms_of_writes},
    {IN_BOTH, symptoms_of_replication},
    {IN_CLUSTER, symptoms_of_overlaps},
    {IN_BOTH, symptoms_of_discarded_files},
    {IN_CLUSTER, symptoms_of_copies},
    {IN_CLUSTER, symptoms_of_bus},
    {IN_BOTH, symptoms_of_users},
    {IN_CLUSTER, symptoms_of_disabled_failover},
    {IN_CLUSTER, symptoms_under_observe},
    {IN_BOTH, diagnose_workloads},
    {IN_CLUSTER, diagnose_strangers},
    {IN_BOTH, placing_tell},
    {IN_BOTH, losses_tell},
    {IN_BOTH, diagnose_settings},
    {IN_BOTH, health_judge},
};

void diagnose(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    bool any_answers = false;
    EACH_NODE (node, topology) {
        any_answers |= node->report->reach >= REACH_LOADING;
        if (!symptoms_of_process(plan, node) && !node->up && !node->pod->meta.deleting)
            diagnose_silence(plan, node);
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (topology_is_in(topology, steps[i].modes))
            steps[i].take(plan);
    if (!plan->healthy)
        plan_look_again(plan, LOOK_WHILE_UNWELL_MS);
    if (!plan->healthy && any_answers)
        plan_watch(plan, "unhealthy", "", LOOK_WHILE_WORKING_MS);
}
