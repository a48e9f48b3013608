/* Fields of the wrong type. The API server finds these faults before any webhook is called. */
#pragma once

#include "base/json.h"
#include "policy/admission/validate/checks.h"

/* Of a Pod, or else of a workload. */
void field_types_check(json_object *object, bool is_pod, struct findings *findings);
