#include "server/tls/identity.h"

#include <gnutls/x509.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/runtime/metrics.h"

/* libmicrohttpd's own ways to change a certificate crash or take a mismatched key, and its trust option
 * verifies nothing. So each session gets counted credentials of ours. */
struct tls_credentials {
    atomic_int references;
    gnutls_certificate_credentials_t native;
};

struct identity {
    pthread_mutex_t lock;
    char *certificate, *key, *client_ca;
    int64_t until_ms;
    struct tls_credentials *current;
};

struct identity *identity_new(void)
{
    struct identity *identity = memory_alloc(sizeof *identity);
    pthread_mutex_init(&identity->lock, NULL);
    return identity;
}

void identity_release(struct tls_credentials *credentials)
{
    if (credentials && --credentials->references == 0) {
        gnutls_certificate_free_credentials(credentials->native);
        free(credentials);
    }
}

void identity_free(struct identity *identity)
{
    identity_release(identity->current);
    free(identity->certificate);
    free(identity->key);
    free(identity->client_ca);
    pthread_mutex_destroy(&identity->lock);
    free(identity);
}

static gnutls_datum_t *datum(gnutls_datum_t *storage, const char *text)
{
    *storage = (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
    return storage;
}

static bool rebuild(struct identity *identity, const char *certificate, const char *key,
                    const char *client_ca, struct error *error)
{
    struct tls_credentials *fresh = memory_alloc(sizeof *fresh);
    atomic_init(&fresh->references, 1);
    gnutls_datum_t first, second;
    int result = gnutls_certificate_allocate_credentials(&fresh->native);
    if (result >= 0 && certificate)
        result = gnutls_certificate_set_x509_key_mem(fresh->native, datum(&first, certificate),
                                                     datum(&second, key), GNUTLS_X509_FMT_PEM);
    if (result >= 0 && client_ca)
        result = gnutls_certificate_set_x509_trust_mem(fresh->native, datum(&first, client_ca),
                                                       GNUTLS_X509_FMT_PEM);
    if (result == GNUTLS_E_MEMORY_ERROR)
        memory_exhausted();
    if (result < 0) {
        identity_release(fresh);
        return error_set(error, "%s", gnutls_strerror(result));
    }
    identity_release(identity->current);
    identity->current = fresh;
    memory_replace_text(&identity->certificate, certificate);
    memory_replace_text(&identity->key, key);
    memory_replace_text(&identity->client_ca, client_ca);
    return true;
}

static bool replace_pair(struct identity *identity, const struct keypair *pair, struct error *error)
{
    struct validity validity;
    if (!certificate_check_pair(pair, &validity, error))
        return false;
    int64_t now_ms = clock_wall_ms();
    if (validity.until_ms <= now_ms)
        return error_set(error, "the certificate expired at %s", timestamp_format(validity.until_ms, 0).text);
    if (validity.from_ms > now_ms && identity->until_ms > now_ms)
        return error_set(error, "the certificate is not valid before %s",
                         timestamp_format(validity.from_ms, 0).text);
    if (!rebuild(identity, pair->certificate, pair->key, identity->client_ca, error))
        return false;
    identity->until_ms = validity.until_ms;
    metrics_set_expiry("serving", validity.until_ms);
    log_info("certificates", "serving a certificate that is valid until %s",
             timestamp_format(validity.until_ms, 0).text);
    return true;
}

bool identity_set_pair(struct identity *identity, const struct keypair *pair, struct error *error)
{
    pthread_mutex_lock(&identity->lock);
    bool same = identity->certificate && text_equal(identity->certificate, pair->certificate) &&
                text_equal(identity->key, pair->key);
    bool set = same || replace_pair(identity, pair, error);
    pthread_mutex_unlock(&identity->lock);
    return set;
}

bool identity_set_client_ca(struct identity *identity, const char *bundle, struct error *error)
{
    struct arena arena = {0};
    struct certificate *certificates;
    size_t count;
    pthread_mutex_lock(&identity->lock);
    bool set = (identity->client_ca && text_equal(identity->client_ca, bundle)) ||
               (certificate_split(&arena, bundle, &certificates, &count, error) &&
                rebuild(identity, identity->certificate, identity->key, bundle, error));
    pthread_mutex_unlock(&identity->lock);
    arena_free(&arena);
    return set;
}

bool identity_is_usable(struct identity *identity)
{
    pthread_mutex_lock(&identity->lock);
    bool usable = clock_wall_ms() < identity->until_ms;
    pthread_mutex_unlock(&identity->lock);
    return usable;
}

struct tls_credentials *identity_attach(struct identity *identity, gnutls_session_t session)
{
    static gnutls_typed_vdata_st for_clients = {GNUTLS_DT_KEY_PURPOSE_OID,
                                                (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    pthread_mutex_lock(&identity->lock);
    struct tls_credentials *credentials = identity->current;
    bool demands_certificate = identity->client_ca != NULL;
    if (credentials)
        credentials->references++;
    pthread_mutex_unlock(&identity->lock);
    if (credentials)
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials->native);
    if (demands_certificate) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_cert2(session, &for_clients, 1, 0);
    }
    return credentials;
}
