/* Checks of the keys and values that a user wrote. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "policy/admission/validate/parts.h"

#define TEMPLATE_METADATA "spec.template.metadata"

enum {
    LONGEST_COMPARED = 48
};

static const char *const written_by_us[] = {LABEL_ROLE,       LABEL_RECORD,        ANNOTATION_ZONE,
                                            ANNOTATION_LEAVE, ANNOTATION_RELEASED, LABEL_POD_UID,
                                            LABEL_IN_SYNC,    LABEL_SERVICE,       ANNOTATION_PROMOTE};

/* The settings that only one mode reads. */
static const struct {
    const char *key;
    enum mode mode;
} modal_settings[] = {
    {KEY_REPLICAS_PER_SHARD, MODE_CLUSTER},
    {KEY_SHARDS, MODE_CLUSTER},
    {KEY_LAYOUT, MODE_CLUSTER},
    {LABEL_SHARD_INDEX, MODE_CLUSTER},
    {KEY_PREFIX "failover-after", MODE_REPLICATION},
    {KEY_PREFIX "failback", MODE_REPLICATION},
};

static bool has_effect(const char *key, enum mode mode)
{
    for (size_t i = 0; i < COUNT_OF(modal_settings); i++)
        if (text_equal(key, modal_settings[i].key))
            return mode == modal_settings[i].mode;
    return true;
}

static const char *entry_field(struct arena *arena, const char *metadata, const char *map, const char *key)
{
    return arena_printf(arena, "%s.%s[%.317s]", metadata, map, key);
}

const char *setting_field(struct arena *arena, const struct workload *workload, const char *key)
{
    bool live = setting_find(key)->live, written = settings_written(&workload->template_meta, key) != NULL;
    if (pairs_get(&workload->meta.annotations, key) && (live || !written))
        return entry_field(arena, "metadata", "annotations", key);
    bool is_label = pairs_get(&workload->template_meta.labels, key) != NULL;
    return entry_field(arena, TEMPLATE_METADATA, is_label ? "labels" : "annotations", key);
}

static size_t edit_distance(const char *typed, const char *right)
{
    size_t row[LONGEST_COMPARED + 1], length = strnlen(typed, LONGEST_COMPARED);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; right[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((unsigned char)typed[j - 1]) != right[i]);
            size_t skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = changed < skipped ? changed : skipped;
        }
    }
    return row[length];
}

/* By edit distance, but a name that merely stops short, as `replicas` does, is nearest of all. */
static const char *nearest_key(const char *key)
{
    const char *typed = strchr(key, '/') + 1, *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < settings_table_size; i++) {
        const char *name = strchr(settings_table[i].key, '/') + 1;
        size_t distance = edit_distance(typed, name);
        size_t score = distance > 1 && strlen(typed) > 3 && text_starts_with(name, typed) ? 3 : 2 * distance;
        if (score < least) {
            least = score;
            nearest = settings_table[i].key;
        }
    }
    return nearest;
}

static bool is_written_by_us(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(written_by_us); i++)
        if (text_equal(key, written_by_us[i]))
            return true;
    return false;
}

static void check_entry(const struct pair *entry, const char *metadata, const char *map,
                        struct findings *findings)
{
    struct arena *arena = findings->arena;
    const struct setting *setting = setting_find(entry->key);
    if (setting) {
        if (!setting_accepts(setting, entry->value))
            findings_add(findings, CHECK_BAD_VALUE, entry_field(arena, metadata, map, entry->key),
                         arena_printf(arena, "it must be %s", setting->expects), "\"%.80s\" is not valid",
                         entry->value);
    } else if (!text_starts_with(entry->key, KEY_PREFIX)) {
        return;
    } else if (is_written_by_us(entry->key)) {
        /* A pod that is restored from a backup has them. */
        if (text_equal(metadata, TEMPLATE_METADATA))
            findings_add(findings, CHECK_RESERVED_KEY, entry_field(arena, metadata, map, entry->key),
                         "remove it", "shardwarden writes this key itself");
    } else if (findings->counts[CHECK_UNKNOWN_KEY] < MAX_FINDINGS) {
        findings_add(findings, CHECK_UNKNOWN_KEY, entry_field(arena, metadata, map, entry->key),
                     arena_printf(arena, "did you mean %s?", nearest_key(entry->key)),
                     "there is no such setting");
    }
}

static void check_map(const struct pairs *entries, const char *metadata, const char *map,
                      struct findings *findings)
{
    for (size_t i = 0; i < entries->count; i++)
        check_entry(&entries->items[i], metadata, map, findings);
}

static void check_pod_metadata(const struct meta *meta, const char *metadata, struct findings *findings)
{
    check_map(&meta->labels, metadata, "labels", findings);
    check_map(&meta->annotations, metadata, "annotations", findings);
    for (size_t i = 0; i < meta->annotations.count; i++) {
        const char *key = meta->annotations.items[i].key, *annotation = meta->annotations.items[i].value;
        const char *label = setting_find(key) ? pairs_get(&meta->labels, key) : NULL;
        /* On a pod, the position labels are ours, and rightly differ from a pin. */
        bool compared = text_equal(metadata, TEMPLATE_METADATA) || text_starts_with(key, KEY_PREFIX);
        if (label && compared && !text_equal(label, annotation))
            findings_add(findings, CHECK_CONFLICTING_VALUES,
                         entry_field(findings->arena, metadata, "annotations", key), "keep only one of them",
                         "it says \"%.80s\", but the label of that name says \"%.80s\"", annotation, label);
    }
}

void validate_pod_settings(const struct pod *pod, struct findings *findings)
{
    check_pod_metadata(&pod->meta, "metadata", findings);
}

/* A copy of what the template says is harmless: adoption leaves one, and so do charts' common annotations. */
static void check_placement(const struct workload *workload, struct findings *findings)
{
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        struct settings changed = workload->settings;
        if (!setting->live && has_effect(setting->key, workload->settings.mode) &&
            setting_apply(setting, pairs_get(&workload->meta.annotations, setting->key), &changed) &&
            !setting_agrees(setting, &changed, &workload->settings))
            findings_add(findings, CHECK_MISPLACED_KEY,
                         entry_field(findings->arena, "metadata", "annotations", setting->key),
                         "move it to " TEMPLATE_METADATA ".annotations",
                         "this setting is read from the pod template, so it has no effect here");
    }
}

/* A label from the template is never rewritten, and the rule by node selects shard 0. The label may also be
 * in the selector, which cannot change, so one that says 0 is let be. */
static void check_shard_label(const struct workload *workload, const char *label, struct findings *findings)
{
    if (!text_equal(label, "0") && setting_accepts(setting_find(LABEL_SHARD_INDEX), label))
        findings_add(findings, CHECK_BAD_VALUE, setting_field(findings->arena, workload, LABEL_SHARD_INDEX),
                     "remove it, or set it to 0",
                     "in mode replication, pods with \"%s\" here would not be kept apart", label);
}

static void check_effects(const struct workload *workload, struct findings *findings)
{
    enum mode mode = workload->settings.mode;
    for (size_t i = 0; i < COUNT_OF(modal_settings); i++) {
        const char *key = modal_settings[i].key, *label = pairs_get(&workload->template_meta.labels, key);
        if (has_effect(key, mode))
            continue;
        bool in_template = settings_written(&workload->template_meta, key),
             on_workload = pairs_get(&workload->meta.annotations, key);
        const char *fix =
            in_template && on_workload ? "remove it from the workload and its template" : "remove it";
        if (label && text_equal(key, LABEL_SHARD_INDEX))
            check_shard_label(workload, label, findings);
        else if (in_template || on_workload)
            findings_add(findings, CHECK_NO_EFFECT, setting_field(findings->arena, workload, key),
                         mode == MODE_CLUSTER ? arena_printf(findings->arena, "%s, or " AS_REPLICATION, fix)
                                              : fix,
                         "it has no effect in mode %s", settings_mode_name(mode));
    }
    if (mode == MODE_REPLICATION && workload->settings.manage == MANAGE_HEAL)
        findings_add(findings, CHECK_NO_EFFECT, setting_field(findings->arena, workload, KEY_MANAGE),
                     "remove it, or for placement alone set it to observe",
                     "in mode replication, heal does all that full does");
}

void validate_workload_settings(const struct workload *workload, struct findings *findings)
{
    check_map(&workload->meta.annotations, "metadata", "annotations", findings);
    check_pod_metadata(&workload->template_meta, TEMPLATE_METADATA, findings);
    check_placement(workload, findings);
    check_effects(workload, findings);
}
