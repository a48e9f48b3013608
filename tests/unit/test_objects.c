/* Settings, pods and workloads, as they are decoded. */
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/model/keys.h"
#include "policy/model/workload.h"
#include "tests/unit/support/unit.h"

/* Through the shape, so that a field that it lacks is noticed. */
static json_object *pruned(struct arena *arena, const char *yaml, const struct json_shape *shape)
{
    struct error error;
    json_object *documents = yaml_read(arena, span_of(yaml), &error);
    if (!documents)
        fail_msg("%s", error.text);
    return json_parse(arena, span_of(json_object_to_json_string(json_item(documents, 0))), shape, &error);
}

static const struct workload *workload_of(struct arena *arena, enum workload_kind kind, const char *yaml)
{
    return workload_decode(arena, kind, pruned(arena, yaml, workload_shape));
}

static struct settings settings_of(struct arena *arena, const char *own, const char *labels,
                                   const char *annotations)
{
    const char *yaml = arena_printf(arena,
                                    "metadata: {annotations: {%s}}\n"
                                    "spec: {template: {metadata: {labels: {%s}, annotations: {%s}}}}",
                                    own, labels, annotations);
    return workload_of(arena, WORKLOAD_STATEFULSET, yaml)->settings;
}

#define OPT_IN "shardwarden.io/cluster: cache"

static void defaults_apply_to_what_is_absent_or_bad(void **state)
{
    struct settings settings = settings_of(*state, "", OPT_IN, "shardwarden.io/max-skew: many");
    assert_string_equal(settings.cluster, "cache");
    assert_int_equal(settings.replicas_per_shard, 1);
    assert_int_equal(settings.shards, 0);
    assert_int_equal(settings.max_skew, 1);
    assert_int_equal(settings.manage, MANAGE_FULL);
    assert_int_equal(settings.node_spread, SPREAD_REQUIRED);
    assert_int_equal(settings.zone_spread, SPREAD_PREFERRED);
    assert_int_equal(settings.pinned_shard, NO_INDEX);
    assert_true(settings.takeover_after_ms == TAKEOVER_NEVER);
    assert_string_equal(settings.zone_keys, LABEL_ZONE);
    assert_string_equal(settings.controller, "default");
    assert_string_equal(settings.auth_secret, "");
    assert_string_equal(settings_of(*state, "", "", "").cluster, "");
}

static void only_live_keys_win_on_the_workload(void **state)
{
    struct settings settings =
        settings_of(*state, "shardwarden.io/shards: '4', shardwarden.io/zone-spread: required", OPT_IN,
                    "shardwarden.io/shards: '3'");
    assert_int_equal(settings.shards, 4);
    assert_int_equal(settings.template_shards, 3);
    assert_int_equal(settings.zone_spread, SPREAD_PREFERRED);
}

static void manage_follows_the_layout_the_operator_and_adoption(void **state)
{
    static const struct {
        const char *own, *labels, *annotations;
        enum manage manage;
    } rows[] = {
        {"", OPT_IN, "shardwarden.io/layout: valkey-cli", MANAGE_HEAL},
        {"", OPT_IN, "shardwarden.io/layout: valkey-cli, shardwarden.io/manage: full", MANAGE_FULL},
        {"shardwarden.io/manage: full", OPT_IN, "shardwarden.io/layout: valkey-cli", MANAGE_FULL},
        {"shardwarden.io/manage: full", OPT_IN, "redis.opstreelabs.in: 'true'", MANAGE_OBSERVE},
        {"", "app.kubernetes.io/managed-by: valkey-operator", OPT_IN, MANAGE_OBSERVE},
        {"", "app.kubernetes.io/managed-by: Helm", OPT_IN, MANAGE_FULL},
        {OPT_IN ", shardwarden.io/manage: full", "", "", MANAGE_OBSERVE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(settings_of(*state, rows[i].own, rows[i].labels, rows[i].annotations).manage,
                         rows[i].manage);
}

static void a_pause_keeps_the_guards_that_the_template_has(void **state)
{
    static const struct {
        const char *annotations;
        enum manage manage;
    } rows[] = {
        {"", MANAGE_FULL},
        {"shardwarden.io/manage: heal", MANAGE_HEAL},
        {"shardwarden.io/manage: observe", MANAGE_FULL},
        {"shardwarden.io/layout: valkey-cli", MANAGE_HEAL},
        {"redis.opstreelabs.in: 'true'", MANAGE_OBSERVE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct settings settings =
            settings_of(*state, "shardwarden.io/manage: paused", OPT_IN, rows[i].annotations);
        assert_int_equal(settings.manage, rows[i].manage);
        assert_int_equal(settings.paused, rows[i].manage != MANAGE_OBSERVE);
    }
    assert_true(settings_of(*state, "", OPT_IN, "shardwarden.io/manage: paused").paused);
    assert_false(
        settings_of(*state, "shardwarden.io/manage: full", OPT_IN, "shardwarden.io/manage: paused").paused);
}

static void values_are_checked(void **state)
{
    static const struct {
        const char *name, *good, *bad; /* separated by | */
    } rows[] = {
        {"cluster", "a|my.cache-1",
         "|A|a_b|-a|a..b|a.-b|a b|aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"},
        {"replicas-per-shard", "0|99", "|-1|-0|01|100|1.0| 1|+1|99999999999999999999"},
        {"zone-keys", "a|example.com/rack, b", "|,|a,,b|a,a|/a|a/|a/b/c|a,b,c,d,e,f,g,h,i"},
        {"wait-for-zone", "true|false", "|yes|True"},
        {"takeover-after", "never|1s|1m30s|24h", "|30|0s|25h|-1s"},
        {"port", "1|65535", "0|65536|valkey"},
        {"auth-secret", "valkey/password|a.b/.KEY_1", "valkey|/password|valkey/|a/b/c"},
        {"auth-user", "default|Ops@example", "|two words"},
        {"tls-secret", "none|valkey-tls", "|a/b"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct setting *setting = setting_find(arena_printf(*state, KEY_PREFIX "%s", rows[i].name));
        for (int good = 0; good < 2; good++) {
            for (struct span rest = span_of(good ? rows[i].good : rows[i].bad); rest.length;) {
                struct span value = span_cut(&rest, '|');
                if (setting_accepts(setting, arena_strndup(*state, value.at, value.length)) != good)
                    fail_msg("%s is wrong about \"%.*s\"", setting->key, SPAN_ARGS(value));
            }
        }
    }
}

static void the_reference_has_every_setting_and_its_default(void **state)
{
    const char *page = unit_read(*state, "docs/settings.md");
    for (size_t i = 0; i < settings_table_size; i++) {
        const struct setting *setting = &settings_table[i];
        struct span name = span_of(setting->key);
        span_skip(&name, KEY_PREFIX);
        const char *fallback = setting->fallback ? arena_printf(*state, "`%s`", setting->fallback) : "";
        assert_contains(page, arena_printf(*state, "\n| `%s` | %s | %s", name.at,
                                           setting->live ? "yes" : "no", fallback));
    }
    size_t rows = 0;
    for (const char *row = strstr(page, "\n| `"); row; row = strstr(row + 1, "\n| `"))
        rows++;
    assert_int_equal(rows, settings_table_size);
}

static void a_pod_is_decoded(void **state)
{
    const struct pod *pod = pod_decode(
        *state,
        pruned(*state,
               "metadata:\n"
               "  labels: {" OPT_IN ", valkey.io/shard-index: '2', pod-template-hash: 5d4f}\n"
               "  annotations: {large: unread}\n"
               "  ownerReferences: [{kind: ReplicaSet, name: cache-2-0-5d4f, controller: true}]\n"
               "spec:\n"
               "  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [\n"
               "    {topologyKey: kubernetes.io/hostname,\n"
               "     labelSelector: {matchLabels: {" OPT_IN ", valkey.io/shard-index: '1'}}}]}}\n"
               "  containers: [{name: valkey, command: [sh], args: [run],\n"
               "                env: [{name: P, valueFrom: {secretKeyRef: {name: s, key: k}}}]}]\n"
               "  volumes: [{name: both, projected: {sources: [{secret: {name: a}}, {configMap: {}},\n"
               "                                               {secret: {name: b, items: [{key: k, path: "
               "p}]}}]}}]\n"
               "status: {conditions: [{type: PodScheduled, status: 'False', message: no room}]}",
               pod_shape));
    assert_string_equal(pod->member, "cache-2-0");
    assert_int_equal(pod->meta.annotations.count, 0);
    assert_int_equal(pod->shard, 2);
    assert_int_equal(pod->node_index, NO_INDEX);
    assert_int_equal(pod->rule_shard, 1);
    assert_false(pod->has_node_rule);
    assert_string_equal(pod->spec.containers[0].words[1], "run");
    assert_string_equal(pod->spec.containers[0].env[0].key, "k");
    assert_int_equal(pod->spec.volume_count, 2);
    assert_string_equal(pairs_get(&pod->spec.volumes[1].items, "k"), "p");
    assert_string_equal(pod->unschedulable, "no room");
}

/* A failover may rest on this, so a container that the kubelet has only lost sight of must not count. */
static void a_container_has_ended_only_on_the_kubelets_word(void **state)
{
    static const struct {
        const char *status;
        bool ended;
        const char *ended_id;
    } rows[] = {
        {"state: {running: {}}", false, ""},
        {"state: {running: {}}, lastState: {terminated: {containerID: old}}", false, "old"},
        {"state: {terminated: {reason: Error}}", true, "new"},
        {"state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {containerID: new}}", true,
         "new"},
        {"state: {waiting: {reason: ContainerCreating}}", false, ""},
        {"state: {terminated: {reason: ContainerStatusUnknown}}", false, ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *yaml = arena_printf(*state,
                                        "spec: {containers: [{name: v}]}\n"
                                        "status: {containerStatuses: [{name: v, containerID: new, %s}]}",
                                        rows[i].status);
        const struct container *container =
            pod_decode(*state, pruned(*state, yaml, pod_shape))->spec.containers;
        assert_int_equal(container->ended, rows[i].ended);
        assert_string_equal(container->ended_id, rows[i].ended_id);
    }
}

static void a_workload_knows_its_pods(void **state)
{
    const char *yaml =
        "metadata: {name: cache}\nspec: {replicas: 2, ordinals: {start: 5}, selector: {matchLabels: {a: b},\n"
        "  matchExpressions: [{key: c, operator: NotIn, values: [d, e]}, {key: f, operator: DoesNotExist}]}}";
    const struct workload *set = workload_of(*state, WORKLOAD_STATEFULSET, yaml);
    const struct workload *deployment = workload_of(*state, WORKLOAD_DEPLOYMENT, yaml);
    assert_string_equal(set->selector, "a=b,c notin (d,e),!f");
    assert_true(workload_names_pod(set, "cache-9"));
    assert_false(workload_names_pod(set, "cache-create-x7k2p"));
    assert_true(workload_counts_pod(set, "cache-6"));
    assert_false(workload_counts_pod(set, "cache-4") || workload_counts_pod(set, "cache-7"));
    assert_true(workload_names_pod(deployment, "cache-5d4f8c-x7k2p"));
    assert_false(workload_names_pod(deployment, "cache-web-5d4f8c-x7k2p"));
}

static void a_quantity_is_read_in_every_form_that_the_api_server_writes(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t bytes;
    } rows[] = {{"1536Mi", 1536 << 20},
                {"2G", 2000000000},
                {"129e6", 129000000},
                {"4096", 4096},
                {"1288490188800m", 1288490188},
                {"", 0},
                {"-1Gi", 0},
                {"1 Gi", 0},
                {"9e30", 0},
                {"nan", 0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_object *text = json_object_new_string(rows[i].text);
        assert_int_equal(quantity_decode(text, ""), rows[i].bytes);
        json_object_put(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(defaults_apply_to_what_is_absent_or_bad),
        ARENA_TEST(only_live_keys_win_on_the_workload),
        ARENA_TEST(manage_follows_the_layout_the_operator_and_adoption),
        ARENA_TEST(a_pause_keeps_the_guards_that_the_template_has),
        ARENA_TEST(values_are_checked),
        ARENA_TEST(the_reference_has_every_setting_and_its_default),
        ARENA_TEST(a_pod_is_decoded),
        ARENA_TEST(a_container_has_ended_only_on_the_kubelets_word),
        ARENA_TEST(a_workload_knows_its_pods),
        ARENA_TEST(a_quantity_is_read_in_every_form_that_the_api_server_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
