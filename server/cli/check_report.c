#include "server/cli/check_report.h"

#include <string.h>

#include "base/json_write.h"
#include "base/yaml.h"
#include "policy/model/keys.h"

struct check_totals check_report_count(const struct offline_check *offline)
{
    struct check_totals totals = {0};
    for (size_t i = 0; i < offline->checked_count; i++) {
        const struct checked *entry = &offline->objects[i];
        bool refused = findings_refuse(&entry->findings);
        totals.opted_in += entry->opted_in;
        totals.accepted += entry->opted_in && !refused;
        totals.refused += refused;
        for (size_t j = 0; j < entry->findings.count; j++)
            totals.warnings += !entry->findings.items[j].refuses;
    }
    return totals;
}

static const char *severity(const struct finding *finding)
{
    return finding->refuses ? "refused" : "warning";
}

/* As the reconciler will: the first to have a node index keeps it, and the others take the lowest free one.
 */
static void renumber(struct arena *arena, struct desired_members *desired)
{
    bool *taken = ARENA_NEW(arena, bool, MAX_MEMBERS + desired->count);
    for (size_t i = 0; i < desired->count; i++) {
        int *index = &desired->members[i].node_index;
        if (*index != NO_INDEX && taken[*index])
            *index = NO_INDEX;
        else if (*index != NO_INDEX)
            taken[*index] = true;
    }
    int lowest = 0;
    for (size_t i = 0; i < desired->count; i++) {
        while (taken[lowest])
            lowest++;
        if (desired->members[i].node_index == NO_INDEX && desired->members[i].shard != NO_INDEX)
            desired->members[i].node_index = lowest++;
    }
}

/* The members of the cluster's workloads, then those of its pods without an owner. NULL if it has neither. */
static struct desired_members *find_members(const struct offline_check *offline,
                                            const struct cluster_objects *cluster)
{
    struct desired_members *desired =
        cluster->workload_count ? desired_members_build(offline->arena, cluster) : NULL;
    for (size_t i = 0; i < offline->checked_count; i++) {
        const struct pod *pod = offline->objects[i].pod;
        if (!pod || !text_equal(pod->settings.cluster, cluster->name) ||
            !text_equal(offline->objects[i].namespace, cluster->namespace))
            continue;
        if (!desired) {
            desired = ARENA_NEW(offline->arena, struct desired_members, 1);
            desired->settings = pod->settings;
        }
        *ARENA_PUSH(offline->arena, desired->members, desired->count) =
            (struct desired_member){pod->meta.name, pod->shard, pod->node_index, NULL};
        if (desired->shard_count <= pod->shard)
            desired->shard_count = pod->shard + 1;
    }
    if (desired && desired->settings.mode == MODE_REPLICATION)
        renumber(offline->arena, desired);
    return desired;
}

static void print_line(struct buf *out, const char *line)
{
    buf_add_printable(out, span_of(line));
    buf_puts(out, "\n");
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static const char *describe_shape(struct arena *arena, const struct desired_members *desired)
{
    size_t replicas = desired->count ? desired->count - 1 : 0;
    if (desired->settings.mode == MODE_CLUSTER)
        return arena_printf(arena, "%d shard%s, layout %s", desired->shard_count,
                            plural((size_t)desired->shard_count),
                            settings_layout_name(desired->settings.layout));
    return desired->count ? arena_printf(arena, "a primary and %zu replica%s, mode replication", replicas,
                                         plural(replicas))
                          : "no pods, mode replication";
}

static const char *describe_position(struct arena *arena, const struct desired_member *member,
                                     bool with_shard)
{
    if (member->shard == NO_INDEX)
        return with_shard ? "-      -" : "-";
    return with_shard ? arena_printf(arena, "%-5d  %d", member->shard, member->node_index)
                      : arena_printf(arena, "%d", member->node_index);
}

static bool is_reached_in(const struct checked *entry, const struct cluster_objects *cluster)
{
    return entry->summary && !findings_refuse(&entry->findings) &&
           text_equal(entry->cluster, cluster->name) && text_equal(entry->namespace, cluster->namespace);
}

static void print_access(struct buf *out, struct arena *arena, const struct checked *entry)
{
    static const char not_given[] = " (not in this input)";
    const struct access_summary *summary = entry->summary;
    if (!summary->container) {
        print_line(out, arena_printf(arena, "  %s %.253s: cannot be reached", entry->kind, entry->name));
        return;
    }
    const char *tls = !summary->tls ? "no TLS"
                      : !summary->tls_secret
                          ? "TLS, but no certificate"
                          : arena_printf(arena, "TLS from Secret %.253s%s", summary->tls_secret,
                                         summary->tls_not_given ? not_given : "");
    print_line(out, arena_printf(arena, "  %s %.253s: container %.253s, port %d, %s", entry->kind,
                                 entry->name, summary->container, summary->port, tls));
    static const char *const without[] = {[PASSWORD_NONE] = "none",
                                          [PASSWORD_NOT_SEEN] =
                                              "none in what could be read of the configuration",
                                          [PASSWORD_UNREADABLE] = "cannot be read"};
    print_line(out, arena_printf(
                        arena, "    password%s%.253s: %s%s", *summary->user ? " of user " : "", summary->user,
                        summary->password_source ? summary->password_source : without[summary->password],
                        summary->password == PASSWORD_NOT_GIVEN ? not_given : ""));
}

static void print_cluster(struct buf *out, const struct offline_check *offline,
                          const struct cluster_objects *cluster, const struct desired_members *desired)
{
    struct arena *arena = offline->arena;
    const char *shortfall = offline_check_shortfall(arena, desired);
    int width = (int)strlen("MEMBER");
    for (size_t i = 0; i < desired->count; i++)
        if ((int)strnlen(desired->members[i].member, 70) > width)
            width = (int)strnlen(desired->members[i].member, 70);
    bool sharded = desired->settings.mode == MODE_CLUSTER;
    print_line(out, arena_printf(arena, "Cluster %s/%s: %s, manage %s", cluster->namespace, cluster->name,
                                 describe_shape(arena, desired), settings_manage_shown(&desired->settings)));
    if (desired->count)
        buf_printf(out, "  %-*s  %sNODE INDEX\n", width, "MEMBER", sharded ? "SHARD  " : "");
    for (size_t i = 0; i < desired->count; i++) {
        const struct desired_member *member = &desired->members[i];
        print_line(out, arena_printf(arena, "  %-*.253s  %s", width, member->member,
                                     describe_position(arena, member, sharded)));
    }
    if (!sharded)
        print_line(out, arena_printf(arena,
                                     "  Services: %s" WRITE_SERVICE_SUFFIX
                                     " for the primary, %s" READ_SERVICE_SUFFIX " for the replicas in sync",
                                     cluster->name, cluster->name));
    for (size_t i = 0; i < offline->checked_count; i++)
        if (is_reached_in(&offline->objects[i], cluster))
            print_access(out, arena, &offline->objects[i]);
    buf_printf(out, *shortfall ? "  %s\n\n" : "%s\n", shortfall);
}

void check_report_text(struct buf *out, const struct offline_check *offline)
{
    struct arena *arena = offline->arena;
    struct check_totals totals = check_report_count(offline);
    for (size_t i = 0; i < offline->checked_count; i++) {
        const struct checked *entry = &offline->objects[i];
        for (size_t j = 0; j < entry->findings.count; j++) {
            const struct finding *finding = &entry->findings.items[j];
            print_line(out, arena_printf(arena, "%s:%d: %s: %s %.253s: %s", entry->file,
                                         yaml_line(entry->object, finding->field), severity(finding),
                                         entry->kind, entry->name, finding_text(arena, finding)));
        }
    }
    for (size_t i = 0; i < offline->skipped_count; i++) {
        const struct skipped *entry = &offline->skipped[i];
        print_line(out, arena_printf(arena,
                                     "%s:%d: skipped: %.253s %.253s of %.253s: shardwarden manages only the "
                                     "StatefulSets and Deployments of apps/v1",
                                     entry->file, entry->line, entry->kind, entry->name, entry->api_version));
    }
    buf_puts(out, out->length ? "\n" : "");
    for (size_t i = 0; i < offline->cluster_count; i++) {
        const struct desired_members *desired = find_members(offline, &offline->clusters[i]);
        if (desired)
            print_cluster(out, offline, &offline->clusters[i], desired);
    }
    if (totals.opted_in == 0 && offline->skipped_count)
        buf_puts(out, "Nothing was checked: all that has shardwarden.io/cluster was skipped.\n");
    else if (totals.opted_in == 0)
        buf_printf(out, "Nothing opted in: among %zu object%s, no pod template has shardwarden.io/cluster.\n",
                   offline->object_count, plural(offline->object_count));
    if (totals.opted_in || totals.refused)
        buf_printf(out, "%zu accepted, %zu refused, %zu warning%s.\n", totals.accepted, totals.refused,
                   totals.warnings, plural(totals.warnings));
}

static void put_findings(struct buf *out, const struct checked *entry)
{
    for (size_t i = 0; i < entry->findings.count; i++) {
        const struct finding *finding = &entry->findings.items[i];
        json_open_object(out, NULL);
        json_put_text(out, "id", check_table[finding->check].id);
        json_put_text(out, "severity", severity(finding));
        json_put_text(out, "file", entry->file);
        json_put_int(out, "line", yaml_line(entry->object, finding->field));
        json_put_text(out, "kind", entry->kind);
        json_put_text(out, "namespace", entry->namespace);
        json_put_text(out, "name", entry->name);
        json_put_text(out, "field", finding->field);
        json_put_text(out, "cause", finding->cause);
        json_put_text(out, "fix", finding->fix);
        json_close_object(out);
    }
}

static void put_skipped(struct buf *out, const struct skipped *entry)
{
    json_open_object(out, NULL);
    json_put_text(out, "file", entry->file);
    json_put_int(out, "line", entry->line);
    json_put_text(out, "apiVersion", entry->api_version);
    json_put_text(out, "kind", entry->kind);
    json_put_text(out, "namespace", entry->namespace);
    json_put_text(out, "name", entry->name);
    json_close_object(out);
}

static void put_index(struct buf *out, const char *key, int index)
{
    if (index == NO_INDEX)
        json_put_raw(out, key, "null");
    else
        json_put_int(out, key, index);
}

static void put_text_or_null(struct buf *out, const char *key, const char *text)
{
    if (text)
        json_put_text(out, key, text);
    else
        json_put_raw(out, key, "null");
}

static void put_access(struct buf *out, const struct checked *entry)
{
    static const char *const passwords[] = {[PASSWORD_NONE] = "none",
                                            [PASSWORD_NOT_SEEN] = "not-seen",
                                            [PASSWORD_UNREADABLE] = "unreadable",
                                            [PASSWORD_FOUND] = "found",
                                            [PASSWORD_NOT_GIVEN] = "not-in-input"};
    const struct access_summary *summary = entry->summary;
    json_open_object(out, NULL);
    json_put_text(out, "kind", entry->kind);
    json_put_text(out, "name", entry->name);
    put_text_or_null(out, "container", summary->container);
    put_index(out, "port", summary->container ? summary->port : NO_INDEX);
    json_put_bool(out, "tls", summary->tls);
    put_text_or_null(out, "tlsSecret", summary->tls_secret);
    json_put_text(out, "user", *summary->user ? summary->user : "default");
    json_put_text(out, "password", passwords[summary->password]);
    put_text_or_null(out, "passwordSource", summary->password_source);
    json_close_object(out);
}

static void put_cluster(struct buf *out, const struct offline_check *offline,
                        const struct cluster_objects *cluster, const struct desired_members *desired)
{
    struct arena *arena = offline->arena;
    json_open_object(out, NULL);
    json_put_text(out, "namespace", cluster->namespace);
    json_put_text(out, "name", cluster->name);
    json_put_text(out, "mode", settings_mode_name(desired->settings.mode));
    json_put_text(out, "layout", settings_layout_name(desired->settings.layout));
    json_put_text(out, "manage", settings_manage_shown(&desired->settings));
    json_put_int(out, "shards", desired->shard_count);
    json_put_text(out, "shortfall", offline_check_shortfall(arena, desired));
    json_open_array(out, "members");
    for (size_t i = 0; i < desired->count; i++) {
        json_open_object(out, NULL);
        json_put_text(out, "name", desired->members[i].member);
        put_index(out, "shard", desired->members[i].shard);
        put_index(out, "nodeIndex", desired->members[i].node_index);
        json_close_object(out);
    }
    json_close_array(out);
    json_open_array(out, "access");
    for (size_t i = 0; i < offline->checked_count; i++)
        if (is_reached_in(&offline->objects[i], cluster))
            put_access(out, &offline->objects[i]);
    json_close_array(out);
    json_close_object(out);
}

void check_report_json(struct buf *out, const struct offline_check *offline)
{
    struct check_totals totals = check_report_count(offline);
    json_open_object(out, NULL);
    json_put_bool(out, "accepted", totals.refused == 0);
    json_put_int(out, "optedIn", (int64_t)totals.opted_in);
    json_open_array(out, "findings");
    for (size_t i = 0; i < offline->checked_count; i++)
        put_findings(out, &offline->objects[i]);
    json_close_array(out);
    json_open_array(out, "skipped");
    for (size_t i = 0; i < offline->skipped_count; i++)
        put_skipped(out, &offline->skipped[i]);
    json_close_array(out);
    json_open_array(out, "clusters");
    for (size_t i = 0; i < offline->cluster_count; i++) {
        const struct desired_members *desired = find_members(offline, &offline->clusters[i]);
        if (desired)
            put_cluster(out, offline, &offline->clusters[i], desired);
    }
    json_close_array(out);
    json_close_object(out);
    buf_puts(out, "\n");
}
