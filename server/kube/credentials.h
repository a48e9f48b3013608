/* What we present to the API server, read again when it may have changed. Safe from any thread. */
#pragma once

#include <pthread.h>

#include "server/kube/config.h"

struct credential {
    const char *token; /* or NULL */
    struct pem_source certificate, key;
};

struct credentials {
    pthread_mutex_t lock;
    const struct kube_config *config;
    struct arena arena;
    struct credential current;
    bool known;
    int64_t read_ms, stale_ms;
};

/* `config` must outlive them. */
void credentials_init(struct credentials *credentials, const struct kube_config *config);
void credentials_free(struct credentials *credentials);

/* A copy in the arena. */
bool credentials_get(struct credentials *credentials, struct arena *arena, struct credential *credential,
                     struct error *error);

/* The API server refused them. True if the next credentials_get may give others. */
bool credentials_refused(struct credentials *credentials);
