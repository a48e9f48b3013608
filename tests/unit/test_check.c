/* `shardwarden check`, from text to report. */
#include <glob.h>
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "server/cli/check_report.h"
#include "tests/unit/support/unit.h"

/* Its annotations start on line 10. */
#define SET(name, replicas, annotations)                                                   \
    "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: " name "}\nspec:\n"          \
    "  replicas: " replicas "\n  volumeClaimTemplates: [{}]\n  template:\n    metadata:\n" \
    "      annotations:\n" annotations
#define SETTING(text) "        shardwarden.io/" text "\n"
#define CACHE SETTING("cluster: cache")

static const char *run(struct arena *arena, const char *text,
                       void (*report)(struct buf *, const struct offline_check *))
{
    struct offline_check offline = {.arena = arena, .namespace = "default"};
    struct buf *out = buf_new(arena, 1 << 20);
    struct error error;
    json_object *documents = yaml_read(arena, span_of(text), &error);
    if (!documents || !offline_check_documents(&offline, "in.yaml", documents, &error))
        return arena_printf(arena, "unreadable: %s", error.text);
    report(out, &offline);
    return buf_text(out);
}

static const char *check(struct arena *arena, const char *text)
{
    return run(arena, text, check_report_text);
}

static void the_report_has_lines_and_positions(void **state)
{
    assert_string_equal(
        check(*state, "Pulled: example.com/chart:1\nDigest: sha256:0\n---\n" SET("cache", "2", CACHE)),
        "in.yaml:8: warning: StatefulSet cache: spec.replicas: with 1 shard Valkey has no majority to fail "
        "over by "
        "itself; use 3 shards or more [few-shards]\n\n"
        "Cluster default/cache: 1 shard, layout grouped, manage full\n"
        "  MEMBER   SHARD  NODE INDEX\n"
        "  cache-0  0      0\n"
        "  cache-1  0      1\n\n"
        "1 accepted, 0 refused, 1 warning.\n");
}

static void json_has_the_same_findings(void **state)
{
    struct error error;
    const char *text = run(*state, SET("cache", "7", CACHE), check_report_json);
    json_object *report = json_parse(*state, span_of(text), NULL, &error);
    json_object *finding = json_item(json_member(report, "findings"), 0);
    assert_false(json_is_true(report, "accepted"));
    assert_string_equal(json_text(finding, "id"), "partial-shard");
    assert_string_equal(json_text(finding, "fix"), "set spec.replicas to 6 or 8");
    assert_int_equal(json_int(finding, "line", 0), 5);
}

static void unquoted_values_are_told_to_be_quoted(void **state)
{
    const char *report =
        check(*state, SET("cache", "6", CACHE SETTING("replicas-per-shard: 1") SETTING("zone-spread: off")));
    assert_contains(report, "in.yaml:11: refused: ");
    assert_contains(report, "it is a number; quote it [not-a-string]");
    assert_contains(report, "it is a boolean; quote it [not-a-string]");
    assert_null(strstr(report, "bad-value"));
    report = check(*state, SET("cache", "'6'", CACHE));
    assert_contains(report, "without quotes [wrong-type]");
    assert_null(strstr(report, "partial-shard"));
}

static void it_says_when_nothing_opted_in(void **state)
{
    assert_contains(check(*state, "apiVersion: v1\nkind: Service\n"), "Nothing opted in: among 1 object,");
    const char *report = check(*state, SET("cache", "6", SETTING("clustr: cache") SETTING("shards: '3'")));
    assert_contains(report, "did you mean shardwarden.io/cluster?");
    assert_contains(report, "[not-opted-in]");
    assert_contains(report, "Nothing opted in");
}

static void lists_are_opened_and_other_kinds_skipped(void **state)
{
    static const char item[] = "metadata: {name: c}, spec: {replicas: 6, template: {metadata: {labels: "
                               "{shardwarden.io/cluster: c}}}}";
    assert_contains(
        check(*state,
              arena_printf(*state, "{apiVersion: apps/v1, kind: StatefulSetList, items: [{%s}]}", item)),
        "c-5");
    assert_contains(
        check(*state, arena_printf(*state,
                                   "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: List, items: "
                                   "[{apiVersion: apps/v1, kind: StatefulSet, %s}]}]}",
                                   item)),
        "c-5");
    assert_contains(
        check(*state, arena_printf(*state, "{apiVersion: example.com/v1, kind: StatefulSet, %s}", item)),
        "Nothing was checked");
}

static void what_is_no_object_is_unreadable(void **state)
{
    assert_contains(check(*state, "# values\nreplicas: 3\n"),
                    "unreadable: line 2: this is not a Kubernetes object");
    assert_contains(check(*state, "just some text"), "unreadable: line 1");
    assert_contains(check(*state, "- apiVersion: v1\n  kind: Pod\n"), "unreadable: line 1");
}

static void a_record_in_the_input_is_honoured(void **state)
{
    const char *report = check(
        *state, SET("cache", "6",
                    CACHE) "---\napiVersion: v1\nkind: ConfigMap\n"
                           "metadata: {name: shardwarden-cache, labels: {shardwarden.io/record: cache}}\n"
                           "data: {record.json: '{\"format\": 1, \"formed\": true, \"members\": "
                           "[{\"name\": \"cache-0\", \"shard\": 2, \"nodeIndex\": 1}]}'}\n");
    assert_contains(report, "cache-0  2      1");
    assert_contains(report, "cache-5  2      0");
}

static void a_missing_workload_is_pointed_out(void **state)
{
    assert_contains(check(*state, SET("c-leader", "3", CACHE SETTING("layout: leader-follower"))),
                    "Shard 0 has 1 of its 2 members in this input.");
}

static void values_stay_text(void **state)
{
    const char *report = check(*state, SET("\"a\\e[2J\"", "6", CACHE SETTING("layout: \"\\e[31m\\nx\"")));
    assert_null(strchr(report, '\x1b'));
    assert_contains(report, "\\x1b[31m\\x0ax");
}

static void the_examples_pass_without_a_warning(void **state)
{
    glob_t files;
    assert_int_equal(glob(SOURCE_DIR "/manifests/examples/*.yaml", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *report = check(*state, unit_read(*state, files.gl_pathv[i] + strlen(SOURCE_DIR "/")));
        assert_contains(report, " accepted, 0 refused, 0 warnings.");
        assert_null(strstr(report, "in this input"));
    }
    globfree(&files);
}

static void the_reference_lists_the_table(void **state)
{
    static const char *const modes[] = {
        [IN_CLUSTER] = "cluster", [IN_REPLICATION] = "replication", [IN_BOTH] = "both"};
    const char *rows[2] = {"|---|---|---|\n", "|---|---|---|\n"};
    for (const struct check *row = check_table; row < check_table + CHECK_COUNT; row++)
        rows[row->refuses] = arena_printf(*state, "%s| `%s` | %s | %s |\n", rows[row->refuses], row->id,
                                          modes[row->modes], row->summary);
    for (size_t i = 0; i < 2; i++)
        assert_contains(unit_read(*state, "docs/checks.md"), arena_printf(*state, "%s\n", rows[i]));
}

static const char *check_container(struct arena *arena, const char *container)
{
    return check(arena,
                 arena_printf(arena, SET("cache", "6", CACHE) "    spec:\n      containers:\n      - %s\n",
                              container));
}

static void cluster_mode_is_off_only_where_all_flags_show(void **state)
{
    static const struct {
        const char *command;
        bool off;
    } rows[] = {
        {"valkey-server, --requirepass, $(PASSWORD)", true},
        {"sh, -c, exec valkey-server --appendonly yes", true},
        {"/bin/bash, -e, -c, \"valkey-server \\\\\\n --requirepass \\\"$PASSWORD\\\"\\n\"", true},
        {"sh, -ec, redis-server", true},
        {"valkey-server, $(FLAGS)", false},
        {"valkey-server, --appendonly, 'yes', $(FLAGS)", false},
        {"valkey-server, --$(FLAG), 'yes'", false},
        {"valkey-server, --cluster-enabled, $(MODE)", false},
        {"sh, -c, valkey-server --port 6379 $FLAGS", false},
        {"sh, -c, valkey-server /etc/valkey.conf", false},
        {"sh, -c, valkey-server --port 6379 - </etc/valkey.conf", false},
        {"sh, -c, valkey-server --version; exec start.sh", false},
        {"sh, -c, \"valkey-server --version\\nstart.sh\"", false},
        {"sh, valkey-server", false},
        {"sh, -c", false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *report = check_container(*state, arena_printf(*state, "command: [%s]", rows[i].command));
        assert_contains(report, rows[i].off ? "[cluster-mode-off]" : "1 accepted, 0 refused, 0 warnings");
    }
}

#define REPLICATED CACHE SETTING("mode: replication")

static void mode_replication_is_refused_only_on_a_sure_sign(void **state)
{
    static const char on[] = "[cluster-mode-on]", sentinel[] = "[sentinel]", none[] = "0 refused, 0 warnings";
    static const struct {
        const char *container, *outcome;
    } rows[] = {
        {"args: [/etc/valkey.conf, --cluster-enabled, 'yes']", on},
        {"command: [sh, -c, 'cd /data && exec valkey-server --cluster-enabled yes']", on},
        {"env: [{name: REDIS_CLUSTER_ENABLED, value: 'yes'}]", on},
        {"env: [{name: VALKEY_EXTRA_FLAGS, value: --cluster-enabled yes}]", on},
        {"args: [--cluster-enabled, $(MODE)]", none},
        {"args: [--cluster-enabled, 'yes', --cluster-enabled, 'no']", none},
        {"command: [sh, -c, 'if test $C; then F=\"--cluster-enabled yes\"; fi; valkey-server $F']", none},
        {"name: sentinel", sentinel},
        {"image: 'example.com:5000/bitnami/redis-sentinel:8@sha256:0'", sentinel},
        {"command: [/usr/bin/redis-sentinel, /etc/sentinel.conf]", sentinel},
        {"command: [valkey-server, /etc/watch.conf, --sentinel]", sentinel},
        {"command: [bash, -c, /opt/scripts/start-sentinel.sh]", sentinel},
        {"{name: was-sentinel, image: example.com/valkey-sentinel/valkey}", none},
        {"command: [valkey-server, /etc/no-sentinel.conf]", none},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(
            check(*state,
                  arena_printf(*state,
                               SET("cache", "3", REPLICATED) "    spec:\n      containers:\n      - %s\n",
                               rows[i].container)),
            rows[i].outcome);
}

static void a_replica_of_a_host_is_pointed_to_mode_replication(void **state)
{
    assert_contains(check_container(*state, "args: [/etc/valkey.conf, --replicaof, cache-0, '6379']"),
                    "set shardwarden.io/mode: replication");
    assert_contains(check_container(*state, "args: [/etc/valkey.conf, --replicaof, 'no', one]"),
                    "0 refused, 0 warnings");
}

static void a_primary_with_replicas_is_reported_as_such(void **state)
{
    static const char input[] =
        SET("cache-primary", "1", REPLICATED) "---\n" SET("cache-replicas", "2", REPLICATED);
    assert_string_equal(check(*state, input),
                        "Cluster default/cache: a primary and 2 replicas, mode replication, manage full\n"
                        "  MEMBER            NODE INDEX\n"
                        "  cache-primary-0   0\n"
                        "  cache-replicas-0  2\n"
                        "  cache-replicas-1  1\n"
                        "  Services: cache-rw for the primary, cache-ro for the replicas in sync\n\n"
                        "2 accepted, 0 refused, 0 warnings.\n");
    assert_contains(run(*state, input, check_report_json), "\"mode\":\"replication\"");
    assert_contains(check(*state, SET("cache-primary", "1", REPLICATED)),
                    "The primary has no replica in this input.");
}

static void a_probe_is_refused_only_if_it_cannot_pass_alone(void **state)
{
    static const char refused[] = "1 refused, 0 warnings", warned[] = "0 refused, 1 warning",
                      silent[] = "0 refused, 0 warnings";
    static const struct {
        const char *script, *totals;
    } rows[] = {
        {"valkey-cli cluster info | grep -q state:ok", refused},
        {"valkey-cli CLUSTER INFO | grep -q cluster_state:ok || exit 1", refused},
        {"valkey-cli cluster info | grep -Eq 'cluster_state:ok|cluster_slots_assigned:0'", warned},
        {"valkey-cli cluster info | grep -q cluster_state:ok || test ! -f /data/formed", warned},
        {"if test -f /data/formed; then valkey-cli cluster info | grep state:ok; fi", warned},
        {"valkey-cli cluster info | grep -q cluster_state", warned},
        {"status | grep state:ok", silent},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *probe =
            arena_printf(*state, "readinessProbe: {exec: {command: [sh, -c, \"%s\"]}}", rows[i].script);
        assert_contains(check_container(*state, probe), rows[i].totals);
    }
}

static void the_pod_spec_has_its_types_checked(void **state)
{
    static const struct {
        const char *spec, *finding;
    } rows[] = {
        {"containers: [{command: [valkey-server, --cluster-enabled, yes]}]",
         "containers[0].command[2]: the value must be a string, but without quotes it is a boolean"},
        {"initContainers: [{}, {args: [--port, 6379]}]",
         "initContainers[1].args[1]: the value must be a string"},
        {"containers: [{env: [{name: A, value: no}]}]", "env[0].value: the value must be a string"},
        {"containers: [{livenessProbe: {exec: {command: [sleep, 1]}}}]",
         "exec.command[1]: the value must be a string"},
        {"nodeSelector: {ssd: true}", "nodeSelector[ssd]: the value must be a string"},
        {"nodeName: 7", "nodeName: the value must be a string"},
        {"topologySpreadConstraints: [{labelSelector: {matchLabels: {v: 1}}}]",
         "matchLabels[v]: the value must be a string"},
        {"containers: {name: valkey}", "spec.template.spec.containers: it must be a list"},
        {"containers: [{command: valkey-server}]", "command: it must be a list"},
        {"containers: [{env: [A=1]}]", "env[0]: it must be a mapping"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *report =
            check(*state, arena_printf(*state, SET("cache", "6", CACHE) "    spec: {%s}\n", rows[i].spec));
        assert_contains(report, rows[i].finding);
        assert_contains(report, "in.yaml:11: refused: ");
    }
    assert_contains(check(*state, SET("cache", "6", CACHE) "  selector: {matchLabels: {v: 1}}\n"),
                    "spec.selector.matchLabels[v]: the value must be a string");
    assert_contains(check(*state, "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {nodeName: 1}\n"),
                    " spec.nodeName: the value must be a string");
    assert_contains(check_container(*state, "{args: null, env: [{name: A, value: null}], ports: []}"),
                    "0 refused");
}

#define RUNNING "status: {replicas: 6}\n---\n"
#define TIED "    spec: {nodeName: node1}\n"
#define RECORD                                                                                              \
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shardwarden-cache, labels: {shardwarden.io/record: " \
    "cache}}\n"                                                                                             \
    "data: {record.json: '{\"format\": 1, \"formed\": true, \"members\": "                                  \
    "[{\"name\": \"cache-4\", \"shard\": 2, \"nodeIndex\": 0, \"holdsSlots\": true}, "                      \
    "{\"name\": \"cache-5\", \"shard\": 2, \"nodeIndex\": 1}]}'}\n---\n"

static void what_runs_is_not_judged_as_new(void **state)
{
    assert_contains(check(*state, SET("cache", "6", CACHE) TIED RUNNING SET("cache", "6", CACHE) TIED),
                    "2 accepted, 0 refused, 2 warnings");
    assert_contains(check(*state, SET("cache, uid: a", "6", CACHE SETTING("shards: '4'"))),
                    "1 accepted, 0 refused");
    assert_contains(check(*state, RECORD SET("cache", "4", CACHE) RUNNING SET("cache", "4", CACHE)),
                    "2 accepted, 0 refused");

    /* Generated manifests, and an edited copy of what runs. */
    assert_contains(check(*state, SET("cache", "6", CACHE) TIED "status: {}\n"), "1 refused");
    assert_contains(
        check(*state, SET("cache", "6", CACHE) TIED "status: {replicas: 0, availableReplicas: 0}\n"),
        "1 refused");
    assert_contains(check(*state, SET("cache", "6", CACHE) RUNNING SET("cache", "6", CACHE) TIED RUNNING),
                    "1 accepted, 1 refused");
}

static void a_workload_that_did_not_opt_in_is_an_earlier_version(void **state)
{
    assert_contains(check(*state, SET("cache", "6", "") RUNNING SET("cache", "6", CACHE)),
                    "[unrecorded-adoption]");
    assert_contains(check(*state, SET("cache", "6", "") "---\n" SET("cache", "6", CACHE)), "0 warnings");
}

static void an_upgrade_keeps_what_was_annotated_by_hand(void **state)
{
    static const struct {
        const char *metadata, *outcome;
    } rows[] = {
        {"annotations: {shardwarden.io/manage: heal}", "[slots-dropped]"},
        {"annotations: {shardwarden.io/manage: heal, kubectl.kubernetes.io/last-applied-configuration: "
         "'{\"metadata\": {\"annotations\": {\"shardwarden.io/manage\": \"heal\"}}}'}",
         "manage full"},
        {"annotations: {shardwarden.io/manage: heal}, managedFields: [{manager: helm, fieldsV1: "
         "{'f:metadata': {'f:annotations': {'f:shardwarden.io/manage': {}}}}}]",
         "manage full"},
        {"annotations: {shardwarden.io/manage: heal}, managedFields: [{manager: kubectl-annotate, fieldsV1: "
         "{'f:metadata': {'f:annotations': {'f:shardwarden.io/manage': {}}}}}]",
         "[slots-dropped]"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *input = arena_printf(
            *state, RECORD SET("cache, %s", "6", CACHE) RUNNING SET("cache", "4", CACHE), rows[i].metadata);
        assert_contains(check(*state, input), rows[i].outcome);
    }
    /* Between two manifests, it is a removal. */
    assert_contains(check(*state, SET("cache, annotations: {shardwarden.io/manage: heal}", "6",
                                      CACHE) "---\n" SET("cache", "6", CACHE)),
                    "manage full");
}

static void other_kinds_that_opt_in_are_named(void **state)
{
    static const char input[] = "apiVersion: %s\nkind: %s\nmetadata: {name: c%s}\n"
                                "spec: {template: {metadata: {annotations: {shardwarden.io/cluster: c}}}}\n";
    const char *daemons = arena_printf(*state, input, "apps/v1", "DaemonSet", "");
    assert_contains(check(*state, daemons), "in.yaml:2: skipped: DaemonSet c of apps/v1: ");
    assert_contains(check(*state, daemons), "Nothing was checked");
    assert_contains(run(*state, daemons, check_report_json),
                    "\"skipped\":[{\"file\":\"in.yaml\",\"line\":2,");
    assert_contains(check(*state, arena_printf(*state, input, "apps.kruise.io/v1beta1", "StatefulSet", "")),
                    "skipped: StatefulSet c of apps.kruise.io/v1beta1: ");
    assert_null(
        strstr(check(*state, arena_printf(*state, input, "apps/v1", "ReplicaSet", ", ownerReferences: [{}]")),
               "skipped"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_report_has_lines_and_positions),
        ARENA_TEST(json_has_the_same_findings),
        ARENA_TEST(unquoted_values_are_told_to_be_quoted),
        ARENA_TEST(it_says_when_nothing_opted_in),
        ARENA_TEST(lists_are_opened_and_other_kinds_skipped),
        ARENA_TEST(what_is_no_object_is_unreadable),
        ARENA_TEST(a_record_in_the_input_is_honoured),
        ARENA_TEST(a_missing_workload_is_pointed_out),
        ARENA_TEST(values_stay_text),
        ARENA_TEST(the_examples_pass_without_a_warning),
        ARENA_TEST(the_reference_lists_the_table),
        ARENA_TEST(cluster_mode_is_off_only_where_all_flags_show),
        ARENA_TEST(mode_replication_is_refused_only_on_a_sure_sign),
        ARENA_TEST(a_replica_of_a_host_is_pointed_to_mode_replication),
        ARENA_TEST(a_primary_with_replicas_is_reported_as_such),
        ARENA_TEST(a_probe_is_refused_only_if_it_cannot_pass_alone),
        ARENA_TEST(the_pod_spec_has_its_types_checked),
        ARENA_TEST(what_runs_is_not_judged_as_new),
        ARENA_TEST(a_workload_that_did_not_opt_in_is_an_earlier_version),
        ARENA_TEST(an_upgrade_keeps_what_was_annotated_by_hand),
        ARENA_TEST(other_kinds_that_opt_in_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
