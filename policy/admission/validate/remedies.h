/* Finds the likeliest fixes for a workload whose pods make no sound shards, by trying them. */
#pragma once

#include "policy/admission/validate/validate.h"

typedef void judge_function(const struct proposal *proposal, struct findings *findings);

/* Rewrites the fixes of such findings, where it has better ones. Only for a cluster that is not live, as any
 * other must keep its shape. `judge` gave the findings, and is asked again for each fix. */
void remedies_offer(const struct proposal *proposal, judge_function *judge, struct findings *findings);
