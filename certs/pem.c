#include "certs/pem.h"

#include <openssl/pem.h>

#include "base/memory.h"

/* Without one, OpenSSL would ask for a passphrase on the terminal. */
#define NO_PASSPHRASE ""

static void release_bio(void *bio)
{
    BIO_free(bio);
}

static void release_certificate(void *certificate)
{
    X509_free(certificate);
}

static void release_key(void *key)
{
    EVP_PKEY_free(key);
}

X509 *pem_own_certificate(struct arena *arena, X509 *certificate)
{
    arena_defer(arena, release_certificate, certificate);
    return certificate;
}

EVP_PKEY *pem_own_key(struct arena *arena, EVP_PKEY *key)
{
    arena_defer(arena, release_key, key);
    return key;
}

BIO *pem_open(struct arena *arena, const char *text)
{
    BIO *pem = memory_checked(BIO_new_mem_buf(text ? text : "", -1));
    arena_defer(arena, release_bio, pem);
    return pem;
}

X509 *pem_next_certificate(struct arena *arena, BIO *pem)
{
    return pem_own_certificate(arena, PEM_read_bio_X509(pem, NULL, NULL, NO_PASSPHRASE));
}

X509 *pem_first_certificate(struct arena *arena, const char *text)
{
    return pem_next_certificate(arena, pem_open(arena, text));
}

EVP_PKEY *pem_key(struct arena *arena, const char *text)
{
    return pem_own_key(arena, PEM_read_bio_PrivateKey(pem_open(arena, text), NULL, NULL, NO_PASSPHRASE));
}
