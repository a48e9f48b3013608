#include "server/http/budget.h"

#include "base/clock.h"
#include "server/runtime/worker.h"

void budget_init(struct budget *budget, const struct budget_tier *tiers)
{
    *budget = (struct budget){.tiers = tiers};
    pthread_mutex_init(&budget->lock, NULL);
    condition_init(&budget->freed);
}

void budget_free(struct budget *budget)
{
    pthread_cond_destroy(&budget->freed);
    pthread_mutex_destroy(&budget->lock);
}

bool budget_take(struct budget *budget, size_t *held, size_t more, int patience_ms)
{
    const struct budget_tier *tier = budget->tiers;
    while (*held + more > tier->share)
        tier++;
    int64_t deadline_ms = patience_ms ? clock_steady_ms() + patience_ms : 0;
    pthread_mutex_lock(&budget->lock);
    while (budget->used + more > tier->total &&
           condition_wait_until(&budget->freed, &budget->lock, deadline_ms))
        continue;
    bool fits = budget->used + more <= tier->total;
    if (fits) {
        budget->used += more;
        *held += more;
    }
    pthread_mutex_unlock(&budget->lock);
    return fits;
}

void budget_return(struct budget *budget, size_t *held)
{
    if (*held == 0)
        return;
    pthread_mutex_lock(&budget->lock);
    budget->used -= *held;
    *held = 0;
    pthread_cond_broadcast(&budget->freed);
    pthread_mutex_unlock(&budget->lock);
}
