/* Objects in the input of `check` that were read from a cluster, and not written to be applied. */
#pragma once

#include "policy/objects/workload.h"

bool stored_is_from_api(json_object *object);
