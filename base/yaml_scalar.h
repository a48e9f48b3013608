/* The type of an unquoted YAML scalar, by kubectl's rules: YAML 1.1 without dates and base 60. */
#pragma once

#include "base/json.h"

/* A new reference, or NULL for null. */
json_object *yaml_scalar_resolve(const char *text, size_t length);
