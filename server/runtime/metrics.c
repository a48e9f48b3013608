#include "server/runtime/metrics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "policy/planner/rules.h"
#include "policy/status/gauges.h"
#include "policy/status/status.h"

enum metric {
    REVIEWS,
    DURATION,
    REFUSALS,
    PASSES,
    ACTIONS,
    LEADER,
    EXPIRY,
    BUILD,
    METRIC_COUNT
};

static const struct {
    const char *name, *type, *labels[2], *help;
} metrics[METRIC_COUNT] = {
    [REVIEWS] = {"admission_reviews_total", "counter", {"hook", "result"}, "Admission reviews answered."},
    [DURATION] = {"admission_duration_seconds",
                  "histogram",
                  {"hook"},
                  "Time from a review's last byte to its answer."},
    [REFUSALS] = {"http_refusals_total", "counter", {"reason"}, "Requests and connections turned away."},
    [PASSES] = {"reconcile_passes_total", "counter", {0}, "Passes of the reconciler, over all clusters."},
    [ACTIONS] = {"reconcile_actions_total", "counter", {"rule", "result"}, "Actions of the reconciler."},
    [LEADER] = {"leader", "gauge", {0}, "Whether this replica holds the Lease."},
    [EXPIRY] = {"certificate_expiry_timestamp_seconds",
                "gauge",
                {"certificate"},
                "When a certificate in use expires."},
    [BUILD] = {"build_info", "gauge", {"version"}, "Always 1."},
};

static const struct {
    const char *name, *help;
} cluster_gauges[GAUGE_COUNT] = {
    [GAUGE_HEALTHY] = {"cluster_healthy",
                       "Whether every primary serves, and every replica is up and in sync."},
    [GAUGE_SHARDS_WITHOUT_PRIMARY] = {"cluster_shards_without_primary",
                                      "Shards whose slots no primary serves."},
    [GAUGE_SHARDS_WITHOUT_SYNCED_REPLICA] =
        {"cluster_shards_without_synced_replica",
         "Shards with slots that have no replica in sync with a primary."},
    [GAUGE_LAG_BYTES] = {"cluster_replication_lag_bytes",
                         "The most that a linked replica has yet to acknowledge."},
    [GAUGE_LAG_SECONDS] = {"cluster_replication_lag_seconds",
                           "The longest that a linked replica has not acknowledged anything."},
    [GAUGE_SLOTS_TO_MOVE] = {"cluster_slots_to_move", "Slots that a change of shape has yet to move."},
    [GAUGE_HOLDS] = {"cluster_holds", "Pods whose eviction or deletion is being held."},
    [GAUGE_OLDEST_HOLD_SECONDS] = {"cluster_oldest_hold_seconds", "The age of the oldest hold, or 0."},
    [GAUGE_SURVIVES_NODE_LOSS] =
        {"cluster_survives_node_loss",
         "Whether every primary would be kept or replaced after the loss of any one node."},
    [GAUGE_SURVIVES_ZONE_LOSS] =
        {"cluster_survives_zone_loss",
         "Whether every primary would be kept or replaced after the loss of any one zone."},
    [GAUGE_PAUSED] = {"cluster_paused", "Whether shardwarden.io/manage is paused."},
    [GAUGE_PAUSED_SINCE_SECONDS] = {"cluster_paused_since_timestamp_seconds", "When the pause began, or 0."},
};

static const double bounds[] = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5};

struct series {
    struct series *next;
    char *labels[2];
    double value;      /* of a histogram, its sum */
    uint64_t counts[]; /* of a histogram: one for each bound, and the total */
};

struct cluster {
    struct cluster *next;
    char *namespace, *name;
    struct gauges gauges;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct series *all_series[METRIC_COUNT];
static struct cluster *clusters;

static struct series *series_of(enum metric metric, const char *first, const char *second)
{
    struct series **link = &all_series[metric];
    while (*link && !(text_equal((*link)->labels[1], second) && text_equal((*link)->labels[0], first)))
        link = &(*link)->next;
    if (!*link) {
        *link = memory_alloc(sizeof **link +
                             (metric == DURATION ? (COUNT_OF(bounds) + 1) * sizeof(uint64_t) : 0));
        (*link)->labels[0] = memory_strdup(first ? first : "");
        (*link)->labels[1] = memory_strdup(second ? second : "");
    }
    return *link;
}

static void add_one(enum metric metric, const char *first, const char *second)
{
    pthread_mutex_lock(&lock);
    series_of(metric, first, second)->value++;
    pthread_mutex_unlock(&lock);
}

static void set(enum metric metric, const char *label, double value)
{
    pthread_mutex_lock(&lock);
    series_of(metric, label, NULL)->value = value;
    pthread_mutex_unlock(&lock);
}

void metrics_count_pass(void)
{
    add_one(PASSES, NULL, NULL);
}

void metrics_count_action(const char *rule, bool succeeded)
{
    add_one(ACTIONS, rule, succeeded ? "ok" : "failed");
}

void metrics_count_refusal(const char *reason)
{
    add_one(REFUSALS, reason, NULL);
}

void metrics_set_expiry(const char *certificate, int64_t wall_ms)
{
    set(EXPIRY, certificate, (double)wall_ms / 1000);
}

void metrics_set_leader(bool leading)
{
    set(LEADER, NULL, leading);
}

void metrics_count_review(const char *hook, const char *result, double seconds)
{
    pthread_mutex_lock(&lock);
    series_of(REVIEWS, hook, result)->value++;
    struct series *duration = series_of(DURATION, hook, NULL);
    duration->value += seconds;
    for (size_t i = 0; i <= COUNT_OF(bounds); i++)
        duration->counts[i] += i == COUNT_OF(bounds) || seconds <= bounds[i];
    pthread_mutex_unlock(&lock);
}

void metrics_set_cluster(const char *namespace, const char *cluster, const struct gauges *gauges)
{
    pthread_mutex_lock(&lock);
    struct cluster **link = &clusters;
    while (*link && !(text_equal((*link)->name, cluster) && text_equal((*link)->namespace, namespace)))
        link = &(*link)->next;
    struct cluster *known = *link;
    if (gauges && known) {
        known->gauges = *gauges;
    } else if (gauges) {
        *link = memory_alloc(sizeof **link);
        **link = (struct cluster){NULL, memory_strdup(namespace), memory_strdup(cluster), *gauges};
    } else if (known) {
        *link = known->next;
        free(known->namespace);
        free(known->name);
        free(known);
    }
    pthread_mutex_unlock(&lock);
}

static void write_label(struct buf *out, char *separator, const char *name, const char *value)
{
    struct buf printable = BUF_INIT(out->max);
    buf_add_printable(&printable, span_of(value));
    buf_printf(out, "%c%s=\"", *separator, name);
    for (const char *c = buf_text(&printable); *c; c++) {
        buf_add(out, "\\", *c == '"' || *c == '\\');
        buf_add(out, c, 1);
    }
    buf_puts(out, "\"");
    buf_free(&printable);
    *separator = ',';
}

static void write_sample(struct buf *out, enum metric metric, const struct series *series, const char *suffix,
                         const double *bound, double value)
{
    char separator = '{';
    buf_printf(out, "shardwarden_%s%s", metrics[metric].name, suffix);
    for (size_t i = 0; i < COUNT_OF(series->labels) && metrics[metric].labels[i]; i++)
        write_label(out, &separator, metrics[metric].labels[i], series->labels[i]);
    if (bound == bounds + COUNT_OF(bounds))
        buf_puts(out, ",le=\"+Inf\"");
    else if (bound)
        buf_printf(out, ",le=\"%g\"", *bound);
    buf_printf(out, "%s %.15g\n", separator == ',' ? "}" : "", value);
}

static void write_histogram(struct buf *out, enum metric metric, const struct series *series)
{
    for (size_t i = 0; i <= COUNT_OF(bounds); i++)
        write_sample(out, metric, series, "_bucket", bounds + i, (double)series->counts[i]);
    write_sample(out, metric, series, "_sum", NULL, series->value);
    size_t unbounded = COUNT_OF(bounds);
    write_sample(out, metric, series, "_count", NULL, (double)series->counts[unbounded]);
}

static void write_heading(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP shardwarden_%s %s\n# TYPE shardwarden_%s %s\n", name, help, name, type);
}

/* `label` has no key if the cluster's own labels are all. */
static void write_cluster_sample(struct buf *out, const char *name, const struct cluster *cluster,
                                 struct pair label, int64_t value)
{
    char separator = '{';
    buf_printf(out, "shardwarden_%s", name);
    write_label(out, &separator, "namespace", cluster->namespace);
    write_label(out, &separator, "cluster", cluster->name);
    if (label.key)
        write_label(out, &separator, label.key, label.value);
    buf_printf(out, "} %" PRId64 "\n", value);
}

static void write_clusters(struct buf *out)
{
    write_heading(out, "cluster_phase", "gauge",
                  "1 for the phase that the cluster is in, and 0 for the others.");
    for (const struct cluster *cluster = clusters; cluster; cluster = cluster->next)
        for (const char *const *phase = status_phases; *phase; phase++)
            write_cluster_sample(out, "cluster_phase", cluster, (struct pair){"phase", *phase},
                                 text_equal(cluster->gauges.phase, *phase));
    write_heading(out, "cluster_failovers_total", "counter", "Changes of primary, whoever made them.");
    for (const struct cluster *cluster = clusters; cluster; cluster = cluster->next)
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            write_cluster_sample(out, "cluster_failovers_total", cluster,
                                 (struct pair){"cause", causes[cause].name},
                                 cluster->gauges.failovers[cause]);
    for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        const char *name = cluster_gauges[gauge].name;
        write_heading(out, name, "gauge", cluster_gauges[gauge].help);
        for (const struct cluster *cluster = clusters; cluster; cluster = cluster->next)
            write_cluster_sample(out, name, cluster, (struct pair){0}, cluster->gauges.values[gauge]);
    }
}

/* increase() misses the first count of a series that has never been scraped at 0. */
static void start_counters(void)
{
    series_of(PASSES, NULL, NULL);
    for (size_t i = 0; i < rule_count; i++) {
        series_of(ACTIONS, rules[i].id, "ok");
        series_of(ACTIONS, rules[i].id, "failed");
    }
}

void metrics_write(struct buf *out)
{
    pthread_mutex_lock(&lock);
    series_of(BUILD, SHARDWARDEN_VERSION, NULL)->value = 1;
    start_counters();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        write_heading(out, metrics[metric].name, metrics[metric].type, metrics[metric].help);
        for (const struct series *series = all_series[metric]; series; series = series->next) {
            if (metric == DURATION)
                write_histogram(out, metric, series);
            else
                write_sample(out, metric, series, "", NULL, series->value);
        }
    }
    write_clusters(out);
    pthread_mutex_unlock(&lock);
}
