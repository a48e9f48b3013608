#include "policy/admission/validate/checks.h"

#include "base/buf.h"

enum {
    LONGEST_TEXT = 2000,
    /* Not 422: `kubectl apply --force` answers that by deleting the workload and creating it again. */
    REFUSAL_CODE = 403
};

const struct check check_table[CHECK_COUNT] = {
    [CHECK_BAD_VALUE] = {"bad-value", true, IN_BOTH, "A setting has a value that it cannot take."},
    [CHECK_UNKNOWN_KEY] = {"unknown-key", true, IN_BOTH, "A key under `shardwarden.io/` is not a setting."},
    [CHECK_RESERVED_KEY] = {"reserved-key", true, IN_BOTH,
                            "A template sets a key that shardwarden writes itself."},
    [CHECK_MISPLACED_KEY] =
        {"misplaced-key", true, IN_BOTH,
         "A setting that is not live stands on the workload, and the template says otherwise."},
    [CHECK_CONFLICTING_VALUES] = {"conflicting-values", true, IN_BOTH, "A label and an annotation disagree."},
    [CHECK_NOT_A_STRING] = {"not-a-string", true, IN_BOTH,
                            "A label, an argument or another string is an unquoted number or boolean."},
    [CHECK_WRONG_TYPE] = {"wrong-type", true, IN_BOTH, "A field that shardwarden reads has the wrong type."},
    [CHECK_NO_POSITION] = {"no-position", true, IN_BOTH,
                           "Neither the record, a pin nor the layout gives a pod its position."},
    [CHECK_PARTIAL_SHARD] = {"partial-shard", true, IN_CLUSTER, "The replica count makes no whole shards."},
    [CHECK_SHARD_COUNT] = {"shard-count", true, IN_CLUSTER,
                           "The replica count or a position contradicts `shards`."},
    [CHECK_SLOTS_DROPPED] = {"slots-dropped", true, IN_CLUSTER,
                             "A scale removes a shard whose slots nobody would move."},
    [CHECK_POSITION_TAKEN] = {"position-taken", true, IN_CLUSTER, "Two members claim one position."},
    [CHECK_DEPLOYMENT_REPLICAS] = {"deployment-replicas", true, IN_BOTH,
                                   "A Deployment has more than one replica."},
    [CHECK_DEPLOYMENT_SURGE] = {"deployment-surge", true, IN_BOTH,
                                "A Deployment starts its new pod beside the old one."},
    [CHECK_SELECTOR_OVERLAP] = {"selector-overlap", true, IN_BOTH,
                                "A Deployment selects the pods of another."},
    [CHECK_FORCED_TOGETHER] = {"forced-together", true, IN_BOTH,
                               "The template forces members of a shard onto one node."},
    [CHECK_ORDERED_READINESS] = {"ordered-readiness", true, IN_CLUSTER,
                                 "Pods start in order, and the first waits for a formed cluster."},
    [CHECK_CLUSTER_MODE_OFF] = {"cluster-mode-off", true, IN_CLUSTER,
                                "Cluster mode is visibly off under `manage: full`."},
    [CHECK_CLUSTER_MODE_ON] = {"cluster-mode-on", true, IN_REPLICATION, "Cluster mode is visibly on."},
    [CHECK_SENTINEL] = {"sentinel", true, IN_BOTH,
                        "A Sentinel runs in the pod, and `manage` is not `observe`."},
    [CHECK_SERVICE_NAME] = {"service-name", true, IN_REPLICATION,
                            "`<cluster>-rw` cannot be the name of a Service."},
    [CHECK_TOO_FEW_PODS] = {"too-few-pods", true, IN_REPLICATION, "A scale leaves one pod in all."},
    [CHECK_MODE_CHANGE] = {"mode-change", true, IN_BOTH,
                           "A workload would change the `mode` of a live cluster."},
    [CHECK_RESHUFFLE] = {"reshuffle", true, IN_BOTH,
                         "A new name, layout, pin or `replicas-per-shard` would regroup a live cluster."},
    [CHECK_RULE_REMOVED] = {"rule-removed", true, IN_BOTH,
                            "A new pod lacks its position labels or its node rule."},
    [CHECK_POSITION_EDITED] = {"position-edited", true, IN_BOTH,
                               "Someone else changes the position labels of a pod."},
    [CHECK_NO_REPLICAS] = {"no-replicas", false, IN_CLUSTER, "Shards have no replicas."},
    [CHECK_FEW_SHARDS] = {"few-shards", false, IN_CLUSTER, "There are fewer than three shards."},
    [CHECK_CANNOT_SURVIVE] = {"cannot-survive", false, IN_BOTH,
                              "The template allows too few nodes or zones to survive the loss of one."},
    [CHECK_NO_PERSISTENCE] = {"no-persistence", false, IN_BOTH, "The pods have no persistent volume."},
    [CHECK_WORKLOADS_DISAGREE] = {"workloads-disagree", false, IN_BOTH,
                                  "The workloads of a cluster disagree on a setting."},
    [CHECK_BLANKET_ANTI_AFFINITY] = {"blanket-anti-affinity", false, IN_CLUSTER,
                                     "A required anti-affinity covers all pods, or a list of pod names."},
    [CHECK_UNEVEN_SHARD] = {"uneven-shard", false, IN_CLUSTER,
                            "A shard has more or fewer members than `replicas-per-shard` says."},
    [CHECK_SHARDS_UNSET] = {"shards-unset", false, IN_CLUSTER,
                            "A cluster of several workloads does not set `shards`."},
    [CHECK_STOPPED] = {"stopped", false, IN_BOTH, "A scale to 0 stops pods without moving their data."},
    [CHECK_OWN_SPREAD] = {"own-spread", false, IN_BOTH,
                          "The template's own spread constraint takes the place of the one for each shard."},
    [CHECK_UNRECORDED_ADOPTION] = {"unrecorded-adoption", false, IN_BOTH,
                                   "The template of running pods opts in before their shards are recorded."},
    [CHECK_PROBE_NEEDS_HOME] = {"probe-needs-home", false, IN_REPLICATION,
                                "A replica's probe fails while the chart's own primary is down."},
    [CHECK_NO_EFFECT] = {"no-effect", false, IN_BOTH, "A setting is for the other mode."},
    [CHECK_NOT_OPTED_IN] = {"not-opted-in", false, IN_BOTH, "A workload has settings, but no `cluster`."},
    [CHECK_OLD_SERVER] = {"old-server", false, IN_BOTH,
                          "The server's image has the tag of a Redis older than 7.0."},
    [CHECK_SHARED_STORAGE] = {"shared-storage", false, IN_BOTH,
                              "Several pods would keep their data in one folder."},
    [CHECK_UNMANAGED_OWNER] = {"unmanaged-owner", false, IN_BOTH,
                               "Pods opt in, but their owner is no StatefulSet or Deployment of `apps/v1`."},
    [CHECK_NO_ACCESS] = {"no-access", false, IN_BOTH,
                         "shardwarden would not find the server, or not be let in."},
    [CHECK_HIDDEN_PASSWORD] = {"hidden-password", false, IN_BOTH,
                               "The password is where shardwarden cannot read it."},
    [CHECK_SECOND_MANAGER] = {"second-manager", false, IN_BOTH,
                              "A Job, hook or script also forms the cluster, or changes its slots or roles."},
};

struct finding *findings_add(struct findings *findings, enum check_id check, const char *field,
                             const char *fix, const char *format, ...)
{
    if (!(check_table[check].modes & 1U << findings->mode) || findings->counts[check]++ >= MAX_FINDINGS)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_vprintf(findings->arena, format, arguments);
    va_end(arguments);
    struct finding *finding = ARENA_PUSH(findings->arena, findings->items, findings->count);
    *finding = (struct finding){check, check_table[check].refuses, field, cause, fix};
    return finding;
}

const char *findings_wording(const struct findings *findings, const char *cluster, const char *replication)
{
    return findings->mode == MODE_REPLICATION ? replication : cluster;
}

void findings_soften(struct findings *findings, size_t first)
{
    for (size_t i = first; i < findings->count; i++)
        findings->items[i].refuses = false;
}

bool findings_refuse(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].refuses)
            return true;
    return false;
}

const char *finding_text(struct arena *arena, const struct finding *finding)
{
    struct buf *text = buf_new(arena, 4 * LONGEST_TEXT + 64);
    struct span words =
        span_of(arena_printf(arena, "%s: %s; %s", finding->field, finding->cause, finding->fix));
    words.length = words.length < LONGEST_TEXT ? words.length : LONGEST_TEXT;
    buf_add_printable(text, words);
    buf_printf(text, " [%s]", check_table[finding->check].id);
    return buf_text(text);
}

struct verdict findings_verdict(const struct findings *findings)
{
    struct arena *arena = findings->arena;
    struct verdict verdict = {0};
    struct buf *denial = NULL;
    size_t refusals = 0;
    for (size_t i = 0; i < findings->count; i++)
        refusals += findings->items[i].refuses;
    if (refusals)
        denial = buf_new(arena, SIZE_MAX / 2);
    if (refusals > 1)
        buf_printf(denial, "%zu faults:", refusals);
    for (size_t i = 0; i < findings->count; i++) {
        const char *text = finding_text(arena, &findings->items[i]);
        if (findings->items[i].refuses)
            buf_printf(denial, "%s%s", refusals > 1 ? "\n- " : "", text);
        else
            *ARENA_PUSH(arena, verdict.warnings, verdict.warning_count) = text;
    }
    if (denial) {
        verdict.denial_code = REFUSAL_CODE;
        verdict.denial = buf_text(denial);
    }
    return verdict;
}
