#include "server/cli/check_report.h"

#include <string.h>

#include "base/json_write.h"
#include "base/yaml.h"

struct check_totals check_report_count(const struct audit *audit)
{
    struct check_totals totals = {0};
    for (size_t i = 0; i < audit->audited_count; i++) {
        const struct audited *entry = &audit->objects[i];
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

/* The seats of the cluster's workloads, then those of its pods without an owner. NULL if it has neither. */
static struct roster *find_seats(const struct audit *audit, const struct cluster_objects *cluster)
{
    struct roster *roster = cluster->workload_count ? roster_build(audit->arena, cluster) : NULL;
    for (size_t i = 0; i < audit->audited_count; i++) {
        const struct pod *pod = audit->objects[i].pod;
        if (!pod || !text_equal(pod->settings.cluster, cluster->name) ||
            !text_equal(audit->objects[i].namespace, cluster->namespace))
            continue;
        if (!roster) {
            roster = ARENA_NEW(audit->arena, struct roster, 1);
            roster->settings = pod->settings;
        }
        *ARENA_PUSH(audit->arena, roster->seats, roster->seat_count) =
            (struct seat){pod->meta.name, pod->shard, pod->node_index, NULL};
        if (roster->shard_count <= pod->shard)
            roster->shard_count = pod->shard + 1;
    }
    return roster;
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

static void print_cluster(struct buf *out, struct arena *arena, const struct cluster_objects *cluster,
                          const struct roster *roster)
{
    const char *shortfall = audit_shortfall(arena, roster);
    int width = (int)strlen("MEMBER");
    for (size_t i = 0; i < roster->seat_count; i++)
        if ((int)strnlen(roster->seats[i].member, 70) > width)
            width = (int)strnlen(roster->seats[i].member, 70);
    print_line(out, arena_printf(arena, "Cluster %s/%s: %d shard%s, layout %s, manage %s", cluster->namespace,
                                 cluster->name, roster->shard_count, plural((size_t)roster->shard_count),
                                 settings_layout_name(roster->settings.layout),
                                 settings_manage_name(roster->settings.manage)));
    if (roster->seat_count)
        buf_printf(out, "  %-*s  SHARD  NODE INDEX\n", width, "MEMBER");
    for (size_t i = 0; i < roster->seat_count; i++) {
        const struct seat *seat = &roster->seats[i];
        const char *position = seat->shard == NO_INDEX
                                   ? "-      -"
                                   : arena_printf(arena, "%-5d  %d", seat->shard, seat->node_index);
        print_line(out, arena_printf(arena, "  %-*.253s  %s", width, seat->member, position));
    }
    buf_printf(out, *shortfall ? "  %s\n\n" : "%s\n", shortfall);
}

void check_report_text(struct buf *out, const struct audit *audit)
{
    struct arena *arena = audit->arena;
    struct check_totals totals = check_report_count(audit);
    for (size_t i = 0; i < audit->audited_count; i++) {
        const struct audited *entry = &audit->objects[i];
        for (size_t j = 0; j < entry->findings.count; j++) {
            const struct finding *finding = &entry->findings.items[j];
            print_line(out, arena_printf(arena, "%s:%d: %s: %s %.253s: %s", entry->file,
                                         yaml_line(entry->object, finding->field), severity(finding),
                                         entry->kind, entry->name, finding_text(arena, finding)));
        }
    }
    for (size_t i = 0; i < audit->skipped_count; i++) {
        const struct skipped *entry = &audit->skipped[i];
        print_line(out, arena_printf(arena,
                                     "%s:%d: skipped: %.253s %.253s of %.253s: shardwarden manages only the "
                                     "StatefulSets and Deployments of apps/v1",
                                     entry->file, entry->line, entry->kind, entry->name, entry->api_version));
    }
    buf_puts(out, out->length ? "\n" : "");
    for (size_t i = 0; i < audit->cluster_count; i++) {
        const struct roster *roster = find_seats(audit, &audit->clusters[i]);
        if (roster)
            print_cluster(out, arena, &audit->clusters[i], roster);
    }
    if (totals.opted_in == 0 && audit->skipped_count)
        buf_puts(out, "Nothing was checked: all that has shardwarden.io/cluster was skipped.\n");
    else if (totals.opted_in == 0)
        buf_printf(out, "Nothing opted in: among %zu object%s, no pod template has shardwarden.io/cluster.\n",
                   audit->object_count, plural(audit->object_count));
    if (totals.opted_in || totals.refused)
        buf_printf(out, "%zu accepted, %zu refused, %zu warning%s.\n", totals.accepted, totals.refused,
                   totals.warnings, plural(totals.warnings));
}

static void put_findings(struct buf *out, const struct audited *entry)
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

static void put_cluster(struct buf *out, struct arena *arena, const struct cluster_objects *cluster,
                        const struct roster *roster)
{
    json_open_object(out, NULL);
    json_put_text(out, "namespace", cluster->namespace);
    json_put_text(out, "name", cluster->name);
    json_put_text(out, "layout", settings_layout_name(roster->settings.layout));
    json_put_text(out, "manage", settings_manage_name(roster->settings.manage));
    json_put_int(out, "shards", roster->shard_count);
    json_put_text(out, "shortfall", audit_shortfall(arena, roster));
    json_open_array(out, "members");
    for (size_t i = 0; i < roster->seat_count; i++) {
        json_open_object(out, NULL);
        json_put_text(out, "name", roster->seats[i].member);
        put_index(out, "shard", roster->seats[i].shard);
        put_index(out, "nodeIndex", roster->seats[i].node_index);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}

void check_report_json(struct buf *out, const struct audit *audit)
{
    struct check_totals totals = check_report_count(audit);
    json_open_object(out, NULL);
    json_put_bool(out, "accepted", totals.refused == 0);
    json_put_int(out, "optedIn", (int64_t)totals.opted_in);
    json_open_array(out, "findings");
    for (size_t i = 0; i < audit->audited_count; i++)
        put_findings(out, &audit->objects[i]);
    json_close_array(out);
    json_open_array(out, "skipped");
    for (size_t i = 0; i < audit->skipped_count; i++)
        put_skipped(out, &audit->skipped[i]);
    json_close_array(out);
    json_open_array(out, "clusters");
    for (size_t i = 0; i < audit->cluster_count; i++) {
        const struct roster *roster = find_seats(audit, &audit->clusters[i]);
        if (roster)
            put_cluster(out, audit->arena, &audit->clusters[i], roster);
    }
    json_close_array(out);
    json_close_object(out);
    buf_puts(out, "\n");
}
