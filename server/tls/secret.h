/* The Secret in which all replicas keep their certificate authority. */
#pragma once

#include "certs/authority.h"
#include "server/kube/client.h"

struct ca_secret {
    const char *namespace, *name;
    json_object *metadata; /* NULL if the Secret does not exist */
    /* Every format has ca.crt, tls.crt and tls.key, so a later one is served, but never written. */
    bool from_later_release;
    struct authority authority;
};

/* Fills in all but the namespace and the name. A Secret that does not exist is no failure. */
bool ca_secret_read(struct kube *kube, struct arena *arena, struct ca_secret *secret,
                    struct kube_answer *answer);

/* Fails with 409 if another replica wrote first. */
bool ca_secret_write(struct kube *kube, struct arena *arena, const struct ca_secret *secret,
                     struct kube_answer *answer);
