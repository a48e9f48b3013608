/* Finds the password and the TLS material of a Valkey container. Only Secrets that the pod's spec refers to
 * are asked for, so an annotation cannot make shardwarden send a Secret that the pod does not already have.
 */
#pragma once

#include "policy/access/endpoint.h"

#define PREVIOUS_PASSWORD_KEY "previous-password"

struct credential_search {
    struct reading *reading;
    const struct endpoint *endpoint;
    const struct settings *settings;
    const struct startup *startup;
};

enum {
    MAX_PREVIOUS_PASSWORDS = 8,
    MAX_FALLBACK_PASSWORDS = 8
};

struct password {
    /* A value that ends in a newline is the password without it when a script reads it into valkey.conf, and
     * with it when it is passed as an argument. */
    const char *likely, *other; /* `other` is NULL unless they differ */
    const char *source;         /* for messages, such as "key password of Secret cache" */
    bool source_not_given;      /* then there may be no `likely` */

    /* From less sure places, in order. */
    const char *fallbacks[MAX_FALLBACK_PASSWORDS];
    size_t fallback_count;

    /* A pod keeps the password that it started with, so a Secret may list earlier ones under keys that start
     * with PREVIOUS_PASSWORD_KEY. Set also where no password is found. */
    const char *previous[MAX_PREVIOUS_PASSWORDS];
    size_t previous_count;

    /* Completes "the password ...", where the pod shows that one may be needed which cannot be read. */
    const char *obstacle;
    bool default_user_is_off;
};

/* False is a fault only once the server asks for a password, or if the settings name a Secret or a user. */
bool password_find(const struct credential_search *search, struct password *password, struct fault *fault);
struct password password_copy(struct arena *arena, const struct password *password);

#define OWN_LOGIN_FIX                                                                                 \
    "give shardwarden a login of its own: add an ACL user whose password is in a Secret of the pod, " \
    "and set shardwarden.io/auth-user and shardwarden.io/auth-secret"

/* PEM text. */
struct tls_material {
    const char *secret; /* NULL means plaintext */
    bool not_given;     /* that Secret is not, so TLS is presumed and the rest is NULL */
    const char *authority;
    const char *server_certificate; /* NULL if only the authority is known */
    const char *client_certificate, *client_key;
};

bool tls_material_find(const struct credential_search *search, struct tls_material *material,
                       struct fault *fault);

/* For both searches. NULL, with a fault, if the pod does not refer to it. */
const struct source *credentials_read(const struct credential_search *search, const char *name,
                                      struct fault *fault);

/* Sets the fault if the source could not be read. */
void credentials_note_error(struct arena *arena, enum source_kind kind, const char *name,
                            const struct source *source, struct fault *fault);

struct secret_file {
    const char *path, *secret, *key, *content;
};

struct secret_files {
    struct secret_file *items;
    size_t count;
    const char *not_given; /* the last of the Secrets that is not given, or NULL */
};

/* The files that a container gets from Secret volumes. An unreadable Secret sets the fault, and is left out.
 */
struct secret_files credentials_files(const struct credential_search *search,
                                      const struct container *container, struct fault *fault);
