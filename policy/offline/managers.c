#include "policy/offline/managers.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "policy/model/keys.h"
#include "policy/offline/scripts.h"
#include "policy/startup/variables.h"

/* The gravest first. */
enum deed {
    CREATES, /* with the tool, whose grouping a layout knows */
    FORMS,
    RESHAPES,
    CHANGES_ROLES,
    SETS_PRIMARY, /* without cluster mode */
    WATCHES,      /* as a Sentinel; one in the workload's own pods has its own check */
    DEED_COUNT
};

static const struct sign {
    const char *words; /* in lower case, with single spaces */
    enum deed deed;
    bool needs_client; /* the same words may be a line of valkey.conf */
} SIGNS[] = {
    {"--cluster create", CREATES, false},
    {"cluster_creator=yes", CREATES, false},
    {"redis-trib create", FORMS, false},
    {"redis-trib.rb create", FORMS, false},
    {"cluster meet", FORMS, false},
    {"cluster addslots", FORMS, false},
    {"cluster addslotsrange", FORMS, false},
    {"cluster replicate", FORMS, false},
    {"--cluster add-node", RESHAPES, false},
    {"--cluster del-node", RESHAPES, false},
    {"--cluster rebalance", RESHAPES, false},
    {"--cluster reshard", RESHAPES, false},
    {"--cluster fix", RESHAPES, false},
    {"cluster setslot", RESHAPES, false},
    {"cluster forget", RESHAPES, false},
    {"cluster reset", RESHAPES, false},
    {"cluster failover", CHANGES_ROLES, false},
    {"sentinel failover", SETS_PRIMARY, false},
    {"replicaof", SETS_PRIMARY, true},
    {"slaveof", SETS_PRIMARY, true},
    {"failover", SETS_PRIMARY, true},
    {"--sentinel", WATCHES, false},
    {"valkey-sentinel", WATCHES, false},
    {"redis-sentinel", WATCHES, false},
    {"sentinel monitor", WATCHES, false},
};

/* What a pod does. Only a sign's own words are ever shown, as a script may hold secrets. */
struct doings {
    struct sighting {
        const struct sign *sign; /* NULL if it does not do that */
        const char *field, *origin;
    } first[DEED_COUNT];
    struct buf *text; /* all its scripts and variables, to tell whom it is aimed at */
};

/* In lower case, with one space around each word, and without quotes or a comment at its end. */
static const char *as_words(struct buf *out, struct span line)
{
    buf_clear(out);
    buf_puts(out, " ");
    for (size_t i = 0; i < line.length; i++) {
        char letter = (char)tolower((unsigned char)line.at[i]);
        bool follows_space = buf_text(out)[out->length - 1] == ' ', is_space = strchr(" \t;,()[]`", letter);
        if (letter == '#' && i && line.at[i - 1] == ' ')
            break;
        if (!strchr("\"'", letter) && !(is_space && follows_space))
            buf_add(out, is_space ? " " : &letter, 1);
    }
    buf_puts(out, " ");
    return buf_text(out);
}

static bool is_a_message(struct span line, const char *words)
{
    bool prints = text_starts_with(words, " echo ") || text_starts_with(words, " printf ") ||
                  text_starts_with(words, " log");
    for (size_t i = 0; prints && i < line.length; i++)
        prints = !strchr("|;&`", line.at[i]);
    return prints;
}

static bool shows(const char *words, const struct sign *sign)
{
    const char *from = sign->needs_client ? strstr(words, "cli ") : words;
    for (const char *at = from; at && (at = strstr(at + 1, sign->words));)
        if ((at[-1] == ' ' || (at[-1] == '_' && strchr(sign->words, '='))) && at[strlen(sign->words)] == ' ')
            return true;
    return false;
}

struct scan {
    struct reading reading;
    struct doings *doings;
    struct buf *words;
};

static void scan_script(struct scan *scan, const struct script *script, const char *field)
{
    reading_add(&scan->reading, scan->doings->text, span_of(script->text));
    for (struct span rest = span_of(script->text); rest.length;) {
        struct span line = span_cut(&rest, '\n');
        const char *words = as_words(scan->words, line);
        if (is_a_message(line, words))
            continue;
        for (const struct sign *sign = SIGNS; sign < SIGNS + COUNT_OF(SIGNS); sign++) {
            if (!shows(words, sign))
                continue;
            if (!scan->doings->first[sign->deed].sign)
                scan->doings->first[sign->deed] = (struct sighting){sign, field, script->origin};
            break;
        }
    }
}

static void scan_container(struct scan *scan, const struct container *container, json_object *object,
                           const char *field)
{
    static const char *const places[] = {"lifecycle.postStart", "lifecycle.preStop", "startupProbe",
                                         "readinessProbe", "livenessProbe"};
    struct reading *reading = &scan->reading;
    for (size_t i = 0; i <= COUNT_OF(places); i++) {
        json_object *command =
            i ? json_at(json_at(object, places[i - 1]), "exec.command") : json_member(object, "command");
        struct script *scripts;
        size_t count =
            scripts_read(reading, container, command, i ? NULL : json_member(object, "args"), &scripts);
        for (size_t j = 0; j < count; j++)
            scan_script(scan, &scripts[j],
                        i ? arena_printf(reading->arena, "%s.%s", field, places[i - 1]) : field);
    }
    /* Bitnami's entry point runs the tool when it is told so. */
    const char *creator = variables_of_server(reading, container, "CLUSTER_CREATOR");
    scan_script(scan, &(struct script){arena_printf(reading->arena, "cluster_creator=%.8s\n", creator), NULL},
                field);
    for (size_t i = 0; i < container->env_count; i++) {
        reading_add(reading, scan->doings->text, span_of(container->env[i].value));
        buf_puts(scan->doings->text, "\n");
    }
}

static const struct doings *scan_pod(struct arena *arena, const struct subject *subject)
{
    struct scan scan = {given_reading(arena, subject), ARENA_NEW(arena, struct doings, 1),
                        buf_new(arena, 2 * READING_BUDGET)};
    const struct pod_spec *spec = &subject->pod->spec;
    scan.doings->text = reading_buffer(&scan.reading);
    for (size_t i = 0;
         i < spec->init_container_count + spec->container_count && reading_spend(&scan.reading, 1); i++) {
        bool is_init = i < spec->init_container_count;
        size_t index = is_init ? i : i - spec->init_container_count;
        const char *list = is_init ? "initContainers" : "containers";
        scan_container(&scan, is_init ? &spec->init_containers[index] : &spec->containers[index],
                       json_item(json_member(subject->spec, list), index),
                       arena_printf(arena, "%s.%s[%zu]", subject->field, list, index));
    }
    return scan.doings;
}

/* `heal` leaves forming and slots to the chart, but only one layout places pods for the tool's shards. */
static bool is_in_the_way(enum deed deed, const struct settings *settings)
{
    if (settings->mode == MODE_REPLICATION)
        return deed >= SETS_PRIMARY;
    if (deed == CREATES)
        return settings->manage == MANAGE_FULL || settings->layout != LAYOUT_VALKEY_CLI;
    return deed == CHANGES_ROLES || (deed < SETS_PRIMARY && settings->manage == MANAGE_FULL);
}

static const struct sighting *gravest(const struct doings *doings, const struct settings *settings)
{
    for (enum deed deed = 0; deed < DEED_COUNT; deed++)
        if (doings->first[deed].sign && is_in_the_way(deed, settings))
            return &doings->first[deed];
    return NULL;
}

static const char *other_fix(struct arena *arena, enum deed deed, const struct subject *subject)
{
    const struct settings *settings = subject->settings;
    int shards =
        settings->shards ? settings->shards : subject->pod_count / (settings->replicas_per_shard + 1);
    if (deed >= CHANGES_ROLES)
        return "for placement alone set shardwarden.io/manage: observe";
    if (deed != CREATES || settings->layout == LAYOUT_VALKEY_CLI)
        return "leave forming and slots to it with shardwarden.io/manage: heal";
    if (settings->layout != LAYOUT_GROUPED || settings->pinned_shard != NO_INDEX || !shards)
        return "for placement alone set shardwarden.io/manage: observe";
    return arena_printf(arena, "set shardwarden.io/layout: valkey-cli and shardwarden.io/shards: \"%d\"",
                        shards);
}

static void report(const struct subject *subject, const char *field, const char *who,
                   const struct sighting *sighting, struct findings *findings)
{
    static const char *const deeds[DEED_COUNT] = {
        "forms the cluster", "forms the cluster", "changes the cluster's members or slots",
        "changes roles",     "changes roles",     "does failovers"};
    enum deed deed = sighting->sign->deed;
    const char *removal = strchr(sighting->sign->words, '=')
                              ? "remove that (cluster.init: false in Bitnami's charts)"
                              : "remove that";
    const char *fix =
        arena_printf(findings->arena, "%s, or %s", removal, other_fix(findings->arena, deed, subject));
    findings_add(findings, CHECK_SECOND_MANAGER, field, fix, "%s %s too, with `%s`%s%s", who, deeds[deed],
                 sighting->sign->words, sighting->origin ? " in " : "",
                 sighting->origin ? sighting->origin : "");
}

/* As itself, or as the stem of a pod's name: `cache`, `cache-0` and `cache-$i`, but not `cache-two`. */
static bool names(const char *text, const char *name)
{
    for (const char *at = text; !text_is_empty(name) && (at = strstr(at, name)); at++) {
        const unsigned char *after = (const unsigned char *)at + strlen(name);
        if ((at == text || (!isalnum((unsigned char)at[-1]) && at[-1] != '-')) && !isalnum(after[0]) &&
            !(after[0] == '-' && isalpha(after[1])))
            return true;
    }
    return false;
}

static bool names_object(const struct doings *doings, json_object *object)
{
    return names(buf_text(doings->text), json_text(object, "metadata.name")) ||
           names(buf_text(doings->text), json_text(object, "spec.serviceName"));
}

static const char *cluster_of(json_object *object)
{
    static const char *const maps[] = {"spec.template.metadata.labels", "spec.template.metadata.annotations",
                                       "metadata.labels", "metadata.annotations"};
    const char *cluster = NULL;
    for (size_t i = 0; i < COUNT_OF(maps) && !cluster; i++)
        cluster = json_text(json_member(json_at(object, maps[i]), LABEL_CLUSTER), "");
    return cluster;
}

static bool runs_to_an_end(const struct given_object *other)
{
    return text_ends_with(other->kind, "Job") ||
           (text_equal(other->kind, "Pod") && !cluster_of(other->object));
}

/* A Job or a Sentinel that names nobody is aimed at this cluster, unless the namespace has other servers. */
static bool is_aimed_at(const struct given_object *other, const struct subject *subject)
{
    if (names_object(other->doings, subject->object) ||
        text_equal(cluster_of(other->object), subject->settings->cluster))
        return true;
    for (size_t i = 0; i < subject->given->count; i++) {
        const struct given_object *rival = &subject->given->objects[i];
        if (rival != other && text_equal(rival->kind, "StatefulSet") &&
            text_equal(rival->namespace, subject->namespace) &&
            !text_equal(cluster_of(rival->object), subject->settings->cluster))
            return false;
    }
    return runs_to_an_end(other) || other->doings->first[WATCHES].sign;
}

static void check_others(const struct subject *subject, struct findings *findings)
{
    struct given *given = subject->given;
    for (size_t i = 0; i < given->count && findings->counts[CHECK_SECOND_MANAGER] < MAX_FINDINGS; i++) {
        struct given_object *other = &given->objects[i];
        /* A workload that opted in has its own findings. */
        if (!json_member(other->object, "spec") || !text_equal(other->namespace, subject->namespace) ||
            (cluster_of(other->object) && !runs_to_an_end(other)))
            continue;
        if (!other->doings) {
            struct subject pod = given_subject(given, given->arena, other->namespace, other->object);
            other->doings = scan_pod(given->arena, &pod);
        }
        const struct sighting *sighting = gravest(other->doings, subject->settings);
        if (sighting && is_aimed_at(other, subject))
            report(subject, "metadata.name",
                   arena_printf(findings->arena, "%.63s %.253s", other->kind, other->name), sighting,
                   findings);
    }
}

void managers_check(const struct subject *subject, struct findings *findings)
{
    if (subject->settings->manage == MANAGE_OBSERVE)
        return;
    const struct sighting *own = gravest(scan_pod(findings->arena, subject), subject->settings);
    if (own && own->sign->deed != WATCHES)
        report(subject, own->field, "it", own, findings);
    if (subject->speaks_for_cluster)
        check_others(subject, findings);
}
