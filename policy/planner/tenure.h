/* Who is each shard's primary, why that has changed, and whether a person has chosen it. */
#pragma once

#include "policy/model/cause.h"
#include "policy/planner/plan.h"

/* Compares the primaries with those on record, and fills in the plan's `tenures` and `changes`. Comes before
 * the operations advance. */
void tenure_review(struct plan *plan);

/* After the rules: the same for a primary that they have crowned. */
void tenure_conclude(struct plan *plan);

/* A rule is making this member primary. */
void tenure_expect(struct plan *plan, const struct node *heir, enum cause cause, const char *detail);

/* Of a handover that this primary needs. */
enum cause tenure_cause_of_need(const struct node *head);

/* Its `shardwarden promote` has neither lapsed, nor been carried out, nor been overtaken by another. */
bool tenure_has_open_request(const struct plan *plan, const struct node *node);

/* The member that a person has last asked for, if that is still to be promoted; or NULL. */
const struct node *tenure_nominee(const struct plan *plan, const struct shard *shard);

/* Until when a person's choice keeps the shard's primary in its role, or 0. */
int64_t tenure_kept_until(const struct plan *plan, const struct shard *shard);

/* That in a sentence, with the way to end it. */
const char *tenure_describe_keeping(struct plan *plan, const struct shard *shard);
