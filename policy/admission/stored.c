#include "policy/admission/stored.h"

/* Generators write `status: {}` and `status: {replicas: 0}` into new manifests. */
bool stored_is_from_api(json_object *object)
{
    return !text_is_empty(json_text(object, "metadata.uid")) || json_int(object, "status.replicas", 0) > 0 ||
           json_int(object, "status.observedGeneration", 0) > 0;
}
