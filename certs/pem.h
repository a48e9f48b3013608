/* Reads PEM text into OpenSSL's objects. The arena owns each result. */
#pragma once

#include <openssl/types.h>

#include "base/arena.h"

/* A cursor for pem_next_certificate. It borrows `text`, which may be NULL. */
BIO *pem_open(struct arena *arena, const char *text);

/* Each is NULL at the end, and for what is damaged or encrypted. */
X509 *pem_next_certificate(struct arena *arena, BIO *pem);
X509 *pem_first_certificate(struct arena *arena, const char *text);
EVP_PKEY *pem_key(struct arena *arena, const char *text);

/* Hand an object that was made otherwise, or NULL, to the arena. */
X509 *pem_own_certificate(struct arena *arena, X509 *certificate);
EVP_PKEY *pem_own_key(struct arena *arena, EVP_PKEY *key);
