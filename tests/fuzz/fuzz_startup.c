/* Reading a pod's configuration. The input is an init container's script, the server's script and a
 * configuration file, with a NUL between them. */
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/access/access.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "Zq8xKw3v"

#define CONTAINER(script)                                                                               \
    "[{command: [sh, /conf/" script                                                                     \
    "], env: [{name: WORD, valueFrom: {secretKeyRef: {name: login, key: word}}}, "                      \
    "{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}], envFrom: [{prefix: X_, secretRef: " \
    "{name: away}}], "                                                                                  \
    "volumeMounts: [{name: conf, mountPath: /conf}, {name: login, mountPath: /login}, {name: data, "    \
    "mountPath: /data}, "                                                                               \
    "{name: away, mountPath: /away}]}]"

static const char POD[] =
    "{metadata: {name: cache-1}, spec: {volumes: [{name: conf, configMap: {name: conf}}, "
    "{name: login, secret: {secretName: login}}, {name: away, secret: {secretName: away}}], "
    "initContainers: " CONTAINER("init.sh") ", containers: " CONTAINER("start.sh") "}}";

static const struct source *read_source(void *context, enum source_kind kind, const char *name)
{
    static struct pair word = {"word", SECRET};
    static const struct source login = {.data = {&word, 1}},
                               away = {.error = "it is not given", .not_given = true};
    if (kind == SOURCE_CONFIG_MAP) {
        REQUIRE(text_equal(name, "conf"));
        return context;
    }
    REQUIRE(text_equal(name, "login") || text_equal(name, "away"));
    return text_equal(name, "login") ? &login : &away;
}

static void exercise(struct arena *arena, struct span input)
{
    static struct arena lasting;
    static const struct pod *pod;
    if (!pod)
        pod = pod_decode(&lasting, json_item(yaml_read(&lasting, span_of(POD), &(struct error){0}), 0));
    /* The fuzzer learns the secret from comparisons, and what the input itself says is no leak. */
    bool knows_secret = memmem(input.at, input.length, SECRET, 2) != NULL;
    struct pair files[] = {{"init.sh", ""}, {"start.sh", ""}, {"valkey.conf", ""}};
    for (size_t i = 0; i < COUNT_OF(files) && input.length; i++) {
        struct span text = span_cut(&input, '\0');
        files[i].value = arena_strndup(arena, text.at, text.length);
    }
    struct source conf = {.data = {files, COUNT_OF(files)}};
    struct access access;
    struct fault fault = {0};
    (void)access_find(arena, pod, &pod->settings, (struct sources){read_source, &conf}, &access, &fault);
    REQUIRE(access.port >= 0 && access.port <= 65535);
    const char *shown[] = {fault.reason, access.no_password.reason, access.password.source,
                           access.password.obstacle, access.tls.secret};
    for (size_t i = 0; i < COUNT_OF(shown) && !knows_secret; i++)
        REQUIRE(!shown[i] || !strstr(shown[i], SECRET));
}
