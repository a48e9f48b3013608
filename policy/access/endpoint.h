/* Finds the Valkey container among a pod's sidecars, and its client port. */
#pragma once

#include "policy/access/fault.h"
#include "policy/model/pod.h"

struct endpoint {
    const struct container *container; /* NULL if it was not found */
    int port;
};

bool endpoint_find(struct arena *arena, const struct pod_spec *spec, const struct settings *settings,
                   struct endpoint *endpoint, struct fault *fault);

enum tls_sign {
    TLS_NOT_SHOWN,
    TLS_SHOWN_ON,
    TLS_SHOWN_OFF
};

/* What the settings, the flags and the environment say of TLS. */
enum tls_sign endpoint_tls_sign(struct arena *arena, const struct container *container,
                                const struct settings *settings);
