/* Checks of pods. */
#include "base/memory.h"
#include "policy/admission/validate/parts.h"

static const char *const position_labels[] = {LABEL_CLUSTER, LABEL_SHARD_INDEX, LABEL_NODE_INDEX};

static const char *label_field(struct arena *arena, const char *key)
{
    return arena_printf(arena, "metadata.labels[%s]", key);
}

static const char *mates_in_words(const struct findings *findings)
{
    return findings_wording(findings, "the pod's shard-mates", "the cluster's other pods");
}

void validate_foreign_owner(const char *api_version, const char *kind, const char *field,
                            struct findings *findings)
{
    findings_add(findings, CHECK_UNMANAGED_OWNER, field,
                 "run the pods in a StatefulSet of apps/v1, or remove " LABEL_CLUSTER,
                 "shardwarden does not manage a %.63s of %.253s, so it will not set up its pods, fail them "
                 "over or hold them in a drain",
                 kind, api_version);
}

void validate_new_pod(const struct pod *pod, struct position position, const struct scheduling *scheduling,
                      const struct record *record, struct findings *findings)
{
    findings->mode = pod->settings.mode;
    validate_pod_settings(pod, findings);
    /* A known member must be able to come back, whatever its template says. */
    if (position_recorded(record, &pod->settings, pod->member))
        findings_soften(findings, 0);
    if (position.shard == NO_INDEX && !findings_refuse(findings)) {
        struct lineup lineup = lineup_of_pod(findings->arena, pod, 0);
        validate_explain_no_position(&lineup, NULL, findings);
    }
    validate_own_spread(&pod->settings, scheduling, "spec.", findings);
    if (pod_has_foreign_owner(pod))
        validate_foreign_owner(pod->meta.owner_api, pod->meta.owner_kind, "metadata.ownerReferences",
                               findings);
}

void validate_placed_pod(const struct pod *pod, const struct scheduling *scheduling,
                         const struct record *record, struct findings *findings)
{
    static const char fix[] = "make the other mutating webhooks keep what shardwarden adds";
    const struct record_member *recorded = position_recorded(record, &pod->settings, pod->member);
    findings->mode = pod->settings.mode;
    for (size_t i = 0; i < COUNT_OF(position_labels); i++)
        if (!pairs_get(&pod->meta.labels, position_labels[i]))
            findings_add(findings, CHECK_RULE_REMOVED, label_field(findings->arena, position_labels[i]), fix,
                         "the label is missing, so %s would not avoid it", mates_in_words(findings));

    /* A label from the template stays as it is, but the rule follows the record. */
    const struct terms *terms = &scheduling->anti_affinity;
    const struct term *rule = terms_find_rule(terms, LABEL_HOSTNAME, pod->settings.cluster, pod->shard);
    if (recorded && (!rule || !rule->required)) {
        const struct term *other =
            terms_find_rule(terms, LABEL_HOSTNAME, pod->settings.cluster, recorded->shard);
        rule = other ? other : rule;
    }
    if (!rule || (!rule->required && position_needs_required_rule(record, pod)))
        findings_add(findings, CHECK_RULE_REMOVED, "spec.affinity.podAntiAffinity", fix,
                     "the rule that keeps %s on different nodes is missing",
                     findings_wording(findings, "the members of a shard", "a primary and its replicas"));
}

void validate_pod_edit(const struct pod *pod, const struct pod *old, const struct record *record,
                       struct findings *findings)
{
    /* An adopted pod has only the labels that the reconciler gave it, and `mode` is none of them. */
    findings->mode = record ? record_mode(record) : old->settings.mode;
    for (size_t i = 0; i < COUNT_OF(position_labels); i++) {
        const char *key = position_labels[i];
        if (!text_equal(pairs_get(&pod->meta.labels, key), pairs_get(&old->meta.labels, key)))
            findings_add(findings, CHECK_POSITION_EDITED, label_field(findings->arena, key),
                         findings_wording(findings,
                                          "to move a replica, use CLUSTER REPLICATE, and the label follows",
                                          "leave it as it is"),
                         "only shardwarden changes it, since the placement of %s depends on it",
                         mates_in_words(findings));
    }
}
