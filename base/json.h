/* Typed access to json-c values. json-c itself aborts or converts on a wrong type; here a value of the wrong
 * type is the same as an absent one, and every function takes NULL.
 * A `path` is keys joined by dots, and "" is the value itself. */
#pragma once

#include <json-c/json_object.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Borrowed from `object`, or NULL. json_member takes one key, which may contain dots. */
json_object *json_at(json_object *object, const char *path);
json_object *json_member(json_object *object, const char *key);

/* Borrowed; NULL unless it is a string without a NUL in it. */
const char *json_text(json_object *object, const char *path);

/* The same string in the arena, or "". */
const char *json_copy(struct arena *arena, json_object *object, const char *path);

int64_t json_int(json_object *object, const char *path, int64_t otherwise);
bool json_is_true(json_object *object, const char *path);

/* 0 and NULL for anything but an array. */
size_t json_count(json_object *array);
json_object *json_item(json_object *array, size_t index);

/* Hands the caller's reference to the arena, and returns `object`. Never share it between threads. */
json_object *json_adopt(struct arena *arena, json_object *object);
