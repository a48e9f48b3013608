/* JSON Patch and JSON merge patch, for tests. */
#pragma once

#include "base/json.h"

/* Applies the patch in place. False unless every operation is an `add` that applies and replaces no value. */
bool json_patch_add_only(json_object *document, json_object *patch);

/* A copy of `target` with the merge patch applied, owned by the arena. A NULL patch changes nothing. */
json_object *json_merged(struct arena *arena, json_object *target, json_object *patch);
