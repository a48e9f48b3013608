/* What `shardwarden check` prints. docs/checks.md describes both forms. */
#pragma once

#include "base/buf.h"
#include "policy/admission/audit.h"

struct check_totals {
    size_t opted_in, accepted, refused; /* objects */
    size_t warnings;
};

struct check_totals check_report_count(const struct audit *audit);
void check_report_text(struct buf *out, const struct audit *audit);
void check_report_json(struct buf *out, const struct audit *audit);
