/* Why a shard has another primary. The names are in the history, and are the values of a metric's label. */
#pragma once

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_FAILOVER,
    CAUSE_TAKEOVER,
    CAUSE_ELECTION,
    CAUSE_SAVE_FAILURE,
    CAUSE_EVICTION,
    CAUSE_ROLLOUT,
    CAUSE_SCALE_IN,
    CAUSE_DELETION,
    CAUSE_SPREAD,
    CAUSE_FAILBACK,
    CAUSE_PROMOTE,
    CAUSE_MANUAL,
    CAUSE_COUNT
};

struct cause_row {
    const char *name;
    const char *sentence; /* follows "cache-1 replaced cache-0: " */
};

extern const struct cause_row causes[CAUSE_COUNT];

/* CAUSE_UNKNOWN for a name that is none of them. */
enum cause cause_parse(const char *name);
