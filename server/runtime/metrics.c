#include "server/runtime/metrics.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum metric {
    REVIEWS,
    DURATION,
    REFUSALS,
    PASSES,
    ACTIONS,
    LEADER,
    EXPIRY,
    BUILD,
    HEALTHY,
    HOLDS,
    SURVIVES_NODE,
    SURVIVES_ZONE,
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
    [HEALTHY] = {"cluster_healthy",
                 "gauge",
                 {"namespace", "cluster"},
                 "Whether every primary serves, and every replica is up and in sync."},
    [HOLDS] = {"cluster_holds",
               "gauge",
               {"namespace", "cluster"},
               "Pods whose eviction or deletion is being held."},
    [SURVIVES_NODE] = {"cluster_survives_node_loss",
                       "gauge",
                       {"namespace", "cluster"},
                       "Whether every primary would be kept or replaced after the loss of any one node."},
    [SURVIVES_ZONE] = {"cluster_survives_zone_loss",
                       "gauge",
                       {"namespace", "cluster"},
                       "Whether every primary would be kept or replaced after the loss of any one zone."},
};

static const double bounds[] = {0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5};

struct series {
    struct series *next;
    char *labels[2];
    double value;      /* of a histogram, its sum */
    uint64_t counts[]; /* of a histogram: one for each bound, and the total */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct series *all_series[METRIC_COUNT];

static struct series **find(enum metric metric, const char *first, const char *second)
{
    struct series **link = &all_series[metric];
    while (*link && !(text_equal((*link)->labels[1], second) && text_equal((*link)->labels[0], first)))
        link = &(*link)->next;
    return link;
}

static struct series *series_of(enum metric metric, const char *first, const char *second)
{
    struct series **link = find(metric, first, second);
    if (!*link) {
        *link = memory_alloc(sizeof **link +
                             (metric == DURATION ? (COUNT_OF(bounds) + 1) * sizeof(uint64_t) : 0));
        (*link)->labels[0] = memory_strdup(first ? first : "");
        (*link)->labels[1] = memory_strdup(second ? second : "");
    }
    return *link;
}

static void remove_series(struct series **link)
{
    struct series *series = *link;
    if (!series)
        return;
    *link = series->next;
    free(series->labels[0]);
    free(series->labels[1]);
    free(series);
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

void metrics_set_cluster(const char *namespace, const char *cluster, const struct cluster_gauges *gauges)
{
    pthread_mutex_lock(&lock);
    if (gauges) {
        series_of(HEALTHY, namespace, cluster)->value = gauges->healthy;
        series_of(HOLDS, namespace, cluster)->value = gauges->holds;
        series_of(SURVIVES_NODE, namespace, cluster)->value = gauges->survives_node_loss;
        series_of(SURVIVES_ZONE, namespace, cluster)->value = gauges->survives_zone_loss;
    } else {
        for (enum metric metric = HEALTHY; metric <= SURVIVES_ZONE; metric++)
            remove_series(find(metric, namespace, cluster));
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

void metrics_write(struct buf *out)
{
    pthread_mutex_lock(&lock);
    series_of(BUILD, SHARDWARDEN_VERSION, NULL)->value = 1;
    series_of(PASSES, NULL, NULL);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = metrics[metric].name;
        buf_printf(out, "# HELP shardwarden_%s %s\n", name, metrics[metric].help);
        buf_printf(out, "# TYPE shardwarden_%s %s\n", name, metrics[metric].type);
        for (const struct series *series = all_series[metric]; series; series = series->next) {
            if (metric == DURATION)
                write_histogram(out, metric, series);
            else
                write_sample(out, metric, series, "", NULL, series->value);
        }
    }
    pthread_mutex_unlock(&lock);
}
