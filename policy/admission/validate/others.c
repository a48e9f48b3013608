/* Checks of a workload's positions, and of how it stands to the other workloads of its cluster. */
#include "policy/admission/validate/parts.h"
#include "policy/model/desired_members.h"

#define PIN_IT "pin the shard with " LABEL_SHARD_INDEX

/* A pin puts all of a workload's pods in one shard. */
static const char *cure_of_no_position(const struct lineup *lineup, bool fits_a_shard, bool is_stored)
{
    enum layout layout = lineup->settings->layout;
    if (layout == LAYOUT_VALKEY_CLI && lineup->ordered)
        return "set " KEY_SHARDS " there to the number of primaries";
    if (layout != LAYOUT_BY_NAME && !(layout == LAYOUT_LEADER_FOLLOWER && lineup->ordered))
        return PIN_IT;
    if (is_stored)
        return fits_a_shard ? PIN_IT : "keep the layout that it had";
    return fits_a_shard ? PIN_IT ", or rename it" : "rename it";
}

void validate_explain_no_position(const struct lineup *lineup, const struct standing *standing,
                                  struct findings *findings)
{
    static const char *const causes[] = {
        [LAYOUT_GROUPED] = "layout grouped needs the numbered pods of a StatefulSet",
        [LAYOUT_VALKEY_CLI] = "layout valkey-cli needs a StatefulSet, and " KEY_SHARDS " in its pod template",
        [LAYOUT_LEADER_FOLLOWER] =
            "layout leader-follower needs StatefulSets whose names end in a role, such as "
            "-leader and -follower, or -masters and -replicas",
        [LAYOUT_BY_NAME] = "layout by-name needs a name of the form <cluster>-<shard>-<node>, or for a "
                           "StatefulSet <cluster>-<shard>",
    };
    enum layout layout = lineup->settings->layout;
    bool about_name = layout == LAYOUT_BY_NAME || layout == LAYOUT_LEADER_FOLLOWER;
    bool fits_a_shard = !standing || standing->count <= lineup->settings->replicas_per_shard + 1;
    findings_add(findings, CHECK_NO_POSITION,
                 about_name ? "metadata.name"
                 : standing ? "spec.template.metadata.annotations[" KEY_LAYOUT "]"
                            : "metadata.annotations[" KEY_LAYOUT "]",
                 cure_of_no_position(lineup, fits_a_shard, standing && standing->is_stored), "%s",
                 causes[layout]);
}

static void check_own_positions(const struct standing *standing, struct findings *findings)
{
    const struct workload *workload = standing->workload;
    if (workload->kind == WORKLOAD_DEPLOYMENT && workload->replicas > 1)
        findings_add(findings, CHECK_DEPLOYMENT_REPLICAS, FIELD_REPLICAS,
                     "set it to 1, and use one Deployment for each member",
                     "all pods of a Deployment would have the same position");
    if (workload->kind == WORKLOAD_STATEFULSET && workload->replicas > MAX_MEMBERS)
        findings_add(findings, CHECK_NO_POSITION, FIELD_REPLICAS, "lower it",
                     "it passes the limit of %d members for one workload", MAX_MEMBERS);
    for (int i = 0; i < standing->count; i++) {
        if (standing->positions[i].shard == NO_INDEX) {
            validate_explain_no_position(&standing->lineup, standing, findings);
            return;
        }
    }
}

const char *position_field(struct arena *arena, const struct workload *workload)
{
    if (workload->settings.pinned_shard != NO_INDEX)
        return setting_field(arena, workload, LABEL_SHARD_INDEX);
    return workload->settings.layout == LAYOUT_BY_NAME ? "metadata.name"
                                                       : setting_field(arena, workload, KEY_LAYOUT);
}

/* Reports the first position that a member of `standing` shares with one of `other`, which may be itself. */
static void check_position_taken(const struct standing *standing, const struct standing *other,
                                 struct findings *findings)
{
    struct arena *arena = findings->arena;
    for (int i = 0; i < standing->count; i++) {
        struct position own = standing->positions[i];
        for (int j = 0; j < (other == standing ? i : other->count) && own.shard != NO_INDEX; j++) {
            if (own.shard != other->positions[j].shard || own.node_index != other->positions[j].node_index)
                continue;
            findings_add(findings, CHECK_POSITION_TAKEN, position_field(arena, standing->workload),
                         lineup_is_whole_cluster(&standing->lineup)
                             ? "give it a cluster name of its own"
                             : "give it a " LABEL_SHARD_INDEX " of its own, or a " LABEL_NODE_INDEX
                               " past those of the other, or a cluster name of its own",
                         "%s would be shard %d, node %d, and so is %s of %s %s",
                         lineup_member(arena, &standing->lineup, i), own.shard, own.node_index,
                         lineup_member(arena, &other->lineup, j), workload_kind_name(other->workload->kind),
                         other->workload->meta.name);
            return;
        }
    }
}

static bool share_a_shard(const struct standing *a, const struct standing *b)
{
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++)
            if (a->positions[i].shard == b->positions[j].shard && a->positions[i].shard != NO_INDEX)
                return true;
    return false;
}

static void check_pair(const struct standing *standing, const struct standing *other,
                       struct findings *findings)
{
    const struct workload *own = standing->workload, *theirs = other->workload;
    /* In mode replication the reconciler numbers the members. */
    if (theirs->settings.mode == MODE_CLUSTER)
        check_position_taken(standing, other, findings);
    if (own->kind == WORKLOAD_DEPLOYMENT && theirs->kind == WORKLOAD_DEPLOYMENT &&
        (selector_matches(&own->pod_selector, &theirs->template_meta.labels) ||
         selector_matches(&theirs->pod_selector, &own->template_meta.labels)))
        findings_add(findings, CHECK_SELECTOR_OVERLAP, "spec.selector",
                     "give each Deployment a label of its own, in its selector and its template",
                     "it overlaps with the selector of Deployment %s", theirs->meta.name);
    if (*own->sole_host && text_equal(own->sole_host, theirs->sole_host) &&
        own->settings.node_spread == SPREAD_REQUIRED && share_a_shard(standing, other))
        findings_add(findings, CHECK_FORCED_TOGETHER, "spec.template.spec",
                     "choose another node, or on a single node set " KEY_PREFIX "node-spread: preferred",
                     "it is tied to node %.253s, and so is %s %s of the same %s", own->sole_host,
                     workload_kind_name(theirs->kind), theirs->meta.name,
                     findings_wording(findings, "shard", "cluster"));
}

static void check_agreement(const struct standing *standing, struct findings *findings)
{
    const struct workload *workload = standing->workload;
    for (size_t i = 0; i < standing->other_count; i++) {
        const char *key = NULL;
        const char *sentence =
            workloads_disagreement(findings->arena, workload, standing->others[i].workload, &key);
        if (*sentence) {
            findings_add(
                findings, CHECK_WORKLOADS_DISAGREE, setting_field(findings->arena, workload, key),
                findings_wording(findings,
                                 "no slots move until they agree, as they will at the end of an upgrade",
                                 "make them agree, as they will at the end of an upgrade"),
                "%s", sentence);
            break;
        }
    }
    if (standing->other_count && !workload->settings.shards && workload->settings.manage == MANAGE_FULL)
        findings_add(findings, CHECK_SHARDS_UNSET, setting_field(findings->arena, workload, KEY_SHARDS),
                     "set it on each of them",
                     "the cluster has several workloads, and without it may form before all of them exist");
}

void validate_among_others(const struct standing *standing, struct findings *findings)
{
    check_own_positions(standing, findings);
    check_position_taken(standing, standing, findings);
    for (size_t i = 0; i < standing->other_count; i++)
        check_pair(standing, &standing->others[i], findings);
    check_agreement(standing, findings);
}
