/* Shares out slots that have no owner, so that few ranges result. A server that starts from a file claims
 * just the slots that it has keys in, which can be thousands of ranges. */
#pragma once

#include "policy/model/slots.h"

/* What each of `count` takers gets of `gaps`, given the slots that it has; those may be none. A gap between
 * two ranges of one taker is always that one's. The other gaps even out the takers as far as they can. */
struct slots *gaps_share(struct arena *arena, struct slots gaps, const struct slots *claims, size_t count);
