/* Finds the Valkey container among a pod's sidecars, and its client port. */
#pragma once

#include "policy/access/fault.h"
#include "policy/startup/startup.h"

enum tls_sign {
    TLS_NOT_SHOWN,
    TLS_SHOWN_ON,
    TLS_SHOWN_OFF
};

/* What the settings and the pod's spec show, without any ConfigMap or Secret. */
struct endpoint {
    const struct container *container; /* NULL if it was not found */
    int port;
    enum tls_sign tls;
};

/* The one of that name; for "", the one that is most like a server. NULL if there is none, or a tie. */
const struct container *endpoint_container(const struct pod_spec *spec, const char *name);

bool endpoint_find(struct arena *arena, const struct pod *pod, const struct settings *settings,
                   struct endpoint *endpoint, struct fault *fault);

/* The port by the server's configuration, or else the endpoint's. */
int endpoint_configured_port(struct reading *reading, const struct endpoint *endpoint,
                             const struct settings *settings, const struct startup *startup, bool tls);

/* 0 for anything but a port, and for NULL. */
int port_in(const char *text);

/* Drops the sign of a `--tls-port` that the script mentions and never passes, as in a comment or a dead
 * branch. */
void endpoint_correct(struct reading *reading, struct endpoint *endpoint, const struct settings *settings,
                      const struct startup *startup);
