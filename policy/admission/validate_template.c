/* Checks of one workload's spec. */
#include "policy/admission/validate_parts.h"

#define POD_SPEC "spec.template.spec."

static int members_per_shard(const struct standing *standing)
{
    return standing->workload->settings.replicas_per_shard + 1;
}

/* The most members of one shard that come from this template. */
static int mates_from_template(const struct standing *standing)
{
    if (lineup_is_whole_cluster(&standing->lineup))
        return members_per_shard(standing);
    int most = 0;
    for (int i = 0; i < standing->count; i++) {
        int mates = 0;
        for (int j = i; j < standing->count; j++)
            mates += standing->positions[j].shard == standing->positions[i].shard;
        if (mates > most && standing->positions[i].shard != NO_INDEX)
            most = mates;
    }
    return most;
}

/* Whether a selector matches the workload's pods, once they have been given the cluster label. */
static bool selects(struct arena *arena, const struct selector *selector, const struct workload *workload)
{
    const struct pairs *own = &workload->template_meta.labels;
    struct pairs labels = {ARENA_NEW(arena, struct pair, own->count + 1), own->count + 1};
    for (size_t i = 0; i < own->count; i++)
        labels.items[i] = own->items[i];
    labels.items[own->count] = (struct pair){LABEL_CLUSTER, workload->settings.cluster};
    return selector_matches(selector, &labels);
}

static int count_selected(const struct selector *selector, const struct standing *standing)
{
    struct arena scratch = {0};
    int count = selects(&scratch, selector, standing->workload) ? standing->count : 0;
    for (size_t i = 0; i < standing->other_count; i++)
        count += selects(&scratch, selector, standing->others[i].workload) ? standing->others[i].count : 0;
    arena_free(&scratch);
    return count;
}

static const char *term_field(struct arena *arena, const char *list, const struct term *term)
{
    return arena_printf(arena, POD_SPEC "affinity.%s." REQUIRED_TERMS "[%zu]", list, term->index);
}

static void check_forced_together(const struct standing *standing, const struct traits *traits,
                                  struct findings *findings)
{
    static const char fix[] = "remove it, or on a single node set " KEY_PREFIX "node-spread: preferred";
    const struct host_limit *limit = &traits->host_limit;
    const struct terms *terms = &traits->scheduling.affinity;
    if (standing->workload->settings.node_spread != SPREAD_REQUIRED)
        return;
    int mates = mates_from_template(standing);
    if (limit->field && (size_t)mates > limit->count)
        findings_add(findings, CHECK_FORCED_TOGETHER,
                     arena_printf(findings->arena, POD_SPEC "%s", limit->field), fix,
                     "it allows only %zu node%s, but the members of a shard must not share one", limit->count,
                     limit->count == 1 ? "" : "s");
    for (size_t i = 0; i < terms->count && members_per_shard(standing) > 1; i++) {
        const struct term *term = &terms->items[i];
        struct arena scratch = {0};
        if (term->required && text_equal(term->topology_key, LABEL_HOSTNAME) &&
            selects(&scratch, &term->selector, standing->workload) &&
            (mates > 1 || (!term->narrowed && count_selected(&term->selector, standing) > standing->count)))
            findings_add(
                findings, CHECK_FORCED_TOGETHER, term_field(findings->arena, "podAffinity", term), fix,
                "it draws the cluster's pods onto one node, but the members of a shard must not share one");
        arena_free(&scratch);
    }
}

static bool lists_pods(const struct selector *selector)
{
    const struct requirement *names = selector_find(selector, LABEL_POD_NAME);
    if (!names)
        names = selector_find(selector, LABEL_POD_INDEX);
    return names && names->test == SELECT_IN;
}

static void check_anti_affinity(const struct standing *standing, const struct terms *terms,
                                struct findings *findings)
{
    static const char fix[] = "remove it: shardwarden keeps the members of each shard apart";
    for (size_t i = 0; i < terms->count; i++) {
        const struct term *term = &terms->items[i];
        if (!term->required || term->narrowed)
            continue;
        int selected = count_selected(&term->selector, standing);
        if (lists_pods(&term->selector))
            findings_add(
                findings, CHECK_BLANKET_ANTI_AFFINITY, term_field(findings->arena, "podAntiAffinity", term),
                fix, "every pod of the template avoids all the listed pods, which can leave pods Pending");
        else if (selected > members_per_shard(standing))
            findings_add(findings, CHECK_BLANKET_ANTI_AFFINITY,
                         term_field(findings->arena, "podAntiAffinity", term), fix,
                         "it covers %d pods, so some stay Pending unless there are as many values of %.100s",
                         selected, term->topology_key);
    }
}

static void check_rollout(const struct standing *standing, const struct traits *traits,
                          struct findings *findings)
{
    const struct workload *workload = standing->workload;
    if (workload->kind == WORKLOAD_DEPLOYMENT && traits->surges)
        findings_add(findings, CHECK_DEPLOYMENT_SURGE, "spec.strategy", "set type: Recreate, or maxSurge: 0",
                     "a rollout would start a second pod in the same position, which may never be scheduled");
    if (workload->kind == WORKLOAD_STATEFULSET && traits->starts_in_order && traits->state_probe &&
        workload->replicas > 1)
        findings_add(
            findings, CHECK_ORDERED_READINESS, traits->state_probe,
            "set spec.podManagementPolicy: Parallel, or probe with PING",
            "it waits for cluster_state, which needs the other pods, and with ordered start-up those "
            "wait for this one");
}

static void check_resilience(const struct standing *standing, struct findings *findings)
{
    const struct workload *workload = standing->workload;
    int shards = workload->settings.shards;
    const char *field = shards ? setting_field(findings->arena, workload, KEY_SHARDS) : FIELD_REPLICAS;
    if (!shards && lineup_is_whole_cluster(&standing->lineup) &&
        standing->count % members_per_shard(standing) == 0)
        shards = standing->count / members_per_shard(standing);

    if (members_per_shard(standing) == 1)
        findings_add(findings, CHECK_NO_REPLICAS,
                     setting_field(findings->arena, workload, KEY_REPLICAS_PER_SHARD), "set it to 1 or more",
                     "without replicas, the loss or restart of any pod takes its shard down");
    /* Under `observe`, one shard may be a plain primary with replicas, which has no elections. */
    if (shards == 2 || (shards == 1 && workload->settings.manage != MANAGE_OBSERVE))
        findings_add(findings, CHECK_FEW_SHARDS, field, "use 3 shards or more",
                     "with %d shard%s Valkey has no majority to fail over by itself", shards,
                     shards == 1 ? "" : "s");
    if (!workload->has_claims)
        findings_add(findings, CHECK_NO_PERSISTENCE,
                     workload->kind == WORKLOAD_STATEFULSET ? "spec.volumeClaimTemplates"
                                                            : POD_SPEC "volumes",
                     "add a persistent volume and turn appendonly on",
                     "there is no persistence, so a shard whose pods all stop loses its data");
}

void validate_template(const struct standing *standing, const struct traits *traits,
                       struct findings *findings)
{
    const struct settings *settings = &standing->workload->settings;
    check_rollout(standing, traits, findings);
    check_forced_together(standing, traits, findings);
    if (traits->cluster_mode_off && settings->manage == MANAGE_FULL)
        findings_add(findings, CHECK_CLUSTER_MODE_OFF, traits->cluster_mode_off,
                     "add --cluster-enabled yes, or for a plain primary with replicas set " KEY_MANAGE
                     ": observe",
                     "cluster mode is off, so no cluster can be formed");
    check_anti_affinity(standing, &traits->scheduling.anti_affinity, findings);
    validate_own_spread(settings, &traits->scheduling, POD_SPEC, findings);
    check_resilience(standing, findings);
}

void validate_own_spread(const struct settings *settings, const struct scheduling *scheduling,
                         const char *spec, struct findings *findings)
{
    const char *keys[MAX_ZONE_KEYS];
    size_t count =
        settings->zone_spread == SPREAD_REQUIRED ? settings_zone_keys(findings->arena, settings, keys) : 0;
    for (size_t i = 0; i < count; i++) {
        const struct term *own = terms_find_required(&scheduling->spread, keys[i]);
        if (own && term_shard(own, settings->cluster) == NO_INDEX)
            findings_add(
                findings, CHECK_OWN_SPREAD,
                arena_printf(findings->arena, "%stopologySpreadConstraints[%zu]", spec, own->index),
                "make it ScheduleAnyway, or remove it",
                "a pod can have only one DoNotSchedule constraint on %s, so each shard's spread is only "
                "preferred",
                keys[i]);
    }
}
