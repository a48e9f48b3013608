/* Finds whatever else in the input forms a cluster, or changes its slots or roles: Jobs and other pods, init
 * containers, sidecars, hooks and probes, with their scripts. */
#pragma once

#include "policy/admission/validate/checks.h"
#include "policy/offline/given.h"

/* Every finding is a warning. */
void managers_check(const struct subject *subject, struct findings *findings);
