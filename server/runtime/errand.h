/* A slow piece of work on a thread of its own, so that its owner need not wait for it. The owner keeps off
 * the errand's data from errand_start until errand_collect. A zeroed errand is idle. */
#pragma once

#include "base/arena.h"
#include "server/runtime/worker.h"

struct errand {
    struct arena arena;   /* for its data; the owner frees it after errand_collect */
    struct worker worker; /* told to stop by errand_cancel */
    void *data;
    bool running; /* started, and not collected */
    int done_fd;  /* readable once it has ended */

    void (*run)(struct errand *errand);
    atomic_bool done;
    struct worker *_Atomic to_wake;
};

void errand_start(struct errand *errand, void (*run)(struct errand *errand), void *data);

/* True once for each errand that has ended, which is then idle. It never waits. */
bool errand_collect(struct errand *errand);

/* Waits until errand_collect would return true, if it is running. */
void errand_wait(struct errand *errand);

/* Wakes `worker` when the running errand ends, or now if it has. */
void errand_wake_at_end(struct errand *errand, struct worker *worker);

/* Tells it to stop, waits for that, and frees its arena. */
void errand_cancel(struct errand *errand);
