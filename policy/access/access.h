/* How to get into a pod's server. The reconciler and `shardwarden check` both come here. */
#pragma once

#include "policy/access/credentials.h"

struct access {
    struct endpoint endpoint;
    struct startup startup;
    int port; /* 0 if the API server has failed to give a part of the configuration */
    struct password password;
    struct fault no_password; /* why there is none; that is a fault only once the server asks for one */
    struct tls_material tls;
};

/* False if no login is worth trying; what was found is still filled in. The results point into the arena, the
 * pod and the sources. */
bool access_find(struct arena *arena, const struct pod *pod, const struct settings *settings,
                 struct sources sources, struct access *access, struct fault *fault);
