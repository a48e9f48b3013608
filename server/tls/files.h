/* Keeps an identity in step with files on disk. A torn or mismatched file leaves the last good one in use. */
#pragma once

#include "server/tls/identity.h"

struct tls_paths {
    const char *certificate, *key; /* both or neither */
    const char *client_ca;         /* or NULL */
};

struct tls_files;

/* NULL if the files cannot be used now. The paths must outlive it. */
struct tls_files *tls_files_start(struct identity *identity, const struct tls_paths *paths,
                                  struct error *error);
void tls_files_stop(struct tls_files *files);
