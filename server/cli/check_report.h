/* What `shardwarden check` prints. docs/checks.md describes both forms. */
#pragma once

#include "base/buf.h"
#include "policy/offline/offline_check.h"

struct check_totals {
    size_t opted_in, accepted, refused; /* objects */
    size_t warnings;
};

struct check_totals check_report_count(const struct offline_check *offline);
void check_report_text(struct buf *out, const struct offline_check *offline);
void check_report_json(struct buf *out, const struct offline_check *offline);
