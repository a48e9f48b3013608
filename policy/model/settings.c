#include "policy/model/settings.h"

#include <string.h>

#include "base/memory.h"
#include "policy/model/keys.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define LETTERS_AND_DIGITS LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_made_of(struct span text, const char *alphabet, const char *inner, size_t longest)
{
    for (size_t i = 0; i < text.length; i++) {
        bool at_an_end = i == 0 || i == text.length - 1;
        if (!strchr(alphabet, text.at[i]) && (at_an_end || !strchr(inner, text.at[i])))
            return false;
    }
    return text.length > 0 && text.length <= longest;
}

static bool is_dns_name(struct span name, size_t longest)
{
    if (!is_made_of(name, LOWER_AND_DIGITS, "-.", longest))
        return false;
    while (name.length)
        if (!is_made_of(span_cut(&name, '.'), LOWER_AND_DIGITS, "-", longest))
            return false;
    return true;
}

static bool is_label_value(struct span value)
{
    return is_made_of(value, LETTERS_AND_DIGITS, "-_.", 63);
}

static bool is_label_key(struct span key)
{
    if (memchr(key.at, '/', key.length) && !is_dns_name(span_cut(&key, '/'), 253))
        return false;
    return is_label_value(key);
}

static bool store_text(bool valid, const char *text, void *field)
{
    if (valid)
        *(const char **)field = text;
    return valid;
}

static bool parse_name(const struct setting *setting, const char *text, void *field)
{
    return store_text(is_dns_name(span_of(text), (size_t)setting->most), text, field);
}

static bool parse_label_value(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    return store_text(is_label_value(span_of(text)), text, field);
}

static bool parse_word(const struct setting *setting, const char *text, void *field)
{
    size_t length = 0;
    while ((unsigned char)text[length] > ' ' && text[length] != 0x7f)
        length++;
    return store_text(length > 0 && length <= (size_t)setting->most && !text[length], text, field);
}

static bool parse_secret_key(const struct setting *setting, const char *text, void *field)
{
    struct span key = span_of(text), name = span_cut(&key, '/');
    size_t longest = (size_t)setting->most;
    return store_text(is_dns_name(name, longest) && is_made_of(key, LETTERS_AND_DIGITS "-_.", "", longest),
                      text, field);
}

static bool parse_label_keys(const struct setting *setting, const char *text, void *field)
{
    struct span keys[MAX_ZONE_KEYS];
    size_t count = 0;
    (void)setting;
    for (struct span rest = span_of(text); rest.length; count++) {
        struct span key = span_trim(span_cut(&rest, ','));
        if (count == MAX_ZONE_KEYS || !is_label_key(key))
            return false;
        for (size_t i = 0; i < count; i++)
            if (keys[i].length == key.length && memcmp(keys[i].at, key.at, key.length) == 0)
                return false;
        keys[count] = key;
    }
    return store_text(count > 0, text, field);
}

static bool parse_number(const struct setting *setting, const char *text, void *field)
{
    int64_t number;
    /* "01" would be a different label from "1". */
    bool canonical = text[0] != '-' && (text[0] != '0' || !text[1]);
    if (!canonical || !span_to_int(span_of(text), setting->least, setting->most, &number))
        return false;
    *(int *)field = (int)number;
    return true;
}

static bool parse_choice(const struct setting *setting, const char *text, void *field)
{
    for (unsigned i = 0; setting->choices[i]; i++) {
        if (text_equal(text, setting->choices[i])) {
            memcpy(field, &i, sizeof i);
            return true;
        }
    }
    return false;
}

static bool parse_truth(const struct setting *setting, const char *text, void *field)
{
    (void)setting;
    if (!text_equal(text, "true") && !text_equal(text, "false"))
        return false;
    *(bool *)field = text_equal(text, "true");
    return true;
}

static bool parse_duration(const struct setting *setting, const char *text, void *field)
{
    int64_t duration;
    if (!span_to_duration(span_of(text), &duration) || duration < setting->least || duration > setting->most)
        return false;
    *(int64_t *)field = duration;
    return true;
}

static bool parse_delay(const struct setting *setting, const char *text, void *field)
{
    if (!text_equal(text, "never"))
        return parse_duration(setting, text, field);
    *(int64_t *)field = TAKEOVER_NEVER;
    return true;
}

/* In the order of their enums. */
static const char *const modes[] = {"cluster", "replication", NULL};
static const char *const layouts[] = {"grouped", "valkey-cli", "leader-follower", "by-name", NULL};
static const char *const manages[] = {"full", "heal", "observe", "paused", NULL};
static const char *const node_spreads[] = {"required", "preferred", NULL};
static const char *const zone_spreads[] = {"required", "preferred", "off", NULL};
static const char *const repairs[] = {"pods", "off", NULL};
_Static_assert(sizeof(enum layout) == sizeof(unsigned), "parse_choice stores an enum as an unsigned");

#define FIELD(name) .offset = offsetof(struct settings, name), .size = sizeof(((struct settings *)0)->name)
#define NUMBER(name, from, to)                                     \
    FIELD(name), .parse = parse_number, .least = from, .most = to, \
                 .expects = "a number from " #from " to " #to
#define CHOICE(name, list, words) FIELD(name), .parse = parse_choice, .choices = list, .expects = words
#define NAME(name, longest)                            \
    FIELD(name), .parse = parse_name, .most = longest, \
                 .expects = "a name of up to " #longest " lower-case letters, digits, '-' and '.'"

const struct setting settings_table[] = {
    {LABEL_CLUSTER, NAME(cluster, 63)},
    {KEY_PREFIX "mode", "cluster", .shared = true, CHOICE(mode, modes, "cluster or replication")},
    {KEY_PREFIX "replicas-per-shard", "1", .shared = true, NUMBER(replicas_per_shard, 0, 99)},
    {KEY_PREFIX "shards", .live = true, .shared = true, NUMBER(shards, 1, 1000)},
    {KEY_PREFIX "layout", "grouped", .shared = true,
     CHOICE(layout, layouts, "grouped, valkey-cli, leader-follower or by-name")},
    {KEY_PREFIX "manage", "full", .live = true, .shared = true,
     CHOICE(manage, manages, "full, heal, paused or observe")},
    {KEY_PREFIX "node-spread", "required", .shared = true,
     CHOICE(node_spread, node_spreads, "required or preferred")},
    {KEY_PREFIX "zone-spread", "preferred", .shared = true,
     CHOICE(zone_spread, zone_spreads, "preferred, required or off")},
    {KEY_PREFIX "zone-keys", LABEL_ZONE, .shared = true, FIELD(zone_keys), .parse = parse_label_keys,
     .expects = "up to 8 different node labels, separated by commas"},
    {KEY_PREFIX "max-skew", "1", .shared = true, NUMBER(max_skew, 1, 100)},
    {KEY_PREFIX "wait-for-zone", "false", FIELD(wait_for_zone), .parse = parse_truth,
     .expects = "true or false"},
    {LABEL_CONTROLLER, "default", .shared = true, FIELD(controller), .parse = parse_label_value,
     .expects = "the --controller-id of an installation: up to 63 letters, digits, '-', '_' and '.'"},
    {KEY_PREFIX "takeover-after", "never", .live = true, .shared = true, FIELD(takeover_after_ms),
     .parse = parse_delay, .least = 1000, .most = 24 * 3600 * 1000,
     .expects = "never, or a duration from 1s to 24h, such as 30s"},
    {KEY_PREFIX "failover-after", "5s", .live = true, .shared = true, FIELD(failover_after_ms),
     .parse = parse_delay, .least = 1000, .most = 24 * 3600 * 1000,
     .expects = "never, or a duration from 1s to 24h, such as 5s"},
    {KEY_PREFIX "failback", "true", .live = true, .shared = true, FIELD(failback), .parse = parse_truth,
     .expects = "true or false"},
    {KEY_PREFIX "client-grace", "10s", .live = true, FIELD(client_grace_ms), .parse = parse_duration,
     .most = 10 * 60 * 1000, .expects = "a duration from 0s to 10m, such as 30s"},
    {KEY_PREFIX "repair", "pods", .live = true, CHOICE(repair, repairs, "pods or off")},
    {KEY_PREFIX "container", .live = true, NAME(container, 63)},
    {KEY_PREFIX "port", .live = true, NUMBER(port, 1, 65535)},
    {KEY_PREFIX "auth-secret", .live = true, FIELD(auth_secret), .parse = parse_secret_key, .most = 253,
     .expects = "a Secret and one of its keys, as name/key"},
    {KEY_PREFIX "auth-user", .live = true, FIELD(auth_user), .parse = parse_word, .most = 256,
     .expects = "a user name without spaces"},
    {KEY_PREFIX "tls-secret", .live = true, NAME(tls_secret, 253)},
    {KEY_PREFIX "tls-server-name", .live = true, FIELD(tls_server_name), .parse = parse_word, .most = 253,
     .expects = "a host name"},
    {LABEL_SHARD_INDEX, NUMBER(pinned_shard, 0, 1999)},
    {LABEL_NODE_INDEX, "0", NUMBER(pinned_node, 0, 1999)},
};
const size_t settings_table_size = COUNT_OF(settings_table);

const struct setting *setting_find(const char *key)
{
    if (!text_starts_with(key, KEY_PREFIX) && !text_starts_with(key, "valkey.io/"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(settings_table); i++)
        if (text_equal(key, settings_table[i].key))
            return &settings_table[i];
    return NULL;
}

bool setting_apply(const struct setting *setting, const char *text, struct settings *settings)
{
    return text && setting->parse(setting, text, (char *)settings + setting->offset);
}

bool setting_accepts(const struct setting *setting, const char *text)
{
    struct settings scratch;
    return setting_apply(setting, text, &scratch);
}

static bool is_text(const struct setting *setting)
{
    return setting->size == sizeof(const char *) && setting->parse != parse_delay &&
           setting->parse != parse_duration && setting->parse != parse_number &&
           setting->parse != parse_choice;
}

bool setting_agrees(const struct setting *setting, const struct settings *a, const struct settings *b)
{
    const void *left = (const char *)a + setting->offset, *right = (const char *)b + setting->offset;
    if (is_text(setting))
        return text_equal(*(const char *const *)left, *(const char *const *)right);
    return memcmp(left, right, setting->size) == 0;
}

const char *settings_written(const struct meta *meta, const char *key)
{
    const char *label = pairs_get(&meta->labels, key);
    return label ? label : pairs_get(&meta->annotations, key);
}

static bool has_another_operator(const struct meta *meta)
{
    return meta && (pairs_get(&meta->annotations, ANNOTATION_OT_OPERATOR) ||
                    text_equal(pairs_get(&meta->labels, LABEL_MANAGED_BY), "valkey-operator"));
}

/* Every pod is in shard 0, whatever the keys that shape a cluster say. */
static void make_one_shard(struct settings *settings)
{
    settings->pinned_shard = 0;
    settings->replicas_per_shard = settings->shards = settings->template_shards = 1;
    settings->layout = LAYOUT_GROUPED;
}

static struct settings defaults;

/* Once, before main: every review and every watched pod starts from them. */
__attribute__((constructor)) static void parse_defaults(void)
{
    defaults.pinned_shard = NO_INDEX;
    for (size_t i = 0; i < COUNT_OF(settings_table); i++) {
        const struct setting *setting = &settings_table[i];
        if (is_text(setting))
            store_text(true, "", (char *)&defaults + setting->offset);
        setting_apply(setting, setting->fallback, &defaults);
    }
}

/* A value that is not valid still hides an earlier one, and leaves the default. */
static void apply_all(const struct pairs *pairs, struct settings *settings)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const struct setting *setting = setting_find(pairs->items[i].key);
        if (setting && !setting_apply(setting, pairs->items[i].value, settings))
            memcpy((char *)settings + setting->offset, (const char *)&defaults + setting->offset,
                   setting->size);
    }
}

void settings_read(const struct meta *pod, const struct meta *workload, struct settings *settings)
{
    static const struct pairs none;
    const struct pairs *own = workload ? &workload->annotations : &none;
    /* Until the template opts in, the workload's annotations stand in for it. */
    bool adopting = workload && !settings_written(pod, LABEL_CLUSTER);

    *settings = defaults;
    apply_all(adopting ? own : &none, settings);
    apply_all(&pod->annotations, settings);
    apply_all(&pod->labels, settings);
    settings->template_shards = settings->shards;
    bool only_heals =
        settings->manage == MANAGE_HEAL || (settings->layout == LAYOUT_VALKEY_CLI &&
                                            !text_equal(settings_written(pod, KEY_PREFIX "manage"), "full"));
    if (only_heals && settings->manage == MANAGE_FULL)
        settings->manage = MANAGE_HEAL;
    for (size_t i = 0; i < own->count; i++) {
        const struct setting *setting = setting_find(own->items[i].key);
        if (setting && setting->live)
            setting_apply(setting, own->items[i].value, settings);
    }
    if (settings->mode == MODE_REPLICATION)
        make_one_shard(settings);
    /* The shards of a cluster are not known yet. One primary with its replicas has nothing to get wrong. */
    if ((adopting && settings->mode == MODE_CLUSTER) || has_another_operator(pod) ||
        has_another_operator(workload))
        settings->manage = MANAGE_OBSERVE;
    settings->paused = settings->manage == MANAGE_PAUSED;
    if (settings->paused)
        settings->manage = only_heals ? MANAGE_HEAL : MANAGE_FULL;
}

const char *settings_mode_name(enum mode mode)
{
    return modes[mode];
}

const char *settings_layout_name(enum layout layout)
{
    return layouts[layout];
}

const char *settings_manage_name(enum manage manage)
{
    return manages[manage];
}

const char *settings_manage_shown(const struct settings *settings)
{
    return manages[settings->paused ? MANAGE_PAUSED : settings->manage];
}

size_t settings_zone_keys(struct arena *arena, const struct settings *settings,
                          const char *keys[MAX_ZONE_KEYS])
{
    size_t count = 0;
    for (struct span rest = span_of(settings->zone_keys); rest.length && count < MAX_ZONE_KEYS;) {
        struct span key = span_trim(span_cut(&rest, ','));
        keys[count++] = arena_strndup(arena, key.at, key.length);
    }
    return count;
}

const char *settings_zone(struct arena *arena, const struct settings *settings,
                          const struct pairs *node_labels)
{
    const char *keys[MAX_ZONE_KEYS], *zone = "";
    size_t count = settings_zone_keys(arena, settings, keys);
    for (size_t i = 0; i < count; i++) {
        const char *value = pairs_get(node_labels, keys[i]);
        if (!text_is_empty(value))
            zone = arena_join(arena, zone, "_", arena_strdup(arena, value));
    }
    return zone;
}
