/* Where the API server is and how to get in: from kubeconfigs, or from the pod's service account.
 * Every string lives in the arena, and is NULL when not set. */
#pragma once

#include "server/kube/client.h"

/* PEM text, or a file that is read for each new connection. */
struct pem_source {
    const char *text, *path;
};

struct exec_plugin {
    const char *api_version, *install_hint;
    const char *cluster_config; /* JSON that the cluster entry holds for it */
    const char **words;         /* the command, then its arguments */
    size_t word_count;
    const char **env; /* NAME=value */
    size_t env_count;
    bool wants_cluster, never_interactive;
};

struct kube_config {
    const char *server, *tls_server_name, *proxy, *namespace;
    bool insecure;
    struct pem_source ca, certificate, key;
    const char *token, *token_file;
    struct exec_plugin exec;    /* if it has words */
    const char **impersonation; /* HTTP headers */
    size_t impersonation_count;
};

/* One kubeconfig. Relative paths in it start from the folder of `path`. */
struct kubeconfig_file {
    const char *path;
    struct span text;
};

/* Merges as kubectl does: the first file to set a name wins. Reads no file. */
bool kube_config_parse(struct arena *arena, const struct kubeconfig_file *files, size_t count,
                       const char *context, struct kube_config *config, struct error *error);

bool kube_config_load(struct arena *arena, const struct kube_options *options, struct kube_config *config,
                      struct error *error);
