/* Our own certificate authority, and when each part of it is renewed. It does no I/O and reads no clock.
 *
 * A certificate is renewed after two thirds of its life. A CA is replaced in three steps, so that no peer
 * ever meets a certificate that it does not trust: the next CA joins the bundle; once that has been published
 * for a while, it signs; a while later, the old one leaves the bundle. */
#pragma once

#include "certs/certificate.h"

/* Any part may be NULL or damaged: renewal replaces it. */
struct authority {
    const char *bundle; /* every CA that clients are to trust */
    struct keypair signer, next, serving;
    int64_t retire_ms; /* when former CAs leave the bundle */
};

struct authority_terms {
    const char *const *names; /* ended by NULL */
    int64_t ca_lifetime_ms, serving_lifetime_ms;
    int64_t now_ms;
    int64_t published_for_ms; /* how long clients have had this very bundle; 0 if they do not */
};

/* Does what is due. `*change` is a sentence on what was done, or NULL. */
bool authority_renew(struct arena *arena, struct authority *authority, const struct authority_terms *terms,
                     const char **change, struct error *error);
