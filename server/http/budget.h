/* A bound on the memory that all requests hold together. Large requests may fill only part of it, so a flood
 * of them leaves room for ordinary ones. Safe from any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A request that holds up to `share` bytes may bring the total up to `total`. */
struct budget_tier {
    size_t share, total;
};

struct budget {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    const struct budget_tier *tiers;
    size_t used;
};

/* The tiers go by rising share, and the last one's is SIZE_MAX. */
void budget_init(struct budget *budget, const struct budget_tier *tiers);
void budget_free(struct budget *budget);

/* Adds `more` to `*held`, waiting for room for `patience_ms` at most. */
bool budget_take(struct budget *budget, size_t *held, size_t more, int patience_ms);

/* Gives all of `*held` back. */
void budget_return(struct budget *budget, size_t *held);
