/* What the checks make of a template's images and volumes. */
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/admission/review.h"
#include "policy/admission/validate/validate.h"
#include "tests/unit/support/unit.h"

#define DATA "volumeMounts: [{name: v, mountPath: /data}]"
#define HOST "hostPath: {path: /srv}"
#define CLAIM "persistentVolumeClaim: {claimName: c}"
#define REPLICATED "shardwarden.io/mode: replication"
#define BY_NAME "shardwarden.io/layout: by-name, shardwarden.io/shards: '3'"

/* Pruned as a review is. The container is the server's, and the volume is named `v`. */
static json_object *stateful_set(struct arena *arena, const char *name, int replicas, const char *settings,
                                 const char *container, const char *volume, const char *more)
{
    struct error error;
    const char *text = arena_printf(arena,
                                    "{metadata: {name: %s}, spec: {replicas: %d, template: {"
                                    "metadata: {annotations: {shardwarden.io/cluster: c, %s}},"
                                    "spec: {containers: [{name: server, ports: [{containerPort: 6379}], %s}],"
                                    "volumes: [{name: v, %s}, {name: scratch, emptyDir: {}}]}}, %s}}",
                                    name, replicas, settings, container, volume, more);
    json_object *object = json_item(yaml_read(arena, span_of(text), &error), 0);
    assert_non_null(object);
    return json_parse(arena, span_of(json_object_to_json_string(object)), review_validated_shape, &error);
}

/* The ids of the findings. `other` may be NULL. */
static const char *judge(struct arena *arena, json_object *object, json_object *other)
{
    const struct workload *others[] = {workload_decode(arena, WORKLOAD_STATEFULSET, other)};
    struct cluster_objects cluster = {.workloads = others, .workload_count = other != NULL};
    struct findings findings = {.arena = arena};
    validate_workload(&(struct proposal){.workload = workload_decode(arena, WORKLOAD_STATEFULSET, object),
                                         .traits = traits_decode(arena, object),
                                         .cluster = &cluster},
                      &findings);
    assert_false(findings_refuse(&findings));
    const char *ids = "";
    for (size_t i = 0; i < findings.count; i++)
        ids = arena_join(arena, ids, " ", check_table[findings.items[i].check].id);
    return ids;
}

static void only_the_tag_of_an_old_redis_is_too_old(void **state)
{
    static const char *const images[][2] = {
        {"redis:6 redis:6.2.14 redis:5.0-alpine3.18 docker.io/bitnami/redis-cluster:6.2.7-debian-11-r9 "
         "quay.io/opstree/redis:v6.2.5 host:5000/redis:4@sha256:7 redis/redis-stack-server:6.2.6-v9",
         "old-server"},
        {"redis redis:7 redis:7.0.15 redis:10 redis:latest redis:alpine3.18 redis:32bit redis@sha256:6 "
         "host:6/redis example.com/redis:1.4.2 valkey/valkey:7.2 example.com/redis/ours:6.2",
         ""},
    };
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        for (struct span rest = span_of(images[i][0]); rest.length;) {
            struct span image = span_cut(&rest, ' ');
            const char *container = arena_printf(*state, "image: '%.*s'", SPAN_ARGS(image));
            const char *ids = judge(
                *state, stateful_set(*state, "c", 6, "", container, "", "volumeClaimTemplates: [{}]"), NULL);
            if (!text_equal(ids, images[i][1]))
                fail_msg("%s gives \"%s\"", container, ids);
        }
    }
}

static void an_old_sidecar_is_not_the_server(void **state)
{
    static const char containers[] = "image: 'redis:8'}, {name: tools, image: 'redis:6'";
    assert_string_equal(
        judge(*state, stateful_set(*state, "c", 6, "", containers, "", "volumeClaimTemplates: [{}]"), NULL),
        "");
}

static void the_folder_of_the_data_is_kept_and_not_shared(void **state)
{
    static const char shared[] = "shared-storage", lost[] = "no-persistence";
    static const struct {
        const char *settings, *container, *volume, *more, *ids;
    } rows[] = {
        {"", DATA, HOST, "", shared},
        {"", DATA, CLAIM, "", shared},
        {"", DATA, "nfs: {server: s, path: /}", "", shared},
        {"", DATA, "azureFile: {shareName: s}", "", shared},
        {"", DATA, "emptyDir: {}", "", lost},
        {"", DATA, "ephemeral: {}", "", lost},
        {"", DATA, HOST, "volumeClaimTemplates: [{metadata: {name: v}}]", ""},
        {"", "volumeMounts: [{name: v, mountPath: /mnt/cache}]", HOST, "", shared},
        {"", "volumeMounts: [{name: v, mountPath: /data, subPath: one}]", CLAIM, "", shared},
        {"", "volumeMounts: [{name: v, mountPath: /data, subPathExpr: $(POD_NAME)}]", HOST, "", ""},
        {"", "args: [--dir, /data/$(POD_NAME)], " DATA, HOST, "", ""},
        {"",
         "args: [--dir, /data/$(P)], env: [{name: P, valueFrom: {fieldRef: {fieldPath: "
         "metadata.name}}}], " DATA,
         HOST, "", ""},
        {"", "command: [sh, -c, 'valkey-server /my.conf --dir /data/$HOSTNAME'], " DATA, HOST, "", ""},
        {"", "args: [--dir, /data/$(P)], env: [{name: P, value: same}], " DATA, HOST, "", shared},
        {"", "args: [--dir, /data/db], " DATA, HOST, "", shared},
        {"", "args: [--dir, /database], " DATA, HOST, "", lost},
        /* What is mounted beside the data. */
        {"", "volumeMounts: [{name: v, mountPath: /sys}]", HOST, "", lost},
        {"", "volumeMounts: [{name: v, mountPath: /seed, readOnly: true}]", HOST, "", lost},
        {"", "volumeMounts: [{name: v, mountPath: /zone}]", "hostPath: {path: /zone, type: File}", "", lost},
        {"", "volumeMounts: [{name: v, mountPath: /backup}, {name: scratch, mountPath: /data}]", HOST, "",
         lost},
        {"", "volumeMounts: [{name: v, mountPath: /backup}, {name: own, mountPath: /db}]", CLAIM,
         "volumeClaimTemplates: [{metadata: {name: own}}]", ""},
        {"", "image: redis}, {name: agent, " DATA, HOST, "", lost},
        /* No two pods of one shard are on a node. */
        {REPLICATED, DATA, HOST, "", ""},
        {REPLICATED ", shardwarden.io/node-spread: preferred", DATA, HOST, "", shared},
        {REPLICATED, DATA, CLAIM, "", shared},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *ids = judge(
            *state,
            stateful_set(*state, "c", 6, rows[i].settings, rows[i].container, rows[i].volume, rows[i].more),
            NULL);
        if (!text_equal(ids, rows[i].ids))
            fail_msg("%s with %s gives \"%s\"", rows[i].container, rows[i].volume, ids);
    }
}

static void workloads_do_not_share_a_folder(void **state)
{
    static const char shared[] = "shared-storage";
    static const struct {
        const char *name, *container, *volume, *others_volume, *ids;
    } rows[] = {
        {"c-0-1", DATA, CLAIM, CLAIM, shared},
        {"c-0-1", DATA, CLAIM, "persistentVolumeClaim: {claimName: d}", ""},
        {"c-0-1", "volumeMounts: [{name: v, mountPath: /data, subPath: mine}]", CLAIM, CLAIM, ""},
        {"c-0-1", "args: [--dir, /data/mine], " DATA, CLAIM, CLAIM, ""},
        {"c-0-1", DATA, HOST, HOST, ""},
        {"c-1-0", DATA, HOST, HOST, shared},
        {"c-1-0", DATA, HOST, "hostPath: {path: /srv/other}", ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(
            judge(*state,
                  stateful_set(*state, rows[i].name, 1, BY_NAME, rows[i].container, rows[i].volume, ""),
                  stateful_set(*state, "c-0-0", 1, BY_NAME, DATA, rows[i].others_volume, "")),
            rows[i].ids);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(only_the_tag_of_an_old_redis_is_too_old),
        ARENA_TEST(an_old_sidecar_is_not_the_server),
        ARENA_TEST(the_folder_of_the_data_is_kept_and_not_shared),
        ARENA_TEST(workloads_do_not_share_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
