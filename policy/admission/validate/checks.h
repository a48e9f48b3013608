/* The table of checks, and what they find. Ids are stable: scripts and docs/checks.md rely on them. */
#pragma once

#include "base/arena.h"
#include "policy/admission/verdict.h"
#include "policy/model/settings.h"

enum check_id {
    CHECK_BAD_VALUE,
    CHECK_UNKNOWN_KEY,
    CHECK_RESERVED_KEY,
    CHECK_MISPLACED_KEY,
    CHECK_CONFLICTING_VALUES,
    CHECK_NOT_A_STRING,
    CHECK_WRONG_TYPE,
    CHECK_NO_POSITION,
    CHECK_PARTIAL_SHARD,
    CHECK_SHARD_COUNT,
    CHECK_SLOTS_DROPPED,
    CHECK_POSITION_TAKEN,
    CHECK_DEPLOYMENT_REPLICAS,
    CHECK_DEPLOYMENT_SURGE,
    CHECK_SELECTOR_OVERLAP,
    CHECK_FORCED_TOGETHER,
    CHECK_ORDERED_READINESS,
    CHECK_CLUSTER_MODE_OFF,
    CHECK_CLUSTER_MODE_ON,
    CHECK_SENTINEL,
    CHECK_SERVICE_NAME,
    CHECK_TOO_FEW_PODS,
    CHECK_MODE_CHANGE,
    CHECK_RESHUFFLE,
    CHECK_RULE_REMOVED,
    CHECK_POSITION_EDITED,
    CHECK_NO_REPLICAS,
    CHECK_FEW_SHARDS,
    CHECK_CANNOT_SURVIVE,
    CHECK_NO_PERSISTENCE,
    CHECK_WORKLOADS_DISAGREE,
    CHECK_BLANKET_ANTI_AFFINITY,
    CHECK_UNEVEN_SHARD,
    CHECK_SHARDS_UNSET,
    CHECK_STOPPED,
    CHECK_OWN_SPREAD,
    CHECK_UNRECORDED_ADOPTION,
    CHECK_PROBE_NEEDS_HOME,
    CHECK_NO_EFFECT,
    CHECK_NOT_OPTED_IN,
    CHECK_OLD_SERVER,
    CHECK_SHARED_STORAGE,
    CHECK_UNMANAGED_OWNER,
    CHECK_NO_ACCESS,
    CHECK_HIDDEN_PASSWORD,
    CHECK_SECOND_MANAGER,
    CHECK_COUNT
};

enum {
    IN_CLUSTER = 1 << MODE_CLUSTER,
    IN_REPLICATION = 1 << MODE_REPLICATION,
    IN_BOTH = IN_CLUSTER | IN_REPLICATION
};

struct check {
    const char *id;
    bool refuses;   /* otherwise it warns */
    unsigned modes; /* in which it is a fault */
    const char *summary;
};

extern const struct check check_table[CHECK_COUNT];

struct finding {
    enum check_id check;
    bool refuses;      /* a check that refuses only warns of a fault that was there before */
    const char *field; /* as yaml_line takes it */
    const char *cause, *fix;
};

enum {
    MAX_FINDINGS = 40 /* for each check, so that an answer stays small and no check hides another */
};

struct findings {
    struct arena *arena;
    enum mode mode; /* of what is checked */
    struct finding *items;
    size_t count;
    size_t counts[CHECK_COUNT];
};

/* The format gives the cause. The result is valid until the next call. It is NULL, and nothing is added, past
 * MAX_FINDINGS and for a check of the other mode. */
struct finding *findings_add(struct findings *findings, enum check_id check, const char *field,
                             const char *fix, const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Of two ways to say a thing, the one for the mode. */
const char *findings_wording(const struct findings *findings, const char *cluster, const char *replication);

/* Turns the findings from index `first` on into warnings. */
void findings_soften(struct findings *findings, size_t first);

bool findings_refuse(const struct findings *findings);

/* "field: cause; fix [id]", on one line, and safe to print. */
const char *finding_text(struct arena *arena, const struct finding *finding);

/* One denial with all that refuses, and a warning for each of the rest. */
struct verdict findings_verdict(const struct findings *findings);
