#include "certs/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/memory.h"
#include "certs/pem.h"

struct extension {
    int id;
    const char *value;
};

/* An error left in OpenSSL's queue would be blamed on this thread's next TLS call. */
static bool finish(struct arena *scratch, bool result)
{
    arena_free(scratch);
    ERR_clear_error();
    return result;
}

/* Of the certificate, or else of the key. */
static const char *to_text(struct arena *arena, X509 *certificate, EVP_PKEY *key)
{
    BIO *out = memory_checked(BIO_new(BIO_s_mem()));
    if (!(certificate ? PEM_write_bio_X509(out, certificate)
                      : PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL)))
        memory_exhausted();
    char *bytes;
    long length = BIO_get_mem_data(out, &bytes);
    const char *text = arena_strndup(arena, bytes, (size_t)length);
    BIO_free(out);
    return text;
}

static bool set_serial(X509 *certificate)
{
    BIGNUM *number = memory_checked(BN_new());
    bool set = BN_rand(number, 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
               BN_to_ASN1_INTEGER(number, X509_get_serialNumber(certificate));
    BN_free(number);
    return set;
}

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool added = true;
    for (; added && extensions->value; extensions++) {
        X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, extensions->id, extensions->value);
        added = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return added;
}

/* Self-signed without a `ca`. */
static bool issue(struct arena *arena, const struct keypair *ca, const char *subject,
                  const struct extension *extensions, struct validity validity, struct keypair *issued,
                  struct error *error)
{
    struct arena scratch = {0};
    X509 *certificate = pem_own_certificate(&scratch, memory_checked(X509_new()));
    EVP_PKEY *key = pem_own_key(&scratch, EVP_EC_gen("P-256"));
    X509 *issuer = ca ? pem_first_certificate(&scratch, ca->certificate) : certificate;
    EVP_PKEY *issuer_key = ca ? pem_key(&scratch, ca->key) : key;
    bool made = key && issuer && issuer_key && X509_set_version(certificate, X509_VERSION_3) &&
                set_serial(certificate) &&
                X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                           (const unsigned char *)subject, -1, -1, 0) &&
                X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
                ASN1_TIME_set(X509_getm_notBefore(certificate),
                              (validity.from_ms - CERTIFICATE_BACKDATE_MS) / 1000) &&
                ASN1_TIME_set(X509_getm_notAfter(certificate), validity.until_ms / 1000) &&
                X509_set_pubkey(certificate, key) && add_extensions(certificate, issuer, extensions) &&
                X509_sign(certificate, issuer_key, EVP_sha256());
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    if (made)
        *issued = (struct keypair){to_text(arena, certificate, NULL), to_text(arena, NULL, key)};
    return finish(&scratch, made || error_set(error, "cannot issue a certificate: %s",
                                              reason ? reason : "OpenSSL failed"));
}

bool certificate_issue_ca(struct arena *arena, int64_t now_ms, int64_t until_ms, struct keypair *ca,
                          struct error *error)
{
    static const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign"},
        {NID_subject_key_identifier, "hash"},
        {0},
    };
    const char *subject = arena_printf(arena, "shardwarden CA %lld", (long long)now_ms);
    return issue(arena, NULL, subject, extensions, (struct validity){now_ms, until_ms}, ca, error);
}

bool certificate_issue_serving(struct arena *arena, const struct keypair *ca, const char *const *names,
                               int64_t now_ms, int64_t until_ms, struct keypair *serving, struct error *error)
{
    const char *alternatives = NULL;
    for (; *names; names++)
        alternatives = arena_join(arena, alternatives, ",", arena_printf(arena, "DNS:%s", *names));
    const struct extension extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, alternatives},
        {0},
    };
    return issue(arena, ca, "shardwarden", extensions, (struct validity){now_ms, until_ms}, serving, error);
}

static int64_t to_ms(const ASN1_TIME *time)
{
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) ? (int64_t)timegm(&parts) * 1000 : 0;
}

/* OpenSSL skips what it takes for text between certificates, and so the first bytes of a torn one. */
static bool ends_whole(const char *text)
{
    struct span all = span_trim(span_of(text));
    const char *last = memrchr(all.at, '\n', all.length);
    struct span line = span_trim(span_of(last ? last : all.at));
    return !span_skip(&line, "-") || (span_skip(&line, "----END ") && line.at[line.length - 1] == '-');
}

bool certificate_split(struct arena *arena, const char *text, struct certificate **certificates,
                       size_t *count, struct error *error)
{
    struct arena scratch = {0};
    BIO *from = pem_open(&scratch, text);
    *certificates = NULL;
    *count = 0;
    for (X509 *one; (one = pem_next_certificate(&scratch, from));)
        *ARENA_PUSH(arena, *certificates, *count) = (struct certificate){
            to_text(arena, one, NULL), {to_ms(X509_get0_notBefore(one)), to_ms(X509_get0_notAfter(one))}};
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE || !ends_whole(text))
        return finish(&scratch, error_set(error, "a certificate is damaged or cut short"));
    return finish(&scratch, *count || error_set(error, "there is no PEM certificate"));
}

bool certificate_check_pair(const struct keypair *pair, struct validity *validity, struct error *error)
{
    struct arena scratch = {0};
    struct certificate *chain;
    size_t count;
    if (!certificate_split(&scratch, pair->certificate, &chain, &count, error))
        return finish(&scratch, false);
    *validity = chain[0].validity;
    EVP_PKEY *key = pem_key(&scratch, pair->key);
    if (!key)
        return finish(&scratch, error_set(error, "the key is not a whole, unencrypted PEM private key"));
    return finish(&scratch, X509_check_private_key(pem_first_certificate(&scratch, chain[0].text), key) ||
                                error_set(error, "the key does not belong to the certificate"));
}

bool certificate_serves(const char *certificate, const char *ca, const char *const *names)
{
    struct arena scratch = {0};
    X509 *leaf = pem_first_certificate(&scratch, certificate);
    X509 *issuer = pem_first_certificate(&scratch, ca);
    bool serves = leaf && issuer && X509_verify(leaf, X509_get0_pubkey(issuer)) == 1;
    for (; serves && *names; names++)
        serves = X509_check_host(leaf, *names, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) == 1;
    return finish(&scratch, serves);
}
