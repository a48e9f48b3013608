#include "policy/planner/repair.h"

#include "policy/model/keys.h"
#include "policy/planner/tenure.h"
#include "policy/status/survival.h"

static const struct record_repair no_repair = {.member = "", .pod_uid = "", .failure = ""};

static void end_try(struct record_repair *repair)
{
    repair->pod_uid = "";
    repair->started_ms = 0;
}

static struct node *tried_pod(const struct plan *plan)
{
    EACH_NODE (node, plan->topology)
        if (text_equal(node->pod->meta.uid, plan->repair.pod_uid))
            return node;
    return NULL;
}

/* Nothing is going on, but for what happens to `member`. */
static bool is_undisturbed(const struct plan *plan, const char *member)
{
    const struct topology *topology = plan->topology;
    size_t others = 0;
    EACH_NODE (node, topology) {
        if (text_equal(node->pod->member, member))
            continue;
        if (node->report->reach != REACH_UP || node->pod->meta.deleting || plan_asks_to_leave(plan, node))
            return false;
        others++;
    }
    return others + (*member != '\0') == topology->snapshot->desired->count;
}

/* Why shardwarden does not evict this pod, with what to do about it; or NULL. */
static const char *obstacle_for(struct plan *plan, const struct node *node)
{
    const struct settings *settings = plan->topology->settings;
    if (!node->workload || !*node->pod->meta.owner_kind)
        return "Create its workload again, and shardwarden moves it";
    if (!node->workload->template_opted_in)
        return "Put the annotations on the pod template, and shardwarden moves it";
    if (settings_are_passive(settings))
        return "Set " KEY_PREFIX "manage to heal or full, and shardwarden moves it";
    if (node->shard && node == node->shard->head && tenure_kept_until(plan, node->shard))
        return tenure_describe_keeping(plan, node->shard);
    if (settings->repair == REPAIR_OFF)
        return "Set " KEY_PREFIX "repair to pods, and shardwarden moves it";
    /* A new pod has the new template, and under OnDelete or a partition a person chooses when. */
    if (node->workload->rolling && node->pod->has_node_rule)
        return "Finish the rollout, and shardwarden moves it";
    const struct prospect *prospect =
        survey_find(plan->topology->snapshot->survey, node->pod->meta.uid, node->pod->spec.node_name);
    if (prospect && prospect->would_skew)
        return arena_printf(
            plan->arena,
            "A required spread constraint would keep it Pending if that node has no room. If it has, "
            "`kubectl delete pod %s` moves it",
            node->name);
    return NULL;
}

void repair_resume(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    const struct record_repair *recorded = &topology->record->repair;
    plan->repair = text_is_empty(recorded->member) ? no_repair : *recorded;
    struct node *node = plan->repair.started_ms ? tried_pod(plan) : NULL;
    if (!node || node->pod->meta.deleting)
        return;
    bool is_going_anyway = plan_asks_to_leave(plan, node) && node->leave_request.kind != LEAVE_EVICTION;
    if (!node->up || !node->wanted || node->host->cordoned || is_going_anyway || obstacle_for(plan, node) ||
        !is_undisturbed(plan, node->pod->member)) {
        end_try(&plan->repair);
        return;
    }
    node->leave_request = (struct leave_request){LEAVE_EVICTION, topology->snapshot->wall_ms};
    plan->evictee = node;
}

void repair_give_up(struct plan *plan, const char *reason)
{
    struct record_repair *repair = &plan->repair;
    end_try(repair);
    repair->failures += repair->failures < RECORD_MAX_INDEX;
    repair->failed_ms = plan->topology->snapshot->wall_ms;
    repair->failure = reason;
}

static bool is_weak(const struct topology *topology, const struct status *survival)
{
    for (size_t i = 0; i < survival->loss_count; i++)
        if (!survival->losses[i].survives)
            return true;
    EACH_SHARD (shard, topology)
        for (size_t i = 0; i < shard->member_count; i++)
            for (size_t j = 0; j < i; j++)
                if (text_equal(shard->members[i]->pod->spec.node_name,
                               shard->members[j]->pod->spec.node_name))
                    return true;
    return false;
}

/* The members of the shards that have slots, as the choice of pods to move wants them. */
struct tenancy {
    struct occupant *occupants;
    const struct node **nodes;
    const struct prospect **prospects;
    size_t count;
};

/* The zones of a cluster that is not to be spread over them play no part. */
static struct sites as_seen_by(struct plan *plan, struct sites sites)
{
    if (plan->topology->settings->zone_spread != SPREAD_OFF)
        return sites;
    struct sites unzoned = {ARENA_NEW(plan->arena, struct site, sites.count), sites.count};
    for (size_t i = 0; i < sites.count; i++) {
        unzoned.items[i] = sites.items[i];
        unzoned.items[i].zone = "";
    }
    return unzoned;
}

/* False if the survey has yet to see some pod. */
static bool take_stock(struct plan *plan, struct tenancy *tenancy)
{
    const struct topology *topology = plan->topology;
    *tenancy = (struct tenancy){ARENA_NEW(plan->arena, struct occupant, topology->node_count),
                                ARENA_NEW(plan->arena, const struct node *, topology->node_count),
                                ARENA_NEW(plan->arena, const struct prospect *, topology->node_count), 0};
    size_t index = 0;
    EACH_SHARD (shard, topology) {
        for (size_t i = 0; shard->owner && i < shard->member_count; i++) {
            const struct node *node = shard->members[i];
            const char *host = node->pod->spec.node_name;
            const struct prospect *prospect =
                survey_find(topology->snapshot->survey, node->pod->meta.uid, host);
            if (!prospect)
                return false;
            tenancy->nodes[tenancy->count] = node;
            tenancy->prospects[tenancy->count] = prospect;
            tenancy->occupants[tenancy->count++] = (struct occupant){
                .shard = index,
                .site = {.host = host,
                         .zone = topology->settings->zone_spread == SPREAD_OFF ? "" : node->zone},
                .primary = node == shard->head,
                .may_lead = !node->host->cordoned,
            };
        }
        index += shard->owner != NULL;
    }
    return true;
}

static struct relocation relocate(struct plan *plan, const struct tenancy *tenancy, bool with_new_claims)
{
    for (size_t i = 0; i < tenancy->count; i++) {
        const struct prospect *prospect = tenancy->prospects[i];
        const struct node *node = tenancy->nodes[i];
        /* Only a StatefulSet makes a claim again. */
        bool is_freed = with_new_claims && text_equal(node->pod->meta.owner_kind, "StatefulSet");
        /* One that the scheduler does not take elsewhere must be able to come back. */
        bool may_move = prospect->can_return && node->shard->member_count > 1;
        tenancy->occupants[i].options =
            may_move ? as_seen_by(plan, is_freed ? prospect->options_without_claims : prospect->options)
                     : (struct sites){0};
    }
    return relocation_plan(plan->arena, tenancy->occupants, tenancy->count);
}

static void add_name(struct arena *arena, const char ***names, size_t *count, const char *name)
{
    for (size_t i = 0; i < *count; i++)
        if (text_equal((*names)[i], name))
            return;
    if (*name)
        *ARENA_PUSH(arena, *names, *count) = name;
}

static void count_sites(struct arena *arena, const struct tenancy *tenancy, struct prognosis *prognosis)
{
    const char **hosts = NULL, **zones = NULL;
    for (const struct occupant *one = tenancy->occupants; one != tenancy->occupants + tenancy->count; one++) {
        for (size_t i = 0; i <= one->options.count; i++) {
            const struct site *site = i < one->options.count ? &one->options.items[i] : &one->site;
            add_name(arena, &hosts, &prognosis->hosts, site->host);
            add_name(arena, &zones, &prognosis->zones, site->zone);
        }
    }
}

static bool is_target(const struct record_repair *repair, const char *host)
{
    for (size_t i = 0; i < repair->target_count; i++)
        if (text_equal(repair->targets[i], host))
            return true;
    return false;
}

static bool has_calm_target(const struct record_repair *repair, const struct sites *sites, int64_t since_ms)
{
    for (size_t i = 0; i < sites->count; i++)
        if (is_target(repair, sites->items[i].host) && sites->items[i].changed_ms <= since_ms)
            return true;
    return false;
}

/* A drain or an outage came between, so the outcome says nothing of the scheduler. Nothing that an eviction
 * itself can cause counts, or it would be tried for ever. */
static bool was_try_spoilt(const struct plan *plan, const struct tenancy *tenancy)
{
    const struct record_repair *repair = &plan->repair;
    const struct snapshot *snapshot = plan->topology->snapshot;
    int64_t began_ms = snapshot->steady_ms - (snapshot->wall_ms - repair->started_ms);
    bool had_a_target = false;
    for (size_t i = 0; i < tenancy->count; i++) {
        const struct pod *pod = tenancy->nodes[i]->pod;
        const struct prospect *prospect = tenancy->prospects[i];
        bool is_mover = text_equal(pod->member, repair->member);
        if (prospect->host_changed_ms > began_ms || (!is_mover && pod->meta.created_ms > repair->started_ms))
            return true;
        had_a_target |= is_mover && (is_target(repair, prospect->host) ||
                                     has_calm_target(repair, &prospect->options, began_ms) ||
                                     has_calm_target(repair, &prospect->options_without_claims, began_ms));
    }
    return !had_a_target;
}

static void judge_last_try(struct plan *plan, const struct tenancy *tenancy, int distance)
{
    struct record_repair *repair = &plan->repair;
    if (repair->started_ms && distance < repair->distance)
        *repair = no_repair;
    else if (repair->started_ms && !was_try_spoilt(plan, tenancy))
        repair_give_up(plan,
                       arena_printf(plan->arena, "the scheduler put %s on no better node", repair->member));
    end_try(repair);
}

/* Whoever makes the pod go, admission then knows where it is wanted. */
static void steer(struct plan *plan, const struct tenancy *tenancy, const struct relocation *relocation,
                  struct prognosis *prognosis)
{
    struct record_repair *repair = &plan->repair;
    prognosis->mover = tenancy->nodes[relocation->mover];
    prognosis->prospect = tenancy->prospects[relocation->mover];
    prognosis->target = relocation->targets.items[0].host;
    repair->member = prognosis->mover->pod->member;
    repair->target_count = relocation->targets.count;
    repair->targets = ARENA_NEW(plan->arena, const char *, repair->target_count);
    for (size_t i = 0; i < repair->target_count; i++)
        repair->targets[i] = relocation->targets.items[i].host;
}

static const char *obstacle_after_failure(struct plan *plan, const struct sites *targets)
{
    const struct record_repair *repair = &plan->repair;
    int hours = timing_hours_after_failed_repairs(repair->failures);
    if (!repair->failures || plan->topology->snapshot->wall_ms - repair->failed_ms >= hours * HOUR_MS)
        return NULL;
    /* A node that has been added since may have room. But where nodes come and go, that is always so. */
    for (size_t i = 0; i < targets->count && repair->failures < EAGER_REPAIRS; i++)
        if (targets->items[i].created_ms > repair->failed_ms)
            return NULL;
    return arena_printf(
        plan->arena,
        "The last try failed, as %s, and the next comes %d h after it. To try sooner, set " KEY_PREFIX
        "repair to off, and then to pods",
        repair->failure, hours);
}

static bool are_hosts_calm(const struct plan *plan, const struct tenancy *tenancy, const struct site *target)
{
    int64_t changed_ms = target->changed_ms;
    for (size_t i = 0; i < tenancy->count; i++)
        if (tenancy->prospects[i]->host_changed_ms > changed_ms)
            changed_ms = tenancy->prospects[i]->host_changed_ms;
    return plan->topology->snapshot->steady_ms - changed_ms >= REPAIR_CALM_MS;
}

static enum cure find_cure(struct plan *plan, bool is_calm, struct prognosis *prognosis)
{
    const struct survey *survey = plan->topology->snapshot->survey;
    struct tenancy tenancy;
    if (survey && *survey->failure)
        return CURE_UNKNOWN;
    if (!take_stock(plan, &tenancy)) {
        plan_watch(plan, "unsurveyed", "", LOOK_WHILE_WORKING_MS);
        return plan->repair.started_ms ? CURE_UNDER_WAY : CURE_UNKNOWN_YET;
    }
    struct relocation relocation = relocate(plan, &tenancy, false);
    judge_last_try(plan, &tenancy, relocation.distance);
    if (relocation.moves) {
        steer(plan, &tenancy, &relocation, prognosis);
        prognosis->obstacle = obstacle_for(plan, prognosis->mover);
        if (!prognosis->obstacle)
            prognosis->obstacle = obstacle_after_failure(plan, &relocation.targets);
        if (!prognosis->obstacle && is_calm && are_hosts_calm(plan, &tenancy, &relocation.targets.items[0])) {
            plan->repair.pod_uid = prognosis->mover->pod->meta.uid;
            plan->repair.started_ms = plan->topology->snapshot->wall_ms;
            plan->repair.distance = relocation.distance;
            plan_look_again(plan, LOOK_AFTER_ACTION_MS);
        }
        return CURE_EVICTION;
    }
    plan->repair.target_count = 0;
    relocation = relocate(plan, &tenancy, true);
    if (relocation.moves) {
        steer(plan, &tenancy, &relocation, prognosis);
        return CURE_REPLACEMENT;
    }
    count_sites(plan->arena, &tenancy, prognosis);
    bool ignores_zones = plan->topology->settings->zone_spread == SPREAD_OFF;
    bool is_placed_well =
        !relocation.left.shared && !relocation.left.in_one_zone && !relocation.left.zone_blocks;
    return is_placed_well && !(ignores_zones && prognosis->survival.survives_node_loss) ? CURE_HANDOVER
                                                                                        : CURE_NONE;
}

struct prognosis repair_consider(struct plan *plan)
{
    const struct topology *topology = plan->topology;
    struct record_repair *repair = &plan->repair;
    struct prognosis prognosis = {.cure = CURE_NOT_NEEDED};
    if (topology->settings->repair == REPAIR_OFF)
        repair->failures = 0;
    /* Our own eviction does not start the minute again, or three of them would take over three minutes. */
    bool is_whole = plan->healthy && is_undisturbed(plan, "");
    bool is_repairing = repair->started_ms && is_undisturbed(plan, repair->member);
    bool is_calm = (is_whole || is_repairing) && plan_has_lasted(plan, "whole", "", REPAIR_CALM_MS);
    plan->wants_survey |= repair->started_ms != 0;
    if (!is_whole) {
        bool is_news = plan_has_lasted(plan, "not whole", "", EXPOSURE_IS_NEWS_MS);
        if (is_news || repair->started_ms)
            survival_assess(plan->arena, topology, &prognosis.survival);
        prognosis.cure = is_repairing && !is_news ? CURE_UNDER_WAY : CURE_WHOLENESS;
        return prognosis;
    }
    survival_assess(plan->arena, topology, &prognosis.survival);
    if (!is_weak(topology, &prognosis.survival)) {
        *repair = no_repair;
    } else if (topology->standalone || topology->settings->replicas_per_shard == 0) {
        prognosis.cure = CURE_NONE;
    } else {
        plan->wants_survey = true;
        prognosis.cure = find_cure(plan, is_calm, &prognosis);
    }
    return prognosis;
}
