#include "server/runtime/worker.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

void worker_start(struct worker *worker, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    atomic_init(&worker->stopping, false);
    worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->wake_fd < 0 || pthread_attr_init(&attributes) ||
        pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES) ||
        pthread_create(&worker->thread, &attributes, run, context))
        memory_exhausted();
    pthread_attr_destroy(&attributes);
}

void worker_wake(struct worker *worker)
{
    eventfd_write(worker->wake_fd, 1);
}

bool worker_sleep(struct worker *worker, int64_t milliseconds)
{
    struct pollfd wake = {.fd = worker->wake_fd, .events = POLLIN};
    eventfd_t count;
    if (!worker->stopping && milliseconds > 0 &&
        poll(&wake, 1, milliseconds < INT32_MAX ? (int)milliseconds : INT32_MAX) > 0)
        eventfd_read(worker->wake_fd, &count);
    return !worker->stopping;
}

void worker_tell_to_stop(struct worker *worker)
{
    worker->stopping = true;
    worker_wake(worker);
}

void worker_stop(struct worker *worker)
{
    worker_tell_to_stop(worker);
    pthread_join(worker->thread, NULL);
    close(worker->wake_fd);
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ms)
{
    int64_t left_ms = deadline_ms - clock_steady_ms();
    if (left_ms <= 0)
        return false;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t nanoseconds = until.tv_nsec + left_ms % 1000 * 1000000;
    until.tv_sec += left_ms / 1000 + nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    return pthread_cond_timedwait(condition, mutex, &until) == 0;
}
