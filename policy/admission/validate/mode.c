/* Checks of `mode`: that it fits the servers, and what a primary with its replicas needs. */
#include <ctype.h>
#include <string.h>

#include "policy/admission/validate/parts.h"
#include "policy/model/names.h"

enum {
    LONGEST_SERVICE_NAME = 63
};

#define PLACEMENT_ALONE "for placement alone set " KEY_MANAGE ": observe"

/* Under `observe` a plain primary with replicas is meant to be. But in the first step of adoption nobody has
 * chosen that, and `mode` may merely be forgotten. */
static bool expects_a_cluster(const struct workload *workload)
{
    return workload->settings.manage != MANAGE_OBSERVE ||
           (!workload->template_opted_in && workload->settings.pinned_shard == NO_INDEX &&
            !pairs_get(&workload->meta.annotations, KEY_MANAGE));
}

static const char *runs_in_words(const struct server_signs *signs)
{
    return signs->sentinel_is_certain ? "runs" : "seems to run";
}

static void check_is_a_cluster(const struct workload *workload, const struct traits *traits,
                               struct findings *findings)
{
    const struct server_signs *signs = &traits->server;
    /* A server with both --replicaof and cluster mode does not start. */
    const char *fix = signs->sentinel            ? "its Sentinel does the failovers, so " PLACEMENT_ALONE
                      : signs->plain_replication ? AS_REPLICATION
                          ", or else replace its replication settings with --cluster-enabled yes"
                                                 : AS_REPLICATION ", or else add --cluster-enabled yes";
    size_t first = findings->count;
    if (signs->cluster_mode_off)
        findings_add(findings, CHECK_CLUSTER_MODE_OFF, signs->cluster_mode_off, fix,
                     "cluster mode is off, so no cluster can be formed");
    else if (signs->sentinel)
        findings_add(findings, CHECK_SENTINEL, signs->sentinel, fix,
                     "it %s a Sentinel, which is for servers without cluster mode", runs_in_words(signs));
    else if (signs->plain_replication)
        findings_add(findings, CHECK_CLUSTER_MODE_OFF, signs->plain_replication, fix,
                     "it sets up replication without cluster mode, so no cluster is likely to form");
    if (!signs->cluster_mode_off || workload->settings.manage != MANAGE_FULL)
        findings_soften(findings, first);
}

/* What would do for a primary with replicas may not do for shards, so this says what else must change. */
static const char *as_a_cluster(struct arena *arena, const struct workload *workload,
                                const struct traits *traits)
{
    const char *fix = "for a Valkey Cluster remove " KEY_MODE;
    bool has_shape = settings_written(&workload->template_meta, KEY_REPLICAS_PER_SHARD) ||
                     settings_written(&workload->template_meta, KEY_LAYOUT);
    if (workload->kind != WORKLOAD_STATEFULSET)
        return fix;
    int shards = workload->replicas / 2 + workload->replicas % 2;
    long long count = 2LL * (shards < FEWEST_SAFE_SHARDS ? FEWEST_SAFE_SHARDS : shards);
    if (!has_shape && count != workload->replicas)
        fix = arena_printf(arena, "%s and set " FIELD_REPLICAS " to %lld", fix, count);
    return traits->starts_in_order && traits->state_probe
               ? arena_printf(arena, "%s, with spec.podManagementPolicy: Parallel", fix)
               : fix;
}

static void check_is_no_cluster(const struct workload *workload, const struct traits *traits,
                                struct findings *findings)
{
    struct arena *arena = findings->arena;
    if (traits->server.cluster_mode_on)
        findings_add(findings, CHECK_CLUSTER_MODE_ON, traits->server.cluster_mode_on,
                     arena_printf(arena, "turn it off, or %s", as_a_cluster(arena, workload, traits)),
                     "cluster mode is on, and mode replication is for servers without it");
    else if (traits->state_probe_is_strict)
        findings_add(findings, CHECK_CLUSTER_MODE_ON, traits->state_probe,
                     arena_printf(arena, "probe with PING, or %s", as_a_cluster(arena, workload, traits)),
                     "it passes only with cluster mode on, and mode replication is for servers without it");
    size_t first = findings->count;
    if (traits->server.sentinel && workload->settings.manage != MANAGE_OBSERVE)
        findings_add(findings, CHECK_SENTINEL, traits->server.sentinel,
                     "remove the Sentinel, or " PLACEMENT_ALONE,
                     "it %s a Sentinel, and two deciders could each promote another replica",
                     runs_in_words(&traits->server));
    if (!traits->server.sentinel_is_certain)
        findings_soften(findings, first);
}

/* A cluster's name may have dots, start with a digit and take all 63 characters. A Service's may not. */
static void check_service_name(const struct workload *workload, struct findings *findings)
{
    const char *name = workload->settings.cluster;
    size_t longest = LONGEST_SERVICE_NAME - strlen(WRITE_SERVICE_SUFFIX);
    if (isdigit((unsigned char)*name) || strchr(name, '.') || strlen(name) > longest)
        findings_add(findings, CHECK_SERVICE_NAME, setting_field(findings->arena, workload, LABEL_CLUSTER),
                     arena_printf(findings->arena,
                                  "use up to %zu lower-case letters, digits and '-', and start with a letter",
                                  longest),
                     "\"%s" WRITE_SERVICE_SUFFIX "\" cannot be the name of a Service", name);
}

void validate_mode(const struct workload *workload, const struct traits *traits, struct findings *findings)
{
    if (workload->settings.mode == MODE_REPLICATION) {
        check_is_no_cluster(workload, traits, findings);
        check_service_name(workload, findings);
        if (traits->home_probe && workload->settings.manage != MANAGE_OBSERVE)
            findings_add(findings, CHECK_PROBE_NEEDS_HOME, traits->home_probe,
                         "probe the pod's own server alone, with the chart's ping_liveness_local.sh and "
                         "ping_readiness_local.sh",
                         "it fails while the chart's own primary is down, and so takes out the replica that "
                         "is promoted");
    } else if (expects_a_cluster(workload)) {
        check_is_a_cluster(workload, traits, findings);
    }
}

/* The record knows best, as a workload that joins would change the mode too. Without one, pods that were
 * managed are taken to have data. */
static bool is_live_in_other_mode(const struct proposal *proposal, const struct workload *old)
{
    const struct record *record = proposal->cluster->record;
    enum mode mode = proposal->workload->settings.mode;
    if (old && old->settings.mode == mode)
        return false;
    if (record && text_is_empty(record->unreadable))
        return position_is_settled(record) && record_mode(record) != mode;
    return old && old->status_replicas > 0 && old->settings.manage != MANAGE_OBSERVE;
}

/* A workload that is new to a cluster of shards would need a position in it, and so more than its mode. */
static bool is_stranger_to_shards(const struct proposal *proposal)
{
    const struct record *record = proposal->cluster->record;
    for (size_t i = 0; record && i < record->member_count; i++)
        if (workload_names_pod(proposal->workload, record->members[i].name) ||
            text_equal(proposal->workload->meta.name, record->members[i].name))
            return false;
    return proposal->workload->settings.mode == MODE_REPLICATION;
}

bool validate_mode_stays(const struct proposal *proposal, const struct workload *old,
                         struct findings *findings)
{
    const struct workload *workload = proposal->workload;
    if (!is_live_in_other_mode(proposal, old))
        return true;
    const char *live =
        settings_mode_name(workload->settings.mode == MODE_CLUSTER ? MODE_REPLICATION : MODE_CLUSTER);
    findings_add(
        findings, CHECK_MODE_CHANGE, setting_field(findings->arena, workload, KEY_MODE),
        !old && is_stranger_to_shards(proposal)
            ? "give it a cluster name of its own"
            : arena_printf(findings->arena, "set it to %s, or create a new cluster and move the data", live),
        "the live cluster \"%s\" is in mode %s, and its data cannot follow it into mode %s",
        workload->settings.cluster, live, settings_mode_name(workload->settings.mode));
    return false;
}

/* The other workload may still be to come, and then this one's name is all that tells of it. */
static bool has_a_counterpart(const struct workload *workload)
{
    return name_role(workload->meta.name) != NAMED_NO_ROLE || workload->kind == WORKLOAD_DEPLOYMENT;
}

void validate_pod_count(const struct standing *after, const struct standing *before,
                        struct findings *findings)
{
    int elsewhere = 0;
    for (size_t i = 0; i < after->other_count; i++)
        elsewhere += after->others[i].count;
    if (after->count == 0 && before && before->count)
        findings_add(findings, CHECK_STOPPED, FIELD_REPLICAS,
                     elsewhere ? "if the rest is to run on, first see that none of these is the primary"
                     : after->workload->has_claims ? "scale back to the same count to start them again"
                                                   : KEEP_RUNNING,
                     "0 stops the pods at once, with no handover");
    if (after->count != 1 || elsewhere)
        return;

    /* Several workloads are created, and started again, one after the other. */
    bool is_certain = before && (before->count > 1 || (before->count == 0 && after->other_count == 0));
    if (!is_certain && has_a_counterpart(after->workload))
        return;
    size_t first = findings->count;
    findings_add(findings, CHECK_TOO_FEW_PODS, FIELD_REPLICAS,
                 "set it to 2 or more, or add a workload with replicas",
                 "1 pod in all is a primary with no replica to take over");
    if (!is_certain || after->workload->settings.manage == MANAGE_OBSERVE)
        findings_soften(findings, first);
}
