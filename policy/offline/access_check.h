/* How the reconciler would get into a workload's servers, and what stands in its way. */
#pragma once

#include "policy/admission/validate/checks.h"
#include "policy/offline/given.h"

enum password_state {
    PASSWORD_NONE,
    PASSWORD_NOT_SEEN, /* a part of the configuration cannot be read */
    PASSWORD_UNREADABLE,
    PASSWORD_FOUND,
    PASSWORD_NOT_GIVEN /* it would be read from an object that is not in the input */
};

/* It holds names, and never a value from a ConfigMap or a Secret but the port. */
struct access_summary {
    const char *container; /* NULL if none was found */
    int port;
    bool tls, tls_not_given;
    const char *tls_secret; /* NULL without a certificate */
    const char *user;       /* "" for the default user */
    enum password_state password;
    const char *password_source; /* NULL unless it is found or not given */
};

/* The result is in `arena`. Every finding is a warning. */
const struct access_summary *access_check(struct arena *arena, const struct subject *subject,
                                          struct findings *findings);
