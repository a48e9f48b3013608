/* The files under tests/cases; its README describes them. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "tests/unit/support/unit.h"

/* All of it may be changed before it is asked. What a case does not have is NULL. */
struct case_file {
    struct arena *arena;
    json_object *spec;      /* as the file has it */
    json_object *manifests; /* of a case for `check`, which has none of the rest */
    json_object *review;
    bool mutating;
    json_object *workload, *others, *record; /* as they are stored */
};

struct case_file case_load(struct arena *arena, const char *path);

/* The response as the API server would read it, or NULL with an error. */
json_object *case_ask(const struct case_file *file, bool mutating, struct error *error);

/* Applies the patch of a response to the reviewed object, and returns it. It must only add. */
json_object *case_patch(const struct case_file *file, json_object *response);

/* The report of `check -o json`. */
json_object *case_check(const struct case_file *file);

/* Runs a test for each case, with its path as the state. Returns the count of failures. */
int cases_run(const char *group, void (*test)(void **path));
