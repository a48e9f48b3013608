/* The certificate that the webhook port presents and the CA that it demands of clients, both replaceable
 * while connections are open. Safe from any thread. */
#pragma once

#include <gnutls/gnutls.h>

#include "certs/certificate.h"

struct identity;

struct identity *identity_new(void);
void identity_free(struct identity *identity);

/* On failure what was in use stays. Setting the same again does nothing. */
bool identity_set_pair(struct identity *identity, const struct keypair *pair, struct error *error);
bool identity_set_client_ca(struct identity *identity, const char *bundle, struct error *error);

/* It has a certificate that has not expired. */
bool identity_is_usable(struct identity *identity);

/* Gives a new session the current credentials, if there are any. Release the result after the session. */
struct tls_credentials *identity_attach(struct identity *identity, gnutls_session_t session);
void identity_release(struct tls_credentials *credentials);
