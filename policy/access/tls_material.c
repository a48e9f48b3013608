/* The search for TLS material. Files are told apart by the flags that name them, or else by name and content.
 */
#include <string.h>

#include "policy/access/credentials.h"
#include "policy/access/endpoint.h"
#include "policy/access/spec.h"

enum role {
    AUTHORITY,
    SERVER_CERTIFICATE,
    SERVER_KEY,
    CLIENT_CERTIFICATE,
    CLIENT_KEY,
    ROLE_COUNT
};

static const struct {
    const char *flag, *variable;
} ROLES[ROLE_COUNT] = {
    [AUTHORITY] = {"--tls-ca-cert-file", "TLS_CA_FILE"},
    [SERVER_CERTIFICATE] = {"--tls-cert-file", "TLS_CERT_FILE"},
    [SERVER_KEY] = {"--tls-key-file", "TLS_KEY_FILE"},
    [CLIENT_CERTIFICATE] = {"--tls-client-cert-file", "TLS_CLIENT_CERT_FILE"},
    [CLIENT_KEY] = {"--tls-client-key-file", "TLS_CLIENT_KEY_FILE"},
};

static bool names_authority(const char *key)
{
    return text_starts_with(key, "ca.") || text_starts_with(key, "ca-") || text_starts_with(key, "ca_") ||
           text_starts_with(key, "cacert") || strstr(key, "-ca.") || strstr(key, "_ca.") ||
           text_starts_with(key, "root");
}

static bool looks_like(const struct secret_file *file, enum role role)
{
    bool is_key = role == SERVER_KEY || role == CLIENT_KEY;
    /* An SSH key for backups is no sign of TLS. */
    if (!strstr(file->content, is_key ? "PRIVATE KEY-----" : "-----BEGIN CERTIFICATE-----") ||
        strstr(file->content, "OPENSSH") || names_authority(file->key) != (role == AUTHORITY))
        return false;
    bool for_client = role == CLIENT_CERTIFICATE || role == CLIENT_KEY;
    return role == AUTHORITY || (strstr(file->key, "client") != NULL) == for_client;
}

static const struct secret_file *pick(const struct credential_search *search, const struct secret_file *files,
                                      size_t count, enum role role)
{
    const char *path = spec_flag_value(search->arena, search->container, ROLES[role].flag);
    if (!*path)
        path = spec_server_env(search->container, ROLES[role].variable);
    for (size_t i = 0; *path && i < count; i++)
        if (text_equal(files[i].path, path))
            return &files[i];
    for (size_t i = 0; i < count; i++)
        if (looks_like(&files[i], role))
            return &files[i];
    return NULL;
}

static size_t named_files(const struct credential_search *search, struct secret_file **files,
                          struct fault *fault)
{
    const char *name = search->settings->tls_secret;
    const struct secret *secret = credentials_read(search, name, fault);
    size_t count = secret ? secret->data.count : 0;
    *files = ARENA_NEW(search->arena, struct secret_file, count);
    for (size_t i = 0; i < count; i++)
        (*files)[i] = (struct secret_file){"", name, secret->data.items[i].key, secret->data.items[i].value};
    return count;
}

static bool mounts_tls_by_name(const struct credential_search *search)
{
    for (size_t i = 0; i < search->container->mount_count; i++) {
        const struct mount *mount = &search->container->mounts[i];
        const char *names = arena_printf(search->arena, "%s %s", mount->volume, mount->path);
        if (strstr(names, "tls") || strstr(names, "cert") || strstr(names, "ssl"))
            return true;
    }
    return false;
}

bool tls_material_find(const struct credential_search *search, struct tls_material *material,
                       struct fault *fault)
{
    *material = (struct tls_material){0};
    *fault = (struct fault){0};
    enum tls_sign sign = endpoint_tls_sign(search->arena, search->container, search->settings);
    if (sign == TLS_SHOWN_OFF)
        return true;

    bool named = *search->settings->tls_secret;
    struct secret_file *files;
    size_t count = named ? named_files(search, &files, fault)
                         : credentials_files(search, search->container, NULL, &files, fault);
    const struct secret_file *found[ROLE_COUNT];
    for (enum role role = 0; role < ROLE_COUNT; role++)
        found[role] = pick(search, files, count, role);

    bool has_pair = found[SERVER_CERTIFICATE] && found[SERVER_KEY];
    /* A Secret that cannot be read may be the one that says TLS, and then it must not mean plaintext. */
    if (!has_pair && fault->reason &&
        (sign == TLS_SHOWN_ON || !*fault->problem || mounts_tls_by_name(search)))
        return false;
    if (!has_pair && sign == TLS_NOT_SHOWN)
        return true;
    const struct secret_file *trusted = found[AUTHORITY] ? found[AUTHORITY] : found[SERVER_CERTIFICATE];
    if (!trusted)
        return fault_set(search->arena, fault, FAULT_TLS_MATERIAL,
                         "the pod uses TLS, but %s holds no certificate; set shardwarden.io/tls-secret to a "
                         "Secret of the pod with ca.crt, tls.crt and tls.key",
                         named ? arena_printf(search->arena, "Secret %s", search->settings->tls_secret)
                               : "what its container mounts from Secrets");

    material->secret = trusted->secret;
    material->authority = trusted->content;
    material->server_certificate = found[SERVER_CERTIFICATE] ? found[SERVER_CERTIFICATE]->content : NULL;
    bool has_client_pair = found[CLIENT_CERTIFICATE] && found[CLIENT_KEY];
    if (has_client_pair || has_pair) {
        material->client_certificate =
            found[has_client_pair ? CLIENT_CERTIFICATE : SERVER_CERTIFICATE]->content;
        material->client_key = found[has_client_pair ? CLIENT_KEY : SERVER_KEY]->content;
    }
    return true;
}
