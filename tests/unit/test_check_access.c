/* What `shardwarden check` makes of the ConfigMaps, Secrets and Jobs beside a workload. */
#include <glob.h>
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "server/cli/check_report.h"
#include "tests/unit/support/unit.h"

/* Every password here has the word "example". */
static const char *report_on(struct arena *arena, const char *first, const char *second, bool as_json)
{
    struct offline_check offline = {.arena = arena, .namespace = "default"};
    struct error error;
    json_object *files[] = {yaml_read(arena, span_of(first), &error),
                            yaml_read(arena, span_of(second), &error)};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!files[i] || !offline_check_preview(&offline, files[i], &error))
            fail_msg("%s: %s", error.text, first);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_true(offline_check_documents(&offline, "in.yaml", files[i], &error));
    struct buf *text = buf_new(arena, 1 << 20), *json = buf_new(arena, 1 << 20);
    check_report_text(text, &offline);
    check_report_json(json, &offline);
    assert_null(strstr(buf_text(text), "example"));
    assert_null(strstr(buf_text(json), "example"));
    return buf_text(as_json ? json : text);
}

static void no_case_shows_its_password(void **state)
{
    glob_t files;
    size_t with_password = 0;
    assert_int_equal(glob(SOURCE_DIR "/tests/cases/manifests/*.yaml", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *text = unit_read(*state, files.gl_pathv[i] + strlen(SOURCE_DIR "/"));
        if (strstr(text, "example-only")) {
            assert_contains(report_on(*state, text, "", false), "password: ");
            with_password++;
        }
    }
    globfree(&files);
    assert_true(with_password > 0);
}

struct row {
    const char *settings, *container, *beside, *says;
};

#define CONFIG_MAP(data) "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {" data "}}\n---\n"
#define SECRET(data) "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {" data "}}\n---\n"
#define CONF(lines) CONFIG_MAP("v.conf: \"cluster-enabled yes\\n" lines "\"")
#define FROM_FILE "command: [valkey-server, /conf/v.conf]"
#define PAIR SECRET("tls.crt: '-----BEGIN CERTIFICATE-----', tls.key: '-----BEGIN PRIVATE KEY-----example'")
#define CLEAN "0 refused, 0 warnings"

/* What is beside the workload comes in a later file. `container` may close the list and go on with the spec.
 */
static const char *report_on_row(struct arena *arena, const struct row *row, bool as_json)
{
    const char *workload = arena_printf(
        arena,
        "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: cache}, spec: {replicas: 6, serviceName: "
        "peers, "
        "volumeClaimTemplates: [{}], template: {metadata: {annotations: {shardwarden.io/cluster: cache, "
        "%s}}, spec: {"
        "volumes: [{name: conf, configMap: {name: conf}}, {name: login, secret: {secretName: login}}], "
        "containers: [{name: valkey, volumeMounts: [{name: conf, mountPath: /conf}, {name: login, mountPath: "
        "/login}], %s}]}}}}",
        row->settings, row->container);
    return report_on(arena, workload, row->beside, as_json);
}

static void assert_rows(struct arena *arena, const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_contains(report_on_row(arena, &rows[i], false), rows[i].says);
}

static void it_says_where_the_password_is(void **state)
{
    static const struct row rows[] = {
        {"", FROM_FILE, CONF(""), "password: none\n"},
        {"", "command: [/start]", "", "password: none in what could be read"},
        {"", FROM_FILE, "", "password: key v.conf of ConfigMap conf (not in this input)"},
        {"", FROM_FILE, CONF("include /login/auth.conf"),
         "password: key auth.conf of Secret login (not in this input)"},
        {"", FROM_FILE,
         CONF("include /login/a") "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {a: "
                                  "cmVxdWlyZXBhc3MgZXhhbXBsZQ==}}",
         "password: key a of Secret login\n"},
        {"", FROM_FILE,
         "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, namespace: other}, data: {v.conf: ''}}",
         "(not in this input)"},
        {"", "args: [--cluster-enabled, 'yes', --requirepass, example]", "",
         "password: the literal in the pod's command"},
        {"shardwarden.io/auth-user: w", FROM_FILE, CONF("user w on >example"),
         "password of user w: key v.conf of ConfigMap conf"},
        {"shardwarden.io/auth-secret: login/w", FROM_FILE, CONF(""),
         "password: key w of Secret login (not in this input)"},
        {"", FROM_FILE, CONF("tls-port 6380\\ntls-cert-file /login/a"),
         "port 6380, TLS from Secret login (not in this input)"},
        {"",
         "command: [/start], ports: [{name: valkey, containerPort: 6379}, {name: tls, containerPort: 6380}]",
         PAIR, "port 6380, TLS from Secret login\n"},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(report_on_row(*state, &rows[i], false), CLEAN);
}

#define FROM_SECRET ", envFrom: [{secretRef: {name: far}}]"
#define FROM_MAP ", envFrom: [{configMapRef: {name: far}}]"
#define WORD_IN(name) ", env: [{name: " name ", valueFrom: {secretKeyRef: {name: login, key: word}}}]"
#define START "command: [/start]"
#define SCRIPT(options) "command: [sh, -c, 'valkey-server --cluster-enabled yes " options "']"

static void no_key_is_guessed_for_variables_that_are_not_given(void **state)
{
    static const struct row rows[] = {
        {"", START FROM_SECRET WORD_IN("REDIS_PASSWORD"), "", "password: key word of Secret login (not in"},
        {"", START FROM_SECRET WORD_IN("DB_PASSWORD"), SECRET("word: example"),
         "password: key word of Secret login\n"},
        {"", START FROM_MAP WORD_IN("AUTH"), "", "password: key word of Secret login (not in"},
        {"", START FROM_SECRET, SECRET("default: example"), "password: key default of Secret login\n"},
        {"", START FROM_SECRET "}], initContainers: [{name: first" WORD_IN("PASS"), "",
         "password: key word of Secret login"},
        {"", FROM_FILE FROM_SECRET, "", "password: key v.conf of ConfigMap conf (not in"},
        {"", "args: [/conf/v.conf]" FROM_SECRET, CONF("aclfile /login/acl"),
         "password: key acl of Secret login (not in"},
        {"", SCRIPT("--requirepass $(cat /vault/word)") FROM_SECRET, "", "[hidden-password]"},
        {"", SCRIPT("--requirepass $WORD") FROM_SECRET, "", "password: key WORD of Secret far (not in"},
        {"", SCRIPT("") FROM_SECRET, "", "password: none\n"},
        {"", START FROM_SECRET, "", "password: perhaps a key of Secret far (not in this input)"},
        {"", "args: [/conf/v.conf]" FROM_SECRET, CONF(""), "password: perhaps a key of Secret far (not in"},
        {"", FROM_FILE FROM_SECRET, CONF("user default on #0123") SECRET("a: b"),
         "password: perhaps a key of Secret far"},
        {"", START FROM_SECRET ", env: [{name: REDIS_TLS_ENABLED, value: 'yes'}]", "",
         "TLS from Secret login (not in"},
        {"", START FROM_MAP, "", "password: perhaps a key of ConfigMap far (not in"},
        {"", START FROM_MAP "}], initContainers: [{name: first" FROM_SECRET, "",
         "password: perhaps a key of Secret far"},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
}

static void json_has_the_same(void **state)
{
    const struct row row = {"", FROM_FILE, CONF("tls-port 6380\\nrequirepass example") PAIR, ""};
    assert_contains(
        report_on_row(*state, &row, true),
        "\"access\":[{\"kind\":\"StatefulSet\",\"name\":\"cache\",\"container\":\"valkey\",\"port\":6380,"
        "\"tls\":true,\"tlsSecret\":\"login\",\"user\":\"default\",\"password\":\"found\","
        "\"passwordSource\":\"key v.conf of ConfigMap conf\"}]");
}

#define OTHER SECRET("other: example")

/* Each fault is followed by the input with its fix. */
static void what_bars_the_way_is_a_warning_whose_fix_passes(void **state)
{
    static const struct row rows[] = {
        {"", FROM_FILE, CONF("user default on #0123") OTHER,
         "is given only as a hash; give shardwarden a login"},
        {"shardwarden.io/auth-user: w, shardwarden.io/auth-secret: login/other", FROM_FILE,
         CONF("user default on #0123") OTHER, CLEAN},
        {"", FROM_FILE, CONF("include /vault/secrets/auth"),
         "may be in a file that no volume of the pod holds"},
        {"", "command: [sh, -c, '. /vault/env; valkey-server /conf/v.conf --requirepass $P']", CONF(""),
         "[hidden-password]"},
        {"", "command: [sh, -c, 'valkey-server /conf/v.conf --requirepass $(fetch example)']", CONF(""),
         "comes from the output of a program"},
        {"", FROM_FILE, CONF("user default off\\nuser w on >example"),
         "default user is off; set shardwarden.io/auth-user"},
        {"shardwarden.io/auth-user: w", FROM_FILE, CONF("user default off\\nuser w on >example"), CLEAN},
        {"shardwarden.io/auth-secret: login/word", FROM_FILE, CONF("") OTHER,
         "Secret login has no password under key word"},
        {"shardwarden.io/tls-secret: foreign", FROM_FILE, CONF(""), "does not refer to Secret foreign"},
        {"shardwarden.io/port: '7000'", FROM_FILE, CONF("port 7001"),
         "would dial port 7000, but the server listens on 7001; remove"},
        {"", FROM_FILE, CONF("port 7001"), CLEAN},
        {"", FROM_FILE, CONF("") PAIR, "the server has no tls-port; set shardwarden.io/tls-secret: none"},
        {"shardwarden.io/tls-secret: none", FROM_FILE, CONF("") PAIR, CLEAN},
        {"", FROM_FILE, CONF("port 0\\ntls-port 6379") OTHER, "takes no plaintext"},
        {"shardwarden.io/tls-secret: login", FROM_FILE, CONF("port 0\\ntls-port 6379") PAIR, CLEAN},
        {"", FROM_FILE, CONF("protected-mode yes"), "takes only local clients"},
        {"", FROM_FILE, CONF("protected-mode yes\\nrequirepass example"), CLEAN},
        {"", FROM_FILE, CONF("bind 127.0.0.1 -::1"),
         "only on loopback, so neither shardwarden nor its peers reach it; set bind * -::*"},
        {"", FROM_FILE, CONF("bind 127.0.0.1 -::1\\nbind * -::*"), CLEAN},
        {"", "command: [sh, -c, 'valkey-server /conf/v.conf --bind 127.0.0.1 $(hostname -i)']",
         CONF("bind ::1"), CLEAN},
        {"", "command: [sh, -c, 'valkey-server /conf/v.conf $(flags)']", CONF("bind ::1"), CLEAN},
        {"", FROM_FILE, CONF("rename-command info example"), "renames INFO, which shardwarden needs; remove"},
        {"", FROM_FILE, CONF("rename-command CLUSTER ''"), "renames CLUSTER"},
        {"", FROM_FILE, CONF("rename-command CONFIG ''"), CLEAN},
        {"shardwarden.io/mode: replication", FROM_FILE, CONFIG_MAP("v.conf: rename-command CLUSTER example"),
         CLEAN},
        {"", FROM_FILE, CONFIG_MAP("v.conf: ''"), "leaves cluster mode off"},
        {"shardwarden.io/mode: replication", FROM_FILE, CONFIG_MAP("v.conf: ''"), CLEAN},
        {"shardwarden.io/mode: replication", FROM_FILE, CONF(""), "turns cluster mode on"},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(report_on_row(*state, &rows[i], false), "1 accepted, 0 refused");
}

static void a_secret_that_becomes_a_name_is_not_shown(void **state)
{
    static const struct row rows[] = {
        {"", "command: [sh, -c, 'valkey-server /conf/$(cat /login/other)']", OTHER,
         "a key of ConfigMap conf"},
        {"",
         "command: [sh, -c, 'valkey-server --cluster-enabled yes --requirepass $(cat /$(cat /login/other))']",
         OTHER, "[hidden-password]"},
        {"", "command: [valkey-server, /login/v]", SECRET("v: include /conf/example"),
         "a key of ConfigMap conf"},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
}

#define JOB(script)                                                                                  \
    "{apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: {spec: {containers: " \
    "[{command: [sh, -c, \"" script "\"]}]}}}}\n---\n"
#define RIVAL                                                                                        \
    "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: cache-two}, spec: {template: {spec: " \
    "{containers: []}}}}\n"
#define CREATE "valkey-cli -a example --cluster create"
#define SERVER "args: [--cluster-enabled, 'yes']"
#define TOOL_LAYOUT "shardwarden.io/layout: valkey-cli, shardwarden.io/shards: '3'"

static void whatever_else_manages_the_cluster_is_named(void **state)
{
    static const struct row rows[] = {
        {"", SERVER, JOB(CREATE), "Job job forms the cluster too"},
        {TOOL_LAYOUT, SERVER, JOB(CREATE), CLEAN},
        {TOOL_LAYOUT ", shardwarden.io/manage: full", SERVER, JOB(CREATE),
         "shardwarden.io/manage: heal [second-manager]"},
        {"shardwarden.io/manage: heal", SERVER, JOB(CREATE), "shardwarden.io/layout: valkey-cli"},
        {"shardwarden.io/manage: observe", SERVER, JOB(CREATE), CLEAN},
        {"", SERVER, JOB("valkey-cli \\\\\\n --cluster \\\\\\n rebalance"),
         "members or slots too, with `--cluster rebalance`"},
        {"shardwarden.io/manage: heal", SERVER, JOB("valkey-cli --cluster rebalance"), CLEAN},
        {"", SERVER,
         JOB("# " CREATE "\\necho run cluster meet by hand\\nvalkey-cli cluster info # cluster reset"),
         CLEAN},
        {"", SERVER, JOB(CREATE " cache-two-0:6379") RIVAL, CLEAN},
        {"", SERVER, JOB(CREATE " $i.peers:6379") RIVAL, "[second-manager]"},
        {"", SERVER,
         "{apiVersion: batch/v1, kind: CronJob, metadata: {name: j}, spec: {jobTemplate: {spec: {template: "
         "{spec: "
         "{containers: [{args: [--cluster, fix]}]}}}}}}",
         "CronJob j changes"},
        {"", SERVER ", lifecycle: {preStop: {exec: {command: [valkey-cli, CLUSTER, FAILOVER]}}}", "",
         "containers[0].lifecycle.preStop: it changes roles too"},
        {"", SERVER "}, {name: side, command: [sh, -c, 'valkey-cli cluster meet $IP 6379']", "",
         "containers[1]: it forms"},
        {"", SERVER "}], initContainers: [{command: [valkey-cli, cluster, forget]", "",
         "initContainers[0]: it changes"},
        {"", "env: [{name: REDIS_CLUSTER_CREATOR, value: 'yes'}]", "", "cluster.init: false"},
        {"", SERVER ", lifecycle: {postStart: {exec: {command: [/conf/a.sh]}}}",
         CONFIG_MAP("a.sh: '. $DIR/b.sh', b.sh: '" CREATE "', c.sh: 'cluster reset'"),
         "`--cluster create` in key b.sh of ConfigMap conf"},
        {"", SERVER, CONFIG_MAP("unused.sh: '" CREATE "'"), CLEAN},
        {"shardwarden.io/mode: replication", "args: [--replicaof, cache-0, '6379']", "", CLEAN},
        {"shardwarden.io/mode: replication", "args: []", JOB("redis-cli -h cache-1 SLAVEOF no one"),
         "changes roles too, with `slaveof`"},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
}

#define PROBE SERVER ", readinessProbe: {exec: {command: [sh, -c, /conf/ready.sh]}}"
#define STATE "valkey-cli cluster info | grep -q cluster_state:ok"

static void a_probes_script_is_refused_only_if_it_cannot_pass_alone(void **state)
{
    static const struct row rows[] = {
        {"", PROBE, CONFIG_MAP("ready.sh: \"#!/bin/sh\\n# if formed\\n" STATE "\\n\""),
         "1 refused, 0 warnings"},
        {"", PROBE, CONFIG_MAP("ready.sh: \"" STATE " || exit 1\\necho ready\""), "1 refused, 0 warnings"},
        {"", PROBE, CONFIG_MAP("ready.sh: \"" STATE "\\nvalkey-cli ping\""), "0 refused, 1 warning"},
        {"", PROBE, CONFIG_MAP("ready.sh: \"if test -f formed; then " STATE "; fi\""),
         "0 refused, 1 warning"},
        {"", PROBE, CONFIG_MAP("ready.sh: \"# " STATE "\\nvalkey-cli ping\""), CLEAN},
        {"", PROBE, "", CLEAN},
    };
    assert_rows(*state, rows, COUNT_OF(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(no_case_shows_its_password),
        ARENA_TEST(it_says_where_the_password_is),
        ARENA_TEST(no_key_is_guessed_for_variables_that_are_not_given),
        ARENA_TEST(json_has_the_same),
        ARENA_TEST(what_bars_the_way_is_a_warning_whose_fix_passes),
        ARENA_TEST(a_secret_that_becomes_a_name_is_not_shown),
        ARENA_TEST(whatever_else_manages_the_cluster_is_named),
        ARENA_TEST(a_probes_script_is_refused_only_if_it_cannot_pass_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
