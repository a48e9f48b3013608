/* Reading a pod's configuration: Valkey's syntax, variables, files and scripts. */
#include <string.h>

#include "base/memory.h"
#include "base/yaml.h"
#include "policy/access/access.h"
#include "tests/unit/support/unit.h"

struct world {
    struct arena *arena;
    const char *script, *configuration;
    const char *asked; /* the sources that were read */
};

static const struct source *read_source(void *context, enum source_kind kind, const char *name)
{
    struct world *world = context;
    struct source *source = ARENA_NEW(world->arena, struct source, 1);
    const struct {
        enum source_kind kind;
        const char *name, *key, *value;
    } keys[] = {
        {SOURCE_CONFIG_MAP, "conf", "start.sh", world->script},
        {SOURCE_CONFIG_MAP, "conf", "valkey.conf", world->configuration},
        {SOURCE_CONFIG_MAP, "conf", "b.inc", "requirepass of-b\n"},
        {SOURCE_CONFIG_MAP, "conf", "a.inc", "requirepass of-a\nport 7001\n"},
        {SOURCE_CONFIG_MAP, "conf", "cache-1.conf", "requirepass of-one"},
        {SOURCE_CONFIG_MAP, "conf", "template", "requirepass \"${WORD}\"\nport $NUMBER\n"},
        {SOURCE_CONFIG_MAP, "conf", "library.sh", "start() { exec valkey-server --requirepass \"$1\"; }\n"},
        {SOURCE_CONFIG_MAP, "vars", "NUMBER", "7002"},
        {SOURCE_CONFIG_MAP, "vars", "WORD", "of-vars"},
        {SOURCE_CONFIG_MAP, "hints", "needed", "true"},
        {SOURCE_CONFIG_MAP, "hints", "kind", "file"},
        {SOURCE_CONFIG_MAP, text_starts_with(name, "map") ? name : "", "filler", world->configuration},
        {SOURCE_SECRET, "login", "word", "se/cret&"},
        {SOURCE_SECRET, "login", "line", "a line\n"},
        {SOURCE_SECRET, "login", "encoded", "aGlkZGVu"},
        {SOURCE_SECRET, "login", "users.acl",
         "user default on nopass >first >second ~* +@all\nuser w on >of-w\n"},
        {SOURCE_SECRET, "certs", "client.crt", "-----BEGIN CERTIFICATE-----"},
        {SOURCE_SECRET, "certs", "client.key", "-----BEGIN PRIVATE KEY-----"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].kind == kind && text_equal(keys[i].name, name) && keys[i].value)
            *ARENA_PUSH(world->arena, source->data.items, source->data.count) =
                (struct pair){keys[i].key, keys[i].value};
    source->error = source->data.count ? NULL : "it does not exist";
    source->passing = text_equal(name, "flaky");
    world->asked = arena_join(world->arena, world->asked, " ", name);
    return source;
}

static struct access read_pod(struct world *world, const char *spec)
{
    struct error error;
    const char *text = arena_printf(world->arena, "{metadata: {name: cache-1}, spec: {%s}}", spec);
    json_object *documents = yaml_read(world->arena, span_of(text), &error);
    if (!documents)
        fail_msg("%s: %s", error.text, text);
    /* Through the shape, as the reconciler reads it. */
    const char *json = json_object_to_json_string(json_item(documents, 0));
    const struct pod *pod =
        pod_decode(world->arena, json_parse(world->arena, span_of(json), pod_shape, &error));
    struct access access;
    (void)access_find(world->arena, pod, &pod->settings, (struct sources){read_source, world}, &access,
                      &(struct fault){0});
    return access;
}

/* "PORT PASSWORD,FALLBACK...", with a "?" if the reading is not complete. */
static const char *outcome(struct world *world, const char *spec)
{
    struct access access = read_pod(world, spec);
    const char *passwords = access.password.likely;
    for (size_t i = 0; i < access.password.fallback_count; i++)
        passwords = arena_join(world->arena, passwords, ",", access.password.fallbacks[i]);
    return arena_printf(world->arena, "%d%s%s %s", access.port, access.tls.secret ? "+tls" : "",
                        access.startup.is_complete ? "" : "?", passwords ? passwords : "-");
}

#define VOLUMES                                                                                     \
    "volumes: [{name: conf, configMap: {name: conf}}, {name: login, secret: {secretName: login}}, " \
    "{name: data, emptyDir: {}}, {name: store, csi: {}}]"
#define MOUNTS                                                                           \
    "volumeMounts: [{name: conf, mountPath: /conf}, {name: login, mountPath: /login/}, " \
    "{name: data, mountPath: /data}, {name: store, mountPath: /store}]"
#define WORD "{name: WORD, valueFrom: {secretKeyRef: {name: login, key: word}}}"
#define ENV       \
    "env: [" WORD \
    ", {name: NUMBER, value: '7000'}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]"
#define SERVER(fields) VOLUMES ", containers: [{name: c, " MOUNTS ", " ENV ", " fields "}]"

struct row {
    const char *input, *outcome;
};

static void assert_outcome(const char *found, const struct row *row)
{
    if (!text_equal(found, row->outcome))
        fail_msg("%s\ngives \"%s\", not \"%s\"", row->input, found, row->outcome);
}

/* The quoting is as Valkey 9.1 reads these very lines. */
static void a_file_is_read_as_the_server_reads_it(void **state)
{
    static const struct row rows[] = {
        {"", "6379 -"},
        {"requirepass a\r\n  PORT\t7000 \r\n# requirepass b\nRequirePass c", "7000 c"},
        {"requirepass \"a\"b", "6379 ab"},
        {"requirepass a\"b c\"", "6379 ab c"},
        {"requirepass \"a\\x41\\q\\\"\\t.\"", "6379 aAq\"\t."},
        {"requirepass 'a\\'b\\n'", "6379 a'b\\n"},
        {"requirepass a#b", "6379 a#b"},
        {"requirepass a\nrequirepass \"\"", "6379 -"},
        {"requirepass \"open", "6379? -"},
        {"requirepass a\ninclude /conf/b.inc", "6379 of-b"},
        {"include /conf/b.inc\nrequirepass a", "6379 a"},
        {"include /conf/*.inc", "7001 of-b"},
        {"include /conf/*.none", "6379 -"},
        {"dir /conf\ninclude ../conf/./a.inc", "7001 of-a"},
        {"include /conf/valkey.conf\nrequirepass a", "6379? a"},
        {"include /store/more.conf", "6379? -"},
        {"requirepass a\nuser default on >b +@all", "6379 b,a"},
        {"user default on >a resetpass >b\nuser other on >c", "6379 b"},
        {"aclfile /login/users.acl", "6379 second,first"},
        {"user default on #0123\nmasterauth a", "6379 a"},
        {"user default on #0123\nprimaryuser other\nmasterauth a", "6379 -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(outcome(&(struct world){*state, NULL, rows[i].input, NULL},
                               SERVER("command: [valkey-server, /conf/valkey.conf]")),
                       &rows[i]);
}

static void arguments_follow_the_file(void **state)
{
    static const struct row rows[] = {
        {SERVER("command: [valkey-server, /conf/a.inc], args: [--port, $(NUMBER)]"), "7000 of-a"},
        {SERVER("command: [valkey-server, --requirepass, 'a \"b\\']"), "6379 a \"b\\"},
        {SERVER("command: [valkey-server, '--port 7003', --save, --requirepass, --odd]"), "7003 --odd"},
        {SERVER("command: [valkey-server, --requirepass, 'a$$(WORD)$(WORD)']"), "6379? a$(WORD)se/cret&"},
        {SERVER("command: [valkey-server, --user, default, 'on', '>$(WORD)']"), "6379 se/cret&"},
        {SERVER("command: [valkey-server, a.inc], workingDir: /conf"), "7001 of-a"},
        {SERVER("args: [/conf/cache-1.conf]"), "6379? of-one"},
        {SERVER("args: [redis-server, /conf/a.inc]"), "7001? of-a"},
        {SERVER("command: [tini, --, gosu, valkey, /usr/bin/valkey-server, /conf/a.inc]"), "7001 of-a"},
        {SERVER("command: [sh, -ec, 'exec \"$0\" \"$@\"', valkey-server, /conf/a.inc]"), "7001 of-a"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(outcome(&(struct world){.arena = *state}, rows[i].input), &rows[i]);
}

#define WITH(fields) "containers: [{name: c, command: [valkey-server, --requirepass, $(P)], " fields "}]"
#define MOUNTED(volume, mount, path)                                                 \
    "volumes: [{name: v, " volume "}], containers: [{command: [valkey-server, " path \
    "], volumeMounts: [{name: v, " mount "}]}]"

static void variables_and_files_come_from_every_source(void **state)
{
    static const struct row rows[] = {
        {WITH("env: [{name: P, valueFrom: {configMapKeyRef: {name: vars, key: WORD}}}]"), "6379 of-vars"},
        {WITH("env: [{name: P, value: a}, " WORD ", {name: P, value: '$(P)-$(WORD)'}]"), "6379 a-se/cret&"},
        {WITH("env: [{name: P, value: $(X_WORD)}], envFrom: [{prefix: X_, configMapRef: {name: vars}}]"),
         "6379 of-vars"},
        {WITH("env: [" WORD ", {name: P, value: $(WORD)}], envFrom: [{configMapRef: {name: vars}}]"),
         "6379 se/cret&"},
        {WITH("env: [{name: P, value: $(word)}], envFrom: [{secretRef: {name: login}}, {secretRef: {name: "
              "gone}}]"),
         "6379 se/cret&"},
        {WITH("env: [{name: P, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"), "6379 cache-1"},
        {WITH("env: [{name: P, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]"), "6379 -"},
        {MOUNTED("configMap: {name: conf}", "mountPath: /etc/v.conf, subPath: a.inc", "/etc/v.conf"),
         "7001 of-a"},
        {MOUNTED("configMap: {name: conf, items: [{key: b.inc, path: d/x}]}", "mountPath: /c", "/c/d/x"),
         "6379 of-b"},
        {MOUNTED("configMap: {name: conf, items: [{key: b.inc, path: d/x}]}", "mountPath: /c, subPath: d",
                 "/c/x"),
         "6379 of-b"},
        {MOUNTED("configMap: {name: conf, items: [{key: b.inc, path: x}]}", "mountPath: /c", "/c/a.inc"),
         "6379? -"},
        {MOUNTED("projected: {sources: [{configMap: {name: conf}}, {secret: {name: login}}]}",
                 "mountPath: /c", "/c/a.inc, --aclfile, /c/users.acl"),
         "7001 second,first,of-a"},
        {MOUNTED("configMap: {name: conf}", "mountPath: /c", "/cx/a.inc"), "6379? -"},
        {MOUNTED("configMap: {name: flaky}", "mountPath: /c", "/c/a.inc"), "0? -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(outcome(&(struct world){.arena = *state}, rows[i].input), &rows[i]);
}

#define START "\nexec valkey-server /data/v.conf"

static void scripts_are_followed(void **state)
{
    static const struct row rows[] = {
        {"#!/bin/sh\r\nset -eu # --port 1\r\nexec valkey-server \\\n --port $NUMBER --requirepass "
         "\"$WORD\"\r\n",
         "7000 se/cret&"},
        {"valkey-server --requirepass \"$(cat /login/line)\"", "6379 a line"},
        {"valkey-server --requirepass \"$(</login/line)\" --port `echo 7003`", "7003 a line"},
        {"read -r P </login/line; valkey-server --requirepass \"$P\"", "6379 a line"},
        {"valkey-server --requirepass $(base64 -d /login/encoded | tr -d '\\n')", "6379 hidden"},
        {"F='--port 7003'; F=\"$F ${WORD:+--requirepass $WORD} ${NONE:+--port 1}\"; valkey-server $F",
         "7003 se/cret&"},
        {"valkey-server --port ${NONE:-7003} --requirepass ${WORD%/*}${WORD##*r}", "7003 seet&"},
        {"A=(--port 7003); A+=(\"--requirepass\" 'a b'); exec valkey-server \"${A[@]}\" \"$@\"", "7003 a b"},
        {"set -- --port 7003; [ -z \"${WORD:-}\" ] || set -- \"$@\" --requirepass x; valkey-server \"$@\"",
         "7003 x"},
        {"s=$(command -v valkey-server || command -v redis-server); exec \"$s\" /conf/$HOSTNAME.conf",
         "6379 of-one"},
        {". /conf/library.sh; start \"$WORD\"", "6379 se/cret&"},
        {"function go { eval valkey-server \"$1\"; }; go '--port 7003'", "7003 -"},
        {"if [[ $NUMBER == 7* && -f /conf/a.inc ]]; then p=1; elif true; then p=2; else p=3; fi; "
         "valkey-server --port $p",
         "1 -"},
        {"if [ -f /conf/none -o $NUMBER -lt 5 ]; then p=1; elif ! true; then p=2; else p=3; fi; "
         "valkey-server --port $p",
         "3 -"},
        {"case $(hostname) in *-0) p=1 ;; *-1|x) p=2 ;; *) p=3 ;; esac; valkey-server --port $p", "2 -"},
        {"P=a; (P=b); P=c true; echo d | read P; valkey-server --requirepass $P", "6379 a"},
        {"until valkey-cli ping; do sleep 1; done; while :; do sleep 1; done; valkey-server --port 7003",
         "7003 -"},
        {"ping -c1 peer || exit 1; valkey-server --version; valkey-server --port 7003", "7003 -"},
        {"echo \"requirepass $WORD\" | valkey-server -", "6379 se/cret&"},

        {"cp /conf/a.inc v.conf; printf 'requirepass %s\\n' \"$WORD\" >>v.conf 2>&1" START, "7001 se/cret&"},
        {"cp -r /conf/. /data/; mv b.inc v.conf" START, "6379 of-b"},
        {"{ echo port 7003; echo requirepass a >&2; } >v.conf" START, "7003 -"},
        {"cat >v.conf <<-EOF\n\trequirepass \"$WORD\"\n\tEOF\ntee -a v.conf <<'END'\nport 7003\nEND" START,
         "7003 se/cret&"},
        {"for f in /conf/*.inc; do cat \"$f\"; done >v.conf" START, "7001 of-b"},
        {"while read -r line; do echo \"$line\"; done </conf/a.inc >v.conf" START, "7001 of-a"},
        {"envsubst </conf/template >v.conf" START, "7000 se/cret&"},
        {"cp /conf/a.inc v.conf; E=$(echo \"$WORD\" | sed -e 's/[\\/&]/\\\\&/g'); sed -i \"s/of-a/$E/; "
         "s|^port .*$|port 1|\" v.conf" START,
         "1 se/cret&"},

        /* What cannot be known. */
        {"cp /conf/a.inc v.conf; sed -i /port/d v.conf" START, "7001? of-a"},
        {"cp /conf/a.inc v.conf; render v.conf" START, "7001? of-a"},
        {"if [ $IP = 1 ]; then set -- 1 a; else set -- 2 b; fi; valkey-server --port $1 --requirepass $2",
         "6379 a,b"},
        {"valkey-server --port $((1 + 2)) --requirepass \"$(cat /store/word)\"", "6379 -"},
        {"valkey-server --port 7003 $FROM_THE_IMAGE", "7003? -"},
        {"P=7003; f() { local P=1 Q; local P=2; Q=3; }; f; valkey-server --port $P$Q", "7003? -"},
        {"f() { local P=7003; g; }; g() { valkey-server --port $P; }; f", "7003 -"},
        {"valkey-server --port 7003; fi", "7003 -"},
        {"fi; valkey-server --port 7003", "6379? -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(
            outcome(&(struct world){*state, rows[i].input, NULL, NULL}, SERVER("command: [/conf/start.sh]")),
            &rows[i]);
}

static void init_containers_share_files_through_volumes_alone(void **state)
{
    static const struct row rows[] = {{"/work/v.conf", "6379 se/cret&"}, {"/data/v.conf", "6379? -"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *spec = arena_printf(
            *state,
            "initContainers: [{command: [sh, -c, 'echo requirepass $WORD >%s'], env: [" WORD "], "
            "volumeMounts: [{name: data, mountPath: /work}]}], " SERVER(
                "command: [valkey-server, /data/v.conf]"),
            rows[i].input);
        assert_outcome(outcome(&(struct world){.arena = *state}, spec), &rows[i]);
    }
}

#define AFTER(script, fields) \
    "initContainers: [{command: [sh, -c, '" script "'], " MOUNTS "}], " SERVER(fields)
#define PLAIN "command: [valkey-server, /conf/a.inc]"
#define RUNS(script) SERVER("command: [sh, -c, '" script "; valkey-server']")

static void a_program_that_is_not_known_casts_doubt_only_where_it_reaches(void **state)
{
    static const struct row rows[] = {
        {AFTER("fetch", PLAIN), "7001 of-a"},
        {AFTER("echo a >/data/mark; fetch", PLAIN), "7001 of-a"},
        {AFTER("fetch", "command: [valkey-server, /data/v.conf]"), "6379? -"},
        {AFTER("echo port 7003 >/data/v.conf", "command: [valkey-server, /data/v.conf]"), "7003 -"},
        {AFTER("echo port 7003 >/data/v.conf; fetch", "command: [valkey-server, /data/v.conf]"), "7003? -"},
        {AFTER("fetch", "command: [sh, -c, 'echo port 7003 >>v.conf; valkey-server v.conf']"), "7003? -"},
        {RUNS("fetch"), "6379? -"},
        {RUNS("a=$(awk -v b=c \"NF > 8 {print b}\" nodes.conf)"), "6379 -"},
        {RUNS("awk \"{print >b}\" nodes.conf"), "6379? -"},
        {RUNS("awk \"{system(b)}\" nodes.conf"), "6379? -"},
        {RUNS("awk -i inplace 1 v.conf"), "6379? -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(outcome(&(struct world){.arena = *state}, rows[i].input), &rows[i]);
}

#define HIDDEN(fields) "containers: [{name: c, " fields "}]"

static void names_and_flags_tell_of_a_start_that_cannot_be_followed(void **state)
{
    static const struct row rows[] = {
        {HIDDEN("command: [/start], env: [{name: AUTH, value: a}]"), "6379? a"},
        {HIDDEN("command: [/start], env: [{name: USE_AUTH, value: 'true'}, {name: REDIS_PASS, value: a}]"),
         "6379? a"},
        {HIDDEN("command: [/start], env: [{name: REDIS_AUTH, value: a}, {name: DB_PASSWORD, value: b}]"),
         "6379? b"},
        {HIDDEN("command: [valkey-server], env: [{name: AUTH, value: a}]"), "6379 -"},
        {"initContainers: [{command: [render], env: [{name: REDIS_PASSWORD, value: a}]}], " HIDDEN(
             "command: [valkey-server, /x]"),
         "6379? a"},
        {HIDDEN("command: [/start, --port, '7003', --requirepass, $P], env: [{name: P, value: a}]"),
         "7003? a"},
        {HIDDEN("command: [sh, -c, 'su -c \"server --requirepass a --port 7003\" valkey']"), "7003? a"},
        {HIDDEN("env: [{name: REDIS_EXTRA_FLAGS, value: --port 7003 --requirepass a}]"), "7003? a"},
        {HIDDEN("env: [{name: A_PASSWORD, valueFrom: {configMapKeyRef: {name: hints, key: needed}}}, "
                "{name: CACHE_PASSWORD, value: a}]"),
         "6379? a"},
        {HIDDEN("env: [{name: A_PASSWORD, valueFrom: {configMapKeyRef: {name: hints, key: kind}}}, "
                "{name: CACHE_PASSWORD, value: a}]"),
         "6379? file,a"},
        {HIDDEN("envFrom: [{prefix: VALKEY_PORT_, configMapRef: {name: vars}}]"), "7002? -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(outcome(&(struct world){.arena = *state}, rows[i].input), &rows[i]);
}

#define FILES "tls-cert-file /certs/client.crt\ntls-key-file /certs/client.key\n"

/* These files do not look like a server's, so only the configuration tells. */
static void a_configuration_turns_tls_on_where_there_is_no_other_way(void **state)
{
    static const struct row rows[] = {
        {"port 0\ntls-port 6380\n" FILES, "6380+tls -"},
        {"port 7000\ntls-port 6380\n" FILES, "7000 -"},
        {"port 0\ntls-port 6380\ntls-cert-file /not/mounted/yet", "6379 -"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_outcome(
            outcome(&(struct world){*state, NULL, rows[i].input, NULL},
                    "volumes: [{name: a, configMap: {name: conf}}, {name: b, secret: {secretName: certs}}], "
                    "containers: [{command: [valkey-server, /conf/valkey.conf], volumeMounts: "
                    "[{name: a, mountPath: /conf}, {name: b, mountPath: /certs}]}]"),
            &rows[i]);
}

static void a_tls_port_that_is_only_mentioned_means_nothing(void **state)
{
    static const char *const scripts[] = {
        "if [ $TLS = yes ]; then A=\"$A --tls-port 6380\"; fi; valkey-server $A",
        "valkey-server ${TLS_ON:+--tls-port 6380 --port 0}",
        "valkey-server # such as \"--tls-port 6380\"",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        struct access access =
            read_pod(&(struct world){.arena = *state},
                     arena_printf(*state, HIDDEN("command: [sh, -c, '%s'], env: [{name: TLS, value: 'no'}]"),
                                  scripts[i]));
        assert_int_equal(access.endpoint.tls, TLS_NOT_SHOWN);
        assert_int_equal(access.port, 6379);
    }
}

static const char *repeated(struct arena *arena, const char *text, int times)
{
    struct buf *out = buf_new(arena, SIZE_MAX / 2);
    while (times--)
        buf_puts(out, text);
    return buf_text(out);
}

static void a_long_file_is_read_line_by_line(void **state)
{
    const char *file = arena_printf(
        *state, "%srequirepass last\n",
        repeated(*state, "# a line of the comments that most configuration files are full of\n", 400));
    struct world world = {*state, "while read -r l; do P=$l; done </conf/valkey.conf; valkey-server --$P",
                          file, NULL};
    assert_string_equal(outcome(&world, SERVER("command: [/conf/start.sh]")), "6379 last");
}

static void blanks_cost_as_much_as_text(void **state)
{
    const char *includes = repeated(*state, " --include /conf/valkey.conf", 8);
    struct world world = {*state, arena_printf(*state, "valkey-server%s --include /conf/a.inc", includes),
                          repeated(*state, " ", 1000), NULL};
    assert_string_equal(outcome(&world, SERVER("command: [/conf/start.sh]")), "7001 of-a");
    world.configuration = repeated(*state, " ", 1000 * 1000);
    assert_string_equal(outcome(&world, SERVER("command: [/conf/start.sh]")), "6379? -");
}

static void only_what_is_needed_is_read_and_only_once(void **state)
{
    struct world world = {*state, "[ $IP = 1 ] && cat /conf/a.inc; valkey-server /conf/b.inc", NULL, NULL};
    (void)read_pod(&world,
                   "volumes: [{name: a, configMap: {name: conf}}, {name: b, configMap: {name: dashboards}}], "
                   "containers: [{command: [sh, /conf/start.sh], " ENV ", volumeMounts: "
                   "[{name: a, mountPath: /conf}, {name: b, mountPath: /other}]}]");
    assert_string_equal(world.asked, "conf");
}

static void config_maps_are_limited_and_secrets_are_not(void **state)
{
    const char *sources = "";
    for (int i = 0; i < 40; i++)
        sources = arena_printf(*state, "%s{configMapRef: {name: map%d}}, {secretRef: {name: secret%d}}, ",
                               sources, i, i);
    struct world world = {.arena = *state};
    const char *spec = arena_printf(
        *state, WITH("env: [{name: P, value: $(word)}], envFrom: [{secretRef: {name: login}}, %s]"), sources);
    assert_string_equal(read_pod(&world, spec).password.likely, "se/cret&");
    assert_contains(world.asked, " map8 ");
    assert_null(strstr(world.asked, " map7 "));

    world = (struct world){.arena = *state, .configuration = repeated(*state, "x", 1024 * 1024)};
    assert_string_equal(read_pod(&world, spec).password.likely, "se/cret&");
    assert_contains(world.asked, " map36 ");
    assert_null(strstr(world.asked, " map35 "));
}

static void a_script_without_end_costs_the_budget_and_no_more(void **state)
{
    static const char *const scripts[] = {
        "f() { f | f; }; f",
        "/conf/start.sh; /conf/start.sh",
        "f() { A=$A$A; f; }; A=x; f; f; f",
        "f() { cat v v >>v; f; }; echo x >v; f",
        "f() { set -- \"$@\" \"$@\"; f \"$@\"; }; f x",
        "echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa | sed 's/a*a*a*a*a*a*a*a*a*a*a*a*a*b//'",
    };
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        assert_string_equal(outcome(&(struct world){*state, scripts[i], NULL, NULL},
                                    VOLUMES ", containers: [{command: [/conf/start.sh], " MOUNTS
                                            ", env: [{name: VALKEY_PASSWORD, value: a}]}]"),
                            "6379? a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_file_is_read_as_the_server_reads_it),
        ARENA_TEST(arguments_follow_the_file),
        ARENA_TEST(variables_and_files_come_from_every_source),
        ARENA_TEST(scripts_are_followed),
        ARENA_TEST(init_containers_share_files_through_volumes_alone),
        ARENA_TEST(a_program_that_is_not_known_casts_doubt_only_where_it_reaches),
        ARENA_TEST(names_and_flags_tell_of_a_start_that_cannot_be_followed),
        ARENA_TEST(a_configuration_turns_tls_on_where_there_is_no_other_way),
        ARENA_TEST(a_tls_port_that_is_only_mentioned_means_nothing),
        ARENA_TEST(a_long_file_is_read_line_by_line),
        ARENA_TEST(blanks_cost_as_much_as_text),
        ARENA_TEST(only_what_is_needed_is_read_and_only_once),
        ARENA_TEST(config_maps_are_limited_and_secrets_are_not),
        ARENA_TEST(a_script_without_end_costs_the_budget_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
