/* Checks of where a template's own rules let its pods run. */
#include <string.h>

#include "policy/admission/validate/parts.h"

/* The most members of one shard that come from this template. */
static int mates_from_template(const struct standing *standing)
{
    if (lineup_is_whole_cluster(&standing->lineup))
        return standing->workload->settings.replicas_per_shard + 1;
    int most = 0, members[MAX_MEMBERS] = {0};
    for (int i = 0; i < standing->count; i++)
        if (standing->positions[i].shard != NO_INDEX && ++members[standing->positions[i].shard] > most)
            most = members[standing->positions[i].shard];
    return most;
}

static bool differs_by_member(const struct standing *standing, const char *key)
{
    if (text_equal(key, LABEL_POD_NAME) || text_equal(key, LABEL_POD_INDEX))
        return standing->lineup.ordered;
    return (text_equal(key, LABEL_SHARD_INDEX) || text_equal(key, LABEL_NODE_INDEX)) &&
           !pairs_get(&standing->workload->template_meta.labels, key);
}

static const char *member_label(struct arena *arena, const struct standing *standing, int index,
                                const char *key)
{
    if (text_equal(key, LABEL_POD_NAME))
        return lineup_member(arena, &standing->lineup, index);
    if (text_equal(key, LABEL_POD_INDEX))
        return arena_printf(arena, "%lld", (long long)standing->lineup.first_ordinal + index);
    struct position position = standing->positions[index];
    return arena_printf(arena, "%d",
                        text_equal(key, LABEL_SHARD_INDEX) ? position.shard : position.node_index);
}

/* The members that a selector matches, once their pods have been given their labels. */
struct selection {
    int own, others;
    bool whole_template;          /* every pod of the workload itself, even while it has none */
    int shard;                    /* that all of them are in, or NO_INDEX */
    const struct standing *other; /* the workload of the last of the others */
};

/* Returns whether the selector matches the workload's pods whatever their names and positions. */
static bool select_among(const struct selector *selector, const struct standing *standing,
                         struct selection *selection, int *count)
{
    const struct workload *workload = standing->workload;
    bool missed[MAX_MEMBERS] = {false}, whole = true;
    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *requirement = &selector->requirements[i];
        const char *key = requirement->key;
        if (!differs_by_member(standing, key)) {
            if (!requirement_is_met(requirement, text_equal(key, LABEL_CLUSTER)
                                                     ? workload->settings.cluster
                                                     : pairs_get(&workload->template_meta.labels, key)))
                return false;
            continue;
        }
        struct arena scratch = {0};
        whole = false;
        for (int j = 0; j < standing->count; j++)
            missed[j] =
                missed[j] || !requirement_is_met(requirement, member_label(&scratch, standing, j, key));
        arena_free(&scratch);
    }
    for (int i = 0; i < standing->count; i++) {
        if (missed[i])
            continue;
        int shard = standing->positions[i].shard;
        selection->shard =
            selection->own + selection->others == 0 || selection->shard == shard ? shard : NO_INDEX;
        ++*count;
    }
    return whole;
}

static struct selection select_members(const struct selector *selector, const struct standing *standing)
{
    struct selection selection = {.shard = NO_INDEX};
    if (!selector->present)
        return selection;
    selection.whole_template = select_among(selector, standing, &selection, &selection.own);
    for (size_t i = 0; i < standing->other_count; i++) {
        int known = selection.others;
        select_among(selector, &standing->others[i], &selection, &selection.others);
        if (selection.others > known)
            selection.other = &standing->others[i];
    }
    return selection;
}

static bool has_member_in(const struct standing *standing, int shard)
{
    for (int i = 0; i < standing->count && shard != NO_INDEX; i++)
        if (standing->positions[i].shard == shard)
            return true;
    return false;
}

/* Whether the selector can mean no pods but those of this workload or shard. A looser one, such as
 * `role: primary`, may also match workloads that are still to be applied. */
static bool singles_out(const struct selector *selector, const struct workload *workload)
{
    const struct selector *own = &workload->pod_selector;
    size_t repeated = 0;
    for (size_t i = 0; i < own->count; i++) {
        const char *key = own->requirements[i].key, *value = selector_value(selector, key);
        if (value && text_equal(value, workload->meta.name) && !text_equal(value, workload->settings.cluster))
            return true;
        repeated += value != NULL;
    }
    return (own->count && repeated == own->count) || selector_value(selector, LABEL_POD_NAME) ||
           (selector_value(selector, LABEL_CLUSTER) && selector_value(selector, LABEL_SHARD_INDEX));
}

static const char *term_field(struct arena *arena, const char *list, const struct term *term)
{
    return arena_printf(arena, POD_SPEC "affinity.%s." REQUIRED_TERMS "[%zu]", list, term->index);
}

static const char together_fix[] = "remove it, or on a single node set " KEY_PREFIX "node-spread: preferred";

static const char *mates_in_words(const struct findings *findings)
{
    return findings_wording(findings, "the members of a shard", "a primary and its replicas");
}

static void check_affinity(const struct standing *standing, const struct term *term, int mates,
                           struct findings *findings)
{
    enum reach reach = term_reach(term, standing->workload->meta.namespace);
    if (!term->required || !text_equal(term->topology_key, LABEL_HOSTNAME) || reach == REACH_NEVER)
        return;
    struct selection selection = select_members(&term->selector, standing);
    const char *field = term_field(findings->arena, "podAffinity", term);
    bool certain = reach == REACH_ONLY;
    size_t first = findings->count;
    if (selection.own || selection.whole_template) {
        if (mates > 1 || (!term->keyed && selection.others))
            findings_add(findings, CHECK_FORCED_TOGETHER, field, together_fix,
                         "it draws the cluster's pods onto one node, but %s must not share one",
                         mates_in_words(findings));
    } else if (selection.other && has_member_in(standing, selection.shard)) {
        certain = certain && singles_out(&term->selector, selection.other->workload);
        findings_add(
            findings, CHECK_FORCED_TOGETHER, field, together_fix, "%s must not share a node with them",
            findings_wording(
                findings,
                arena_printf(
                    findings->arena,
                    "of the cluster's pods it selects only members of shard %d, and their shard-mates",
                    selection.shard),
                "it selects other pods of the cluster, and these"));
    }
    if (!certain)
        findings_soften(findings, first);
}

static const struct requirement *listed_pods(const struct selector *selector)
{
    const struct requirement *names = selector_find(selector, LABEL_POD_NAME);
    if (!names)
        names = selector_find(selector, LABEL_POD_INDEX);
    return names && names->test == SELECT_IN ? names : NULL;
}

/* A workload that is still to be applied is known only by a name like this one's. */
static bool lists_a_sibling(const struct requirement *names, const struct standing *standing)
{
    const char *name = standing->lineup.name, *dash = strrchr(name, '-');
    if (!dash || standing->other_count || lineup_is_whole_cluster(&standing->lineup))
        return false;
    for (size_t i = 0; i < names->value_count; i++)
        if (strncmp(names->values[i], name, (size_t)(dash - name) + 1) == 0)
            return true;
    return false;
}

static void check_anti_affinity(const struct standing *standing, const struct term *term,
                                struct findings *findings)
{
    static const char fix[] = "remove it: shardwarden keeps the members of each shard apart";
    if (!term->required || term->keyed || term_reach(term, standing->workload->meta.namespace) == REACH_NEVER)
        return;
    struct selection selection = select_members(&term->selector, standing);
    const struct requirement *names = listed_pods(&term->selector);
    int selected = selection.own + selection.others;
    if (names && (selected || lists_a_sibling(names, standing)))
        findings_add(findings, CHECK_BLANKET_ANTI_AFFINITY,
                     term_field(findings->arena, "podAntiAffinity", term), fix,
                     "every pod of the template avoids all the listed pods, which can leave pods Pending");
    else if (selected > standing->workload->settings.replicas_per_shard + 1)
        findings_add(findings, CHECK_BLANKET_ANTI_AFFINITY,
                     term_field(findings->arena, "podAntiAffinity", term), fix,
                     "it covers %d pods, so some stay Pending unless there are as many values of %.100s",
                     selected, term->topology_key);
}

void validate_placement(const struct standing *standing, const struct traits *traits,
                        struct findings *findings)
{
    const struct settings *settings = &standing->workload->settings;
    const struct scheduling *scheduling = &traits->scheduling;
    const struct host_limit *limit = &traits->host_limit;
    bool kept_apart = settings->node_spread == SPREAD_REQUIRED;
    int mates = mates_from_template(standing);
    if (kept_apart && limit->field && (size_t)mates > limit->count)
        findings_add(findings, CHECK_FORCED_TOGETHER,
                     arena_printf(findings->arena, POD_SPEC "%s", limit->field), together_fix,
                     "it allows only %zu node%s, but %s must not share one", limit->count,
                     limit->count == 1 ? "" : "s", mates_in_words(findings));
    for (size_t i = 0; i < scheduling->affinity.count && kept_apart && settings->replicas_per_shard; i++)
        check_affinity(standing, &scheduling->affinity.items[i], mates, findings);
    for (size_t i = 0; i < scheduling->anti_affinity.count; i++)
        check_anti_affinity(standing, &scheduling->anti_affinity.items[i], findings);
}
