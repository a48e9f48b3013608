/* TLS client contexts. We dial an IP, so the name to verify cannot come from the address: it is the one in
 * the settings, or else any name of the certificate that the pod itself mounts. */
#pragma once

#include <openssl/ssl.h>

#include "policy/access/credentials.h"

/* Keeps the last context, since the pods of a cluster mostly share one. A zeroed struct is empty. */
struct tls_cache {
    SSL_CTX *context;
    unsigned char digest[32];
};

/* A reference for the caller to release with SSL_CTX_free; NULL with a fault if the material is unusable. */
SSL_CTX *tls_context(struct tls_cache *cache, struct arena *arena, const struct tls_material *material,
                     const char *server_name, struct fault *fault);
void tls_cache_free(struct tls_cache *cache);

/* Why the last call on `ssl` failed with SSL_ERROR_SSL. Empties OpenSSL's error queue. */
void tls_explain(struct arena *arena, SSL *ssl, struct fault *fault);
