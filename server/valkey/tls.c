#include "server/valkey/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/memory.h"
#include "certs/pem.h"

static bool trust(struct arena *arena, SSL_CTX *context, const char *authority)
{
    BIO *pem = pem_open(arena, authority);
    bool any = false;
    for (X509 *certificate; (certificate = pem_next_certificate(arena, pem));)
        any |= X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate) == 1;
    /* An intermediate CA, or the server's own certificate, is anchor enough. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    return any;
}

static bool present(struct arena *arena, SSL_CTX *context, const struct tls_material *material)
{
    BIO *pem = pem_open(arena, material->client_certificate);
    X509 *certificate = pem_next_certificate(arena, pem);
    if (!certificate || SSL_CTX_use_certificate(context, certificate) != 1)
        return false;
    while ((certificate = pem_next_certificate(arena, pem)))
        (void)SSL_CTX_add1_chain_cert(context, certificate);
    EVP_PKEY *key = pem_key(arena, material->client_key);
    return key && SSL_CTX_use_PrivateKey(context, key) == 1 && SSL_CTX_check_private_key(context) == 1;
}

static bool expect_host(struct arena *arena, X509_VERIFY_PARAM *expected, const char *name)
{
    const char *host = text_starts_with(name, "*.") ? arena_printf(arena, "any%s", name + 1) : name;
    return *host && X509_VERIFY_PARAM_add1_host(expected, host, 0) == 1;
}

static bool expect_names_of(struct arena *arena, X509_VERIFY_PARAM *expected, X509 *certificate)
{
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool any = false, has_localhost = false;
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        if (name->type != GEN_DNS)
            continue;
        const char *host = arena_strndup(arena, (const char *)ASN1_STRING_get0_data(name->d.dNSName),
                                         (size_t)ASN1_STRING_length(name->d.dNSName));
        /* Every cluster's certificate may have localhost, so it counts only where there is no other name. */
        if (text_equal(host, "localhost"))
            has_localhost = true;
        else
            any |= expect_host(arena, expected, host);
    }
    GENERAL_NAMES_free(names);
    char common[256] = "localhost";
    if (!any && !has_localhost &&
        X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, common, sizeof common) <
            1)
        return false;
    return any || expect_host(arena, expected, common);
}

static bool expect_name(struct arena *arena, SSL_CTX *context, const struct tls_material *material,
                        const char *server_name)
{
    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);
    if (*server_name)
        return X509_VERIFY_PARAM_set1_ip_asc(expected, server_name) == 1 ||
               expect_host(arena, expected, server_name);
    X509 *own = pem_first_certificate(arena, material->server_certificate);
    return own && expect_names_of(arena, expected, own);
}

static bool configure(struct arena *arena, SSL_CTX *context, const struct tls_material *material,
                      const char *server_name, struct fault *fault)
{
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    /* A killed process sends no close_notify, and RESP has its own framing. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    if (!trust(arena, context, material->authority))
        return fault_set(arena, fault, FAULT_TLS_MATERIAL,
                         "the CA certificate in Secret %s is not valid PEM; mend it, or set "
                         "shardwarden.io/tls-secret",
                         material->secret);
    if (material->client_certificate && !present(arena, context, material))
        return fault_set(arena, fault, FAULT_TLS_MATERIAL,
                         "the certificate and key beside Secret %s are not a matching, unencrypted PEM pair; "
                         "mend them, or set shardwarden.io/tls-secret",
                         material->secret);
    if (!expect_name(arena, context, material, server_name))
        return fault_set(arena, fault, FAULT_TLS_NAME,
                         "Secret %s shows no name to verify; set shardwarden.io/tls-server-name",
                         material->secret);
    return true;
}

static void digest_of(const struct tls_material *material, const char *server_name, unsigned char *digest)
{
    const char *parts[] = {material->authority, material->server_certificate, material->client_certificate,
                           material->client_key, server_name};
    EVP_MD_CTX *hash = memory_checked(EVP_MD_CTX_new());
    bool done = EVP_DigestInit(hash, EVP_sha256());
    for (size_t i = 0; done && i < COUNT_OF(parts); i++)
        done = EVP_DigestUpdate(hash, parts[i] ? parts[i] : "", parts[i] ? strlen(parts[i]) + 1 : 1);
    if (!done || !EVP_DigestFinal(hash, digest, NULL))
        memory_exhausted();
    EVP_MD_CTX_free(hash);
}

SSL_CTX *tls_context(struct tls_cache *cache, struct arena *arena, const struct tls_material *material,
                     const char *server_name, struct fault *fault)
{
    struct tls_cache wanted = {0};
    digest_of(material, server_name, wanted.digest);
    if (!cache->context || memcmp(cache->digest, wanted.digest, sizeof wanted.digest) != 0) {
        wanted.context = memory_checked(SSL_CTX_new(TLS_client_method()));
        bool usable = configure(arena, wanted.context, material, server_name, fault);
        ERR_clear_error();
        if (!usable) {
            tls_cache_free(&wanted);
            return NULL;
        }
        tls_cache_free(cache);
        *cache = wanted;
    }
    SSL_CTX_up_ref(cache->context);
    return cache->context;
}

void tls_cache_free(struct tls_cache *cache)
{
    SSL_CTX_free(cache->context);
    cache->context = NULL;
}

static bool rejects_certificate(int reason)
{
    static const int alerts[] = {SSL_AD_CERTIFICATE_REQUIRED, SSL_AD_UNKNOWN_CA,
                                 SSL_AD_BAD_CERTIFICATE,      SSL_AD_UNSUPPORTED_CERTIFICATE,
                                 SSL_AD_CERTIFICATE_EXPIRED,  SSL_AD_CERTIFICATE_UNKNOWN,
                                 SSL_AD_CERTIFICATE_REVOKED,  SSL_AD_DECRYPT_ERROR};
    for (size_t i = 0; i < COUNT_OF(alerts); i++)
        if (reason == SSL_AD_REASON_OFFSET + alerts[i])
            return true;
    return false;
}

void tls_explain(struct arena *arena, SSL *ssl, struct fault *fault)
{
    long verdict = SSL_get_verify_result(ssl);
    unsigned long code = ERR_peek_error();
    const char *cause = ERR_reason_error_string(code) ? ERR_reason_error_string(code) : "no cause given";
    const char *name = X509_VERIFY_PARAM_get0_host(SSL_get0_param(ssl), 0);
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        fault_set(arena, fault, FAULT_TLS_NAME,
                  "its certificate is not for %s; set shardwarden.io/tls-server-name to a name that it has",
                  name ? name : "the expected address");
    else if (verdict != X509_V_OK)
        fault_set(arena, fault, FAULT_TLS_HANDSHAKE,
                  "its certificate does not verify (%s); renew it, or set shardwarden.io/tls-secret to the "
                  "Secret whose ca.crt signed it",
                  X509_verify_cert_error_string(verdict));
    else if (rejects_certificate(ERR_GET_REASON(code)))
        fault_set(
            arena, fault, FAULT_CLIENT_CERTIFICATE,
            "it refuses shardwarden's client certificate (%s); set shardwarden.io/tls-secret to a Secret "
            "of the pod whose certificate is good for client authentication",
            cause);
    else
        fault_set(arena, fault, FAULT_TLS_HANDSHAKE,
                  "the TLS handshake failed (%s); set shardwarden.io/port to the TLS port, or "
                  "shardwarden.io/tls-secret to `none` for plaintext",
                  cause);
    ERR_clear_error();
}
