/* Objects in the input of `check` that were read from a cluster, and not written to be applied. */
#pragma once

#include "policy/model/workload.h"

bool stored_is_from_api(json_object *object);

/* The annotations of a stored workload that no manifest is known to have set. Helm and `kubectl apply` remove
 * only what they set themselves, so these outlast an upgrade. */
struct pairs stored_kept_annotations(struct arena *arena, json_object *object,
                                     const struct workload *workload);

/* Gives a workload those of `kept` that it lacks, and returns them. */
struct pairs stored_carry_over(struct arena *arena, const struct pairs *kept, struct workload *workload);
