/* The body of an AdmissionReview as it was sent, read in one pass and not yet checked. */
#pragma once

#include "policy/admission/mutate/original.h"

/* An absent string is NULL or "". */
struct request {
    const char *uid, *namespace, *name, *group, *resource, *subresource, *operation, *user;
    bool dry_run;
    json_type object_type;
    struct original original;  /* the object, when mutating */
    json_object *object, *old; /* otherwise */
};

/* `shape` is what to keep of the objects, or NULL when mutating. False if the body is not JSON, passes a
 * limit, or is of another kind. */
bool request_read(struct arena *arena, struct span body, const struct json_shape *shape,
                  struct request *request, struct error *error);
