/* Threads: a worker that can be woken and stopped, and waits on the steady clock. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_STACK_BYTES = 512 * 1024
};

struct worker {
    pthread_t thread;
    int wake_fd; /* readable once woken or told to stop */
    atomic_bool stopping;
};

/* A thread that cannot be made counts as running out of memory. */
void worker_start(struct worker *worker, void *(*run)(void *), void *context);

/* Ends the worker's current or next sleep early. */
void worker_wake(struct worker *worker);

/* For the worker itself. False once it is to stop. */
bool worker_sleep(struct worker *worker, int64_t milliseconds);

/* worker_stop waits for the thread. Telling several workers first lets them end side by side. */
void worker_tell_to_stop(struct worker *worker);
void worker_stop(struct worker *worker);

/* False at the deadline, by clock_steady_ms. Like any wait on a condition, it may also return true early. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ms);
void condition_init(pthread_cond_t *condition);
