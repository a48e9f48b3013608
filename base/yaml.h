/* Reads YAML or JSON, as people and tools write them, into json-c values that remember their line.
 * Scalars, merge keys and repeated keys mean what they mean to kubectl: `yes` is true, and `010` is 8. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum {
    YAML_MAX_BYTES = 16 * 1024 * 1024, /* also with every alias expanded */
    YAML_MAX_VALUES = 500000,          /* likewise */
    YAML_MAX_DEPTH = 100,
};

/* The documents that are not empty, as an array owned by the arena. NULL with an error that starts with
 * "line N: " wherever the fault has a line. An alias shares the value of its anchor, so change nothing. */
json_object *yaml_read(struct arena *arena, struct span text, struct error *error);

/* The line of a field such as `spec.containers[0].env` or `metadata.labels[app.kubernetes.io/name]`. For a
 * field that is absent, the line of its nearest parent. "" is the value itself. */
int yaml_line(json_object *value, const char *field);
