/* Checks of one workload's spec. */
#include "policy/admission/validate/parts.h"
#include "policy/placement/primaries.h"

static int members_per_shard(const struct standing *standing)
{
    return standing->workload->settings.replicas_per_shard + 1;
}

static void check_rollout(const struct standing *standing, const struct traits *traits,
                          struct findings *findings)
{
    const struct workload *workload = standing->workload;
    if (workload->kind == WORKLOAD_DEPLOYMENT && traits->surges)
        findings_add(findings, CHECK_DEPLOYMENT_SURGE, "spec.strategy", "set type: Recreate, or maxSurge: 0",
                     "a rollout would start a second pod in the same position, which may never be scheduled");
    if (workload->kind != WORKLOAD_STATEFULSET || !traits->starts_in_order || !traits->state_probe ||
        workload->replicas < 2)
        return;
    size_t first = findings->count;
    findings_add(findings, CHECK_ORDERED_READINESS, traits->state_probe,
                 standing->is_stored ? "probe with PING, or " RECREATE
                                       " with spec.podManagementPolicy: Parallel"
                                     : "set spec.podManagementPolicy: Parallel, or probe with PING",
                 "it %s for cluster_state, which needs the other pods, and with ordered start-up those wait "
                 "for this one",
                 traits->state_probe_is_strict ? "waits" : "may wait");
    if (!traits->state_probe_is_strict)
        findings_soften(findings, first);
}

static bool check_room(int shards, const struct host_limit *limit, const char *kind,
                       struct findings *findings)
{
    size_t needed = primaries_domains_needed((size_t)shards);
    if (!limit->field || limit->count >= needed)
        return true;
    findings_add(findings, CHECK_CANNOT_SURVIVE, arena_printf(findings->arena, POD_SPEC "%s", limit->field),
                 arena_printf(findings->arena, "allow %zu %ss or more", needed, kind),
                 "it allows only %zu %s%s, so the loss of one can leave no majority of the %d primaries",
                 limit->count, kind, limit->count == 1 ? "" : "s", shards);
    return false;
}

/* Another workload of the cluster may run elsewhere. One node is a fault of its own, or a laptop. */
static void check_domains(const struct standing *standing, const struct traits *traits, int shards,
                          struct findings *findings)
{
    const struct settings *settings = &standing->workload->settings;
    if (lineup_is_whole_cluster(&standing->lineup) && traits->host_limit.count != 1 &&
        check_room(shards, &traits->host_limit, "node", findings) && settings->zone_spread != SPREAD_OFF &&
        text_equal(settings->zone_keys, LABEL_ZONE))
        (void)check_room(shards, &traits->zone_limit, "zone", findings);
}

/* Without elections, one more zone is all that it takes. */
static void check_second_zone(const struct standing *standing, const struct traits *traits,
                              struct findings *findings)
{
    const struct settings *settings = &standing->workload->settings;
    if (settings->mode == MODE_REPLICATION && standing->count > 1 && standing->other_count == 0 &&
        traits->zone_limit.field && traits->zone_limit.count == 1 && settings->zone_spread != SPREAD_OFF &&
        text_equal(settings->zone_keys, LABEL_ZONE))
        findings_add(findings, CHECK_CANNOT_SURVIVE,
                     arena_printf(findings->arena, POD_SPEC "%s", traits->zone_limit.field),
                     "allow 2 zones or more",
                     "it allows only 1 zone, whose loss would take the primary and all its replicas");
}

static void check_resilience(const struct standing *standing, const struct traits *traits,
                             struct findings *findings)
{
    const struct workload *workload = standing->workload;
    int shards = workload->settings.shards;
    const char *field = shards ? setting_field(findings->arena, workload, KEY_SHARDS) : FIELD_REPLICAS;
    if (!shards && lineup_is_whole_cluster(&standing->lineup) &&
        standing->count % members_per_shard(standing) == 0)
        shards = standing->count / members_per_shard(standing);

    if (members_per_shard(standing) == 1)
        findings_add(findings, CHECK_NO_REPLICAS,
                     setting_field(findings->arena, workload, KEY_REPLICAS_PER_SHARD),
                     lineup_is_whole_cluster(&standing->lineup) && standing->count
                         ? arena_printf(findings->arena, "set it to 1 and " FIELD_REPLICAS " to %d",
                                        2 * standing->count)
                         : "set it to 1, and add a member to each shard",
                     "without replicas, the loss or restart of any pod takes its shard down");
    /* One shard may be a plain primary with replicas, which has no elections. */
    bool may_be_plain = workload->settings.manage == MANAGE_OBSERVE || traits->server.sentinel ||
                        traits->server.cluster_mode_off;
    if (shards == 2 || (shards == 1 && !may_be_plain))
        findings_add(findings, CHECK_FEW_SHARDS, field, "use 3 shards or more",
                     "with %d shard%s Valkey has no majority to fail over by itself", shards,
                     shards == 1 ? "" : "s");
    check_domains(standing, traits, shards, findings);
    check_second_zone(standing, traits, findings);
}

void validate_template(const struct standing *standing, const struct traits *traits,
                       struct findings *findings)
{
    const struct settings *settings = &standing->workload->settings;
    check_rollout(standing, traits, findings);
    validate_placement(standing, traits, findings);
    validate_mode(standing->workload, traits, findings);
    validate_own_spread(settings, &traits->scheduling, POD_SPEC, findings);
    check_resilience(standing, traits, findings);
    struct server server = validate_find_server(findings->arena, standing->workload, traits);
    validate_storage(standing, &server, findings);
    validate_version(&server, findings);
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
                "a pod can have only one DoNotSchedule constraint on %s, so %s spread is only preferred",
                keys[i], findings_wording(findings, "each shard's", "shardwarden's"));
    }
}
