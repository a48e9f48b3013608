#include <string.h>

#include "base/buf.h"
#include "base/memory.h"
#include "policy/access/access.h"
#include "policy/access/identity.h"
#include "tests/unit/support/unit.h"

#define CERTIFICATE(name) "-----BEGIN CERTIFICATE-----" name
#define KEY(name) "-----BEGIN EC PRIVATE KEY-----" name
#define ONE(fields) "'containers':[{'name':'c'," fields "}]"
#define MOUNTING(secret, fields)                             \
    "'volumes':[{'name':'v','secret':{'secretName':'" secret \
    "'}}]," ONE("'volumeMounts':[{'name':'v','mountPath':'/s/'}]" fields)
#define FROM(name, secret, key) \
    "{'name':'" name "','valueFrom':{'secretKeyRef':{'name':'" secret "','key':'" key "'}}}"

/* JSON with ' for ", and ` for a quote within a string. */
static struct pod *make_pod(struct arena *arena, const char *setting, const char *spec)
{
    struct span value = span_of(*setting ? setting : "layout=grouped"), key = span_cut(&value, '=');
    const char *quoted = arena_printf(
        arena,
        "{'metadata':{'annotations':{'shardwarden.io/cluster':'c','shardwarden.io/%.*s':'%s'}},'spec':{%s}}",
        SPAN_ARGS(key), value.at, spec);
    struct buf *json = buf_new(arena, 1 << 16);
    for (; *quoted; quoted++)
        buf_puts(json, *quoted == '\'' ? "\"" : *quoted == '`' ? "\\\"" : (char[]){*quoted, '\0'});
    struct error error;
    json_object *object = json_parse(arena, buf_span(json), pod_shape, &error);
    if (!object)
        fail_msg("%s: %s", error.text, buf_text(json));
    return pod_decode(arena, object);
}

static const struct source *read_secret(void *context, enum source_kind kind, const char *name)
{
    static struct pair auth[] = {{"password", "plain"}, {"file", "from-file\n"}, {"REDIS_PASSWORD", "whole"}};
    static struct pair rotated[] = {{"password", "new"}, {"previous-password", "old\n"}, {"removed", ""}};
    static struct pair ledger[] = {
        {"previous-password-0", "new"}, {"previous-password-1", "older"}, {"other", "no"}};
    static struct pair users[] = {{"default-password", "of-default"}, {"warden", "of-warden"}};
    static struct pair tls[] = {
        {"ca.crt", CERTIFICATE("ca")}, {"tls.crt", CERTIFICATE("tls")}, {"tls.key", KEY("tls")}};
    static struct pair odd[] = {{"client.crt", CERTIFICATE("client")},
                                {"client.key", KEY("client")},
                                {"issuer.pem", CERTIFICATE("issuer")},
                                {"s.pem", CERTIFICATE("s")},
                                {"s.key", KEY("s")}};
    static const struct {
        const char *name;
        struct source secret;
    } secrets[] = {{"auth", {.data = {auth, 3}}},       {"users", {.data = {users, 2}}},
                   {"tls", {.data = {tls, 3}}},         {"bundle", {.data = {tls, 1}}},
                   {"odd", {.data = {odd, 5}}},         {"locked", {.error = "forbidden"}},
                   {"rotated", {.data = {rotated, 3}}}, {"ledger", {.data = {ledger, 3}}}};
    (void)context;
    assert_int_equal(kind, SOURCE_SECRET);
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (text_equal(secrets[i].name, name))
            return &secrets[i].secret;
    fail_msg("Secret %s was read", name);
    return NULL;
}

struct example {
    const char *setting, *spec, *expected; /* a result, or a problem's id */
};

static struct access access_of(struct arena *arena, const struct example *example, struct fault *fault)
{
    const struct pod *pod = make_pod(arena, example->setting, example->spec);
    struct access access;
    if (access_find(arena, pod, &pod->settings, (struct sources){read_secret, NULL}, &access, fault))
        *fault = (struct fault){0};
    return access;
}

static void the_server_is_found_among_sidecars(void **state)
{
    static const struct example examples[] = {
        {"", ONE("'image':'anything'"), "c:6379"},
        {"",
         "'containers':[{'name':'metrics','image':'oliver006/"
         "redis_exporter','ports':[{'name':'tcp','containerPort':9121}]},"
         "{'name':'sentinel','image':'valkey','ports':[{'name':'valkey-sentinel','containerPort':26379}]},"
         "{'name':'metrics-valkey','image':'valkey','ports':[{'name':'bus','containerPort':1},{'name':'"
         "client','containerPort':7000}]}]",
         "metrics-valkey:7000"},
        {"",
         "'containers':[{'name':'backup','image':'valkey'},{'name':'db','command':['sh','-c','exec "
         "redis-server --port 7001']}]",
         "db:7001"},
        {"", ONE("'args':['--port','0','--tls-port','$(P)'],'env':[{'name':'P','value':'6380'}]"), "c:6380"},
        {"tls-secret=none", ONE("'args':['--port','1','--tls-port','2']"), "c:1"},
        {"", ONE("'ports':[{'containerPort':17000},{'containerPort':7000}]"), "c:7000"},
        {"port=7002", ONE("'ports':[{'containerPort':6379}]"), "c:7002"},
        {"", "'containers':[{'name':'a','image':'valkey'},{'name':'b','image':'valkey'}]",
         FAULT_NO_CONTAINER},
        {"container=b", "'containers':[{'name':'a','image':'valkey'},{'name':'b'}]", "b:6379"},
        {"container=x", ONE("'image':'valkey'"), FAULT_NO_CONTAINER},
        {"", "'hostNetwork':true," ONE("'ports':[{'containerPort':6379}]"), "c:6379"},
        {"port=10250", "'hostNetwork':true," ONE("'ports':[{'containerPort':6379}]"), FAULT_NO_PORT},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct fault fault;
        struct endpoint endpoint = access_of(*state, &examples[i], &fault).endpoint;
        assert_string_equal(endpoint.port
                                ? arena_printf(*state, "%s:%d", endpoint.container->name, endpoint.port)
                                : fault.problem,
                            examples[i].expected);
    }
}

static void the_password_is_found_where_charts_keep_it(void **state)
{
    static const struct example examples[] = {
        {"",
         ONE("'env':[" FROM("TLS_KEY_PASSWORD", "auth", "file") "," FROM("REDISCLI_AUTH", "auth",
                                                                         "password") "]"),
         "plain"},
        {"", ONE("'env':[{'name':'ALLOW_EMPTY_PASSWORD','value':'yes'}]"), FAULT_NO_PASSWORD},
        {"", ONE("'envFrom':[{'secretRef':{'name':'auth'}}]"), "whole"},
        {"", ONE("'envFrom':[{'prefix':'MY_','secretRef':{'name':'auth'}}]"), "whole"},
        {"", MOUNTING("auth", ",'env':[{'name':'VALKEY_PASSWORD_FILE','value':'/s/file'}]"), "from-file"},
        {"", MOUNTING("auth", ",'command':['sh','-c','valkey-server --requirepass `$(cat /s/file)`']"),
         "from-file"},
        {"",
         "'volumes':[{'name':'v','projected':{'sources':[{'secret':{'name':'users'}},{'secret':{'name':'auth'"
         ",'items':[{'key':'file','path':'p'}]}}]}}]," ONE(
             "'volumeMounts':[{'name':'v','mountPath':'/"
             "pw','subPath':'p'}],'env':[{'name':'DB_PASSWORD_FILE','value':'/pw'}]"),
         "from-file"},
        {"",
         ONE("'args':['sh','-c','valkey-server --requirepass `${X}`'],'env':[" FROM(
             "X", "auth", "file") "," FROM("REDIS_PASSWORD", "auth", "password") "]"),
         "from-file"},
        {"", ONE("'args':['--requirepass','two words']"), "two words"},
        {"",
         "'volumes':[{'name':'v','secret':{'secretName':'users'}}],'initContainers':[{'volumeMounts':[{'name'"
         ":'v','mountPath':'/u'}]}]," ONE("'image':'valkey'"),
         "of-default"},
        {"auth-user=warden", MOUNTING("users", ",'env':[" FROM("VALKEY_PASSWORD", "auth", "password") "]"),
         "of-warden"},
        {"auth-secret=auth/password", MOUNTING("auth", ""), "plain"},
        {"auth-secret=auth/nope", MOUNTING("auth", ""), FAULT_NO_PASSWORD},
        {"auth-secret=foreign/password", MOUNTING("auth", ""), FAULT_SECRET_NOT_REFERENCED},
        {"", ONE("'env':[" FROM("VALKEY_PASSWORD", "locked", "password") "]"), FAULT_SECRET_UNREADABLE},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct access access = access_of(*state, &examples[i], &(struct fault){0});
        assert_string_equal(access.password.likely ? access.password.likely : access.no_password.problem,
                            examples[i].expected);
    }
}

static void previous_passwords_are_found_beside_the_password_and_in_mounts(void **state)
{
    static const struct example examples[] = {
        {"", ONE("'env':[" FROM("VALKEY_PASSWORD", "auth", "password") "]"), ""},
        {"", ONE("'env':[" FROM("VALKEY_PASSWORD", "rotated", "password") "]"), "old,old\n"},
        {"", ONE("'env':[" FROM("VALKEY_PASSWORD", "rotated", "removed") "]"), "old,old\n"},
        {"", MOUNTING("ledger", ",'env':[" FROM("VALKEY_PASSWORD", "locked", "password") "]"), "new,older"},
        {"", ONE("'env':[" FROM("UNRELATED", "rotated", "password") "]"), ""},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct password password = access_of(*state, &examples[i], &(struct fault){0}).password;
        const char *found = "";
        for (size_t j = 0; j < password.previous_count; j++)
            found = arena_join(*state, found, ",", password.previous[j]);
        assert_string_equal(found, examples[i].expected);
    }
}

static const char *label(const char *pem)
{
    return pem ? strrchr(pem, '-') + 1 : "";
}

static void tls_is_found_and_never_given_up(void **state)
{
    static const struct example examples[] = {
        {"", MOUNTING("tls", ""), "ca,tls,tls"},
        {"", MOUNTING("auth", ""), "plaintext"},
        {"", MOUNTING("bundle", ""), "plaintext"},
        {"", MOUNTING("locked", ""), "plaintext"},
        {"tls-secret=none", MOUNTING("tls", ""), "plaintext"},
        {"", MOUNTING("tls", ",'env':[{'name':'REDIS_TLS_ENABLED','value':'no'}]"), "plaintext"},
        {"", MOUNTING("odd", ",'args':['--tls-ca-cert-file','/s/issuer.pem','--tls-cert-file','/s/s.pem']"),
         "issuer,s,client"},
        {"tls-secret=bundle", MOUNTING("bundle", ""), "ca,,"},
        {"tls-secret=foreign", MOUNTING("tls", ""), FAULT_SECRET_NOT_REFERENCED},
        {"", ONE("'args':['--tls-port','6379']"), FAULT_TLS_MATERIAL},
        {"", MOUNTING("locked", ",'env':[{'name':'VALKEY_TLS_ENABLED','value':'yes'}]"),
         FAULT_SECRET_UNREADABLE},
        {"",
         "'volumes':[{'name':'v','secret':{'secretName':'locked'}}]," ONE(
             "'volumeMounts':[{'name':'v','mountPath':'/tls'}]"),
         FAULT_SECRET_UNREADABLE},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct fault fault;
        struct tls_material tls = access_of(*state, &examples[i], &fault).tls;
        const char *result = fault.reason ? fault.problem
                             : !tls.secret
                                 ? "plaintext"
                                 : arena_printf(*state, "%s,%s,%s", label(tls.authority),
                                                label(tls.server_certificate), label(tls.client_key));
        assert_string_equal(result, examples[i].expected);
    }
}

static void an_address_is_trusted_only_while_its_pod_provably_has_it(void **state)
{
    struct container container = {.name = "c", .id = "first", .running = true, .started_ms = 2000};
    struct pod pod = {.meta.uid = "u",
                      .ip = "10.0.0.1",
                      .spec = {.node_name = "n", .containers = &container, .container_count = 1}};
    struct pod rival = {.meta = {.uid = "r", .created_ms = 1000}};
    struct host host = {.presence = HOST_PRESENT, .ready = true, .boot_id = "one"};
    struct identity_facts facts = {&pod, (const struct pod *[]){&pod, &rival}, 2, &host, 10};
    const struct identity_claim claim = {"u", "10.0.0.1", "c"};
    struct identity_history history = {0};
#define DOUBT identity_doubt(*state, &claim, &facts, &history)
#define ASSERT_DOUBT_WHILE(field, value, words) \
    do {                                        \
        __typeof__(field) before = (field);     \
        (field) = (value);                      \
        assert_contains(DOUBT, words);          \
        (field) = before;                       \
        assert_null(DOUBT);                     \
    } while (0)
    ASSERT_DOUBT_WHILE(pod.meta.uid, "other", "gone");
    ASSERT_DOUBT_WHILE(pod.ip, "10.0.0.2", "IP has changed");
    ASSERT_DOUBT_WHILE(pod.finished, true, "finished");
    ASSERT_DOUBT_WHILE(pod.meta.deleting, true, "terminating");
    ASSERT_DOUBT_WHILE(container.running, false, "not running");
    ASSERT_DOUBT_WHILE(rival.meta.created_ms, 3000, "newer pod");
    ASSERT_DOUBT_WHILE(host.ready, false, "not ready");
    ASSERT_DOUBT_WHILE(host.presence, HOST_DELETED, "deleted");
    ASSERT_DOUBT_WHILE(host.presence, HOST_UNKNOWN, "cannot be checked");
    ASSERT_DOUBT_WHILE(host.boot_id, "two", "rebooted");

    history.went_silent = true;
    facts.heartbeat = HEARTBEAT_UNANSWERED;
    assert_contains(DOUBT, "cannot be checked");
    facts.heartbeat = 10;
    assert_contains(DOUBT, "no heartbeat");
    facts.heartbeat++;
    assert_null(DOUBT);
    history.went_silent = true;
    container.id = "second";
    host.boot_id = "two";
    assert_null(DOUBT);
    history.went_silent = true;
    host = (struct host){.presence = HOST_UNKNOWN, .forbidden = true};
    facts.heartbeat = 0;
    assert_null(DOUBT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_server_is_found_among_sidecars),
        ARENA_TEST(the_password_is_found_where_charts_keep_it),
        ARENA_TEST(previous_passwords_are_found_beside_the_password_and_in_mounts),
        ARENA_TEST(tls_is_found_and_never_given_up),
        ARENA_TEST(an_address_is_trusted_only_while_its_pod_provably_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
