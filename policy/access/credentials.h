/* Finds the password and the TLS material of a Valkey container. Only Secrets that the pod's spec refers to
 * are asked for, so an annotation cannot make shardwarden send a Secret that the pod does not already have.
 */
#pragma once

#include "policy/access/fault.h"
#include "policy/model/pod.h"

#define PREVIOUS_PASSWORD_KEY "previous-password"

struct secret {
    struct pairs data; /* decoded */
    const char *error; /* why it could not be read, or NULL */
    bool passing;      /* the error is the API server's, and says nothing of the Secret */
};

struct credential_search {
    struct arena *arena;
    const struct pod_spec *spec;
    const struct container *container;
    const struct settings *settings;

    /* Never NULL. The results of a search point into what it returns. */
    const struct secret *(*read)(void *context, const char *name);
    void *context;
};

enum {
    MAX_PREVIOUS_PASSWORDS = 8
};

struct password {
    /* A value that ends in a newline is the password without it when a script reads it into valkey.conf, and
     * with it when it is passed as an argument. */
    const char *likely, *other; /* `other` is NULL unless they differ */
    const char *source;         /* for messages, such as "key password of Secret cache" */

    /* A pod keeps the password that it started with, so a Secret may list earlier ones under keys that start
     * with PREVIOUS_PASSWORD_KEY. Set also where no password is found. */
    const char *previous[MAX_PREVIOUS_PASSWORDS];
    size_t previous_count;
};

/* False is a fault only once the server asks for a password, or if the settings name a Secret or a user. */
bool password_find(const struct credential_search *search, struct password *password, struct fault *fault);

/* PEM text. */
struct tls_material {
    const char *secret; /* NULL means plaintext */
    const char *authority;
    const char *server_certificate; /* NULL if only the authority is known */
    const char *client_certificate, *client_key;
};

bool tls_material_find(const struct credential_search *search, struct tls_material *material,
                       struct fault *fault);

/* For both searches. NULL, with a fault, if the pod does not refer to it or it cannot be read. */
const struct secret *credentials_read(const struct credential_search *search, const char *name,
                                      struct fault *fault);

struct secret_file {
    const char *path, *secret, *key, *content;
};

/* The files that the container gets from Secret volumes, from mounts that could hold `path` (NULL for all).
 * Returns their count. An unreadable Secret sets the fault, and is left out. */
size_t credentials_files(const struct credential_search *search, const struct container *container,
                         const char *path, struct secret_file **files, struct fault *fault);
