#include "server/kube/config.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/yaml.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

enum {
    MAX_KUBECONFIG = 8 << 20
};

/* A value, with the file that it stands in. */
struct entry {
    json_object *value;
    const char *path;
};

static const char *text_at(struct arena *arena, json_object *object, const char *key)
{
    const char *text = json_copy(arena, object, key);
    return *text ? text : NULL;
}

static const char *beside(struct arena *arena, const char *file, const char *path)
{
    const char *slash = strrchr(span_of(file).at, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(arena, "%.*s/%s", (int)(slash - file), file, path);
}

/* `kind` is "cluster", "context" or "user". */
static bool find_named(struct arena *arena, const struct entry *documents, size_t count, const char *kind,
                       const char *name, struct entry *found, struct error *error)
{
    for (const struct entry *document = documents; document < documents + count; document++) {
        json_object *list = json_member(document->value, arena_printf(arena, "%ss", kind));
        for (size_t i = 0; i < json_count(list); i++) {
            if (text_equal(json_text(json_item(list, i), "name"), name)) {
                *found = (struct entry){json_member(json_item(list, i), kind), document->path};
                return true;
            }
        }
    }
    return error_set(error, "the kubeconfig has no %s \"%s\"", kind, name);
}

static bool read_pem(struct arena *arena, struct entry entry, const char *key, struct pem_source *pem,
                     struct error *error)
{
    const char *data = text_at(arena, entry.value, arena_printf(arena, "%s-data", key));
    struct span text = {0};
    if (!data)
        pem->path = beside(arena, entry.path, text_at(arena, entry.value, key));
    else if (!base64_decode(arena, span_trim(span_of(data)), &text))
        return error_set(error, "%s: %s-data is not base64", entry.path, key);
    pem->text = text.at;
    return true;
}

static bool read_cluster(struct arena *arena, struct entry cluster, struct kube_config *config,
                         struct error *error)
{
    config->server = text_at(arena, cluster.value, "server");
    config->tls_server_name = text_at(arena, cluster.value, "tls-server-name");
    config->proxy = text_at(arena, cluster.value, "proxy-url");
    config->insecure = json_is_true(cluster.value, "insecure-skip-tls-verify");
    json_object *extensions = json_member(cluster.value, "extensions");
    for (size_t i = 0; i < json_count(extensions); i++)
        if (text_equal(json_text(json_item(extensions, i), "name"), "client.authentication.k8s.io/exec"))
            config->exec.cluster_config =
                json_object_to_json_string(json_member(json_item(extensions, i), "extension"));
    if (!config->server)
        return error_set(error, "%s: the context's cluster has no server", cluster.path);
    return read_pem(arena, cluster, "certificate-authority", &config->ca, error);
}

static bool read_exec(struct arena *arena, struct entry user, struct exec_plugin *plugin, struct error *error)
{
    json_object *exec = json_member(user.value, "exec");
    if (!exec)
        return true;
    const char *command = text_at(arena, exec, "command");
    plugin->api_version = text_at(arena, exec, "apiVersion");
    if (!command || !plugin->api_version)
        return error_set(error, "%s: exec needs a command and an apiVersion", user.path);
    *ARENA_PUSH(arena, plugin->words, plugin->word_count) =
        strchr(command, '/') ? beside(arena, user.path, command) : command;
    json_object *arguments = json_member(exec, "args"), *env = json_member(exec, "env");
    for (size_t i = 0; i < json_count(arguments); i++) {
        if (!json_text(json_item(arguments, i), ""))
            return error_set(error, "%s: exec.args[%zu] is not a string; quote it", user.path, i);
        *ARENA_PUSH(arena, plugin->words, plugin->word_count) = json_copy(arena, json_item(arguments, i), "");
    }
    for (size_t i = 0; i < json_count(env); i++)
        *ARENA_PUSH(arena, plugin->env, plugin->env_count) =
            arena_printf(arena, "%s=%s", json_copy(arena, json_item(env, i), "name"),
                         json_copy(arena, json_item(env, i), "value"));
    plugin->install_hint = text_at(arena, exec, "installHint");
    plugin->wants_cluster = json_is_true(exec, "provideClusterInfo");
    plugin->never_interactive = text_equal(json_text(exec, "interactiveMode"), "Never");
    return true;
}

static void impersonate(struct arena *arena, struct kube_config *config, const char *what, json_object *value)
{
    const char *text = text_at(arena, value, "");
    if (text)
        *ARENA_PUSH(arena, config->impersonation, config->impersonation_count) =
            arena_printf(arena, "Impersonate-%s: %.*s", what, (int)strcspn(text, "\r\n"), text);
}

static bool read_user(struct arena *arena, struct entry user, struct kube_config *config, struct error *error)
{
    if (json_member(user.value, "auth-provider") || text_at(arena, user.value, "username"))
        return error_set(
            error, "%s: auth-provider and username are not supported; use a token, a certificate or exec",
            user.path);
    config->token = text_at(arena, user.value, "token");
    config->token_file = beside(arena, user.path, text_at(arena, user.value, "tokenFile"));
    impersonate(arena, config, "User", json_member(user.value, "as"));
    impersonate(arena, config, "Uid", json_member(user.value, "as-uid"));
    json_object *groups = json_member(user.value, "as-groups");
    for (size_t i = 0; i < json_count(groups); i++)
        impersonate(arena, config, "Group", json_item(groups, i));
    return read_pem(arena, user, "client-certificate", &config->certificate, error) &&
           read_pem(arena, user, "client-key", &config->key, error) &&
           read_exec(arena, user, &config->exec, error);
}

static bool read_document(struct arena *arena, const struct kubeconfig_file *file, struct entry *document,
                          struct error *error)
{
    json_object *documents = yaml_read(arena, file->text, error);
    *document = (struct entry){json_item(documents, 0), file->path};
    if (!documents)
        return error_wrap(error, "%s", file->path);
    return !document->value || json_object_is_type(document->value, json_type_object) ||
           error_set(error, "%s: not a kubeconfig", file->path);
}

bool kube_config_parse(struct arena *arena, const struct kubeconfig_file *files, size_t count,
                       const char *context, struct kube_config *config, struct error *error)
{
    *config = (struct kube_config){0};
    struct entry *documents = ARENA_NEW(arena, struct entry, count);
    for (size_t i = 0; i < count; i++) {
        if (!read_document(arena, &files[i], &documents[i], error))
            return false;
        context = context ? context : text_at(arena, documents[i].value, "current-context");
    }
    if (!context)
        return error_set(error, "the kubeconfig has no current context; choose one with --context");

    struct entry chosen = {0}, cluster = {0}, user = {0};
    if (!find_named(arena, documents, count, "context", context, &chosen, error))
        return false;
    config->namespace = text_at(arena, chosen.value, "namespace");
    const char *user_name = text_at(arena, chosen.value, "user");
    return find_named(arena, documents, count, "cluster", json_copy(arena, chosen.value, "cluster"), &cluster,
                      error) &&
           read_cluster(arena, cluster, config, error) &&
           (!user_name || (find_named(arena, documents, count, "user", user_name, &user, error) &&
                           read_user(arena, user, config, error)));
}

static bool load_service_account(struct arena *arena, struct kube_config *config, struct error *error)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !*host || text_is_empty(port))
        return error_set(error, "found no kubeconfig, and this is not a pod; set KUBECONFIG or --kubeconfig");
    struct span namespace;
    if (!file_read(arena, SERVICE_ACCOUNT "namespace", 1024, &namespace, error))
        return error_wrap(error, "the pod's service account is not mounted");
    *config = (struct kube_config){
        .server = arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port),
        .namespace = arena_printf(arena, "%.*s", SPAN_ARGS(span_trim(namespace))),
        .ca.path = SERVICE_ACCOUNT "ca.crt",
        .token_file = SERVICE_ACCOUNT "token",
    };
    return true;
}

/* libcurl would only say that it has a problem with a certificate. */
static bool check_files(struct arena *arena, const struct kube_config *config, struct error *error)
{
    const char *paths[] = {config->ca.path, config->certificate.path, config->key.path};
    struct span text;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && !file_read(arena, paths[i], MAX_KUBECONFIG, &text, error))
            return error_wrap(error, "a file that the kubeconfig names");
    return true;
}

bool kube_config_load(struct arena *arena, const struct kube_options *options, struct kube_config *config,
                      struct error *error)
{
    struct kubeconfig_file *files = NULL;
    size_t count = 0;
    const char *paths = getenv("KUBECONFIG"), *home = getenv("HOME");
    if (text_is_empty(paths) && home)
        paths = arena_printf(arena, "%s/.kube/config", home);
    if (options->kubeconfig)
        ARENA_PUSH(arena, files, count)->path = options->kubeconfig;
    for (struct span rest = span_of(paths); !options->kubeconfig && rest.length;) {
        struct span part = span_cut(&rest, ':');
        const char *path = arena_strndup(arena, part.at, part.length);
        if (access(path, F_OK) == 0)
            ARENA_PUSH(arena, files, count)->path = path;
    }
    if (count == 0 && options->context)
        return error_set(error, "found no kubeconfig with the context \"%s\"", options->context);
    if (count == 0)
        return load_service_account(arena, config, error);
    for (size_t i = 0; i < count; i++)
        if (!file_read(arena, files[i].path, MAX_KUBECONFIG, &files[i].text, error))
            return false;
    return kube_config_parse(arena, files, count, options->context, config, error) &&
           check_files(arena, config, error);
}
