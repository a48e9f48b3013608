/* The shardwarden.io/ settings of a pod or a workload, read through one table. */
#pragma once

#include "policy/model/meta.h"

enum mode {
    MODE_CLUSTER,
    MODE_REPLICATION, /* one primary with its replicas, without cluster mode */
    MODE_COUNT
};
enum layout {
    LAYOUT_GROUPED,
    LAYOUT_VALKEY_CLI,
    LAYOUT_LEADER_FOLLOWER,
    LAYOUT_BY_NAME
};
enum manage {
    MANAGE_FULL,
    MANAGE_HEAL,
    MANAGE_OBSERVE,
    MANAGE_PAUSED /* only as written: settings_read turns it into `paused` */
};
enum spread {
    SPREAD_REQUIRED,
    SPREAD_PREFERRED,
    SPREAD_OFF
};

enum repair {
    REPAIR_PODS,
    REPAIR_OFF
};

#define TAKEOVER_NEVER (-1)
#define NO_INDEX (-1)

enum {
    MAX_MEMBERS = 2000, /* of one workload, and so the bound of every shard index and node index */
    MAX_ZONE_KEYS = 8,
};

/* With every default applied. A value that is not valid has its default here, and is a finding of validation.
 */
struct settings {
    const char *cluster; /* "" if the object did not opt in */
    enum mode mode;
    int replicas_per_shard; /* under MODE_REPLICATION the least that there must be: 1 */
    int shards;             /* 0 if not set */
    int template_shards;    /* `shards` without the live value: all that a position may depend on */
    enum layout layout;
    enum manage
        manage;  /* observe for what another operator manages, and for a cluster's first step of adoption */
    bool paused; /* the guards of `manage`, which is then full or heal, without its actions */
    enum spread node_spread, zone_spread;
    const char *zone_keys; /* comma-separated */
    int max_skew;
    bool wait_for_zone;
    const char *controller;
    int64_t takeover_after_ms, client_grace_ms;
    enum repair repair;
    int64_t failover_after_ms; /* or TAKEOVER_NEVER */
    bool failback;

    /* How to reach Valkey: "" and 0 mean discover it. */
    const char *container, *auth_secret, *auth_user, *tls_secret, *tls_server_name;
    int port;

    int pinned_shard; /* NO_INDEX without a pin */
    int pinned_node;
};

/* A row of the table. */
struct setting {
    const char *key;
    const char *fallback; /* the default as a user would write it, or NULL */
    bool live;            /* the workload's own annotation wins over the template */
    bool shared;          /* all workloads of a cluster should agree on it */
    const char *expects;  /* completes "must be ..." */
    bool (*parse)(const struct setting *setting, const char *text, void *field);
    size_t offset, size; /* of its field in struct settings */
    int least, most;
    const char *const *choices;
};

extern const struct setting settings_table[];
extern const size_t settings_table_size;

/* NULL for a key that is not a setting. */
const struct setting *setting_find(const char *key);
bool setting_accepts(const struct setting *setting, const char *text);
bool setting_agrees(const struct setting *setting, const struct settings *a, const struct settings *b);

/* Stores a valid value. False, and no change, for any other. Strings are borrowed. */
bool setting_apply(const struct setting *setting, const char *text, struct settings *settings);

/* What a pod or a template says of `key`, valid or not: its label, else its annotation, else NULL. */
const char *settings_written(const struct meta *meta, const char *key);

/* Of a pod (`workload` is NULL), or of a template under its workload. Strings are borrowed from both. */
void settings_read(const struct meta *pod, const struct meta *workload, struct settings *settings);

const char *settings_mode_name(enum mode mode);
const char *settings_layout_name(enum layout layout);
const char *settings_manage_name(enum manage manage);

/* As the user wrote it, and so also "paused". */
const char *settings_manage_shown(const struct settings *settings);

/* Under `observe` and `paused`, whatever changes in Valkey is someone else's doing. */
static inline bool settings_are_passive(const struct settings *settings)
{
    return settings->paused || settings->manage == MANAGE_OBSERVE;
}

/* `zone_keys`, one by one. Returns the count. */
size_t settings_zone_keys(struct arena *arena, const struct settings *settings,
                          const char *keys[MAX_ZONE_KEYS]);

/* The zone of a node with these labels: the values of `zone_keys` joined with "_", or "" if it has none. */
const char *settings_zone(struct arena *arena, const struct settings *settings,
                          const struct pairs *node_labels);
