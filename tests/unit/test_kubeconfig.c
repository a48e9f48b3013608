#include <stdlib.h>

#include "base/memory.h"
#include "server/kube/config.h"
#include "tests/unit/support/api_peer.h"

static const char first[] =
    "current-context: work\n"
    "contexts:\n"
    "- {name: work, context: {cluster: big, user: me, namespace: shop}}\n"
    "- {name: bare, context: {cluster: big}}\n"
    "users:\n"
    "- name: me\n"
    "  user:\n"
    "    client-certificate: certs/me.crt\n"
    "    client-key: ignored.key\n"
    "    client-key-data: S0VZ\n"
    "    tokenFile: /run/token\n"
    "    as: jo\n"
    "    exec: {apiVersion: v1, command: ./login, args: [--now], env: [{name: A, value: b}]}\n";
static const char second[] =
    "{\"current-context\": \"bare\", \"users\": [{\"name\": \"me\", \"user\": {\"token\": \"t\"}}],"
    " \"clusters\": [{\"name\": \"big\", \"cluster\": {\"server\": \"https://big.test\","
    " \"certificate-authority\": \"ca.crt\"}}]}";

static void the_first_file_wins_and_paths_are_relative_to_their_file(void **state)
{
    struct kubeconfig_file files[] = {
        {"/empty", span_of("")}, {"/a/config", span_of(first)}, {"b/config", span_of(second)}};
    struct kube_config config;
    struct error error;
    assert_true(kube_config_parse(*state, files, COUNT_OF(files), NULL, &config, &error));
    assert_string_equal(config.server, "https://big.test");
    assert_string_equal(config.namespace, "shop");
    assert_string_equal(config.ca.path, "b/ca.crt");
    assert_string_equal(config.certificate.path, "/a/certs/me.crt");
    assert_string_equal(config.key.text, "KEY");
    assert_null(config.key.path);
    assert_null(config.token);
    assert_string_equal(config.token_file, "/run/token");
    assert_string_equal(config.impersonation[0], "Impersonate-User: jo");
    assert_string_equal(config.exec.words[0], "/a/./login");
    assert_string_equal(config.exec.words[1], "--now");
    assert_string_equal(config.exec.env[0], "A=b");

    assert_true(kube_config_parse(*state, files, COUNT_OF(files), "bare", &config, &error));
    assert_null(config.token_file);
}

static void faults_are_named(void **state)
{
#define CONTEXT "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
#define CLUSTER CONTEXT "clusters: [{name: k, cluster: {server: s}}]\n"
    static const char *const cases[][2] = {
        {"a: [", "config: line"},
        {"- a", "not a kubeconfig"},
        {"", "no current context"},
        {"current-context: c", "no context \"c\""},
        {CONTEXT, "no cluster \"k\""},
        {CONTEXT "clusters: [{name: k}]", "has no server"},
        {CLUSTER, "no user \"u\""},
        {CLUSTER "users: [{name: u, user: {client-key-data: '*'}}]", "client-key-data is not base64"},
        {CLUSTER "users: [{name: u, user: {auth-provider: {name: gcp}}}]", "not supported"},
        {CLUSTER "users: [{name: u, user: {exec: {command: x}}}]", "needs a command and an apiVersion"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct kube_config config;
        struct error error;
        assert_false(kube_config_parse(*state, &(struct kubeconfig_file){"config", span_of(cases[i][0])}, 1,
                                       NULL, &config, &error));
        assert_contains(error.text, cases[i][1]);
    }
}

static void the_variable_is_a_list_whose_missing_files_are_skipped(void **state)
{
    struct api_peer *peer = api_peer_start(*state);
    struct kube_config config;
    struct error error;
    api_peer_file(peer, "ca.crt", "");
    setenv("KUBECONFIG",
           arena_printf(*state, "/absent::%s:%s", api_peer_file(peer, "2", second),
                        api_peer_file(peer, "1", first)),
           1);
    assert_true(kube_config_load(*state, &(struct kube_options){0}, &config, &error));
    assert_null(config.namespace);
    assert_true(kube_config_load(*state, &(struct kube_options){.context = "work"}, &config, &error));
    assert_string_equal(config.token, "t");
    assert_false(kube_config_load(*state, &(struct kube_options){.kubeconfig = "/absent"}, &config, &error));
    assert_contains(error.text, "/absent: No such file");

    setenv("KUBECONFIG", "/absent", 1);
    unsetenv("KUBERNETES_SERVICE_HOST");
    assert_false(kube_config_load(*state, &(struct kube_options){0}, &config, &error));
    assert_contains(error.text, "found no kubeconfig");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_first_file_wins_and_paths_are_relative_to_their_file),
        ARENA_TEST(faults_are_named),
        ARENA_TEST(the_variable_is_a_list_whose_missing_files_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
