/* The search for TLS material: the files that the configuration names, and those in the container's Secrets
 * that look the part. */
#include <string.h>

#include "policy/access/credentials.h"
#include "policy/startup/files.h"
#include "policy/startup/variables.h"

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

static const char *mentioned_path(const struct credential_search *search, enum role role)
{
    const struct container *container = search->endpoint->container;
    const char *path = startup_mentioned(search->reading, container, ROLES[role].flag);
    return *path ? path : variables_of_server(search->reading, container, ROLES[role].variable);
}

static const struct secret_file *pick_mounted(const struct credential_search *search,
                                              const struct secret_files *files, enum role role)
{
    const char *path = files->count ? mentioned_path(search, role) : "";
    for (size_t i = 0; *path && i < files->count; i++)
        if (text_equal(files->items[i].path, path))
            return &files->items[i];
    for (size_t i = 0; i < files->count; i++)
        if (looks_like(&files->items[i], role))
            return &files->items[i];
    return NULL;
}

/* Where the file that the configuration names comes from, also through a copy. NULL if that is not known. */
static const struct origin *pick_configured(const struct credential_search *search, enum role role)
{
    struct reading *reading = search->reading;
    const char *path = startup_value(search->startup, ROLES[role].flag + strlen("--"));
    const char *directory = path ? search->startup->ways[0].directory : "";
    path = path ? path : mentioned_path(search, role);
    struct file file =
        *path ? files_read(reading, search->endpoint->container, files_path(reading, directory, path))
              : (struct file){0};
    return file.origin                ? file.origin
           : text_is_empty(file.text) ? NULL
                                      : reading_origin_of(reading, file.text, false);
}

static struct secret_files named_files(const struct credential_search *search, struct fault *fault)
{
    const char *name = search->settings->tls_secret;
    const struct source *secret = credentials_read(search, name, fault);
    struct secret_files files = {.not_given = secret && secret->not_given ? name : NULL};
    for (size_t i = 0; secret && i < secret->data.count; i++)
        *ARENA_PUSH(search->reading->arena, files.items, files.count) =
            (struct secret_file){"", name, secret->data.items[i].key, secret->data.items[i].value};
    return files;
}

static bool mounts_tls_by_name(const struct credential_search *search)
{
    const struct container *container = search->endpoint->container;
    for (size_t i = 0; i < container->mount_count; i++) {
        const struct mount *mount = &container->mounts[i];
        const char *names = arena_printf(search->reading->arena, "%s %s", mount->volume, mount->path);
        if (strstr(names, "tls") || strstr(names, "cert") || strstr(names, "ssl"))
            return true;
    }
    return false;
}

/* The server's own authority is for its clients, and another may have signed its certificate: both count. */
static void prefer_configured(const struct credential_search *search,
                              const struct secret_file *found[ROLE_COUNT])
{
    struct arena *arena = search->reading->arena;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct origin *origin = pick_configured(search, role);
        if (!origin || !origin->source || !strstr(origin->text, "-----BEGIN ") ||
            (found[role] && found[role]->content == origin->text))
            continue;
        struct secret_file *file = ARENA_NEW(arena, struct secret_file, 1);
        *file = (struct secret_file){"", origin->name, "", origin->text};
        if (role == AUTHORITY && found[role])
            file->content = arena_printf(arena, "%s\n%s", found[role]->content, origin->text);
        found[role] = file;
    }
}

/* For `check`: the Secret that the certificate would be in, if that is not given. */
static const char *presumed_secret(const struct credential_search *search, const struct secret_files *files)
{
    const struct origin *origin =
        *search->settings->tls_secret ? NULL : pick_configured(search, SERVER_CERTIFICATE);
    bool is_on = search->endpoint->tls == TLS_SHOWN_ON || port_in(startup_value(search->startup, "tls-port"));
    if (is_on && origin && origin->source && origin->source->not_given)
        return origin->name;
    return is_on || (mounts_tls_by_name(search) && !startup_lacks(search->startup, "tls-port"))
               ? files->not_given
               : NULL;
}

static void fill(struct tls_material *material, const struct secret_file *found[ROLE_COUNT])
{
    const struct secret_file *certificate = found[SERVER_CERTIFICATE];
    const struct secret_file *trusted = found[AUTHORITY] ? found[AUTHORITY] : certificate;
    if (!trusted)
        return;
    material->secret = (certificate ? certificate : trusted)->secret;
    material->authority = trusted->content;
    material->server_certificate = certificate ? certificate->content : NULL;
    bool has_client_pair = found[CLIENT_CERTIFICATE] && found[CLIENT_KEY];
    if (has_client_pair || (certificate && found[SERVER_KEY])) {
        material->client_certificate =
            found[has_client_pair ? CLIENT_CERTIFICATE : SERVER_CERTIFICATE]->content;
        material->client_key = found[has_client_pair ? CLIENT_KEY : SERVER_KEY]->content;
    }
}

bool tls_material_find(const struct credential_search *search, struct tls_material *material,
                       struct fault *fault)
{
    *material = (struct tls_material){0};
    *fault = (struct fault){0};
    enum tls_sign sign = search->endpoint->tls;
    if (sign == TLS_SHOWN_OFF)
        return true;

    bool named = *search->settings->tls_secret;
    struct secret_files files =
        named ? named_files(search, fault) : credentials_files(search, search->endpoint->container, fault);
    const struct secret_file *found[ROLE_COUNT];
    for (enum role role = 0; role < ROLE_COUNT; role++)
        found[role] = pick_mounted(search, &files, role);

    bool has_pair = found[SERVER_CERTIFICATE] && found[SERVER_KEY];
    /* A Secret that cannot be read may be the one that says TLS, and then it must not mean plaintext. */
    if (!has_pair && fault->reason &&
        (sign == TLS_SHOWN_ON || !*fault->problem || mounts_tls_by_name(search)))
        return false;
    material->secret = has_pair ? NULL : presumed_secret(search, &files);
    material->not_given = material->secret != NULL;
    bool has_no_other_way = text_equal(startup_value(search->startup, "port"), "0");
    if (material->not_given || (!has_pair && sign == TLS_NOT_SHOWN && !has_no_other_way))
        return true;
    if (!named)
        prefer_configured(search, found);
    /* A configuration without its certificate may be a new one, which this pod has not started with. */
    if (sign == TLS_NOT_SHOWN && !found[SERVER_CERTIFICATE])
        return true;
    fill(material, found);
    return material->secret ||
           fault_set(search->reading->arena, fault, FAULT_TLS_MATERIAL,
                     "the pod uses TLS, but %s holds no certificate; set shardwarden.io/tls-secret to a "
                     "Secret of the pod with ca.crt, tls.crt and tls.key",
                     named ? arena_printf(search->reading->arena, "Secret %s", search->settings->tls_secret)
                           : "what its container mounts from Secrets");
}
