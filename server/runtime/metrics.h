/* Prometheus metrics, from one table. Safe from any thread. */
#pragma once

#include "base/buf.h"

struct gauges;

void metrics_count_pass(void);
void metrics_count_action(const char *rule, bool succeeded);

/* NULL gauges remove the cluster. */
void metrics_set_cluster(const char *namespace, const char *cluster, const struct gauges *gauges);

void metrics_count_review(const char *hook, const char *result, double seconds);

/* A request or a connection that was turned away before it became a review. */
void metrics_count_refusal(const char *reason);

/* `certificate` is "serving" or "ca". */
void metrics_set_expiry(const char *certificate, int64_t wall_ms);
void metrics_set_leader(bool leading);

/* Prometheus's text format. */
void metrics_write(struct buf *out);
