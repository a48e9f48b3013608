#include "server/kube/credentials.h"

#include "base/clock.h"
#include "base/file.h"
#include "server/kube/exec_plugin.h"

enum {
    MAX_TOKEN = 64 * 1024,
    TOKEN_FILE_AGE_MS = 60000,
    EXPIRY_MARGIN_MS = 10000,
    LEAST_PLUGIN_GAP_MS = 1000
};

void credentials_init(struct credentials *credentials, const struct kube_config *config)
{
    *credentials = (struct credentials){.config = config};
    pthread_mutex_init(&credentials->lock, NULL);
}

void credentials_free(struct credentials *credentials)
{
    pthread_mutex_destroy(&credentials->lock);
    arena_free(&credentials->arena);
}

static bool is_one_word(const char *token)
{
    for (const char *c = token; c && *c; c++)
        if (*c <= ' ' || *c > '~')
            return false;
    return true;
}

static bool read_credential(struct arena *arena, const struct kube_config *config,
                            struct credential *credential, int64_t *lifetime_ms, struct error *error)
{
    *credential = (struct credential){config->token, config->certificate, config->key};
    *lifetime_ms = INT64_MAX / 2;
    if (config->token_file) {
        struct span text;
        if (!file_read(arena, config->token_file, MAX_TOKEN, &text, error))
            return false;
        text = span_trim(text);
        if (text.length == 0)
            return error_set(error, "%s: the token file is empty", config->token_file);
        credential->token = arena_strndup(arena, text.at, text.length);
        *lifetime_ms = TOKEN_FILE_AGE_MS;
    } else if (config->exec.word_count && !config->token) {
        json_object *status = exec_plugin_run(arena, config, error);
        if (!status)
            return false;
        credential->token = json_text(status, "token");
        if (json_text(status, "clientCertificateData")) {
            credential->certificate = (struct pem_source){.text = json_text(status, "clientCertificateData")};
            credential->key = (struct pem_source){.text = json_text(status, "clientKeyData")};
        }
        int64_t expires_ms = timestamp_parse(json_text(status, "expirationTimestamp"));
        if (expires_ms)
            *lifetime_ms = expires_ms - clock_wall_ms() - EXPIRY_MARGIN_MS;
    }
    return is_one_word(credential->token) ||
           error_set(error, "the token has spaces or control characters in it");
}

/* A failure leaves the last good credential in use: a token file is briefly absent while it is replaced. */
static void refresh(struct credentials *credentials, struct error *error)
{
    struct arena arena = {0};
    struct credential fresh;
    int64_t lifetime_ms = 0;
    if (read_credential(&arena, credentials->config, &fresh, &lifetime_ms, error)) {
        arena_free(&credentials->arena);
        credentials->arena = arena;
        credentials->current = fresh;
        credentials->known = true;
    } else {
        arena_free(&arena);
        lifetime_ms = 0;
    }
    credentials->read_ms = clock_steady_ms();
    credentials->stale_ms =
        credentials->read_ms + (lifetime_ms > LEAST_PLUGIN_GAP_MS ? lifetime_ms : LEAST_PLUGIN_GAP_MS);
}

static const char *copy(struct arena *arena, const char *text)
{
    return text_is_empty(text) ? NULL : arena_strdup(arena, text);
}

bool credentials_get(struct credentials *credentials, struct arena *arena, struct credential *credential,
                     struct error *error)
{
    pthread_mutex_lock(&credentials->lock);
    if (!credentials->known || clock_steady_ms() >= credentials->stale_ms)
        refresh(credentials, error);
    bool known = credentials->known;
    *credential = credentials->current;
    credential->token = copy(arena, credential->token);
    credential->certificate.text = copy(arena, credential->certificate.text);
    credential->key.text = copy(arena, credential->key.text);
    pthread_mutex_unlock(&credentials->lock);
    return known;
}

bool credentials_refused(struct credentials *credentials)
{
    const struct kube_config *config = credentials->config;
    pthread_mutex_lock(&credentials->lock);
    bool may_change = config->token_file || (config->exec.word_count &&
                                             clock_steady_ms() - credentials->read_ms >= LEAST_PLUGIN_GAP_MS);
    if (may_change)
        credentials->stale_ms = 0;
    pthread_mutex_unlock(&credentials->lock);
    return may_change;
}
